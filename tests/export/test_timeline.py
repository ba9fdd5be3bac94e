"""Both timeline formats, as the real Perfetto shows them."""

import random
from collections import Counter

import pytest
from harness import BUILD, ROOT, Recording, record
from scenes import HOSTILE_NAMES, SIGKILLED, origin, play, word
from viewer import Timeline, view

pytestmark = pytest.mark.parametrize("its_format", ["perfetto", "chrome"])

# Scenes put device work this far after their origin, which is after its launch on any machine.
LATER = 60 * 10**9


def at(begin, end):
    return f"begin={LATER + begin} end={LATER + end}"


def times(recording, slices):
    zero = origin(recording) + LATER
    return sorted((one.begin_ns - zero, one.end_ns - zero) for one in slices)


def test_a_track_for_each_thread_and_stream_with_details(tmp_path, its_format):
    script = f"""
        device 1 Big%20GPU uuid
        origin
        name first
        push step
          launch kernel _Z4axpyIfEvPT_i device=1 stream=7 grid=4096,2,1 block=128,1,1 \
registers=32 shared=64 scratch=0 {at(0, 1001)}
          thread
            name loader
            launch copy host_to_device device=1 stream=8 bytes=5000000000 pageable=1 {at(10, 20)}
          end
          call cudaFree arg=42
          return -3
          mark done library
        pop
        launch command map api=opencl stream=2 {at(5, 6)}
        launch wait barrier api=opencl stream=2 {at(6, 6)}
        name main
    """
    recording = play(tmp_path, script, ["--args"])
    timeline = view(recording, its_format)
    (kernel,), (copy,) = timeline.of("kernel"), timeline.of("copy")
    assert times(recording, [kernel, copy]) == [(0, 1001), (10, 20)]
    assert [(source.row, source.name, target.row) for source, target in timeline.flows] == [
        ("main", "launch", "cuda:1 stream 7 (Big GPU)"),
        ("main", "launch", "opencl:0 queue 2"),
        ("main", "launch", "opencl:0 queue 2"),
        ("loader", "copy", "cuda:1 stream 8 (Big GPU)"),
    ]
    assert kernel.name == "axpy<float>"
    assert kernel.details == {
        "correlation": timeline.flows[0][0].details["correlation"],
        "full_name": "void axpy<float>(float*, int)",
        "range": "step",
        "grid": "4096x2x1",
        "block": "128x1x1",
        "registers": 32,
        "shared_bytes": 64,
        "scratch_bytes": 0,
    }
    assert (copy.details["bytes"], copy.details["pageable"]) == (5000000000, 1)
    free = timeline.named("cudaFree")
    assert (free.depth, free.details["result"], free.details["arguments"]) == (1, -3, "value=42")
    assert timeline.named("done").details == {"domain": "library"}
    assert not timeline.of("problem") and not timeline.messages


def test_overlapping_kernels_and_graph_nodes_keep_their_times(tmp_path, its_format):
    # Close together, so that there is every kind of overlap, tie and empty interval.
    chance = random.Random(1)
    begins = [chance.randrange(300) for _ in range(400)]
    intervals = [(begin, begin + chance.choice([0, 1, 2, 5, 40])) for begin in begins]
    nodes = [(1000 + 10 * node, 1015 + 10 * node) for node in range(50)]
    script = "origin\n"
    script += "".join(f"launch kernel plain {at(*interval)}\n" for interval in intervals)
    for replay in 1, 2:
        script += f"call cudaGraphLaunch id={replay} graph=1\nreturn 0\n"
        for node, interval in enumerate(nodes):
            place = f"stream={replay} graph=3 node={node}"
            script += f"done kernel node id={replay} {place} {at(*interval)}\n"
    script += f"done kernel without_call {at(2000, 2001)}\n"
    script += "launch kernel before_its_launch begin=-5000 end=-4000\n"
    recording = play(tmp_path, script)
    timeline = view(recording, its_format)

    kernels = timeline.of("kernel")
    assert {one.depth for one in kernels} == {0}
    assert times(recording, [one for one in kernels if one.name == "plain"]) == sorted(intervals)
    assert times(recording, [one for one in kernels if one.name == "node"]) == sorted(2 * nodes)
    assert len({one.track for one in kernels if one.name == "node"}) == 4
    fans = Counter(id(source) for source, target in timeline.flows if target.name == "node")
    assert list(fans.values()) == [50, 50]
    assert len(timeline.flows) == len(kernels) - 1
    assert all(source.begin_ns < target.begin_ns for source, target in timeline.flows)
    moved = timeline.named("before_its_launch")
    assert moved.begin_ns - moved.details["shifted_ns"] == origin(recording) - 5000
    assert moved.end_ns - moved.begin_ns == 1000


