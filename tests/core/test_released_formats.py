"""Recordings that a release made open in every later one. Never record these again.

v1-killed has every kind of record, chunk and definition, in streams and in spools. It is a job of
two ranks that were killed together with `record`: a scripted scene, and a replayed CUDA tape.

v2-hip is tests/amd/workload.hip on ROCm 6.3 and two simulated GPUs, with --api all --args, so its
device times are simulated. A scene in the same job adds results that need 64 bits.
"""

import re
import shutil
from collections import Counter

import pytest
from export.scenes import columns
from harness import ROOT, Recording, gpuprof
from live import HARDSHIPS, finished, lost, unfinished

RECORDINGS = ROOT / "tests" / "recordings"
SCENE_ORIGIN = 1550339724083
FIRST_SAXPY = (7991510359403, 7991510771003)  # in the simulator's log

# Scripts may read these by position.
WORK = "range unfinished failed api tid launch_ns shifted_ns graph graph_node host pid rank process"
PLACE = "device stream begin_ns end_ns correlation"
V1_COLUMNS = {
    "kernels": f"name symbol {PLACE} dispatch grid_x grid_y grid_z block_x block_y block_z"
    f" registers shared_bytes scratch_bytes {WORK}",
    "copies": f"kind bytes {PLACE} symbol dispatch pageable {WORK}",
    "commands": f"name wait bytes {PLACE} {WORK}",
    "calls": "api name tid begin_ns end_ns correlation result args unfinished"
    " host pid rank process",
}


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("v1")
    shutil.unpack_archive(RECORDINGS / "v1-killed.gpuprof.tar.gz", folder)
    return Recording(folder / "v1-killed.gpuprof")


@pytest.fixture(scope="module")
def hip():
    return Recording(RECORDINGS / "v2-hip.gpuprof")


def of_rank(recording, rank, table, *names):
    return columns([row for row in recording.table(table) if row["rank"] == rank], *names)


def test_v1_whole():
    verdict = Recording(RECORDINGS / "v1-train-step.gpuprof").check()
    assert verdict["whole"]
    assert verdict["events"]["kernels"] > 10000


def test_v1_processes(killed):
    assert columns(killed.table("processes"), "rank", "command", "ending") == [
        (0, "scene", "killed"),
        (0, "scene", "exit"),
        (1, "cuda-replay", "killed"),
    ]
    assert of_rank(killed, 0, "threads", "name") == [("main",), ("loader",), ("scene",)]
    assert lost(killed) == {"vendor_dropped": 5}
    assert {remark["kind"] for remark in killed.check()["remarks"]} == {"cut_short", "loss"}


def test_v1_host_events(killed):
    once = "note|loose|outer|child|upload|inner|compute|first replay|second replay".split("|")
    assert finished(killed) == {"step": 7000, **dict.fromkeys(once, 1)}
    assert unfinished(killed) == {"stuck": 1}
    assert ("note", "library", 1) in of_rank(killed, 0, "ranges", "name", "domain", "mark")
    calls = of_rank(killed, 0, "calls", "name", "result", "args", "unfinished")
    assert ("cudaFree", -3, "value=42", 0) in calls
    assert ("cudaDeviceSynchronize", None, None, 1) in calls


def test_v1_device_work(killed):
    names = ("name", "begin_ns", "end_ns", "grid_x", "registers", "range", "failed", "unfinished")
    begin = SCENE_ORIGIN + 50_000_000
    assert of_rank(killed, 0, "kernels", *names) == [
        ("broken", None, None, None, None, None, 1, 0),
        ("void axpy<float>(float*, int)", begin, begin + 1000, 4096, 32, "outer", 0, 0),
        ("spin", None, None, None, None, "stuck", 0, 1),
    ]
    assert of_rank(killed, 0, "copies", "kind", "bytes") == [("host_to_device", 4096)]
    assert of_rank(killed, 0, "commands", "api", "name") == [("opencl", "map")]


def test_v1_foreign_chunk(killed):
    kernels = of_rank(killed, 1, "kernels", "symbol", "graph_node", "unfinished")
    assert kernels[2:] == [
        *[("_Z8in_graphv", node, 0) for node in (1, 2, 3)] * 2,
        *[("_Z4spinmPm", None, 1)] * 2,
    ]
    assert len(of_rank(killed, 1, "copies", "bytes")) == 8


@pytest.mark.parametrize("table", V1_COLUMNS)
def test_v1_columns_keep_their_places(killed, table):
    released = V1_COLUMNS[table].split()
    assert list(killed.table(table)[0])[: len(released)] == released


def test_v1_lacks_what_came_later(killed):
    later = ("queue", "accumulator_registers", "scalar_registers", "wave_size")
    assert set(columns(killed.table("kernels"), *later)) == {(None,) * len(later)}
    assert set(columns(killed.table("copies"), "dispatch", "queue")) == {(None, None)}
    assert not killed.table("code_objects")


def test_v1_is_not_joined(killed):
    before = sorted(killed.path.rglob("*"))
    key = (killed.path / "job").read_text().splitlines()[1]
    result = gpuprof("record", "-o", killed.path, "--job", key, "echo", "ran", status=125)
    assert "format version 1" in result.stderr and not result.stdout
    assert sorted(killed.path.rglob("*")) == before


def test_v1_runs_are_read_beside_new_ones(killed, tmp_path):
    mixed = Recording(tmp_path / "mixed.gpuprof")
    gpuprof("record", "-o", mixed.path, HARDSHIPS, "plain", "new", 3)
    for run in killed.path.glob("*/run"):
        shutil.copytree(run.parent, mixed.path / run.parent.name)
    assert finished(mixed) == {**finished(killed), "new": 3}
    assert mixed.report()["kernels"] == killed.report()["kernels"]


def test_v2_device_work(hip):
    assert hip.check()["whole"]
    kernels, copies = hip.table("kernels"), hip.table("copies")
    assert Counter(columns(kernels, "api", "device", "stream", "range")) == {
        ("hip", device, 4 * device + stream, name): count
        for device in (0, 1)
        for stream, name, count in [(1, "streams", 4), (2, "streams", 4), (4, "graph", 6)]
    }
    saxpy = next(row for row in kernels if row["name"].startswith("saxpy"))
    assert (saxpy["begin_ns"], saxpy["end_ns"]) == pytest.approx(FIRST_SAXPY, abs=100)
    names = ("queue", "registers", "accumulator_registers", "scalar_registers", "wave_size")
    assert columns([saxpy], *names) == [(2, 4, 4, 16, 64)]
    assert columns(copies[:2], "kind", "bytes", "pageable", "symbol", "dispatch") == [
        ("host_to_device", 4 << 20, 1, None, None),
        ("device_to_device", 4 << 20, 0, "__amd_rocclr_copyBuffer", 1),
    ]


def test_v2_calls(hip):
    calls = hip.table("calls")
    assert [row["result"] for row in calls if row["name"] == "wide"] == [-5000000000, 2**63 - 1]
    created = next(row for row in calls if row["name"] == "hsa_queue_create")
    assert created["nested"] and re.match(r"agent={handle=\d+}, size=16384, ", created["args"])


def test_v2_code_objects(hip):
    own = [row for row in hip.table("code_objects") if row["uri"].startswith("file:")]
    assert columns(own, "uri", "bytes", "identity") == [
        ("file:///opt/demo/hip-workload#offset=24576&size=6016", 12864, f"GPU-51d000000000000{gpu}")
        for gpu in (1, 2)
    ]
