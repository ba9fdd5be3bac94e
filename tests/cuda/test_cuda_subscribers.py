"""What subscribers hear of CUDA: the H100's tapes, and stand-ins for sampling and counting."""

import os
import re
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from amd.rig import parse
from cuda.test_counting import MACHINE
from cuda.test_cupti_pc_sampling import SAMPLER
from cuda.test_replay import (
    COPIES,
    FIRST_LAUNCH,
    IDLE,
    KERNELS,
    LAST_WAIT,
    REPLAY,
    TAPES,
    TOUR,
    place,
    repeated_launch,
    with_lines,
    write_tape,
)
from cuda.test_sampling import START, STOP
from gpu.test_counters import counted
from gpu.test_libraries import ASKER, play
from gpu.test_pc_sampling import tally
from gpu.test_tour import columns, remarks
from harness import BUILD, program, record
from listening import CALLS, CODE, COPY, KERNEL, LISTENER, MARKERS, WORK, Listener

NVML = BUILD / "tests/lib/cuda-nvml"
ALL = CALLS["cuda"] | WORK | CODE
GRANTED, TAKEN, TOO_LATE = 0, 3, 4
CODE_OFFSET, SAMPLES_OF_A_PLACE = 1024, 9  # as in pc_sampling.c


def listen(folder, lines, interests=ALL, preloads=(LISTENER,), **more):
    listener = Listener(folder, interests)
    env = {**listener.env, "CUDA_TAPE": write_tape(folder, lines)}
    return play(folder, REPLAY, env=env, preloads=preloads, **more), listener


def ask(folder, *command, env, preloads=(ASKER,), **more):
    log = Path(tempfile.mkdtemp(dir=folder)) / "asked"
    folders = os.pathsep.join(map(str, filter(None, [NVML, env.get("LD_LIBRARY_PATH")])))
    env = {"STAND_IN_GPUS": "h", **env, "ASKER_LOG": log, "LD_LIBRARY_PATH": folders}
    result = play(folder, *command, env=env, preloads=preloads, **more)
    return result, parse(log.read_text()), log.read_text().splitlines()


def work_of(heard, work_class):
    return [work for work in heard["ended"] if work["class"] == work_class]


# ---- Calls and work ----


@pytest.mark.parametrize("tape", ["tour-12.tape", "tour-13.tape"])
@pytest.mark.parametrize("options", [None, [], ["--trace", "markers"], ["--paused"]], ids=str)
def test_every_call_and_all_work_is_heard(tmp_path, tape, options):
    lines = (TAPES / tape).read_text().splitlines()
    outcome, listener = listen(tmp_path, lines, options=options)
    heard = listener.heard()
    calls = [re.sub(r"_v\d{4,}$", "", line.split()[3]) for line in lines if line[:5] == "enter"]
    assert [call["name"] for call in heard["enter"]] == calls
    results = [int(line.split()[3]) for line in lines if line[:5] == "leave"]
    assert [call["result"] for call in heard["exit"]] == results
    assert [call["first"] for call in heard["enter"] if call["name"] == "cudaMemcpy"][0] >> 40
    kernels = [line.split()[2] for line in lines if re.match(r"record \d+ _", line)]
    assert [work["name"] for work in work_of(heard, KERNEL)] == kernels
    symbols = {symbol["id"]: symbol["name"] for symbol in heard["symbol"]}
    assert [symbols[work["symbol"]] for work in work_of(heard, KERNEL)] == kernels
    assert Counter(work["call"] for work in heard["ended"]) == {
        "cudaMemcpy": 3,
        "cudaMemcpyAsync": 1,
        "cudaMemset": 1,
        "cudaLaunchKernel": 3,
        "cuLaunchKernel": 1,
        "cudaGraphLaunch": 10,
    }
    gpu = next(device["node"] for device in heard["device"] if device["kind"] == 2)
    ends = [(work["source"], work["target"]) for work in work_of(heard, COPY)]
    assert ends[:4] == [(0, gpu), (0, gpu), (-1, gpu), (gpu, gpu)] and ends[-1] == (gpu, 0)
    spins = [work["end"] - work["begin"] for work in work_of(heard, KERNEL)[-2:]]
    assert spins == pytest.approx([3e6, 4e6], rel=0.01)
    if options is not None:
        verdict = outcome.check()
        recorded = verdict["events"]["kernels"], verdict["events"]["copies"]
        assert verdict["whole"] and recorded == ((0, 0) if options else (KERNELS, COPIES))


