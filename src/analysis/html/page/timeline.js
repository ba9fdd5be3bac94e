// The overview timeline. dygraphs has the axis, the zoom and the pan; the lanes are painted under
// it, each pixel as the mean of its bins.
import { card, colourOf, cssShare, hint, html, replace } from "./dom.js";
import { duration, moment, percent, ratio } from "./figures.js";
import { groupBy, report, sum } from "./report.js";

const AXIS_HEIGHT = 24; // pixels
const FEWEST_BINS = 8; // in view
const FULL = 1000;
const SCALES = [10, 20, 50, 100, 250, 500, FULL];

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

function paintLane(canvas, { kind, element }, means, scale) {
  const [top, height] = [element.offsetTop, element.offsetHeight];
  const [ground, colour] = [colourOf("ground"), colourOf(kind)];
  means.forEach((mean, x) => {
    if (mean == null) return;
    const filled = mean && Math.max(1, (height * mean) / scale);
    canvas.fillStyle = ground;
    canvas.fillRect(x, top, 1, height - filled);
    canvas.fillStyle = colour;
    canvas.fillRect(x, top + height - filled, 1, filled);
  });
}

// Its lanes share one scale, which is returned.
function paintGroup(canvas, { lanes }, width, [from, to]) {
  const edge = (x) => from + (x * (to - from)) / width;
  const means = lanes.map((lane) =>
    Array.from({ length: width }, (_, x) => meanOf(lane, edge(x), edge(x + 1))),
  );
  const peak = Math.round(Math.max(...means.map((values) => Math.max(...values))));
  const scale = SCALES.find((limit) => peak <= limit) ?? FULL;
  for (const [i, lane] of lanes.entries()) paintLane(canvas, lane, means[i], scale);
  return scale;
}

// On paper the plot is stretched and not redrawn, so the axis must stretch with it.
function loosenAxis({ graphDiv }) {
  for (const {
    parentNode: { style },
  } of graphDiv.querySelectorAll(".dygraph-axis-label")) {
    const half = parseFloat(style.width) / 2;
    const middle = (parseFloat(style.left) + half) / graphDiv.parentNode.clientWidth;
    style.left = `calc(${cssShare(middle)} - ${half}px)`;
  }
}

function labelLane(lane) {
  const readout = html("span.readout");
  const isOfOneName = lane.kind === "range" || lane.kind === "kernel";
  const title = `${lane.name}: ${duration(lane.total_ns)}`;
  const element = html(
    isOfOneName ? "div.lane.strip" : "div.lane",
    html("span.label", { title }, lane.name),
    readout,
  );
  return { ...lane, element, readout };
}

function labelGroup([name, members]) {
  const [lanes, scale] = [members.map(labelLane), html("span.hint")];
  const heading = html("div.group", html("b.label", name), scale);
  return { lanes, scale, elements: [heading, lanes.map((lane) => lane.element)] };
}

// Start-up often takes most of a run. Then the view begins on the bulk of the devices' work.
function firstView(all) {
  const { begin_ns, bin_ns, bins, lanes } = report.timeline;
  const working = lanes.filter((lane) => lane.kind === "kernels");
  let total = 0;
  const sums = Array.from({ length: bins }, (_, bin) => {
    total += sum(working, (lane) => lane.values[bin] ?? 0);
    return total;
  });
  const [first, last] = [0.01, 0.99].map((share) =>
    sums.findIndex((part) => part >= share * total),
  );
  const margin = (last + 1 - first) / 10;
  const isSmall = total > 0 && last - first < bins / 3;
  return isSmall ? [first - margin, last + 1 + margin].map((bin) => begin_ns + bin * bin_ns) : all;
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
  const groups = [...groupBy(report.timeline.lanes, (lane) => lane.group)].map(labelGroup);
  const status = html("span", { role: "status" });
  const cursor = html("div.cursor", { hidden: "" }, html("span"));
  const plot = html("div");
  const labels = html(
    "div.lanes",
    groups.map((group) => group.elements),
  );
  let graph = null;

  function read(from, to) {
    for (const lane of groups.flatMap((group) => group.lanes))
      replace(lane.readout, percent(ratio(meanOf(lane, from, to), FULL)));
  }

  function paint(canvas, area, drawn) {
    const [from, to] = drawn.xAxisRange();
    for (const group of groups) {
      const scale = paintGroup(canvas, group, area.w, [from, to]);
      replace(group.scale, `scale 0–${(100 * scale) / FULL}%`);
    }
    const step = (to - from) / 100;
    replace(status, `${moment(from, step)} to ${moment(to, step)}`, `, of ${duration(end_ns)}`);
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
    else read(at, next);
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

  const takeKeys = () => labels.parentNode.focus({ preventScroll: true, focusVisible: false });

  whenShown(() => {
    plot.style.height = `${labels.offsetHeight + AXIS_HEIGHT}px`;
    Dygraph.PLUGINS = [Dygraph.Plugins.Axes]; // the legend would set styles that the policy forbids
    const ends = [begin_ns, end_ns].map((ns) => [ns, 0]);
    graph = new Dygraph(plot, ends, {
      labels: ["time", "none"],
      strokeWidth: 0,
      highlightCircleSize: 0,
      rightGap: 0,
      xAxisHeight: AXIS_HEIGHT,
      axisLineColor: colourOf("ground"),
      panEdgeFraction: 1e-9,
      underlayCallback: paint,
      drawCallback: loosenAxis,
      zoomCallback: showSpan,
      axes: {
        y: { drawAxis: false },
        x: {
          ticker: Dygraph.numericLinearTicks,
          pixelsPerLabel: 70,
          axisLabelWidth: 70,
          axisLabelFormatter: (ns) => moment(ns, bin_ns / 100),
        },
      },
    });
    showSpan(...firstView([begin_ns, end_ns]));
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
      { tabindex: 0, role: "group", "aria-label": "Timeline", keydown: press },
      labels,
      html(
        "div.plot",
        { pointerdown: takeKeys, pointermove: point, pointerleave: point },
        plot,
        cursor,
      ),
    ),
    hint(
      `Busy time in steps of ${duration(bin_ns)}; the shares are of the view, or at the pointer. ` +
        (report.timeline.lanes.some((lane) => lane.values.includes(null))
          ? "Blank was not recorded. "
          : "") +
        "Drag to zoom, Shift-drag to pan, double-click for all; or use + − ← → 0.",
    ),
  );
}
