"""Names, lines and source text of code for the CPU, and what a recording keeps of them."""

import ctypes
import shutil
from pathlib import Path

import pytest
from harness import run
from looking import HERE, OPTIONS, build_id, functions, listed, look_up, sampled, symbolized

AREA = "_ZN6shapes4areaEPVii"
HIDDEN = "_ZN6shapesL6hiddenEPVi"


def build(folder, *options):
    (folder / "src").mkdir()
    shutil.copy(HERE / "library.cc", folder / "src")
    run(*"c++ -shared -fPIC -O2 -g src/library.cc -o a.so".split(), *options, cwd=folder)
    return folder / "a.so"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build(tmp_path_factory.mktemp("host"))


@pytest.fixture
def library(original, tmp_path):
    shutil.copy(original, tmp_path)
    return tmp_path / original.name


def every_address(path):
    start, size = functions(path)[AREA]
    return [*range(start, start + size), functions(path)[HIDDEN][0]]


def stack(path, addresses):
    frames = ",".join(f"1:{address}" for address in addresses)
    return ["module", path, build_id(path), "stack", frames]


def record_stack(path, addresses, *more, **options):
    return sampled(path.parent, *stack(path, addresses), "host", 1, "t", 1000, 1, *more, **options)


def without_kept_names(recording):
    [kept] = recording.glob("*/symbols")
    kept.unlink()
    return recording


def places(frames):
    return [(Path(file).parts[-2:], line) for _, file, line in frames]


@pytest.mark.parametrize("options", ["-gdwarf-5", "-gdwarf-4 -gz", "-gsplit-dwarf"])
def test_lines_are_those_of_llvm(original, tmp_path, options):
    library = build(tmp_path, *options.split())
    addresses = every_address(library)
    recording = record_stack(library, addresses)
    rows = look_up(recording)
    assert rows == look_up(without_kept_names(recording))
    truth = symbolized(original, every_address(original))
    assert [places(row["frames"]) for row in rows] == [places(frames) for frames in truth]
    paths = {tuple(frame[0] for frame in row["frames"]) for row in rows}
    assert ("inner", "outer", "shapes::area(int volatile*, int)") in paths
    assert [row["offset"] for row in rows] == [*range(len(rows) - 1), 0]


def test_a_snapshot_keeps_names_and_device_code_too(library):
    addresses = every_address(library)[:3]
    device = "on", "opencl", 0, "cpu", "code", library, "-", "function", AREA, "sample", 1, 1
    options = {"options": [*OPTIONS, "--ring=1M"], "status": -9}
    recording = record_stack(library, addresses, *device, "signal", 9, **options)
    rows = look_up(recording)
    [snapshot] = recording.glob("snapshots/*-death")
    moved = snapshot.rename(library.parent / "moved")
    shutil.rmtree(recording)
    library.unlink()
    assert len(rows) == 4 and all(row["frames"] for row in rows)
    assert [row["frames"] for row in look_up(moved)] == [row["frames"] for row in rows]


def test_instructions_are_those_of_objdump(library):
    start, size = functions(library)[AREA]
    truth = listed("objdump", "-dC", "--no-show-raw-insn", library)
    recording = record_stack(library, [start + 1])
    assert [(row["address"], row["instruction"]) for row in look_up(recording, "--listing")] == [
        pair for pair in truth.items() if start <= pair[0] < start + size
    ]
    [row] = look_up(recording, "--listing", env={"PATH": library.parent})
    assert "install binutils" in row["problem"]


def test_aliases_sizeless_functions_and_gaps(library):
    known = functions(library)
    addresses = [known["__internal_name"][0], known["sizeless"][0] + 2, 8]
    rows = look_up(record_stack(library, addresses))
    assert [(row["name"], row["offset"]) for row in rows] == [
        ("public_name", 0),
        ("sizeless", 2),
        ("", 8),
    ]


def test_the_kernels_own_library(tmp_path):
    line = next(line for line in open("/proc/self/maps") if "[vdso]" in line)
    start, end = (int(word, 16) for word in line.split()[0].split("-"))
    copy = tmp_path / "vdso"
    copy.write_bytes(ctypes.string_at(start, end - start))
    address = next(at for name, (at, _) in functions(copy).items() if "clock_gettime" in name)
    script = ["module", "[vdso]", build_id(copy), "stack", f"1:{address}", "host", 1, "t", 1, 1]
    [row] = look_up(sampled(tmp_path, *script))
    assert row["name"].endswith("clock_gettime")


