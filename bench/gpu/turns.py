"""turns.py FOLDER_OF_TRAIN_STEP ORDERS ANSWERS CORE: runs train_step.py's steps when told to.

For each count that it reads from the pipe ORDERS, it writes the mean time of a step in ms and its
peak memory in MiB to the pipe ANSWERS.
"""

import ctypes
import importlib
import os
import resource
import sys
import time
from pathlib import Path

WARMUP_STEPS = 20


def pin_working_threads(core: int) -> None:
    """The two take turns, and where the scheduler puts them changes a step by 10% and more."""
    for thread in Path("/proc/self/task").iterdir():
        if int(thread.name) == os.getpid() or "autograd" in (thread / "comm").read_text():
            os.sched_setaffinity(int(thread.name), {core})


def main() -> None:
    folder, orders_path, answers_path, core = sys.argv[1:]
    sys.path.insert(0, folder)
    step = importlib.import_module("train_step").build_step()
    for _ in range(WARMUP_STEPS):
        step()
    if "FLOOR_IS_PAUSED" in os.environ:  # a capture, as the floor can make it
        for on in True, False:
            ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).switch_records(on)
            step()
    pin_working_threads(int(core))
    with open(orders_path, encoding="ascii") as orders:
        with open(answers_path, "w", buffering=1, encoding="ascii") as answers:
            for count in map(int, orders):
                step()  # the caches are another process's
                begin = time.perf_counter()
                for _ in range(count):
                    step()
                step_ms = (time.perf_counter() - begin) * 1e3 / count
                peak_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
                print(step_ms, peak_mib, file=answers)


if __name__ == "__main__":
    main()