def test_ranges_that_do_not_nest_and_hostile_names(tmp_path, its_format):
    script = f"""
        start 1 first
        start 2 second
        stop 1
        thread
          stop 2
        end
        push older A
        push newer B
        pop A
        pop B
        push ends_inside_a_call
        call crossing id=3
        pop
        return 0
        done kernel crossed id=3 {at(0, 1)}
        repeat 300
          push deep$
          mark at$
        end
        launch kernel deepest {at(1, 2)}
        repeat 300
          pop
        end
        push %
        pop
    """
    for text in map(word, HOSTILE_NAMES):
        script += f"thread\nname {text}\npush {text}\nlaunch kernel k {at(2, 3)}\npop\nend\n"
    timeline = view(play(tmp_path, script), its_format)
    assert len(timeline.of("range")) == 306 + len(HOSTILE_NAMES)
    for older, newer in ("first", "second"), ("older", "newer"):
        older, newer = timeline.named(older), timeline.named(newer)
        assert older.begin_ns < newer.begin_ns < older.end_ns < newer.end_ns
    assert [timeline.named(f"deep{depth}").depth for depth in range(250)] == list(range(250))
    assert timeline.named("(unnamed)").category == "range"
    for name in HOSTILE_NAMES.values():
        assert timeline.named(name).row.startswith(name[:15])
    owners = {one.details["range"] for one in timeline.of("kernel") if one.name == "k"}
    assert owners == set(HOSTILE_NAMES.values())


def test_forks_execs_and_ranks_are_separate_processes(tmp_path, its_format):
    work = f"push %s\nlaunch kernel k {at(0, 10)}\npop\n"
    script = f"{work % 'parent'}fork\n{work % 'child'}end\nexec\n{work % 'successor'}"
    for rank in 0, 1:
        recording = play(tmp_path, script, ["--job", "j"], env={"RANK": rank, "WORLD_SIZE": 2})
    timeline = view(recording, its_format)
    assert len(timeline.flows) == len({source.pid for source, _ in timeline.flows}) == 6
    assert all(source.pid == target.pid for source, target in timeline.flows)
    assert sorted((one.process[:7], one.name) for one in timeline.of("range")) == [
        (f"rank {rank}:", name) for rank in (0, 1) for name in ("child", "parent", "successor")
    ]


def test_a_killed_run_says_what_did_not_finish(tmp_path, its_format):
    script = """
        origin
        start 1 epoch
        push step
        push inner
        launch kernel finished begin=1000 end=2000
        launch kernel spinning
        launch kernel waiting
        launch copy fill stream=1 id=2
        fail copy fill stream=1 id=2
        lose 5
        sleep 2000000
        call cudaDeviceSynchronize
        kill
    """
    timeline = view(play(tmp_path, script, status=SIGKILLED), its_format)
    step, inner, call, epoch, spinning, waiting = (
        timeline.named(f"{name} (unfinished)")
        for name in ("step", "inner", "cudaDeviceSynchronize", "epoch", "spinning", "waiting")
    )
    assert [step.depth, inner.depth, call.depth] == [0, 1, 2]
    assert epoch.end_ns > call.begin_ns
    assert timeline.named("finished").end_ns <= spinning.begin_ns < call.begin_ns < spinning.end_ns
    for untimed in waiting, timeline.named("fill (failed)"):
        assert untimed.begin_ns == untimed.end_ns and ", not timed" in untimed.row
    assert len(timeline.flows) == 4
    problems = timeline.of("problem")
    assert [one.name[:7] for one in problems if one.row == "lost events"] == ["5 lost:"]
    reasons = [one.name for one in problems if one.process == "This recording is not whole"]
    assert len(reasons) == 2
    assert timeline.messages == "".join(f"gpuprof: not whole: {why}\n" for why in reasons)


def test_a_window_has_what_meets_it_and_no_loose_arrow(tmp_path, its_format):
    script = f"""
        push outer
        launch kernel old {at(0, 0)}
        launch kernel early {at(0, 2 * LATER)}
        mark from
        launch kernel inside {at(LATER, LATER + 1)}
        launch kernel after stream=5 {at(3 * LATER, 3 * LATER)}
        pop
    """
    recording = play(tmp_path, script)
    (process,) = recording.table("processes")
    (mark,) = [row for row in recording.table("ranges") if row["mark"]]
    window = "--from", f"{mark['begin_ns'] - process['begin_ns']}ns", "--to", "200s"
    timeline = Timeline(recording, its_format, *window)
    assert [one.name for one in timeline.slices if one.category != "kernel"] == [
        "outer",
        "from",
        "launch",
        "launch",
    ]
    assert {one.name for one in timeline.of("kernel")} == {"old", "early", "inside"}
    assert [target.name for _, target in timeline.flows] == ["inside"]


def test_a_real_opencl_program(tmp_path, its_format):
    recording = record(tmp_path, BUILD / "examples" / "opencl-demo")
    timeline = view(recording, its_format)
    work = [one for one in timeline.slices if " queue " in one.row]
    assert timeline.of("kernel") and timeline.of("copy") and len(timeline.flows) == len(work)


def test_a_real_pytorch_recording(its_format):
    timeline = view(Recording(ROOT / "tests/recordings/v1-train-step.gpuprof"), its_format)
    launched = sum(target.category == "kernel" for _, target in timeline.flows)
    assert launched == len(timeline.of("kernel")) > 100
