"""rocprof-sys-run, with its traces loaded into the real Perfetto."""

import json
import re

import pytest
from amd import rig
from harness import BUILD, ROOT, program, run
from opencl import pocl

SYS_RUN = BUILD / "lib/gpuprof/rocm/bin/rocprof-sys-run"
USUAL = (
    "--roctracer-hip-api --roctracer-hip-activity --trace-buffer-size=3221225"
    " --trace-fill-policy ring_buffer"
).split()


def slices(path):
    """By category. The tool fails if Perfetto finds a fault."""
    queries = "select category, count(*) from slice group by 1", "select 1 from slice where dur < 0"
    tool = ROOT / "tests/tools/perfetto-query"
    answer = run(tool, "--json", path, *queries, env={"LD_PRELOAD": ""})
    counts, unended = json.loads(answer.stdout)["results"]
    assert not unended
    return {category: count for category, count in counts if category != "about"}


def paced(folder, *options, words="launch launch", env=None):
    command = program("opencl-paced"), *words.split()
    env = pocl.environment(env={"TMPDIR": folder, **(env or {})})
    return run(SYS_RUN, *options, "--", *command, env=env, cwd=folder)


def test_a_hip_program_with_the_usual_flags(tmp_path):
    _, log = rig.run(
        tmp_path, SYS_RUN, *USUAL, "--", rig.program("hip-workload", "6.3"), cwd=tmp_path
    )
    (trace,) = tmp_path.glob("rocprofsys-hip-workload-6.3-output/*/*")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d_\d\d\.\d\d", trace.parent.name)
    assert re.fullmatch(r"perfetto-trace-\d+\.proto", trace.name)
    found = slices(trace)
    assert found["kernel"] == len(log.kernels) and found["call"] and found["range"]


@pytest.mark.parametrize(
    "options, categories",
    [
        ("--roctracer-hip-api false", {"kernel", "range"}),
        ("--roctracer-hip-activity=OFF", {"call", "range"}),
        ("--trace-duration 100", {"call", "kernel", "range"}),
    ],
)
def test_parts_can_be_left_out(tmp_path, options, categories):
    paced(tmp_path, *options.split())
    (trace,) = tmp_path.rglob("*.proto")
    assert set(slices(trace)) == categories


def test_an_empty_trace_is_pointed_out(tmp_path):
    assert "no events" in paced(tmp_path, "--trace-wait", "100").stderr


def test_the_name_follows_flags_and_variables_and_nothing_else_is_left(tmp_path):
    env = {"ROCPROFSYS_TIME_OUTPUT": "no", "RANK": 3, "WORLD_SIZE": 4}
    paced(tmp_path, "-o", "a b/c", "run-", "--trace-file", "t.pftrace", env=env)
    left = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert left == [tmp_path / "a b/c/run-t-3.pftrace"]
    assert slices(left[0])["kernel"] == 2


def test_keys_are_filled_in_and_an_earlier_trace_is_mentioned(tmp_path):
    env = {"ROCPROFSYS_TIME_OUTPUT": "no", "RANK": 3, "WORLD_SIZE": 4}
    said = [paced(tmp_path, "-o", "out", "%tag%/%size%-", env=env).stderr for _ in range(2)]
    assert (tmp_path / "out/opencl-paced/4-perfetto-trace-3.proto").exists()
    assert ["earlier run" in text for text in said] == [False, True]


def test_a_variable_that_is_not_read_gets_a_warning(tmp_path):
    env = dict.fromkeys(("ROCPROFSYS_TRACE", "ROCPROFSYS_TRAC", "ROCPROFSYS_USE_SAMPLING"), "on")
    said = run(SYS_RUN, "true", env=env, cwd=tmp_path).stderr
    assert set(re.findall(r"ROCPROFSYS_(\w+) is ignored", said)) == {"TRAC", "USE_SAMPLING"}


@pytest.mark.parametrize("policy, fate", [("discard", "discarded"), ("ring_buffer", "overwritten")])
def test_the_size_caps_the_trace_and_the_rest_is_counted(tmp_path, policy, fate):
    """The ring drops some while the program runs, and more must go for the trace to fit."""
    command = program("endurance-stepper"), tmp_path / "counts", 1, 5000, "noise=200"
    options = "--trace-buffer-size", 64, "--trace-fill-policy", policy
    said = run(SYS_RUN, *options, "--", *command, cwd=tmp_path).stderr
    dropped, kept = map(int, re.search(rf"(\d+) events were {fate} .* (\d+)\n", said).groups())
    (trace,) = [path.read_bytes() for path in tmp_path.rglob("*.proto")]
    assert 56 << 10 < len(trace) <= 64 << 10 and f"{dropped} events were".encode() in trace
    steps = sorted(int(step) for step in re.findall(rb"0 (\d+) [0-o]{200}", trace))
    first = 1 if policy == "discard" else 5002 - kept
    assert steps == list(range(first, first + kept - 1)) and dropped + kept == 5001


def test_a_death_promises_no_snapshot_of_a_recording_that_is_removed(tmp_path):
    said = run(SYS_RUN, *USUAL, "--", "sh", "-c", "kill $$", status=-15, cwd=tmp_path).stderr
    assert "snapshot" not in said


def test_arguments_and_status_are_the_programs(tmp_path):
    words = ["a b", "'\"$HOME`x`", "--trace", ""]
    script = 'printf "%s\\n" "$@"; exit 3'
    result = run(SYS_RUN, "--", "sh", "-c", script, "sh", *words, status=3, cwd=tmp_path)
    assert result.stdout.split("\n")[:-1] == words


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--sample", "--sample is not supported"),
        ("--trace-fill-policy fill", "discard or ring_buffer"),
        ("--trace-buffer-size=big", "whole number"),
        ("--use-pid maybe", "--use-pid takes"),
        ("--trace-wait", "needs a value"),
    ],
)
def test_a_bad_option_is_refused_before_the_program_runs(tmp_path, options, cause):
    result = run(SYS_RUN, *options.split(), "--", "touch", "ran", status=1, cwd=tmp_path)
    assert cause in result.stderr and not list(tmp_path.iterdir())
