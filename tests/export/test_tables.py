"""The CSV tables, against what a scene played."""

import csv
import re
import socket

import pytest
from harness import ROOT, gpuprof
from scenes import HOSTILE_NAMES, SIGKILLED, columns, origin, play, word

# Users' scripts rely on these.
PROMISED = {
    "kernels": "name symbol device stream begin_ns end_ns correlation dispatch grid_x grid_y grid_z"
    " block_x block_y block_z range unfinished",
    "copies": "kind bytes device stream begin_ns end_ns correlation unfinished symbol dispatch",
    "calls": "api name tid begin_ns end_ns correlation result args unfinished",
    "ranges": "name tid begin_ns end_ns depth unfinished",
    "counters": "dispatch kernel name value pass",
    "samples": "kernel dispatch offset instruction file line stall count time_ns",
    "devices": "device name identity",
    "processes": "command ending status",
    "losses": "cause count begin_ns end_ns",
}

FIELD = r'(?:"(?:[^"]|"")*"|[^",\r\n]*)'
SECOND = 10**9


def export(recording, folder, *options):
    """Each table's text."""
    gpuprof("export", recording.path, "--format", "csv", "-o", folder, *options)
    return {path.stem: path.read_bytes().decode() for path in folder.iterdir()}


def header(text):
    return text.partition("\r\n")[0].split(",")


def names(folder, table):
    with open(folder / f"{table}.csv", newline="", encoding="utf-8") as file:
        return [row["name"] for row in csv.DictReader(file)]


@pytest.fixture(scope="module", name="recording")
def _recording(tmp_path_factory):
    script = f"""
        device 1 Big%20GPU uuid-1
        origin
        name main
        push outer
        push inner library
        launch kernel _Z4axpyPfi device=1 stream=7 grid=5000000000,2,3 block=128,4,1 registers=32 \
shared=64 scratch=0 begin={60 * SECOND} end={61 * SECOND}
        pop library
        launch kernel bare api=opencl begin={70 * SECOND} end={70 * SECOND}
        launch copy device_to_host device=1 stream=7 bytes=0 begin={80 * SECOND} end={81 * SECOND}
        launch wait barrier api=opencl id=1
        fail wait barrier api=opencl id=1
        launch kernel stuck device=1 stream=7
        mark here
        call cudaFree arg=42
        return -3
        lose 5
        call cudaDeviceSynchronize
        kill
    """
    return play(tmp_path_factory.mktemp("tables"), script, ["--args"], status=SIGKILLED)


def test_columns_are_those_promised_and_documented(recording, tmp_path):
    tables = export(recording, tmp_path)
    for table, promised in PROMISED.items():
        assert {*promised.split(), "host", "pid", "rank"} <= set(header(tables[table])), table
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "export.md").read_text()))
    for table, text in tables.items():
        assert {table, *header(text)} <= documented, table
        assert len(set(header(text))) == len(header(text)), table


def test_device_work(recording):
    zero = origin(recording)
    axpy, bare, stuck = kernels = recording.table("kernels")
    assert columns(kernels, "name", "symbol", "api", "device", "stream", "range", "dispatch") == [
        ("axpy(float*, int)", "_Z4axpyPfi", "cuda", 1, 7, "inner", 1),
        ("bare", "bare", "opencl", 0, 0, "outer", 2),
        ("stuck", "stuck", "cuda", 1, 7, "outer", 3),
    ]
    assert columns(kernels, "begin_ns", "end_ns", "unfinished", "failed") == [
        (zero + 60 * SECOND, zero + 61 * SECOND, 0, 0),
        (zero + 70 * SECOND, zero + 70 * SECOND, 0, 0),
        (None, None, 1, 0),
    ]
    sizes = [f"{size}_{axis}" for size in ("grid", "block") for axis in "xyz"]
    assert columns([axpy, bare], *sizes, "registers", "shared_bytes", "scratch_bytes") == [
        (5000000000, 2, 3, 128, 4, 1, 32, 64, 0),
        (None,) * 9,
    ]
    copies, commands = recording.table("copies"), recording.table("commands")
    assert columns(copies, "kind", "bytes", "begin_ns", "pageable", "symbol", "dispatch") == [
        ("device_to_host", 0, zero + 80 * SECOND, 0, None, None)
    ]
    assert columns(commands, "name", "wait", "bytes", "begin_ns", "unfinished", "failed") == [
        ("barrier", 1, None, None, 0, 1)
    ]
    launches = columns(recording.table("calls")[:5], "correlation", "tid", "begin_ns")
    work = [axpy, bare, *copies, *commands, stuck]
    assert columns(work, "correlation", "tid", "launch_ns") == launches


def test_host_events_and_what_describes_the_run(recording):
    assert columns(recording.table("calls")[5:], "api", "name", "result", "args", "unfinished") == [
        ("cuda", "cudaFree", -3, "value=42", 0),
        ("cuda", "cudaDeviceSynchronize", None, None, 1),
    ]
    ranges = recording.table("ranges")
    assert columns(ranges, "name", "domain", "depth", "mark", "unfinished") == [
        ("inner", "library", 1, 0, 0),
        ("here", None, 1, 1, 0),
        ("outer", None, 0, 0, 1),
    ]
    assert [row["begin_ns"] == row["end_ns"] for row in ranges] == [False, True, False]
    (process,) = recording.table("processes")
    assert columns([process], "ending", "status", "exec_count") == [("signal", 9, 0)]
    assert columns(recording.table("threads"), "name", "tid") == [("main", process["pid"])]
    assert columns(recording.table("losses"), "count") == [(5,)]
    devices = columns(recording.table("devices"), "api", "device", "name", "identity")
    assert ("cuda", 1, "Big GPU", "uuid-1") in devices
    for table in {*PROMISED, "commands", "threads"} - {"counters", "samples"}:
        owners = set(columns(recording.table(table), "host", "pid", "rank"))
        assert owners == {(socket.gethostname(), process["pid"], None)}, table


def test_a_window_leaves_out_events_only(recording, tmp_path):
    whole = export(recording, tmp_path / "whole")
    part = export(recording, tmp_path / "part", "--from", "65s", "--to", "79000ms")
    assert names(tmp_path / "part", "kernels") == ["bare", "stuck"]
    assert set(part["kernels"].splitlines()) < set(whole["kernels"].splitlines())
    for table in "copies", "commands":
        assert part[table].count("\r\n") == 1, table
    for table in "devices", "processes", "threads", "losses":
        assert part[table] == whole[table], table


def test_hostile_names_stay_text(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "'=1", '=HYPERLINK("a","b")']
    expected = {
        **HOSTILE_NAMES,
        **{text.encode(): f"'{text}" for text in formulas},
        b"'quoted' a=b": "'quoted' a=b",
    }
    script = "".join(
        f"device {number} {text} {text}\npush {text}\nlaunch kernel {text}\npop\n"
        for number, text in enumerate(map(word, expected))
    )
    folder = tmp_path / "tables"
    for table, text in export(play(tmp_path, script), folder).items():
        rfc_4180_record = re.compile(rf"{FIELD}(?:,{FIELD}){{{len(header(text)) - 1}}}\r\n")
        at = 0
        while at < len(text):
            found = rfc_4180_record.match(text, at)
            assert found, (table, text[at : at + 200])
            at = found.end()
    for table in "ranges", "kernels":
        assert names(folder, table) == list(expected.values()), table
