"""Steering, torchrun, --light, rings and post-mortems on a GPU. These may share it."""

import os
import signal
import socket
import sys
import time
from collections import Counter, defaultdict
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import pytest
from control.steering import job_fixture, wait_until  # noqa: F401
from gpu.test_pausing import LIBRARIES
from gpu.test_programs import STORM, printed, whole_kernels
from gpu.test_scenes import SCENES, SPIN
from gpu.test_tour import columns, remarks, tied_work, told
from harness import GPUPROF, Recording, gpuprof, program, record, run
from windows.test_windows import numbers

TRAINER = (Path(__file__).with_name("trainer.py"), program("train_step.py").parent)
KERNELS_PER_STEP = range(200, 400)  # it depends on PyTorch's release
PACED = program("cuda-paced")


def kernels_by_step(recording, kernels):
    """By time, since the backward pass is launched by a thread that has no range."""
    steps = defaultdict(Counter)
    for span in recording.table("ranges"):
        for row in kernels:
            if row["pid"] == span["pid"] and span["begin_ns"] < row["launch_ns"] < span["end_ns"]:
                steps[span["rank"], int(span["name"])][row["name"]] += 1
    return steps


def assert_alike(steps):
    first, *rest = steps
    assert first.total() in KERNELS_PER_STEP and rest and all(step == first for step in rest)


def test_pytorch_is_started_and_stopped_three_times(job):
    trainer = job.run("--paused", command=[sys.executable, *TRAINER])
    for _ in range(3):
        trainer.do(2)
        job.ctl("start")
        trainer.do(2)
        job.ctl("stop")
    trainer.do(2)
    trainer.finish()
    recording = Recording(job.path)
    kernels = whole_kernels(recording)
    steps = kernels_by_step(recording, kernels)
    assert sorted(step for _, step in steps) == [3, 4, 7, 8, 11, 12]
    assert_alike(steps.values())
    assert sum(step.total() for step in steps.values()) == len(kernels)
    assert len(recording.table("ranges")) == 14


def test_pytorch_is_switched_while_it_runs(job):
    trainer = job.run("--paused", command=[sys.executable, *TRAINER])
    windows = []
    for _ in range(3):
        trainer.do("free")
        job.ctl("start")
        last = trainer.do(3)
        windows += range(last - 2, last + 1)
        trainer.do("free")
        job.ctl("stop")
        trainer.do(3)
    trainer.finish()
    recording = Recording(job.path)
    steps = kernels_by_step(recording, whole_kernels(recording))
    assert_alike([steps[None, step] for step in windows])
    assert len(recording.table("windows")) == 3


@pytest.mark.parametrize("outside", [True, False], ids=["record torchrun", "torchrun record"])
def test_two_workers_of_torchrun_give_one_recording(tmp_path, outside):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    recording = Recording(tmp_path / "job.gpuprof")
    recorder = [GPUPROF, "record", "-o", recording.path, "--"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", port]
    if outside:
        command = [*recorder, *torchrun]
    else:
        command = [*torchrun, "--no-python", *recorder, sys.executable]
    run(*command, *TRAINER, 5, env={"GLOO_SOCKET_IFNAME": "lo"})
    steps = kernels_by_step(recording, whole_kernels(recording))
    assert sorted(steps) == [(rank, step) for rank in (0, 1) for step in range(1, 6)]
    assert_alike(steps.values())
    assert [row["rank"] for row in recording.report()["ranks"]] == [0, 1]


def cupti(major):
    if major == 13:
        return {}
    triton = Path(find_spec("triton").origin).parent
    return {"GPUPROF_CUPTI": next(triton.rglob("libcupti.so.12"))}


@pytest.mark.parametrize("major", [12, 13])
@pytest.mark.parametrize(
    "words, options, recorded",
    [
        ("launch cuda-start launch cuda-stop launch cuda-start launch", ["--paused"], [2, 4]),
        ("launch launch launch", ["--capture-range", "2"], [2]),
    ],
)
def test_a_switch_holds_from_the_next_launch(tmp_path, words, options, recorded, major):
    env = {**LIBRARIES, **cupti(major)}
    recording = record(tmp_path, PACED, *words.split(), options=options, env=env)
    whole_kernels(recording)
    assert numbers(recording) == recorded


def busy_threads(pid):
    tasks = Path(f"/proc/{pid}/task").iterdir()
    user_ticks = [int((task / "stat").read_text().rsplit(")")[-1].split()[11]) for task in tasks]
    return sum(ticks >= 10 for ticks in user_ticks)


@pytest.mark.parametrize("major", [12, 13])
@pytest.mark.parametrize("attempt", range(3))
def test_threads_that_launch_as_the_first_window_opens_are_all_followed(job, attempt, major):
    """CUPTI loses threads if its callbacks are switched off under them. This switches them on."""
    command = ["sh", "-c", 'echo $$; exec "$0" -t 4 -n 1000000000', STORM]
    storm = job.run("--paused", command=command, env=cupti(major))
    wait_until(lambda: busy_threads(storm.pid) >= 4)
    for order in "start", "stop", "start", "stop":
        job.ctl(order)
        time.sleep(0.2)
    os.kill(storm.pid, signal.SIGTERM)
    storm.process.communicate()
    recording = Recording(job.path)
    second = recording.table("windows")[1]["begin_ns"]
    kernels = [row for row in recording.table("kernels") if (row["launch_ns"] or 0) > second]
    assert len({row["tid"] for row in kernels}) == 4
    calls = [row for row in recording.table("calls") if row["begin_ns"] > second]
    assert {row["name"] for row in calls} == {"cudaLaunchKernel"}
    assert len({row["correlation"] for row in calls}) == len(calls)
    assert len(kernels) == pytest.approx(len(calls), abs=8)


def test_calls_that_span_a_switch_from_outside_stay_balanced(job):
    words = "line slow wait line slow wait launch".split()
    paced = job.run(command=[PACED, *words], env=LIBRARIES)
    paced.send("")
    job.ctl("stop")
    paced.process.stdout.readline()
    paced.send("")
    job.ctl("start")
    paced.finish()
    assert "numbered" in [row["name"] for row in whole_kernels(Recording(job.path))]


@pytest.mark.parametrize("major", [12, 13])
@pytest.mark.parametrize("threads", [1, 4])
def test_light_counts_every_launch(tmp_path, threads, major):
    options = ["--light=2ms:20ms"]
    recording = record(tmp_path, STORM, "-t", threads, options=options, env=cupti(major))
    verdict, report = recording.check(), recording.report()
    assert verdict["whole"] and verdict["events"]["unfinished"] == 0, remarks(recording)
    launches, coverage = printed(recording.result, "total_launches"), report["coverage"]
    print(launches, coverage, verdict["events"])
    assert 0 < coverage["traced_launches"] < launches / 2
    assert coverage["traced_launches"] + coverage["skipped_launches"] == pytest.approx(
        launches, rel=0.01
    )
    assert report["kernels"][0]["estimated_count"] == pytest.approx(launches, rel=0.05)


@pytest.mark.parametrize("major", [12, 13])
@pytest.mark.parametrize(
    "words",
    [
        "instantiate replay start replay stop replay start replay",
        "start instantiate stop update start replay stop replay update start replay",
    ],
)
def test_light_gives_a_row_for_each_graph_launch(tmp_path, words, major):
    if major == 12:  # it gives no times to a graph that still runs when its window ends
        words = words.replace("replay stop", "replay wait stop")
    options, env = ["--light", "--paused"], {**LIBRARIES, **cupti(major)}
    recording = record(tmp_path, PACED, *words.split(), options=options, env=env)
    rows = tied_work(recording, "commands")
    found = [(row["name"], row["call"]["name"], row["unfinished"]) for row in rows]
    assert found == [("graph launch", "cudaGraphLaunch", 0)] * 2
    assert recording.table("kernels") == []
    assert recording.check()["whole"], remarks(recording)


def resident_kib(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])


