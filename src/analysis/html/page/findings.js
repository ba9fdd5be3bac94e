// What to fix, the largest saving first.
import { card, hint, html, meter } from "./dom.js";
import { duration, percent, ratio } from "./figures.js";
import { listOf, report } from "./report.js";
import { timelineLink } from "./timeline.js";

function describeFinding(finding) {
  const share = ratio(finding.saving_ns, report.steady_ns);
  return html(
    "li.card.finding",
    html(
      "div",
      html("h3", finding.title),
      html("p", finding.evidence, " ", timelineLink(finding)),
      html("p.advice", finding.advice),
    ),
    html(
      "div.saving",
      hint("could save up to"),
      html("b", duration(finding.saving_ns)),
      share != null && [meter(share), hint(`${percent(share)} of the steady run`)],
    ),
  );
}

export function findingsSection() {
  const { findings_note: note, steady_ns } = report;
  const findings = listOf("findings");
  if (!findings.length)
    return card(
      null,
      steady_ns > 0 && html("p", "None of the faults that gpuprof looks for was found."),
      steady_ns > 0 ? hint(note) : html("p", note),
    );
  return [
    html("ol.findings", findings.map(describeFinding)),
    hint([
      `The steady run is the ${duration(steady_ns)} without start-up, warm-up, pauses and exit. `,
      findings.some((finding) => finding.overlaps) &&
        "Some savings overlap, so they do not add up. ",
      note,
    ]),
  ];
}
