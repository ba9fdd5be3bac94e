"""Recordings with exact times, made by importing generated traces."""

import json
import random
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import ROOT, gpuprof, record
from report.jobs import Job

RELEASED = ROOT / "tests/recordings"
CATEGORIES = {"Memcpy": "gpu_memcpy", "cuda": "cuda_runtime", "step": "user_annotation"}


@pytest.fixture
def made(tmp_path):
    """A recording with these durations in us, by name. A name's start says its kind."""

    def make(rows, device="NVIDIA H100"):
        events, now = [], 1000
        for name, lengths in rows.items():
            category = next((c for s, c in CATEGORIES.items() if name.startswith(s)), "kernel")
            for length in lengths:
                events.append(
                    dict(ph="X", cat=category, name=name, pid=7, tid=7, ts=round(now, 3))
                    | dict(dur=round(length, 3), args={"device": 0, "stream": 7})
                )
                now += length + 1
        trace = {"deviceProperties": [{"id": 0, "name": device}], "traceEvents": events}
        return imported(tmp_path, "trace.json", json.dumps({"schemaVersion": 1, **trace}))

    return make


def imported(tmp_path, name, text):
    folder = Path(tempfile.mkdtemp(dir=tmp_path))
    (folder / name).write_text(text)
    gpuprof("import", folder / name, "-o", folder / "run.gpuprof")
    return folder / "run.gpuprof"


def diff(*arguments, fails=False, percent=5):
    """The rows by name, and the other members."""
    result = gpuprof("diff", *arguments, "--fail-above", percent, "-f", "json", status=int(fails))
    whole = json.loads(result.stdout)
    kinds = ("counters", "ranges", "calls", "commands", "copies", "kernels")
    rows = [row for kind in kinds for row in whole[kind]]
    assert whole["regressions"] == sum(row["regression"] for row in rows)
    return whole | {row.get("counter", row["name"]): row for row in rows}


def around(us, count=60, spread=0.01, seed=0):
    chance = random.Random(f"{us} {seed}")
    return [us * chance.lognormvariate(0, spread) for _ in range(count)]


COPY = "Memcpy HtoD (Pinned -> Device)"


def test_each_kind_is_compared_and_only_the_chosen_ones_gate(made):
    base = {"a": [100] * 50, "b": [100] * 50, "gone": [1] * 9, COPY: [20] * 50}
    base |= {"cudaMalloc": [30] * 20, "step": [500] * 20}
    new = base | {"a": [120] * 50, "b": [70] * 50, "gone": [], "come": [1] * 9}
    new |= {COPY: [40] * 50, "cudaMalloc": [90] * 20, "step": [750] * 20}
    pair = made(base), made(new)
    rows = diff(*pair, fails=True)
    expected = {"a": 0.2, "b": -0.3, "host_to_device": 1, "cudaMalloc": 2, "step": 0.5}
    for name, change in expected.items():
        row = rows[name]
        assert row["change"] == pytest.approx(change, rel=0.02)
        assert row["low"] < change < row["high"]
        assert row["verdict"] == ("more" if change > 0 else "less")
        assert row["regression"] == (name in ("a", "host_to_device"))
    assert rows["a"]["base"] == {"name": "a", "count": 50, "value": 5e6, "total_ns": 5e6}
    assert (rows["gone"]["verdict"], rows["gone"]["new"]) == ("vanished", None)
    assert (rows["come"]["verdict"], rows["come"]["base"]) == ("appeared", None)

    assert diff(*pair, "--gate", "calls,ranges", fails=True)["regressions"] == 2
    diff(*pair, "--gate", "kernels", percent="18%")  # 20% is not beyond that and the noise
    assert "a" not in diff(*pair, "--gate=kernels", "--exclude-kernel", "a")
    assert "REGRESSION" not in gpuprof("diff", *pair).stdout


STEADY = {"a": around(100), "b": around(50)}
SMALL = {f"k{number}": [10] * 9 for number in range(150)}


