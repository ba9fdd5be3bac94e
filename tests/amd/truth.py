"""What a recording must hold: what a program in user/ says it asked for, joined with what the
simulator says was done. Nothing here takes an expectation from gpuprof."""

import functools
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import harness
import rig

TOLERANCE_NS = 100
FIRST_BUS = 0x10  # of the simulated GPUs
NAMES = {
    "_ZN5tiles7reverseIfLi768EEEvPT_": "void tiles::reverse<float, 768>(float*)",
}


@dataclass
class Work:
    ask: dict  # the program's line
    pieces: list  # the log's lines; none if the host did it, or the device had not finished

    @property
    def times(self):
        return min(one["begin"] for one in self.pieces), max(one["end"] for one in self.pieces)


class Truth:
    def __init__(self, output, log):
        self.said = rig.parse(output)
        self.log = log
        self.gpus = {
            line["number"]: int(line["pci"].split(":")[1], 16) - FIRST_BUS
            for line in self.said["device"]
        }
        self.kernels = self._join_kernels()
        self.transfers = self._join_transfers()

    def _join_kernels(self):
        """A grid belongs to one launch, or to one node of a graph that is replayed."""
        lines = defaultdict(list)
        for line in self.log.kernels:
            lines[line["grid"], line["workgroup"]].append(line)
        joined = []
        for ask in self.said["kernel"]:
            ran = lines[ask["grid"], ask["block"]]
            joined.append(Work(ask, [ran.pop(0)] if ran else []))
            assert all(one["gpu"] == self.gpus[ask["device"]] for one in joined[-1].pieces)
        assert not any(lines.values()), "the program did not ask for these"
        return joined

    def _join_transfers(self):
        """Likewise the addresses."""
        replays = defaultdict(list)
        for ask in self.said["transfer"]:
            replays[ask["dst"], ask["src"], ask["span"], ask["since"]].append(ask)
        lines = sorted(self.log.copies + self.log.fills, key=lambda line: line["begin"])
        joined = []
        for (dst, src, span, since), asks in replays.items():
            pieces = [
                line
                for line in lines
                if line["begin"] > since
                and (dst <= line["dst"] < dst + span or src <= line.get("src", -1) < src + span)
            ]
            each = len(pieces) // len(asks)
            for i, ask in enumerate(asks):
                joined.append(Work(ask, pieces[i * each:(i + 1) * each]))
                # Twice over if it went through the host.
                moved = sum(one["bytes"] for one in joined[-1].pieces)
                assert moved in (0, ask["bytes"], 2 * ask["bytes"]), joined[-1]
        return joined

    def blit_of(self, piece):
        """The name of HIP's kernel that moved a piece, if one did."""
        return self._blits.get((piece["queue"], piece["begin"]))

    @functools.cached_property
    def _blits(self):
        return {
            (line["queue"], line["begin"]): line["name"]
            for line in self.log.dispatches
            if line["name"].startswith("__amd_rocclr_")
        }


def record(folder, name, rocm, *scenarios, **options):
    """Returns the Recording and the Truth."""
    recording, log = rig.record(folder, rig.program(name, rocm), *scenarios, **options)
    return recording, Truth(recording.result.stdout, log)


def run(folder, name, rocm, *scenarios, **options):
    """The Truth of a run without gpuprof."""
    result, log = rig.run(folder, rig.program(name, rocm), *scenarios, **options)
    return Truth(result.stdout, log)


@functools.lru_cache
def metadata():
    """For each kernel of user/kernels.hip, the numbers that the compiler noted."""
    readelf = max(Path("/usr/lib").glob("llvm-*/bin/llvm-readelf"))
    notes = harness.run(readelf, "--notes", rig.LIBRARIES / "user-kernels.hsaco").stdout
    return {
        re.search(r"\.symbol: +(\S+)\.kd", kernel)[1]: {
            key: int(value) for key, value in re.findall(r"^ {0,4}\.(\w+): +(\d+)$", kernel, re.M)
        }
        for kernel in re.split(r"^  - ", notes, flags=re.M)
        if ".symbol:" in kernel
    }


def identity(gpu):
    """The UUID that the simulator gives it."""
    return f"GPU-{0x51D0000000000001 + gpu:x}"


