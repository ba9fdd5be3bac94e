"""--light and the windows of a recording, against the program's own counts and the simulator's log.

Where the program switches for itself, its windows are the same on any machine."""

import csv
import io
import re
from collections import Counter

import pytest
from amd import rig
from harness import gpuprof, program, record
from opencl import pocl

STEERED = ("--light", "--paused")
LAUNCHES_PER_STEP = 5
FILL_BYTES = 1024
NOT_SUPPORTED = 801  # hipErrorNotSupported


def turns(count, traced=2, skipped=8):
    return f" on steps:{traced} off steps:{skipped} nap" * count


def on_pocl(folder, words, options, quirks=None, **more):
    command = program("opencl-steady"), *words.split()
    return record(folder, *command, options=options, env=pocl.environment(quirks), **more)


def on_hip(folder, rocm, words, options):
    return rig.record(folder, rig.program("hip-steady", rocm), *words.split(), options=options)


def said(recording):
    return rig.parse(recording.result.stdout)


def steps(recording):
    return said(recording)["made"][0]["steps"]


def named(report, section):
    return {row["name"]: row for row in report[section]}


def test_estimates_are_the_programs_totals_and_measured_ones_stay(tmp_path):
    recording = on_pocl(tmp_path, "on once" + turns(10), STEERED)
    report = recording.report()
    kernels, (fill,) = named(report, "kernels"), report["copies"]
    assert [kernels[name]["count"] for name in ("often", "seldom", "once")] == [60, 20, 1]
    # The one launch at the start makes the windows look a hundredth fuller than they are.
    assert kernels["often"]["estimated_count"] == pytest.approx(3 * steps(recording), rel=0.01)
    assert kernels["seldom"]["estimated_count"] == pytest.approx(steps(recording), rel=0.01)
    assert fill["estimated_bytes"] == pytest.approx(FILL_BYTES * steps(recording), rel=0.01)
    assert named(report, "calls")["clFinish"]["estimated_count"] == pytest.approx(100, rel=0.01)
    assert kernels["once"]["estimated_count"] is kernels["once"]["estimated_total_ns"] is None
    assert named(report, "ranges")["step"]["count"] == steps(recording) == 100
    assert report["coverage"]["traced_launches"] == 101
    assert report["coverage"]["skipped_launches"] == 400
    assert recording.check()["whole"]
    assert re.search(r"^Idle (?!.*not recorded)", gpuprof("report", recording.path).stdout, re.M)
    next(recording.path.glob("*/switches")).unlink()
    assert "switches is damaged" in gpuprof("check", recording.path, status=1).stdout

    text = gpuprof("report", recording.path, "--top", 10).stdout
    assert "101 of 501 launches" in " ".join(text.split())
    assert re.search(r"often +~298 ", text) and not re.search(r"once +~", text)
    rows = csv.DictReader(io.StringIO(gpuprof("report", recording.path, "--format", "csv").stdout))
    counts = {row["name"]: row["estimated_count"] for row in rows if row["section"] == "kernels"}
    assert (counts["often"], counts["once"]) == ("298", "")


def test_estimated_times_are_those_of_the_device(tmp_path):
    recording, log = on_hip(tmp_path, "6.3", "off" + turns(9), STEERED)
    report = recording.report()
    totals = Counter()
    for line in filter(lambda line: line["name"] != "<rocr-blit>", log.dispatches):
        totals[line["name"]] += line["end"] - line["begin"]
    for name, row in named(report, "kernels").items():
        assert row["estimated_total_ns"] == pytest.approx(totals[name], rel=0.02)
        assert row["total_ns"] == pytest.approx(totals[name] / 5, rel=0.02)
    assert re.search(r"seldom +~90 +~1.98ms +\+-", gpuprof("report", recording.path).stdout)
    (device,) = report["devices"]
    assert device["estimated_busy_ns"] == pytest.approx(sum(totals.values()), rel=0.02)
    owned = named(report, "ranges")["step"]["estimated_device_ns"]
    assert owned == pytest.approx(sum(totals.values()), rel=0.02)


def test_uneven_windows_widen_the_error_and_a_slow_start_is_not_multiplied(tmp_path):
    others = " on steps:1" + " once" * 5 + " off steps:4" + " once" * 20 + " nap"
    words = "on huge" + (turns(1) + others) * 4 + " once" * 100
    recording, log = on_hip(tmp_path, "6.3", words, STEERED)
    kernels = named(recording.report(), "kernels")
    total = sum(line["end"] - line["begin"] for line in log.kernels if line["name"] == "seldom")
    miss = abs(kernels["seldom"]["estimated_total_ns"] - total)
    assert 0.2 * total < miss < kernels["seldom"]["estimated_error_ns"]
    assert kernels["often"]["estimated_count"] and kernels["often"]["estimated_total_ns"] is None


def test_a_surge_that_no_window_met_is_in_the_error(tmp_path):
    slow = turns(1, 1, 1) + " nap" * 10
    words = "on steps:1 off" + slow * 3 + " once" * 400 + slow * 3
    recording, _ = on_hip(tmp_path, "6.3", words, STEERED)
    row = named(recording.report(), "kernels")["seldom"]
    assert row["estimated_count"] > 3 * steps(recording)
    assert row["estimated_error_ns"] > row["estimated_total_ns"] / 3


def test_two_windows_give_no_estimate(tmp_path):
    recording = on_pocl(tmp_path, "off" + turns(2), STEERED)
    report = recording.report()
    assert {row["estimated_count"] for row in report["kernels"] + report["calls"]} == {None}
    assert report["devices"][0]["estimated_busy_ns"] is None
    assert "are not measured" in " ".join(gpuprof("report", recording.path).stdout.split())


