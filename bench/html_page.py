"""The report as a page: its size, and the time and memory to write it and to open it."""

import shutil
import sys
import time
from functools import partial
from pathlib import Path

from method import Setup, ratios, run, seconds, show, spread, take_turns

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests" / "html"))
from browser import Browser  # type: ignore[import]  # noqa: E402

TURNS = 3
NAMES = 20_000
CALL_NAMES = 200  # scene.c has room for few
# Two frames after loading, the first has been painted.
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def measure_opening(setup: Setup, page: Path) -> None:
    blank = setup.scratch / "blank.html"
    blank.write_text("<!doctype html><title>blank</title>")
    folder = setup.scratch / "chromium"
    folder.mkdir()
    browser = Browser(folder)

    def load(path: Path) -> None:
        browser.open(path)
        browser.send("Runtime.evaluate", expression=PAINTED, awaitPromise=True)

    def taken(path: Path) -> float:
        load(blank)
        figure = seconds(partial(load, path))
        if path == page and (browser.complaints() or not browser.texts("h2")):
            sys.exit("the page does not work")
        return figure

    try:
        modes = {"opening": page, "opening a blank page": blank}
        samples = take_turns({name: partial(taken, path) for name, path in modes.items()}, TURNS)
    finally:
        browser.close()
    shutil.rmtree(folder, ignore_errors=True)
    for name, values in samples.items():
        show(name, spread(values, 2), "1" if name == "opening" else "")


def measure_page(setup: Setup, title: str, path: Path, target: str = "256 MiB") -> None:
    print(f"The page of {title}, s")
    formats = {"html": "html", "json": "json", "control": "json"}
    peaks = dict.fromkeys(formats, 0.0)

    def taken(name: str) -> float:
        words = "report", path, "--format", formats[name], "-o", setup.scratch / f"report.{name}"
        begin = time.perf_counter()
        said = run(setup.program("peak-memory"), setup.gpuprof, *words, with_stderr=True)
        peaks[name] = max(peaks[name], int(said.split()[-1]) / 1024)
        return time.perf_counter() - begin

    samples = take_turns({name: partial(taken, name) for name in formats}, min(setup.rounds, TURNS))
    shutil.rmtree(path)
    page = setup.scratch / "report.html"
    show("size, MB", f"{page.stat().st_size / 1e6:.2f}", "5")
    show("html", f"{spread(samples['html'])}, {peaks['html']:.0f} MiB", target)
    show("json", f"{spread(samples['json'])}, {peaks['json']:.0f} MiB")
    for name in "html", "control":
        show(f"{name} / json", spread(ratios(samples, name, "json"), 2))
    measure_opening(setup, page)


def record_long_names(setup: Setup, path: Path) -> None:
    """As many as a report keeps, of the byte that takes most room, on 16 devices."""
    name, script = "<" * 400 + "$", setup.scratch / "script"
    work = [
        f"launch {kind} {name} begin=1$000 end=1$900 device={i % 16}"
        for i, kind in enumerate(["kernel", "command", "wait"] * 6)
    ]
    step = [f"push {name}", f"mark {name}", *work, "pop"]
    calls = [f"repeat {CALL_NAMES}", f"call {name}", "return", "end"]
    script.write_text("\n".join([f"repeat {NAMES}", *step, "end", *calls]))
    record = setup.gpuprof, "record", "-q", "-o", path, "--", setup.program("scene")
    run("sh", "-c", 'exec "$@" < "$0"', script, *record)


def measure_html(setup: Setup, source: Path, events: int, ranks: int) -> None:
    path, repeat = setup.scratch / "page.gpuprof", setup.program("bench-repeat")
    record_long_names(setup, path)
    measure_page(setup, f"{NAMES:,} long names of each kind", path)
    count = int(run(repeat, source, path, events))
    measure_page(setup, f"{count:,} events", path, "20, 256 MiB")
    for per_host in 8, 1:
        count = int(run(repeat, source, path, events, ranks, per_host))
        measure_page(setup, f"{count:,} events of {ranks:,} ranks, {per_host} to a host", path)
