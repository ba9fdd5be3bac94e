"""Dumps, status, and whose orders count."""

import os
import shutil
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from control.steering import Job, job_fixture, numbers, wait_until  # noqa: F401
from harness import GPUPROF, Recording, gpuprof, program, run

RING = "--ring", "256K"
COLLEAGUE = 4321


def dump(job):
    return Path(job.ctl("dump").stdout.removesuffix("\n"))


def snapshots(job):
    return sorted((job.path / "snapshots").glob("*"))


@pytest.mark.parametrize("options", [(), RING])
def test_a_dump_has_all_ranks_as_they_were(job, options):
    ranks = job.ranks(3, *options)
    for number, rank in enumerate(ranks, 1):
        rank.do(f"launch {number}")
    ranks[2].finish()
    first = dump(job)
    ranks[0].do("launch 4")
    second = dump(job)
    late = job.run(*options)
    late.do("launch 5")
    job.ctl("start")
    assert snapshots(job) == [first, second] == list(map(Path, job.status()["snapshots"]))
    assert numbers(first) == [1, 2, 3] and numbers(second) == [1, 2, 3, 4]
    assert Recording(first).check()["whole"]


def test_a_dump_has_a_rank_that_was_killed_with_its_collector(job):
    ranks = job.ranks(2, *RING)
    for number, rank in enumerate(ranks, 1):
        rank.do(f"launch {number}")
    ranks[1].kill()
    assert numbers(dump(job)) == [1, 2]


def test_a_dump_that_fails_says_why(job):
    job.run().do("launch 1")
    (job.path / "snapshots").touch()
    result = job.ctl("dump", status=1)
    assert "Not a directory" in result.stderr and not result.stdout
    (job.path / "snapshots").unlink()
    assert numbers(dump(job)) == [1]


def test_the_deaths_of_many_ranks_give_one_snapshot_of_all(job):
    ranks = job.ranks(4, *RING)
    for number, rank in enumerate(ranks, 1):
        rank.do(f"launch {number}")
    for rank in ranks[:3]:
        os.kill(rank.pid, signal.SIGKILL)
    said = "".join(rank.finish(-signal.SIGKILL) for rank in ranks[:3])
    ranks[3].finish()
    (snapshot,) = snapshots(job)
    assert said.count(f"saved a snapshot in {snapshot}") == 1
    assert numbers(snapshot) == [1, 2, 3, 4]


def test_old_orders_go_but_the_state_stays(job):
    job.run(*RING)
    job.ctl("stop")
    job.runs[0].process.send_signal(signal.SIGSTOP)  # to spare it the snapshots
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: job.ctl("dump", "--timeout", "0", status=1), range(140)))
    assert len(os.listdir(job.path / "control")) <= 130
    late = job.run(*RING)
    assert late.is_paused() and "as an earlier ctl left it" in late.finish()
    assert not snapshots(job)


def test_orders_go_on_when_their_folder_was_deleted(job):
    steered = job.run()
    job.ctl("stop")
    shutil.rmtree(job.path / "control")
    job.ctl("start")
    assert not steered.is_paused()


def test_the_run_file_of_a_ring_does_not_grow_with_time(tmp_path):
    ages = sorted(map(int, run(program("heartbeats"), tmp_path, 50_000).stdout.split()))
    size = next(tmp_path.glob("*/run")).stat().st_size
    assert size < 11_000 and ages[:16] == list(range(16)) and ages[-1] > 40_000
    assert all(older - age <= max(age // 8, 1) for age, older in zip(ages, ages[1:]))


def test_status_counts_what_the_recording_holds(job):
    ranks = [job.run(*RING, rank=rank, of=5) for rank in range(4)]
    ranks[0].do("flood 100000")
    ranks[2].finish()
    ranks[3].kill()
    wait_until(lambda: job.status()["overwritten"])
    text = job.ctl("status").stdout
    for part in "2 (ranks 0-1) recording", "1 (rank 2) finished", "1 (rank 3) lost", "4 of 5":
        assert part in text
    for rank in ranks[:2]:
        rank.finish()
    status, losses = job.status(), Recording(job.path).table("losses")
    assert [(one["rank"], one["pid"]) for one in status["runs"]] == [
        (rank, one.process.pid) for rank, one in enumerate(ranks)
    ]
    # Only reading finds the rows that are left out at the ring's edge.
    assert 0.9 < status["overwritten"] / sum(row["count"] for row in losses) <= 1
    assert status["lost"] == 0
    assert status["ring_size"] == 4 << 18
    assert status["ring_bytes"] == sum(file.stat().st_size for file in job.path.glob("*/*.segment"))


@pytest.fixture
def shared_job():
    """In a folder where all may write, beside a gpuprof that all may run."""
    if os.geteuid():
        pytest.skip("only root can act as a second user")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        shutil.copy(GPUPROF, folder)
        job = Job(Path(folder, "job.gpuprof"))
        job.path.mkdir()
        job.path.chmod(0o777)
        job.run("--paused")
        yield job
        job.runs[0].kill()


def test_another_user_is_refused(shared_job):
    def ctl(verb, status):
        command = shared_job.path.parent / "gpuprof", "ctl", shared_job.path, verb
        return run(*command, status=status, user=COLLEAGUE, group=COLLEAGUE, extra_groups=[])

    before = sorted(os.listdir(shared_job.path))
    for verb in "start", "stop", "dump":
        assert "only the owner" in ctl(verb, 2).stderr
    assert sorted(os.listdir(shared_job.path)) == before
    assert "paused" in ctl("status", 0).stdout


def test_another_users_links_lead_nowhere(shared_job):
    private = shared_job.path.parent / "private"
    private.mkdir()
    (private / "key").write_text("secret")
    (run_folder,) = [path.parent for path in shared_job.path.glob("*/run")]

    def plant(link, target):
        link.symlink_to(target)
        os.lchown(link, COLLEAGUE, COLLEAGUE)

    for name in "snapshots", "code":
        plant(shared_job.path / name, private)
        assert "another user's symbolic link" in shared_job.ctl("dump", status=1).stderr
        (shared_job.path / name).unlink()
    plant(run_folder / "key", private / "key")
    plant(shared_job.path / "snapshots" / f".{run_folder.name}", private)
    assert not list(dump(shared_job).rglob("key"))
    assert os.listdir(private) == ["key"]


def test_what_another_user_wrote_is_ignored(shared_job):
    (steered,) = shared_job.runs
    steered.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, steered.process.pid, os.WSTOPPED)
    shared_job.ctl("start", "--timeout", "0", status=1)
    orders = shared_job.path / "control"
    os.chown(orders / "1", COLLEAGUE, COLLEAGUE)
    (orders / "2").write_text("start\n")
    steered.process.send_signal(signal.SIGCONT)
    dump(shared_job)  # so it has looked at those
    assert steered.is_paused()
    shared_job.ctl("start")
    assert not steered.is_paused()


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--ring 100K", "from 256K"),
        ("--light=5ms", "LENGTH:EVERY"),
        ("--light=5ms:5ms", "shorter than EVERY"),
        ("--light --period 1s:1s", "cannot go with --period"),
        ("--light --capture-range step", "cannot go with --capture-range"),
        ("--light --host-sampling", "cannot go with --host-sampling"),
        ("--capture-range step --period 1s:1s", "give one of them"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, cause):
    assert cause in gpuprof("record", *options.split(), "true", status=125).stderr