def test_the_recording_beside_it_has_the_same_work_and_no_more_calls(tmp_path):
    recording, listener = listen(tmp_path, TOUR, options=[])
    alone = record(tmp_path, REPLAY, env={"CUDA_TAPE": TAPES / "tour-13.tape"})
    for table, names in [("calls", ["name"]), ("kernels", ["symbol", "correlation", "range"])]:
        ours, theirs = (Counter(columns(each.table(table), *names)) for each in (recording, alone))
        assert ours == theirs
    heard = listener.heard()
    for table, work_class in ("kernels", KERNEL), ("copies", COPY):
        times = sorted(columns(work_of(heard, work_class), "begin", "end"))
        recorded = sorted(columns(recording.table(table), "begin_ns", "end_ns"))
        assert sum(times, ()) == pytest.approx(sum(recorded, ()), rel=0, abs=20000)
    sizes = columns(work_of(heard, COPY), "bytes"), columns(recording.table("copies"), "bytes")
    assert sorted(sizes[0]) == sorted(sizes[1])


def test_a_pause_takes_work_out_of_the_recording_alone(tmp_path):
    graphs = place("first replay")
    lines = [*TOUR[:FIRST_LAUNCH], *START, *TOUR[FIRST_LAUNCH:graphs], *STOP]
    lines += [*TOUR[graphs:IDLE], *START, *TOUR[IDLE:]]
    recording, listener = listen(tmp_path, lines, options=["--paused"])
    assert len(listener.heard()["ended"]) == KERNELS + COPIES
    kernels = sorted(recording.table("kernels"), key=lambda row: row["launch_ns"])
    names = [row["name"].split("(")[0] for row in kernels]
    assert names == ["void scale<float>", "through_driver", "spin", "spin"]
    assert len(recording.table("copies")) == 2 and recording.check()["whole"]


@pytest.mark.parametrize("interests, answer", [(MARKERS | CALLS["hip"], 0), (CALLS["cuda"], 39)])
def test_cupti_is_left_alone_unless_it_is_needed(tmp_path, interests, answer):
    result, _ = listen(tmp_path, with_lines(IDLE, "subscribe"), interests)
    assert f"the rival got {answer}\n" in result.stderr


def test_the_user_is_told_who_has_cupti(tmp_path):
    result, _ = listen(tmp_path, with_lines(0, "subscribe"))
    assert re.search("tools in the program do not see CUDA: .* holds CUPTI", result.stderr)


@pytest.mark.parametrize("options", [None, []], ids=str)
def test_a_subscriber_may_come_after_the_driver(tmp_path, options):
    lines = with_lines(IDLE, f"load-tool {LISTENER}")
    outcome, listener = listen(tmp_path, lines, preloads=(), options=options)
    calls = [work["call"] for work in listener.heard()["ended"]]
    assert calls == ["cudaLaunchKernel", "cudaLaunchKernel", "cudaMemcpy"]
    assert options is None or len(outcome.table("kernels")) == KERNELS


def test_a_kernel_that_runs_on_holds_back_only_its_own_cause(tmp_path):
    second_ends = TOUR[place("^done 17 ")]
    tape = write_tape(tmp_path, [*TOUR[:LAST_WAIT], second_ends, "flush-news", "kill"])
    _, heard, _ = ask(tmp_path, REPLAY, env={"CUDA_TAPE": tape}, status=-9)
    assert len(heard["kernel"]) == KERNELS - 1 and heard["kernel"][-1]["name"] == "_Z4spinmPm"
    last = heard["kernel"][-1]["cause"]
    assert set(range(1, last + 1)) - {row["cause"] for row in heard["retired"]} == {last - 1}


