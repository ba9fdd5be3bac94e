"""Calls and their arguments, and that the program sees no difference."""

import re

import pytest
from harness import BUILD, record, run
from pocl import USER, assert_every_launch_is_timed, environment, record_scene, run_scene, work_of

EVERYTHING = ["--api", "all", "--args"]


@pytest.mark.parametrize("options", [[], EVERYTHING])
@pytest.mark.parametrize("scene, quirks", [("visible", None), ("switched", "switch")])
def test_the_profiling_flag_is_hidden(tmp_path, scene, quirks, options):
    recording = record_scene(tmp_path, scene, quirks, options=options)
    expected = run_scene(scene, quirks).stdout
    assert "&end, NULL) = -7" in expected and "&end, NULL) = 0" in expected
    assert recording.result.stdout == expected
    assert_every_launch_is_timed(recording)


def test_refused_calls_keep_their_errors_and_launch_nothing(tmp_path):
    recording = record_scene(tmp_path, "refused", options=EVERYTHING)
    expected = run_scene("refused").stdout
    assert recording.result.stdout == expected
    assert work_of(recording) == [] and recording.check()["whole"]
    errors = [(row["name"], row["result"]) for row in recording.table("calls") if row["result"]]
    returned = re.findall(r"^(cl\w+)\(.* = (-\d+)$", expected, re.MULTILINE)
    assert errors[: len(returned)] == [(name, int(status)) for name, status in returned]
    # The program did not ask for the status of these two.
    assert {("clEnqueueMapBuffer", -30), ("clCreateKernel", -46)} < set(errors)


def test_by_default_only_calls_that_launch_wait_allocate_or_build(tmp_path):
    calls = record_scene(tmp_path, "failed").table("calls")
    assert {row["name"] for row in calls} == {
        "clBuildProgram",
        "clCreateBuffer",
        "clCreateProgramWithSource",
        "clEnqueueNDRangeKernel",
        "clFinish",
    }
    assert {(row["api"], row["args"]) for row in calls} == {("opencl", None)}


def test_api_all_has_every_function_that_the_program_calls(tmp_path):
    """The dynamic linker says which those are, as it binds each on its first call."""
    env = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": tmp_path / "bound"}
    recording = record_scene(tmp_path, "commands timed", env=env, options=EVERYTHING)
    log = "".join(path.read_text() for path in tmp_path.glob("bound.*"))
    called = set(re.findall(rf"file \S*{USER.name} .*libOpenCL.* symbol `(\w+)'", log))
    assert len(called) > 40
    assert {row["name"] for row in recording.table("calls")} == called


def test_arguments_are_the_programs_own(tmp_path):
    calls = record_scene(tmp_path, "commands", options=EVERYTHING).table("calls")
    (write,) = [row for row in calls if row["name"] == "clEnqueueWriteBuffer"]
    arguments = dict(pair.split("=") for pair in write["args"].split(", "))
    names = "command_queue buffer blocking_write offset size ptr num_events_in_wait_list"
    assert list(arguments) == [*names.split(), "event_wait_list", "event"]
    assert (arguments["blocking_write"], arguments["size"]) == ("1", "100")
    assert arguments["event"] == arguments["event_wait_list"] != arguments["ptr"]


def test_every_function_of_the_loader_has_a_wrapper():
    loader = re.search(r"libOpenCL\S* => (\S+)", run("ldd", USER).stdout)[1]
    exported = set(re.findall(r" T (cl\w+)", run("nm", "-D", loader).stdout))
    wrappers = (BUILD / "src/backends/opencl/wrappers.c").read_text()
    assert len(exported) > 100
    assert exported <= set(re.findall(r"offsetof\(cl_icd_dispatch, (\w+)\)", wrappers))


def test_the_layer_does_nothing_outside_a_recording_or_when_left_out(tmp_path):
    expected = run_scene("visible").stdout
    env = environment(env={"OPENCL_LAYERS": BUILD / "lib/gpuprof/libgpuprof-opencl.so"})
    assert run(USER, "visible", env=env).stdout == expected
    recording = record(tmp_path, USER, "visible", options=["--trace", "markers"], env=env)
    assert recording.result.stdout == expected and recording.table("calls") == []
