// The recording itself: what it lacks, its processes, and how those of a failed job ended.
import { card, disclosure, facts, hint, html } from "./dom.js";
import { count, duration, percent, plural, rankList, sentence } from "./figures.js";
import { groupBy, isPaused, leftOutNote, listOf, report } from "./report.js";
import { column, table, textColumn } from "./table.js";

const OPEN_GROUPS = 4;
const MOST_GROUPS = 100;
const MOST_REMARKS = 100;

const endingOf = ({ ending, status }) =>
  ({
    exit: status == null ? "exited" : `exited with status ${status}`,
    signal: status == null ? "ended by a signal" : `ended by signal ${status}`,
    exec: "ran another program",
    killed: "killed or crashed",
    running: "still running",
  })[ending] ?? "end unknown";

const processKey = ({ host, pid }) => `${host} ${pid}`;

const aged = (item, name) => [
  html("code.label", { title: item.name }, name),
  item.age_ns != null && ` ${duration(item.age_ns)}`,
];

function threadLine(spans) {
  const steps = spans.map((span) =>
    aged(span, span.kind === "call" ? `${span.name}()` : span.name),
  );
  return html(
    "li",
    `Thread ${spans[0].thread ?? spans[0].tid} is in `,
    steps.map((step, i) => [i > 0 && " › ", step]),
  );
}

function streamLine(work) {
  const { api, device, stream } = work[0];
  const steps = work.map((run) =>
    aged(run, `${run.count > 1 ? `${count(run.count)} × ` : ""}${run.other ? "more" : run.name}`),
  );
  return html(
    "li",
    `Unfinished on ${api} ${device}, stream ${stream}: `,
    steps.map((step, i) => [i > 0 && ", then ", step]),
  );
}

// Processes that are in the same state are shown by the first of them.
function describeGroup(states, index) {
  const [first] = states;
  const who =
    first.rank == null
      ? `${first.name} (${states.length > 1 ? `${count(states.length)} processes` : `pid ${first.pid}`})`
      : sentence(rankList(states.map((state) => state.rank)));
  const own = (key, keyOf) => [
    ...groupBy(
      listOf(key).filter((item) => processKey(item) === processKey(first)),
      keyOf,
    ).values(),
  ];
  const tags = [
    states.some((state) => state.ended_first) && "ended first",
    states.some((state) => state.silent_first) && "fell silent first",
    first.stalled && "stalled",
  ];
  const summary = [
    html("b", who),
    states.length === 1 && ` on ${first.host}`,
    `: ${endingOf(first)}`,
    first.silent_ns > 1e8 && `, silent for ${duration(first.silent_ns)}`,
    tags.map((tag) => tag && html("span.tag", tag)),
  ];
  const content = () => {
    const lines = [
      ...own("open_spans", (span) => span.tid).map(threadLine),
      ...own("unfinished_work", (work) => `${work.api} ${work.device} ${work.stream}`).map(
        streamLine,
      ),
    ];
    if (lines.length) return html("ul", lines);
    return hint(
      first.open + first.unfinished
        ? "Its open calls and work are only in the JSON report."
        : "Nothing was open or unfinished.",
    );
  };
  return disclosure(summary, content, index < OPEN_GROUPS);
}

export function postMortemSection() {
  const states = [...listOf("post_mortem")].sort((a, b) => a.group - b.group);
  const groups = [...groupBy(states, (state) => state.group).values()];
  const missing = listOf("missing_ranks");
  return (
    groups.length + missing.length > 0 &&
    card(
      null,
      missing.length > 0 &&
        html("p", `Nothing was recorded of ${rankList(missing)}. `, leftOutNote("missing_ranks")),
      groups.slice(0, MOST_GROUPS).map(describeGroup),
      hint(
        groups.length > MOST_GROUPS &&
          `${count(groups.length - MOST_GROUPS)} more states are only in the JSON report.`,
      ),
      hint(leftOutNote("post_mortem")),
    )
  );
}

export function recordedShare() {
  const { recorded_ns, paused_ns } = report.coverage;
  return percent(recorded_ns / (recorded_ns + paused_ns));
}

function describeClocks({ hosts, method, range, error_ns }) {
  const bound = error_ns == null ? "with no known bound" : `within ${duration(error_ns)}`;
  return `${plural(hosts, "host")}, aligned by ${range ? `the range “${range}”` : method}, ${bound}`;
}

const PROCESS_COLUMNS = [
  textColumn("Command", "command"),
  textColumn("Host", "host"),
  column("Rank", "rank", count),
  column("pid", "pid", String),
  column("Lasted", (row) => (row.end_ns == null ? null : row.end_ns - row.begin_ns)),
  textColumn("Ending", endingOf),
];

export function recordingSection() {
  const remarks = [...listOf("remarks")].sort((a, b) => b.spoils - a.spoils);
  const { events, coverage, clocks } = report;
  return [
    card(
      report.whole ? "The recording is whole" : "The recording is not whole",
      remarks.length > 0 &&
        html(
          "ul",
          remarks
            .slice(0, MOST_REMARKS)
            .map((remark) => html(remark.spoils ? "li.spoils" : "li", sentence(remark.text))),
        ),
      hint(
        (remarks.length > MOST_REMARKS || leftOutNote("remarks")) && "“gpuprof check” lists more.",
      ),
      facts([
        ...Object.entries(events).map(([kind, number]) => [
          sentence(kind),
          number > 0 && count(number),
        ]),
        ["Lost", report.lost !== 0 && (report.lost == null ? "unknown" : count(report.lost))],
        ["Windows", isPaused && `${count(coverage.windows)}, ${recordedShare()} of the time`],
        ["Clocks", clocks && describeClocks(clocks)],
        ["Job", report.job],
      ]),
    ),
    card(
      "Processes",
      table("processes", listOf("processes"), PROCESS_COLUMNS, {
        footnote: leftOutNote("processes"),
      }),
    ),
  ];
}