@pytest.mark.parametrize("lines", [TOUR[:LAST_WAIT], with_lines(IDLE, "take-buffers")], ids=len)
def test_kernels_without_times_still_end(tmp_path, lines):
    _, listener = listen(tmp_path, lines)
    times = [bool(work["end"]) for work in work_of(listener.heard(), KERNEL)]
    assert times == [True] * (KERNELS - 2) + [False] * 2


def test_a_record_that_comes_after_its_cause_has_retired_gets_another(tmp_path):
    copy = [TOUR[place("^record 18 ")], TOUR[place("^done 18 ")]]
    lines = [line for line in TOUR if line not in copy]
    lines += ["flush-news", *copy]
    _, listener = listen(tmp_path, lines)
    assert columns(listener.heard()["ended"][-1:], "bytes", "call") == [(1000, None)]


def test_work_that_the_device_puts_before_its_launch_is_moved(tmp_path):
    lines = with_lines(IDLE, "skew 50")
    lines.insert(FIRST_LAUNCH, "sleep 60")
    *earlier, one, other = work_of(listen(tmp_path, lines)[1].heard(), KERNEL)
    assert earlier[-1]["begin"] < one["begin"] < other["begin"]
    assert one["end"] - one["begin"] == pytest.approx(3e6, rel=0.01)


def test_a_forked_child_repeats_nothing(tmp_path):
    tape = write_tape(tmp_path, [*TOUR, "fork"])
    _, heard, _ = ask(tmp_path, REPLAY, env={"CUDA_TAPE": tape})
    assert (len(heard["kernel"]), len(heard["copy"])) == (KERNELS, COPIES)


def test_launches_fill_many_buffers(tmp_path):
    _, listener = listen(tmp_path, repeated_launch(3000), WORK)
    kernels = listener.heard()["ended"]
    assert len({work["cause"] for work in kernels if work["end"]}) == len(kernels) == 3000


# ---- Devices ----


def uuid(number):
    text = bytes((number + 0x11 * i) % 256 for i in range(16)).hex()
    return "GPU-" + "-".join([text[:8], text[8:12], text[12:16], text[16:20], text[20:]])