@pytest.mark.parametrize(
    "base, new, culprit",
    [
        (STEADY, STEADY | {"b": around(50, 120)}, "b"),
        (STEADY, STEADY | {"new": around(30)}, "(all)"),
        (STEADY, STEADY | {COPY: around(40)}, "(all device work)"),
        (SMALL, {name: [12] * 9 for name in SMALL}, "(all)"),
        ({"a": [10, 10, 10, 100] * 64}, {"a": [10, 10, 10, 130] * 64}, "a"),
        ({"a": [10] * 90 + [900] * 30}, {"a": [12] * 90 + [1080] * 30}, "a"),
        ({"a": [9000] + [10] * 50}, {"a": [4000] + [12] * 50}, "a"),
        ({"step": around(100)}, {"step": around(130)}, "step"),
        (STEADY | {"once": [3000]}, STEADY | {"once": [9000]}, "once"),
        (STEADY | {"b": around(50, 2)}, STEADY | {"b": around(50, 200)}, "b"),
        ({"step": [10**5] * 3}, {"step": [10**6] * 3}, "step"),
        ({"step": around(100), "step 0": [900]}, {"step": around(100), "step 0": [90_000]}, None),
        (STEADY | {"once": [300]}, STEADY | {"once": [3000]}, "(all)"),
        (STEADY, {"a": STEADY["a"], "renamed": STEADY["b"]}, None),
        (STEADY, STEADY | {"b": around(25, 120)}, None),
        (STEADY | {"tiny": [0.5] * 20}, STEADY | {"tiny": [2] * 20}, None),
        (STEADY, STEADY | {"a": [9000] + around(100, 59)}, None),
        (STEADY, STEADY | {"a": around(100, 50) + around(200, 10)}, None),
        (STEADY | {"once": [3000]}, STEADY | {"once": [3900]}, None),
    ],
    ids="twice-as-often new-kernel new-copies many-small every-fourth phases slow-first "
    "only-ranges one-off-tripled rare-now-often few-but-gross one-interruption one-off-in-all "
    "renamed split tiny first-launch one-bad-stretch one-off".split(),
)
def test_what_is_a_regression(made, base, new, culprit):
    rows = diff(made(base), made(new), fails=bool(culprit))
    assert not culprit or rows[culprit]["regression"]


def test_a_pass_names_what_looks_slower_and_needs_something_to_judge(made):
    base = made({"a": [100] * 50, "brief": [2] * 99, "once": [300], "step": [500] * 20})
    new = made({"a": [100] * 50, "brief": [2.2] * 99, "once": [390], "step": [750] * 20})
    verdict = gpuprof("diff", base, new, "--fail-above", 5, "-f", "json").stderr
    for words in "PASS", "settle: brief +10%.", "judge: once +30%.", "--gate: step +5":
        assert words in verdict
    for options in ["--kernel", "once"], ["--kernel", "once", "--per-event"]:
        refusal = gpuprof("diff", base, new, "--fail-above=5", *options, status=2)
        assert "enough timed events" in refusal.stderr


def test_a_pass_names_stalls_that_it_takes_for_load(made):
    pair = made({"step": [100] * 50}), made({"step": ([100] * 9 + [1100]) * 5})
    assert "may be load: step +100%." in gpuprof("diff", *pair, "--fail-above=5", "-fjson").stderr


def test_numbered_steps_are_judged_together(made):
    def steps(us):
        return made({f"step {n}": [us] for n in range(200)} | {"step conv2": [100] * 20})

    rows = diff(steps(100), steps(150), fails=True)
    assert [row["name"] for row in rows["ranges"] if row["total"]] == ["step #"]
    assert rows["step #"]["regression"] and rows["step #"]["new"]["count"] == 200
    assert rows["step #"]["share"] == pytest.approx(30 / 32, rel=0.01)


def test_idle_time_shows_in_the_length_of_the_run(made):
    pair = [made({"a": [99] * 10, "cudaFree": [us], "b": [100] * 10}) for us in (990, 3990)]
    assert diff(*pair)["working_ns"] == {"base": 3e6, "new": 6e6}
    assert "3.00ms, now 6.00ms (+100%)" in gpuprof("diff", *pair, "-f", "markdown").stdout


def test_on_a_cpu_load_is_not_a_regression_and_does_not_hide_one(made):
    def steps(scale, one_core, interrupted):
        chance = random.Random(one_core)
        times = [scale * (190 if chance.random() < one_core else 100) for _ in range(200)]
        stalls = [chance.uniform(10, 4000) * (chance.random() < interrupted) for _ in times]
        return made({"step": [t * chance.gauss(1, 0.01) + s for t, s in zip(times, stalls)]})

    quiet = steps(1, 0.2, 0.01)
    assert abs(diff(quiet, steps(1, 0.95, 0.4))["step"]["change"]) < 0.02
    slower = diff(quiet, steps(1.2, 0.5, 0.4), fails=True)["step"]
    assert slower["change"] == pytest.approx(0.2, abs=0.02)


