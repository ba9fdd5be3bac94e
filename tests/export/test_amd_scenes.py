"""What HIP and HSA programs put into a recording, as tables, timelines and a report."""

import csv
import re

import pytest
from harness import gpuprof
from scenes import SIGKILLED, columns, play, word
from viewer import view

LATER = 60 * 10**9  # after its launch on any machine
RESULTS = [0, -1, 2**31 - 1, -(2**31), 2**31, -(2**31) - 1, 2**32, 2**63 - 1, -(2**63)]
URI = "file:///opt/a%20b,c/app#offset=8192&size=4096"


def at(begin, end):
    return f"begin={LATER + begin} end={LATER + end}"


@pytest.fixture(scope="module", name="recording")
def _recording(tmp_path_factory):
    """HIP_VISIBLE_DEVICES=1: HIP's device 0 is HSA's device 1."""
    script = f"""
        code 1 {word(URI.encode())} 140000000000000 16384 api=hsa
        device 0 MI210 first api=hsa
        device 1 MI210 second api=hsa
        device 0 MI210 second api=hip
        code 1 {word(URI.encode())} 140000000000000 16384 api=hsa
        code 2 memory://7#offset=0x1000&size=64 4096 64 api=hsa
        done copy host_to_device api=hsa device=1 bytes=8 {at(0, 10)}
        push step
          call hipLaunchKernel api=hip id=1
            call hsa_queue_create api=hsa
              call hsa_signal_store_screlease api=hsa id=1 handle=18446744073709551615
                announce command __amd_rocclr_initHeap api=hip id=1 grid=256,1,1
              return
            return 0
          return 0
          done command __amd_rocclr_initHeap api=hip id=1 queue=1 grid=256,1,1 {at(5, 20)}
          done kernel axpy api=hip id=1 queue=1 grid=64,1,1 registers=12 wave=64 scalar=16 \
accumulator=0 {at(20, 30)}
          launch copy device_to_device api=hip stream=1 queue=2 symbol=__amd_rocclr_copyBuffer \
bytes=64 {at(30, 40)}
          launch copy device_to_host api=hip stream=1 bytes=64 {at(40, 50)}
          launch wait barrier api=hip {at(50, 50)}
          announce kernel without_id api=hsa stream=1
          done kernel without_id api=hsa stream=1 {at(60, 70)}
          announce kernel without_call api=hsa id=2 stream=1
          done kernel without_call api=hsa id=2 stream=1 {at(70, 80)}
          announce kernel stuck api=hsa id=3 stream=2
        pop
        call hipDeviceSynchronize api=hip flags=4
          call hsa_signal_wait_scacquire api=hsa flags=4
            sleep 20000000
          return -5000000000
        return 0
        call hsa_signal_wait_scacquire api=hsa flags=4
          sleep 5000000
        return 0
    """
    return play(tmp_path_factory.mktemp("amd"), script, ["--args"])


def work_of(recording):
    tables = ("kernels", "copies", "commands")
    return {row.get("name") or row["kind"]: row for name in tables for row in recording.table(name)}


@pytest.mark.parametrize("ending", ["exit 0", "kill"])
def test_results_are_exact(tmp_path, ending):
    calls = "".join(f"call wait api=hsa\nreturn {result}\n" for result in RESULTS)
    script = f"repeat 3000\n{calls}end\n{ending}"  # several chunks
    recording = play(tmp_path, script, status=SIGKILLED if ending == "kill" else 0)
    assert [row["result"] for row in recording.table("calls")] == RESULTS * 3000


def test_calls(recording):
    assert columns(recording.table("calls")[:3], "name", "args", "nested") == [
        ("hsa_signal_store_screlease", f"object={{handle={2**64 - 1}}}", 1),
        ("hsa_queue_create", None, 1),
        ("hipLaunchKernel", None, 0),
    ]


def test_resources_are_empty_where_unknown(recording):
    names = ("queue", "registers", "accumulator_registers", "scalar_registers", "wave_size")
    assert columns(recording.table("kernels")[:2], *names) == [(1, 12, 0, 16, 64), (None,) * 5]


def test_all_that_a_kernel_did_shares_one_numbering(recording):
    work = work_of(recording)
    assert {name: row["dispatch"] for name, row in work.items()} == {
        "host_to_device": None,
        "__amd_rocclr_initHeap": 1,
        "axpy": 2,
        "device_to_device": 3,
        "device_to_host": None,
        "barrier": None,
        "without_id": 4,
        "without_call": 5,
        "stuck": 6,
    }
    assert columns(recording.table("copies"), "symbol", "queue") == [
        (None, None),
        ("__amd_rocclr_copyBuffer", 2),
        (None, None),
    ]


