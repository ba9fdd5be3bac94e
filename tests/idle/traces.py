"""Recordings with exact times, in microseconds, by way of torch.profiler's format."""

import json
import tempfile
from pathlib import Path

from harness import Recording, gpuprof

CATEGORIES = {"Memcpy": "gpu_memcpy", "Memset": "gpu_memset"}


class Trace:
    """One process. It begins at 0 and ends at `until`."""

    def __init__(self, until, rank=0, host="node"):
        self.rank, self.host, self.events = rank, host, []
        self.call("cudaGetDevice", 0, 1, tid=9)
        self.call("cudaGetDevice", until - 1, until, tid=9)

    def _add(self, category, name, begin, end, tid, **args):
        event = {"ph": "X", "cat": category, "name": name, "pid": 100 + self.rank, "tid": tid}
        self.events.append({**event, "ts": 10**6 + begin, "dur": end - begin, "args": args})

    def call(self, name, begin, end, tid=1):
        correlation = len(self.events) + 1
        self._add("cuda_runtime", name, begin, end, tid, correlation=correlation)
        return correlation

    def range(self, name, begin, end, tid=1):
        self._add("user_annotation", name, begin, end, tid)

    def work(self, correlation, begin, end, name="k", device=0, stream=7):
        category = CATEGORIES.get(name.split()[0], "kernel")
        where = {"device": device, "stream": stream, "correlation": correlation}
        self._add(category, name, begin, end, stream, **where)

    def launch(self, at, begin, end, tid=1, **more):
        self.work(self.call("cudaLaunchKernel", at, at + 4, tid), begin, end, **more)


def imported(folder, *traces):
    folder = Path(tempfile.mkdtemp(dir=folder))
    for trace in traces:
        whole = {"schemaVersion": 1, "host_name": trace.host, "traceEvents": trace.events}
        whole["distributedInfo"] = {"rank": trace.rank, "world_size": len(traces)}
        (folder / f"{trace.rank}.json").write_text(json.dumps(whole))
    gpuprof("import", *sorted(folder.glob("*.json")), "-o", folder / "all.gpuprof")
    return Recording(folder / "all.gpuprof")
