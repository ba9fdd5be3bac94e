"""Times stay right while the GPUs' clocks drift from the host's."""

import rig
from truth import compare


@rig.every_runtime
def test_a_minute_of_drift(drift_runs, rocm):
    recording, true = drift_runs[rocm].result()
    assert true.log.kernels[-1]["begin"] - true.log.kernels[0]["begin"] > 60e9
    assert {piece["gpu"] for work in true.transfers for piece in work.pieces} == {0, 1}
    compare(recording, true, "hip")
