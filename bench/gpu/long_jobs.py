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
from statistics import fmean, variance
from typing import Any

from run import PATIENCE_S, Setup, Trainer, floor, output_of, print_table, recorded_events, recorder

STEPS_PER_TURN = 2


def report_of(setup: Setup, recording: str) -> Any:
    return json.loads(output_of([str(setup.gpuprof), "report", recording, "--format", "json"]))


def capture(setup: Setup, trainer: Trainer) -> None:
    for order in ("start", "stop"):
        output_of([str(setup.gpuprof), "ctl", trainer.command[3], order])
        trainer.take_turn()


def print_costs(times: dict[str, list[float]], copies: int) -> None:
    """Means, since a median would leave out the windows of --light. Processes of one mode differ
    by more than their rounds explain, so the interval comes from the spread between them."""
    base = fmean(times["baseline"])
    added = {
        mode: [100 * (fmean(ms[copy::copies]) / base - 1) for copy in range(copies)]
        for mode, ms in times.items()
    }
    error = 2 * math.sqrt(2 * fmean(map(variance, added.values())) / copies)
    print_table(
        f"train_step, {len(times['baseline'])} rounds: ms a step, mean added time"
        f" (95% interval ±{error:.2f}), each process",
        {
            mode: f"{fmean(times[mode]):6.2f} {fmean(each):+6.2f}%  "
            + " ".join(f"{percent:+.1f}%" for percent in each)
            for mode, each in added.items()
        },
    )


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
    print_costs(times, setup.copies)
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
    modes: dict[str, Callable[[str], list[str]]] = {
        "baseline": lambda _: [],
        "control": lambda _: [],
        "paused": recorder(build, "--paused"),
        "captured": recorder(build, "--paused"),
        "floor": floor(programs, "IS_PAUSED"),
        "callbacks": floor(programs, "IS_PAUSED", "CALLS_BACK"),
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
