"""Why devices were idle: scripts with known answers, real runtimes, and a second implementation."""

import csv
import io
import json
import random

import pytest
from amd import rig
from harness import ROOT, Recording, gpuprof, program, record
from idle_rules import expected_causes
from opencl import pocl
from traces import Trace, imported

RECORDINGS = ROOT / "tests" / "recordings"
TRAIN_STEP = Recording(RECORDINGS / "v1-train-step.gpuprof")
US = 1000
LATER = 60 * 10**9  # after its launch on any machine


def report_of(recording, *options):
    """Checks that each device's time adds up."""
    report = json.loads(gpuprof("report", recording.path, "--format", "json", *options).stdout)
    times = [device["busy_ns"] or 0 for device in report["devices"]]
    for row in report["idle"]:
        times[row["device_index"]] += row["total_ns"]
    assert set(times) == {report["wall_ns"]}
    busy = [device["busy_ns"] for device in report["devices"] if device["busy_ns"] is not None]
    assert sum(busy) + sum(totals(report).values()) == len(busy) * report["wall_ns"]
    return report


def totals(report):
    return {row["cause"]: row["total_ns"] for row in report["idle_causes"]}


def cause(report, key):
    return next(row for row in report["idle_causes"] if row["cause"] == key)


def names(report, key):
    return {row["name"]: row["total_ns"] / US for row in cause(report, key)["names"]}


def inner(report):
    rows = (row for row in report["idle"] if row["cause"] not in ("start", "end"))
    return {(row["device"], row["cause"]): row["total_ns"] for row in rows}


def inner_us(report, device=0):
    return {key: ns / US for (number, key), ns in inner(report).items() if number == device}


def warm(until=100_000, **more):
    """The device has run `k`, and is idle from 1,000 on."""
    trace = Trace(until, **more)
    trace.launch(100, 110, 1000)
    return trace


# ---- Known answers ----


def test_each_cause(tmp_path):
    trace = warm()
    trace.launch(1020, 1030, 1035)  # 30: the first for a while
    trace.launch(1050, 1060, 1065)  # 25
    trace.launch(1080, 1090, 2000)  # 25
    trace.launch(1100, 2002, 3000)  # 2
    trace.launch(1120, 3500, 4000, stream=8)  # 500
    trace.call("cudaDeviceSynchronize", 1200, 4005)
    trace.launch(4050, 4060, 5000)  # 60
    trace.call("cudaFree", 4100, 5300)
    trace.launch(5400, 5410, 6000)  # 410
    trace.call("cuModuleLoadData", 6100, 9000)
    trace.launch(9100, 9110, 10_000)  # 3110
    trace.launch(10_010, 14_000, 15_000, name="lazy")  # 4000
    trace.work(0, 15_700, 16_000)  # 700
    report = report_of(imported(tmp_path, trace))
    assert {key: ns / US for key, ns in totals(report).items()} == {
        "start": 110,
        "host": 30,
        "launch": 50,
        "latency": 2,
        "held": 500,
        "sync": 60,
        "allocation": 410,
        "build": 7110,
        "unknown": 700,
        "end": 84_000,
    }
    assert names(report, "sync") == {"cudaDeviceSynchronize": 60}
    assert names(report, "allocation") == {"cudaFree": 410}
    assert names(report, "build") == {"cuModuleLoadData": 3110, "lazy": 4000}
    assert cause(report, "build")["warm_up_ns"] == 4000 * US
    worst = cause(report, "launch")["worst"]
    assert (worst["begin_ns"], worst["end_ns"], worst["count"]) == (1035 * US, 1090 * US, 2)
    assert report["overhead"]["estimated_ns"] is None
    assert "another tool" in report["overhead"]["why_not"]


@pytest.mark.parametrize("later_calls", [0, 300])  # with many, the reader has not seen the ends
@pytest.mark.parametrize(
    "ranges, blamed",
    [
        ([("step", 900, 9000), ("load", 1100, 4000), ("forward", 4900, 8000)], "load"),
        ([("step", 900, 9000), ("load", 1100, 2500), ("forward", 4900, 8000)], "step"),
        ([("step", 4800, 9000), ("forward", 4900, 8000)], None),
        ([("read", 1000, 2200), ("decode", 2300, 4000), ("crop", 4100, 4900)], "decode"),
    ],
)
def test_host_work_belongs_to_the_range_that_the_host_was_in(tmp_path, ranges, blamed, later_calls):
    trace = warm()
    for row in ranges:
        trace.range(*row)
    trace.range("elsewhere", 0, 9000, tid=2)
    trace.call("cudaDeviceSynchronize", 200, 1001)
    trace.launch(5000, 5010, 6000)
    for i in range(later_calls):
        trace.call("cudaGetDevice", 5100 + 2 * i, 5101 + 2 * i)
    report = report_of(imported(tmp_path, trace))
    assert inner_us(report) == {"host": 4010}
    assert names(report, "host") == {blamed: 4010}


