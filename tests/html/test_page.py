"""The page in Chromium, worked with mouse and keyboard, and compared with the JSON report."""

import json
import os
import pty
import re

import pytest
import sampled_scene
from browser import Browser
from export.scenes import HOSTILE_NAMES, SIGKILLED, play, word
from harness import ROOT, Recording, gpuprof, record
from report.jobs import Job, slow

RECORDINGS = ROOT / "tests" / "recordings"
TRAINING = Recording(RECORDINGS / "v1-train-step.gpuprof")
UNITS = {"ns": 1, "µs": 10**3, "ms": 10**6, "s": 10**9}
SHIFT = 8
MARKUP = {
    text.encode(): text
    for text in (
        "</script><script>window.ran = 1</script>",
        "<!--<script>",
        "<img src=x onerror='window.ran = 1'>",
        "&lt;b&gt; $data ${script}",
        "line\u2028separator",
        "__proto__",
    )
}


@pytest.fixture(scope="module", name="browser")
def one_browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture(name="show")
def a_page_that_stays_silent_and_offline(browser, tmp_path):
    path = tmp_path / "report.html"

    def show(recording, **options):
        gpuprof("report", recording.path, "--format", "html", "-o", path)
        browser.open(path, **options)
        return browser

    yield show
    assert browser.complaints() == []
    assert browser.requests() == [path.as_uri()]
    assert not re.search(r"undefined|NaN|null|\[object", browser.texts("main")[0])


def ns(text):
    number, unit = text.split() if text != "0" else (0, "ns")
    return float(number) * UNITS[unit]


def cells(page, section, heading):
    index = page.texts(f"#{section} thead th").index(heading)
    return page.texts(f"#{section} tbody tr > :nth-child({index + 1})")


def view(page):
    return [ns(end) for end in re.split(" to |, ", page.texts("#timeline [role=status]")[0])[:2]]


def test_findings_come_first_and_idle_time_adds_up(show):
    page, report = show(TRAINING), TRAINING.report()
    assert page.texts("h1") == [report["command"]] and page.texts("h2")[0] == "Findings"
    assert page.texts(".finding h3") == [one["title"] for one in report["findings"]] != []
    widths = page.each(".time-bar div span", "parseFloat(node.style.width)")
    assert len(widths) == 1 + len(report["idle"]) and sum(widths) == pytest.approx(100, abs=0.01)
    page.click(".finding a")
    first, last = view(page)
    finding = next(one for one in report["findings"] if one["begin_ns"] is not None)
    assert 0 < first <= finding["begin_ns"] < finding["end_ns"] <= last * 1.001


def test_tables_sort_search_and_open(show):
    page, kernels = show(TRAINING), TRAINING.report()["kernels"]
    assert cells(page, "kernels", "Name") == [row["short_name"] for row in kernels[:12]]
    counts = sorted(row["count"] for row in kernels)
    page.click("#kernels thead button", "Count")
    assert cells(page, "kernels", "Count") == [f"{count:,}" for count in counts[::-1][:12]]
    page.press("Enter")
    page.click("#kernels .controls button", "Show more")
    assert cells(page, "kernels", "Count") == [f"{count:,}" for count in counts]
    assert page.texts("#kernels [aria-sort=ascending]") == ["Count"]

    page.click("#kernels input")
    page.press(*"NATIVE norm")  # the first word is only in full names
    found = [row for row in kernels if "native" in row["name"] and "norm" in row["name"].lower()]
    assert 0 < len(found) < 12
    assert sorted(cells(page, "kernels", "Name")) == sorted(row["short_name"] for row in found)

    page.click("#kernels tbody button", found[0]["short_name"])
    assert page.texts("#kernels .whole") == [found[0]["name"]]
    bars = page.each("#kernels .bars > div", "node.title.split(': ')[1]")
    assert sum(int(bar.replace(",", "")) for bar in bars) == found[0]["count"]
    page.click("#kernels input")
    page.press("?")
    assert page.texts("#kernels [role=status]") == ["Nothing matches."]


