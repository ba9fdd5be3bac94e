"""The reader's merge of device work, and its join with launches."""

import random

from export.scenes import columns, origin, play

SECOND = 10**9
MANY = 450_000  # launches: more than the reader keeps in memory


def test_work_comes_in_order_however_it_completes(tmp_path):
    chance = random.Random(1)
    begins = [SECOND * 60 + chance.randrange(10**7) for _ in range(10000)]
    lines = [f"launch kernel k bytes={n} begin={t} end={t + n}" for n, t in enumerate(begins)]
    recording = play(tmp_path, "\n".join(["origin", *lines]))
    kernels = recording.table("kernels")
    assert [row["begin_ns"] - origin(recording) for row in kernels] == sorted(begins)
    calls = sorted(recording.table("calls"), key=lambda row: row["begin_ns"])
    for row in kernels:
        assert row["correlation"] == calls[row["end_ns"] - row["begin_ns"]]["correlation"]


def test_a_launch_waits_for_its_work_behind_any_number_of_others(tmp_path):
    late, later = 1000 * SECOND, 2000 * SECOND
    script = f"""
        push early
          call slow id=1
          announce copy fill id=1
          return
          launch copy host_to_device
        pop
        repeat {MANY}
          launch kernel k begin={late} end={late}
        end
        done copy fill id=1 begin={later} end={later + 5}
    """
    recording = play(tmp_path, script)
    assert recording.check()["events"]["unfinished"] == 1
    owners = {entry["name"]: entry["device_ns"] for entry in recording.report()["ranges"]}
    assert owners == {"early": 5}


def test_work_that_is_read_long_before_its_announcement_counts_once(tmp_path):
    # The marks end a turn of the reader between the first call and its announcement.
    child = f"fork\nrepeat {MANY}\nlaunch kernel k begin={SECOND} end={SECOND}\nend\nend"
    script = f"repeat 253\nmark m\nend\nlaunch kernel first begin=1 end=2\n{child}"
    events = play(tmp_path, script).check()["events"]
    assert (events["kernels"], events["unfinished"]) == (MANY + 1, 0)


def test_a_range_without_an_id_still_owns_its_work(tmp_path):
    script = "repeat 20100\npush step$\nlaunch kernel k begin=$ end=$\npop\nend"
    assert columns(play(tmp_path, script).table("kernels"), "range") == [
        (f"step{number}",) for number in range(20100)
    ]


def test_later_work_of_a_launch_finds_it_behind_any_number_of_others(tmp_path):
    late, later = 1000 * SECOND, 2000 * SECOND
    script = f"""
        push both
          launch command __amd_rocclr_initHeap api=hip id=1 grid=1,1,1 begin={SECOND} end={SECOND}
          call hsa_signal_store api=hsa id=2 graph=1
          announce kernel first api=hsa id=2
          return
        pop
        done kernel first api=hsa id=2 begin={SECOND} end={SECOND}
        repeat {MANY}
          launch kernel k begin={late} end={late}
        end
        done kernel asked_for api=hip id=1 begin={later} end={later + 5}
        done kernel second api=hsa id=2 begin={later} end={later + 20}
    """
    report = play(tmp_path, script).report()
    assert columns(report["ranges"], "device_count", "device_ns") == [(4, 25)]
    assert report["events"]["unfinished"] == 0
