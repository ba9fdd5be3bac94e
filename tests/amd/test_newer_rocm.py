"""ROCm after 7.0, which cannot be installed here. The stand-ins in newer/ put its interfaces on top
of the real 6.3, and the simulator's log is the truth."""

import harness
import pytest
import rig
import truth
from truth import TOLERANCE_NS, Truth, compare, error_ns

ROCR = rig.LIBRARIES / "libnewer-rocr.so"
HIP = rig.LIBRARIES / "libnewer-hip.so"
REGISTERING_HIP = rig.LIBRARIES / "libregistering-hip.so"


def record(folder, *scenarios, program=harness.program("newer-user"), preload=ROCR, **options):
    """The stand-in for ROCr goes ahead of gpuprof."""
    script = 'HSA_TOOLS_LIB=$1 LD_PRELOAD=$LD_PRELOAD:$2; shift 2; exec "$@"'
    command = "sh", "-c", script, "sh", ROCR, preload, program, *scenarios
    recording, log = rig.record(folder, *command, **options)
    assert recording.result.stdout.endswith("ok\n")
    return recording, Truth(recording.result.stdout, log)


def record_hip(folder, *scenarios, preload=HIP, **options):
    program = rig.program("hip-user", "6.3")
    return record(folder, *scenarios, program=program, preload=preload, **options)


def remarks(recording):
    return [remark["text"] for remark in recording.check()["remarks"]]


def assert_missing(recording, words):
    assert not recording.check()["whole"]
    assert [text for text in remarks(recording) if words in text], remarks(recording)
    assert words in " ".join(recording.result.stderr.split())


def names_of_calls(recording):
    return {call["name"] for call in recording.table("calls")}


def test_hip_as_it_now_uses_rocr(tmp_path):
    scenarios = "kernels", "copies", "graphs"
    recording, true = record_hip(tmp_path, *scenarios, options=("--api", "all"))
    compare(recording, true, "hip")
    calls = names_of_calls(recording)
    assert {"hsa_amd_queue_create", "hsa_amd_memory_async_batch_copy"} <= calls
    assert not {"hsa_queue_create", "hsa_queue_add_write_index_screlease"} & calls
    assert len(true.log.lines["extended"]) > len(true.log.dispatches) / 2
    assert remarks(recording) == []


def test_packets_that_wait_in_a_full_queue_keep_their_calls(tmp_path):
    """They reach gpuprof in another thread, so only their reservation tells whose they are."""
    env = {"ROC_AQL_QUEUE_SIZE": 64, "KFDSIM_KERNEL_NS": 200_000}
    compare(*record_hip(tmp_path, "threads", env=env), "hip")


def test_hip_on_queues_that_were_made_in_an_unknown_way(tmp_path):
    recording, true = record_hip(tmp_path, "kernels", env={"NEWER_STEP": 0x0F})
    assert true.log.kernels and recording.table("kernels") == []
    assert_missing(recording, "made in a way that is newer than gpuprof")


@pytest.mark.parametrize("version, is_known", [(71600, True), (71700, False)])
def test_the_arguments_of_hips_kernels_are_read_up_to_a_release(tmp_path, version, is_known):
    """From 6.2 on they begin alike, so the real 6.3 can pass for a later release."""
    env = {"STAND_IN_HIP_VERSION": version}
    recording, true = record_hip(tmp_path, "graphs", preload=REGISTERING_HIP, env=env)
    by_kernels = [row for row in recording.table("copies") if row["graph"] and row["symbol"]]
    assert {row["kind"] == "fill" for row in by_kernels} == {True, False}
    sizes = {line["bytes"] for line in true.log.copies + true.log.fills} if is_known else {None}
    assert {row["bytes"] for row in by_kernels} <= sizes
    assert any("without size or direction" in text for text in remarks(recording)) != is_known


# ---- Queues ----


def test_queues_from_descriptors(tmp_path):
    recording, true = record(tmp_path, "described_queues")
    assert len(true.kernels) == 6
    compare(recording, true, "hsa")
    (urgent,) = true.said["urgent"]
    assert true.said["priority"][-1] == {**urgent, "is": 2}
    assert "hsa_amd_queue_create" in names_of_calls(recording)
    assert remarks(recording) == []


@pytest.mark.parametrize(
    "scenario, words",
    [
        ("device_queue", "DEBUG_CLR_AQL_DEV_QUEUE=0"),
        ("sdma_queue", "drives a copy engine"),
        ("later_descriptor", "settings that are newer than gpuprof"),
        ("later_setting", "settings that are newer than gpuprof"),
        ("counted_queue", "hsa_amd_counted_queue_acquire"),
    ],
)
def test_a_queue_that_cannot_be_followed_works_and_is_reported(tmp_path, scenario, words):
    recording, true = record(tmp_path, scenario, "plain_queue")
    assert len(true.log.kernels) == 6
    assert_missing(recording, words)
    grids = [truth.triple(row, "grid") for row in recording.table("kernels")]
    assert grids == [line["grid"] for line in true.log.kernels[3:]]


