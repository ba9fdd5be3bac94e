"""Reports of several hosts: against the same events on one host, and gpuprof-mpi against both."""

import csv
import io
import json
import os
import re
import resource
import shutil
from collections import Counter

import pytest
import sampled_scene
from harness import BUILD, GPUPROF, ROOT, SANITIZERS, Recording, gpuprof, program, run
from opencl import pocl
from ring import ringed

GPUPROF_MPI = BUILD / "bin" / "gpuprof-mpi"
OTHER_HOST = BUILD / "tests" / "lib" / "libother-host.so"
TRAIN_STEP = ROOT / "tests" / "recordings" / "v1-train-step.gpuprof"
MPIRUN = "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"
MPI_SETTINGS = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_plm": "isolated"}
MPI_SETTINGS["LD_PRELOAD"] = ""  # a sanitizer is for gpuprof-mpi, which links it, not for mpirun
LATER = 60 * 10**9  # after its launch on any machine
NAME_LIMIT = 20000
OF_SAMPLES = "hot_kernels", "hot_lines", "hot_instructions", "call_paths", "host_functions"

needs_mpi = pytest.mark.skipif(
    not GPUPROF_MPI.exists() or not shutil.which("mpirun"), reason="needs Open MPI"
)


def shared(members, *words, **options):
    return run(*MPIRUN, "-n", members, GPUPROF_MPI, *words, env=MPI_SETTINGS, **options)


def add_rank(path, rank, count, host, command, options=(), env=None, **more):
    env = {**(env or {}), "RANK": rank, "WORLD_SIZE": count, "PRETENDED_HOST": host}
    env["LD_PRELOAD"] = f"{os.environ.get('LD_PRELOAD', '')}:{OTHER_HOST}"
    gpuprof("record", "-q", "--job", "j", "-o", path, *options, "--", *command, env=env, **more)


def add_scene(path, rank, count, host, script, **more):
    add_rank(path, rank, count, host, [program("scene")], input=script, **more)


def launch(kind, name, begin, length, more=""):
    return f"launch {kind} {name} begin={LATER + begin} end={LATER + begin + length} {more}\n"


def training(rank):
    """Names come in another order on each rank, and some only on one."""
    kernels = ["_Z4stepIfEvPT_", "common", f"only{rank}"]
    script = f"device 0 Card card{rank}\nrepeat 5\npush step\n"
    for place, name in enumerate(kernels[rank % 3 :] + kernels[: rank % 3]):
        work = launch("kernel", name, 10**6 * place, 700 + 900 * rank)
        script += f"push layer{place}\n{work}pop\n"
    script += launch("copy", "host_to_device", 10**7, 50 << rank, f"bytes={100 + rank}")
    return script + f"mark done\npush barrier\npop\npop\nend\nlose {rank % 2}\n"


def sampling(rank):
    known = sampled_scene.code()
    places = [sampled_scene.MULTIPLY, sampled_scene.ROOT][:: 1 if rank % 2 else -1]
    return (
        *(program("sampled"), "rate", "stochastic", 4096, "cycles", "code", known.lined, "-"),
        *("module", known.library, "-"),
        *known.stack("outer", "right" if rank % 2 else "left", "leaf"),
        *("kernel", "blend", 1000 * rank, "mask", 0xFF, "issue", 0, 9, "stall", "waitcnt"),
        *("sample", known.at(places[0]), 100 * rank, "host", 77, "worker", 1000, rank),
        *("stall", f"stall{rank}", "sample", known.at(places[1]), 7 * rank),
        *known.stack("outer", "leaf"),
        *("kernel", "blend_more", 10, "sample", known.at(sampled_scene.XOR), rank),
    )


def record_job(path, host_of):
    """Ranks 0 to 3 train, 4 is killed, 5 and 6 count, 7 and 8 sample, and 9 is missing."""
    for rank in range(4):
        add_scene(path, rank, 10, host_of(rank), training(rank))
    hanging = "device 0 Card card4\npush step\nlaunch kernel stuck\ncall wait\nkill\n"
    add_scene(path, 4, 10, host_of(4), hanging, status=None)
    for rank, counters in (5, "GRBM:1,GRBM:2,GRBM:3"), (6, "SQ_WAVES,GRBM:3,z=1/(SQ_WAVES-10)"):
        script = "kernel", "a", 1, rank, "kernel", f"b{rank}", 2, 3, "kernel", "a", 1, 2 * rank
        command = program("counted"), *script
        add_rank(path, rank, 10, host_of(rank), command, ("--counters", counters))
    for rank in 7, 8:
        add_rank(path, rank, 10, host_of(rank), sampling(rank), sampled_scene.ALL)
    return Recording(path)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return record_job(tmp_path_factory.mktemp("job") / "r", lambda rank: f"node{rank % 5}")


def by_name(report, section, *fields):
    return {row["name"]: [row[field] for field in fields] for row in report[section]}


def test_several_hosts_add_up_to_what_one_host_gives(job, tmp_path):
    merged, direct = job.report(), record_job(tmp_path / "r", lambda rank: "node").report()
    for section in "kernels", "copies", "counters", *OF_SAMPLES:
        assert merged[section] and merged[section] == direct[section], section
    for section, field in ("calls", "count"), ("marks", "count"), ("ranges", "device_ns"):
        assert by_name(merged, section, field) == by_name(direct, section, field)
    lengths = [700 + 900 * rank for rank in range(4)]
    assert by_name(merged, "kernels", "count", "total_ns")["common"] == [20, 5 * sum(lengths)]
    assert by_name(merged, "ranges", "device_ns")["layer1"] == [5 * sum(lengths)]


