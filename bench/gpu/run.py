"""Measures what recording costs on an NVIDIA GPU. docs/performance.md explains the figures.

All modes take turns in shuffled rounds, and each is compared with the baseline of its own round.
The control is a second baseline: how far it is from 0 shows the noise.
"""

import argparse
import json
import os
import random
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import TypeVar

STEPS_PER_TURN = 10
PATIENCE_S = 120

Item = TypeVar("Item")


@dataclass
class Setup:
    programs: Path
    gpuprof: Path
    scratch: Path
    modes: dict[str, Callable[[str], list[str]]]  # from a fresh path for its output to a prefix
    rounds: int
    copies: int

    def fresh_path(self) -> str:
        return f"{tempfile.mkdtemp(dir=self.scratch)}/output"

    def command(self, mode: str, *words: object) -> list[str]:
        return [*self.modes[mode](self.fresh_path()), *map(str, words)]


def shuffled_rounds(items: list[Item], rounds: int) -> Iterator[Item]:
    for _ in range(rounds):
        yield from random.sample(items, len(items))


def output_of(command: list[str]) -> str:
    # No timeout: with one, Python polls for the exit in steps of up to 50 ms.
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def fields(text: str) -> dict[str, str]:
    return dict(word.split("=", 1) for word in text.split() if "=" in word)


def recorded_events(setup: Setup, recording: str) -> dict[str, int]:
    """Fails unless the recording is whole."""
    verdict = json.loads(output_of([str(setup.gpuprof), "check", recording, "--json"]))
    events: dict[str, int] = verdict["events"]
    return events


def run_storm(setup: Setup, mode: str, *options: str) -> tuple[float, float]:
    """ns per launch, and ms for the whole command. A mode that traced too little fails."""
    command = setup.command(mode, setup.programs / "launch_storm", *options)
    begin = time.perf_counter()
    printed = fields(output_of(command))
    took_ms = (time.perf_counter() - begin) * 1e3
    launches = int(printed["total_launches"])
    if mode in ("floor", "callbacks") and int(printed["discarded_bytes"]) < launches:
        sys.exit("the floor traced nothing")
    if mode == "gpuprof" and recorded_events(setup, command[3])["kernels"] != launches:
        sys.exit("gpuprof missed kernels")
    return float(printed["ns_per_launch"]), took_ms


def print_table(title: str, rows: dict[str, str]) -> None:
    print(f"\n{title}")
    for mode, text in rows.items():
        print(f"  {mode:<12}{text}", flush=True)


def added_percent(times: list[float], baseline: list[float]) -> float:
    return 100 * median(time / base - 1 for time, base in zip(times, baseline, strict=True))


def storm(setup: Setup) -> None:
    times: dict[str, list[float]] = {mode: [] for mode in setup.modes}
    for mode in shuffled_rounds(list(times), setup.rounds):
        times[mode].append(run_storm(setup, mode)[0])
        print(f"{mode}={times[mode][-1]:.0f}", end=" ", flush=True)  # should the run be cut short
    print_table(
        f"launch_storm: ns a launch, added time, range of {setup.rounds} runs",
        {
            mode: f"{median(ns):6.0f} {added_percent(ns, times['baseline']):+6.1f}%"
            f"  {min(ns):.0f} to {max(ns):.0f}"
            for mode, ns in times.items()
        },
    )


def start(setup: Setup) -> None:
    times: dict[str, list[float]] = {mode: [] for mode in setup.modes}
    for mode in shuffled_rounds(list(times), setup.rounds):
        times[mode].append(run_storm(setup, mode, "-n", "1")[1])
    print_table(
        f"start and exit (launch_storm -n 1): ms, added ms, range of {setup.rounds} runs",
        {
            mode: f"{median(ms):6.0f} {median(ms) - median(times['baseline']):+6.0f}"
            f"  {min(ms):.0f} to {max(ms):.0f}"
            for mode, ms in times.items()
        },
    )


class Trainer:
    """A live process of turns.py."""

    def __init__(self, setup: Setup, mode: str) -> None:
        self.mode = mode
        self.step_ms: list[float] = []
        self.peak_mib = 0.0
        pipes = [setup.fresh_path(), setup.fresh_path()]
        for pipe in pipes:
            os.mkfifo(pipe)
        # Open for both reading and writing, so that neither waits for the other end.
        self.orders, self.answers = (os.open(pipe, os.O_RDWR) for pipe in pipes)
        script, core = Path(__file__).with_name("turns.py"), max(os.sched_getaffinity(0))
        self.command = setup.command(mode, sys.executable, script, setup.programs, *pipes, core)
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)

    def dismiss(self) -> None:
        os.close(self.orders)

    def take_turn(self, steps: int = STEPS_PER_TURN) -> float:
        os.write(self.orders, b"%d\n" % steps)
        deadline = time.monotonic() + PATIENCE_S
        while not select.select([self.answers], [], [], 1)[0]:
            if self.process.poll() is not None or time.monotonic() > deadline:
                sys.exit(f"train_step did not answer in mode {self.mode}")
        step_ms, self.peak_mib = map(float, os.read(self.answers, 100).split())
        return step_ms

    def launcher_peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text(encoding="utf-8")
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