def test_a_stripped_library_has_its_exported_names(library):
    addresses = [functions(library)[name][0] for name in (AREA, HIDDEN)]
    run("strip", library)
    exported, hidden = look_up(record_stack(library, addresses))
    assert (exported["symbol"], hidden["symbol"]) == (AREA, "")
    assert "compile it with -g" in exported["why"]


@pytest.mark.parametrize("way", ["build id", "link", "checksum"])
def test_separate_debug_files(library, tmp_path, way):
    if way == "checksum":
        run("objcopy", "--remove-section=.note.gnu.build-id", library)
    addresses, identity = every_address(library), build_id(library)
    expected = look_up(record_stack(library, addresses))
    by_id = tmp_path / f"debug/.build-id/{identity[:2]}/{identity[2:]}.debug"
    debug = by_id if way == "build id" else tmp_path / ".debug/a.debug"
    debug.parent.mkdir(parents=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", library, debug)
    link = [] if way == "build id" else [f"--add-gnu-debuglink={debug}"]
    run("objcopy", "--strip-all", *link, library)
    env = {"GPUPROF_DEBUG_FOLDERS": f"{tmp_path}/none:{tmp_path}/debug"}
    assert look_up(record_stack(library, addresses, env=env), env=env) == expected
    run("objcopy", "--remove-section=.note.gnu.build-id", "--remove-section=.comment", debug)
    assert not any(row["frames"] for row in look_up(record_stack(library, addresses), env=env))


@pytest.mark.parametrize("option", ["--stacks", "--host-sampling"])
def test_a_recording_reads_the_same_without_the_library(library, option):
    event = ["kernel", "k", 1000] if option == "--stacks" else ["host", 1, "t", 1000, 1]
    script = [*stack(library, every_address(library)), *event, "signal", 9]
    recording = sampled(library.parent, *script, options=[option], status=-9)
    expected = look_up(recording)
    library.unlink()
    assert look_up(recording) == expected
    assert expected[0]["symbol"] == AREA and expected[0]["frames"]


def test_damaged_names_give_way_to_the_library(library):
    recording = record_stack(library, every_address(library))
    expected = look_up(recording)
    [kept] = recording.glob("*/symbols")
    whole = kept.read_bytes()
    for content in (b"", whole[:-5], whole[:40] + bytes([whole[40] ^ 1]) + whole[41:]):
        kept.write_bytes(content)
        assert look_up(recording) == expected


def test_a_rebuilt_library_is_not_used(library):
    recording = without_kept_names(record_stack(library, [functions(library)[AREA][0]]))
    identity = bytes.fromhex(build_id(library))
    library.write_bytes(library.read_bytes().replace(identity, bytes(len(identity))))
    [row] = look_up(recording)
    assert (row["symbol"], row["frames"]) == ("", [])
    assert "has changed since it was recorded" in row["why"]


def test_sources_by_the_longest_tail_and_with_any_line_ends(library, tmp_path):
    recording = record_stack(library, every_address(library))
    expected = look_up(recording)
    lines = (HERE / "library.cc").read_text().splitlines()
    assert all(row["text"] == lines[row["frames"][0][2] - 1] for row in expected)
    (tmp_path / "other").mkdir()
    (tmp_path / "other/library.cc").write_text("too short\n")
    assert {row["text"] for row in look_up(recording, tmp_path / "other")} == {None}
    (tmp_path / "moved/src").mkdir(parents=True)
    (tmp_path / "moved/src/library.cc").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert look_up(recording, tmp_path / "other", tmp_path / "moved") == expected


def test_kept_source_stands_for_the_main_file_alone(tmp_path):
    (tmp_path / "twice.h").write_text("int twice(int x) { return 2 * x; }\n")
    source = tmp_path / "gone.c"
    kernel = "int _pocl_kernel_my_workgroup_workgroup(int x) { return x + 1; }"
    source.write_text(f'#include "twice.h"\n{kernel}\n')
    run("cc", "-shared", "-g", source, "-o", tmp_path / "k.so")
    known = functions(tmp_path / "k.so")
    script = ["code", tmp_path / "k.so", source, "sample", known["twice"][0], 1]
    script += ["sample", known["_pocl_kernel_my_workgroup_workgroup"][0], 1]
    recording = sampled(tmp_path, *script)
    source.unlink()
    included, main = look_up(recording)
    assert included["text"].startswith("int twice")
    assert (main["frames"], main["text"]) == ([["my_workgroup", "<OpenCL source>", 2]], kernel)
