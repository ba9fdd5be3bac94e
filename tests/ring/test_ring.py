"""A recording of bounded size: what it keeps, and that it accounts for all the rest."""

import os
import random
import shutil
import signal
import sys
import time

import pytest
from harness import ROOT, Recording, gpuprof, record
from ringed import JOB, OUTER_EVENTS, RING, SIZE, STEPS, accounted, made, open_at_the_end, query
from ringed import again, poor_disk, step_names, stored_bytes, total

sys.path += [str(ROOT / "tests" / "core"), str(ROOT / "tests" / "export")]
from live import recording_of, remarks, wait_until  # noqa: E402
from viewer import view  # noqa: E402


@pytest.fixture(scope="module")
def turned(tmp_path_factory):
    return record(tmp_path_factory.mktemp("ring"), JOB, STEPS, options=RING)


def test_the_newest_steps_are_kept_and_the_rest_counted(turned):
    assert total(turned) == made(STEPS)
    assert SIZE / 2 < stored_bytes(turned.path) <= SIZE
    names = step_names(turned)
    first = STEPS - len(names)
    assert 0 < first < STEPS
    assert names == [[f"step {step}"] for step in range(first, STEPS)]
    (samples,) = query(turned, "select count(*) from samples")
    (gone,) = query(turned, "select count from losses where cause = 'samples_overwritten'")
    assert int(samples[0]) + int(gone[0]) == STEPS


def test_overwriting_is_said_but_spoils_nothing(turned):
    verdict = turned.check()
    loss, (process,) = verdict["losses"][0], verdict["processes"]
    assert verdict["whole"] and verdict["events"]["unfinished"] == 0
    assert f"overwritten {loss['count']} events" in remarks(turned)["overwritten"]
    assert loss["begin_ns"] < loss["end_ns"] == process["begin_ns"]


def test_what_began_before_the_stretch_is_clipped_to_it(turned):
    """The idle thread's chunk stays open all the while, with the launch of a kernel long gone."""
    ((begin_ns, end_ns),) = query(turned, "select begin_ns, end_ns from processes")
    spans = "select name, begin_ns, end_ns from"
    everything = f"({spans} ranges union all {spans} calls union all {spans} kernels)"
    outside = f"select name from {everything} where begin_ns < {begin_ns} or end_ns > {end_ns}"
    assert not query(turned, outside)
    clipped = query(turned, f"select name from {everything} where begin_ns < {begin_ns} + 256")
    assert {"whole run", "epoch", "wait"} <= {name for name, in clipped}
    assert query(turned, "select distinct name from kernels") == [["solve"]]
    assert turned.report()["wall_ns"] == int(end_ns) - int(begin_ns)


