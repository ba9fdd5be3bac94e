"""Savings in recordings with exact times, in microseconds, and what only looks like a fault."""

import csv
import io

import pytest
from harness import gpuprof, record
from idle.traces import Trace, imported

PINNED, PAGEABLE = (f"Memcpy HtoD ({memory} -> Device)" for memory in ("Pinned", "Pageable"))


class Program(Trace):
    """A host thread that runs ahead of its device's one stream, until it waits."""

    def __init__(self, **where):
        super().__init__(10**7, **where)
        self.now = self.free = 1000
        self.run(10)
        self.wait()

    def run(self, us, name="k", size=None):
        correlation = self.call("cudaMemcpyAsync" if size else "cudaLaunchKernel", *self.spend(4))
        begin = max(self.now, self.free)
        self.free = begin + us
        self.work(correlation, begin, self.free, name)
        if size:
            self.events[-1]["args"]["bytes"] = size

    def spend(self, us):
        self.now += us
        return self.now - us, self.now

    def wait(self):
        self.call("cudaStreamSynchronize", *self.spend(max(self.free - self.now, 0) + 1))

    def steps(self, count, play, name="step {}"):
        for step in range(count):
            begin = self.now
            play(self, step)
            self.range(name.format(step), begin - 0.1, self.now - 0.2)
        return self


def savings(folder, *programs):
    findings = imported(folder, *programs).report()["findings"]
    return {finding["kind"]: finding["saving_ns"] / 1000 for finding in findings}


def about(**expected):
    return pytest.approx(expected, rel=0.02)


def waited(us, host_us=lambda step: 0):
    def play(program, step):
        if host_us(step):
            program.range("collect garbage", *program.spend(host_us(step)))
        program.run(us(step))
        program.wait()

    return play


def copying(name, size, copy_us, kernel_us):
    def play(program, _):
        program.run(copy_us, name, size)
        program.run(kernel_us)

    return play


def test_slow_steps_cost_their_excess_without_warm_up(tmp_path):
    play = waited(lambda step: 21_000 if step in (0, 1, 2, 17, 30) else 1000)
    recording = imported(tmp_path, Program().steps(40, play))
    (finding,) = recording.report()["findings"]
    assert (finding["kind"], finding["name"], finding["count"]) == ("slow_steps", "step #", 2)
    assert finding["saving_ns"] == pytest.approx(40e6, rel=0.01)
    assert 'The slowest is "step 17": 21.0ms' in finding["evidence"]
    (slowest,) = (row for row in recording.table("ranges") if row["name"] == "step 17")
    start = recording.table("processes")[0]["begin_ns"]
    assert finding["begin_ns"] == slowest["begin_ns"] - start

    text = gpuprof("report", recording.path, "--format", "csv").stdout
    (row,) = (row for row in csv.DictReader(io.StringIO(text)) if row["section"] == "findings")
    assert {key: row[key] for key in finding} == {
        key: "0" if value is False else str(value) for key, value in finding.items()
    }


def test_a_run_without_device_work_is_not_called_healthy(tmp_path):
    assert "no device work was timed" in record(tmp_path, "true").report()["findings_note"]


def test_a_stall_is_claimed_once(tmp_path):
    play = waited(lambda _: 1000, lambda step: 20_000 * (step % 10 == 9))
    assert savings(tmp_path, Program().steps(40, play)) == about(slow_steps=80_000)


def test_host_work_in_every_step_is_no_slow_step(tmp_path):
    program = Program().steps(40, waited(lambda _: 1000, lambda _: 500))
    (finding,) = imported(tmp_path, program).report()["findings"]
    assert (finding["kind"], finding["name"]) == ("host_work", "collect garbage")
    assert finding["saving_ns"] == pytest.approx(40 * 500e3, rel=0.02)


def queueing(program, step):
    program.spend(60)
    program.run(1000)
    if step % 10 == 9:
        program.wait()


