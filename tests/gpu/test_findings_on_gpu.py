"""Planted faults and their mends on CUDA, and PyTorch. These need the GPU to themselves.

If $OUT is set, the recordings are left in $OUT/findings.tar."""

import os
import sys
import tarfile
from pathlib import Path

import pytest
from findings.planted import KINDS, kinds_in, record_fault
from harness import gpuprof, program, record

PRODUCT = """
import torch
a, b = (torch.randn(8192, 8192, device="cuda") for _ in "ab")
for _ in range(30):
    c = a @ b
print(c.sum().item())
"""


def found_in(recording, name):
    if "OUT" in os.environ:
        with tarfile.open(Path(os.environ["OUT"], "findings.tar"), "a") as archive:
            archive.add(recording.path, f"{name}.gpuprof")
    text = gpuprof("report", recording.path).stdout
    print(text.partition("\nKernels")[0])
    return kinds_in(recording.report())


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_fault_is_first(tmp_path, kind):
    recording = record_fault(tmp_path, program("cuda-faults"), kind, "planted")
    assert found_in(recording, f"{kind}-planted")[:1] == [kind]


@pytest.mark.parametrize("kind", KINDS)
def test_a_mended_fault_is_gone(tmp_path, kind):
    recording = record_fault(tmp_path, program("cuda-faults"), kind, "mended")
    assert kind not in found_in(recording, f"{kind}-mended")


def test_small_training_steps_are_launch_bound(tmp_path):
    recording = record(tmp_path, sys.executable, program("train_step.py"), "--steps", 80)
    assert found_in(recording, "train-step")[:1] == ["launch_bound"]


def test_a_large_matrix_product_has_no_finding(tmp_path):
    assert found_in(record(tmp_path, sys.executable, "-c", PRODUCT), "product") == []