@pytest.mark.parametrize("foreign", [0, 1])
def test_threads_and_a_vendors_buffers(tmp_path, foreign):
    words = JOB, STEPS // 3, "threads=3", "hangs=1", f"foreign={foreign}"
    recording = record(tmp_path, *words, options=RING)
    assert "overwritten" in remarks(recording)
    assert total(recording) == made(STEPS // 3, threads=3, hangs=True)
    assert open_at_the_end(recording) == {"stuck"}


def test_perfetto_shows_what_is_kept_and_says_the_rest(tmp_path):
    recording = record(tmp_path, JOB, 40, "children=100", options=RING)
    timeline = view(recording, "perfetto")
    assert not [event for event in timeline.events() if event.state == "unfinished"]
    assert {"whole run", "epoch", "wait"} <= {e.name for e in timeline.events() if e.state == "cut"}
    assert any("overwritten" in one.name for one in timeline.slices)


def test_the_size_is_only_a_cap(tmp_path):
    recording = record(tmp_path, JOB, 100, options=["--ring", "3G"])
    verdict = recording.check()
    assert verdict["whole"] and not verdict["remarks"] and not verdict["losses"]
    assert total(recording) == made(100)
    assert sum(file.stat().st_blocks * 512 for file in recording.path.rglob("*")) < 100_000


def test_a_ring_gives_way_to_a_full_disk(tmp_path):
    env = {**poor_disk(), "FULL_AFTER": 400_000}
    recording = record(tmp_path, JOB, STEPS, options=["--ring", "3G"], env=env)
    assert total(recording) == made(STEPS) and stored_bytes(recording.path) <= 300_000
    assert recording.check()["whole"] and "was full" in remarks(recording)["note"]
    assert step_names(recording)[-1] == [f"step {STEPS - 1}"]


def test_a_ring_takes_back_half_of_the_room_that_comes_free(tmp_path):
    env = {**poor_disk(), "FULL_AFTER": 400_000, "ROOM_LEFT": 600_000}
    recording = record(tmp_path, JOB, 2 * STEPS, options=["--ring", "3G"], env=env)
    assert total(recording) == made(2 * STEPS)
    assert 400_000 < stored_bytes(recording.path) <= 600_000


def test_windows_go_on_while_the_collector_is_behind(tmp_path):
    """After each of some 50 chunks there is an even chance that a switch is due."""
    env = {**poor_disk(), "SLOW_US": 2000}
    recording = record(tmp_path, JOB, 2 * STEPS, options=["--light=1ms:2ms"], env=env)
    (log,) = recording.path.glob("*/switches")
    assert log.stat().st_size // 32 > 8


def test_each_process_has_its_own_account(tmp_path):
    recording = record(tmp_path, JOB, STEPS // 8, "children=8", options=RING)
    counts = sorted(accounted(recording).values())
    assert counts == [OUTER_EVENTS] + [made(STEPS // 8) - OUTER_EVENTS] * 8
    assert recording.check()["whole"]


def test_ended_processes_are_forgotten_in_time(tmp_path):
    recording = record(tmp_path, JOB, 2, "children=200", options=RING)
    assert len(list(recording.path.glob("*/*.stream"))) <= 1 + 64 + SIZE // 4096
    assert total(recording) == made(2 * 200)
    assert recording.check()["whole"] and "no longer listed" in remarks(recording)["note"]


def test_a_hang_outlasts_the_ring_and_a_kill(tmp_path):
    words = JOB, STEPS // 2, "children=2", "hangs=1", "waits=1"
    with recording_of(tmp_path, *words, options=RING) as (process, recording):
        process.stdout.readline()
        gpuprof("ctl", recording.path, "dump")  # which puts the idle chunks into the ring
        again(process)
        process.stdout.readline()
        gpuprof("ctl", recording.path, "dump")
        os.killpg(process.pid, signal.SIGKILL)
    assert open_at_the_end(recording) == {"whole run", "epoch", "wait", "stuck"}
    assert total(recording) == made(2 * STEPS, hangs=True)
    assert '"idler": in wait' in gpuprof("report", recording.path).stdout


@pytest.mark.parametrize("attempt", range(int(os.environ.get("GPUPROF_RING_KILLS", 2))))
def test_a_kill_of_the_collector_loses_no_count(tmp_path, attempt):
    words = JOB, STEPS // 2, "threads=2", "waits=1", f"foreign={attempt % 2}"
    with recording_of(tmp_path, *words, options=RING) as (process, recording):
        wait_until(lambda: any(int(file.stem) > 7 for file in recording.path.glob("*/*.segment")))
        time.sleep(random.random() / 100)
        process.kill()
        assert process.stdout.readline() == "made\n"
    assert total(recording) == made(STEPS // 2, threads=2)
    assert open_at_the_end(recording) == {"whole run", "epoch", "wait"}


def test_a_killed_collector_leaves_the_spool_to_fill(tmp_path):
    options = [*RING, "--spool-limit", "4M"]
    with recording_of(tmp_path, JOB, 2500, "waits=1", options=options) as (process, recording):
        process.stdout.readline()
        process.kill()
        process.stdin.write("again\n" * 4)
        process.stdin.close()
        process.stdout.read()
    assert "spool_full" in {loss["cause"] for loss in recording.check()["losses"]}
    assert next(recording.path.glob("*/*.spool")).stat().st_size <= (4 << 20) + (64 << 10)


def test_a_loss_leaves_no_hang_behind(tmp_path):
    """Launches whose outcomes were lost are not carried on for ever."""
    options = [*RING, "--spool-limit", "4M"]
    with recording_of(tmp_path, JOB, 1000, "waits=1", options=options) as (process, recording):

        def turn(dumps):
            again(process)
            process.stdout.readline()
            if dumps:
                gpuprof("ctl", recording.path, "dump")  # the spool is empty after it

        process.stdout.readline()
        for stalls in [False] * 3 + [True] * 12 + [False] * 12:
            process.send_signal(signal.SIGSTOP if stalls else signal.SIGCONT)
            turn(dumps=not stalls)
        assert "spool_full" in {loss["cause"] for loss in recording.check()["losses"]}
        assert open_at_the_end(recording) == {"whole run", "epoch", "wait"}


def test_reading_while_the_ring_turns(tmp_path):
    with recording_of(tmp_path, JOB, STEPS // 2, "waits=1", options=RING) as (process, recording):
        for turn in range(1, 4):
            process.stdout.readline()
            again(process)
            assert made(turn * STEPS // 2) <= total(recording) <= made((turn + 1) * STEPS // 2)


@pytest.mark.parametrize("harm", ["remove", "truncate", "scribble", "remove the newest"])
def test_damage_to_a_segment_is_noticed(turned, tmp_path, harm):
    copy = Recording(shutil.copytree(turned.path, tmp_path / "copy"))
    segments = sorted(copy.path.glob("*/*.segment"), key=lambda path: int(path.stem))
    segment = segments[-1 if "newest" in harm else 2]
    data = segment.read_bytes()
    segment.unlink()
    if "remove" not in harm:
        segment.write_bytes(data[:-100] + (b"x" * 100 if harm == "scribble" else b""))
    verdict = copy.check()
    assert "damage" in {remark["kind"] for remark in verdict["remarks"]} and not verdict["whole"]
    assert verdict["events"]["kernels"] > 500
