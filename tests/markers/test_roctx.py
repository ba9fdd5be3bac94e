"""Our rocTX library: alone, recorded, and in place of AMD's."""

import os

import pytest
from harness import program, record, run

NEST_ANSWERS = [-1, 0, 1, 1, 2, -1, 0, 0, 1, 0, -1]
OURS = ["roctx-c", "roctx-cxx"]
AMDS = ["roctx-amd-rpath", "roctx-amd-runpath", "roctx-amd-wheel", "roctx-amd-sdk"]


def numbers(result):
    return [int(line) for line in result.stdout.split()]


@pytest.mark.parametrize("name", OURS)
def test_levels_and_ids_need_no_profiler(name):
    assert numbers(run(program(name), "nest")) == NEST_ANSWERS


@pytest.mark.parametrize("name", AMDS)
def test_stand_ins_are_what_the_program_finds_by_itself(name):
    assert set(numbers(run(program(name), "nest"))) == {77}


@pytest.mark.parametrize("name", OURS + AMDS)
def test_ranges_are_recorded_whichever_library_was_linked(tmp_path, name):
    recording = record(tmp_path, program(name), "nest")
    assert numbers(recording.result) == NEST_ANSWERS
    assert recording.check()["whole"]

    rows = recording.table("ranges")
    ranges = {row["name"]: row for row in rows}
    assert len(rows) == 6
    assert not any(row["unfinished"] for row in rows)
    assert [ranges[name]["depth"] for name in ("outer", "inner", "other thread")] == [0, 1, 0]
    assert ranges["other thread"]["tid"] != ranges["outer"]["tid"] == ranges["first"]["tid"]
    assert ranges["instant"]["begin_ns"] == ranges["instant"]["end_ns"]
    begins = ["outer", "inner", "instant", "first", "second", "other thread"]
    ends = ["first", "other thread", "inner", "outer", "second"]
    times = [ranges[name]["begin_ns"] for name in begins]
    times += [ranges[name]["end_ns"] for name in ends]
    assert times == sorted(times)


def test_a_range_spans_push_to_pop_on_the_boot_clock(tmp_path):
    recording = record(tmp_path, program("roctx-c"), "timed")
    before, inside, after = numbers(recording.result)
    (row,) = recording.table("ranges")
    assert before < row["begin_ns"] < inside < row["end_ns"] < after


def test_amds_tracer_gets_its_callbacks_with_or_without_us(tmp_path):
    expected = [
        "version 4.1",
        "6 0 mark 0",
        "6 1 push 0",
        "6 2 - 0",
        "6 2 - 0",
        "6 3 start 1",
        "6 4 - 1",
    ]
    assert run(program("roctx-tracer")).stdout.splitlines() == expected
    recording = record(tmp_path, program("roctx-tracer"))
    assert recording.result.stdout.splitlines() == expected
    names = sorted(row["name"] for row in recording.table("ranges"))
    assert names == ["after", "before", "mark", "push", "start"]


@pytest.mark.parametrize(
    "given, kept",
    [
        pytest.param([], None, id="null"),
        pytest.param([""], None, id="empty"),
        pytest.param(['a,"b"\n\\%s%n é😀'], 'a,"b"\n\\%s%n é😀', id="syntax"),
        pytest.param(["x" * 100_000], "x" * 16384, id="long"),
    ],
)
def test_any_text_is_kept(tmp_path, given, kept):
    recording = record(tmp_path, program("roctx-c"), "named", *given)
    assert [row["name"] for row in recording.table("ranges")] == [kept] * 3


def test_bytes_that_are_not_text_spoil_nothing_around_them(tmp_path):
    name = os.fsdecode(b"<" + bytes(range(1, 256)) + b">")
    recording = record(tmp_path, program("roctx-c"), "named", name)
    names = [row["name"] for row in recording.table("ranges")]
    assert names == [names[0]] * 3
    assert names[0].startswith("<") and names[0].endswith(">") and "@ABC" in names[0]


def test_a_million_names_from_one_buffer(tmp_path):
    count = 1_000_000
    recording = record(tmp_path, program("roctx-c"), "reuse", count)
    assert recording.check()["whole"]
    assert [row["name"] for row in recording.table("ranges")] == [f"step {i}" for i in range(count)]


def test_markers_can_be_left_out(tmp_path):
    recording = record(tmp_path, program("roctx-c"), "nest", options=["--trace", "opencl"])
    assert numbers(recording.result) == NEST_ANSWERS
    assert recording.table("ranges") == []
