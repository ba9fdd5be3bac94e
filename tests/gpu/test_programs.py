"""Unmodified programs, against their own counts or torch.profiler's. These may share the GPU."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest
from gpu import frameworks
from gpu.test_tour import columns, remarks, tied_work, told
from harness import gpuprof, program, record, run

STORM = program("launch_storm")
TRAIN = (sys.executable, program("train_step.py"))

# Otherwise XLA takes most of the GPU's memory, and picks other kernels from run to run.
JAX = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_FLAGS": "--xla_gpu_autotune_level=0"}


def printed(result, key):
    return int(dict(word.split("=") for word in result.stdout.split() if "=" in word)[key])


def whole_kernels(recording):
    verdict = recording.check()
    assert verdict["whole"] and verdict["events"]["unfinished"] == 0, remarks(recording)
    kernels = tied_work(recording)
    assert sum(not row["name"] for row in kernels) == 0
    # The reader moves work that the device's clock put before its launch; it should not need to.
    assert max(row["shifted_ns"] for row in kernels) == 0
    return kernels


def grids(kernels):
    return [[row[f"grid_{axis}"] for axis in "xyz"] for row in kernels]


@pytest.mark.parametrize(
    "options, call, each, threads, owner",
    [
        ("", "cudaLaunchKernel", 1, 1, None),
        ("-t 4", "cudaLaunchKernel", 1, 4, None),
        ("-g 100", "cudaGraphLaunch", 100, 1, None),
        ("-r", "cudaLaunchKernel", 1, 1, "launch"),
    ],
)
def test_launch_storm(tmp_path, options, call, each, threads, owner):
    recording = record(tmp_path, STORM, *options.split())
    kernels = whole_kernels(recording)
    found = Counter((row["name"], row["call"]["name"], row["range"]) for row in kernels)
    assert found == {("empty_kernel()", call, owner): printed(recording.result, "total_launches")}
    assert set(Counter(row["correlation"] for row in kernels).values()) == {each}
    assert len({(row["tid"], row["stream"]) for row in kernels}) == threads


def test_without_disk_space_the_program_runs_on_and_the_loss_is_counted(tmp_path):
    recording = record(tmp_path, "prlimit", "--fsize=1000000", STORM, "-n", 5000)
    losses = columns(recording.table("losses"), "cause", "count")
    assert losses == [("disk_full", printed(recording.result, "total_launches"))]


def test_cupti_12(tmp_path):
    triton = Path(find_spec("triton").origin).parent  # it comes with one
    library = next(triton.rglob("libcupti.so.12"))
    env = {"GPUPROF_CUPTI": library}
    assert "CUPTI 12" in gpuprof("doctor", env=env, status=None).stdout
    recording = record(tmp_path, STORM, "-n", 20000, env=env)
    assert len(whole_kernels(recording)) == printed(recording.result, "total_launches")


def test_train_step(tmp_path):
    trace = tmp_path / "trace.json"
    with ThreadPoolExecutor() as pool:
        truth = pool.submit(run, *TRAIN, "--warmup=5", "--steps=40", "--torch-profiler", trace)
        warmup = pool.submit(record, tmp_path, *TRAIN, "--warmup=0", "--steps=5")
        recording = record(tmp_path, *TRAIN, "--warmup=5", "--steps=40")
    timed = whole_kernels(recording)[len(whole_kernels(warmup.result())) :]
    assert len(timed) == printed(truth.result(), "timed_launches")
    assert grids(timed) == frameworks.kernel_grids(trace)


@pytest.mark.parametrize("framework", ["triton", "jax"])
def test_framework(tmp_path, framework):
    command = (sys.executable, frameworks.__file__, framework)
    with ThreadPoolExecutor() as pool:
        truth = pool.submit(run, *command, "--torch-profiler", env=JAX)
        recording = record(tmp_path, *command, env=JAX)
    steps = told(recording.result.stdout)
    timed = [row for row in whole_kernels(recording) if row["launch_ns"] > steps["begin_ns"]]
    assert max(row["end_ns"] for row in timed) < steps["end_ns"]
    assert sorted(grids(timed)) == sorted(told(truth.result().stdout)["grids"])
    if framework == "triton":
        assert [row["name"] for row in timed].count("add_one") == frameworks.STEPS


def test_torch_profiler_in_the_program_is_told_apart(tmp_path):
    recording = record(tmp_path, *TRAIN, "--steps=2", "--torch-profiler", tmp_path / "trace.json")
    assert printed(recording.result, "timed_launches") == 0
    assert "asked for CUPTI" in recording.result.stderr
    assert whole_kernels(recording)


def test_leaving_cupti_to_torch_profiler(tmp_path):
    command = (*TRAIN, "--steps=2", "--torch-profiler", tmp_path / "trace.json")
    recording = record(tmp_path, *command, options=["--trace", "markers"])
    assert printed(recording.result, "timed_launches") > 0