def train(setup: Setup) -> None:
    """Separate runs scatter by 10 to 15%, so the processes stay alive and take turns."""
    trainers = [Trainer(setup, mode) for mode in setup.modes for _ in range(setup.copies)]
    for trainer in trainers:
        trainer.take_turn()
    for trainer in shuffled_rounds(trainers, 4 * setup.rounds):
        trainer.step_ms.append(trainer.take_turn())
    groups = {mode: [each for each in trainers if each.mode == mode] for mode in setup.modes}
    recorder_mib = max(each.launcher_peak_mib() for each in groups["gpuprof"])
    for trainer in trainers:
        trainer.dismiss()
    for trainer in trainers:
        trainer.process.wait(PATIENCE_S)

    baseline = [fmean(turns) for turns in zip(*(each.step_ms for each in groups["baseline"]))]
    baseline_mib = median(each.peak_mib for each in groups["baseline"])
    rows = {}
    for mode, group in groups.items():
        added = sorted(added_percent(each.step_ms, baseline) for each in group)
        rows[mode] = (
            f"{median(ms for each in group for ms in each.step_ms):6.2f} {median(added):+6.1f}%"
            f" {median(each.peak_mib for each in group) - baseline_mib:+6.0f}  "
            + " ".join(f"{percent:+.1f}%" for percent in added)
        )
    print_table("train_step: ms a step, added time, added MiB, each process", rows)
    print(f"  gpuprof record itself: {recorder_mib:.0f} MiB")


def size(setup: Setup) -> None:
    command = setup.command("gpuprof", sys.executable, setup.programs / "train_step.py")
    output_of(command)
    events = sum(recorded_events(setup, command[3]).values())
    total = sum(file.stat().st_size for file in Path(command[3]).rglob("*") if file.is_file())
    print(f"\ntrain_step on disk: {total} bytes, {events} events, {total / events:.2f} bytes each")


def recorder(build: Path, *options: str) -> Callable[[str], list[str]]:
    return lambda output: [f"{build}/bin/gpuprof", "record", "-o", output, "-q", *options, "--"]


def floor(programs: Path, *variables: str) -> Callable[[str], list[str]]:
    injection = f"CUDA_INJECTION64_PATH={programs}/libcupti-floor.so"
    return lambda _: ["env", injection, *(f"FLOOR_{name}=1" for name in variables)]


def main() -> None:
    parts = {part.__name__: part for part in (storm, train, start, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), help="default: all")
    parser.add_argument("--build", type=Path, required=True, help="with the gpu-programs target")
    parser.add_argument("--nsys", help="the path of nsys, to compare with it")
    parser.add_argument("--also", type=Path, action="append", default=[], help="another build")
    parser.add_argument("--rounds", type=int, default=5, help="train takes four times as many")
    parser.add_argument("--copies", type=int, default=3, help="of train_step, in each mode")
    arguments = parser.parse_args()
    if set(arguments.parts) - set(parts) or min(arguments.rounds, arguments.copies) < 1:
        parser.error(f"the parts are {', '.join(parts)}, and the counts begin at 1")

    build = arguments.build.resolve()
    programs = build / "tests" / "bin"
    modes: dict[str, Callable[[str], list[str]]] = {
        "baseline": lambda _: [],
        "control": lambda _: [],
        "floor": floor(programs),
        "callbacks": floor(programs, "CALLS_BACK"),
        "gpuprof": recorder(build),
        **{other.name: recorder(other) for other in arguments.also},
    }
    if arguments.nsys:
        options = "profile -t cuda,nvtx -s none --cpuctxsw=none -o".split()
        modes["nsys"] = lambda output: [arguments.nsys, *options, output]
    print(output_of(["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]))
    with tempfile.TemporaryDirectory() as scratch:
        gpuprof = build / "bin" / "gpuprof"
        setup = Setup(programs, gpuprof, Path(scratch), modes, arguments.rounds, arguments.copies)
        for name in arguments.parts or parts:
            parts[name](setup)


if __name__ == "__main__":
    main()
