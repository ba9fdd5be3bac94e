"""Loads an exported timeline into the real Perfetto, and compares what it shows with the tables."""

import json
import re
import tempfile
from collections import Counter, namedtuple
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from harness import ROOT, gpuprof, run

SLICES = """
    select s.id, s.category, s.name, s.ts, s.ts + s.dur, s.depth, s.track_id,
           coalesce(thread.name, track.name), thread.tid, process.name, process.pid
    from slice s join track on track.id = s.track_id
    left join thread_track on thread_track.id = s.track_id
    left join thread on thread.utid = thread_track.utid
    left join process_track on process_track.id = s.track_id
    left join process on process.upid = coalesce(thread.upid, process_track.upid)
    order by s.ts, s.id"""
DETAILS = """
    select s.id, substr(key, instr(key, '.') + 1), coalesce(string_value, int_value, real_value)
    from slice s join args using (arg_set_id) where key glob 'debug.*' or key glob 'args.*'"""
FLOWS = "select slice_out, slice_in from flow"
VALUES = """
    select t.name, t.unit, process.pid, c.ts, c.value
    from counter c join process_counter_track t on t.id = c.track_id join process using (upid)
    order by c.ts"""

# What a table and a timeline must agree on. Work that was not timed has None for its times.
Event = namedtuple("Event", "pid place category name begin_ns end_ns state")


@dataclass
class Slice:
    category: str
    name: str
    begin_ns: int
    end_ns: int
    depth: int
    track: int
    row: str
    tid: int
    process: str
    pid: int
    details: dict = field(default_factory=dict)

    def place(self):
        if stream := re.match(r"(\w+):(\d+) (?:(?:stream|queue) (\d+)|async copies)", self.row):
            return stream[1], int(stream[2]), int(stream[3] or 0)
        return _number(r"(?:^thread|\(tid) (\d+)[,)]", self.row, self.tid)

    def event(self):
        name, state = self.name, None
        if "note" in self.details:
            name, state = re.fullmatch(r"(.*) \((\w+)\)", name, re.DOTALL).groups()
        timed = not self.details.get("note", "").startswith("not timed")
        times = (self.begin_ns, self.end_ns) if timed else (None, None)
        pid = _number(r"\(pid (\d+) on", self.process, self.pid)
        name = self.details.get("full_name", name)
        return Event(pid, self.place(), self.category, name, *times, state)


def _number(pattern, text, default):
    found = re.search(pattern, text)
    return int(found[1]) if found else default


class Timeline:
    """Fails if Perfetto finds any fault in the export."""

    def __init__(self, recording, its_format, *options):
        if not (ROOT / ".deps" / "perfetto").exists():
            pytest.skip("no Perfetto: put micromamba on PATH and run `make test-deps`")
        folder = tempfile.TemporaryDirectory()
        path = Path(folder.name, "timeline")
        self.messages = gpuprof(
            "export", recording.path, "--format", its_format, "-o", path, *options
        ).stderr
        tool = ROOT / "tests" / "tools" / "perfetto-query"
        # A sanitizer's runtime is for our own code; WebAssembly cannot run under it.
        answer = run(tool, "--json", path, SLICES, DETAILS, FLOWS, VALUES, env={"LD_PRELOAD": ""})
        rows, details, flows, values = json.loads(answer.stdout)["results"]
        slices = {number: Slice(*rest) for number, *rest in rows}
        for number, key, value in details:
            slices[number].details[key] = value
        self.slices = list(slices.values())
        self.flows = [(slices[source], slices[target]) for source, target in flows]
        origin_ns = 0
        if its_format == "chrome":
            origin_ns = int(json.loads(path.read_bytes())["otherData"]["origin_ns"])
            for one in self.slices:
                one.begin_ns += origin_ns
                one.end_ns += origin_ns
        self.counters = {}  # from (pid, track, unit) to its times and values
        for name, unit, pid, ns, value in values:
            track = pid, name.removesuffix(" value"), unit
            self.counters.setdefault(track, []).append((ns + origin_ns, value))
        folder.cleanup()

    def of(self, category):
        return [one for one in self.slices if one.category == category]

    def named(self, name):
        (only,) = [one for one in self.slices if one.name == name]
        return only

    def events(self):
        remarks = "problem", "about"
        return Counter(one.event() for one in self.slices if one.category not in remarks)

    def arrows(self):
        return Counter((source.event(), target.event()) for source, target in self.flows)


def _events_and_arrows(recording):
    align_ns = {row["process"]: row["align_ns"] for row in recording.table("processes")}

    def event(row, place, category, name):
        state = next((word for word in ("unfinished", "failed", "cut") if row.get(word)), None)
        times = None, None
        if row["begin_ns"]:
            tied_with_launch = row["begin_ns"] == row.get("launch_ns")
            offset = align_ns[row["process"]] + tied_with_launch
            times = row["begin_ns"] + offset, row["end_ns"] + offset
        return Event(row["pid"], place, category, name or "(unnamed)", *times, state)

    calls = {
        row["correlation"]: event(row, row["tid"], "call", row["name"])
        for row in recording.table("calls")
    }
    events, arrows = Counter(calls.values()), Counter()
    for row in recording.table("ranges"):
        events[event(row, row["tid"], "mark" if row["mark"] else "range", row["name"])] += 1
    for table, category in ("kernels", "kernel"), ("copies", "copy"), ("commands", "command"):
        for row in recording.table(table):
            stream = row["api"], row["device"], row["stream"]
            name = row["kind" if table == "copies" else "name"]
            work = event(row, stream, "wait" if row.get("wait") else category, name)
            events[work] += 1
            if row["correlation"]:
                arrows[calls[row["correlation"]], work] += 1
    return events, arrows


def view(recording, its_format):
    """The whole timeline, after checking that its slices and arrows are those of the tables."""
    timeline = Timeline(recording, its_format)
    events, arrows = _events_and_arrows(recording)
    for shown, recorded in (timeline.events(), events), (timeline.arrows(), arrows):
        assert not list(recorded - shown)[:5], "missing from the timeline"
        assert not list(shown - recorded)[:5], "not in the tables"
    return timeline