def test_work_belongs_to_the_outermost_call_or_to_none(recording):
    work = work_of(recording)
    (launch,) = [row for row in recording.table("calls") if row["name"] == "hipLaunchKernel"]
    for name in "__amd_rocclr_initHeap", "axpy":
        assert columns([work[name]], "correlation", "range") == [(launch["correlation"], "step")]
    assert columns(recording.table("kernels")[1:], "name", "correlation", "unfinished") == [
        ("without_id", None, 0),
        ("without_call", None, 0),
        ("stuck", None, 1),
    ]
    assert recording.check()["events"]["unfinished"] == 1


def test_a_copy_of_unknown_addresses_is_not_called_pinned(tmp_path):
    script = f"done copy % api=hsa symbol=blit {at(0, 1)}\ndone copy fill api=hsa {at(1, 2)}"
    copies = play(tmp_path, script).table("copies")
    assert columns(copies, "kind", "pageable") == [(None, None), ("fill", 0)]


def test_code_objects(recording):
    names = ("uri", "address", "bytes", "api", "device", "identity")
    assert columns(recording.table("code_objects"), *names) == [
        (URI, 140000000000000, 16384, "hsa", 1, "second"),
        ("memory://7#offset=0x1000&size=64", 4096, 64, "hsa", 2, None),
    ]


def test_a_child_lists_only_the_code_that_it_loaded(tmp_path):
    script = "code 0 both 16 16\ncode 0 parent 32 16\nfork\nmark m\ncode 0 both 16 16\nend"
    rows = play(tmp_path, script).table("code_objects")
    assert sorted(columns(rows, "process", "uri")) == [(0, "both"), (0, "parent"), (1, "both")]


@pytest.mark.parametrize("its_format", ["perfetto", "chrome"])
def test_timeline(recording, its_format):
    timeline = view(recording, its_format)
    rows = {one.name: one.row for one in timeline.of("kernel") + timeline.of("copy")}
    assert rows == {
        "host_to_device": "hsa:1 async copies (MI210)",
        "axpy": "hip:0 stream 0 (MI210)",
        "device_to_device": "hip:0 stream 1 (MI210)",
        "device_to_host": "hip:0 stream 1 (MI210)",
        "without_id": "hsa:0 queue 1 (MI210)",
        "without_call": "hsa:0 queue 1 (MI210)",
        "stuck (unfinished)": "hsa:0 queue 2 (MI210)",
    }
    resources = {"queue": 1, "accumulator_registers": 0, "scalar_registers": 16, "wave_size": 64}
    assert resources.items() <= timeline.named("axpy").details.items()
    assert timeline.named("device_to_device").details["symbol"] == "__amd_rocclr_copyBuffer"
    assert -5000000000 in [one.details.get("result") for one in timeline.of("call")]


def test_a_gpu_is_one_device_under_the_programs_number(recording):
    devices = recording.report()["devices"]
    assert columns(devices, "api", "device", "identity", "busy_ns", "processes") == [
        ("hip", 0, "second", 50, 1),
        ("hsa", 0, "first", 20, 1),
    ]


def test_a_wait_inside_another_counts_once(recording):
    def duration(row):
        return row["end_ns"] - row["begin_ns"]

    calls = recording.table("calls")
    inner, outer, alone = calls[-3:]
    whole_ns = sum(duration(row) for row in calls if not row["nested"])
    text = gpuprof("report", recording.path, "--top", 20).stdout
    for row, note in (outer, ""), (alone, r" \(1 nested\)"):
        share = re.search(rf"^{row['name']}{note} +\d+ +([\d.]+)%", text, re.MULTILINE)[1]
        assert float(share) == pytest.approx(100 * duration(row) / whole_ns, abs=0.06)
    (wait,) = [entry for entry in recording.report()["calls"] if entry["name"] == inner["name"]]
    assert columns([wait], "total_ns", "nested", "nested_ns") == [
        (duration(inner) + duration(alone), 1, duration(inner))
    ]
    header = next(csv.reader(gpuprof("report", recording.path, "--format", "csv").stdout.split()))
    assert header[header.index("whole") :][:3] == ["whole", "nested", "nested_ns"]
