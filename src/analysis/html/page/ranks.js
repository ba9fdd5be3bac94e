// A parallel job: whom the others wait for, a heat map of busy time, and a row for each rank.
import { card, colourOf, cssShare, hint, html, replace } from "./dom.js";
import { count, duration, moment, percent, rankList, ratio } from "./figures.js";
import { isPaused, leftOutNote, listOf, report, sum } from "./report.js";
import { column, shareColumn, table, textColumn } from "./table.js";

const MAP_HEIGHT = 384; // pixels, for rows that are between these
const [LEAST_ROW_HEIGHT, ROW_HEIGHT] = [2, 20];
const MOST_ROW_LABELS = 16;
const PLACES = {
  kernel: "in kernel",
  call: "in call",
  range: "in range",
  after: "in the unmarked time after",
  start_of: "in the unmarked time that begins",
};

const place = (kind, name) => [`${PLACES[kind]} `, html("code.label", { title: name }, name)];

const describeWait = (wait) =>
  html(
    "li",
    `For ${rankList(wait.late_ranks)}, the others wait ${duration(wait.waiting_ns)} `,
    place(wait.kind, wait.name),
    wait.late_ns != null && `; rank ${wait.rank} only ${duration(wait.late_ns)}`,
    ". ",
    wait.cause && [
      `Rank ${wait.rank} spends ${duration(wait.cause_ns)} `,
      place(wait.cause_kind, wait.cause),
      wait.cause_others_ns != null && `; they spend ${duration(wait.cause_others_ns)}`,
      ".",
    ],
  );

function waitsCard() {
  const [late, waits] = [listOf("late_ranks"), listOf("rank_waits")];
  const title = late.length
    ? `The others wait for ${rankList(late)}`
    : "No one rank is always late";
  return waits.length > 0 && card(title, html("ul", waits.map(describeWait)));
}

const rowName = ({ first_rank, last_rank }) =>
  last_rank > first_rank ? `ranks ${first_rank}-${last_rank}` : `rank ${first_rank}`;

function paintHeat(map, rows) {
  const canvas = map.getContext("2d");
  canvas.fillStyle = colourOf("heat");
  rows.forEach((row, y) => {
    row.values.forEach((value, x) => {
      canvas.globalAlpha = value == null ? 0 : 0.08 + 0.00092 * value;
      canvas.fillRect(x, y, 1, 1);
    });
  });
}

function heatMapCard({ rows, bins, begin_ns, bin_ns, folded_by }) {
  const readout = html("span.readout");
  const fitting = Math.floor(MAP_HEIGHT / rows.length);
  const height = rows.length * Math.min(Math.max(fitting, LEAST_ROW_HEIGHT), ROW_HEIGHT);
  const point = ({ offsetX, offsetY }) => {
    const row = rows[Math.floor((offsetY / height) * rows.length)];
    const bin = Math.floor((offsetX / map.clientWidth) * bins);
    const value = row?.values[bin];
    const busy = value == null ? "not recorded" : `${percent(value / 1000)} busy`;
    replace(
      readout,
      row && `${rowName(row)} at ${moment(begin_ns + bin * bin_ns, bin_ns)}: ${busy}`,
    );
  };
  const map = html("canvas", {
    width: bins,
    height: rows.length,
    style: { height: `${height}px` },
    role: "img",
    "aria-label": "Busy time by rank and time; the table below has each rank's total",
    pointermove: point,
    pointerleave: () => replace(readout),
  });
  paintHeat(map, rows);
  const every = Math.ceil(rows.length / MOST_ROW_LABELS);
  const label = (kind, i, text) =>
    html(kind, { style: { top: cssShare((i + 0.5) / rows.length) } }, text);
  const labels = rows.map((row, i) => i % every === 0 && label("span", i, row.first_rank));
  const isLate = (row) =>
    listOf("late_ranks").some((rank) => rank >= row.first_rank && rank <= row.last_rank);
  const marks = rows.map((row, i) => isLate(row) && label("span.late", i, "◂ late"));
  const isFolded = rows.some((row) => row.last_rank > row.first_rank);
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((at) => moment(begin_ns + at * bins * bin_ns, bin_ns));
  return card(
    "Device busy time, by rank",
    html("div.controls", readout, "idle", html("span.ramp"), "busy"),
    html(
      "div.heat-map",
      html("div.rows", labels),
      map,
      html("div.rows", marks),
      html(
        "div.ticks",
        ticks.map((tick) => html("span", tick)),
      ),
    ),
    hint(
      `Collectives do not count as busy.${isFolded ? ` A row is the ${folded_by ?? "mean"} of neighbouring ranks.` : ""}`,
    ),
  );
}

function rankTable(ranks) {
  const working = ranks.filter((rank) => rank.busy_ns != null);
  const mean = sum(working, (rank) => rank.busy_ns) / working.length;
  const signed = (share) =>
    share == null ? percent(share) : (share < 1 ? "−" : "+") + percent(Math.abs(share - 1));
  const columns = [
    textColumn("Rank", (rank) => `rank ${rank.rank}`),
    textColumn("Host", "host"),
    shareColumn("Of span", (rank) => (isPaused ? null : ratio(rank.busy_ns, rank.span_ns)), {
      help: "Busy, from the rank's first event to its last",
    }),
    column("Busy", "busy_ns"),
    column("Against the mean", (rank) => ratio(rank.busy_ns, mean), signed),
    column("Collectives", "collectives_ns"),
    column("Waiting", "waiting_ns"),
  ];
  const lateFirst = [...ranks].sort((a, b) => b.late - a.late);
  return table("ranks", lateFirst, columns, {
    notes: (rank) => [
      rank.late && "late",
      rank.processes > 1 && `${count(rank.processes)} processes`,
    ],
    footnote: leftOutNote("ranks"),
  });
}

export function ranksSection() {
  const ranks = listOf("ranks");
  return (
    ranks.length > 0 && [
      waitsCard(),
      report.heat_map?.rows.length > 0 && heatMapCard(report.heat_map),
      card(
        report.imbalance != null &&
          `The busiest rank is ${percent(report.imbalance)} above the mean`,
        rankTable(ranks),
      ),
    ]
  );
}
