"""Reading a recording while its program writes as fast as it can."""

import csv
import json
import os

import pytest
from control.steering import job_fixture  # noqa: F401
from harness import Recording, gpuprof

ROUNDS = int(os.environ.get("GPUPROF_LIVE_ROUNDS", 2))
FLOOD = 20_000  # launches during each command
TOTALS = "SELECT count(*), min(grid_x), max(grid_x), count(range), sum(unfinished) FROM kernels"


@pytest.mark.parametrize("place", ["plain", "spools elsewhere", "ring"])
def test_a_long_run_reads_true_at_any_moment(job, tmp_path, place):
    options = {"spools elsewhere": ["--spool-dir", tmp_path], "ring": ["--ring", "256K"]}
    run = job.run("--spool-limit", "1G", *options.get(place, []))
    run.do("flood 1")
    made = 1

    def during_flood(*command, **options):
        """The output, and the least and most launches that it can show."""
        nonlocal made
        run.send(f"flood {FLOOD}")
        result = gpuprof(command[0], job.path, *command[1:], **options)
        run.process.stdout.readline()
        made += FLOOD
        return result.stdout, range(made - FLOOD, made + 1)

    for _ in range(ROUNDS):
        text, possible = during_flood("query", TOTALS)
        count, first, last, in_ranges, unfinished = map(int, list(csv.reader(text.splitlines()))[1])
        assert last in possible and count - in_ranges <= 1 and unfinished <= 1
        assert (first == 1 or place == "ring") and count == last - first + 1

        text, possible = during_flood("report", "--format", "json")
        (kernel,) = json.loads(text)["kernels"]
        assert kernel["count"] in possible or (place == "ring" and kernel["count"] < possible[0])

        text, _ = during_flood("check", "--json", status=None)
        assert {one["kind"] for one in json.loads(text)["remarks"]} <= {"running", "overwritten"}

    during_flood("export", "--format", "perfetto", "-o", tmp_path / "live.pftrace")
    run.finish()
    assert not any(row["cause"] != "overwritten" for row in Recording(job.path).table("losses"))
