"""A long HIP program under rocprof-sys-run, over the simulated driver, in the real Perfetto.

GPUPROF_ITERATIONS=1000000 gives it its full size, where the small buffer is 4096 KB.
"""

import json
import os
import re

import pytest
from amd import rig
from harness import BUILD, ROOT, run

ITERATIONS = int(os.environ.get("GPUPROF_ITERATIONS", 2000))
SMALL_KB = 4096 * ITERATIONS // 1_000_000
QUERIES = (
    "select category, name, count(*), min(ts), max(ts) from slice group by 1, 2",
    "select count(*) from flow",
)


def trace(folder, size_kb, policy):
    """Counts by name, what the trace says of itself, and how many arrows it has."""
    flags = "--roctracer-hip-api --roctracer-hip-activity"
    flags += f" --trace-buffer-size={size_kb} --trace-fill-policy {policy}"
    sys_run = BUILD / "lib/gpuprof/rocm/bin/rocprof-sys-run"
    command = sys_run, *flags.split(), "--", rig.program("hip-smoothing", "6.3"), ITERATIONS
    env = rig.environment(env={"KFDSIM_GPUS": 1, "KFDSIM_WORKGROUP_NS": 1})
    run(*command, env=env, cwd=folder, timeout=1200)
    (path,) = folder.rglob("*.proto")
    assert path.stat().st_size <= size_kb << 10
    # The tool fails on any error or loss that Perfetto counts, and on a slice that did not end.
    tool = ROOT / "tests/tools/perfetto-query"
    answer = run(tool, "--json", path, *QUERIES, env={"LD_PRELOAD": ""}, timeout=1200)
    slices, [[arrows]] = json.loads(answer.stdout)["results"]
    print(f"{path.stat().st_size} bytes, {arrows} arrows", *slices, sep="\n")
    notes = [name for category, name, *_ in slices if category in ("about", "problem")]
    counts = {name: count for _, name, count, *_ in slices if name not in notes}
    assert not [name for name in counts if "unfinished" in name]
    return counts, notes, arrows


@pytest.fixture(scope="module", name="whole")
def _whole(tmp_path_factory):
    return trace(tmp_path_factory.mktemp("whole"), 3221225, "ring_buffer")


def test_a_million_iterations_load_whole_from_a_large_buffer(whole):
    counts, notes, arrows = whole
    assert counts["smooth"] == counts["hipLaunchKernel"] == ITERATIONS
    assert arrows == ITERATIONS + 2 and not notes  # and the two copies


def test_a_million_iterations_leave_the_newest_in_a_small_buffer(tmp_path, whole):
    counts, notes, _ = trace(tmp_path, SMALL_KB, "ring_buffer")
    assert {name.removesuffix(" (cut)") for name in counts} <= set(whole[0])
    assert 0 < counts["smooth"] < ITERATIONS
    assert counts["hipFree"] == 2 and "hipMalloc" not in counts
    (note,) = notes
    overwritten = int(re.match(r"(\d+) events were overwritten", note)[1])
    assert sum(counts.values()) + overwritten == sum(whole[0].values())
