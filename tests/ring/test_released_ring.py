"""v5-ring is a snapshot of `long-job 500 waits=1 hangs=1 children=1` after its 16th child, with the
three newest segments of its ring. It must open in every later release: never record it again."""

import shutil

import pytest
from harness import ROOT, Recording, gpuprof
from ringed import accounted, made, open_at_the_end, query, step_names

RECORDING = Recording(ROOT / "tests" / "recordings" / "v5-ring.gpuprof")


def test_v5_accounts():
    parent, child = made(0, hangs=True), made(500) - made(0)
    assert sorted(accounted(RECORDING).values()) == [parent] + [child] * 16
    assert step_names(RECORDING) == [[f"step {step}"] for step in range(500)] * 2


def test_v5_snapshot():
    verdict = RECORDING.check()
    assert verdict["whole"]
    assert [row["kind"] for row in verdict["remarks"]] == ["snapshot", "overwritten", "running"]
    assert open_at_the_end(RECORDING) == {"whole run", "epoch", "wait", "stuck"}
    assert query(RECORDING, "select name from calls where cut") == [["wait"]]
    assert "running, no event in the 180ms that" in gpuprof("report", RECORDING.path).stdout


@pytest.mark.parametrize("name", ["switches", "snapshot", "16.segment", "17.segment"])
def test_a_truncated_file_of_a_snapshot_is_named(tmp_path, name):
    copy = shutil.copytree(RECORDING.path, tmp_path / "copy")
    (file,) = copy.glob(f"*/{name}")
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2 - 1])
    assert f"{name} is damaged" in gpuprof("check", copy, status=1).stdout
