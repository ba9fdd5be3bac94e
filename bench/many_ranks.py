"""A recording of thousands of ranks: the memory of its report, and what a second MPI rank gains."""

import shutil
import sys
import time
from functools import partial
from pathlib import Path

from method import Setup, ratios, run, show, spread, take_turns

MPIRUN = "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"
TURNS = 3


def measure_job(setup: Setup, source: Path, wanted: int, ranks: int, per_host: int) -> None:
    path = setup.scratch / "ranks.gpuprof"
    events = int(run(setup.program("bench-repeat"), source, path, wanted, ranks, per_host))
    print(f"Report of {events:,} events, {ranks:,} ranks, {per_host} to a host, s")
    peak, shared = setup.program("peak-memory"), setup.gpuprof.with_name("gpuprof-mpi")
    commands: dict[str, tuple[object, ...]] = {
        "gpuprof": (peak, setup.gpuprof),
        "1 MPI rank": (*MPIRUN, "-n", 1, peak, shared),
        "control": (*MPIRUN, "-n", 1, peak, shared),
        "2 MPI ranks": (*MPIRUN, "-n", 2, peak, shared),
    }
    peaks = dict.fromkeys(commands, 0.0)
    reports = set()

    def taken(name: str) -> float:
        written = setup.scratch / "report.json"
        begin = time.perf_counter()
        words = "report", path, "--format", "json", "-o", written
        said = run(*commands[name], *words, with_stderr=True)
        end = time.perf_counter()
        peaks[name] = max(peaks[name], *(int(kib) / 1024 for kib in said.split()))
        reports.add(written.read_bytes())
        return end - begin

    modes = {name: partial(taken, name) for name in commands}
    samples = take_turns(dict(modes), min(setup.rounds, TURNS))
    shutil.rmtree(path)
    if len(reports) > 1:
        sys.exit("the reports differ")
    for name, values in samples.items():
        show(name, f"{spread(values)}, {peaks[name]:.0f} MiB", "256 MiB")
    for name, target in ("control", ""), ("2 MPI ranks", "1.7"):
        show(f"1 MPI rank / {name}", spread(ratios(samples, "1 MPI rank", name), 2), target)


def measure_many_ranks(setup: Setup, source: Path, events: int, ranks: int) -> None:
    for per_host in 8, 1:
        measure_job(setup, source, events, ranks, per_host)
