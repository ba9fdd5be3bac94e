// The overview timeline. dygraphs has the axis, the zoom and the pan; the lanes are painted under
// it, each pixel as the mean of its bins.
import { card, colourOf, hint, html, replace } from "./dom.js";
import { duration, moment, percent } from "./figures.js";
import { groupBy, listOf, report, shortName } from "./report.js";

const LANE = { label: 22, plot: 40, strip: 12, gap: 6 }; // pixels
const AXIS_HEIGHT = 24;
const FEWEST_BINS = 8; // in view
const FULL = 1000;
const SCALES = [50, 100, 250, 500, FULL];

const plotHeight = (lane) => (lane.kind === "range" ? LANE.strip : LANE.plot);
const laneHeight = (lane) => LANE.label + plotHeight(lane) + LANE.gap;

// Of the bins that the span touches, each by its part in it; null if none was recorded.
function meanOf(lane, from, to) {
  const { begin_ns, bin_ns } = report.timeline;
  const [first, last] = [(from - begin_ns) / bin_ns, (to - begin_ns) / bin_ns];
  let total = 0;
  let weights = 0;
  for (let bin = Math.floor(first); bin < last; bin++) {
    if (lane.values[bin] == null) continue;
    const weight = Math.min(bin + 1, last) - Math.max(bin, first);
    total += weight * lane.values[bin];
    weights += weight;
  }
  return weights ? total / weights : null;
}

// Returns the value at the lane's top.
function paintLane(canvas, lane, top, area, [from, to]) {
  const step = (to - from) / area.w;
  const means = Array.from({ length: area.w }, (_, x) =>
    meanOf(lane, from + x * step, from + (x + 1) * step),
  );
  const peak = Math.round(Math.max(...means));
  const scale = lane.kind === "range" ? FULL : (SCALES.find((limit) => peak <= limit) ?? FULL);
  const height = plotHeight(lane);
  const [ground, colour] = [colourOf("ground"), colourOf(lane.kind)];
  means.forEach((mean, x) => {
    if (mean == null) return;
    const filled = mean && Math.max(1, (height * mean) / scale);
    canvas.fillStyle = ground;
    canvas.fillRect(area.x + x, top, 1, height - filled);
    canvas.fillStyle = colour;
    canvas.fillRect(area.x + x, top + height - filled, 1, filled);
  });
  return scale;
}

function topKernel(lane, ns) {
  const { begin_ns, bin_ns } = report.timeline;
  const kernel = listOf("kernels")[lane.top?.[Math.floor((ns - begin_ns) / bin_ns)]];
  return kernel ? `mostly ${shortName(kernel)} · ` : "";
}

function labelLane(lane, isFirstOfGroup) {
  const [scale, readout] = [html("span.hint"), html("span.readout")];
  const element = html(
    "div.lane",
    { style: { height: `${laneHeight(lane)}px` } },
    html("span.label", isFirstOfGroup && html("b", lane.group), lane.name),
    scale,
    readout,
  );
  return { ...lane, element, scale, readout };
}

let showSpan = null;

export function timelineLink({ begin_ns, end_ns }) {
  const margin = (end_ns - begin_ns) / 10;
  const click = () => showSpan(begin_ns - margin, end_ns + margin);
  const isDrawn = window.Dygraph && report.timeline?.lanes.length > 0;
  return (
    isDrawn && begin_ns != null && html("a", { href: "#timeline", click }, "Show on the timeline")
  );
}

