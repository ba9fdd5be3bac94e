"""Threads, forks, execs and other ways in which a program's life goes."""

import sys
from collections import Counter

import pytest
from harness import BUILD, Recording, record
from live import HARDSHIPS, finished, lost, recording_of, remarks, unfinished


def by_process(recording):
    return Counter((row["process"], row["name"]) for row in recording.table("ranges"))


def endings(recording):
    return [(p["exec_count"], p["ending"], p["status"]) for p in recording.table("processes")]


def test_exec_keeps_both_programs(tmp_path):
    recording = record(tmp_path, HARDSHIPS, "exec", HARDSHIPS, "plain", "second", 3)
    assert endings(recording) == [(0, "exec", None), (1, "exit", 0)]
    assert len({process["pid"] for process in recording.table("processes")}) == 1
    assert by_process(recording) == {
        (0, "open at exec"): 1,
        (0, "after a failed exec"): 1,
        (1, "second"): 3,
    }
    assert unfinished(recording) == {"open at exec": 1}
    assert recording.check()["whole"]


def test_exec_of_a_silent_program_keeps_its_status(tmp_path):
    recording = record(tmp_path, HARDSHIPS, "exec", "sh", "-c", "exit 3", status=3)
    assert endings(recording) == [(0, "exec", None), (1, "exit", 3)]


@pytest.mark.parametrize("way", ["execve(c[0], c, {})", "waitpid(os.posix_spawn(c[0], c, {}), 0)"])
def test_a_cleared_environment_is_noted(tmp_path, way):
    script = f"import os, sys; c = sys.argv[1:]; os.{way}"
    recording = record(tmp_path, sys.executable, "-c", script, HARDSHIPS, "plain", "unseen", 1)
    assert not recording.table("ranges")
    assert "without gpuprof's environment" in remarks(recording)["note"]


def test_a_daemon_is_no_crash(tmp_path):
    recording = record(tmp_path, "sh", "-c", '"$0" daemon | cat', HARDSHIPS)
    assert finished(recording) == {"parent": 1, "child": 1}
    assert recording.check()["whole"]


@pytest.mark.parametrize("kind", ["fork", "raw"])
def test_a_child_writes_its_own_events(tmp_path, kind):
    recording = record(tmp_path, HARDSHIPS, "fork", kind)
    parent, child = recording.table("processes")
    assert (child["parent_pid"], child["ending"], child["status"]) == (parent["pid"], "exit", 7)
    assert by_process(recording) == {
        (0, "around the fork"): 1,
        (0, "parent"): 40000,
        (1, "child"): 20000,
    }
    assert all(row["tid"] == row["pid"] for row in recording.table("ranges"))
    assert recording.check()["whole"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_multiprocessing(tmp_path, method):
    script = tmp_path / "pool.py"
    script.write_text(f"""
import ctypes, multiprocessing, os
def work():
    ctypes.CDLL("{BUILD}/lib/gpuprof/rocm/lib/libroctx64.so.4").roctxMarkA(b"%d" % os.getpid())
if __name__ == "__main__":
    work()
    workers = [multiprocessing.get_context("{method}").Process(target=work) for _ in range(3)]
    for worker in workers: worker.start()
    for worker in workers: worker.join()
""")
    recording = record(tmp_path, sys.executable, script)
    marks = recording.table("ranges")
    assert len({mark["pid"] for mark in marks}) == len(marks) == 4
    assert all(int(mark["name"]) == mark["pid"] for mark in marks)
    assert recording.check()["whole"]


@pytest.mark.threads
def test_ten_thousand_short_threads(tmp_path):
    recording = record(tmp_path, HARDSHIPS, "threads", 10000)
    ranges = recording.table("ranges")
    assert len(ranges) == len(recording.table("threads")) == 10000
    assert all(int(row["name"]) == row["tid"] and not row["unfinished"] for row in ranges)
    assert sum(file.stat().st_size for file in recording.path.rglob("*")) < 50 * 10000
    assert recording.check()["whole"]


@pytest.mark.threads
def test_busy_threads_lose_nothing(tmp_path):
    (tmp_path / "counts").write_bytes(bytes(128))
    recording = record(tmp_path, HARDSHIPS, "count", tmp_path / "counts", 8, 30000)
    assert finished(recording) == {"step": 240000, "outer": 8}
    assert set(Counter(row["tid"] for row in recording.table("ranges")).values()) == {30001}
    assert not list(recording.path.rglob("*.spool"))


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_child_that_outlives_record(tmp_path, elsewhere):
    options = ["--spool-dir", tmp_path] if elsewhere else []
    with recording_of(tmp_path, HARDSHIPS, "leave", 30000, options=options) as (process, recording):
        assert process.wait(60) == 0
        assert finished(recording) == {"parent": 1, "early": 30000}
        assert "still running" in remarks(recording)["running"]
        process.communicate("\n", timeout=60)
    afterwards = Recording(recording.path)
    assert finished(afterwards) == {"parent": 1, "early": 30000, "late": 30000}
    assert afterwards.check()["whole"]


def test_a_program_that_closes_every_descriptor(tmp_path):
    assert finished(record(tmp_path, HARDSHIPS, "close", 50000)) == {"step": 100000}


def test_marks_in_signal_handlers_are_recorded_or_counted(tmp_path):
    recording = record(tmp_path, HARDSHIPS, "interrupted", 50)
    steps, marks = map(int, recording.result.stdout.split())
    found = finished(recording)
    assert found["step"] == steps
    assert found["interrupted"] + lost(recording).get("reentered", 0) == marks > 0


def test_ranges_nested_deeper_than_the_writer_tracks(tmp_path):
    recording = record(tmp_path, HARDSHIPS, "deep", 1000, 20000)
    depths = Counter(row["depth"] for row in recording.table("ranges"))
    assert depths == {**dict.fromkeys(range(1000), 1), 1000: 20000}
    assert not unfinished(recording)