def test_a_thousand_windows_leave_memory_flat(job):
    words = "line quietly:2000 line quietly:5000 line".split()
    paced = job.run("--light=1ms:5ms", "--ring", "1M", command=[PACED, *words], env=LIBRARIES)
    recorder = paced.process.pid
    children = Path(f"/proc/{recorder}/task/{recorder}/children").read_text().split()
    (pid,) = [pid for pid in children if Path(f"/proc/{pid}/exe").resolve() == PACED]
    sizes = []
    for _ in range(2):
        paced.send("")
        paced.process.stdout.readline()
        sizes.append(resident_kib(pid))
    paced.finish()
    print(sizes)
    assert sizes[1] - sizes[0] < 2048
    assert Recording(job.path).check()["events"]["unfinished"] == 0


def assert_stuck(path):
    report = Recording(path).report()
    assert [row["name"] for row in report["open_spans"]] == ["stuck", "cudaDeviceSynchronize"]
    assert columns(report["unfinished_work"], "name", "count") == [(SPIN, 1)]
    text = gpuprof("report", path).stdout
    assert "cudaDeviceSynchronize()" in text and "unfinished on cuda 0" in text


@pytest.mark.parametrize("options", [[], ["--ring", "4M"]], ids=str)
def test_a_post_mortem_has_the_endless_kernel_and_the_blocked_call(job, options):
    scene = job.run(*options, command=[SCENES, "hang", "synchronized"])
    line = next(line for line in chain([scene.greeting], scene.process.stdout) if "pid" in line)
    wait_until(lambda: len(Recording(job.path).report().get("open_spans", ())) == 2)
    assert_stuck(job.ctl("dump").stdout.strip())
    os.kill(told(line)["pid"], signal.SIGKILL)
    scene.process.communicate()
    assert_stuck(job.path)


def test_a_ring_keeps_the_newest_of_cuptis_records(tmp_path):
    recording = record(tmp_path, STORM, "-n", 1000000, options=["--ring", "1M"])
    kernels = recording.table("kernels")
    assert 1000 < len(kernels) < printed(recording.result, "total_launches") / 2
    assert set(columns(kernels, "name", "unfinished")) == {("empty_kernel()", 0)}
    launches = [row for row in recording.table("calls") if row["name"] == "cudaLaunchKernel"]
    timed = {row["correlation"] for row in kernels}
    assert [row for row in launches if row["correlation"] not in timed and not row["cut"]] == []
    assert {row["cause"] for row in recording.table("losses")} == {"overwritten"}
    assert sum(file.stat().st_size for file in recording.path.rglob("*")) < 1.5 * 2**20
