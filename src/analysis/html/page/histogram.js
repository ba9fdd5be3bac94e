// The durations of one name, from its shortest to its longest on a logarithmic axis.
import { cssShare, html, svg } from "./dom.js";
import { count, duration } from "./figures.js";

const LEAST_HEIGHT = 0.05; // so that one slow call among thousands is seen

function heightsOf({ counts }) {
  const most = Math.max(...counts);
  return counts.map((number) => number && Math.max(number / most, LEAST_HEIGHT));
}

export function smallHistogram(histogram) {
  const heights = heightsOf(histogram);
  const outline = heights.map((height) => `V${(1 - height).toFixed(2)}h1`).join("");
  return svg(
    "svg.spark",
    { viewBox: `0 0 ${heights.length} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    svg("path", { d: `M0 1${outline}V1z` }),
  );
}

export function largeHistogram(histogram) {
  const { counts, edges_ns: edges } = histogram;
  const bars = heightsOf(histogram).map((height, i) => {
    const title = `${duration(edges[i])} to ${duration(edges[i + 1])}: ${count(counts[i])}`;
    return html(
      "div",
      { title, role: "img" },
      html("div", { style: { height: cssShare(height) } }),
    );
  });
  const ticks = (counts.length % 2 ? [0, 1] : [0, 0.5, 1]).map((at) => edges[at * counts.length]);
  return html(
    "figure.histogram",
    html(
      "figcaption",
      `Durations, on a logarithmic axis. The tallest bar is ${count(Math.max(...counts))}.`,
    ),
    html("div.bars", bars),
    html(
      "div.ticks",
      ticks.map((ns) => html("span", duration(ns))),
    ),
  );
}
