"""What a report must say, worked out the slow and obvious way."""

import math
from collections import defaultdict
from fractions import Fraction

import pytest


def by_name(entries):
    named = {entry["name"]: entry for entry in entries}
    assert len(named) == len(entries)
    return named


def pick(entry, *fields):
    return tuple(entry[field] for field in fields)


def durations_by(key, rows):
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row["end_ns"] - row["begin_ns"])
    return groups


def percentile(durations, percent):
    return sorted(durations)[math.ceil(Fraction(len(durations) * percent, 100)) - 1]


def assert_statistics(entries, groups):
    """`groups` has the durations of each name."""
    assert set(by_name(entries)) == set(groups)
    totals = [max(entry["total_ns"], entry.get("device_ns") or 0) for entry in entries]
    assert totals == sorted(totals, reverse=True)
    for entry in entries:
        times = groups[entry["name"]]
        exact = (len(times), sum(times), min(times), max(times))
        assert pick(entry, "count", "total_ns", "min_ns", "max_ns") == exact
        assert abs(entry["mean_ns"] - Fraction(sum(times), len(times))) <= Fraction(1, 2)
        for percent in (50, 99):
            found = entry[f"p{percent}_ns"]
            assert found == pytest.approx(percentile(times, percent), rel=0.01)
            assert min(times) <= found <= max(times)


def union(intervals):
    """The time during which any of them is open."""
    edges = sorted(edge for begin, end in intervals for edge in ((begin, 1), (end, -1)))
    covered = depth = before = 0
    for time, step in edges:
        covered += time - before if depth > 0 else 0
        depth, before = depth + step, time
    return covered


def intervals(rows):
    return [(row["begin_ns"], row["end_ns"]) for row in rows]
