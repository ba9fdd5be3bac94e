"""The report's figures. Device times are the script's own; host times come from the real clock,
so their truth is worked out from the exported rows."""

import json
import random
import time
from collections import Counter, defaultdict

import pytest
from expected import assert_statistics, by_name, durations_by, intervals, pick, union
from export.scenes import SIGKILLED, play
from harness import BUILD, GPUPROF, gpuprof, program, record, run

LATER = 3600 * 10**9  # work that begins then is never before its launch, so it keeps its times
NAME_LIMIT = 20_000


def at(begin, duration):
    return f"begin={LATER + begin} end={LATER + begin + duration}"


def test_statistics_of_any_distribution(tmp_path):
    chance = random.Random(1)
    groups = {
        "once": [12345],
        "twice": [10, 10**9],
        "instant": [0, 0, 0],
        "tiny": list(range(200)),
        "wide": [int(10 ** chance.uniform(0, 12)) for _ in range(3000)],
        "narrow": [int(chance.gauss(5000, 30)) for _ in range(3000)],
        "one_in_100_slow": [1000] * 99 + [10**6],
        "two_in_100_slow": [1000] * 98 + [10**6] * 2,
        "falling": list(range(10**6, 0, -997)),
    }
    lines = [f"done kernel {name} {at(0, ns)}" for name in groups for ns in groups[name]]
    # More in one bucket than its 16 bits hold.
    groups["many"] = [700] * 140_000 + [90_000] * 70_000
    lines += [f"repeat 140000\ndone kernel many {at(0, 700)}\nend"]
    lines += [f"repeat 70000\ndone kernel many {at(0, 90_000)}\nend"]
    assert_statistics(play(tmp_path, "\n".join(lines)).report()["kernels"], groups)


def test_busy_time_is_a_union_on_each_device(tmp_path):
    chance = random.Random(2)
    lines = ["device 0 First id-0", "device 1 Second id-1"]
    spans = defaultdict(list)
    kinds = {"kernel": "k", "copy": "fill", "command": "map", "wait": "barrier"}
    for _ in range(6000):
        device, kind = chance.randrange(2), chance.choice(list(kinds))
        begin, duration = chance.randrange(10**7), int(chance.expovariate(1 / 4000))
        place = f"device={device} stream={chance.randrange(8)}"
        lines.append(f"launch {kind} {kinds[kind]} {place} {at(begin, duration)}")
        spans[device, kind].append((begin, begin + duration))
    devices = by_name(play(tmp_path, "\n".join(lines)).report()["devices"])
    assert len(devices) == 2
    for number, name in enumerate(["First", "Second"]):
        busy = spans[number, "kernel"] + spans[number, "copy"] + spans[number, "command"]
        assert union(busy) < sum(end - begin for begin, end in busy)
        assert pick(devices[name], "device", "busy_ns", "kernels_ns", "copies_ns", "span_ns") == (
            number,
            union(busy),
            union(spans[number, "kernel"]),
            union(spans[number, "copy"]),
            max(end for _, end in busy) - min(begin for begin, _ in busy),
        )


def test_busy_time_of_work_that_was_moved_to_its_launch(tmp_path):
    chance = random.Random(3)
    lines = ["origin"]
    for _ in range(3000):
        begin = chance.randrange(-(10**6), 3 * 10**6)
        lines.append(f"launch kernel k begin={begin} end={begin + chance.randrange(1500)}")
    recording = play(tmp_path, "\n".join(lines))
    kernels = recording.table("kernels")
    assert any(kernel["shifted_ns"] for kernel in kernels)
    assert recording.report()["devices"][0]["busy_ns"] == union(intervals(kernels))


def test_processes_share_a_device_by_its_identity_not_its_number(tmp_path):
    script = f"""
        fork
          device 0 GPU shared
          launch kernel k {at(0, 1000)}
        end
        fork
          device 3 GPU shared
          launch kernel k device=3 {at(600, 1000)}
        end
        fork
          device 0 GPU private
          launch kernel k {at(0, 50)}
        end
    """
    devices = play(tmp_path, script).report()["devices"]
    assert sorted(pick(device, "identity", "processes", "busy_ns") for device in devices) == [
        ("private", 1, 50),
        ("shared", 2, 1600),
    ]


def test_wall_time_is_the_programs(tmp_path):
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    recording = play(tmp_path, "sleep 50000000\nmark middle\nsleep 50000000")
    elapsed = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - before
    start_granularity = 10**7  # the kernel gives a process's start in ticks of 10 ms
    assert 10**8 <= recording.report()["wall_ns"] <= elapsed + start_granularity


