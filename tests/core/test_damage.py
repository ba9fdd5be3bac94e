"""A damaged recording yields its sound part and says what is wrong."""

import os
import random
import shutil
import signal
import struct

import pytest
from harness import Recording, gpuprof, record
from live import HARDSHIPS, finished, recording_of, remarks, wait_until

STEPS = 40000
STEPS_PER_CHUNK = (256 << 10) // 40
BLOCK_HEADER = 80
SPOOL_VERSION = 8
SPOOL_STATES = 1560


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return record(tmp_path_factory.mktemp("sound"), HARDSHIPS, "deep", 3, STEPS)


@pytest.fixture(scope="module")
def killed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed")
    with recording_of(folder, HARDSHIPS, "pause", 8000, 0) as (process, recording):
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate(timeout=60)
    return recording


@pytest.fixture
def copy(sound, tmp_path):
    return Recording(shutil.copytree(sound.path, tmp_path / "copy.gpuprof"))


def file_of(recording, pattern):
    (path,) = recording.path.glob(f"*/{pattern}")
    return path


def block_offsets(data):
    """As docs/format.md gives them."""
    offsets = [0]
    while offsets[-1] < len(data):
        (stored_size,) = struct.unpack_from("I", data, offsets[-1] + 12)
        offsets.append(offsets[-1] + BLOCK_HEADER + stored_size)
    return offsets


def finished_rows(recording):
    rows = recording.table("ranges")
    return {(row["name"], row["depth"], row["tid"]) for row in rows if not row["unfinished"]}


@pytest.mark.parametrize("place", [20, BLOCK_HEADER + 200], ids=["header", "payload"])
def test_a_damaged_block_costs_that_block_only(sound, copy, place):
    stream = file_of(copy, "*.stream")
    data = bytearray(stream.read_bytes())
    data[block_offsets(data)[3] + place] ^= 1
    stream.write_bytes(data)
    assert 0 < STEPS - finished(copy)["bottom"] <= STEPS_PER_CHUNK + 1
    assert finished_rows(copy) == finished_rows(sound)  # also those that span the hole
    assert f"{stream} is damaged: 1 block " in remarks(copy)["damage"]
    assert [(row["cause"], row["count"]) for row in copy.table("losses")] == [("damaged", None)]


@pytest.mark.parametrize("extra", [0, 30, 200], ids=["between-blocks", "header", "payload"])
def test_a_truncated_stream_keeps_its_start(copy, extra):
    stream = file_of(copy, "*.stream")
    os.truncate(stream, block_offsets(stream.read_bytes())[3] + extra)
    assert 2 * STEPS_PER_CHUNK - 30 < finished(copy)["bottom"] <= 2 * STEPS_PER_CHUNK
    assert "truncated" in remarks(copy)["damage"]
    assert "truncated" in gpuprof("report", copy.path).stdout


def test_a_missing_stream_is_noticed(copy):
    file_of(copy, "*.stream").unlink()
    assert "lacks the files of 1 of its 1 processes" in remarks(copy)["damage"]


@pytest.mark.parametrize("name", ["job", "*/run"])
def test_events_do_not_depend_on_the_small_files(copy, name):
    (path,) = copy.path.glob(name)
    path.write_bytes(b"")
    assert finished(copy) == {"bottom": STEPS, "level": 3}
    assert str(path) in remarks(copy)["damage"]


def test_a_job_file_that_went_through_windows(copy):
    job = copy.path / "job"
    job.write_bytes(job.read_bytes().replace(b"\n", b"\r\n"))
    assert copy.check()["whole"]


def test_a_truncated_spool_keeps_its_start(killed, tmp_path):
    copy = Recording(shutil.copytree(killed.path, tmp_path / "copy.gpuprof"))
    os.truncate(file_of(copy, "*.spool"), (64 + 256 + 20) << 10)
    assert STEPS_PER_CHUNK < finished(copy)["before"] < 8000
    assert "damaged" in remarks(copy)["damage"]


@pytest.mark.parametrize("harm", ["short stream", "no stream", "zeroed chunk", "zeroed states"])
def test_damage_shows_beside_a_spool(tmp_path, harm):
    with recording_of(tmp_path, HARDSHIPS, "pause", 30000, 20000) as (process, recording):
        process.stdout.readline()
        wait_until(lambda: any(f.stat().st_size > 2000 for f in recording.path.glob("*/*.stream")))
        process.kill()
        process.communicate("\n", timeout=60)
    assert recording.check()["whole"]
    stream, spool = file_of(recording, "*.stream"), file_of(recording, "*.spool")
    data = bytearray(spool.read_bytes())
    in_use = [unit for unit in range(16) if data[SPOOL_STATES + unit] in (2, 3)]
    if harm == "short stream":
        os.truncate(stream, 1000)
    elif harm == "no stream":
        stream.unlink()
    elif harm == "zeroed chunk":
        start = (64 + 256 * in_use[-1]) << 10
        data[start : start + 4096] = bytes(4096)
    else:
        sealed = [unit for unit in in_use if data[SPOOL_STATES + unit] == 3]
        for unit in sealed:
            data[SPOOL_STATES + unit] = 0
    spool.write_bytes(data)
    assert "damaged" in remarks(recording)["damage"]


def test_a_newer_format_is_refused(copy):
    (copy.path / "job").write_text("gpuprof recording 99\nkey\n")
    assert "format version 99" in gpuprof("report", copy.path, status=2).stderr


def test_a_newer_spool_is_refused_without_the_files_that_tell(killed, tmp_path):
    copy = shutil.copytree(killed.path, tmp_path / "copy")
    for path in copy / "job", *copy.glob("*/run"):
        path.unlink()
    assert gpuprof("check", copy, status=1).stdout
    with open(next(copy.glob("*/*.spool")), "r+b") as spool:
        spool.seek(SPOOL_VERSION)
        spool.write(bytes([99]))
    assert "format version 99" in gpuprof("check", copy, status=2).stderr


def test_what_is_no_recording_is_refused(tmp_path):
    (tmp_path / "file").write_text("text")
    for name, reason in [(".", "not a recording"), ("file", "is a file"), ("none", "No such file")]:
        assert reason in gpuprof("check", tmp_path / name, status=2).stderr


def test_random_damage_never_crashes_the_reader(sound, killed, tmp_path):
    chance = random.Random(1)
    for attempt in range(60):
        copy = shutil.copytree(chance.choice([sound, killed]).path, tmp_path / str(attempt))
        path = chance.choice(sorted(copy.glob("*/*")))
        data = bytearray(path.read_bytes())
        for _ in range(chance.choice([1, 20, 2000])):
            place = chance.randrange(min(len(data), chance.choice([2000, 70000, len(data)])))
            data[place] = chance.randrange(256)
        path.write_bytes(data)
        assert gpuprof("check", copy, status=None).returncode in (0, 1)
        gpuprof("report", copy)
        gpuprof("export", copy, "--format", "perfetto", "-o", os.devnull)
        shutil.rmtree(copy)