def test_a_few_scattered_events_prove_nothing(made):
    def scattered(seed):
        return made({f"step {n}": around(1000, 12, 0.3, f"{seed} {n}") for n in range(60)})

    assert sum(row["gates"] for row in diff(scattered(1), scattered(2))["ranges"]) > 50


def test_several_recordings_measure_the_noise_that_one_hides(made):
    base = [made({"a": [us] * 20, "once": [500 + us / 100]}) for us in (100, 125, 90)]
    new = [made({"a": [us] * 20, "once": [700 + us / 100]}) for us in (130, 95, 120)]
    single = diff(base[0], new[0], fails=True)
    assert single["a"]["regression"] and single["unjudged"] == 1
    assert (single["once"]["verdict"], single["once"]["low"]) == ("too few", None)

    rows = diff(*base, "--vs", *new, fails=True)
    assert rows["once"]["regression"] and rows["a"]["verdict"] == "within noise"
    # Three rows gate, and tables give 3.961 for t with 4 degrees of freedom at 1 - 0.025 / 3.
    pooled = (650 / 105**2 + 650 / 115**2) / 4
    margin = 3.961 * (pooled * 2 / 3) ** 0.5
    assert rows["a"]["high"] + 1 == pytest.approx(115 / 105 * 2.71828**margin, rel=1e-3)
    assert rows["base"] == list(map(str, base))


def test_per_event_leaves_counts_aside(made):
    short, long = made(STEADY), made({"a": around(100, 300), "b": around(60, 10)})
    rows = diff(short, long, "--per-event", fails=True)
    assert rows["b"]["regression"] and not rows["a"]["regression"]
    assert rows["a"]["new"]["value"] == pytest.approx(100_000, rel=0.01)


def test_kernels_are_matched_across_vendors_but_never_guessed(made):
    same = {
        "void scale<float4, 2>(float4*, uint2)": "scale<HIP_vector_type<float, 4u>, 2>("
        "HIP_vector_type<float, 4u>*, HIP_vector_type<unsigned int, 2u>) [clone .kd]",
        "void cast<A<__nv_bfloat16> >(int)": "void cast<A<__hip_bfloat16>>(int)",
        "_Z5saxpyifPf": "saxpy",
        "void blas::gemm<float>(float*)": "gemm",
        "void sum<int>(int*)": "sum<int>",
        "void sum<long>(long*)": "sum<long>",
        "both(int)": "both(int)",
    }
    base = [*same, "f(int)", "f(float)", "void t<1>()", "void t<2>()", "g(int)", "void u<1>()"]
    new = [*same.values(), "f", "t", "g(float)", "void u<2>()", "both"]
    pair = made(dict.fromkeys(base, [9])), made(dict.fromkeys(new, [9]), "AMD Instinct MI300X")
    rows = diff(*pair, "--force")
    both = [row for row in rows["kernels"] if row["base"] and row["new"] and not row["total"]]
    matched = {row["base"]["name"]: row["new"]["name"].split(" [")[0] for row in both}
    same["saxpy(int, float, float*)"] = same.pop("_Z5saxpyifPf")
    assert matched == {name: other.split(" [")[0] for name, other in same.items()}
    assert "on NVIDIA H100" in rows["notes"][0] and "on AMD Instinct" in rows["notes"][0]
    text = gpuprof("diff", *pair, "--top", 30).stdout
    assert re.search(r"^f\(int\) .* vanished$", text, re.M)
    assert re.search(r"^g\(float\) .* appeared$", text, re.M)


def test_counters_follow_their_kernel(tmp_path):
    def counted(kernel, waves, names="SQ_WAVES,VALUBusy"):
        lines = [f"Index,KernelName,gpu-id,pid,tid,grd,wgr,{names},BeginNs,EndNs"]
        lines += [f"{n},{kernel},0,7,7,64,64,{waves},{waves},{n}0000,{n}5000" for n in range(1, 13)]
        return imported(tmp_path, "results.csv", "\n".join(lines) + "\n")

    base, new = counted("k(int)", 16), counted("k", 24)
    assert diff(base, new)["SQ_WAVES"]["change"] == 0.5
    rows = diff(base, new, "--gate", "counters", fails=True)
    assert rows["SQ_WAVES"]["regression"] and rows["SQ_WAVES"]["new"]["value"] == 24
    assert rows["VALUBusy"]["verdict"] == "more" and not rows["VALUBusy"]["gates"]
    other = counted("k", 16, "SQ_WAVES,SALUBusy")
    assert "differ in --counters" in gpuprof("diff", base, other, "--fail-above=5", status=2).stderr