def uploading_first(program, step):
    if step < 2:
        program.run(50_000, (PINNED, PAGEABLE)[step], 10**9)
    program.run(1000)


def layers(program, _):
    program.steps(8, waited(lambda layer: 9000 if layer == 6 else 1000), "layer {}")


@pytest.mark.parametrize(
    "play",
    [
        waited(lambda step: 1000 if step else 90_000),
        waited(lambda step: 5000 if step % 2 else 1000),
        waited(lambda _: 1000, lambda step: 400 * (step % 20 == 19)),
        queueing,
        uploading_first,
        layers,
    ],
    ids="warm-up, two kinds, a trifle, waits for the queue, uploads first, layers".split(", "),
)
def test_a_healthy_program_has_no_finding(tmp_path, play):
    recording = imported(tmp_path, Program().steps(40, play))
    assert recording.report()["findings"] == []
    assert "\nFindings   None" in gpuprof("report", recording.path).stdout


@pytest.mark.parametrize(
    "play, expected",
    [  # The first three copies set up. No more can hide than there is of kernels.
        (copying(PINNED, 10**6, 300, 1000), about(serial_copies=37 * 300)),
        (copying(PINNED, 10**6, 1000, 300), about(serial_copies=40 * 300)),
        (copying(PAGEABLE, 10**7, 1000, 100), about(pageable_copies=37 * 600 + 40 * 100)),
        (copying(PAGEABLE, 100, 100, 1000), about(tiny_copies=40 * 100)),
    ],
)
def test_copies(tmp_path, play, expected):
    assert savings(tmp_path, Program().steps(40, play)) == expected


def test_tiny_copies_are_not_also_launch_bound(tmp_path):
    def play(program, _):
        program.spend(16)
        program.run(1, PINNED, 8)

    assert savings(tmp_path, Program().steps(400, play)) == about(tiny_copies=400 * 20)


def test_savings_are_not_summed_over_hosts(tmp_path):
    def play(program, step):
        waited(lambda _: 21_000 if step == 17 else 1000, lambda _: 300)(program, step)
        program.run(200, PINNED, 10**6)

    alone = savings(tmp_path, Program().steps(40, play))
    assert set(alone) == {"slow_steps", "host_work", "serial_copies"}
    job = [Program(rank=rank, host=f"node{rank}").steps(40, play) for rank in range(3)]
    assert savings(tmp_path, *job) == alone


def test_ranks_that_take_turns_on_one_device_gain_nothing_from_balance(tmp_path):
    def play(program, _):
        if program.rank:
            waited(lambda _: 1900)(program, 0)
            program.range("barrier", *program.spend(110))
        else:
            program.free = program.now + 1910
            waited(lambda _: 100)(program, 0)
            program.range("barrier", *program.spend(4))

    job = [Program(rank=rank).steps(40, play) for rank in range(2)]
    report = imported(tmp_path, *job).report()
    assert len(report["devices"]) == 1 and report["imbalance"] > 0.8
    assert (report["late_ranks"], report["findings"]) == ([], [])


def test_a_slow_start_is_no_imbalance(tmp_path):
    job = [Program(rank=rank, host=f"node{rank}") for rank in range(4)]
    for program in job:
        program.range("load", *program.spend(3 * 10**6 if program.rank == 2 else 10))
        program.range("barrier", *program.spend(10 if program.rank == 2 else 3 * 10**6))
        program.steps(40, lambda program, _: program.run(1000, "first run"))
    report = imported(tmp_path, *job).report()
    assert (report["late_ranks"], report["findings"]) == ([2], [])


def test_balance_saves_what_the_late_rank_has_above_the_mean(tmp_path):
    def play(program, _):
        waited(lambda _: 5000 if program.rank == 2 else 1000)(program, 0)
        program.range("barrier", *program.spend(10 if program.rank == 2 else 4010))

    job = [Program(rank=rank, host=f"node{rank}").steps(40, play) for rank in range(4)]
    assert savings(tmp_path, *job) == about(rank_imbalance=39 * 3000)
