"""trainer.py FOLDER_OF_TRAIN_STEP [STEPS]: training steps, each in a range named by its number.

With STEPS it is a worker of torchrun, which meets the others after each step. Otherwise it runs as
many as each line of its input says, or for `free` until the next line, and prints the count so far.
"""

import importlib
import os
import select
import sys

import torch
import torch.distributed

WARMUP_STEPS = 3


def main():
    sys.path.insert(0, sys.argv[1])
    train = importlib.import_module("train_step").build_step()
    for _ in range(WARMUP_STEPS):
        train()
    done = 0

    def step():
        nonlocal done
        done += 1
        with torch.cuda.nvtx.range(str(done)):
            train()

    if sys.argv[2:]:
        torch.distributed.init_process_group("gloo")  # NCCL wants a GPU for each worker
        for _ in range(int(sys.argv[2])):
            step()
            torch.distributed.barrier()
        torch.distributed.destroy_process_group()
        return
    print(os.getpid(), flush=True)
    for line in sys.stdin:
        if line == "free\n":
            print(done, flush=True)
            while not select.select([sys.stdin], [], [], 0)[0]:
                step()
        else:
            for _ in range(int(line)):
                step()
            print(done, flush=True)


if __name__ == "__main__":
    main()
