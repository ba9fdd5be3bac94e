"""The report on a training loop that was recorded on an H100."""

from expected import assert_statistics, durations_by, intervals, union
from harness import ROOT, Recording, gpuprof

RECORDING = Recording(ROOT / "tests" / "recordings" / "v1-train-step.gpuprof")


def test_the_figures_are_those_of_the_rows():
    report = RECORDING.report()
    for table, key in (("kernels", "name"), ("copies", "kind"), ("calls", "name")):
        assert_statistics(report[table], durations_by(key, RECORDING.table(table)))
    work = RECORDING.table("kernels") + RECORDING.table("copies")
    assert [device["busy_ns"] for device in report["devices"]] == [union(intervals(work))]


def test_generic_kernels_show_what_they_compute():
    text = gpuprof("report", RECORDING.path, env={"COLUMNS": 120, "LINES": 64}).stdout
    for functor in ("sum_functor", "direct_copy_kernel_cuda", "CUDAFunctor_add", "FillFunctor"):
        assert functor in text
