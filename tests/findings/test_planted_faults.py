"""Real programs with one fault each, and their mends: on PoCL, or on AMD's runtime over the
simulated driver where a CPU has no pinned memory and no engine for copies."""

import pytest
from amd import rig
from findings.planted import KINDS, kinds_in, record_fault
from harness import ROOT, Recording, gpuprof, program
from opencl import pocl

TRAIN_STEP = Recording(ROOT / "tests/recordings/v1-train-step.gpuprof")
NAMES = {
    "host_work": "prepare",
    "synchronisation": "clFinish",
    "allocation": "clCreateBuffer",
    "small_grids": "spin",
    "slow_steps": "step #",
    "rank_imbalance": "barrier",
}
ADVICE = {
    "launch_bound": "command buffer",
    "pageable_copies": "hipHostMalloc",
    "serial_copies": "hipMemcpyAsync",
}


def report_where(holds, folder, kind, state):
    """A loaded machine plants faults of its own, if the program may not go first."""
    if kind in ("pageable_copies", "serial_copies"):
        faults, env = rig.program("hip-faults", "6.3"), rig.environment()
    else:
        faults, env = program("opencl-faults"), pocl.environment()
    seen = []
    for _ in range(5):
        report = record_fault(folder, faults, kind, state, env).report()
        assert report["whole"] and report["kernels"][0]["count"] >= 20
        if holds(kinds_in(report)):
            return report
        seen.append(kinds_in(report))
    raise AssertionError(seen)


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_fault_is_first(tmp_path, kind):
    report = report_where(lambda kinds: kinds[:1] == [kind], tmp_path, kind, "planted")
    first = report["findings"][0]
    assert first["name"] == NAMES.get(kind)
    assert ADVICE.get(kind, "") in first["advice"]
    apart = [finding["saving_ns"] for finding in report["findings"] if not finding["overlaps"]]
    assert sum(apart) <= report["steady_ns"] <= report["wall_ns"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_mended_fault_is_gone(tmp_path, kind):
    report_where(lambda kinds: kind not in kinds, tmp_path, kind, "mended")


def test_small_training_steps_on_an_h100_are_launch_bound():
    report = TRAIN_STEP.report()
    first = report["findings"][0]
    assert first["kind"] == "launch_bound" and "CUDA graph" in first["advice"]
    assert first["saving_ns"] > report["steady_ns"] / 2
    assert "size was not recorded" in report["findings_note"]


@pytest.mark.parametrize("lines", [20, 24, 30, 50])
def test_the_text_has_as_much_as_fits_one_screen(lines):
    screen = {"COLUMNS": 80, "LINES": lines}
    text = gpuprof("report", TRAIN_STEP.path, env=screen).stdout
    assert text.count("\n") < lines
    assert "1. Launch-bound: up to" in text.partition("\nDevices")[0]
    assert ("CUDA graph" in text, "--top" in text) == (lines > 20, lines < 50)
    everything = " ".join(gpuprof("report", TRAIN_STEP.path, "--top", 1, env=screen).stdout.split())
    for finding in TRAIN_STEP.report()["findings"]:
        assert f"{finding['evidence']} {finding['advice']}" in everything


def test_a_filter_that_hides_work_gives_no_findings():
    text = gpuprof("report", TRAIN_STEP.path, "--kernel", "gemm").stdout
    assert "\nFindings   Not looked for: filters leave events out.\n" in text
