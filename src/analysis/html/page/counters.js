// Counted kernels with what bounds them, and the readings of a device's counters.
import { card, hint, html } from "./dom.js";
import { count, quantity, ratio, spaced } from "./figures.js";
import { deviceLabel, groupBy, leftOutNote, listOf, report, shortName } from "./report.js";
import { isOnRoofline, roofline } from "./roofline.js";
import { column, shareColumn, table, textColumn } from "./table.js";

const valueColumn = (title, field) =>
  column(title, field, (value, row) => quantity(value, row.unit));

const counterTable = (title, rows, footnote, ...moreColumns) =>
  table(
    title,
    rows,
    [
      textColumn("Counter", "counter"),
      ...moreColumns,
      ...["Total", "Mean", "Min", "Max"].map((heading) =>
        valueColumn(heading, heading.toLowerCase()),
      ),
      textColumn("Not measured", (row) =>
        row.missing ? `${count(row.missing)}: ${row.reason}` : null,
      ),
    ],
    { footnote },
  );

function boundsTable(bounds) {
  const keyOf = (row) => JSON.stringify([row.name, row.device_name]);
  const counters = groupBy(listOf("counters"), keyOf);
  const isMixed = groupBy(bounds, (row) => row.device_name).size > 1;
  const columns = [
    textColumn("Kernel", shortName),
    textColumn("Device", (row) => (isMixed ? row.device_name : null)),
    textColumn("Bound by", "bound"),
    textColumn("Nearest to its peak", (row) => spaced(row.limit), { kind: "minor" }),
    shareColumn("Of that peak", (row) => ratio(row.percent_of_peak, 100)),
    column("Total", "total_ns"),
    column("Count", "count", count),
    column("Arithmetic", "flops_per_second", (value) => quantity(value, "FLOP/s"), {
      kind: "minor",
    }),
    column("Memory", "dram_bytes_per_second", (value) => quantity(value, "B/s"), { kind: "minor" }),
  ];
  const details = (row) => [
    html("code.whole", row.name),
    html("p", row.explanation),
    counterTable("counters", counters.get(keyOf(row)) ?? []) ?? hint(leftOutNote("counters")),
  ];
  const dropped =
    report.counters_left_out > 0 &&
    `${count(report.counters_left_out)} values were past the report's limit.`;
  const footnote = ["Open a kernel for its counters.", leftOutNote("bounds"), dropped]
    .filter(Boolean)
    .join(" ");
  return table("counted kernels", bounds, columns, { details, footnote });
}

export function countersSection() {
  const [bounds, readings] = [listOf("bounds"), listOf("readings")];
  const placed = groupBy(bounds.filter(isOnRoofline), (kernel) => kernel.device_name);
  return [
    [...placed].map(([device, kernels]) => card(`Roofline of ${device}`, roofline(kernels))),
    bounds.length > 0 && card("What bounds each kernel", boundsTable(bounds)),
    readings.length > 0 &&
      card(
        "Readings over time, idle time included",
        counterTable(
          "readings",
          readings,
          leftOutNote("readings"),
          textColumn("Device", deviceLabel),
        ),
      ),
  ];
}
