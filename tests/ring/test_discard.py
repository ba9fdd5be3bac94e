"""rocprof-sys-run's `discard` keeps the oldest events, and counts the rest."""

import contextlib
import os
import signal
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, Recording, gpuprof
from ringed import JOB, SIZE, STEPS, made, open_at_the_end, query, step_names, stored_bytes, total

sys.path += [str(ROOT / "tests" / "core")]
from live import remarks, wait_until  # noqa: E402

SYS_RUN = BUILD / "lib" / "gpuprof" / "rocm" / "bin" / "rocprof-sys-run"
# The recording goes once the trace is written, so the command stays after the job.
STAY = "sh", "-c", '"$@"; echo ended; read line', "sh"


@contextlib.contextmanager
def discarding(folder, *words):
    command = SYS_RUN, "-o", folder, "--trace-buffer-size=256", "--trace-fill-policy=discard", "--"
    with subprocess.Popen(
        [str(word) for word in (*command, *STAY, JOB, *words)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            assert process.stdout.readline() == "made\n"
            yield process, Recording(next(folder.rglob("job")).parent)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def wait_for_the_end(process, recording):
    assert process.stdout.readline() == "ended\n"
    wait_until(lambda: not any(recording.path.glob("*/*.spool")))


@pytest.mark.parametrize("foreign", [0, 1])
def test_the_oldest_steps_are_kept_and_the_rest_counted(tmp_path, foreign):
    with discarding(tmp_path, STEPS, "hangs=1", f"foreign={foreign}") as (process, recording):
        wait_for_the_end(process, recording)
        assert total(recording) == made(STEPS, hangs=True)
        assert SIZE / 2 < stored_bytes(recording.path) < SIZE * 1.25
        names = step_names(recording)
        assert 0 < len(names) < STEPS and names == [[f"step {i}"] for i in range(len(names))]
        assert not open_at_the_end(recording)
        assert "had to be discarded" in remarks(recording)["loss"]
        overhang = "select max(end_ns) - (select begin_ns from losses) from ranges"
        assert 0 <= int(query(recording, overhang)[0][0]) <= 256


def test_a_snapshot_and_a_kill_have_the_count_too(tmp_path):
    with discarding(tmp_path, STEPS // 2, "threads=2", "waits=1") as (_, recording):
        gpuprof("ctl", recording.path, "dump")
    for part in recording, Recording(next(recording.path.glob("snapshots/*"))):
        assert total(part) == made(STEPS)
        assert not open_at_the_end(part)


def test_processes_after_the_cap_leave_only_a_count(tmp_path):
    with discarding(tmp_path, 100, "children=160") as (process, recording):
        wait_for_the_end(process, recording)
        assert total(recording) == made(100 * 160)
        assert len(list(recording.path.glob("*/*.stream"))) < 160
