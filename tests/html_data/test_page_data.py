"""The page's data, against SQL over the tables and against the other formats."""

import csv
import io
import json
import re
from bisect import bisect_right
from collections import Counter

import pytest
import sampled_scene
from export.scenes import play, word
from harness import ROOT, Recording, gpuprof, run
from mpi.test_shared_report import needs_mpi, shared
from report.jobs import MS, Job, slow

RECORDINGS = ROOT / "tests" / "recordings"
TRAINING = Recording(RECORDINGS / "v1-train-step.gpuprof")
EXTRA = {"histograms", "annotated", "flames", "timeline", "heat_map", "left_out"}


def data_in(page):
    assert len(page.encode()) <= 5_000_000
    return json.loads(re.search(r'<script [^>]*id="data"[^>]*>([^<]*)</script>', page)[1])


def data_of(recording, *options):
    return data_in(gpuprof("report", recording.path, "--format", "html", *options).stdout)


def spans(recording, table, *options):
    """(name, rank, begin, end), from the start of the recording."""
    name = "name" if table in ("kernels", "calls", "ranges") else "''"
    sql = f"""with start as (select min(begin_ns + align_ns) as ns from processes)
        select {name}, coalesce(t.rank, 0), t.begin_ns + p.align_ns - ns, t.end_ns + p.align_ns - ns
        from {table} t join processes p using (process), start where t.end_ns > 0"""
    _, *rows = csv.reader(io.StringIO(gpuprof("query", recording.path, sql, *options).stdout))
    return [(name, *map(int, numbers)) for name, *numbers in rows]


def named(rows, name):
    return [row for row in rows if row[0] == name]


def union(rows):
    until, parts = 0, []
    for _, rank, begin, end in sorted(rows, key=lambda row: row[2]):
        parts.append(("", rank, max(begin, until), until := max(until, end)))
    return parts


