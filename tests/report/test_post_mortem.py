"""What the report says of jobs that were killed, hang or still run."""

import contextlib
import csv
import io
import json
import os
import re
import signal
import subprocess
import time

import pytest
from amd import rig
from export.scenes import HOSTILE_NAMES, SIGKILLED, columns, play, word
from harness import GPUPROF, Recording, gpuprof, program
from opencl.pocl import record_scene

FOREVER = f"origin\nsleep {100 * 10**9}\n"
ALL_OPEN = "push step\npush barrier\ncall cudaStreamSynchronize\n"


class Job:
    """Ranks that play a script up to its `origin`, each under its own `record`."""

    def __init__(self, folder, count):
        self.recording = Recording(folder / "job.gpuprof")
        self.count = count
        self.recorders = {}

    def start(self, rank, script):
        command = [GPUPROF, "record", "-q", "--job", "j", "-o", self.recording.path]
        self.recorders[rank] = recorder = subprocess.Popen(
            [*command, "--", program("scene")],
            env={**os.environ, "RANK": str(rank), "WORLD_SIZE": str(self.count)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        with recorder.stdin, recorder.stdout:
            recorder.stdin.write(script)
            recorder.stdin.close()
            assert recorder.stdout.readline().startswith("origin")

    def end(self, number=signal.SIGKILL):
        alive = [recorder for recorder in self.recorders.values() if recorder.poll() is None]
        for recorder in alive:
            os.killpg(recorder.pid, number)
        for recorder in alive:
            recorder.wait()


@contextlib.contextmanager
def job_of(folder, count):
    job = Job(folder, count)
    try:
        yield job
    finally:
        job.end()


def text_of(recording, *options, **screen):
    return gpuprof("report", recording.path, *options, env=screen).stdout


def section_of(recording, *options, **screen):
    """The post-mortem, with T for each time."""
    section = text_of(recording, *options, **screen).split("\n\n")[1]
    return re.sub(r"[\d.]+[num]?s\b( to [\d.]+[num]?s)?", "T", section)


def open_in(report, rank=None):
    return [row["name"] for row in report["open_spans"] if row["rank"] == rank]


@pytest.mark.sleeps
def test_the_killed_rank_and_the_hung_one_come_first(tmp_path):
    with job_of(tmp_path, 9) as job:
        job.start(5, "push step\npush load\ncall cudaMemcpy\n" + FOREVER)
        time.sleep(0.01)
        for rank in 0, 1, 3, 4, 6, 7:
            job.start(rank, "push step\nlaunch kernel ncclDevKernel\n" + ALL_OPEN[10:] + FOREVER)
        job.start(2, "push step\npush solve\nlaunch kernel gemm stream=7\norigin\nkill\n")
        assert job.recorders[2].wait() == SIGKILLED
        time.sleep(0.11)
        while_running = job.recording.report()
        job.end(signal.SIGTERM)

    endings = [row["ending"] for row in while_running["post_mortem"]]
    assert endings == ["running"] * 2 + ["signal"] + ["running"] * 5
    assert [row["rank"] for row in while_running["post_mortem"] if row["ended_first"]] == [2]
    report = job.recording.report()
    states = report["post_mortem"]
    assert columns(states, "rank", "status", "ended_first", "silent_first", "group") == [
        {2: (2, 9, True, False, 0), 5: (5, 15, False, True, 1)}.get(r, (r, 15, False, False, 2))
        for r in range(8)
    ]
    assert report["missing_ranks"] == [8]
    for option in "--kernel=gemm", "--call=cudaFree", "--device=9", "--range=load":
        filtered = json.loads(text_of(job.recording, "--format=json", option))
        for part in "post_mortem", "open_spans", "unfinished_work":
            assert filtered[part] == report[part], option
    assert open_in(report, 5) == ["step", "load", "cudaMemcpy"]
    section = re.sub(r"pid \d+", "pid P", section_of(job.recording, COLUMNS=200))
    assert section.splitlines()[0] == (
        "Post-mortem. Rank 2 died first, T before the next. Rank 5 fell silent first, T before the"
        " next. Nothing was recorded of rank 8."
    )
    assert section.splitlines()[1].startswith("  rank 2 (pid P): ended by signal 9 (Killed)")
    assert section.splitlines()[2:] == [
        "    main thread: in step [T] > solve [T]",
        "    unfinished on cuda 0, stream 7: gemm [T]",
        "  rank 5 (pid P): ended by signal 15 (Terminated), after T of silence",
        "    main thread: in step [T] > load [T] > cudaMemcpy() [T]",
        "  ranks 0-1,3-4,6-7: ended by signal 15 (Terminated), after T of silence",
        "    main thread: in step [T] > barrier [T] > cudaStreamSynchronize() [T]",
        "    unfinished on cuda 0, stream 0: ncclDevKernel [T]",
    ]
    small = text_of(job.recording, COLUMNS=80, LINES=24)
    assert "rank 2 (" in small and "rank 5 (" in small and "ranks 0-1,3-4,6-7" in small


@pytest.mark.sleeps
def test_a_child_that_dies_with_record_keeps_its_silence(tmp_path):
    with job_of(tmp_path, 1) as job:
        job.start(0, "fork\npush stuck\n" + FOREVER + "end\n")
        deadline = time.monotonic() + 60
        while not (job.recording.report()["post_mortem"][0]["silent_ns"] or 0) > 10**8:
            assert time.monotonic() < deadline
            time.sleep(0.3)
    while (state := job.recording.report()["post_mortem"][0])["ending"] == "running":
        assert time.monotonic() < deadline
    assert state["ending"] == "killed" and state["silent_ns"] > 10**8


def test_a_running_job_is_not_called_hung(tmp_path):
    with job_of(tmp_path, 2) as job:
        for rank in range(2):
            job.start(rank, "push run\norigin\nrepeat 9999\npush step\nsleep 10000000\npop\nend\n")
        report, text = job.recording.report(), text_of(job.recording)
    flags = columns(report["post_mortem"], "ending", "stalled", "ended_first")
    assert flags == [("running", False, False)] * 2
    assert open_in(report, 1)[0] == "run"
    assert "Still running." in text and "hung" not in text and "Post-mortem" not in text


def test_a_rank_that_hangs_after_the_others_began_to_wait(tmp_path):
    with job_of(tmp_path, 4) as job:
        begin = time.monotonic()
        for rank in 0, 1, 3:
            job.start(rank, ALL_OPEN + FOREVER)
        time.sleep(time.monotonic() - begin)  # so that none of those is far ahead of the rest
        job.start(2, "push step\npush load\n" + FOREVER)
        time.sleep(0.11)
        job.end(signal.SIGTERM)
    section = section_of(job.recording, COLUMNS=200)
    assert 'Most ranks are in "barrier", but not rank 2.' in section
    assert "fell silent" not in section


@pytest.mark.sleeps
def test_a_stall_shows_while_the_job_lives(tmp_path):
    with job_of(tmp_path, 2) as job:
        job.start(1, "push load\n" + FOREVER)
        time.sleep(0.01)
        job.start(0, "push barrier\n" + FOREVER)
        deadline = time.monotonic() + 60
        while not all(row["stalled"] for row in job.recording.report()["post_mortem"]):
            assert time.monotonic() < deadline
            time.sleep(0.5)
        lines = section_of(job.recording, COLUMNS=200).splitlines()
    assert lines[0] == (
        "Still running. Rank 1 fell silent first, T before the next. Nothing has happened for T,"
        " which is longer than ever before."
    )
    assert re.fullmatch(r"  rank 1 \(pid \d+\): running, silent for T", lines[1])


def test_a_whole_recording_has_none(tmp_path):
    recording = play(tmp_path, "push left_open\nlaunch kernel k\nexit 3\n", status=3)
    assert not {"post_mortem", "ranks", "late_ranks", "clocks"} & set(recording.report())
    assert "Post-mortem" not in text_of(recording)
    assert "rank" not in text_of(recording, "--format", "csv").splitlines()[0]


def test_ages_and_the_order_of_unfinished_work(tmp_path):
    script = """thread
        push left_by_a_thread_that_ended
        end
        sleep 1000000
        start 1 loose
        push outer
        launch kernel finished begin=0 end=1
        repeat 3
        launch kernel first stream=1
        end
        launch copy host_to_device stream=2
        repeat 1000
        launch kernel later$ stream=1
        end
        call cudaDeviceSynchronize
        sleep 20000000
        kill"""
    recording = play(tmp_path, script, status=SIGKILLED)
    report = recording.report()
    assert columns(report["open_spans"], "name", "kind", "depth") == [
        ("outer", "range", 0),
        ("cudaDeviceSynchronize", "call", 1),
        ("loose", "range", None),
    ]
    end = report["processes"][0]["end_ns"]
    spans = recording.table("ranges") + recording.table("calls")
    begins = {row["name"]: row["begin_ns"] for row in spans}
    assert all(row["age_ns"] == end - begins[row["name"]] for row in report["open_spans"])
    (state,) = report["post_mortem"]
    assert state["silent_ns"] == end - begins["cudaDeviceSynchronize"] >= 20_000_000
    assert state["unfinished"] == 1004
    assert columns(report["unfinished_work"], "stream", "name", "count") == [
        (1, "first", 3),
        (1, "later0", 1),
        (1, "later1", 1),
        (1, "later2", 1),
        (1, None, 997),
        (2, "host_to_device", 1),
    ]
    assert "stream 1: 3 x first [T], then later0" in section_of(recording)
    rows = list(csv.DictReader(io.StringIO(text_of(recording, "--format", "csv"))))
    assert [row["name"] for row in rows if row["section"] == "open_spans"] == open_in(report)


def test_a_deep_nest_keeps_both_ends(tmp_path):
    recording = play(tmp_path, "repeat 100\npush level$\nend\nkill\n", status=SIGKILLED)
    report = recording.report()
    assert open_in(report) == [f"level{n}" for n in (*range(4), *range(88, 100))]
    assert report["post_mortem"][0]["open"] == 100
    assert "level3 [T] > ... > level88" in section_of(recording)


def test_any_name_stays_text(tmp_path):
    script = "".join(f"push {word(name)}\n" for name in HOSTILE_NAMES) + "kill\n"
    recording = play(tmp_path, script, status=SIGKILLED)
    assert open_in(recording.report()) == list(HOSTILE_NAMES.values())
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f]", text_of(recording))


def test_many_deaths_are_a_few_lines(tmp_path):
    recording = play(tmp_path, "repeat 50\nfork\npush work\nkill\nend\nend\n")
    assert len(recording.check()["remarks"]) == 50
    lines = gpuprof("check", recording.path, status=1).stdout.splitlines()
    assert len(lines) == 3 and lines[1].endswith("(and 49 more like it)")
    assert len(recording.report()["post_mortem"]) == 50
    assert "49 more like it" in text_of(recording)
    assert len(section_of(recording).splitlines()) <= 12


def test_a_kernel_that_never_ends_on_pocl(tmp_path):
    report = record_scene(tmp_path, "killed", status=None).report()
    assert columns(report["unfinished_work"], "api", "name", "count") == [("opencl", "spin", 1)]


@pytest.mark.parametrize("rocm", rig.RUNTIMES[-1:])
def test_a_kernel_that_never_ends_on_hip(tmp_path, rocm):
    command = rig.program("hip-user", rocm), "stuck_branch", "kill"
    recording, log = rig.record(tmp_path, *command, status=SIGKILLED)
    assert len(log.kernels) == 1 and len(recording.table("kernels")) == 2
    assert columns(recording.report()["unfinished_work"], "api", "kind", "count") == [
        ("hip", "kernel", 1)
    ]
