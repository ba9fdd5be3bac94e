"""Counts how often the gate fails on real runs of a program like rounds.c."""

import json

from harness import gpuprof


def failing_rows(base, new):
    result = gpuprof("diff", base, new, "--fail-above", 5, "--format", "json", status=None)
    assert result.returncode in (0, 1), result.stderr
    diff = json.loads(result.stdout)
    rows = [row for kind in ("kernels", "copies", "commands") for row in diff[kind]]
    failing = [row["base"]["name"] for row in rows if row["regression"]]
    assert bool(failing) == result.returncode
    shown = [row for row in rows if row["gates"] and row["low"] is not None]
    print(*(f"{r['name'][:14]} {r['change']:+.1%} (from {r['low']:+.1%})" for r in shown), sep=", ")
    return failing


def count_failures(record_rounds, pairs):
    """False alarms and catches. Each pair's base also serves for a run with a slower kernel."""
    false_alarms = catches = 0
    for _ in range(pairs):
        base, same, slower = (record_rounds(percent).path for percent in (100, 100, 120))
        false_alarms += bool(failing_rows(base, same))
        catches += any(name.startswith("iterate") for name in failing_rows(base, slower))
    print(f"Of {pairs} pairs: {false_alarms} false alarms; a kernel 20% slower caught in {catches}")
    return false_alarms, catches
