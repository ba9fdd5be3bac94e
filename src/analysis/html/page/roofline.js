// The roofline of one kind of device, with logarithmic axes.
import { hint, html, svg } from "./dom.js";
import { duration, percent, quantity } from "./figures.js";
import { groupBy, shortName } from "./report.js";

const FRAME = { width: 900, height: 380, left: 90, right: 20, top: 16, bottom: 44 };
const MOST_KERNELS = 200;
const MOST_NUMBERED = 12;
const MOST_ROOFS = 6;

// From whole powers of ten around the values.
function logAxis(values, from, to) {
  const logs = values.map(Math.log10);
  const low = Math.floor(Math.min(...logs) - 0.1);
  const high = Math.ceil(Math.max(...logs) + 0.1);
  return {
    at: (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low),
    ticks: Array.from({ length: high - low + 1 }, (_, i) => 10 ** (low + i)),
    least: 10 ** low,
  };
}

const rate = (flops) => quantity(flops, "FLOP/s");

const line = (kind, x1, y1, x2, y2) => svg(`line.${kind}`, { x1, y1, x2, y2 });

const text = (x, y, anchor, words) => svg("text", { x, y, "text-anchor": anchor }, words);

// Each mix of precisions has a flat roof of its own. The slope is the memory's bandwidth.
function drawRoofs(kernels, x, y) {
  const bandwidth = Math.max(...kernels.map((kernel) => kernel.peak_dram_bytes_per_second));
  const alike = groupBy(kernels, (kernel) =>
    Math.round(8 * Math.log10(kernel.peak_flops_per_second)),
  );
  const peaks = [...alike.values()]
    .slice(0, MOST_ROOFS)
    .map(([first]) => first.peak_flops_per_second);
  const right = FRAME.width - FRAME.right;
  const corner = (flops) => [x.at(flops / bandwidth), y.at(flops)];
  const [foot, ridge] = [
    corner(Math.max(y.least, x.least * bandwidth)),
    corner(Math.max(...peaks)),
  ];
  return [
    line("roof", ...foot, ...ridge),
    text(
      (foot[0] + ridge[0]) / 2 - 8,
      (foot[1] + ridge[1]) / 2 - 8,
      "end",
      quantity(bandwidth, "B/s"),
    ),
    peaks.map((peak) => [
      line("roof", ...corner(peak), right, y.at(peak)),
      text(right - 4, y.at(peak) - 5, "end", rate(peak)),
    ]),
  ];
}

const describeKernel = (kernel) =>
  `${rate(kernel.flops_per_second)} at ${quantity(kernel.flops_per_byte, "FLOP/B")}, ` +
  `${percent(kernel.percent_of_roof / 100)} of its roof, ${duration(kernel.total_ns)}`;

function drawKernel(kernel, i, x, y) {
  const [cx, cy] = [x.at(kernel.flops_per_byte), y.at(kernel.flops_per_second)];
  const isNumbered = i < MOST_NUMBERED;
  return svg(
    "g.kernel",
    svg("title", `${shortName(kernel)}: ${describeKernel(kernel)}`),
    svg("circle", { cx, cy, r: isNumbered ? 10 : 4 }),
    isNumbered && text(cx, cy + 4, "middle", i + 1),
  );
}

export const isOnRoofline = (kernel) =>
  kernel.flops_per_byte > 0 && kernel.flops_per_second > 0 && kernel.ridge_flops_per_byte > 0;

export function roofline(all) {
  const kernels = all.slice(0, MOST_KERNELS);
  const [right, bottom] = [FRAME.width - FRAME.right, FRAME.height - FRAME.bottom];
  const x = logAxis(
    kernels.flatMap((one) => [one.flops_per_byte, one.ridge_flops_per_byte]),
    FRAME.left,
    right,
  );
  const y = logAxis(
    kernels.flatMap((one) => [one.flops_per_second, one.peak_flops_per_second]),
    bottom,
    FRAME.top,
  );
  const plot = svg(
    "svg.roofline",
    { viewBox: `0 0 ${FRAME.width} ${FRAME.height}`, role: "img", "aria-label": "Roofline" },
    x.ticks.map((tick) => [
      line("grid", x.at(tick), FRAME.top, x.at(tick), bottom),
      text(x.at(tick), bottom + 18, "middle", quantity(tick)),
    ]),
    y.ticks.map((tick) => [
      line("grid", FRAME.left, y.at(tick), right, y.at(tick)),
      text(FRAME.left - 8, y.at(tick) + 4, "end", rate(tick)),
    ]),
    text(
      (FRAME.left + right) / 2,
      FRAME.height - 4,
      "middle",
      "FLOP for each byte of memory traffic",
    ),
    drawRoofs(kernels, x, y),
    kernels.map((kernel, i) => drawKernel(kernel, i, x, y)).reverse(),
  );
  const key = kernels
    .slice(0, MOST_NUMBERED)
    .map((kernel) =>
      html("li", html("span.label", shortName(kernel)), hint(describeKernel(kernel))),
    );
  return [html("div.scrolls", plot), html("ol.key", key)];
}
