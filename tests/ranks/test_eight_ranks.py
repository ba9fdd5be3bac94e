"""A job of eight Open MPI ranks, each on a host with its own name, boot clock and wall clock."""

import json
import os
import re
import signal
import subprocess
from collections import defaultdict

import pytest
from export.viewer import Timeline
from harness import GPUPROF, Recording, gpuprof, program, run
from ranks.hosts import MPIRUN, MS, needs_mpi, on_host

pytestmark = needs_mpi

RANKS = range(8)
STEPS, SLOW, DOOMED, HUNG = 40, 3, 2, 5
BOOT_S = [7 + 1000 * (rank * 3 % 8) for rank in RANKS]
WALL_SKEW_NS = [50 * MS * (rank % 3 - 1) for rank in RANKS]


def job(path, *arguments):
    command = [*MPIRUN]
    for rank in RANKS:
        command += ["-n", 1, *on_host(f"node{rank}", BOOT_S[rank], WALL_SKEW_NS[rank])]
        command += [GPUPROF, "record", "-o", path, program("lockstep"), *arguments, ":"]
    return [str(word) for word in command[:-1]]


def report(recording, *options):
    return gpuprof("report", recording.path, *options).stdout


def errors_ns(recording, *options):
    """How far each rank's aligned times are from rank 0's, by the offsets that we gave them."""
    rows = gpuprof("query", recording.path, "select rank, align_ns from processes", *options).stdout
    align_ns = dict(map(int, row.split(",")) for row in rows.split()[1:])
    true_ns = [align_ns[rank] + BOOT_S[rank] * 1000 * MS for rank in RANKS]
    return [ns - true_ns[0] for ns in true_ns]


def misalignment_ns(recording, timeline):
    """The most by which Perfetto has two ends of a barrier further apart than they really were.

    On a busy machine ranks do leave a barrier milliseconds apart, which is not for us to hide.
    """
    shown, true = defaultdict(list), defaultdict(list)
    for one in timeline.of("range"):
        if one.name == "barrier":
            shown[int(re.search(r"rank (\d)", one.process)[1])].append(one.end_ns)
    for row in recording.table("ranges"):
        if row["name"] == "barrier":
            true[row["rank"]].append(row["end_ns"] - BOOT_S[row["rank"]] * 1000 * MS)
    assert [len(shown[rank]) for rank in RANKS] == [STEPS] * len(RANKS)
    shifts = [shown[rank][i] - true[rank][i] for rank in RANKS for i in range(STEPS)]
    return max(shifts) - min(shifts)


@pytest.mark.quiet
def test_the_slow_rank_is_named_and_barriers_line_up(tmp_path):
    recording = Recording(tmp_path / "job.gpuprof")
    assert run(*job(recording.path, STEPS, SLOW)).stderr.count("next: gpuprof report") == 1
    assert recording.check()["whole"]
    hosts = {row["rank"]: row["host"] for row in recording.table("processes")}
    assert hosts == {rank: f"node{rank}" for rank in RANKS}

    assert recording.report()["late_ranks"] == [SLOW]
    assert f"wait for rank {SLOW}" in report(recording)

    skews_ns = [ns - WALL_SKEW_NS[0] for ns in WALL_SKEW_NS]
    assert errors_ns(recording) == pytest.approx(skews_ns, abs=MS / 10)
    assert recording.report()["clocks"]["error_ns"] is None
    assert misalignment_ns(recording, Timeline(recording, "perfetto")) > 99 * MS

    align = "--align-on", "barrier"
    errors = errors_ns(recording, *align)
    clocks = json.loads(report(recording, "--format", "json", *align))["clocks"]
    assert max(errors) - min(errors) < min(MS, clocks["error_ns"])
    timeline = Timeline(recording, "perfetto", *align)
    assert misalignment_ns(recording, timeline) < MS
    stated = re.search(r"aligned on the ends of 'barrier', within \w+", report(recording, *align))
    assert any(stated[0] in one.name for one in timeline.slices)


def test_a_killed_and_a_hung_rank_are_named_with_what_they_were_doing(tmp_path):
    recording = Recording(tmp_path / "job.gpuprof")
    command = job(recording.path, 3, SLOW, DOOMED, HUNG)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as mpirun:
        pids = dict(map(int, mpirun.stdout.readline().split()) for _ in RANKS)
        os.kill(pids[DOOMED], signal.SIGKILL)
        assert mpirun.wait(60) != 0  # it ends the others

    result = recording.report()
    doing = defaultdict(set)
    for span in result["open_spans"]:
        doing[span["rank"]].add(span["name"])
    places = {DOOMED: "checkpoint", HUNG: "load batch"}
    assert doing == {rank: {"step", places.get(rank, "barrier")} for rank in RANKS}
    endings = {row["rank"]: row for row in result["post_mortem"]}
    assert (endings[DOOMED]["ending"], endings[DOOMED]["status"]) == ("signal", signal.SIGKILL)
    # mpirun may kill some records too. Their ranks then have no exact end, and no first is named.
    assert {rank for rank, row in endings.items() if row["ended_first"]} <= {DOOMED}
    text = report(recording)
    for rank, place in places.items():
        assert re.search(rf"rank {rank} \(.*\n +main thread: in step .*> {place}", text), text
