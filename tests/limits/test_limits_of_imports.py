"""Results at each limit are imported whole, those past it are named, and both take little."""

import gzip
import sqlite3
from contextlib import closing

import pytest
from capped import KIB, MIB, capped
from harness import Recording, gpuprof

IMPORT = "import in -o made"
MARK = '1 7:7 0:0:"first"\n'
SPANS = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"


def answer(folder, query):
    return gpuprof("query", folder / "made", query).stdout.splitlines()[1:]


def trace(arguments):
    event = '{"ph": "X", "cat": "cpu_op", "name": "a", "pid": 7, "tid": 7, "ts": 1, "dur": 1%s}'
    return '{"schemaVersion": 1, "traceEvents": [%s, %s]}' % (event % "", event % arguments)


def wide(columns):
    """With empty columns, since a dispatch has fewer counters."""
    return "Index,KernelName\n0,first\n1,k" + "," * (columns - 2) + "\n"


# The limit; from a size, a file with two rows; their table; and what is said of the second.
LIMITS = {
    "line": (
        4 * MIB,
        lambda n: MARK + '2 7:7 0:0:"' + "a" * (n - 12) + '"\n',
        "ranges",
        "in:2: left out a line",
    ),
    "lines of a marker": (
        200,
        lambda n: MARK + '2 7:7 0:0:"' + "a\n" * (n - 1) + '"\n',
        "ranges",
        "in:2: left out a line that is no whole record",
    ),
    "lines of a row": (
        200,
        lambda n: 'Index,KernelName\n0,first\n1,"' + "a\n" * (n - 1) + '"\n',
        "kernels",
        "in:3: left out, since it lacks the header's columns",
    ),
    "columns": (20000, wide, "kernels", "in:3: left out, since it lacks the header's columns"),
    "depth": (
        200,
        lambda n: trace(', "a": ' + "[" * (n - 3) + "]" * (n - 3)),
        "ranges",
        "deeper than 200 levels",
    ),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_row_at_the_limit_is_imported_and_a_larger_one_costs_only_itself(tmp_path, name):
    limit, make, table, message = LIMITS[name]
    capped(tmp_path / "at", IMPORT, {"in": make(limit)})
    assert answer(tmp_path / "at", f"select count(*) from {table}") == ["2"]
    assert message in capped(tmp_path, IMPORT, {"in": make(limit + 1)}, status=1).stderr
    assert answer(tmp_path, f"select count(*) from {table}") == ["1"]


def test_long_run_of_one_json_value(tmp_path):
    files = {"in": trace(', "a": "%s", "b": 1' % ("a" * 15 * MIB))}
    assert "follows the first 4 MiB of its event" in capped(tmp_path / "at", IMPORT, files).stderr
    files = {"in": trace(', "a": "%s"' % ("a" * 17 * MIB))}
    assert "a value longer than 16 MiB" in capped(tmp_path, IMPORT, files, status=1).stderr


def test_too_many_processes_are_refused(tmp_path):
    files = {"in": "".join(f'1 {pid}:7 0:0:"a"\n' for pid in range(20001))}
    assert "number of processes over 20000" in capped(tmp_path, IMPORT, files, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_too_many_devices_are_refused(tmp_path):
    def files(count):
        return {"in": "".join(f"1:2 {device}:0 k:0:7\n" for device in range(count))}

    capped(tmp_path / "at", IMPORT, files(1024))
    assert answer(tmp_path / "at", "select count(distinct device) from kernels") == ["1024"]
    assert "more than 1024 devices" in capped(tmp_path, IMPORT, files(1025), status=2).stderr


def packed(first, before, text, after, count):
    """Members of a gzip file are read as one, so the long text is packed only once."""
    middle = gzip.compress(text.encode())
    return gzip.compress(first.encode()) + b"".join(
        gzip.compress(before.format(n).encode()) + middle + gzip.compress(after.encode())
        for n in range(count)
    )


GROWING = {
    "names": lambda: packed("Index,KernelName\n", "{0},k{0}", "a" * 900 * KIB, "\n", 3000),
    "pushes": lambda: gzip.compress(f'1 7:7 1:0:"{"a" * 16 * KIB}"\n'.encode() * 100) * 2000,
}


@pytest.mark.parametrize("name", GROWING)
def test_long_run_of_gigabytes_in_a_small_file_is_refused(tmp_path, name):
    said = capped(tmp_path, IMPORT, {"in": GROWING[name]()}, 512 * MIB, status=2).stderr
    assert "gpuprof: in: distinct names and ids" in said and "more than 256 MiB" in said
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_long_run_of_one_text_in_every_row_of_a_database_is_cut_short(tmp_path):
    with closing(sqlite3.connect(tmp_path / "in")) as database, database:
        database.execute(
            "create table HIP (BeginNs, EndNs, pid, tid, Name, Data as (zeroblob(1000000)))"
        )
        database.executemany("insert into HIP values (1, 2, 7, 7, ?)", [("hipInit",)] * 20000)
    said = capped(tmp_path, IMPORT, {}, status=1).stderr
    assert "of HIP: left out with all after it" in said and "too much text" in said


def test_long_run_of_commas_in_a_dispatch_takes_no_more_than_its_size(tmp_path):
    capped(tmp_path, IMPORT, {"in": "dispatch[0], " + ", " * 200_000 + 'pid(7), kernel-name("k")'})
    assert answer(tmp_path, "select name, pid from kernels") == ["k,7"]


def test_long_run_of_kernels_inside_pushes_that_never_end(tmp_path):
    steps = range(10, 400_000, 5)
    lines = "".join(
        f'{t} 7:7 1:0:""\n{t + 1}:{t + 2} 7:7 hipLaunchKernel() :{t}\n{t + 3}:{t + 4} 0:0 k:{t}:7\n'
        for t in steps
    )
    capped(tmp_path, IMPORT, {"in": lines}, seconds=2)
    assert answer(tmp_path, "select count(correlation) from kernels") == [str(len(steps))]


def test_long_run_of_spans_that_outlast_each_other(tmp_path):
    count = 60_000
    rows = "".join(f"D{n},a,7,7,0,{n + 1},{count + n + 1}\n" for n in range(count))
    capped(tmp_path, IMPORT, {"in": SPANS + rows}, seconds=2)
    found = answer(tmp_path, "select count(*), sum(end_ns - begin_ns) from ranges")
    assert found == [f"{count},{count * count}"]


def doublings(levels):
    """Each is a pair of the one before."""
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return "1pIiiE" + "".join(f"S_IS{digits[n]}_S{digits[n]}_E" for n in range(levels))


def reported_names(folder, symbols):
    rows = "".join(f"{n},{symbol}\n" for n, symbol in enumerate(symbols))
    capped(folder, IMPORT, {"in": "Index,KernelName\n" + rows})
    capped(folder, "report made", {})
    return [row["name"] for row in Recording(folder / "made").table("kernels")]


def test_a_name_that_would_be_gigabytes_stays_mangled_and_deep_ones_are_shortened(tmp_path):
    deep = "f<" + "(" * 50_000 + ")" * 50_000 + ">()"
    names = ["_Z1f" + doublings(1), "_Z1f" + doublings(35), deep]
    found = reported_names(tmp_path, names)
    assert found == ["f(p<int, int>, p<p<int, int>, p<int, int> >)", *names[1:]]


def test_a_symbol_that_would_take_minutes_or_the_whole_stack_stays_mangled(tmp_path):
    silent = f"_Z1fDpFv{doublings(35)}E"  # searched for a pack before anything is written
    scopes = "_Z1fIiEv" + "1pIiE" * 800 + "RT_" * 1300
    nested = "_Z1f" + "P" * 8000 + "i"
    found = reported_names(tmp_path, [silent, scopes, nested, "_Z1fv"])
    assert found == [silent, scopes, nested, "f()"]


def test_the_second_reader_of_a_long_timeline_gives_such_symbols_up_too(tmp_path):
    symbols = [f"_Z1{letter}DpFv{doublings(35)}E" for letter in "fghijk"]
    rows = "".join(f"{n},{symbols[n // 50]},{10 * n + 10},{10 * n + 15}\n" for n in range(300))
    capped(tmp_path, IMPORT, {"in": "Index,KernelName,BeginNs,EndNs\n" + rows})
    line = "export made --format perfetto -o trace --viewer-limit 10"
    said = capped(tmp_path, line, {}, memory=2048 * MIB).stderr  # room for a second thread
    assert "more than Perfetto can open" in said


def test_a_symbol_of_a_template_library_is_demangled_up_to_the_limit(tmp_path):
    symbols = ["_Z2fn" + "15abcdefghijklmnoIiE" * 409 + "i" * count for count in (7, 8)]
    assert len(symbols[0]) == 8192
    long, too_long = reported_names(tmp_path, symbols)
    assert long == f"fn({'abcdefghijklmno<int>, ' * 409}{'int, ' * 6}int)"
    assert too_long == symbols[1]
