// Puts the page together. A section that has nothing to show is left out.
import { countersSection } from "./counters.js";
import { devicesSection } from "./devices.js";
import { html } from "./dom.js";
import { findingsSection } from "./findings.js";
import { header } from "./header.js";
import { namesSection } from "./names.js";
import { ranksSection } from "./ranks.js";
import { postMortemSection, recordingSection } from "./recording.js";
import { report } from "./report.js";
import { flamesSection, samplesSection } from "./samples.js";
import { timelineSection } from "./timeline.js";

const onceLaidOut = [];

const sections = [
  ["Post-mortem", postMortemSection()],
  ["Findings", findingsSection()],
  ["Timeline", timelineSection((draw) => onceLaidOut.push(draw))],
  ["Ranks", ranksSection()],
  ["Devices", devicesSection()],
  ["Kernels", namesSection("kernels")],
  ["Counters", countersSection()],
  ["Samples", samplesSection()],
  ["Flames", flamesSection()],
  ...["Copies", "Commands", "Waits", "Calls", "Ranges", "Marks"].map((title) => [
    title,
    namesSection(title.toLowerCase()),
  ]),
  ["Recording", recordingSection()],
]
  .filter(([, content]) => [content].flat(Infinity).some(Boolean))
  .map(([title, content]) => ({ id: title.toLowerCase(), title, content }));

document.title = `${report.command ?? "Report"} · gpuprof`;
document.body.append(
  html(
    "nav",
    html(
      "div",
      html("b", "gpuprof"),
      sections.map(({ id, title }) => html("a", { href: `#${id}` }, title)),
    ),
  ),
  header(),
  html(
    "main",
    sections.map(({ id, title, content }) => html("section", { id }, html("h2", title), content)),
  ),
  html(
    "footer",
    "Made by ",
    html("code", "gpuprof report --format html"),
    ". This file is complete in itself. A dash means not measured.",
  ),
);
for (const draw of onceLaidOut) draw();