def test_the_timeline_zooms(show):
    page, report = show(TRAINING), TRAINING.report()
    wall = report["wall_ns"]
    picture = "node.toDataURL()"

    def shows(first, last):
        return view(page) == pytest.approx([first * wall, last * wall], abs=wall / 100)

    def at(x):
        return page.place(".plot", x=x)

    assert 0.8 * wall < view(page)[0] < view(page)[1] < 0.95 * wall  # past the start-up
    page.drag(at(0.5), at(0.5), clickCount=2)
    assert shows(0, 1)
    share = float(page.texts(".lane .readout")[0].split("%")[0])
    assert share == pytest.approx(100 * report["devices"][0]["kernels_ns"] / wall, abs=0.1)
    before = page.each(".plot canvas", picture)
    page.drag(at(0.5), at(0.9))
    assert shows(0.5, 0.9) and page.each(".plot canvas", picture) != before
    page.drag(at(0.25), at(0.5), modifiers=SHIFT)
    assert shows(0.4, 0.8)
    page.click("#timeline button", "+")
    assert shows(0.5, 0.7)
    page.press("Tab", "Tab", "Tab", "ArrowRight")  # past the other buttons
    assert shows(0.55, 0.75)
    page.press("-")
    assert shows(0.45, 0.85)
    page.press("0")
    assert shows(0, 1)
    page.point(at(0.2))
    assert ns(page.texts(".cursor")[0]) == pytest.approx(0.2 * wall, rel=0.02)


