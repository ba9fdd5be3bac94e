"""What `gpuprof export` does with bad usage, bad input and output that cannot be written."""

import json
import resource
import signal

import pytest
from harness import gpuprof
from scenes import play


@pytest.fixture(scope="module", name="path")
def _path(tmp_path_factory):
    return play(tmp_path_factory.mktemp("command"), "repeat 1000\nmark here\nend\n").path


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("REC -o out", "needs --format"),
        ("REC --format csv", "needs -o"),
        ("REC --format xml -o out", "takes perfetto, chrome, csv, sqlite"),
        ("--format csv -o out", "takes one recording"),
        ("absent --format csv -o out", "absent"),
        ("REC --format csv -o -", "-o takes a folder"),
        ("REC --format sqlite -o -", "-o takes a file"),
        ("REC --format otf2 -o -", "-o takes a folder or NAME.otf2"),
        ("REC --format sqlite -o absent/out", "absent/out: No such file"),
        ("REC --format otf2 -o absent/out", "absent/out: No such file"),
        ("REC --format otf2 -o absent/out.otf2", "absent/out.otf2: No such file"),
        ("REC --format csv -o absent/out", "absent/out: No such file"),
        ("REC --format chrome -o absent/out", "absent/out: No such file"),
        ("REC --format perfetto -o .", "Is a directory"),
        ("REC --format perfetto -o /dev/full", "No space left"),
        ("REC --format csv -o out --from 5", "ms, us and ns, such as 1.5s, not '5'"),
        ("REC --format csv -o out --to --1s", "not '--1s'"),
        ("REC --format csv -o out --from -1us --to -1ms", "--from is later than --to"),
        ("REC --format csv -o out --rank 0", "only a parallel job has ranks"),
        ("REC --format csv -o out --range here", "no range is named 'here'; there are no ranges"),
        ("REC --format csv -o out --range here:0", "from 1 to"),
        ("REC --format csv -o out --range :2", "needs the name of a range"),
        ("REC --format csv -o out --to nans", "not 'nans'"),
        ("REC --format csv -o out --from 1001us --to 1ms", "--from is later than --to"),
    ],
)
def test_a_refusal_names_its_cause_and_writes_nothing(path, tmp_path, arguments, message):
    words = [path if text == "REC" else text for text in arguments.split()]
    result = gpuprof("export", *words, status=2, cwd=tmp_path)
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not result.stdout and not list(tmp_path.iterdir())


def test_a_timeline_can_go_to_standard_output(path):
    result = gpuprof("export", path, "--format", "chrome", "-o", "-", "--from", "0")
    assert [event["name"] for event in json.loads(result.stdout)["traceEvents"]].count(
        "here"
    ) == 1000


@pytest.mark.parametrize("its_format", ["perfetto", "chrome", "sqlite"])
def test_a_failed_export_leaves_the_old_file(path, tmp_path, its_format):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    old = tmp_path / "timeline"
    old.write_text("old")
    arguments = "export", path, "--format", its_format, "-o", old
    assert "too large" in gpuprof(*arguments, status=2, preexec_fn=limit_file_size).stderr
    assert list(tmp_path.iterdir()) == [old] and old.read_text() == "old"


def test_an_empty_export_says_why(path, tmp_path):
    options = "--format", "chrome", "-o", "-"
    late = gpuprof("export", path, *options, "--from", "1e30s")
    assert "--from and --to and passes the filters; the recording lasts" in late.stderr
    idle = gpuprof("export", play(tmp_path, "").path, *options)
    assert "the recording holds no events" in idle.stderr
    assert json.loads(late.stdout)["traceEvents"] == json.loads(idle.stdout)["traceEvents"] == []