def binned(rows, plot):
    bins, width = [0] * plot["bins"], plot["bin_ns"]
    for *_, begin, end in rows:
        for i in range(begin // width, -(-end // width)):
            bins[i] += min(end, (i + 1) * width) - max(begin, i * width)
    return bins


def assert_shows(values, plot, rows, recorded):
    for value, used, room in zip(values, binned(rows, plot), binned(recorded, plot), strict=True):
        if room:
            assert abs(value - min(1000, 1000 * used / room)) < 1 and bool(value) == bool(used)
        else:
            assert (value is None) == (not used)


def assert_lane(data, kind, name, rows, recorded):
    timeline = data["timeline"]
    (lane,) = (one for one in timeline["lanes"] if (one["kind"], one["name"]) == (kind, name))
    assert lane["total_ns"] == sum(end - begin for *_, begin, end in rows)
    assert_shows(lane["values"], timeline, rows, recorded)


def as_folded(flame):
    """Each path's own weight."""
    own, path = Counter(), []
    for depth, weight, name in flame["nodes"]:
        path[depth:] = [name]
        own[";".join(path)] += weight
        own[";".join(path[:-1])] -= weight
    assert own.pop("") == -flame["total"] and min(own.values()) >= 0
    return +own


def folded(recording, *options):
    lines = gpuprof("export", recording.path, "--format", "folded", "-o", "-", *options).stdout
    return {path: int(ns) for path, ns in re.findall(r"(.*) (\d+)\n", lines)}


@pytest.fixture(scope="module", name="training")
def data_of_training():
    return data_of(TRAINING)


@pytest.mark.parametrize("name", ["v2-hip", "v4-roofline", "v4-pc-sampling", "v5-ring"])
def test_it_has_the_json_report(name):
    def without_symbol(item):
        return {key: value for key, value in item.items() if key != "symbol"}

    path = RECORDINGS / f"{name}.gpuprof"
    report = gpuprof("report", path, "--format", "json").stdout
    data = data_of(Recording(path))
    assert data["left_out"] == {}
    common = {key: value for key, value in data.items() if key not in EXTRA}
    assert common == json.loads(report, object_hook=without_symbol)


def test_each_bin_of_each_lane_is_that_of_the_tables(training):
    tables = "kernels", "copies", "calls", "processes"
    kernels, copies, calls, life = (spans(TRAINING, table) for table in tables)
    assert 4096 < training["timeline"]["bins"] <= 16384
    assert_lane(training, "kernels", "kernels", union(kernels), life)
    assert_lane(training, "copies", "copies", union(copies), life)
    assert_lane(training, "busy", "busy", union(kernels + copies), life)
    assert_lane(training, "calls", "in calls", calls, life)
    for row in training["kernels"][:8]:
        assert_lane(training, "kernel", row["short_name"], named(kernels, row["name"]), life)


@pytest.mark.parametrize("section", ["kernels", "calls"])
def test_histograms_count_exactly(training, section):
    rows = spans(TRAINING, section)
    for row, histogram in zip(training[section], training["histograms"][section], strict=True):
        edges, counts = histogram["edges_ns"], histogram["counts"]
        durations = [end - begin for *_, begin, end in named(rows, row["name"])]
        assert (edges[0], edges[-1]) == (min(durations), max(durations)) and len(counts) <= 32
        truth = Counter(bisect_right(edges[:-1], ns) - 1 for ns in durations)
        assert counts == [truth[i] for i in range(len(edges) - 1)]


def test_flames_are_those_of_the_folded_export(training, tmp_path):
    assert as_folded(training["flames"][0]) == folded(TRAINING)
    recording = sampled_scene.scene(tmp_path)
    data = data_of(recording)
    ranges, launches, host, samples = map(as_folded, data["flames"])
    assert ranges == {"step;blend": 4000, "blend_more": 500}
    assert launches == folded(recording)
    assert host == {"outer;left;leaf": 3000, "outer;left;outer": 2000}
    assert samples == folded(recording, "--fold", "kernels")

    blend = data["annotated"][0]
    source, assembly = blend["listings"][0]["rows"], blend["listings"][-1]["rows"]
    assert sum(row["samples"] for row in assembly) == blend["samples"] == 900
    hottest = [max(rows, key=lambda row: row["samples"]) for rows in (source, assembly)]
    assert [(row["samples"], row["stall"]) for row in hottest] == [(700, "waitcnt")] * 2
    assert "1234.0f" in hottest[0]["text"] and hottest[1]["text"].startswith("v_mul_f32")
    assert hottest[1]["note"] == f"line {hottest[0]['label']}"


def test_pauses_are_blank_and_not_idle(tmp_path):
    window = "call wait flags=4\nsleep 2000000\nreturn\ncall other\nreturn\n"
    pause = "pause\nsleep 3000000\nresume\n"
    recording = play(tmp_path, f"push all\nresume\n{window}{pause}{window}pop\n", ["--paused"])
    data, windows = data_of(recording), spans(recording, "windows")
    calls = spans(recording, "calls")
    assert None in data["timeline"]["lanes"][0]["values"]
    assert_lane(data, "calls", "in calls", calls, windows)
    assert_lane(data, "waiting", "waiting for a device", named(calls, "wait"), windows)
    ranges = spans(recording, "ranges")
    assert_lane(data, "range", "all", ranges, spans(recording, "processes"))


def test_a_ring_begins_where_it_was_kept():
    recording = Recording(RECORDINGS / "v5-ring.gpuprof")
    data, ranges = data_of(recording), spans(recording, "ranges")
    name = data["ranges"][0]["name"]
    assert_lane(data, "range", name, named(ranges, name), union(spans(recording, "processes")))


def test_work_far_outside_the_run_still_counts(tmp_path):
    work = [f"done kernel k begin={at} end={at + 700}" for at in (-10**9, 0, 10**15)]
    data = data_of(play(tmp_path, "\n".join(work)))
    assert [lane["total_ns"] for lane in data["timeline"]["lanes"]] == [2100, 2100]


def test_when_names_fill_the_memory_the_longest_keep_their_lanes(tmp_path):
    job = Job(1)
    for _ in range(2):
        job.work("long", 5, kind="kernel")
        for i in range(800):
            job.work(f"short {i}", 0.001, kind="kernel")
        job.work(None, 100)
    job.work("late", 3, kind="kernel")
    recording = job.record(tmp_path)
    data, kernels = data_of(recording), spans(recording, "kernels")
    for name in "long", "late":
        assert_lane(data, "kernel", name, named(kernels, name), spans(recording, "processes"))


def job_of(ranks, steps):
    job = Job(ranks)
    for _ in range(steps):
        job.on_device("gemm", slow([2], 30, 10))
        job.meet("ncclAllReduce", kind="kernel")
        job.meet("barrier")
    return job


@pytest.mark.parametrize("options", [(), ("--align-on", "barrier")])
def test_hosts_lie_on_one_axis(tmp_path, options):
    recording = job_of(4, 6).record(tmp_path, per_host=2)
    data = data_of(recording, *options)
    kernels, lives = (spans(recording, table, *options) for table in ("kernels", "processes"))
    timeline, heat = data["timeline"], data["heat_map"]

    def assert_near(values, plot, rows, life):
        """Shifting a host's bins may blur an edge over two bins."""
        used, room = binned(rows, plot), binned(life, plot)
        both = list(zip(used, room))
        flat = [i for i in range(2, len(both) - 2) if len(set(both[i - 2:i + 3])) == 1]
        assert len(flat) > len(used) / 3
        assert all(values[i] == (1000 * used[i] // room[i] if room[i] else None) for i in flat)

    lanes = [lane for lane in timeline["lanes"] if lane["kind"] == "kernels"]
    devices = sorted(data["devices"], key=lambda device: device["host"])
    for lane, device in zip(lanes, devices, strict=True):
        ranks = {row["rank"] for row in data["ranks"] if row["host"] == device["host"]}
        assert lane["group"].startswith(device["host"]) and lane["total_ns"] == device["busy_ns"]
        own = [union(row for row in rows if row[1] in ranks) for rows in (kernels, lives)]
        assert_near(lane["values"], timeline, *own)
    for rank, row in enumerate(heat["rows"]):
        own = [[one for one in rows if one[1] == rank] for rows in (named(kernels, "gemm"), lives)]
        assert_near(row["values"], heat, *own)
    totals = {lane["name"]: lane["total_ns"] for lane in timeline["lanes"]}
    assert all(totals[row["name"]] == row["total_ns"] for row in data["kernels"] + data["ranges"])
    assert as_folded(data["flames"][0]) == folded(recording)


@needs_mpi
def test_many_ranks_are_folded_and_mpi_gives_the_same_page(tmp_path):
    recording = job_of(300, 2).record(tmp_path, per_host=15)
    words = "report", recording.path, "--format", "html", "--align-on", "barrier", "-o"
    gpuprof(*words, tmp_path / "alone")
    shared(2, *words, tmp_path / "shared")
    run("cmp", tmp_path / "alone", tmp_path / "shared")
    data = data_in((tmp_path / "alone").read_text())
    lane, rows = data["timeline"]["lanes"][0], data["heat_map"]["rows"]
    assert lane["group"] == "Mean of 20 devices"
    assert lane["total_ns"] == sum(device["busy_ns"] for device in data["devices"])
    assert [(row["first_rank"], row["last_rank"]) for row in rows] == [
        (rank, rank + 1) for rank in range(0, 300, 2)
    ]
    busy = [sum(filter(None, row["values"])) * data["heat_map"]["bin_ns"] / 1000 for row in rows]
    assert busy[1] == pytest.approx(60 * MS, rel=0.1) and max(busy[:1] + busy[2:]) < 25 * MS


def test_long_lists_and_names_are_cut_and_that_is_said(tmp_path):
    count, name = 600, word("<核".encode() * 500)
    step = f"push {name}$\nmark {name}$\nlaunch kernel {name}$ begin=1$000 end=1$900\npop"
    recording = play(tmp_path, f"repeat {count}\n{step}\nend\n")
    data = data_of(recording)
    for section in "kernels", "ranges", "marks":
        names, rest = [row["name"] for row in data[section]], data["left_out"][section]
        assert len(set(names)) == len(names) == count - rest["items"] == count - rest["count"] > 50
        assert all(re.fullmatch(r"[<核]+\.\.\. #\w{8}", name) for name in names)
    assert data["left_out"]["kernels"]["total_ns"] == 900 * data["left_out"]["kernels"]["items"]
    assert len(data["histograms"]["kernels"]) == len(data["kernels"])
    assert data["flames"][0]["total"] == 900 * count
