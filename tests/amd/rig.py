"""Runs programs on AMD's runtimes over the simulated driver, and reads the simulator's log."""

import functools
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import harness
import pytest

RUNTIMES = ("5.2", "6.0", "6.1", "6.3")
LIBRARIES = harness.BUILD / "tests" / "lib"
SIMULATOR = LIBRARIES / "libkfdsim.so"

every_runtime = pytest.mark.parametrize("rocm", RUNTIMES)
# For slow tests.
oldest_and_newest = pytest.mark.parametrize(
    "rocm", RUNTIMES if os.environ.get("GPUPROF_EVERY_ROCM") else (RUNTIMES[0], RUNTIMES[-1])
)


def program(name, rocm):
    """A program of amd_hip_program or amd_hsa_program. Its run path leads to that runtime."""
    return harness.program(f"{name}-{rocm}")


def library_folder(rocm):
    """Where the libraries of a 6.x runtime are."""
    return harness.ROOT / ".deps" / f"rocm-{rocm}" / "lib"


def environment(log=None, env=None):
    """What to add to the environment for two simulated GPUs. Preloads add up."""
    if not SIMULATOR.exists():
        pytest.skip("the simulator is not built: put micromamba on PATH and run `make test`")
    env = {key: str(value) for key, value in (env or {}).items()}
    preloads = [os.environ.get("LD_PRELOAD"), str(SIMULATOR), env.get("LD_PRELOAD")]
    return {
        "KFDSIM_GPUS": "2",
        "KFDSIM_LOG": str(log or ""),
        "KFDSIM_CACHE": str(harness.KERNEL_CACHE),
        "CODE_OBJECTS": str(LIBRARIES),
        # ROCr 6.1 locks a mutex that it has freed. While malloc's cache holds it, that only fails.
        "GLIBC_TUNABLES": "glibc.malloc.tcache_count=65535",
        # It also frees a new thread's arguments twice if that ends before its affinity is set.
        "HSA_OVERRIDE_CPU_AFFINITY_DEBUG": "0",
        **env,
        "LD_PRELOAD": ":".join(filter(None, preloads)),
    }


def with_counters(env=None):
    """`env`, with which ROCr also finds the stand-in for aqlprofile, or $GPUPROF_AQLPROFILE's."""
    folder = os.environ.get("GPUPROF_AQLPROFILE", LIBRARIES / "aqlprofile")
    return {"LD_LIBRARY_PATH": str(folder), **(env or {})}


def parse(text):
    """Maps each first word to its lines, as dicts of their key=value fields."""
    lines = defaultdict(list)
    for line in filter(None, text.splitlines()):
        kind, *fields = line.split()
        lines[kind].append(dict(map(_field, fields)))
    return lines


@functools.lru_cache(1024)  # most fields of a long log repeat
def _field(text):
    key, _, value = text.partition("=")
    return key, _value(value)


def _value(text):
    if text.removeprefix("-").isdecimal():
        return int(text)
    if text.startswith("0x"):
        return int(text, 16)
    return tuple(map(_value, text.split(","))) if "," in text else text


class Log:
    """What the simulated GPUs did: lists of dicts, in the order in which the work ended."""

    def __init__(self, path):
        text = Path(path).read_text() if Path(path).exists() else ""
        self.lines = parse(text[: text.rfind("\n") + 1])
        self.queues = self.lines["queue"]
        self.dispatches = self.lines["dispatch"]
        self.copies = self.lines["copy"]
        self.fills = self.lines["fill"]
        # The program's own, without those of the runtimes.
        self.kernels = [
            line
            for line in self.dispatches
            if not line["name"].startswith(("<rocr-blit>", "__amd_rocclr_"))
        ]


def new_log(folder):
    return Path(tempfile.mkdtemp(dir=folder)) / "kfdsim.log"


def run(folder, *command, env=None, **options):
    """Runs `command` without gpuprof. Returns its result and the Log."""
    log = new_log(folder)
    return harness.run(*command, env=environment(log, env), **options), Log(log)


def record_as_rocprof(folder, *arguments, env=None):
    """Only the front ends ask for details and barriers. Returns the Recording and the Log."""
    log = new_log(folder)
    command = harness.BUILD / "lib/gpuprof/rocm/bin/rocprof", "-d", log.parent / "kept", *arguments
    result = harness.run(*command, env=environment(log, env), cwd=log.parent)
    return harness.Recording(log.parent / "kept", result), Log(log)


def record(folder, *command, env=None, **options):
    """As harness.record. Returns the Recording and the Log."""
    log = new_log(folder)
    return harness.record(folder, *command, env=environment(log, env), **options), Log(log)
