"""What record and check make of samples, with a scripted back end."""

import harness
import pytest
from harness import gpuprof

SAMPLED = harness.program("sampled")


def record(folder, options, script):
    return harness.record(folder, SAMPLED, *script.split(), options=options.split())


def test_the_summary_counts_samples(tmp_path):
    script = "on cuda 0 gpu kernel k 100 sample 0 5 sample 8 2"
    assert ", 7 samples;" in record(tmp_path, "--pc-sampling", script).result.stderr


def test_samples_of_the_host_alone_are_a_recording(tmp_path):
    said = record(tmp_path, "--host-sampling=1s", "host 7 main 1000 3").result.stderr
    assert "recorded 3 host samples;" in said and "doctor" not in said


def test_a_killed_process_lived_until_its_last_sample(tmp_path):
    command = "sh", "-c", '"$0" host 7 main 1000 5000 signal 9; true', SAMPLED
    recording = harness.record(tmp_path, *command, options=["--host-sampling=1s"])
    (killed,) = [row for row in recording.table("processes") if row["ending"] == "killed"]
    assert killed["end_ns"] >= max(row["time_ns"] for row in recording.table("host_samples"))


def test_check_finds_damage_among_samples(tmp_path):
    recording = record(tmp_path, "--pc-sampling", "on cuda 0 gpu walk 0 8 1000 5000")
    assert recording.check()["whole"]
    (stream,) = recording.path.glob("*/*.stream")
    data = bytearray(stream.read_bytes())
    block = data.index(b"\x89BLK\x05\x00\x05")
    data[block + 100] ^= 1
    stream.write_bytes(data)
    assert not recording.check()["whole"]


def test_counters_win_over_samples(tmp_path):
    command = harness.program("counted"), "kernel", "a", 1, 0
    recording = harness.record(tmp_path, *command, options=["--pc-sampling", "--counters=SQ_WAVES"])
    assert "kernels are not sampled" in recording.result.stderr
    assert len(recording.table("counters")) == 1


@pytest.mark.parametrize(
    "option, message",
    [
        ("--pc-sampling-interval=100", "such as 100us"),
        ("--pc-sampling-interval=0us", "such as 100us"),
        ("--pc-sampling-interval=0cycles", "--pc-sampling-interval"),
        ("--pc-sampling-method=often", "host_trap"),
        ("--host-sampling=1us", "from 100us to 1s"),
    ],
)
def test_refused(tmp_path, option, message):
    assert message in gpuprof("record", option, "true", status=125, cwd=tmp_path).stderr


def test_a_program_that_is_not_found_leaves_nothing(tmp_path):
    gpuprof("record", "--pc-sampling", "./missing", status=127, cwd=tmp_path)
    assert not list(tmp_path.iterdir())
