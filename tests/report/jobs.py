"""A model of ranks that work and meet, recorded with exact times by timetable.c."""

import random
import tempfile
from collections import defaultdict

from harness import Recording, program, run

MS = 10**6


class Job:
    """Each method is a step that all ranks take. `ms` is a number, or a function of the rank."""

    def __init__(self, count, noise=0.02, seed=1):
        self.ranks = range(count)
        self.now = [1000 * MS] * count
        self.rows = defaultdict(list)  # of (kind, begin, end, name), by rank
        self.chance = random.Random(seed)
        self.noise = noise

    def _advance(self, rank, end, name, kinds):
        if name:
            text = name(rank) if callable(name) else name
            self.rows[rank] += [(kind, self.now[rank], end, text) for kind in kinds]
        self.now[rank] = end + 500

    def work(self, name, ms, kind="range"):
        """With no name, it is in no range."""
        for rank in self.ranks:
            ns = MS * (ms(rank) if callable(ms) else ms)
            if ns:
                ns *= max(0.01, self.chance.gauss(1, self.noise))
                self._advance(rank, self.now[rank] + int(ns), name, [kind])

    def on_device(self, name, ms):
        """A kernel, and a call that waits for it."""
        for rank in self.ranks:
            if ms(rank):
                begin = self.now[rank]
                end = begin + int(MS * ms(rank) * self.chance.gauss(1, self.noise))
                self.rows[rank].append(("kernel", begin, end, name))
                self._advance(rank, end + 2000, "cudaStreamSynchronize", ["call"])

    def meet(self, name, kind="range", ms=0.05):
        end = max(self.now) + int(ms * MS)
        for rank in self.ranks:
            self._advance(rank, end + self.chance.randrange(20_000), name, [kind])

    def total(self, rank, name):
        return sum(end - begin for _, begin, end, text in self.rows[rank] if text == name)

    def record(self, folder, per_host=None, processes=1):
        """Hosts get wall clocks that are up to 50 ms wrong, with no bound on that."""
        lines = []
        for rank in self.ranks:
            host = rank // per_host if per_host else 0
            skew = random.Random(host).randrange(50 * MS)
            for part in range(processes):
                lines.append(f"process {rank} {len(self.ranks)} node{host} {skew}")
                lines += ["%s %d %d %s" % row for row in self.rows[rank][part::processes]]
        path = tempfile.mkdtemp(dir=folder)
        run(program("timetable"), path, input="\n".join(lines) + "\n")
        return Recording(path)


def slow(ranks, ms, usual):
    return lambda rank: ms if rank in ranks else usual