def test_a_copy_is_a_synchronisation_only_if_it_blocks(tmp_path):
    trace = warm()
    copy = "Memcpy DtoH (Device -> Pageable)"
    trace.work(trace.call("cudaMemcpy", 500, 1105), 1000, 1100, copy)
    trace.launch(1130, 1140, 1145)
    trace.work(trace.call("cudaMemcpyAsync", 1140, 1144), 1145, 1150, copy)
    trace.launch(1170, 1180, 1185)
    report = report_of(imported(tmp_path, trace))
    assert inner_us(report) == {"sync": 40, "launch": 30}
    assert names(report, "sync") == {"cudaMemcpy": 40}


def test_long_kernels_and_graphs_are_not_launch_bound(tmp_path):
    trace = warm()
    for i in range(20):
        trace.launch(200 + 10 * i, 1002 + 1000 * i, 2000 + 1000 * i)
    graph = trace.call("cudaGraphLaunch", 20_990, 20_995)
    for i in range(10):
        trace.work(graph, 21_000 + 3 * i, 21_002 + 3 * i)
    assert inner_us(report_of(imported(tmp_path, trace))) == {"latency": 20 * 2 + 9}


def test_a_thread_that_feeds_many_devices_is_launch_bound(tmp_path):
    trace = Trace(10_000)
    for i in range(64):
        trace.launch(100 + 50 * i, 110 + 50 * i, 115 + 50 * i, device=i % 8)
    recording = imported(tmp_path, trace)
    assert inner(report_of(recording)) == {(device, "launch"): 7 * 395 * US for device in range(8)}
    assert totals(report_of(recording, "--device", "3"))["host"] == 7 * 395 * US


def test_calls_that_no_longer_have_room_still_count(tmp_path):
    trace = warm()
    for i in range(3000):
        trace.call("cudaMalloc", 1000 + 10 * i, 1007 + 10 * i)
        if i % 100 == 99:  # work on another device lets the older ones go
            trace.launch(1008 + 10 * i, 1015 + 10 * i, 1020 + 10 * i, tid=2, device=1)
    trace.launch(31_000, 31_010, 32_000)
    assert inner_us(report_of(imported(tmp_path, trace))) == {"allocation": 30_010}


def random_trace(seed, **more):
    """Three threads, each with a stream on both of two devices."""
    chance, trace = random.Random(seed), Trace(10**7, **more)
    for tid in (1, 2, 3):
        now, free = 10, [0, 0]
        for _ in range(500):
            now += chance.choice([5, 20, 40, 150, 300, 2000]) + chance.randrange(1000) / 1000
            call = chance.choice(["cudaStreamSynchronize", "cudaMalloc", "cuModuleLoad"] + [0] * 9)
            if call:
                end = max(free) if "Sync" in call else now + chance.choice([10, 400])
                begin, now = now, max(now, end) + 3
                trace.call(call, begin, now, tid)
                continue
            device = chance.randrange(2)
            begin = max(now + chance.choice([8] * 9 + [700]), free[device] + 1)
            free[device] = begin + chance.choice([2, 2, 2, 300])
            name = f"k{chance.randrange(40)}"
            trace.launch(now, begin, free[device], tid, device=device, stream=tid, name=name)
    return trace


def test_threads_streams_and_devices_at_random(tmp_path):
    recording = imported(tmp_path, random_trace(1))
    report = report_of(recording)
    assert inner(report) == expected_causes(recording)
    assert len(totals(report)) == 9


def test_hosts_add_up(tmp_path):
    traces = [warm(rank=rank, host=f"node{rank}") for rank in range(3)]
    for rank, trace in enumerate(traces):
        trace.range("load" if rank else "plot", 1000, 4000)
        trace.launch(4000 + rank, 4010 + rank, 5000)
    report = report_of(imported(tmp_path, *traces))
    assert names(report, "host") == {"plot": 3010, "load": 3011 + 3012}
    worst = cause(report, "host")["worst"]
    assert (worst["host"], worst["begin_ns"], worst["idle_ns"]) == ("node2", 1000 * US, 3012 * US)


# ---- What only gpuprof's own recordings have ----


def scene(folder, *lines, options=()):
    return record(folder, program("scene"), input="\n".join(lines) + "\n", options=options)


def kernel(begin, end):
    return f"launch kernel k begin={begin} end={end}"


def test_work_that_was_shifted_to_its_launch_adds_up(tmp_path):
    """The first moves behind the second, which the reader has later."""
    lines = "sleep 1000000", kernel(0, 100), "done kernel k begin=5000 end=6000"
    recording = scene(tmp_path, *lines, kernel(LATER, LATER + 10))
    first, shifted, _ = sorted(recording.table("kernels"), key=lambda row: row["begin_ns"])
    assert shifted["end_ns"] - shifted["begin_ns"] == 100
    assert inner(report_of(recording))[0, "host"] == shifted["begin_ns"] - first["end_ns"]