def test_bandwidth_counts_only_copies_with_a_size_and_times(tmp_path):
    script = f"""
        launch copy host_to_device bytes=1000 pageable=1 {at(0, 100)}
        launch copy host_to_device bytes={5 * 10**9} {at(0, 499_999_900)}
        launch copy host_to_device {at(0, 777)}
        launch copy host_to_device bytes=64
        launch copy device_to_host {at(0, 10)}
        launch copy fill bytes=8 {at(0, 0)}
    """
    copies = by_name(play(tmp_path, script).report()["copies"])
    fields = ("count", "bytes", "bytes_per_second", "pageable", "unfinished")
    assert {name: pick(copy, *fields) for name, copy in copies.items()} == {
        "host_to_device": (4, 5_000_001_064, 10_000_002_000, 1, 1),
        "device_to_host": (1, None, None, None, 0),
        "fill": (1, 8, None, None, 0),
    }


@pytest.fixture(scope="module", name="tree")
def random_tree_of_ranges(tmp_path_factory):
    """The recording, and the device work that each name owns. Names recur inside themselves."""
    chance = random.Random(4)
    lines, owned = [], defaultdict(list)
    for _ in range(3):
        lines.append("thread")
        stack = []
        for _ in range(3000):
            roll = chance.random()
            if roll < 0.25 and len(stack) < 7:
                stack.append(chance.choice("abcde"))
                lines.append(f"push {stack[-1]}")
            elif roll < 0.55 and stack:
                stack.pop()
                lines.append("pop")
            elif roll < 0.65:
                lines += [f"call {chance.choice(['sync', 'free'])}", "return 0"]
            else:
                work = chance.choice(["kernel k", "copy fill", "command map", "wait barrier"])
                duration = chance.randrange(10**6)
                lines.append(f"launch {work} {at(chance.randrange(10**9), duration)}")
                for name in set(stack) if work != "wait barrier" else ():
                    owned[name].append(duration)
        lines += ["pop"] * len(stack) + ["end"]
    return play(tmp_path_factory.mktemp("tree"), "\n".join(lines)), owned


def test_statistics_of_calls_and_ranges(tree):
    recording, _ = tree
    report = recording.report()
    for table in ("calls", "ranges"):
        assert_statistics(report[table], durations_by("name", recording.table(table)))


def test_a_range_owns_the_work_launched_inside_it_once(tree):
    recording, owned = tree
    ranges = by_name(recording.report()["ranges"])
    assert {name: pick(entry, "device_count", "device_ns") for name, entry in ranges.items()} == {
        name: (len(durations), sum(durations)) for name, durations in owned.items()
    }


def self_times(rows):
    times = Counter()
    for tid in {row["tid"] for row in rows}:
        spans = intervals(row for row in rows if row["tid"] == tid)
        for row in (row for row in rows if row["tid"] == tid):
            begin, end = row["begin_ns"], row["end_ns"]
            inside = [span for span in spans if begin < span[0] and span[1] < end]
            times[row["name"]] += end - begin - union(inside)
    return times


def test_self_time_leaves_out_inner_ranges(tree):
    recording, _ = tree
    found = {entry["name"]: entry["self_ns"] for entry in recording.report()["ranges"]}
    assert found == self_times(recording.table("ranges"))


def test_self_time_where_ranges_of_two_domains_cross(tmp_path):
    script = """
        push crossed one
        push early one
        pop one
        push crossing two
        pop one
        push inner two
        pop two
        pop two
        push later
        push inner
        pop
        pop
    """
    recording = play(tmp_path, script)
    found = {entry["name"]: entry["self_ns"] for entry in recording.report()["ranges"]}
    rows = recording.table("ranges")
    truth, named = self_times(rows), {row["name"]: row for row in rows}
    truth["crossed"] -= named["crossed"]["end_ns"] - named["crossing"]["begin_ns"]
    assert found == truth


def test_a_graph_belongs_to_the_range_of_its_launch(tmp_path):
    script = f"""
        push replay
        call graph id=1 graph=1
        return 0
        thread
          launch kernel elsewhere {at(0, 5)}
        end
        pop
        push afterwards
        done kernel node id=1 {at(0, 100)}
        done kernel node id=1 {at(200, 30)}
        pop
    """
    ranges = by_name(play(tmp_path, script).report()["ranges"])
    assert pick(ranges["replay"], "device_count", "device_ns") == (2, 130)
    assert pick(ranges["afterwards"], "device_count", "device_ns") == (0, 0)


