#!/usr/bin/env python3
"""A long run under a ring, with ever new range names: memory and disk must stay flat.

The program stops at even intervals, where its peak memory, that of `record`, and the disk are read.
"""

import argparse
import contextlib
import csv
import re
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from method import Setup, run, show

STOPS = 20
MIB = 1 << 20
RESIDENT_SPOOL = 16 * MIB  # what lies beyond leaves the program's memory


@dataclass
class Reading:
    """In bytes. Memory is the peak so far."""

    program: int
    collector: int
    spools: int
    rest_of_disk: int


@dataclass
class Soak:
    readings: list[Reading]
    made: int
    kept: int
    missing: Counter[str]  # by cause
    newest: str  # the name of the last range that was kept


def peak_memory(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) << 10


def disk(folder: Path) -> tuple[int, int]:
    """That of spools, and all the rest."""
    used = {True: 0, False: 0}
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            used[path.suffix == ".spool"] += path.stat().st_blocks * 512
    return used[True], used[False]


def query(setup: Setup, path: Path, sql: str) -> list[list[str]]:
    return list(csv.reader(run(setup.gpuprof, "query", path, sql).splitlines()))[1:]


def soak(setup: Setup, events: int, options: list[str], manner: list[str]) -> Soak:
    """`options` are those of `record`, and `manner` those of tests/endurance/stepper.c."""
    path, counts = setup.scratch / "soak.gpuprof", setup.scratch / "counts"
    stepper = [setup.program("endurance-stepper"), counts, 1, events, f"stops={STOPS}", *manner]
    command = [setup.gpuprof, "record", "-q", "-o", path, *options, "--", *stepper]
    readings = []
    with subprocess.Popen(
        list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as record:
        assert record.stdin and record.stdout
        while record.stdout.readline():
            (pid,) = struct.unpack_from("q", counts.read_bytes())
            readings.append(Reading(peak_memory(pid), peak_memory(record.pid), *disk(path)))
            record.stdin.write(b"\n")
    if record.returncode:
        sys.exit(f"the soak ended with status {record.returncode}")
    (steps,) = struct.unpack_from("q", counts.read_bytes(), 64)
    # SQLite takes a bare column from the row that has the maximum.
    ((kept, newest, _),) = query(setup, path, "select count(*), name, max(begin_ns) from ranges")
    losses = query(setup, path, "select cause, sum(count) from losses group by 1")
    missing = Counter({cause: int(count) for cause, count in losses})
    return Soak(readings, steps + 1, int(kept), missing, newest)  # and the range around them all


def measure_soak(setup: Setup, events: int, ring: str, rate: int) -> bool:
    print(f"Soak: {events:,} ranges of different names, {rate:,} a second, in a ring of {ring}")
    result = soak(setup, events, ["--ring", ring], [f"rate={rate}"])
    half = len(result.readings) // 2
    flat = "1, for the two halves"
    figures: list[tuple[str, Callable[[Reading], int], str]] = [
        ("program", lambda one: one.program, ""),
        ("  less its spool", lambda one: one.program - min(one.spools, RESIDENT_SPOOL), flat),
        ("collector", lambda one: one.collector, flat),
        ("spool", lambda one: one.spools, "its cap at most; it grows when record is delayed"),
        ("rest of the disk", lambda one: one.rest_of_disk, flat),
    ]
    for label, figure, target in figures:
        values = [figure(reading) / MIB for reading in result.readings]
        early, late = max(values[:half]), max(values[half:])
        show(f"{label}, MiB", f"{early:.1f} then {late:.1f}: {late / early:.2f}", target)
    show("kept", f"{result.kept:,}")
    for cause, count in result.missing.items():
        show(cause, f"{count:,}")
    unexplained = result.made - result.kept - sum(result.missing.values())
    show("neither kept nor counted", f"{unexplained:,}", "0")
    return not unexplained


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--events", type=lambda text: int(float(text)), default=10**9)
    parser.add_argument("--ring", default="16M")
    parser.add_argument("--rate", type=int, default=2_000_000, help="ranges a second; 0: no limit")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        setup = Setup(arguments.build.resolve(), Path(scratch), 1)
        sys.exit(not measure_soak(setup, arguments.events, arguments.ring, arguments.rate))


if __name__ == "__main__":
    main()
