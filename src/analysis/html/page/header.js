// The program, its main figures, and whatever qualifies all that follows.
import { shareOfSpan, shareOfWall } from "./devices.js";
import { html } from "./dom.js";
import { count, duration, percent, plural, sentence } from "./figures.js";
import { recordedShare } from "./recording.js";
import { isCounted, isPaused, leftOut, listOf, report, sum } from "./report.js";

const LONG_COMMAND = 80;

const tile = (title, figure, detail) =>
  html("div", html("dt", title), html("dd", html("b", figure), detail));

const countOf = (key) => listOf(key).length + (leftOut(key)?.items ?? 0);

function busyTile() {
  const devices = listOf("devices").filter((device) => device.busy_ns != null);
  if (!devices.length) return null;
  const mean = (figureOf) => sum(devices, figureOf) / devices.length;
  const title = devices.length > 1 ? `Busy, mean of ${count(devices.length)}` : "Device busy";
  const share =
    shareOfWall(devices[0]) != null
      ? `${percent(mean(shareOfWall))} of the wall time`
      : !isCounted && `${percent(mean(shareOfSpan))} from first work to last`;
  return tile(title, duration(mean((device) => device.busy_ns)), share);
}

function overheadTile() {
  const { estimated_ns, why_not } = report.overhead;
  if (estimated_ns == null) return tile("Added by gpuprof", duration(null), why_not);
  return tile(
    "Added by gpuprof",
    `~${duration(estimated_ns)}`,
    `${percent(estimated_ns / report.wall_ns)} of the wall time`,
  );
}

const notice = (kind, text, target, link) =>
  html(`p.notice.${kind}`, text, " ", html("a", { href: `#${target}` }, link));

function notices() {
  const flaw = listOf("remarks").find((remark) => remark.spoils);
  const kept = listOf("remarks").find(({ kind }) => kind === "overwritten" || kind === "snapshot");
  const hasEstimates = listOf("devices").some((device) => device.estimated_busy_ns != null);
  const states = listOf("post_mortem");
  const isLive = states.every(({ ending }) => ending === "running");
  return [
    !report.whole &&
      notice(
        "bad",
        [html("b", "The recording is not whole. "), flaw && `${sentence(flaw.text)}.`],
        "recording",
        "What is missing",
      ),
    states.length > 0 &&
      notice(
        "bad",
        isLive ? "The program was still running." : "Not every process ran to its end.",
        "post-mortem",
        "Where it was",
      ),
    kept && notice("mild", `${sentence(kept.text)}.`, "recording", "What was kept"),
    isPaused &&
      notice(
        "mild",
        `${recordedShare()} of the time was recorded.${hasEstimates ? " Figures with ~ are estimates for all of it." : ""}`,
        "recording",
        "Windows",
      ),
    isCounted &&
      notice(
        "mild",
        "Counted kernels run one at a time, so idle time is not the program's.",
        "counters",
        "Counters",
      ),
  ];
}

export function header() {
  const { events } = report;
  const ranks = countOf("ranks");
  return html(
    "header",
    html(
      report.command?.length > LONG_COMMAND ? "h1.long" : "h1",
      { title: report.command },
      report.command ?? "(unknown program)",
    ),
    html(
      "dl.tiles",
      tile(
        "Wall time",
        duration(report.wall_ns),
        ranks ? plural(ranks, "rank") : plural(countOf("processes"), "process", "processes"),
      ),
      busyTile(),
      tile(
        "Kernels",
        count(events.kernels),
        `${plural(events.copies, "copy", "copies")}, ${plural(events.calls, "call")}`,
      ),
      overheadTile(),
      tile(
        "Recording",
        report.whole ? "Whole" : "Not whole",
        report.lost === 0
          ? "no event was lost"
          : report.lost && `${plural(report.lost, "event")} not kept`,
      ),
    ),
    notices(),
  );
}
