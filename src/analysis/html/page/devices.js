// How busy each device was, and why it was idle otherwise.
import { card, cssShare, hint, html } from "./dom.js";
import { count, duration, estimate, percent, ratio, sentence } from "./figures.js";
import { deviceLabel, isCounted, isPaused, leftOutNote, listOf, report, sum } from "./report.js";
import { column, shareColumn, table, textColumn } from "./table.js";
import { timelineLink } from "./timeline.js";

const MOST_BARS = 8;
const LABELLED_SHARE = 0.12;
const WARM_UP = column("Of it warm-up", "warm_up_ns", (ns) => ns > 0 && duration(ns), {
  help: "Before the first run of a kernel, so not repeated in a loop",
});

export const shareOfWall = (device) =>
  isCounted || isPaused ? null : ratio(device.busy_ns, report.wall_ns);

// Work that was launched in a window may run on into a pause.
export const shareOfSpan = ({ busy_ns, span_ns, paused_ns }) =>
  isCounted ? null : ratio(busy_ns, Math.max(span_ns - (paused_ns ?? 0), busy_ns));

function deviceTable(devices) {
  const columns = [
    textColumn("Device", (device) => [deviceLabel(device), device.name].filter(Boolean).join(": ")),
    column("Busy", "busy_ns", duration, { help: "Work that overlaps counts once" }),
    column("Estimated", "estimated_busy_ns", estimate, { help: "For all of the time" }),
    shareColumn("Of wall", shareOfWall),
    shareColumn("First to last", shareOfSpan, { help: "Busy, from its first work to its last" }),
    column("Kernels", "kernels_ns", duration, { kind: "minor" }),
    column("Copies", "copies_ns", duration, { kind: "minor" }),
  ];
  return table("devices", devices, columns, {
    notes: ({ processes, untimed }) => [
      processes > 1 && `${count(processes)} processes`,
      untimed > 0 && `${count(untimed)} not timed`,
    ],
    footnote: leftOutNote("devices"),
  });
}

const causeColour = (cause) => ({ style: { background: `var(--${cause}, var(--unknown))` } });

// The wall time of one device: busy, and then each cause of idleness.
function timeBar(device, index, causes) {
  const own = listOf("idle").filter((row) => row.device_index === index);
  const parts = [
    { cause: "busy", label: "busy", total_ns: device.busy_ns },
    ...causes.map(({ cause, label }) => ({ label, ...own.find((row) => row.cause === cause) })),
  ].filter((part) => part.total_ns > 0);
  const segments = parts.map(({ cause, label, total_ns }) => {
    const share = total_ns / report.wall_ns;
    const words = `${label} ${percent(share)}`;
    return html(
      "span",
      causeColour(cause),
      { title: `${words}, ${duration(total_ns)}`, style: { width: cssShare(share) } },
      share > LABELLED_SHARE && cause !== "busy" && words,
    );
  });
  return (
    own.length > 0 &&
    html(
      "div.time-bar",
      html(
        "span.label",
        { title: deviceLabel(device) },
        shareOfWall(device) != null && html("b", `${percent(shareOfWall(device))} busy `),
        deviceLabel(device),
      ),
      html("div", segments),
    )
  );
}

function causeDetails({ description, names, worst }) {
  const columns = [
    textColumn("In range, call or work", (row) => row.name ?? "(outside any range)"),
    column("Idle", "total_ns"),
    WARM_UP,
    column("Gaps", "count", count),
  ];
  return [
    html("p", sentence(description)),
    worst &&
      html(
        "p",
        `The worst stretch has ${duration(worst.idle_ns)} of it, on ${deviceLabel(worst)}. `,
        timelineLink(worst),
      ),
    table("places", names, columns),
  ];
}

function idleCard(devices) {
  const causes = listOf("idle_causes");
  const launch = causes.find(({ cause }) => cause === "launch");
  const idleTime = ({ cause, total_ns }) => (cause === "unrecorded" ? null : total_ns);
  const all = sum(causes, idleTime);
  const columns = [
    column(
      "Cause",
      "label",
      (label, row) => [html("span.swatch", causeColour(row.cause)), sentence(label)],
      { isText: true },
    ),
    textColumn("Meaning", "description", { kind: "minor.wraps" }),
    shareColumn("Of idle time", (row) => ratio(idleTime(row), all)),
    column("Total", "total_ns"),
    WARM_UP,
    column("Gaps", "count", count),
  ];
  return (
    (causes.length > 0 || report.idle_note) &&
    card(
      devices.length > 1 ? "Why they were idle" : "Why it was idle",
      devices.slice(0, MOST_BARS).map((device, i) => timeBar(device, i, causes)),
      hint(
        devices.length > MOST_BARS &&
          `The bars are the first ${MOST_BARS} devices; the sums below are of all.`,
      ),
      table("causes", causes, columns, { details: causeDetails, isFixed: true }),
      hint(report.idle_note && `The causes are unknown: ${report.idle_note}.`),
      hint(
        launch &&
          report.overhead.launch_bound_ns > 0 &&
          `An estimated ${percent(report.overhead.launch_bound_ns / launch.total_ns)} of the launch-bound time is gpuprof's own.`,
      ),
    )
  );
}

export function devicesSection() {
  const devices = listOf("devices");
  return devices.length > 0 && [card(null, deviceTable(devices)), idleCard(devices)];
}
