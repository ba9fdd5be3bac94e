"""The rig itself: without gpuprof, the runtimes work on the simulated driver."""

import sys

import rig


@rig.every_runtime
def test_copies_and_fills_take_effect(tmp_path, rocm):
    result, log = rig.run(tmp_path, rig.program("hip-workload", rocm))
    major, minor = map(int, rocm.split("."))
    assert f"HIP runtime {major * 100 + minor}" in result.stdout
    assert result.stdout.endswith("ok\n")
    assert [kernel["gpu"] for kernel in log.kernels] == [0] * 14 + [1] * 14


def test_the_drivers_files_can_be_looked_at(tmp_path):
    script = """if True:
        import os, pathlib
        nodes = pathlib.Path("/sys/class/kfd/kfd/topology/nodes")
        print(pathlib.Path("/dev/kfd").is_char_device(), os.access("/dev/kfd", os.R_OK | os.W_OK))
        print(nodes.is_dir(), (nodes / "2/properties").is_file(), (nodes / "3").exists())
        print(os.access(nodes / "1/gpu_id", os.W_OK), (nodes / "1/gpu_id").read_text())
    """
    result, _ = rig.run(tmp_path, sys.executable, "-c", script)
    assert result.stdout.split() == "True True True True False False 41000".split()
