"""Runs long_job.c, and says what it made."""

import csv
import io
import os

from harness import gpuprof, program

JOB = program("long-job")
SIZE = 256 << 10
RING = ["--ring", "256K", "--spool-limit", "1G"]  # so that a busy machine loses nothing
STEPS = 12000  # more than fit
EVENTS_PER_STEP = 5
OUTER_EVENTS = 5
TABLES = "calls", "ranges", "kernels"


def made(steps, threads=1, hangs=False):
    return steps * threads * EVENTS_PER_STEP + OUTER_EVENTS + 2 * hangs


def poor_disk():
    return {"LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {program('libpoor-disk.so')}"}


def query(recording, sql):
    return list(csv.reader(io.StringIO(gpuprof("query", recording.path, sql).stdout)))[1:]


def step_names(recording):
    return query(recording, "select name from ranges where name like 'step %' order by begin_ns")


def accounted(recording):
    """For each pid: its rows, and the events that were overwritten or discarded."""
    rows = [f"select pid, 1 as count from {table}" for table in TABLES]
    rows.append("select pid, count from losses where cause in ('overwritten', 'discarded')")
    sums = query(recording, f"select pid, sum(count) from ({' union all '.join(rows)}) group by 1")
    return {int(pid): int(count) for pid, count in sums}


def total(recording):
    """The same for all together, from one reading."""
    verdict = recording.check()
    assert "damage" not in {remark["kind"] for remark in verdict["remarks"]}, verdict
    gone = [row["count"] for row in verdict["losses"] if not row["cause"].startswith("samples_")]
    events = verdict["events"]
    return events["calls"] + events["ranges"] + events["kernels"] + sum(gone)


def open_at_the_end(recording):
    rows = [f"select name from {table} where unfinished" for table in TABLES]
    return {name for name, in query(recording, " union ".join(rows))}


def stored_bytes(folder):
    patterns = "*/*.segment", "*/*.stream"
    return sum(file.stat().st_size for pattern in patterns for file in folder.glob(pattern))


def again(process):
    """Has the job make its steps once more."""
    process.stdin.write("again\n")
    process.stdin.flush()
