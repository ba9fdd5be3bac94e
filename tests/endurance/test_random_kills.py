"""SIGKILL at random moments: the recording reads, and has or counts all that the program counted.

GPUPROF_KILLS=200 gives the full number, and GPUPROF_KILLS_SEED other moments.
"""

import contextlib
import os
import random
import shutil
import signal
import struct
import subprocess
import time
from collections import namedtuple
from pathlib import Path

import pytest
from core.live import recording_of, wait_until
from harness import GPUPROF, Recording, gpuprof, program
from opencl import pocl

KILLS = int(os.environ.get("GPUPROF_KILLS", 6))
SEED = os.environ.get("GPUPROF_KILLS_SEED", "")
MOST_STEPS = 20_000 if KILLS < 50 else 200_000  # before the kill, in all threads
RING = "--ring", "1M"

Case = namedtuple("Case", "victim ring dumps opencl")
Counts = namedtuple("Counts", "steps launches waits finished_launches")
CASES = [
    Case(victim, ring, dumps, opencl)
    for opencl in (False, True)
    for ring, dumps in ((False, False), (True, False), (True, True))
    for victim in ("program", "collector", "both", "program, then collector")
]
# A stride that shares no factor with their number visits all, and mixes them from the start.
CHOSEN = [CASES[number * 7 % len(CASES)] for number in range(KILLS)]


class Stepper:
    """The file that endurance-stepper counts in."""

    def __init__(self, path, threads):
        self.path, self.threads = path, threads
        path.write_bytes(bytes(64 * (threads + 1)))

    def lines(self):
        return [Counts(*line) for line in struct.iter_unpack("4q32x", self.path.read_bytes())]

    def pid(self):
        return self.lines()[0].steps

    def counts(self):
        return self.lines()[1:]

    def steps(self):
        return sum(counts.steps for counts in self.counts())

    def is_gone(self):
        """With all its threads: the first may be a zombie while the others still run."""
        with contextlib.suppress(OSError):
            status = Path(f"/proc/{self.pid()}/status").read_text()
            return "State:\tZ" in status and "Threads:\t1\n" in status
        return True


def rows(path, sql):
    lines = gpuprof("query", path, sql).stdout.splitlines()[1:]
    return [[int(cell or 0) for cell in line.split(",")] for line in lines]


def assert_readable(path):
    verdict = Recording(path).check()
    assert not [remark for remark in verdict["remarks"] if remark["kind"] == "damage"]
    gpuprof("report", path)
    return verdict


def finished_steps(path):
    """For each thread: the first, the last, how many there are and how many of them differ."""
    sql = """
        select thread, min(step), max(step), count(*), count(distinct step) from (
            select cast(name as integer) as thread,
                   cast(substr(name, instr(name, ' ')) as integer) as step
            from ranges where name != 'thread' and not unfinished)
        group by 1"""
    return {thread: rest for thread, *rest in rows(path, sql)}


def assert_nothing_is_lost(path, counted, case):
    events = assert_readable(path)["events"]
    ((overwritten, lost),) = rows(
        path,
        "select sum(count * (cause = 'overwritten')), sum(count * (cause != 'overwritten'))"
        " from losses",
    )
    assert not lost and (case.ring or not overwritten)
    steps = finished_steps(path)
    for thread, counts in enumerate(counted):
        if thread in steps:
            first, last, count, distinct = steps[thread]
            assert count == distinct == last - first + 1 and (first == 1 or overwritten)
            assert last - counts.steps in (0, 1)
        else:
            assert overwritten or not counts.steps
    # Each thread has its outer range, and may have begun a step, a call and a kernel uncounted.
    made = sum(counts.steps + 2 * counts.launches + counts.waits for counts in counted)
    uncounted = 4 * len(counted) + 2 if case.opencl else 2 * len(counted)  # 2 for the build
    found = sum(events[kind] for kind in ("ranges", "calls", "kernels"))
    assert made <= found + overwritten <= made + uncounted
    if case.opencl and not overwritten:
        ((launched, timed),) = rows(path, "select count(*), count(end_ns) from kernels")
        assert launched >= sum(counts.launches for counts in counted)
        assert timed >= sum(counts.finished_launches for counts in counted)


@contextlib.contextmanager
def dumping(path, chance):
    """Enters while a snapshot is being saved, or soon after."""
    command = GPUPROF, "ctl", path, "dump"
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as ctl:
        deadline = time.monotonic() + 60
        while not any(path.glob("snapshots/*")):  # too brief to sleep through
            assert time.monotonic() < deadline and ctl.poll() in (None, 0)
        time.sleep(chance.uniform(0, 0.001))
        yield
        ctl.kill()


def kill(victim, record, stepper, chance):
    if victim == "both":
        os.killpg(record.pid, signal.SIGKILL)
        return
    first, second = stepper.pid(), record.pid
    if victim == "collector":
        first, second = second, first
    os.kill(first, signal.SIGKILL)
    if victim != "program":  # the collector has its last work to do, and the program goes on
        time.sleep(chance.uniform(0, 0.02) * chance.random())
        os.kill(second, signal.SIGKILL)


@pytest.mark.parametrize("number, case", list(enumerate(CHOSEN)))
def test_a_kill_loses_no_counted_event(tmp_path, number, case):
    chance = random.Random(f"{SEED}{number}")
    stepper = Stepper(tmp_path / "counts", chance.randint(1, 4))
    moment = int(MOST_STEPS * chance.random() ** 2)
    manner = [f"noise={chance.choice((100, 200) if case.ring else (0, 20))}", "hangs=1"]
    manner += [f"launches={chance.choice((7, 100))}"] * case.opencl
    steps = (moment + 2 * MOST_STEPS) // stepper.threads
    command = program("endurance-stepper"), stepper.path, stepper.threads, steps, *manner
    options = [*RING, "--spool-limit", "1G"] * case.ring
    options += ["--spool-dir", tmp_path] * (chance.random() < 0.25)
    env = {**os.environ, **{key: str(value) for key, value in pocl.environment().items()}}
    with recording_of(tmp_path, *command, options=options, env=env) as (record, recording):
        wait_until(lambda: stepper.pid() and stepper.steps() >= moment)
        with dumping(recording.path, chance) if case.dumps else contextlib.nullcontext():
            kill(case.victim, record, stepper, chance)
        assert record.wait(timeout=60) == -signal.SIGKILL
        wait_until(stepper.is_gone)
    assert_nothing_is_lost(recording.path, stepper.counts(), case)
    for snapshot in recording.path.glob("snapshots/[!.]*"):
        assert_readable(snapshot)
    if case.ring and case.victim == "program" and stepper.steps():
        (snapshot,) = recording.path.glob("snapshots/*-death")
        assert_nothing_is_lost(snapshot, stepper.counts(), case)
    shutil.rmtree(tmp_path)  # 200 of them would fill a disk
