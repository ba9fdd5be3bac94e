"""Ranges that start a capture or a dump."""

import subprocess
import time

import pytest
from harness import GPUPROF, Recording, gpuprof, program, record, run
from opencl import pocl

FILLS = program("marked-fills")


def play(folder, words, *options):
    return record(folder, FILLS, *words.split(), options=options, env=pocl.environment())


def snapshots(recording):
    return [Recording(path) for path in sorted(recording.path.glob("snapshots/*"))]


STEPS = "fill" + " +step fill +inner fill - fill - fill" * 3


@pytest.mark.parametrize(
    "words, choices, captured",
    [
        (STEPS, ["step"], [2, 3, 4, 6, 7, 8, 10, 11, 12]),
        (STEPS, ["step:2", "inner:3-"], [6, 7, 8, 11]),
        ("+a1 fill - +a2 fill - +b fill - +a fill - +a4 fill -", ["a*:2-3"], [2, 4]),
        ("+a::b +a::b fill - fill - fill +a::bc fill -", ["a::b"], [1, 2]),
        ("fill [a fill [b [a fill ] ] fill ] fill", ["a"], [2, 3, 4]),
        ("+a - child +a fill - +a fill -", ["a:2"], [1, 2]),
    ],
)
def test_only_the_work_of_the_chosen_ranges_is_recorded(tmp_path, words, choices, captured):
    recording = play(tmp_path, words, *(f"--capture-range={choice}" for choice in choices))
    fills = recording.table("copies")
    assert sorted(row["bytes"] for row in fills) == captured
    calls = [row for row in recording.table("calls") if row["name"] == "clEnqueueFillBuffer"]
    assert {row["correlation"] for row in fills} == {row["correlation"] for row in calls}
    assert recording.check()["whole"] and not list(recording.path.glob("*/triggers"))


def test_ranges_that_never_came_or_were_missed_are_named(tmp_path):
    options = "--capture-range=a:2", "--capture-range=b", "--dump-if=c>1s", "--dump-if=d>1s"
    recording = play(tmp_path, "+a - " + "+d " * 9, *options)
    for text in recording.result.stderr, gpuprof("check", recording.path).stdout:
        assert "no process had 2 ranges named 'a'" in text and "too many" in text
        assert [f"a range named '{name}'" in text for name in "bcd"] == [True, True, False]


def test_slow_ranges_are_dumped_whole_and_not_one_by_one(tmp_path):
    slow = "+a>b sleep:60 - "
    words = "+a>b - +patient sleep:60 - " + slow * 5
    recording = play(tmp_path, words, "--ring=1M", "--dump-if=a>b > 50ms", "--dump-if=patient>1h")
    first, *rest = snapshots(recording)
    assert len(rest) <= 1 and "the range 'a>b' took" in gpuprof("report", first.path).stdout
    ended = [row for row in first.table("ranges") if row["name"] == "a>b" and not row["unfinished"]]
    assert max(row["end_ns"] - row["begin_ns"] for row in ended) > 50e6


def test_quick_ranges_dump_nothing(tmp_path):
    assert snapshots(play(tmp_path, "+a - [a ] +b sleep:20 -", "--dump-if=a>10s")) == []


@pytest.mark.sleeps
def test_a_range_that_does_not_end_is_dumped(tmp_path):
    recording, release = Recording(tmp_path / "hang.gpuprof"), tmp_path / "release"
    command = GPUPROF, "record", "-o", recording.path, "--ring=1M", "--dump-if=step>1ms"
    apart = "unshare", "--map-root-user", "--pid", "--fork"  # where a pid means another process
    if run(*apart, "true", status=None).returncode == 0:
        command += *apart, "sh", "-c", 'for _ in $(seq 90); do (:); done; "$@"; true', "sh"
    with subprocess.Popen([*command, FILLS, "+step", f"wait:{release}"]) as job:
        deadline = time.monotonic() + 60
        while not list(recording.path.glob("snapshots/*/*/run")) and time.monotonic() < deadline:
            time.sleep(0.05)
        release.touch()
    (snapshot,) = snapshots(recording)
    assert [(row["name"], row["unfinished"]) for row in snapshot.table("ranges")] == [("step", 1)]
    assert "is still open after" in gpuprof("check", snapshot.path, status=None).stdout
    assert job.returncode == 0


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--dump-if=step"], "'step>2s'"),
        (["--dump-if=step>0s"], "above 0"),
        (["--dump-if=>1s"], "a name of 1 to 255 bytes"),
        (["--capture-range=" + "x" * 256], "a name of 1 to 255 bytes"),
        (["--capture-range=a"] * 17, "16 times"),
    ],
)
def test_a_wrong_trigger_is_refused_before_the_program_runs(tmp_path, options, cause):
    result = gpuprof("record", *options, "touch", "ran", status=125, cwd=tmp_path)
    assert cause in result.stderr and not list(tmp_path.iterdir())
