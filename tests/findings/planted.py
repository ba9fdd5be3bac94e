"""Records the programs of faults.h."""

import os
import tempfile
from pathlib import Path

from harness import record

KINDS = """launch_bound host_work synchronisation pageable_copies tiny_copies serial_copies
allocation small_grids slow_steps rank_imbalance""".split()
RING = 'export WORLD_SIZE=4; RANK=0 "$@" <"$0" | RANK=1 "$@" | RANK=2 "$@" | RANK=3 "$@" >"$0"'


def record_fault(folder, faults, kind, state, env=None):
    command = faults, kind, state
    if kind == "rank_imbalance":
        pipe = Path(tempfile.mkdtemp(dir=folder), "pipe")
        os.mkfifo(pipe)
        command = "sh", "-c", RING, pipe, *command
    return record(folder, *command, env=env)


def kinds_in(report):
    return [finding["kind"] for finding in report["findings"]]