@pytest.mark.parametrize("ending, status, counted", [("_exit", 0, 50), ("kill", -9, 43)])
def test_a_sudden_end_multiplies_nothing_that_was_not_counted(tmp_path, ending, status, counted):
    words = f"off {turns(4)} on steps:{3 if ending == 'kill' else 2} "
    words += "kill" if ending == "kill" else "off steps:8 _exit"
    recording = on_pocl(tmp_path, words, STEERED, status=status)
    assert named(recording.report(), "kernels")["seldom"]["estimated_count"] == counted
    assert steps(recording) == counted


def test_the_schedule_makes_short_windows_at_uneven_times(tmp_path):
    recording = on_pocl(tmp_path, "steps:1 until:700", ["--light=3ms:15ms"])
    report = recording.report()
    coverage = report["coverage"]
    launches = coverage["traced_launches"] + coverage["skipped_launches"]
    assert launches == LAUNCHES_PER_STEP * steps(recording)
    work = recording.table("kernels") + recording.table("copies")
    assert len(work) == coverage["traced_launches"] < coverage["skipped_launches"]
    estimated = sum(row["estimated_count"] for row in report["kernels"] + report["copies"])
    assert estimated == pytest.approx(launches, abs=2)
    windows = recording.table("windows")
    launched = [row["begin_ns"] for row in recording.table("calls") if "Enqueue" in row["name"]]
    # A launch may be held up between the switch and its own clock reading.
    inside = [any(w["begin_ns"] <= ns <= w["end_ns"] for w in windows) for ns in launched]
    assert sum(inside) > len(inside) / 2
    begins = [row["begin_ns"] for row in windows]
    assert len({round((b - a) / 3e6) for a, b in zip(begins, begins[1:])}) > 2


@rig.every_runtime
def test_hips_own_switches_work_again_and_again(tmp_path, rocm):
    recording, log = on_hip(tmp_path, rocm, "steps:1" + turns(20, 1, 1), ["--paused"])
    ranges = recording.table("ranges")
    for table, each in ("kernels", 4), ("copies", 1):
        rows = recording.table(table)
        assert len(rows) == 20 * each and all(row["end_ns"] for row in rows)
    wanted = [line for i, line in enumerate(log.kernels) if i // 4 % 2]
    for row, line in zip(recording.table("kernels"), wanted):
        assert max(abs(row["begin_ns"] - line["begin"]), abs(row["end_ns"] - line["end"])) <= 100
    assert len(ranges) == 41 and recording.check()["whole"]
    assert not any("Profiler" in row["name"] for row in recording.table("calls"))
    if rocm != "5.2":  # whose queues are paced by the kernels that end
        assert [line for line in log.kernels if line["has_signal"]] == wanted


def test_hips_switches_change_nothing_unless_they_are_asked_for(tmp_path):
    recording, _ = on_hip(tmp_path, "6.3", turns(2, 1, 1), [])
    assert len(recording.table("kernels")) == 16 and not recording.table("windows")
    assert {line["status"] for line in said(recording)["returned"]} == {NOT_SUPPORTED}


def test_windows_are_where_the_program_switched_and_pauses_are_not_idle(tmp_path):
    words = "steps:2" + turns(5, 1, 3) + " fork"
    recording = on_pocl(tmp_path, words, ["--paused"], quirks="tells")
    assert recording.result.stdout.count("callback") == 5 * LAUNCHES_PER_STEP
    windows, ons, offs = recording.table("windows"), said(recording)["on"], said(recording)["off"]
    assert len(windows) == 5
    for window, on, off in zip(windows, ons, offs):
        assert on["before"] <= window["begin_ns"] <= on["after"]
        assert off["before"] <= window["end_ns"] <= off["after"]
    report = recording.report()
    recorded = sum(row["end_ns"] - row["begin_ns"] for row in windows)
    assert report["coverage"]["recorded_ns"] == recorded
    gaps = sum(b["begin_ns"] - a["end_ns"] for a, b in zip(windows, windows[1:]))
    (device,) = report["devices"]
    assert device["paused_ns"] == gaps and device["span_ns"] - gaps <= recorded
    assert "estimated_count" not in report["kernels"][0]


def test_a_fork_has_the_state_that_its_parent_chose(tmp_path):
    recording = on_pocl(tmp_path, "on fork off", ["--paused"])
    (mark,) = recording.table("ranges")
    assert recording.report()["coverage"]["windows"] == 1  # the child was never paused
    assert mark["pid"] not in {row["pid"] for row in recording.table("windows")}


def test_damage_to_the_log_of_switches_is_told(tmp_path):
    recording = record(tmp_path, "true", options=["--paused"])
    assert recording.check()["whole"] and recording.report()["coverage"]["recorded_ns"] == 0
    (log,) = recording.path.glob("*/switches")
    log.write_bytes(b"\xff" + log.read_bytes()[1:])
    assert "switches is damaged" in gpuprof("check", recording.path, status=1).stdout


def test_long_run_under_a_ring_has_estimates_of_what_was_kept(tmp_path):
    recording = on_pocl(tmp_path, "off" + turns(350, 25, 8), (*STEERED, "--ring", "256K"))
    report = recording.report()
    kept = named(report, "ranges")["step"]["count"]
    assert 500 < kept < steps(recording)
    assert named(report, "kernels")["seldom"]["estimated_count"] == pytest.approx(kept, abs=60)