def test_what_was_not_measured_is_null(tmp_path):
    script = """
        start 1 started
        stop 1
        mark instant
        announce kernel refused id=2
        fail kernel refused id=2
        push open
        launch kernel spinning
        call synchronize
        kill
    """
    report = play(tmp_path, script, status=SIGKILLED).report()
    assert not report["whole"]
    kernels, ranges = by_name(report["kernels"]), by_name(report["ranges"])
    times = ("total_ns", "mean_ns", "min_ns", "max_ns", "p50_ns", "p99_ns")
    for name, counts in {"spinning": (1, 1, 0), "refused": (1, 0, 1)}.items():
        assert pick(kernels[name], "count", "unfinished", "failed") == counts
        assert set(pick(kernels[name], *times)) == {None}
    assert pick(report["devices"][0], "busy_ns", "span_ns", "untimed") == (None, None, 2)
    assert pick(ranges["open"], "unfinished", "device_count", "device_ns") == (1, 1, None)
    assert pick(ranges["started"], "self_ns", "device_count", "device_ns") == (None, None, None)
    assert by_name(report["calls"])["synchronize"]["unfinished"] == 1
    assert report["marks"] == [{"name": "instant", "count": 1, "other": False}]


def test_ranges_have_no_device_time_without_a_device(tmp_path):
    report = play(tmp_path, "push alone\npop").report()
    assert report["devices"] == []
    assert pick(report["ranges"][0], "count", "device_ns") == (1, None)


def test_names_past_the_limit_are_summed_as_other(tmp_path):
    count = NAME_LIMIT + 500
    script = f"repeat {count}\npush r$\nlaunch kernel k$ {at(0, 7)}\npop\nend"
    report = play(tmp_path, script).report()
    for section, field in (("kernels", "total_ns"), ("ranges", "device_ns")):
        *named, other = report[section]
        assert len(by_name(named)) == NAME_LIMIT
        assert {pick(entry, "other", "count", field) for entry in named} == {(False, 1, 7)}
        assert pick(other, "other", "count", field) == (True, 500, 3500)


def nested_launches(outer_names, inner_names):
    inner = f"repeat {inner_names}\npush inner$\nlaunch kernel k {at(0, 7)}\npop\nend"
    return f"repeat {outer_names}\npush outer$\n{inner}\npop\nend"


def test_numbered_steps_do_not_spoil_the_device_time_of_ranges_inside(tmp_path):
    ranges = play(tmp_path, nested_launches(2100, 100)).report()["ranges"]
    inner = [entry["device_ns"] for entry in ranges if entry["name"].startswith("inner")]
    assert inner == [2100 * 7] * 100
    assert sum(entry["device_ns"] for entry in ranges) == 2 * sum(inner)


def test_too_many_ways_to_nest_give_no_device_time_rather_than_a_wrong_one(tmp_path):
    recording = play(tmp_path, "repeat 450\nmark outer$\nend\n" + nested_launches(450, 450))
    ranges = recording.report()["ranges"]
    assert {pick(entry, "device_count", "device_ns") for entry in ranges} == {(None, None)}
    assert "too many ways" in gpuprof("report", recording.path).stdout


def test_a_range_without_a_name_is_other_and_one_called_other_is_not(tmp_path):
    ranges = play(tmp_path, "push %\npop\npush other\npop").report()["ranges"]
    assert [pick(entry, "count", "other") for entry in ranges] == [(1, False), (1, True)]


def test_a_long_run_is_exact_in_the_memory_of_a_short_one(tmp_path):
    peaks = []
    for steps in (3000, 12_000):
        recording = record(tmp_path, program("long-run"), steps)
        command = (program("peak-memory"), GPUPROF, "report", recording.path, "--format", "json")
        result = run(*command, env={"ASAN_OPTIONS": "quarantine_size_mb=0:detect_leaks=0"})
        peaks.append(int(result.stderr))
        report = json.loads(result.stdout)
        count, total = map(int, recording.result.stdout.split())
        assert report["whole"] and report["events"]["kernels"] == count
        assert sum(kernel["total_ns"] for kernel in report["kernels"]) == total
        step = by_name(report["ranges"])["step"]
        assert pick(step, "count", "device_count", "device_ns") == (steps, count, total)
    assert peaks[1] - peaks[0] < 4 << 10


def test_a_real_opencl_program(tmp_path):
    recording = record(tmp_path, BUILD / "examples" / "opencl-demo")
    report = recording.report()
    kernels, copies = recording.table("kernels"), recording.table("copies")
    assert by_name(report["kernels"])["diffuse"]["count"] == 20 * 40
    assert_statistics(report["kernels"], durations_by("name", kernels))
    assert_statistics(report["copies"], durations_by("kind", copies))
    commands = [row for row in recording.table("commands") if not row["wait"]]
    [device] = report["devices"]
    assert device["busy_ns"] == union(intervals(kernels + copies + commands)) < report["wall_ns"]
