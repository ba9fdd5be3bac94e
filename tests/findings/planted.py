"""Records the programs of faults.h."""

import os
import tempfile
from pathlib import Path

from harness import record

KINDS = """launch_bound host_work synchronisation pageable_copies tiny_copies serial_copies
allocation small_grids slow_steps rank_imbalance""".split()
TWO_RANKS = 'export WORLD_SIZE=2; RANK=0 "$@" <"$0" | RANK=1 "$@" >"$0"'


def record_fault(folder, faults, kind, state, env=None):
    command = faults, kind, state
    if kind == "rank_imbalance":
        pipe = Path(tempfile.mkdtemp(dir=folder), "pipe")
        os.mkfifo(pipe)
        command = "sh", "-c", TWO_RANKS, pipe, *command
    return record(folder, *command, env=env)


def kinds_in(report):
    return [finding["kind"] for finding in report["findings"]]
