"""`gpuprof ctl start` and `stop`, among the other things that switch a recording."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import harness
import pytest
from control.steering import job_fixture, wait_until  # noqa: F401
from opencl import pocl


def test_a_real_runtime_is_started_and_stopped_three_times(job):
    words = ["launch", "line"] * 7
    command = ["sh", "-c", 'echo $$; exec "$@"', "sh", harness.program("opencl-paced"), *words]
    run = job.run("--paused", command=command, env=pocl.environment())
    for verb in ["start", "stop"] * 3:
        while run.process.stdout.readline() != "waiting\n":
            assert run.process.poll() is None
        job.ctl(verb)
        run.send("")
    assert job.finish() == [2, 4, 6]


def test_any_run_can_be_stopped_and_stays_so(job):
    run = job.run()
    run.do("launch 1")
    job.ctl("stop")
    job.ctl("stop")
    time.sleep(0.15)  # some rounds of the collector
    run.do("launch 2", "start", "launch 3")  # without --paused, the program has no say
    assert job.status()["state"] == "paused"
    job.ctl("start")
    assert job.status()["state"] == "recording"
    run.do("launch 4")
    assert job.finish() == [1, 4]


def test_the_latest_switch_wins_and_each_is_remembered(job):
    run = job.run("--paused")
    steps = "start ctl-stop start stop ctl-start stop ctl-start fork ctl-stop start fork ctl-stop"
    paused, history = True, []
    for step in steps.split():
        job.ctl(step[4:]) if step.startswith("ctl") else run.do(step)
        paused = paused if step == "fork" else step.endswith("stop")
        history.append((run.do(f"launch {len(history) + 1}", "now"), paused))
    assert [(ns, run.do(f"paused {ns}")) for ns, _ in history] == history
    assert job.finish() == [i + 1 for i, (_, paused) in enumerate(history) if not paused]


def test_an_order_holds_until_the_next_edge_of_a_period(job):
    run = job.run("--period", "1000s:1s")
    job.ctl("start")
    time.sleep(0.15)
    assert not run.is_paused()
    job.ctl("stop")
    periodic = job.run("--period", "0:20ms:40ms")
    wait_until(lambda: not periodic.is_paused())
    assert run.is_paused()


def test_a_program_ends_the_periods_for_itself_until_an_order(job):
    run = job.run("--paused", "--period", "0:5ms:10ms")
    run.do("stop")
    for _ in range(20):
        assert run.is_paused()
        time.sleep(0.003)
    job.ctl("stop")
    wait_until(lambda: not run.is_paused())


def test_light_windows_are_held_off_and_brought_back(job):
    run = job.run("--light=50ms:100ms")
    job.ctl("stop")
    since = run.do("now")
    time.sleep(0.25)
    assert all(run.do(f"paused {ns}") for ns in range(since, run.do("now"), 10_000_000))
    assert job.status()["state"] == "paused"
    job.ctl("start")
    assert job.status()["state"] == "light"
    wait_until(lambda: not run.is_paused())
    wait_until(run.is_paused)
    job.ctl("start", "--for", "1000s")
    since = run.do("now")
    time.sleep(0.25)
    assert not any(run.do(f"paused {ns}") for ns in range(since, run.do("now"), 10_000_000))


def test_a_start_may_end_by_itself(job):
    run = job.run("--paused")
    before = run.do("now")
    job.ctl("start", "--for", "300ms")
    wait_until(run.is_paused)
    step = 10_000_000
    recorded = sum(not run.do(f"paused {ns}") for ns in range(before, run.do("now"), step))
    assert recorded >= 29
    assert job.run().is_paused()  # also for a rank that has missed it
    job.ctl("start", "--for", "1000s")
    assert not job.run("--paused").is_paused()


def test_ctl_waits_for_a_back_end_that_is_slow_to_switch(job):
    run = job.run("--paused")
    assert run.do("follow 200") == 0
    for number, verb in enumerate(["start", "stop", "start"], 1):
        job.ctl(verb)
        run.do(f"launch {number}")
    run.do("stop", "launch 4", "start", "launch 5")
    run.do("exec")  # and not for one that is no more
    job.ctl("stop", "--timeout", "20s")
    assert job.finish() == [1, 3, 5]


def test_those_who_do_not_act_are_named(job):
    runs = job.ranks(4, "--paused")
    runs[1].do("follow 0")
    job.ctl("stop")
    os.kill(runs[1].pid, signal.SIGSTOP)
    runs[2].process.send_signal(signal.SIGSTOP)
    runs[3].kill()
    wait_until(lambda: open(f"/proc/{runs[1].pid}/stat").read().split()[2] == "T")

    def named():
        lines = job.ctl("start", "--timeout", "800ms", status=1).stderr.splitlines()
        found = {int(line.split()[2]): line for line in lines}
        return 0 not in found and f"process {runs[1].pid} has not switched" in found[1] and found

    found = wait_until(named)
    assert "no answer" in found[2] and "killed" in found[3]
    runs[2].process.send_signal(signal.SIGCONT)
    wait_until(lambda: not runs[2].is_paused())


def test_all_ranks_agree_after_orders_that_race(job, tmp_path):
    runs = job.ranks(2) + [job.run("--spool-dir", tmp_path, rank=2, of=3)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(job.ctl, ["start", "stop"] * 8))
    assert sorted(map(int, os.listdir(job.path / "control"))) == list(range(1, 17))
    assert len({run.is_paused() for run in [*runs, job.run()]}) == 1


def test_a_rank_on_another_host_is_reached(job):
    apart = "unshare", "--map-root-user", "--pid", "--fork"  # so only files tell that it lives
    is_allowed = harness.run(*apart, "true", status=None).returncode == 0
    run = job.run("--paused", launcher=apart if is_allowed else ())
    job.ctl("start")
    run.do("launch 1")
    assert job.finish() == [1]
    assert "has finished" in job.ctl("stop", status=3).stderr


@pytest.mark.parametrize("verb", ["start", "stop", "dump"])
def test_a_recording_that_is_over_says_so(job, verb):
    job.run().finish()
    assert "has finished" in job.ctl(verb, status=3).stderr
    assert job.status()["state"] == "finished"
    job.run().kill()
    assert "was killed" in job.ctl(verb, status=3).stderr
    assert job.status()["state"] == "lost"
    assert not (job.path / "control").exists()


@pytest.mark.parametrize(
    "words, cause",
    [
        ("", "takes a recording, then"),
        ("pause", "start, stop or dump"),
        ("stop --for 1s", "only with start"),
        ("start --for 0", "above 0"),
        ("start --for 10", "units"),
        ("dump --json", "only with status"),
        ("status", "No such file"),
    ],
)
def test_bad_usage_is_refused(job, words, cause):
    assert cause in job.ctl(*words.split(), status=2).stderr