def test_names_stay_text_and_regressions_are_always_shown(made):
    names = ["a|b`<script>*", "two\nlines\x1b[2J", "third"]
    pair = [made(dict.fromkeys(names, [us] * 9) | {"calm": [10] * 9}) for us in (100, 200)]
    options = "--fail-above", 5, "--top", 1
    text = gpuprof("diff", *pair, *options, status=1, env={"COLUMNS": 80}).stdout
    assert text.count("REGRESSION") == 4 and "(1 more)" in text and "\x1b" not in text
    assert "FAIL: 4 regressions" in text
    assert all(len(line) <= 80 or str(pair[0].parent.parent) in line for line in text.splitlines())
    page = gpuprof("diff", *pair, *options, "-f", "markdown", status=1).stdout
    table = [re.split(r"(?<!\\)\|", line) for line in page.splitlines() if line.startswith("|")]
    assert len(table) == 7 and {len(cells) for cells in table} == {10}
    assert table[3][1] == r" a\|b\`\<script\>\* " and table[3][6] == " +100% "


def test_each_recording_has_its_own_ranges(made):
    base = made({"step": [100, 200, 300]})
    new = made({"cudaFree": [5000], "step": [100, 400, 300]})
    rows = diff(base, new, "--range", "step:2", "--force")
    assert rows["step"]["change"] == pytest.approx(1, abs=0.02)
    other = made(STEADY)
    assert f"{other}: --range" in gpuprof("diff", base, other, "--range", "step", status=2).stderr


def test_hosts_and_ranks_are_summed(tmp_path):
    def job(ms):
        ranks = Job(4, noise=0.01)
        for _ in range(20):
            ranks.on_device("gemm", ms)
        return ranks.record(tmp_path, per_host=2).path

    pair = job(lambda rank: 1), job(lambda rank: 1.2)
    row = diff(*pair, fails=True)["gemm"]
    assert row["new"]["count"] == 80 and row["change"] == pytest.approx(0.2, abs=0.01)
    assert diff(*pair, "--rank", 3, fails=True)["gemm"]["new"]["count"] == 20


def test_released_recordings_equal_themselves_and_their_reports():
    for name in "v1-train-step", "v2-hip", "v4-roofline":
        path = RELEASED / f"{name}.gpuprof"
        rows = diff(path, path, "--force")
        report = json.loads(gpuprof("report", path, "-f", "json").stdout)
        for kernel in report["kernels"]:
            row = rows[kernel["name"]]
            assert (row["new"]["total_ns"], row["change"]) == (kernel["total_ns"], 0)
        means = {(c["name"], c["counter"]): c["mean"] for c in report.get("counters", [])}
        values = {(c["name"], c["counter"]): c["new"]["value"] for c in rows["counters"]}
        assert values == pytest.approx(means)


def test_a_part_of_a_run_gets_a_verdict_only_on_request(tmp_path):
    shutil.unpack_archive(RELEASED / "v1-killed.gpuprof.tar.gz", tmp_path)
    killed, ring = next(tmp_path.glob("*.gpuprof")), RELEASED / "v5-ring.gpuprof"
    for path, reason in (killed, "is not whole"), (ring, "flight recorder"):
        assert reason in gpuprof("diff", path, path, "--fail-above", 5, status=2).stderr
        assert reason in diff(path, path, "--force")["notes"][0]
    assert diff(ring, ring, "--per-event", "--gate", "ranges,calls,kernels")["comparable"]


def test_usage(made, tmp_path):
    path = made(STEADY)
    for name in "--vs", "a, b":
        shutil.copytree(path, tmp_path / name)
    gpuprof("diff", "a, b", path, "--vs", "-o", "out", "--", "--vs", cwd=tmp_path)
    assert "New      --vs\n" in (tmp_path / "out").read_text()
    nothing = record(tmp_path, "true").path
    for words, complaint in [
        ([], "BASE NEW"),
        ([path, path, path], "--vs"),
        (["--vs", path, path], "BASE NEW"),
        ([path, "--vs", path, "--vs", path], "once"),
        ([path, f"{path}/", "--vs", path], "twice"),
        ([path, tmp_path / "absent"], "absent"),
        ([path, path, "--fail-above", "-1"], "percentage"),
        ([path, path, "--fail-above", "5x"], "percentage"),
        ([path, path, "--gate", "kernels,"], "--gate takes"),
        ([path, path, "--gate", "calls", "--fail-above", 5], "nothing of the kinds that gate"),
        ([path, nothing, "--fail-above", 5], "NEW has nothing"),
    ]:
        assert complaint in gpuprof("diff", *words, status=2).stderr