@pytest.mark.parametrize(
    "gpus, env, listed",
    [
        ("ha", {}, [0, 1]),
        ("hhh", {"CUDA_VISIBLE_DEVICES": "2,0,7,1"}, [2, 0]),
        ("hh", {"CUDA_VISIBLE_DEVICES": ""}, []),
        ("ah", {"CUDA_VISIBLE_DEVICES": "0"}, [0, 1]),  # which is the faster?
        ("ah", {"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}, [1]),
        ("ah", {"CUDA_VISIBLE_DEVICES": uuid(1)[:10]}, [1]),
        ("hm", {}, [0, 9, 17]),
        ("hm", {"CUDA_VISIBLE_DEVICES": "MIG" + uuid(17)[3:]}, [17]),
    ],
)
def test_devices_are_listed_without_cuda(tmp_path, gpus, env, listed):
    _, heard, _ = ask(tmp_path, "true", env={"STAND_IN_GPUS": gpus, **env})
    facts = {"h": ("sm_90", 132, 65536), "a": ("sm_80", 108, 65536), "m": ("sm_90", 0, 0)}
    assert columns(heard["gpu"], "identity", "architecture", "units", "interval") == [
        (uuid(number), *facts[gpus[number % 8]]) for number in listed
    ]


# ---- Samples ----

PLACES = {"_Z5scaleIfEvPT_S0_": 3, "_Z14through_driverv": 1, "_Z8in_graphv": 2, "_Z4spinmPm": 50}


def sampled_tour():
    """Each kernel has a module, which is loaded inside its first launch."""
    lines, launch, modules = [*TOUR[:5], "pc create 1", "current 1"], 0, []
    for line in TOUR[5:]:
        words = line.split()
        launch = words[4] if words[0] == "enter" else launch
        if words[0] == "record" and words[2] in PLACES:
            if words[2] not in modules:
                modules.append(words[2])
                lines.append(f"pc elf {len(modules)} {words[2]}")
            lines.append(f"pc run 1 {words[2]} {PLACES[words[2]]} {launch}")
        lines.append(line)
    return lines


def sample(folder, lines, env=None, preloads=(SAMPLER, ASKER), **more):
    env = {"CUDA_TAPE": write_tape(folder, lines), "ASKER_SAMPLES": 1, **(env or {})}
    return ask(folder, REPLAY, env=env, preloads=preloads, **more)


def samples_by(heard, key):
    counts = Counter()
    for row in heard["sample"]:
        counts[row[key]] += row["count"]
    return counts


@pytest.mark.parametrize(
    "ending, env",
    [([], {}), (["pc unload 4", "pc destroy 1"], {}), (["sleep 250"], {"PC_DELAY_MS": 120})],
    ids=str,
)
def test_each_sample_names_its_dispatch_and_its_code(tmp_path, ending, env):
    lines = [*sampled_tour(), "pc runtime 7", "pc drop 11", *ending]
    _, heard, log = sample(tmp_path, lines, env)
    kernels = {row["dispatch"]: row for row in heard["kernel"]}
    single = [row for row in kernels.values() if not row["late"]]
    own = {row["dispatch"]: PLACES[row["name"]] * SAMPLES_OF_A_PLACE for row in single}
    assert len(own) == 4 and samples_by(heard, "dispatch") == {**own, 0: 6 * 2 * 9 + 7}  # twins
    assert sum(row["count"] for row in heard["lost"]) == 11
    codes = {row["name"]: row["code"] for row in kernels.values()}
    assert list(codes.values()) == [row["code"] for row in heard["loaded"]] == [1, 2, 3, 4]
    for row in heard["sample"]:
        assert row["code"] == codes.get(row["name"], 0)
    scale = [row for row in heard["sample"] if row["dispatch"] == 1]
    assert {row["address"] for row in scale} == {CODE_OFFSET + 16 * i for i in range(3)}
    assert samples_by({"sample": scale}, "stall") == {"memory_dependency": 15, "novelty": 3, "-": 9}
    for dispatch in own:
        last = max(n for n, line in enumerate(log) if f" dispatch={dispatch} " in line)
        assert last < log.index(f"retired cause={kernels[dispatch]['cause']}")
        assert last < log.index(f"unloaded code={kernels[dispatch]['code']}")
    assert sorted(row["code"] for row in heard["unloaded"]) == [1, 2, 3, 4]


def test_a_graphs_kernel_has_its_samples_if_it_has_no_twin(tmp_path):
    twins = r"(record|done) (8|9|13|14) "
    lines = [line for line in sampled_tour() if not re.match(twins, line)]
    _, heard, _ = sample(tmp_path, lines)
    nodes = [row["dispatch"] for row in heard["kernel"] if row["late"]]
    assert [samples_by(heard, "dispatch")[node] for node in nodes] == [3 * 2 * 9] * 2


def test_a_graphs_samples_do_not_go_to_the_next_launch(tmp_path):
    """As they would come if CUPTI did not serialise graphs."""
    lines = [line for line in sampled_tour() if not line.startswith("pc run 1 _Z8in_graphv")]
    spin = next(line for line in lines if line.startswith("pc run 1 _Z4spinmPm"))
    launch = spin.split()[-1]
    lines[lines.index(spin) : 0] = [f"pc run 1 {name} 1 {launch}" for name in ("_Z8in_graphv", "f")]
    _, heard, _ = sample(tmp_path, lines)
    tied = {(row["name"], row["dispatch"] > 0) for row in heard["sample"]}
    assert ("_Z8in_graphv", False) in tied and ("_Z8in_graphv", True) not in tied
    assert ("-", True) in tied  # a function that the kernel calls


def test_samples_that_cupti_names_after_an_unloaded_kernel_go_to_their_own(tmp_path):
    lines = [line.replace("pc run 1 _Z4spinmPm", "pc run 1 gone") for line in sampled_tour()]
    lines[lines.index("current 1") + 1 : 0] = ["pc elf 7 gone", "pc unload 7"]
    recording, heard, _ = sample(tmp_path, lines, options=["--pc-sampling"])
    spins = {row["dispatch"]: row["code"] for row in heard["kernel"] if "spin" in row["name"]}
    own = [row for row in heard["sample"] if row["dispatch"] in spins]
    assert {(row["dispatch"], row["code"]) for row in own} == set(spins.items())
    assert sum(row["count"] for row in own) == 2 * 50 * SAMPLES_OF_A_PLACE
    assert tally(recording, "kernel")["spin(unsigned long, unsigned long*)"] == 900


def test_no_other_thread_fetches_samples_during_a_launch(tmp_path):
    lines = sampled_tour()
    lines[lines.index(TOUR[place("^record 17 ")]) : 0] = [
        "pc launching 1",
        "flush-news",
        "pc launching 0",
    ]
    _, heard, _ = sample(tmp_path, lines)
    spins = [row["dispatch"] for row in heard["kernel"] if row["name"] == "_Z4spinmPm"]
    assert [samples_by(heard, "dispatch")[spin] for spin in spins] == [50 * SAMPLES_OF_A_PLACE] * 2


def test_a_flush_that_meets_a_periodic_one_retires_sampled_launches(tmp_path):
    lines = sampled_tour()
    lines.insert(lines.index(TOUR[place("^done 16 ")]), "slow-flush 100")
    lines[lines.index(TOUR[place("^done 17 ")]) + 1 :] = ["flush-news", "kill"]
    _, heard, _ = sample(tmp_path, lines, status=-9)
    assert len(heard["kernel"]) == KERNELS
    assert {row["cause"] for row in heard["kernel"]} <= {row["cause"] for row in heard["retired"]}


def test_a_recording_shares_the_serialised_samples_outside_its_pauses(tmp_path):
    lines = sampled_tour()
    lines[lines.index(TOUR[IDLE]) : 0] = START
    options = "--pc-sampling", "--pc-sampling-interval=4096cycles", "--paused"
    recording, heard, _ = sample(tmp_path, lines, options=options)
    assert columns(heard["gpu"], "interval", "refusal") == [(4096, GRANTED)]
    assert samples_by(heard, "name").total() == (3 + 1 + 6 * 2 + 2 * 50) * SAMPLES_OF_A_PLACE
    assert tally(recording, "kernel") == {"spin(unsigned long, unsigned long*)": 900}
    assert recording.check()["whole"] and "one at a time" in remarks(recording)


def test_a_slow_subscriber_does_not_cost_the_recording_its_times(tmp_path):
    lines = [line.replace("S0_ 3 ", "S0_ 60000 ") for line in sampled_tour()]
    lines.insert(lines.index(TOUR[IDLE]), "sleep 300")
    recording, _, _ = sample(tmp_path, [*lines, "_exit"], {"ASKER_NAP_MS": 50}, options=[])
    assert [bool(row["end_ns"]) for row in recording.table("kernels")] == [True] * KERNELS


def test_it_is_too_late_once_the_recording_samples_continuously(tmp_path):
    lines = [*sampled_tour(), f"load-tool {ASKER}"]
    recording, heard, _ = sample(tmp_path, lines, preloads=[SAMPLER], options=["--pc-sampling"])
    assert columns(heard["gpu"], "refusal") == [(TOO_LATE,)] and tally(recording, "kernel")


def test_samples_are_refused_beside_a_recordings_counters(tmp_path):
    env = {**MACHINE, "ASKER_SAMPLES": 1}
    _, heard, _ = ask(tmp_path, "true", env=env, options=["--counters", "waves"])
    assert columns(heard["gpu"], "refusal") == [(TAKEN,)]


def test_a_refusal_to_sample_has_its_remedy_and_leaves_the_work(tmp_path):
    result, heard, _ = sample(tmp_path, sampled_tour(), {"PC_REFUSAL": 35})
    assert "NVreg_RestrictProfilingToAdminUsers" in result.stderr
    assert len(heard["kernel"]) == KERNELS and not heard["sample"]


# ---- Counters: the stand-in's kernels have a warp and 12 instructions for each block ----

WARPS, INSTRUCTIONS = "smsp__warps_launched.sum", "sm__inst_executed.sum"


def count(folder, scene, sets, env=None, **more):
    env = {**MACHINE, "ASKER_COUNTERS": sets, **(env or {})}
    command = program("cuda-counted-stand-in"), *scene.split()
    outcome, heard, _ = ask(folder, *command, env=env, **more)
    return outcome, sorted(heard["kernel"], key=lambda row: row["dispatch"])


@pytest.mark.parametrize(
    "options", [None, [], ["--paused"], ["--counters", "waves"], ["--trace", "markers"]], ids=str
)
def test_each_kernel_has_the_counters_that_were_asked_for(tmp_path, options):
    sets = f"{INSTRUCTIONS};{WARPS},{INSTRUCTIONS};"
    recording, kernels = count(tmp_path, "launches 6", sets, options=options)
    ran = [row for row in kernels if row["begin"]]
    assert (len(kernels), len(ran)) == (30, 29)  # one launch fails
    for row in ran:
        blocks = row["items"] // 32
        expected = [(12 * blocks, 0), (blocks, 12 * blocks), (0, 0)][(row["dispatch"] - 1) % 3]
        assert (row["first"], row["second"], row["reason"]) == (*expected, "-")
        assert row["registers"] == 20 and row["stream"]
    if options is not None:
        assert recording.check()["whole"], remarks(recording)
        is_empty = "--paused" in options or "--trace" in options
        recorded = [row["grid_x"] for row in recording.table("kernels") if row["end_ns"]]
        assert sorted(recorded) == ([] if is_empty else sorted(row["items"] for row in ran))
    if "--counters" in (options or []):
        assert all(row["waves"] * 32 == row["grid_x"] for row in counted(recording))


@pytest.mark.parametrize("options", [None, ["--counters", "waves"]], ids=str)
def test_a_graphs_kernels_are_counted_only_beside_a_recording_that_counts(tmp_path, options):
    outcome, kernels = count(tmp_path, "graphs", f"{WARPS},{INSTRUCTIONS}", options=options)
    assert "neither traced nor replayed" not in (outcome.result if options else outcome).stderr
    assert len(kernels) == 16 and all(row["begin"] for row in kernels)
    for row in kernels:
        blocks = row["items"] // 32
        if row["name"] == "plain" or options:  # the counters stay as they were for `plain`
            assert (row["first"], row["second"], row["reason"]) == (blocks, 12 * blocks, "-")
        else:
            assert row["first"] == row["second"] == "nan" and "in_a_graph" in row["reason"]


def test_the_counters_do_not_change_during_a_capture(tmp_path):
    options = "--counters", "waves", "--counters-kernel", "beside_capture"
    _, kernels = count(tmp_path, "gaps", INSTRUCTIONS, options=options)
    assert [row["first"] for row in kernels if row["name"] == "plain"] == [12, 72]


@pytest.mark.parametrize("function", ["cuptiProfilerInitialize", "cuptiRangeProfilerStart"])
def test_a_refusal_to_count_is_each_kernels_reason(tmp_path, function):
    refusal = {"STAND_IN_REFUSAL": f"{function} 35"}
    recording, kernels = count(tmp_path, "contexts", WARPS, refusal, options=[])
    assert len(kernels) == 6 and all(row["begin"] for row in kernels)
    assert all(row["first"] == "nan" and "no_permission" in row["reason"] for row in kernels)
    assert recording.check()["whole"] and "ERR_NVGPUCTRPERM" in remarks(recording)


def test_counters_are_refused_beside_samples(tmp_path):
    _, heard, _ = sample(tmp_path, sampled_tour(), {"ASKER_COUNTERS": WARPS})
    assert {row["reason"] for row in heard["kernel"]} == {
        "CUPTI_cannot_count_kernels_beside_PC_sampling"
    }
