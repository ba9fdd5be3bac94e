"""Our files beside those that AMD's rocprof wrote for the same program on the same simulator."""

import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, gpuprof

sys.path += [str(ROOT / "tests" / "amd"), str(ROOT / "tests" / "rocprof")]

import rig  # noqa: E402
from file_set import BARRIER, FileSet, perfetto  # noqa: E402
from front_end import rocprof  # noqa: E402

SAMPLES = Path(os.environ["GPUPROF_SAMPLES"])
RUNS = {
    "kernel-stats": ["--stats"],
    "hip-trace": ["--hip-trace", "--roctx-trace"],
    "hsa-trace": ["--hsa-trace"],
}
TIMES = {"DispatchNs", "BeginNs", "EndNs", "CompleteNs", "DurationNs"}

# How often HIP looks at a signal depends on the device's pace.
POLLS = {"hsa_signal_load_relaxed", "hsa_signal_wait_scacquire"}
# The samples' build of the program has five variables in its code object that ours lacks.
ABOUT_A_VARIABLE = "hsa_executable_symbol_get_info({handle=ADDRESS}, 10, ADDRESS) = 0"
# AMD's prints a function's address as 1. The code object is that of another build of the program.
UNLIKE_ARGUMENTS = {
    "hsa_iterate_agents": [0],
    "hsa_agent_iterate_isas": [1],
    "hsa_amd_agent_iterate_memory_pools": [1],
    "hsa_executable_iterate_symbols": [1],
    "hsa_amd_signal_async_handler": [3],
    "hsa_queue_create": [3],
    "hsa_code_object_reader_create_from_memory": [1],
    "hsa_amd_memory_async_copy_on_engine": [5, 6],  # whether earlier work is still to wait for
}


class Run(FileSet):
    def __init__(self, folder):
        super().__init__(folder)
        self.pid = next(rows[0]["pid"] for rows in self.tables.values() if rows)

    def plain(self, column, value):
        """Without what differs from one run to the next."""
        text = re.sub(r"0x(?!0\b)[0-9a-f]+|(?<=handle=)\d{6,}", "ADDRESS", str(value))
        text = re.sub(r"\bms\([\d.]+\)", "ms(TIME)", text)
        if column in TIMES and text.isdecimal():
            return "TIME"
        if column in ("pid", "tid", "__lane") and int(value) >= self.pid:
            return "MAIN" if int(value) == self.pid else "OTHER"
        return text

    def plain_rows(self, rows):
        return [{key: self.plain(key, value) for key, value in row.items()} for row in rows]

    def table(self, name):
        return self.plain_rows(self.tables[name])


@pytest.fixture(scope="module", name="runs")
def _runs(tmp_path_factory):
    made = {}

    def both(name):
        if name not in made:
            folder = tmp_path_factory.mktemp(name)
            environment = rig.environment(env={"KFDSIM_GPUS": 1})
            rocprof(folder, *RUNS[name], rig.program("hip-workload", "6.3"), env=environment)
            made[name] = Run(folder), Run(SAMPLES / "rocprof-v1-simulated" / name)
        return made[name]

    return both


every_run = pytest.mark.parametrize("name", RUNS)


def first_line(path):
    return path.read_bytes().split(b"\n")[0]


def unordered(rows):
    return Counter(tuple(row.items()) for row in rows)


@every_run
def test_files_headers_and_tables(runs, name):
    ours, theirs = runs(name)
    assert ours.suffixes() == theirs.suffixes()
    for suffix in theirs.suffixes() - {".db", ".json"}:
        assert first_line(ours.path(suffix)) == first_line(theirs.path(suffix))
    assert ours.statements == theirs.statements
    ours.check()


@pytest.mark.parametrize("name", ["kernel-stats", "hsa-trace"])
def test_dispatches(runs, name):
    ours, theirs = runs(name)
    assert ours.table("KERN") == theirs.table("KERN")
    without_digits = [re.sub(r"0x\w+|\d+", "N", run.path(".csv").read_text()) for run in runs(name)]
    assert without_digits[0] == without_digits[1]


@every_run
def test_kernel_and_copy_statistics(runs, name):
    ours, theirs = runs(name)
    for suffix in theirs.suffixes() & {".stats.csv", ".copy_stats.csv"}:
        found, expected = [
            {row["Name"]: int(row["Calls"]) for row in run.csv(suffix)} for run in (ours, theirs)
        ]
        expected.pop(BARRIER.strip('"'), None)
        if "CopyHostToDevice" in expected:  # AMD's gives that name to a copy within the device
            expected.update(CopyHostToDevice=1, CopyDeviceToDevice=1)
        assert found == expected
    expected = {row["Name"]: int(row["AverageNs"]) for row in theirs.csv(".stats.csv")}
    for row in ours.csv(".stats.csv"):  # simulated kernels last the same, within two clock ticks
        assert int(row["AverageNs"]) == pytest.approx(expected[row["Name"]], abs=80)


def test_ranges(runs):
    ours, theirs = runs("hip-trace")
    assert ours.table("rocTX") == theirs.table("rocTX")


