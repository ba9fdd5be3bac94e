"""frameworks.py triton|jax [--torch-profiler]: some steps after a warm-up.

Prints as JSON when the steps began and ended, or the grids of the kernels that torch.profiler saw.
"""

import json
import sys
import tempfile
import time

STEPS = 50


def triton_step():
    import torch
    import triton
    import triton.language as tl

    globals()["tl"] = tl  # Triton looks a kernel's names up in its module

    @triton.jit
    def add_one(values, BLOCK: tl.constexpr):
        places = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(places, tl.load(places) + 1)

    values = torch.zeros(7 * 256, device="cuda")

    def step():
        add_one[(7,)](values, BLOCK=256)
        return values.sum().item()

    return step


def jax_step():
    import jax
    import jax.numpy as jnp

    def loss(weights, inputs):
        for layer in weights:
            inputs = jnp.tanh(inputs @ layer)
        return jnp.mean(inputs**2)

    gradient = jax.jit(jax.grad(loss))
    weights, inputs = [jnp.eye(256)] * 6, jnp.ones((64, 256))
    return lambda: jax.block_until_ready(gradient(weights, inputs))


def kernel_grids(trace_path):
    """In work-items, in the order of their starts."""
    with open(trace_path, encoding="utf-8") as trace:
        events = [each for each in json.load(trace)["traceEvents"] if each.get("cat") == "kernel"]
    return [
        [blocks * size for blocks, size in zip(event["args"]["grid"], event["args"]["block"])]
        for event in sorted(events, key=lambda event: event["ts"])
    ]


def run_steps(step):
    begin = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    for _ in range(STEPS):
        step()
    return {"begin_ns": begin, "end_ns": time.clock_gettime_ns(time.CLOCK_BOOTTIME)}


def profile_steps(make_step):
    import torch

    torch.cuda.init()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        step = make_step()  # a graph that was made before CUPTI started would hide its kernels
        run_steps(step)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        run_steps(step)
    with tempfile.TemporaryDirectory() as folder:
        profiler.export_chrome_trace(f"{folder}/trace.json")
        return {"grids": kernel_grids(f"{folder}/trace.json")}


def main():
    make_step = {"triton": triton_step, "jax": jax_step}[sys.argv[1]]
    if "--torch-profiler" in sys.argv:
        print(json.dumps(profile_steps(make_step)))
    else:
        step = make_step()
        run_steps(step)
        print(json.dumps(run_steps(step)))


if __name__ == "__main__":
    main()
