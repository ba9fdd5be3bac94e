// Numbers as text, rounded as in the text report. What was not measured is null, and never 0.
export const NOT_MEASURED = "–";

const ifMeasured =
  (write) =>
  (value, ...rest) =>
    Number.isFinite(value) ? write(value, ...rest) : NOT_MEASURED;

// Three digits, in the largest unit that leaves one before the point.
function scaled(value, units) {
  let size = Math.abs(value);
  let unit = 0;
  for (; size >= 999.5 && unit < units.length - 1; unit++) size /= 1000;
  const digits = unit
    ? size.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2)
    : +size.toPrecision(3);
  return `${value < 0 ? "-" : ""}${digits}${units[unit].replace(" ", "\u00a0")}`;
}

const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];
const grouped = new Intl.NumberFormat("en-US");

export const count = ifMeasured((value) => grouped.format(value));

export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

export const duration = ifMeasured((ns) => scaled(Math.round(ns), [" ns", " µs", " ms", " s"]));

export const percent = ifMeasured((share) =>
  share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(share < 0.9995 ? 1 : 0)}%`,
);

export const quantity = ifMeasured((value, unit) => {
  if (unit === "%") return percent(value / 100);
  if (unit === "ns") return duration(value);
  if (unit === "KiB") return quantity(1024 * value, "B");
  if (!/^(B|FLOP)(\/s)?$/.test(unit)) return scaled(value, PREFIXES) + (unit ? ` ${unit}` : "");
  return scaled(
    value,
    PREFIXES.map((prefix) => ` ${prefix}${unit}`),
  );
});

// With its confidence interval, from a row that has one.
export const estimate = ifMeasured(
  (ns, row) => `~${duration(ns)} ± ${duration(row.estimated_error_ns)}`,
);

export const ratio = (part, whole) => (part != null && whole > 0 ? part / whole : null);

// A moment, with the digits that tell it from those `step` away.
export function moment(ns, step) {
  const [size, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "µs"];
  const decimals = Math.max(0, Math.ceil(Math.log10(size / step)));
  return ns > 0 ? `${+(ns / size).toFixed(Math.min(decimals, 9))} ${unit}` : "0";
}

// "rank 2", or "ranks 0-1, 4".
export function rankList(ranks) {
  const runs = [];
  for (const rank of [...new Set(ranks)].sort((a, b) => a - b)) {
    const run = runs[runs.length - 1];
    if (run?.[1] === rank - 1) run[1] = rank;
    else runs.push([rank, rank]);
  }
  const words = runs
    .slice(0, 12)
    .map(([first, last]) => (last > first ? `${first}-${last}` : first));
  if (runs.length > words.length) words.push(`… (${count(ranks.length)})`);
  return `${runs.length > 1 || runs[0][1] > runs[0][0] ? "ranks" : "rank"} ${words.join(", ")}`;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const spaced = (key) => key?.replaceAll("_", " ");
