"""Runs the scenes of opencl-user, and other programs, on PoCL."""

import os

import pytest
from harness import BUILD, KERNEL_CACHE, ROOT, program, record, run

USER = program("opencl-user")
QUIRKS_LAYER = BUILD / "tests/lib/libopencl-quirks.so"
ONLY_POCL = {
    "OCL_ICD_VENDORS": "pocl.icd",
    "POCL_CACHE_DIR": KERNEL_CACHE,
    "POCL_MAX_PTHREAD_COUNT": 2,
}
TWO_DEVICES = {"POCL_DEVICES": "basic pthread"}
WORK_TABLES = ("kernels", "copies", "commands")


def machine(ways):
    preloads = [os.environ.get("LD_PRELOAD"), str(BUILD / "tests/lib/libopencl-machine.so")]
    return {"LD_PRELOAD": ":".join(filter(None, preloads)), "MACHINE": ways}


def pocl_7():
    """What to add to the environment for conda-forge's PoCL in place of the system's."""
    folder = ROOT / ".deps/pocl-7.1"
    if not folder.exists():
        pytest.skip("no PoCL 7.1: put micromamba on PATH and run `make test-deps`")
    return {
        "OCL_ICD_VENDORS": folder / "lib/libpocl.so.2",
        "LD_LIBRARY_PATH": ROOT / ".deps/rocm-6.3/lib",
    }


def environment(quirks=None, env=None):
    layer = {} if quirks is None else {"OPENCL_LAYERS": QUIRKS_LAYER, "QUIRKS": quirks}
    return {**ONLY_POCL, **layer, **(env or {})}


def record_scene(folder, scene, quirks=None, env=None, **options):
    return record(folder, USER, *scene.split(), env=environment(quirks, env), **options)


def run_scene(scene, quirks=None, env=None):
    return run(USER, *scene.split(), env=environment(quirks, env))


def work_of(recording):
    """The rows of all device work in the order of launch, each with its `table` and `call`."""
    calls = {row["correlation"]: row for row in recording.table("calls")}
    rows = [
        {**row, "table": table, "call": calls[row["correlation"]]}
        for table in WORK_TABLES
        for row in recording.table(table)
    ]
    return sorted(rows, key=lambda row: row["call"]["begin_ns"])


def state(row):
    if row["unfinished"] or row["failed"]:
        assert row["begin_ns"] is None
        return "unfinished" if row["unfinished"] else "failed"
    assert row["call"]["begin_ns"] <= row["begin_ns"] <= row["end_ns"]
    return "timed"


def states(recording):
    return [state(row) for row in work_of(recording)]


def assert_every_launch_is_timed(recording):
    launches = [row for row in recording.table("calls") if row["name"].startswith("clEnqueue")]
    work = work_of(recording)
    assert launches and len(work) == len({row["correlation"] for row in work}) == len(launches)
    assert {state(row) for row in work} == {"timed"}
    assert recording.check()["whole"]
