"""Measures what a pause and --light cost on an NVIDIA GPU, and how good the estimates are.

The machine's speed drifts by several percent in a second. So in each short round one live process
of each mode takes a turn, and is compared with the baseline of that round.
"""

import argparse
import json
import math
import random
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median, stdev
from typing import Any

from run import PATIENCE_S, Setup, Trainer, output_of, print_table, recorded_events, recorder

STEPS_PER_TURN = 2


def report_of(setup: Setup, recording: str) -> Any:
    return json.loads(output_of([str(setup.gpuprof), "report", recording, "--format", "json"]))


def capture(setup: Setup, trainer: Trainer) -> None:
    for order in ("start", "stop"):
        output_of([str(setup.gpuprof), "ctl", trainer.command[3], order])
        trainer.take_turn()


def describe_cost(times: list[float], baseline: list[float], copies: int) -> str:
    """The mean counts, since a median would leave out the windows of --light."""
    added = [100 * (ms - base) / fmean(baseline) for ms, base in zip(times, baseline, strict=True)]
    error = 1.96 * stdev(added) / math.sqrt(len(added))
    each = " ".join(f"{fmean(added[copy::copies]):+.1f}%" for copy in range(copies))
    return f"{fmean(times):6.2f} {fmean(added):+6.2f}% ±{error:.2f} {median(added):+6.2f}%  {each}"


def cost(setup: Setup, seconds: float) -> None:
    groups = {mode: [Trainer(setup, mode) for _ in range(setup.copies)] for mode in setup.modes}
    trainers = [trainer for group in groups.values() for trainer in group]
    for trainer in trainers:
        trainer.take_turn(STEPS_PER_TURN)
    for trainer in groups["captured"]:
        capture(setup, trainer)
    times: dict[str, list[float]] = {mode: [] for mode in groups}
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for copy in range(setup.copies):
            for mode in random.sample(list(groups), len(groups)):
                times[mode].append(groups[mode][copy].take_turn(STEPS_PER_TURN))
    print_table(
        f"train_step, {len(times['baseline'])} rounds: ms a step, mean added time with its 95%"
        " interval, median, each process",
        {mode: describe_cost(ms, times["baseline"], setup.copies) for mode, ms in times.items()},
    )
    for trainer in trainers:
        trainer.dismiss()
    for trainer in trainers:
        trainer.process.wait(PATIENCE_S)
    for mode, has_kernels in ("paused", False), ("captured", True), ("light", True):
        for trainer in groups[mode]:
            if bool(recorded_events(setup, trainer.command[3])["kernels"]) != has_kernels:
                sys.exit(f"mode {mode} has recorded {'no ' if has_kernels else ''}kernels")


def accuracy(setup: Setup, steps: int) -> None:
    program = [sys.executable, str(setup.programs / "train_step.py"), "--steps", str(steps)]
    reports = []
    for options in (["-q"], ["-q", "--light"]):
        recording = setup.fresh_path()
        output_of([str(setup.gpuprof), "record", "-o", recording, *options, "--", *program])
        reports.append(report_of(setup, recording))
    full, light = reports
    coverage, estimate = light["coverage"], light["estimates"]["kernels"]
    total_ns = sum(row["total_ns"] for row in full["kernels"])
    estimates = {row["name"]: row["estimated_total_ns"] or 0 for row in light["kernels"]}
    errors = [
        estimates.get(row["name"], 0) / row["total_ns"] - 1
        for row in full["kernels"]
        if row["total_ns"] > total_ns / 100
    ]
    share = coverage["recorded_ns"] / (coverage["recorded_ns"] + coverage["paused_ns"])
    print_table(
        f"--light against a full trace, {steps} steps",
        {
            "covered": f"{share:.1%} of the time",
            "kernels": f"{estimate['count'] / sum(r['count'] for r in full['kernels']) - 1:+.1%}",
            "their time": f"{estimate['total_ns'] / total_ns - 1:+.1%},"
            f" stated as ±{estimate['error_ns'] / estimate['total_ns']:.1%}",
            "each": f"{min(errors):+.1%} to {max(errors):+.1%}, for the {len(errors)} kernels"
            " with over 1% of the time",
        },
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="with the gpu-programs target")
    parser.add_argument("--seconds", type=float, default=80, help="of rounds; 0 for none")
    parser.add_argument("--copies", type=int, default=4, help="of train_step, in each mode")
    parser.add_argument("--steps", type=int, default=1000, help="for the estimates; 0 for none")
    arguments = parser.parse_args()
    if arguments.copies < 2:
        parser.error("--copies begins at 2")

    build = arguments.build.resolve()
    programs = build / "tests" / "bin"
    floor = ["env", "FLOOR_IS_OFF=1", f"CUDA_INJECTION64_PATH={programs}/libcupti-floor.so"]
    modes: dict[str, Callable[[str], list[str]]] = {
        "baseline": lambda _: [],
        "control": lambda _: [],
        "paused": recorder(build, "--paused"),
        "captured": recorder(build, "--paused"),
        "CUPTI off": lambda _: floor,
        "light": recorder(build, "--light"),
    }
    print(output_of(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]))
    with tempfile.TemporaryDirectory() as scratch:
        gpuprof = build / "bin" / "gpuprof"
        setup = Setup(programs, gpuprof, Path(scratch), modes, 0, arguments.copies)
        if arguments.steps:
            accuracy(setup, arguments.steps)
        if arguments.seconds:
            cost(setup, arguments.seconds)


if __name__ == "__main__":
    main()
