"""The rig itself: without gpuprof, the runtimes work on the simulated driver."""

import pytest
import rig


@rig.every_runtime
@pytest.mark.parametrize("env", [{}, {"HSA_ENABLE_SDMA": 0}], ids=["sdma", "kernels"])
def test_copies_and_fills_take_effect(tmp_path, rocm, env):
    result, log = rig.run(tmp_path, rig.program("hip-workload", rocm), env=env)
    major, minor = map(int, rocm.split("."))
    assert f"HIP runtime {major * 100 + minor}" in result.stdout
    assert result.stdout.endswith("ok\n")
    assert [kernel["gpu"] for kernel in log.kernels] == [0] * 14 + [1] * 14
