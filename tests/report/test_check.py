"""`gpuprof check`: the verdict, and the exit status that scripts rely on."""

import signal

import pytest
from expected import pick
from export.scenes import SIGKILLED, play
from harness import Recording, gpuprof


def spoilers(verdict):
    return {remark["kind"] for remark in verdict["remarks"] if remark["spoils"]}


def test_a_program_that_fails_leaves_a_whole_recording(tmp_path):
    script = """
        push step
        repeat 1200
          launch kernel k begin=0 end=5
        end
        launch copy fill begin=0 end=5
        pop
        exit 3
    """
    recording = play(tmp_path, script, status=3)
    assert gpuprof("check", recording.path).stdout == (
        "The recording is whole: 1,200 kernels, 1 copy, 1,201 calls, 1 range.\n"
    )
    verdict = recording.check()
    assert pick(verdict, "whole", "lost", "losses") == (True, 0, [])
    assert verdict["events"] == dict(
        kernels=1200, copies=1, commands=0, calls=1201, ranges=1, unfinished=0
    )
    assert [pick(process, "ending", "status") for process in verdict["processes"]] == [("exit", 3)]
    assert verdict.items() <= recording.report().items()


def test_a_killed_run_is_cut_short(tmp_path):
    recording = play(tmp_path, "push open\nlaunch kernel k\nkill", status=SIGKILLED)
    text = gpuprof("check", recording.path, status=1).stdout
    assert "NOT whole" in text and "(2 unfinished)" in text and "cut short" in text
    verdict = recording.check()
    assert spoilers(verdict) == {"cut_short"}
    assert pick(verdict["processes"][0], "ending", "status") == ("signal", signal.SIGKILL)


def test_losses_are_summed_over_processes(tmp_path):
    verdict = play(tmp_path, "mark a\nlose 5\nfork\nmark b\nlose 70\nend").check()
    assert (verdict["lost"], spoilers(verdict)) == (75, {"loss"})
    assert sorted(pick(loss, "count", "cause") for loss in verdict["losses"]) == [
        (5, "vendor_dropped"),
        (70, "vendor_dropped"),
    ]


def test_check_lists_the_remarks_that_report_folds(tmp_path):
    recording = play(tmp_path, "repeat 9\nfork\nmark a\nlose 1$\nend\nend")
    remarks = recording.check()["remarks"]
    assert len(remarks) == 9
    listed = gpuprof("check", recording.path, status=1).stdout.splitlines()[1:]
    assert sorted(line.strip() for line in listed) == sorted(remark["text"] for remark in remarks)
    assert "(and 8 more like it)" in gpuprof("report", recording.path).stdout


def test_damage_has_no_count_and_leaves_the_rest(tmp_path):
    path = play(tmp_path, "repeat 200000\npush step\npop\nend").path
    largest = max(filter(lambda file: file.is_file(), path.rglob("*")), key=size_of)
    data = bytearray(largest.read_bytes())
    data[len(data) // 2] ^= 0xFF
    largest.write_bytes(data)
    report = Recording(path).report()
    assert (report["whole"], report["lost"], spoilers(report)) == (False, None, {"damage"})
    assert 0 < report["ranges"][0]["count"] < 200_000
    assert not Recording(path).check()["whole"]


def size_of(file):
    return file.stat().st_size


@pytest.mark.parametrize("command", ["check", "report"])
@pytest.mark.parametrize("name", ["missing", "empty", "results.csv"])
def test_what_is_no_recording_is_refused(tmp_path, command, name):
    (tmp_path / "empty").mkdir()
    (tmp_path / "results.csv").write_text("Name,Calls\n")
    result = gpuprof(command, name, status=2, cwd=tmp_path)
    assert name in result.stderr and result.stdout == ""
