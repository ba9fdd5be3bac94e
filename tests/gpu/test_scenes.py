"""Programs that end badly or compete for CUPTI. They need the GPU to themselves."""

import os
import signal
import subprocess
from collections import Counter

import pytest
from gpu.test_tour import columns, remarks, tied_work, told
from harness import GPUPROF, Recording, gpuprof, program, record, run

SCENES = program("scenes")
SPIN = "spin(unsigned long, unsigned long*)"


def count_timed(recording):
    return sum(not row["unfinished"] for row in tied_work(recording))


@pytest.mark.parametrize("victims", ["program", "both"])
@pytest.mark.parametrize("how", ["synchronized", "unsynchronized"])
def test_sigkill_keeps_finished_kernels_and_the_running_one(tmp_path, how, victims):
    recording = Recording(tmp_path / "killed.gpuprof")
    command = [GPUPROF, "record", "-o", recording.path, SCENES, "hang", how]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as recorder:
        pid = next(told(line)["pid"] for line in recorder.stdout if "pid" in line)
        if victims == "both":
            recorder.kill()
        os.kill(pid, signal.SIGKILL)
        recorder.stdout.read()  # ends when the program is gone
    kernels = tied_work(recording)
    found = Counter(columns(kernels, "name", "unfinished"))
    assert found == {(SPIN, 0): 1, ("empty()", 0): 4999, (SPIN, 1): 1}
    assert kernels[-1]["range"] == "stuck"
    assert columns(recording.table("ranges"), "name", "unfinished") == [("stuck", 1)]
    verdict = recording.check()
    assert not verdict["whole"]
    assert {"cut_short", "running"} & {remark["kind"] for remark in verdict["remarks"]}


@pytest.mark.parametrize(
    "how, count",
    [("exit", 100), ("_exit", 100), ("exec", 100), ("reset", 101), ("fork", 101), ("atexit", 101)],
)
def test_every_ending_has_its_times(tmp_path, how, count):
    recording = record(tmp_path, SCENES, "end", how)
    assert count_timed(recording) == len(recording.table("kernels")) == count
    verdict = recording.check()
    assert verdict["whole"] and verdict["events"]["unfinished"] == 0, remarks(recording)


def test_children_share_the_device(tmp_path):
    recording = record(tmp_path, "sh", "-c", '"$0" end exit & "$0" end exit; wait', SCENES)
    assert sorted(Counter(columns(tied_work(recording), "pid")).values()) == [100, 100]
    assert columns(recording.table("devices"), "physical") == [(0,), (0,)]


def test_a_fault_leaves_the_earlier_kernels(tmp_path):
    recording = record(tmp_path, SCENES, "abandon", "fault")
    kernels = tied_work(recording)
    assert columns(kernels, "name", "unfinished") == [("empty()", 0)] * 100 + [("fault()", 1)]
    error = told(recording.result.stdout)["error"]
    assert error and recording.table("calls")[-1]["result"] == error


def test_exit_while_a_kernel_runs(tmp_path):
    recording = record(tmp_path, SCENES, "abandon", "exit")
    kernels = columns(tied_work(recording), "name", "unfinished")
    assert kernels == [("empty()", 0)] * 100 + [(SPIN, 1)]


def test_names_outlive_their_modules(tmp_path):
    kernels = tied_work(record(tmp_path, SCENES, "modules"))
    assert columns(kernels, "name", "unfinished") == [(f"module_{i // 3}", 0) for i in range(120)]


@pytest.mark.parametrize("scene, many", [("short-threads", 3000), ("lockstep", 50000)])
def test_memory_does_not_grow_with_the_run(tmp_path, scene, many):
    short, long = (record(tmp_path, SCENES, scene, count) for count in (100, many))
    assert count_timed(long) == many
    assert told(long.result.stdout)["peak_mib"] - told(short.result.stdout)["peak_mib"] <= 32


def test_device_times_stay_between_launch_and_wait(tmp_path):
    recording = record(tmp_path, SCENES, "drift", 5)
    kernels = tied_work(recording)
    waits = [call for call in recording.table("calls") if call["name"] == "cudaDeviceSynchronize"]
    late = [row["end_ns"] - wait["end_ns"] for row, wait in zip(kernels, waits, strict=True)]
    assert max(late) <= 0
    assert max(row["shifted_ns"] for row in kernels) == 0


def test_a_tool_that_came_first_keeps_cupti(tmp_path):
    recording = record(tmp_path, SCENES, "rival", "first")
    assert told(recording.result.stdout)["subscribed"] == 1
    assert "holds CUPTI" in recording.result.stderr
    assert not recording.check()["whole"]


def test_a_tool_that_comes_later_takes_nothing(tmp_path):
    recording = record(tmp_path, SCENES, "rival", "later")
    assert told(recording.result.stdout)["subscribed"] == 0
    assert count_timed(recording) == 40 and recording.check()["whole"]


@pytest.mark.parametrize("how", ["buffers", "finalize"])
def test_a_takeover_is_reported(tmp_path, how):
    recording = record(tmp_path, SCENES, "rival", how)
    assert "CUPTI stopped reporting" in recording.result.stderr
    assert count_timed(recording) == 10 and not recording.check()["whole"]


def test_doctor_and_the_recording_name_the_gpu_as_nvidia_smi_does(tmp_path):
    query = run("nvidia-smi", "--query-gpu=name,uuid", "--format=csv,noheader")
    gpus = [tuple(line.split(", ")) for line in query.stdout.splitlines()]
    [device] = columns(record(tmp_path, SCENES, "end", "exit").table("devices"), "name", "identity")
    assert device in gpus
    doctor = gpuprof("doctor", status=None).stdout
    assert "{} ({})".format(*device) in doctor and "ok      CUPTI 1" in doctor