export function timelineSection(whenShown) {
  if (!report.timeline?.lanes.length) return null;
  if (!window.Dygraph)
    return card(null, hint("This gpuprof was built without dygraphs, which draws the timeline."));
  const { begin_ns, bin_ns, bins } = report.timeline;
  const end_ns = Math.min(begin_ns + bins * bin_ns, report.wall_ns ?? Infinity);
  const groups = [...groupBy(report.timeline.lanes, (lane) => lane.group).values()];
  const lanes = groups.flatMap((group) => group.map((lane, i) => labelLane(lane, !i)));
  const status = html("span", { role: "status" });
  const cursor = html("div.cursor", { hidden: "" }, html("span"));
  const plot = html("div.plot");
  let graph = null;

  function read(from, to, at) {
    for (const lane of lanes) {
      const mean = meanOf(lane, from, to);
      const share = mean == null ? "not recorded" : percent(mean / FULL);
      replace(lane.readout, at == null ? `${share} in view` : topKernel(lane, at) + share);
    }
  }

  function paint(canvas, area, drawn) {
    const [from, to] = drawn.xAxisRange();
    let top = LANE.label;
    for (const lane of lanes) {
      const scale = paintLane(canvas, lane, top, area, [from, to]);
      replace(lane.scale, scale < FULL && `scale 0–${(100 * scale) / FULL}%`);
      top += laneHeight(lane);
    }
    const step = (to - from) / 100;
    replace(status, `${moment(from, step)} to ${moment(to, step)}`);
    read(from, to);
  }

  function point(event) {
    const x = event.clientX - plot.getBoundingClientRect().left;
    const [at, next] = [graph.toDataXCoord(x), graph.toDataXCoord(x + 1)];
    cursor.hidden = event.type === "pointerleave";
    cursor.style.left = `${x}px`;
    cursor.classList.toggle("flipped", x > plot.clientWidth / 2);
    replace(cursor.firstChild, moment(at, next - at));
    if (cursor.hidden) read(...graph.xAxisRange());
    else read(at, next, at);
  }

  showSpan = (from, to) => {
    const width = Math.min(Math.max(to - from, FEWEST_BINS * bin_ns), end_ns - begin_ns);
    const left = Math.min(Math.max((from + to - width) / 2, begin_ns), end_ns - width);
    graph.updateOptions({ dateWindow: [left, left + width] });
  };

  // The new edges, as shares of the view.
  const move = (left, right) => () => {
    const [from, to] = graph.xAxisRange();
    showSpan(from + left * (to - from), from + right * (to - from));
  };
  const moves = [
    ["Earlier", "←", ["ArrowLeft"], move(-0.25, 0.75)],
    ["Later", "→", ["ArrowRight"], move(0.25, 1.25)],
    ["Zoom in", "+", ["+", "="], move(0.25, 0.75)],
    ["Zoom out", "−", ["-"], move(-0.5, 1.5)],
    ["Show all", "All", ["0", "Escape"], () => showSpan(begin_ns, end_ns)],
  ];

  function press(event) {
    const found = moves.find(([, , keys]) => keys.includes(event.key));
    if (!found || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    found[3]();
  }

  whenShown(() => {
    plot.style.height = `${plot.previousSibling.offsetHeight + AXIS_HEIGHT}px`;
    const ends = [begin_ns, end_ns].map((ns) => [ns, 0]);
    graph = new Dygraph(plot, ends, {
      labels: ["time", "none"],
      legend: "never",
      strokeWidth: 0,
      highlightCircleSize: 0,
      drawGrid: false,
      rightGap: 0,
      xAxisHeight: AXIS_HEIGHT,
      axisLineColor: colourOf("ground"),
      panEdgeFraction: 1e-9,
      underlayCallback: paint,
      zoomCallback: showSpan,
      axes: {
        y: { drawAxis: false },
        x: {
          ticker: Dygraph.numericLinearTicks,
          pixelsPerLabel: 90,
          axisLabelWidth: 80,
          axisLabelFormatter: (ns) => moment(ns, bin_ns / 100),
        },
      },
    });
  });

  return card(
    null,
    html(
      "div.controls",
      status,
      moves.map(([title, face, , click]) =>
        html("button", { title, "aria-label": title, click }, face),
      ),
    ),
    html(
      "div.timeline",
      {
        tabindex: 0,
        role: "group",
        "aria-label": "Timeline",
        keydown: press,
        pointermove: point,
        pointerleave: point,
      },
      html(
        "div.lanes",
        lanes.map((lane) => lane.element),
      ),
      plot,
      cursor,
    ),
    hint(
      `The share of the time that each lane was busy, in steps of ${duration(bin_ns)}. ` +
        "Drag to zoom, Shift-drag to pan, double-click for all; or press + − ← → 0.",
    ),
  );
}
