"""`gpuprof record` as a wrapper: statuses, signals, the environment and job keys."""

import os
import signal
import time

import pytest
from harness import GPUPROF, Recording, gpuprof, record, run
from live import HARDSHIPS, finished, recording_of, remarks

PLAIN = (HARDSHIPS, "plain", "step", 5)


def test_streams_and_status_are_the_programs(tmp_path):
    script = "cat; echo error >&2; exit 42"
    result = record(tmp_path, "sh", "-c", script, options=["-q"], input="text", status=42).result
    assert (result.stdout, result.stderr) == ("text", "error\n")


def test_the_summary_counts_and_names_the_next_step(tmp_path):
    recording = record(tmp_path, *PLAIN)
    expected = f"gpuprof: recorded 5 ranges; next: gpuprof report {recording.path}\n"
    assert recording.result.stderr == expected


@pytest.mark.parametrize("ranges", [5, 12_000_000])
def test_a_source_that_gave_nothing_is_explained(tmp_path, ranges):
    result = record(tmp_path, *PLAIN[:-1], ranges, options=["--trace", "markers,OpenCL"]).result
    assert "no OpenCL" in result.stderr


def test_a_source_that_was_not_named_is_explained_only_if_it_is_broken(tmp_path):
    quiet = record(tmp_path, "true").result.stderr
    assert "were recorded" not in quiet and "gpuprof doctor" in quiet
    (tmp_path / "gone.icd").write_text("libgone.so\n")
    told = record(tmp_path, "true", env={"OCL_ICD_VENDORS": tmp_path}).result.stderr
    assert told.count("were recorded") == 1 and "no OpenCL" in told and "libgone.so" in told


@pytest.mark.parametrize(("command", "status"), [("/nonexistent", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_run_leaves_nothing(tmp_path, command, status):
    recording = record(tmp_path, command, status=status)
    assert f"cannot run {command}" in recording.result.stderr
    assert not recording.path.exists()


@pytest.mark.parametrize(
    "options",
    [["--nonsense"], ["--trace", "x"], ["--spool-limit", "1"], ["--job", ""], ["-o", "/proc/x"]],
)
def test_own_failures_exit_with_125(tmp_path, options):
    result = record(tmp_path, "echo", "ran", options=options, status=125).result
    assert result.stderr.startswith("gpuprof: ")
    assert not result.stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_signals_are_passed_on(tmp_path, number):
    with recording_of(tmp_path, HARDSHIPS, "pause", 10, 0) as (process, recording):
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == -number
    assert finished(recording) == {"before": 10}
    assert f"signal {int(number)}" in remarks(recording)["cut_short"]


def test_the_program_inherits_signals_and_descriptors_unchanged(tmp_path):
    script = "grep -E 'SigBlk|SigIgn' /proc/self/status; ls /proc/self/fd"
    assert record(tmp_path, "sh", "-c", script).result.stdout == run("sh", "-c", script).stdout


def test_preloads_are_added_to(tmp_path):
    outer = 'export LD_PRELOAD="$LD_PRELOAD:libm.so.6"; exec "$@"'
    command = (GPUPROF, "record", "-o", tmp_path / "r", "printenv", "LD_PRELOAD")
    preloads = run("sh", "-c", outer, "sh", *command).stdout
    assert "libm.so.6" in preloads
    assert "libgpuprof.so" in preloads


def test_the_default_name_has_the_command_and_the_key(tmp_path):
    gpuprof("record", *PLAIN, cwd=tmp_path, env={"SLURM_JOB_ID": 12, "SLURM_STEP_ID": 3})
    assert [path.name for path in tmp_path.iterdir()] == ["hardships-12.3.gpuprof"]


def test_ranks_of_one_job_share_a_recording(tmp_path):
    path = tmp_path / "job.gpuprof"

    def add_rank(rank):
        gpuprof("record", "-o", path, "--job", "a", *PLAIN, env={"RANK": rank, "WORLD_SIZE": 3})

    add_rank(0)
    add_rank(2)
    assert "1 of the job's 3 ranks: 1" in remarks(Recording(path))["ranks"]
    add_rank(1)
    recording = Recording(path)
    assert sorted(row["rank"] for row in recording.table("ranges")) == [0] * 5 + [1] * 5 + [2] * 5
    assert recording.check()["whole"]


def test_nothing_is_overwritten(tmp_path):
    recording = record(tmp_path, *PLAIN)
    assert "another job" in gpuprof("record", "-o", recording.path, "true", status=125).stderr
    assert "is no recording" in gpuprof("record", "-o", tmp_path, "true", status=125).stderr
    assert finished(recording) == {"step": 5}


def test_the_slower_clock_gives_the_same_events(tmp_path):
    recording = record(tmp_path, *PLAIN, env={"GPUPROF_CLOCK": "boottime"})
    (process,) = recording.table("processes")
    times = [row[end] for row in recording.table("ranges") for end in ("begin_ns", "end_ns")]
    times = [process["begin_ns"], *times, process["end_ns"]]
    assert (len(times), times) == (12, sorted(times))


def test_a_signal_for_the_whole_job_arrives_once(tmp_path):
    with recording_of(tmp_path, HARDSHIPS, "signals") as (process, _):
        process.stdout.readline()
        for send in (os.killpg, os.kill, os.killpg):
            time.sleep(0.2)  # for a second one to come, if it would
            send(process.pid, signal.SIGTERM)
            assert process.stdout.readline() == "term\n"
        time.sleep(0.2)
        process.stdin.close()
        assert not process.stdout.read()


@pytest.mark.parametrize(("options", "kind"), [([], "note"), (["--trace", "markers"], "source")])
def test_a_hook_that_another_tool_holds_is_remembered(tmp_path, options, kind):
    recording = record(tmp_path, *PLAIN, options=options, env={"NVTX_INJECTION64_PATH": "/other"})
    assert "another tool" in recording.result.stderr
    assert "another tool" in remarks(recording)[kind]
    assert recording.check()["whole"] == (kind == "note")


def test_a_second_run_in_one_slurm_step_is_noted(tmp_path):
    command = ("record", "-o", tmp_path / "r", *PLAIN)
    step = {"SLURM_JOB_ID": 12, "SLURM_STEP_ID": 0}
    assert "more than one run" not in gpuprof(*command, env=step).stderr
    assert "more than one run" in gpuprof(*command, env=step).stderr
    assert "more than one run" in remarks(Recording(tmp_path / "r"))["note"]