def round_up(number, step):
    return -(-number // step) * step


def triple(row, column):
    return tuple(row[f"{column}_{axis}"] for axis in "xyz")


def error_ns(row, begin, end):
    if row["begin_ns"] is None:
        return float("inf")
    return max(abs(row["begin_ns"] - begin), abs(row["end_ns"] - end))


class Comparison:
    """Collects every difference between a recording and the truth, so that one hides no other."""

    def __init__(self, recording, truth, api):
        self.recording, self.truth, self.api = recording, truth, api
        self.calls = {row["correlation"]: row for row in recording.table("calls")}
        self.ranges = {row["name"]: row for row in recording.table("ranges")}
        self.faults = defaultdict(list)

    def fault(self, kind, *details):
        self.faults[kind].append(details)

    def assert_none(self):
        report = [f"{len(all)} x {kind}, first: {all[0]}" for kind, all in self.faults.items()]
        assert not report, "\n".join(report + [self.recording.result.stderr])

    def columns(self, work, row, **expected):
        for column, value in expected.items():
            if row[column] != value:
                self.fault(f"wrong {column} of {work.ask['call']}", row[column], value, work.ask)

    def timed(self, work, row):
        if error_ns(row, *work.times) > TOLERANCE_NS:
            begin, end = work.times
            off = row["begin_ns"] and (row["begin_ns"] - begin, row["end_ns"] - end)
            self.fault(f"wrong times of {work.ask['call']}", off, work.ask, work.pieces)
        self.columns(work, row, unfinished=0, failed=0)

    def origin(self, work, row):
        """Each ask is alone in its range, so a call of the right name inside it is the one."""
        ask = work.ask
        self.columns(work, row, api=self.api, graph=ask.get("graph"))
        self.columns(work, row, **{key: ask[key] for key in ("device", "stream", "tid", "range")})
        if "node" in ask or "graph" not in ask:
            self.columns(work, row, graph_node=ask.get("node"))
        call, span = self.calls.get(row["correlation"]), self.ranges[ask["range"]]
        if not (
            call
            and (call["api"], call["name"], call["tid"]) == (self.api, ask["call"], ask["tid"])
            and span["begin_ns"] <= call["begin_ns"] <= call["end_ns"] <= span["end_ns"]
        ):
            self.fault(f"wrong call for {ask['call']}", call, ask)

    def pair_kernels(self):
        """Yields each kernel with its row."""
        rows = defaultdict(list)
        for row in sorted(self.recording.table("kernels"), key=lambda row: row["begin_ns"] or 0):
            rows[triple(row, "grid"), triple(row, "block")].append(row)
        for work in self.truth.kernels:
            if same := rows[work.ask["grid"], work.ask["block"]]:
                yield work, same.pop(0)
            else:
                self.fault(f"missing kernel of {work.ask['call']}", work)
        for row in sum(rows.values(), []):
            self.fault("extra kernel", row)

    def kernel(self, work, row):
        (line,) = work.pieces
        self.timed(work, row)
        self.columns(work, row, symbol=line["name"], name=NAMES.get(line["name"], line["name"]))
        self.columns(work, row, shared_bytes=line["lds"], scratch_bytes=line["scratch"])
        if line["name"] in metadata():
            self.registers(work, row, metadata()[line["name"]])

    def registers(self, work, row, used):
        """gfx90a allots vector registers in eights, and splits them into two kinds in fours."""
        plain = round_up(used["vgpr_count"] - used["agpr_count"], 4)
        accumulators = round_up(used["vgpr_count"], 8) - plain
        self.columns(work, row, registers=plain, accumulator_registers=accumulators)
        self.columns(work, row, wave_size=used["wavefront_size"])
        self.columns(work, row, scalar_registers=round_up(used["sgpr_count"] or 1, 16))

    def kernels(self):
        for work, row in self.pair_kernels():
            self.kernel(work, row)
            self.origin(work, row)

    def transfers(self):
        rows = defaultdict(list)
        for row in self.recording.table("copies"):
            rows[row["range"]].append(row)
        for work in self.truth.transfers:
            ask, same = work.ask, rows[work.ask["range"]]
            if not work.pieces:
                continue
            if not same:
                self.fault(f"missing {ask['kind']} of {ask['call']}", work)
                continue
            row = min(same, key=functools.partial(error_ns, begin=work.times[0], end=work.times[1]))
            same.remove(row)
            self.timed(work, row)
            self.origin(work, row)
            self.columns(work, row, kind=ask["kind"], bytes=ask["bytes"])
            if "pageable" in ask:
                self.columns(work, row, pageable=ask["pageable"])
            blits = set(map(self.truth.blit_of, work.pieces))
            if row["symbol"] not in blits or bool(row["symbol"]) != bool(row["dispatch"]):
                self.fault("wrong kernel of a copy", row, blits)
        for row in sum(rows.values(), []):
            self.fault("extra copy", row)

    def commands(self):
        """HIP's own kernels that are no part of a copy or a fill."""
        pieces = [piece for work in self.truth.transfers for piece in work.pieces]
        used = {(piece["queue"], piece["begin"]) for piece in pieces}
        rows = [row for row in self.recording.table("commands") if not row["wait"]]
        for line in self.truth.log.dispatches:
            if self.truth.blit_of(line) and (line["queue"], line["begin"]) not in used:
                times = line["begin"], line["end"]
                same = [row for row in rows if error_ns(row, *times) <= TOLERANCE_NS]
                if [row["name"] for row in same] != [line["name"]]:
                    self.fault("wrong rows for a kernel of the runtime", same, line)

    def numbers(self):
        rows = sum(map(self.recording.table, ("kernels", "copies", "commands")), [])
        dispatches = Counter(row["dispatch"] for row in rows if row["dispatch"])
        if repeated := [number for number, count in dispatches.items() if count > 1]:
            self.fault("repeated dispatch number", repeated)
        replays = defaultdict(list)
        for row in rows:
            if row["graph"]:
                replays[row["correlation"]].append(row["graph_node"] or 0)
        for nodes in replays.values():
            if sorted(nodes) != list(range(1, len(nodes) + 1)):
                self.fault("wrong numbers of a replay's nodes", nodes)

    def whole(self, messages=0):
        verdict = self.recording.check()
        if not verdict["whole"]:
            self.fault("not whole", verdict)
        if len(self.recording.result.stderr.splitlines()) != 1 + messages:
            self.fault(f"not {messages} messages besides the summary")


def compare(recording, truth, api):
    """Each piece of work is there once, and every column of it is right."""
    assert recording.result.stdout.endswith("ok\n")
    assert truth.kernels or truth.transfers
    comparison = Comparison(recording, truth, api)
    comparison.kernels()
    comparison.transfers()
    comparison.commands()
    comparison.numbers()
    comparison.whole()
    comparison.assert_none()
