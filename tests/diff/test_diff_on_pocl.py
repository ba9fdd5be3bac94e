"""Real runs. GPUPROF_DIFF_PAIRS=20 with pytest's -s is the full trial, and prints its counts."""

import json
import os

import pytest
from diff.pairs import count_failures
from harness import gpuprof, program, record
from opencl import pocl

PAIRS = int(os.environ.get("GPUPROF_DIFF_PAIRS", 1))


@pytest.fixture(scope="module")
def rounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rounds")
    # Or the scheduler may leave both workers on one core, and a whole run takes twice as long.
    env = pocl.environment(env={"POCL_AFFINITY": 1})
    return lambda percent, *options: record(
        folder, program("opencl-rounds"), percent, options=options, env=env
    )


def test_a_long_run_of_pairs_passes_the_same_and_catches_a_slower_kernel(rounds):
    # No small number of pairs is safe from a machine whose load changes, so those get more tries.
    for _ in range(1 if PAIRS >= 20 else 4):
        false_alarms, catches = count_failures(rounds, PAIRS)
        if max(false_alarms, PAIRS - catches) <= PAIRS // 20:
            return
    pytest.fail(f"{false_alarms} false alarms and {catches} catches in {PAIRS} pairs")


def test_recordings_of_part_of_a_run_get_no_verdict_unasked(rounds, tmp_path):
    whole, light = rounds(10).path, rounds(10, "--light").path
    for pair in (whole, light), (light, light):
        refusal = gpuprof("diff", *pair, "--fail-above", 5, status=2)
        assert f"{light} was made with --light" in refusal.stderr and not refusal.stdout
    refusal = gpuprof("diff", whole, light, "--fail-above", 5, "--per-event", status=2)
    assert "differ in --light" in refusal.stderr
    assert "--light" in gpuprof("diff", whole, light).stdout

    failed = record(tmp_path, "sh", "-c", "exit 3", status=3).path
    assert "a program that failed" in gpuprof("diff", whole, failed, "-f", "json").stdout

    paused = rounds(10, "--paused").path
    assert "has pauses" in gpuprof("diff", whole, paused, "--fail-above", 5, status=2).stderr
    empty = gpuprof("diff", whole, paused, "--fail-above", 5, "--per-event", status=2)
    assert "NEW has nothing of the kinds that gate" in empty.stderr
    forced = gpuprof("diff", whole, paused, "--fail-above", 5, "--force", "-f", "json")
    assert not json.loads(forced.stdout)["comparable"]
    assert "nothing could be judged" in forced.stderr
