// What to fix, the largest saving first.
import { card, hint, html, meter } from "./dom.js";
import { duration, percent, ratio } from "./figures.js";
import { listOf, report } from "./report.js";

function describeFinding(finding) {
  const share = ratio(finding.saving_ns, report.wall_ns);
  return html(
    "li.card.finding",
    html(
      "div",
      html("h3", finding.title),
      html("p", finding.evidence),
      html("p.advice", finding.advice),
    ),
    html(
      "div.saving",
      hint("could save up to"),
      html("b", duration(finding.saving_ns)),
      share != null && [meter(share), hint(`${percent(share)} of the wall time`)],
    ),
  );
}

export function findingsSection() {
  const findings = listOf("findings");
  return [
    findings.length
      ? html("ol.findings", findings.map(describeFinding))
      : card(
          null,
          html("p", report.findings_note ?? "None of the faults that gpuprof looks for was found."),
        ),
    findings.length > 0 && hint(report.findings_note),
  ];
}
