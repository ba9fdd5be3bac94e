"""--align-on, judged by timetables of barriers whose true times and clock offsets are known."""

import json
import subprocess
from dataclasses import dataclass

import numpy as np
import pytest
from harness import GPUPROF, Recording, gpuprof, program, record
from ranks.hosts import MS, on_host, preloading

US = 1000
ALIGN = "--align-on", "barrier"


def barriers(count, period_ns, jitter=0.3, ranks=2):
    """For each rank the true begins and ends. Rank 0 is slow; all leave within 20 us."""
    random = np.random.default_rng(1)
    release = np.cumsum(period_ns * (1 + jitter * random.random(count)))
    waits = [20 * US] + [period_ns / 4] * (ranks - 1)
    lags = [random.integers(1, 20 * US, count) for _ in waits]
    return [np.stack([release - wait, release + lag], axis=1) for wait, lag in zip(waits, lags)]


@dataclass
class Result:
    error_ns: int  # the real one, between the worst two hosts at the worst time
    clocks: dict
    text: str

    def assert_within(self, limit_ns):
        assert self.error_ns <= self.clocks["error_ns"] <= limit_ns


class Job:
    def __init__(self, folder):
        self.path = folder / "job.gpuprof"
        self.offsets = {}  # of each rank's clock from the truth, at its first and last barrier

    def add(self, rank, times, offset_ns=0, drift=0, options=(), **env):
        """The wall clocks know nothing of `offset_ns`."""
        env |= {"RANK": rank, "WORLD_SIZE": 4, "PRETENDED_HOST": f"node{rank}"}
        env |= {"GPUPROF_CLOCK": "boottime", "LD_PRELOAD": preloading("other-host", "wall-clock")}
        command = ["env", *(f"{name}={value}" for name, value in env.items()), GPUPROF, "record"]
        command += ["-q", "-o", self.path, "--job", "a", *options, program("barrier-times")]
        table = (np.asarray(times) * (1 + drift) + offset_ns).astype(np.int64).tobytes()
        start_ns = int(subprocess.check_output(command, input=table)) + offset_ns
        if len(times):
            self.offsets[rank] = [start_ns + int(drift * times[i][1]) for i in (0, -1)]

    def column(self, name, *options):
        rows = gpuprof("query", self.path, f"select rank, {name} from processes", *options).stdout
        cells = [row.split(",") for row in rows.split()[1:]]
        return {int(rank): int(value) if value else None for rank, value in cells}

    def aligned(self, options=ALIGN):
        align_ns = self.column("align_ns", *options)
        errors = np.array([np.add(own, align_ns[rank]) for rank, own in self.offsets.items()])
        report = gpuprof("report", self.path, "--format", "json", *options).stdout
        text = " ".join(gpuprof("report", self.path, *options).stdout.split())
        return Result(int(np.ptp(errors, axis=0).max()), json.loads(report)["clocks"], text)


@pytest.fixture(name="job")
def _job(tmp_path):
    return Job(tmp_path)


def test_wall_clocks_are_bounded_by_ntps_estimates_or_not_at_all(job):
    times = barriers(1, MS)[0]
    for rank, error_us in enumerate([300, 2000, 1000]):
        job.add(rank, times, NTP_ERROR_US=error_us)
    result = job.aligned(())
    assert (result.clocks["method"], result.clocks["error_ns"]) == ("wall_clock", 3 * MS)
    assert "3 hosts are aligned by their wall clocks, within 3000us" in result.text
    job.add(3, times)
    assert job.aligned(()).clocks["error_ns"] is None
    assert job.column("align_error_ns") == {0: 300 * US, 1: 2 * MS, 2: MS, 3: None}


def test_offsets_of_many_periods_with_a_rank_that_often_leaves_late(job):
    first, second, third = barriers(300, 10 * MS, jitter=0, ranks=3)
    random = np.random.default_rng(2)
    second[:, 1] += random.integers(0, 4 * MS, 300) * (random.random(300) < 0.6)
    for rank, times in enumerate([first, second, third[:-1]]):  # the last was killed
        job.add(rank, times, offset_ns=rank * 137 * MS)
    result = job.aligned()
    assert result.error_ns < 30 * US
    result.assert_within(6 * MS)