def test_dark_narrow_and_on_paper(show):
    page = show(TRAINING, width=380, scheme="dark")

    def brightness():
        (colour,) = page.each("body", "getComputedStyle(node).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    assert page.each("html", "node.scrollWidth") == [380] and brightness() < 50
    page.prefer("dark", media="print")
    assert brightness() > 200


def test_names_stay_text(show, tmp_path):
    names = {**MARKUP, **{raw: text for raw, text in HOSTILE_NAMES.items() if len(raw) < 100}}
    lines = [f"device 0 {word(next(iter(MARKUP)))} id", "origin"]
    for i, name in enumerate(map(word, names)):
        lines += [f"push {name}", f"launch kernel {name} begin={i}000 end={i}900"]
    lines += ["sleep 1000000", f"launch kernel {word(next(iter(MARKUP)))}", "kill"]
    page = show(play(tmp_path, "\n".join(lines), status=SIGKILLED))
    for section in ("kernels", "ranges"):
        page.click(f"#{section} .controls button", "Show more")
        assert set(page.each(f"#{section} tbody .label", "node.title")) == set(names.values())
    assert set(page.texts("#ranges tbody .label")) == set(names.values())
    assert set(page.texts("#post-mortem code")) == set(names.values())
    assert "not whole" in page.texts(".notice")[0] and page.texts("h2")[0] == "Post-mortem"
    assert page.evaluate("[window.ran, document.scripts.length, document.images.length]") == [
        None,
        3,
        0,
    ]


def test_the_policy_stops_a_script_that_got_in(browser, tmp_path):
    text = gpuprof("report", TRAINING.path, "--format", "html").stdout
    assert "Permission is hereby granted" in text  # dygraphs' licence
    path = tmp_path / "changed.html"
    path.write_text(text.replace("<body>", "<body><script>window.ran = 1</script>", 1))
    browser.open(path)
    assert browser.evaluate("window.ran") is None and browser.texts("h2")
    assert "Content Security Policy" in json.dumps(browser.complaints())


def test_ranks(show, tmp_path):
    job = Job(8)
    for _ in range(10):
        job.on_device("gemm", slow([5], 30, 10))
        job.meet("barrier")
    page = show(job.record(tmp_path))
    assert page.texts("#ranks h3")[0] == "The others wait for rank 5"
    assert cells(page, "ranks", "Rank")[0] == "rank 5late"
    pixels = "node.getContext('2d').getImageData(0, 0, node.width, node.height).data"
    (channels,) = page.each("#ranks canvas", f"Array.from({pixels})")
    size = len(channels) // 8
    heat = [sum(channels[rank * size:(rank + 1) * size][3::4]) for rank in range(8)]
    assert all(heat[5] > 2 * other for other in heat[:5] + heat[6:])
    page.point(page.place("#ranks canvas", y=5.5 / 8))
    assert page.texts("#ranks .readout")[0].startswith("rank 5 at ")


def test_the_roofline_and_counters(show):
    recording = Recording(RECORDINGS / "v4-roofline.gpuprof")
    page, report = show(recording), recording.report()
    placed = [row for row in report["bounds"] if row["flops_per_second"] and row["roofline_side"]]
    dot = "[node.cx.baseVal.value, -node.cy.baseVal.value, node.parentNode.textContent]"
    dots = page.each(".roofline circle", dot)
    for axis, field in enumerate(("flops_per_byte", "flops_per_second")):
        drawn = [dot[2].split(": ")[0] for dot in sorted(dots, key=lambda dot: dot[axis])]
        assert drawn == [row["short_name"] for row in sorted(placed, key=lambda row: row[field])]
    first = report["bounds"][0]
    page.click("#counters tbody button", first["short_name"])
    assert page.texts("#counters .details p") == [first["explanation"]]
    assert "waves" in page.texts("#counters .details th")


def test_source_and_flames(show, tmp_path):
    page = show(sampled_scene.scene(tmp_path))
    hot = page.each(".listing .hot", "Array.from(node.cells, (cell) => cell.textContent.trim())")
    assert ["77.8%", "5", "x = x * 1234.0f;"] in [row[:3] for row in hot]
    assert any(row[2].startswith("v_mul_f32") for row in hot)

    def widths():
        pair = "[node.textContent, parseFloat(node.style.width)]"
        return dict(page.each("[aria-label='Device time by call path'] button", pair))

    assert widths()["left"] == pytest.approx(100 * 3000 / 4500, abs=0.01)
    page.click(".flame button", "right")
    assert "left" not in widths() and widths()["blend_more"] == pytest.approx(100 / 3, abs=0.01)
    page.press("Escape")
    assert "left" in widths()


def test_a_list_that_was_cut_says_so(show, tmp_path):
    job = Job(1, noise=0)
    for i in range(6000):
        job.work(f"kernel_{i}", 1, "kernel")
    page = show(job.record(tmp_path))
    listed = page.texts("#kernels [role=status]")[0].removeprefix("12 of ")
    rest = page.texts("#kernels .hint")[0].split(" more are only in")[0]
    assert int(listed.replace(",", "")) + int(rest.replace(",", "")) == 6000


def test_time_that_was_not_recorded_is_not_idle(show):
    page = show(Recording(RECORDINGS / "v5-ring.gpuprof"))
    causes = page.each("[aria-label=causes] tbody tr", "[0, 2].map(i => node.cells[i].textContent)")
    assert dict(causes)["Not recorded"] == "–"
    assert "Blank was not recorded" in page.texts("#timeline p.hint")[0]


def test_a_recording_without_events(show, tmp_path):
    page = show(record(tmp_path, "true"))
    assert page.texts("h1") == ["true"] and "Kernels" not in page.texts("h2")


def test_a_terminal_is_refused():
    ours, theirs = pty.openpty()
    command = "report", TRAINING.path, "--format", "html", "-o", os.ttyname(theirs)
    assert "-o report.html" in gpuprof(*command, status=2).stderr
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("option", [("--top", 5), ("--annotate", "gemm")])
def test_options_for_text_are_refused(option):
    result = gpuprof("report", TRAINING.path, "--format", "html", *option, status=2)
    assert "are for text" in result.stderr and not result.stdout
