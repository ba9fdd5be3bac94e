"""A recording of train_step.py on an H100, in format 1, must stay readable."""

from collections import Counter

from gpu.test_tour import tied_work
from harness import ROOT, Recording

STEPS = 40
KERNELS_PER_STEP = 281  # by torch.profiler's count on that machine


def test_the_kept_recording_reads_as_it_did():
    recording = Recording(ROOT / "tests/recordings/v1-train-step.gpuprof")
    verdict = recording.check()
    assert (verdict["whole"], verdict["events"]["unfinished"]) == (True, 0)
    assert [device["name"] for device in recording.table("devices")] == ["NVIDIA H100 80GB HBM3"]

    # Each step ends by fetching its loss.
    copies = tied_work(recording, "copies")
    ends = [row["launch_ns"] for row in copies if row["kind"] == "device_to_host"]
    assert len(ends) == STEPS
    steps = Counter(sum(end < row["launch_ns"] for end in ends) for row in tied_work(recording))
    assert [steps[step] for step in range(1, STEPS)] == [KERNELS_PER_STEP] * (STEPS - 1)