def test_hip_calls(runs):
    ours, theirs = runs("hip-trace")
    # AMD's numbers streams by address, and the graph's stream got that of a destroyed one.
    found = ours.table("HIP")
    for row in found:
        row["args"] = row["args"].replace("stream(4)", "stream(3)")
    assert found == theirs.table("HIP")


def test_operations(runs):
    ours, theirs = runs("hip-trace")
    # Besides the stream's number: we give the queue that AMD's own X.csv has for these kernels.
    (queue,) = {str(row["queue-id"]) for row in runs("kernel-stats")[1].tables["KERN"][10:]}
    of_graph = {"stream-id": "4", "__lane": "4", "queue-id": queue}
    expected = theirs.table("OPS")
    for row in expected:
        row.update(of_graph if row["roctx-range"] == "graph" else {})
    assert unordered(ours.table("OPS")) == unordered(expected)


def test_hip_copies(runs):
    ours, theirs = runs("hip-trace")
    expected = theirs.table("COPY")
    assert expected[1]["Index"] == "7" and "kind(3)" in theirs.tables["HIP"][6]["args"]
    expected[1]["Name"] = "CopyDeviceToDevice"
    assert ours.table("COPY") == expected


def hsa_calls(run, thread):
    """Without Index, which counts the polls too."""
    rows = []
    for row in run.table("HSA"):
        call = row["Name"] + row["args"]
        if row["tid"] != thread or row["Name"] in POLLS or call == ABOUT_A_VARIABLE:
            continue
        arguments = re.sub(r"\b0x0\b", "0", row["args"]).split(", ")
        for place in UNLIKE_ARGUMENTS.get(row["Name"], []):
            arguments[place] = re.sub(r"\w+", "ANY", arguments[place])
        rows.append({**row, "args": ", ".join(arguments), "Index": None})
    return rows


def test_hsa_calls(runs):
    ours, theirs = runs("hsa-trace")
    assert unordered(hsa_calls(ours, "OTHER")) == unordered(hsa_calls(theirs, "OTHER"))
    found, expected = hsa_calls(ours, "MAIN"), hsa_calls(theirs, "MAIN")
    dispatches = len(theirs.tables["KERN"])
    assert found[-dispatches:] == expected[-dispatches:]
    calls = len(expected) - dispatches
    # HIP waits for its streams in the order of a hash set, which swaps only the queues' indexes.
    assert [row["Name"] for row in found[:calls]] == [row["Name"] for row in expected[:calls]]
    assert unordered(found[:calls]) == unordered(expected[:calls])
    # AMD's stops as the program exits, before HIP cleans up.
    assert all(re.search("destroy|free|shut_down", row["Name"]) for row in found[calls:-dispatches])


def test_hsa_copies(runs):
    found, expected = [], []
    for run, rows in zip(runs("hsa-trace"), (found, expected)):
        calls = {row["Index"]: row for row in run.table("HSA")}
        rows += [{**row, "Index": calls[row["Index"]]["Name"]} for row in run.table("COPY")]
    assert found == expected


@every_run
def test_json_has_the_same_shape(runs, name):
    ours, theirs = runs(name)
    assert ours.labels().items() <= theirs.labels().items()

    def shapes(run):
        return {(tuple(event), tuple(event.get("args", ()))) for event in run.events("Xst")}

    assert shapes(ours) == shapes(theirs)


@every_run
def test_system_facts(runs, name):
    ours, theirs = [run.json["otherData"] for run in runs(name)]
    gpu = {key: value for key, value in theirs.items() if key.startswith("Agent2.")}
    # AMD's takes the last colon of the instruction set's name for the end of its key.
    (odd_key,) = [key for key in gpu if ":" in key]
    key, _, start = odd_key.partition(":")
    gpu[key] = f"{start}:{gpu.pop(odd_key)}"
    assert {key: value for key, value in ours.items() if key.startswith("Agent2.")} == gpu


@pytest.mark.parametrize("name", ["hip-trace", "hsa-trace"])
def test_amds_raw_files_give_amds_calls(tmp_path, name):
    sample = SAMPLES / "rocprof-v1-simulated" / name
    gpuprof("import", sample / "raw", "-o", tmp_path / "imported")
    gpuprof("export", tmp_path / "imported", "--format", "rocprof", "-o", tmp_path / "results.csv")
    ours, theirs = FileSet(tmp_path), FileSet(sample)
    api = name.removesuffix("-trace")
    columns = api.upper(), "BeginNs", "EndNs", "pid", "tid", "Name", "args"
    assert sorted(ours.columns(*columns)) == sorted(theirs.columns(*columns))
    suffix = f".{api}_stats.csv"
    assert ours.path(suffix).read_bytes() == theirs.path(suffix).read_bytes()
    ours.view()


def test_perfetto_faults_all_of_amds_own_json():
    real = sorted((SAMPLES / "public" / "v1-results").glob("*/*.json"))
    assert len(real) == 7
    for path in real:
        perfetto("--check", path, status=1)
