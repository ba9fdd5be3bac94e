"""Samples and stacks in the tables, as folded stacks, and in timelines."""

import json

import pytest
from harness import ROOT as PROJECT
from harness import gpuprof, run
from sampled_scene import MULTIPLY, code, play, scene


@pytest.fixture(scope="module", name="recording")
def _recording(tmp_path_factory):
    return scene(tmp_path_factory.mktemp("scene"))


def export(recording, its_format, *options, **run_options):
    return gpuprof("export", recording.path, "--format", its_format, *options, **run_options)


def folded(recording, *options):
    lines = export(recording, "folded", "-o", "-", *options).stdout.splitlines()
    return {path: int(weight) for path, weight in (line.rsplit(" ", 1) for line in lines)}


def query(recording, sql, *options):
    return gpuprof("query", recording.path, sql, *options).stdout.splitlines()[1:]


def test_the_table_of_samples(recording):
    rows, kernel = recording.table("samples"), recording.table("kernels")[0]
    expected = {
        **{"kernel": "blend", "dispatch": 1, "correlation": kernel["correlation"], "count": 600},
        **{"offset": code().at(MULTIPLY), "file": str(code().folder / "kernels.cl"), "line": 5},
        **{"stall": "waitcnt", "issued": 0, "wave_count": 9, "instruction_type": "valu"},
        **{"execution_mask": -1, "active_lanes": 64, "group_x": 5, "group_y": 6, "group_z": 7},
        **{"time_ns": kernel["begin_ns"] + 1500, "inlined": None, "runtime": 0},
    }
    assert {column: rows[0][column] for column in expected} == expected
    assert rows[0]["instruction"].startswith("v_mul_f32") and rows[2]["inlined"] == "shift"
    assert (recording.path / "code" / str(rows[0]["code"])).exists()
    bare, of_runtime = rows[-2:]
    assert bare["kernel"] == "blend_more" and of_runtime["runtime"] == 1
    assert not any(bare[column] is not None for column in ("dispatch", "time_ns", "issued"))


def test_queries_join_stacks_and_take_filters(recording):
    joined = "select path, count(*) from {} join stacks using (stack) group by path"
    assert query(recording, joined.format("kernels")) == ["outer;left;leaf,1", "outer;right;leaf,2"]
    on_host = ["outer;left;leaf,3", "outer;left;outer,2"]
    assert query(recording, joined.format("host_samples")) == on_host
    assert query(recording, "select function, line from stacks where caller is null") == ["outer,1"]
    total = "select sum(count) from samples"
    assert query(recording, total, "--dispatch", 2) == ["200"]
    assert query(recording, total, "--kernel", "more") == ["60"]


def test_samples_go_with_the_range_that_launched_their_kernel(recording):
    sql = "select kernel, sum(count) from samples group by 1"
    assert query(recording, sql, "--range", "step") == ["blend,900"]


def test_a_window_leaves_samples_out(recording, tmp_path):
    export(recording, "csv", "-o", tmp_path, "--to", "1ns")
    for table in "samples", "host_samples", "stacks":
        assert len((tmp_path / f"{table}.csv").read_text().splitlines()) == 1
    for fold in "device", "kernels", "host":
        assert not folded(recording, "--fold", fold, "--to", "1ns")


def test_folded_stacks(recording):
    assert folded(recording) == {
        "outer;left;leaf;blend": 3000,
        "outer;right;leaf;blend": 1000,
        "outer;right;leaf;blend_more": 500,
    }
    assert folded(recording, "--fold", "kernels") == {
        "blend;kernels.cl:5": 700,
        "blend;shift;helper.h:2": 200,
        "blend_more;kernels.cl:37": 60,
        "[runtime]": 40,
    }
    on_host = {"worker;outer;left;leaf": 3000, "worker;outer;left;outer": 2000}
    assert folded(recording, "--fold", "host") == on_host


def test_the_default_fold_follows_the_recording_and_names_keep_the_format(tmp_path):
    script = "push", "# a;b\nc d", "push", "-", "kernel", "k 12", 7
    script += "function", "f", "sample", 16, 2
    plain = play(tmp_path, *script, options=())
    assert folded(plain) == {"#_a:b\\x0ac d;(other);k_12": 7}
    assert folded(play(tmp_path, *script, options=["--pc-sampling"])) == {"k_12;f;0x10": 2}
    refusal = export(plain, "folded", "--fold", "host", "-o", "-", status=2)
    assert "--host-sampling" in refusal.stderr
    assert "--fold is for" in export(plain, "chrome", "--fold", "host", "-o", "-", status=2).stderr


def test_perfetto_has_the_samples_on_their_thread(recording, tmp_path):
    export(recording, "perfetto", "-o", tmp_path / "trace")
    samples = """
        select ts, tid, thread.name, f.name, caller.name, m.name
        from perf_sample join thread using (utid)
        join stack_profile_callsite c on c.id = callsite_id
        join stack_profile_frame f on f.id = c.frame_id
        join stack_profile_mapping m on m.id = f.mapping
        join stack_profile_callsite p on p.id = c.parent_id
        join stack_profile_frame caller on caller.id = p.frame_id order by ts"""
    stacks = """
        select extract_arg(arg_set_id, 'debug.stack') from slice
        where category = 'kernel' order by ts"""
    tool = PROJECT / "tests" / "tools" / "perfetto-query"
    answer = run(tool, "--json", tmp_path / "trace", samples, stacks, env={"LD_PRELOAD": ""})
    shown, launches = json.loads(answer.stdout)["results"]
    assert shown == [
        [row["time_ns"], 77, "worker", row["function"], "left", str(code().library)]
        for row in recording.table("host_samples")
    ]
    assert launches == [["outer;left;leaf"], ["outer;right;leaf"], ["outer;right;leaf"]]


def test_chrome_has_them_as_instants_with_frames(recording):
    trace = json.loads(export(recording, "chrome", "-o", "-").stdout)

    def path(frame):
        known = trace["stackFrames"][str(frame)]
        return (path(known["parent"]) + ";" if "parent" in known else "") + known["name"]

    assert [(one["cat"], path(one["sf"])) for one in trace["traceEvents"] if "sf" in one] == [
        ("kernel", "outer;left;leaf"),
        *[("kernel", "outer;right;leaf")] * 2,
        *[("sample", "outer;left;leaf")] * 3,
        *[("sample", "outer;left;outer")] * 2,
    ]