@pytest.mark.parametrize("env, given", [({}, 1), ({"DEBUG_CLR_DIRECT_DOORBELL": 1}, 0)])
def test_hip_is_kept_from_the_doorbell_behind_an_intercept_queue(tmp_path, env, given):
    _, true = record(tmp_path, "ask_for_doorbell", env=env)
    assert true.said["doorbell"] == [{"given": given}]


# ---- Packets ----


@pytest.mark.parametrize("scenario", ["extended_dispatch", "hinted_signal"])
def test_an_extended_dispatch(tmp_path, scenario):
    recording, true = record(tmp_path, scenario)
    assert len(true.log.lines["extended"]) == 1
    compare(recording, true, "hsa")


def test_a_packet_of_a_later_format_runs_and_is_reported(tmp_path):
    recording, true = record(tmp_path, "later_packet")
    assert len(true.log.kernels) == 1 and recording.table("kernels") == []
    assert_missing(recording, "packets of format 4")


@pytest.mark.parametrize("gfx, registers", [("1201", 512), ("1250", 1024), ("1310", None)])
def test_registers_of_later_gpus(tmp_path, gfx, registers):
    recording, _ = record(tmp_path, "most_registers", env={"NEWER_GFX": f"gfx{gfx}"})
    assert [row["registers"] for row in recording.table("kernels")] == [registers]
    assert any(f"gfx{gfx} is newer" in text for text in remarks(recording)) == (not registers)


def test_the_size_of_an_unaligned_fill_is_read_only_if_it_adds_up(tmp_path):
    recording, _ = record(tmp_path, "unaligned_fills")
    rows = [(row["kind"], row["bytes"]) for row in recording.table("copies")]
    assert rows == [("fill", 1000), ("fill", None)]


# ---- Copies ----


@pytest.mark.parametrize("scenario", ["simple_batches", "listed_batches"])
def test_each_operation_of_a_batch_is_a_row(tmp_path, scenario):
    recording, true = record(tmp_path, "refused_batches", scenario)
    rows = {row["bytes"]: row for row in recording.table("copies")}
    assert len(recording.table("copies")) == len(true.said["operation"]) == 4
    assert sum(rows) == sum(line["bytes"] for line in true.log.copies)
    (call,) = [
        call
        for call in recording.table("calls")
        if call["name"] == "hsa_amd_memory_async_batch_copy" and not call["result"]
    ]
    for asked in true.said["operation"]:
        row = rows[asked["bytes"]]
        (line,) = [line for line in true.log.copies if line["dst"] == asked["last"]]
        assert error_ns(row, line["begin"], line["end"]) <= TOLERANCE_NS
        assert (row["kind"], row["device"], row["pageable"]) == (asked["kind"], 1, 0)
        assert row["correlation"] == call["correlation"]
    assert recording.check()["whole"]


@pytest.mark.parametrize("scenario", ["later_batch", "later_operation"])
def test_a_batch_of_a_later_form_runs_and_is_reported(tmp_path, scenario):
    recording, true = record(tmp_path, scenario)
    assert len(true.log.copies) == 1 and recording.table("copies") == []
    assert_missing(recording, "a batch of copies has a form that is newer")


# ---- Tables ----


@pytest.mark.parametrize("setting", ["NEWER_ROOT_MAJOR", "NEWER_AMD_MAJOR"])
def test_an_unknown_major_version_is_left_alone_and_reported(tmp_path, setting):
    recording, true = record(tmp_path, "plain_queue", "simple_batches", env={setting: 9})
    assert len(true.log.kernels) == 3
    assert {asked["last"] for asked in true.said["operation"]} < {
        line["dst"] for line in true.log.copies
    }
    assert recording.table("kernels") == recording.table("copies") == []
    assert_missing(recording, "a layout that gpuprof does not know")


def test_a_longer_table_is_recorded_with_a_note(tmp_path):
    recording, true = record(tmp_path, "plain_queue", env={"NEWER_SLOTS": 100})
    assert len(recording.table("kernels")) == len(true.log.kernels) == 3
    assert recording.check()["whole"]
    (note,) = remarks(recording)
    assert "11 functions that are newer" in note


def test_slots_whose_meaning_was_not_settled_are_left_alone(tmp_path):
    env = {"NEWER_STEP": 0x0F, "NEWER_SLOTS": 87}
    recording, true = record(tmp_path, "plain_queue", "simple_batches", env=env)
    assert "hsa_amd_queue_create" not in names_of_calls(recording)
    assert len(recording.table("copies")) == len(true.said["operation"])
    assert any("8 functions that are newer" in text for text in remarks(recording))