def test_estimates_of_several_hosts_add_up(tmp_path):
    path, options = tmp_path / "r", ("--light", "--paused")
    for rank, skipped in enumerate((8, 18)):
        command = program("opencl-steady"), *f"on steps:2 off steps:{skipped} nap ".split() * 5
        add_rank(path, rank, 2, f"node{rank}", command, options, pocl.environment())
    report, steps = Recording(path).report(), 5 * (10 + 20)
    assert by_name(report, "kernels", "count", "estimated_count")["seldom"] == [20, steps]
    assert by_name(report, "calls", "estimated_count")["clFinish"] == [steps]
    assert re.search(rf"work of step +~{5 * steps} ", gpuprof("report", path, "--top", 9).stdout)
    assert report["coverage"]["skipped_launches"] == 5 * (steps - 20)


def test_check_finds_each_hosts_faults_and_the_missing_rank(job):
    verdict = job.check()
    assert Counter(remark["kind"] for remark in verdict["remarks"] if remark["spoils"]) == {
        "loss": 2,
        "cut_short": 1,
        "ranks": 1,
    }
    assert sorted(loss["rank"] for loss in verdict["losses"]) == [1, 3]
    exported = {(row["rank"], row["host"], row["pid"]) for row in job.table("processes")}
    assert {(one["rank"], one["host"], one["pid"]) for one in verdict["processes"]} == exported


@needs_mpi
@pytest.mark.parametrize(
    "members, options",
    [
        (1, "--annotate blend_more"),
        (2, "--format json --align-on barrier"),
        (3, "--format csv --rank 1-4,7 --range step:2-3 --exclude-kernel only"),
        (6, "--top 50"),
    ],
)
def test_any_number_of_ranks_gives_the_same_bytes(job, members, options):
    alone = gpuprof("report", job.path, *options.split())
    together = shared(members, "report", job.path, *options.split())
    assert together.stdout == alone.stdout
    assert together.stderr == alone.stderr


@needs_mpi
def test_hosts_with_rings_and_windows_give_the_same_bytes(tmp_path):
    path = tmp_path / "r"
    for rank in range(2):
        add_rank(path, rank, 3, f"node{rank}", (ringed.JOB, ringed.STEPS), ringed.RING)
    command = program("opencl-steady"), *"on steps:2 off steps:8 nap ".split() * 5
    options = "--light", "--paused", *ringed.RING
    add_rank(path, 2, 3, "node2", command, options, pocl.environment())
    alone = gpuprof("report", path, "--format", "json").stdout
    assert shared(2, "report", path, "--format", "json").stdout == alone
    report = json.loads(alone)
    assert [loss["rank"] for loss in report["losses"] if loss["cause"] == "overwritten"] == [0, 1]
    assert by_name(report, "kernels", "estimated_count")["seldom"] == [50]


@needs_mpi
def test_a_long_runs_names_past_the_limit_are_other_and_own_their_work_once(tmp_path):
    path, counts = tmp_path / "r", (10, NAME_LIMIT - 5, NAME_LIMIT + 5)
    for rank, count in enumerate(counts):
        script = f"repeat {count}\npush r{rank}.$\npop\nend\npush outer{rank}\npush in%1b{rank}\n"
        script += launch("kernel", "k", 0, 100 + rank) + "pop\npop\n"
        add_scene(path, rank, 3, f"node{rank}", script)
    alone = gpuprof("report", path, "--format", "csv").stdout
    assert shared(2, "report", path, "--format", "csv").stdout == alone
    ranges = [row for row in csv.DictReader(io.StringIO(alone)) if row["section"] == "ranges"]
    assert len(ranges) == NAME_LIMIT + 1
    assert sum(int(row["count"]) for row in ranges) == sum(counts) + 6
    owned = {row["name"]: row["device_ns"] for row in ranges if int(row["device_ns"])}
    assert owned == {"outer0": "100", "in\x1b0": "100", "other": "203"}
    assert "some hosts have too many names" in gpuprof("report", path).stdout


@needs_mpi
@pytest.mark.parametrize("words", [("--top", "0"), ("--align-on", "nothing")])
def test_a_failure_ends_all_with_one_message(job, words):
    alone = gpuprof("report", job.path, *words, status=2)
    together = shared(3, "report", job.path, *words, status=2)
    assert together.stdout == ""
    assert [line for line in together.stderr.splitlines() if "gpuprof: " in line] == [
        alone.stderr.rstrip("\n")
    ]


@needs_mpi
def test_ranks_that_lack_the_recording_end_all_and_leave_no_file(job, tmp_path):
    words = GPUPROF_MPI, "report", job.path.name, "-o", tmp_path / "report"
    apps = "-n", 1, "--wdir", job.path.parent, *words, ":", "-n", 2, "--wdir", tmp_path, *words
    said = run(*MPIRUN, *apps, env=MPI_SETTINGS, status=2).stderr
    assert said.count("gpuprof: ") == 1 and "No such file or directory; the recording must" in said
    assert not list(tmp_path.iterdir())


@needs_mpi
def test_a_long_run_of_many_hosts_needs_few_files_and_the_memory_of_one(tmp_path):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    peaks = {}
    for ranks in 4, 70:
        path = tmp_path / str(ranks)
        events = int(run(program("bench-repeat"), TRAIN_STEP, path, 1, ranks, 2).stdout)
        command = program("peak-memory"), GPUPROF, "report", path, "--format", "json"
        alone = run(*command, preexec_fn=few_files)
        peaks[ranks] = int(alone.stderr)
    report = json.loads(alone.stdout)
    sections = "kernels", "copies", "calls", "ranges"
    assert sum(row["count"] for section in sections for row in report[section]) == events
    assert report["whole"] and len(report["devices"]) == 70
    assert SANITIZERS or peaks[70] < 1.5 * peaks[4]
    assert shared(2, "report", path, "--format", "json").stdout == alone.stdout