def test_pauses_and_unfinished_work_are_not_idle_time(tmp_path):
    now = "origin", kernel(0, 100), "sleep 1000000"
    lines = "resume", *now, "pause", "sleep 1000000", "resume", *now, *now, "launch kernel hangs"
    recording = scene(tmp_path, *lines, options=["--paused"])
    first, second, third = (row for row in recording.table("kernels") if row["begin_ns"])
    report = report_of(recording)
    assert set(totals(report)) == {"unrecorded", "host"}
    assert totals(report)["host"] == third["begin_ns"] - second["end_ns"]
    assert totals(report)["unrecorded"] > second["begin_ns"] - first["end_ns"]
    assert cause(report, "unrecorded")["count"] == 3


def test_a_process_that_joins_a_device_is_starting_up(tmp_path):
    now = "device 0 GPU uuid-1", "origin", kernel(0, 100), "sleep 1000000"
    report = report_of(scene(tmp_path, *now, "exec", *now))
    assert (set(totals(report)), cause(report, "start")["count"]) == ({"start", "end"}, 2)


def test_what_a_ring_overwrote_is_not_start_up():
    report = report_of(Recording(RECORDINGS / "v5-ring.gpuprof"))
    assert "unrecorded" in totals(report) and "start" not in totals(report)


@pytest.mark.parametrize(
    "name, options, why",
    [("v4-roofline", [], "count"), ("v1-train-step", ["--kernel", "sgemm"], "filters")],
)
def test_counters_and_filters_hide_the_causes(name, options, why):
    report = report_of(Recording(RECORDINGS / f"{name}.gpuprof"), *options)
    assert list(totals(report)) == ["unknown"] and why in report["idle_note"]
    assert report["overhead"]["estimated_ns"] is None and why in report["overhead"]["why_not"]


# ---- Real programs ----


def test_pytorch_is_launch_bound_and_the_profilers_part_is_near_the_measured_one():
    report = report_of(TRAIN_STEP)
    assert inner(report) == expected_causes(TRAIN_STEP)
    rows = (row for row in report["idle_causes"] if row["cause"] not in ("start", "end"))
    recurring = {row["cause"]: row["total_ns"] - row["warm_up_ns"] for row in rows}
    assert recurring["launch"] > 0.55 * sum(recurring.values())
    assert recurring["sync"] < 0.02 * recurring["launch"]
    overhead = report["overhead"]
    measured = 40 * 7.7e6 * 0.157  # docs/performance.md
    assert overhead["estimated_ns"] - overhead["start_ns"] == pytest.approx(measured, rel=0.2)
    assert 0.05 < overhead["launch_bound_ns"] / totals(report)["launch"] < 0.2


def test_csv_and_text_have_the_same_figures():
    report = TRAIN_STEP.report()
    rows = csv.DictReader(io.StringIO(gpuprof("report", TRAIN_STEP.path, "--format", "csv").stdout))
    found = {(row["section"], row["name"]): row["total_ns"] for row in rows}
    assert {key: int(found["idle", key]) for key in totals(report)} == totals(report)
    assert int(found["idle_host", ""]) == totals(report)["host"]
    assert int(found["overhead", "estimated"]) == report["overhead"]["estimated_ns"]
    text = gpuprof("report", TRAIN_STEP.path, env={"COLUMNS": 120, "LINES": 50}).stdout
    assert f"launch-bound {totals(report)['launch'] / 1e6:.0f}ms" in text
    assert f"estimated {report['overhead']['estimated_ns'] / 1e6:.1f}ms" in text


def run_steady(folder, runtime, words):
    if runtime == "pocl":
        return record(folder, program("opencl-steady"), *words.split(), env=pocl.environment())
    return rig.record(folder, rig.program("hip-steady", runtime), *words.split())[0]


@pytest.mark.parametrize("runtime", ["pocl", "6.3"])
def test_planted_faults(tmp_path, runtime):
    """Gaps are counted: on a loaded machine a few long ones could outweigh all the others."""
    words = " once spin:100" * 300 + " once wait" * 100 + " load:3000 once wait" * 30
    recording = run_steady(tmp_path, runtime, "once wait" + words)
    report = report_of(recording)
    print(report["idle_causes"])
    assert inner(report) == expected_causes(recording)
    assert cause(report, "launch")["count"] >= 10 and cause(report, "sync")["count"] >= 10
    assert cause(report, "sync")["names"][0]["name"] in ("clFinish", "hipDeviceSynchronize")
    (load,) = (row for row in cause(report, "host")["names"] if row["name"] == "load")
    assert load["count"] >= 10 and load["total_ns"] >= load["count"] * 3000 * US


def test_a_full_queue_is_not_launch_bound(tmp_path):
    report = report_of(run_steady(tmp_path, "6.3", "huge " * 30 + "wait"))
    assert totals(report).get("launch", 0) < report["devices"][0]["busy_ns"] / 100
