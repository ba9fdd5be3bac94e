// The sections that have a row for each name: kernels, copies, calls, ranges and so on.
import { card, facts, html } from "./dom.js";
import { count, duration, estimate, quantity, ratio } from "./figures.js";
import { largeHistogram, smallHistogram } from "./histogram.js";
import { isPaused, leftOut, leftOutNote, listOf, report, shortName, sum } from "./report.js";
import { column, shareColumn, table, textColumn } from "./table.js";

const MINOR = { kind: "minor" }; // gives way on a narrow window

// A call inside another counts for the outer one, so that the shares add up.
const ownTime = (row) => (row.total_ns == null ? null : row.total_ns - (row.nested_ns ?? 0));

function shareOf(key, rows) {
  if (key === "ranges") return shareColumn("Of wall", (row) => ratio(row.total_ns, report.wall_ns));
  const whole = sum(rows, ownTime) + (leftOut(key)?.total_ns ?? 0);
  return shareColumn("Share", (row) => ratio(ownTime(row), whole), {
    help: "Of this table's time",
  });
}

const columnsOf = (key, rows) => [
  textColumn("Name", shortName),
  shareOf(key, rows),
  column("Total", "total_ns"),
  column("Estimated", "estimated_total_ns", estimate, { help: "For all of the time" }),
  column("Device", "device_ns", duration, { help: "The work that was launched inside it" }),
  column("Estimated device", "estimated_device_ns", estimate),
  column("Self", "self_ns", duration, { help: "While it was the innermost range", ...MINOR }),
  column("Bytes", "bytes", (bytes) => quantity(bytes, "B"), MINOR),
  column("Bandwidth", "bytes_per_second", (rate) => quantity(rate, "B/s")),
  column("Count", "count", count),
  column("Mean", "mean_ns"),
  column("p50", "p50_ns", duration, MINOR),
  column("p99", "p99_ns", duration, MINOR),
  column("Min", "min_ns", duration, MINOR),
  column(
    "Spread",
    (row) => row.histogram && ratio(row.max_ns, row.min_ns),
    (_, row) => row.count > 1 && row.histogram && smallHistogram(row.histogram),
    { help: "The durations from min to max; sorts by max over min", ...MINOR },
  ),
  column("Max", "max_ns", duration, MINOR),
];

const notesOf = (row) =>
  ["unfinished", "failed", "nested", "pageable"].map(
    (key) => row[key] > 0 && `${count(row[key])} ${key}`,
  );

const detailsOf = (row) => [
  html("code.whole", row.name ?? shortName(row)),
  row.histogram && largeHistogram(row.histogram),
  facts([
    ["API", row.api],
    ["count", count(row.count)],
    ["estimated count", row.estimated_count && `~${count(row.estimated_count)}`],
    ["device work launched", row.device_count && count(row.device_count)],
    ...["min", "p50", "p99", "max", "self"].map((key) => [
      key,
      row[`${key}_ns`] && duration(row[`${key}_ns`]),
    ]),
  ]),
];

function footnoteOf(key) {
  const rest = leftOut(key);
  const all = report.estimates?.[key];
  return [
    leftOutNote(key),
    rest?.total_ns && `They took ${duration(rest.total_ns)}.`,
    isPaused && key !== "ranges" && key !== "marks" && "These are the recorded windows alone.",
    all?.total_ns &&
      `For all of the time, the estimate is ${count(all.count)} ${key} that took ` +
        `${duration(all.total_ns)} ± ${duration(all.error_ns)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function namesSection(key) {
  const rows = listOf(key).map((row, i) => ({ ...row, histogram: report.histograms?.[key]?.[i] }));
  const options = { notes: notesOf, details: detailsOf, footnote: footnoteOf(key) };
  return rows.length > 0 && card(null, table(key, rows, columnsOf(key, rows), options));
}