def test_a_rank_that_always_leaves_later_is_in_the_bound(job):
    first, second = barriers(100, 10 * MS)
    first[:, 0] -= 300 * US  # the barrier takes that long to reach both
    second[:, 1] -= 300 * US
    job.add(0, first)
    job.add(1, second)
    result = job.aligned()
    assert result.error_ns > 250 * US
    result.assert_within(MS / 2)


def test_an_extra_occurrence_on_one_rank_shifts_nothing(job):
    first, second = barriers(100, 10 * MS)
    job.add(0, first[3:])
    job.add(1, second)
    job.aligned().assert_within(100 * US)


@pytest.mark.parametrize("count", [1, 3600])
def test_drift_over_an_hour_is_in_the_bound(job, count):
    first, second = barriers(3600, 1000 * MS, jitter=0.001)
    job.add(0, first[:count])
    job.add(1, second[:count] if count > 1 else second[[0, -1]], drift=20e-6)
    result = job.aligned()
    assert result.error_ns > 30 * MS
    result.assert_within(700 * MS if count == 1 else 45 * MS)


@pytest.mark.parametrize("jitter", [2, 0])
def test_a_long_run_whose_rings_begin_at_different_barriers(job, jitter):
    for rank, times in enumerate(barriers(400_000, 200 * US, jitter)):
        job.add(rank, times, rank * 500 * MS, options=("--ring", f"{768 + 256 * rank}K"))
    counts = gpuprof("query", job.path, "select count(*) from ranges group by rank").stdout.split()
    assert len(set(counts)) == 3 and all(int(count) < 400_000 for count in counts[1:])
    result = job.aligned()
    if jitter:
        result.assert_within(200 * US)
    else:  # nothing tells one occurrence from the next
        assert result.clocks["error_ns"] is None
        assert "only if the wall clocks agree within" in result.text


def test_a_host_without_the_range_keeps_its_wall_clock(job):
    job.add(0, [], NTP_ERROR_US=1000)
    for rank, times in enumerate(barriers(50, 10 * MS), 1):
        job.add(rank, times, rank * 50 * MS, NTP_ERROR_US=2000)
    result = job.aligned()
    assert result.error_ns < 30 * US
    assert "but 1 without it by their wall clocks" in result.text
    assert 3 * MS < result.clocks["error_ns"] < 3.2 * MS
    assert job.column("align_ns", *ALIGN)[1] == job.column("align_ns")[1]


@pytest.mark.parametrize("count", [1, 50])
def test_marks_serve_but_one_gives_no_bound(job, count):
    for rank, times in enumerate(barriers(count, 10 * MS)):
        job.add(rank, times[:, [1, 1]], rank * 50 * MS)
    result = job.aligned()
    assert result.error_ns < 20 * US
    assert (result.clocks["error_ns"] is None) == (count == 1)


def test_a_range_that_is_not_there_is_refused(job, tmp_path):
    job.add(0, barriers(2, MS)[0])
    assert job.column("align_error_ns", *ALIGN) == {0: 0}
    job.add(1, [])
    assert "no two share an occurrence of 'barrier'" in job.aligned().text
    output = tmp_path / "output"
    export = ["export", "--format", "perfetto", "-o", output]
    for command in ["report", "-o", output], export, ["query", "select 1"]:
        result = gpuprof(command[0], job.path, *command[1:], "--align-on", "barier", status=2)
        assert "no process finished a range named 'barier'" in result.stderr
        assert not output.exists()


def test_hosts_of_one_name_are_told_apart_by_their_boot_clocks(tmp_path):
    path = tmp_path / "job.gpuprof"
    for boot_s in 5, 8, 5:
        command = GPUPROF, "record", "-q", "-o", path, "--job", "a", "true"
        subprocess.run([*on_host("localhost", boot_s), *command], check=True)
    assert Recording(path).report()["clocks"]["hosts"] == 2
    align_ns = sorted(row["align_ns"] for row in Recording(path).table("processes"))
    assert align_ns == pytest.approx([-3000 * MS, 0, 0], abs=MS)


def test_a_program_with_another_boot_clock_than_record_spoils_the_recording(tmp_path):
    recording = record(tmp_path, *on_host("inner", 100), program("hardships"), "plain", "step", 5)
    assert "another boot clock" in recording.result.stderr
    assert not recording.check()["whole"]
