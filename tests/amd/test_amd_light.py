"""--light on AMD: graphs, and work of every kind while the recording is switched all the time."""

from collections import defaultdict

import pytest
import rig
import truth

STEERED = ("--light", "--paused")


@rig.oldest_and_newest
def test_a_graph_launch_is_one_row_from_its_first_node_to_its_last(tmp_path, rocm):
    recording, facts = truth.record(tmp_path, "hip-user", rocm, "start", "graphs", options=STEERED)
    launches = defaultdict(list)
    for work in facts.kernels + facts.transfers:
        if "graph" in work.ask:
            launches[work.ask["range"]] += work.pieces
    rows = [row for row in recording.table("commands") if row["name"] == "graph launch"]
    assert sorted(row["range"] for row in rows) == sorted(launches) and len(rows) == 12
    for row in rows:
        assert truth.error_ns(row, *truth.Work({}, launches[row["range"]]).times) <= 100
        assert row["graph"] and not row["graph_node"]
    others = recording.table("kernels") + recording.table("copies")
    assert len(others) == sum("graph" not in work.ask for work in facts.kernels)
    assert recording.check()["whole"]


def test_a_graph_that_does_not_end_is_unfinished(tmp_path):
    command = rig.program("hip-user", "6.3"), "start", "stuck_branch", "_exit"
    recording, _ = rig.record(tmp_path, *command, options=STEERED)
    rows = [(row["name"], row["unfinished"]) for row in recording.table("commands")]
    assert rows == [("graph launch", 1)] and not recording.table("kernels")


SIGNALS = "reused_signal shared_signal chained_copies reused_copy_signal shared_copy_signal "


@pytest.mark.parametrize(
    "api, rocm, scenarios",
    [
        ("hip", "6.3", "dependencies"),
        ("hsa", "6.3", f"start {SIGNALS} stop"),
        ("hsa", "5.2", f"start {SIGNALS} stop"),
    ],
    ids=["hip", "hsa", "old-hsa"],
)
def test_work_beside_that_of_pauses_has_its_own_times(tmp_path, api, rocm, scenarios):
    arguments = f"{api}-user", rocm, *scenarios.split()
    recording, facts = truth.record(tmp_path, *arguments, options=["--light=1ms:2ms"])
    comparison = truth.Comparison(recording, facts, api)
    comparison.kernels()
    comparison.transfers()
    for kind in [kind for kind in comparison.faults if kind.startswith("missing")]:
        for (work,) in comparison.faults.pop(kind):
            span = comparison.ranges[work.ask["range"]]
            assert not any(
                (call["name"], call["tid"]) == (work.ask["call"], work.ask["tid"])
                and span["begin_ns"] <= call["begin_ns"] <= span["end_ns"]
                for call in comparison.calls.values()
            )
    comparison.assert_none()
    assert recording.check()["whole"]
