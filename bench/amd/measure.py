"""What gpuprof adds to a HIP call, a launch and the memory, beside the floor in floor_*.c."""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import median

from method import Samples, Setup, ratios, run, show, spread, take_turns

RUNTIMES = ("6.3", "5.2")
CALLS = 1_000_000
TIMED_LAUNCHES = 100_000
LAUNCHES = 250_000
SLOW_KERNEL_NS = 20_000
# With a tracer, HIP 5.2 takes a signal for each launch, and waits for the device when it has none.
SIGNALS_FOR_A_BURST = "ROC_SIGNAL_POOL_SIZE=1024"
ALL_CALLS = ("--api", "all")

TARGET_CALL_NS = 40
TARGET_PERCENT = 15
TARGET_MEMORY_MIB = 32


@dataclass
class Cost:
    cpu_ns: float
    wall_ns: float
    peak_mib: float


@dataclass
class Workload:
    setup: Setup
    rocm: str
    mode: str  # of cost.hip
    count: int
    settings: list[str] = field(default_factory=list)

    @property
    def function(self) -> str:
        return "hipGetDevice" if self.mode == "call" else "hipLaunchKernel"

    def plain(self) -> Cost:
        return self._run()

    def floor(self) -> Cost:
        floor = self.setup.library("bench-amd-floor")
        settings = [f"HSA_TOOLS_LIB={floor}", f"FLOOR_FUNCTION={self.function}"]
        return replace(self, settings=self.settings + settings)._run(preload=floor)

    def recorded(self, *options: str) -> Cost:
        path = self.setup.scratch / "amd.gpuprof"
        cost = self._run(self.setup.gpuprof, "record", "-q", "-o", path, *options, "--")
        events = json.loads(run(self.setup.gpuprof, "check", "--json", path))["events"]
        shutil.rmtree(path)
        # The program launches one more kernel first. By default hipGetDevice is left out.
        kernels = 1 if self.mode == "call" else self.count + 1
        calls = self.count if options else kernels
        if events["kernels"] != kernels or events["calls"] < calls:
            sys.exit(f"the recording lacks events: {events}")
        return cost

    def _run(self, *recorder: object, preload: object = "") -> Cost:
        """Only the measured program gets the preloads."""
        output = run(
            *recorder,
            self.setup.program("peak-memory"),
            "/bin/sh",
            "-c",
            'exec env LD_PRELOAD="$0:$LD_PRELOAD" "$@"',
            f"{self.setup.library('kfdsim')}:{preload}",
            *self.settings,
            self.setup.program(f"bench-hip-cost-{self.rocm}"),
            self.mode,
            self.count,
            with_stderr=True,
        ).split()
        return Cost(float(output[0]), float(output[1]), int(output[-1]) / 1024)


def verdict(added: list[float], control: list[float], target: float) -> str:
    """The noise is how far the control usually is from the floor of its round."""
    margin = target - median(added)
    if abs(margin) <= median(abs(value) for value in control):
        return f"{target}, not resolved"
    return f"{target}, {'met' if margin > 0 else 'missed'}"


def differences(samples: Samples, name: str, baseline: str) -> list[float]:
    return [value - base for value, base in zip(samples[name], samples[baseline])]


def percentages(samples: Samples, name: str, baseline: str) -> list[float]:
    return [100 * (ratio - 1) for ratio in ratios(samples, name, baseline)]


def measure_call(calls: Workload) -> None:
    print(f"ROCm {calls.rocm}: hipGetDevice, ns of the thread's CPU time, {calls.count:,} a run")
    modes: dict[str, Callable[[], Cost]] = {
        "no profiler": calls.plain,
        "floor": calls.floor,
        "control": calls.floor,
        "default: not recorded": calls.recorded,
        "--api all": partial(calls.recorded, *ALL_CALLS),
        "--api all --args": partial(calls.recorded, *ALL_CALLS, "--args"),
    }
    costs = take_turns(modes, calls.setup.rounds)
    samples = {name: [cost.cpu_ns for cost in costs[name]] for name in modes}
    for name, values in samples.items():
        show(name, spread(values))
    control = differences(samples, "control", "floor")
    show("control - floor", spread(control))
    for name in ("--api all", "--api all --args"):
        added = differences(samples, name, "floor")
        show(f"{name} - floor", spread(added), verdict(added, control, TARGET_CALL_NS))


def measure_launch(launches: Workload) -> None:
    modes: dict[str, Callable[[], Cost]] = {
        "no profiler": launches.plain,
        "floor": launches.floor,
        "control": launches.floor,
        "recorded": launches.recorded,
    }
    costs = take_turns(modes, launches.setup.rounds)
    for clock, member in [("the thread's CPU time", "cpu_ns"), ("wall time", "wall_ns")]:
        print(f"ROCm {launches.rocm}: a launch, ns of {clock}, {launches.count:,} a run")
        samples = {name: [getattr(cost, member) for cost in costs[name]] for name in modes}
        for name, values in samples.items():
            show(name, spread(values, 0))
        control, added = (percentages(samples, name, "floor") for name in ("control", "recorded"))
        show("control over floor, %", spread(control))
        show("recorded over floor, %", spread(added), verdict(added, control, TARGET_PERCENT))


def measure_memory(label: str, workload: Workload, *options: str) -> None:
    print(f"ROCm {workload.rocm}: peak MiB added to the program, {workload.count:,} {label}")
    modes: dict[str, Callable[[], Cost]] = {
        "no profiler": workload.plain,
        "control": workload.plain,
        "floor": workload.floor,
        "recorded": partial(workload.recorded, *options),
    }
    costs = take_turns(modes, min(3, workload.setup.rounds))
    samples = {name: [cost.peak_mib for cost in costs[name]] for name in modes}
    control, floor, added = (differences(samples, name, "no profiler") for name in list(modes)[1:])
    show("control", spread(control))
    show("floor", spread(floor))
    show("recorded", spread(added), verdict(added, control, TARGET_MEMORY_MIB))


def measure_amd(setup: Setup) -> None:
    if not setup.library("kfdsim").exists():
        print("AMD: not measured, because the simulated driver is not built; see docs/building.md")
        return
    for rocm in RUNTIMES:
        calls = Workload(setup, rocm, "call", CALLS)
        flood = Workload(setup, rocm, "flood", LAUNCHES)
        slow_flood = replace(flood, settings=[f"KFDSIM_KERNEL_NS={SLOW_KERNEL_NS}"])
        measure_call(calls)
        measure_launch(Workload(setup, rocm, "launch", TIMED_LAUNCHES, [SIGNALS_FOR_A_BURST]))
        measure_memory("calls, with --api all", calls, *ALL_CALLS)
        measure_memory("launches with no wait", flood)
        measure_memory(f"launches of {SLOW_KERNEL_NS // 1000} us with no wait", slow_flood)
