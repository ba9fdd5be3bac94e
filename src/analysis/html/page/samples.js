// Sampled kernels with their annotated source and assembly; call paths and host functions.
import { card, disclosure, hint, html, meter } from "./dom.js";
import { count, duration, percent, plural, quantity, ratio, spaced } from "./figures.js";
import { flameGraph } from "./flame.js";
import { deviceLabel, leftOut, leftOutNote, listOf, report, shortName, sum } from "./report.js";
import { column, shareColumn, table, textColumn } from "./table.js";

const HOT_SHARE = 0.05; // of a kernel's samples

function topStall({ stalls, samples }) {
  return stalls?.length
    ? `${spaced(stalls[0].reason)} ${percent(stalls[0].samples / samples)}`
    : null;
}

function hotTable(key, title, ...firstColumns) {
  const all = sum(listOf("sampling"), (device) => device.samples);
  const columns = [
    ...firstColumns,
    shareColumn("Share", (row) => ratio(row.samples, all)),
    column("Samples", "samples", count),
    column("Lanes", "active_lanes", (lanes) => quantity(lanes), {
      help: "Active, on average",
      kind: "minor",
    }),
    column("Issued", (row) => ratio(row.issued, row.samples), percent, { kind: "minor" }),
    textColumn("Top stall", topStall),
  ];
  const rows = listOf(key);
  return (
    rows.length > 0 &&
    card(title, table(title.toLowerCase(), rows, columns, { footnote: leftOutNote(key) }))
  );
}

function listingRow(row, all) {
  const share = row.samples / all;
  return html(
    row.folded ? "tr.folded" : share >= HOT_SHARE ? "tr.hot" : "tr",
    html("td.figure", row.samples > 0 && [meter(share), html("span.share", percent(share))]),
    html("td.figure.place", row.label),
    html("td.source", row.folded ? `⋯ ${count(row.folded)} more` : row.text),
    html("td.place", row.note, row.inlined > 0 && ` ${percent(row.inlined / all)} inlined here`),
    html("td", spaced(row.stall)),
  );
}

const listing = ({ title, rows }, all) => [
  html("h4", title),
  html(
    "div.scrolls",
    html(
      "table.listing",
      { "aria-label": title },
      html(
        "tbody",
        rows.map((row) => listingRow(row, all)),
      ),
    ),
  ),
];

const annotation = (kernel, i) =>
  disclosure(
    [html("b", shortName(kernel)), ` ${plural(kernel.samples, "sample")}`],
    () => [
      hint(kernel.why_no_lines && `No source lines: ${kernel.why_no_lines}`),
      hint(kernel.why_no_assembly && `No assembly: ${kernel.why_no_assembly}`),
      kernel.listings.map((one) => listing(one, kernel.samples)),
    ],
    i === 0,
  );

const describeSampling = (device) =>
  `${plural(device.samples, "sample")} on ${deviceLabel(device)}` +
  (device.interval
    ? `: ${spaced(device.method)}, every ${count(device.interval)} ${device.interval_unit}. `
    : ". ");

const placeOf = (row) => `${row.file?.split("/").pop()}:${row.line}`;

export function samplesSection() {
  const [devices, annotated] = [listOf("sampling"), listOf("annotated")];
  return [
    devices.length > 0 &&
      hint([
        devices.slice(0, 4).map(describeSampling),
        report.lost_samples > 0 && `${count(report.lost_samples)} were lost.`,
      ]),
    hotTable("hot_kernels", "Hot kernels", textColumn("Kernel", shortName)),
    hotTable(
      "hot_lines",
      "Hot lines",
      textColumn("Line", (row) => `${placeOf(row)}  ${row.source?.trim() ?? ""}`),
      textColumn("Function", "function", { kind: "minor" }),
    ),
    annotated.length > 0 &&
      card(
        "Annotated source",
        annotated.map(annotation),
        hint(leftOut("annotated") && "“gpuprof report --annotate KERNEL” shows any other kernel."),
      ),
  ];
}

export function flamesSection() {
  const functions = listOf("host_functions");
  const columns = [
    textColumn("Function", shortName),
    textColumn("Module", (row) => row.module?.split("/").pop(), { kind: "minor" }),
    column("Self", "self_ns", duration, { help: "CPU time in its own code" }),
    column("Total", "total_ns", duration, { help: "With what it called" }),
    column("Samples", "samples", count),
  ];
  return [
    listOf("flames")
      .filter((flame) => flame.nodes.some(([depth]) => depth > 0)) // a flat one repeats a table

      .map(flameGraph),
    functions.length > 0 &&
      card(
        "Host functions",
        table("host functions", functions, columns, { footnote: leftOutNote("host_functions") }),
      ),
  ];
}
