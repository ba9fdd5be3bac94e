// The data: the JSON report, with summaries for the plots. A list that was not recorded is absent.
import { count } from "./figures.js";

export const report = JSON.parse(document.getElementById("data").textContent);

export const listOf = (key) => report[key] ?? [];

export const sum = (items, figureOf) => items.reduce((total, item) => total + figureOf(item), 0);

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

export const shortName = (item) =>
  item.other
    ? "(other)"
    : (item.short_name ?? item.name ?? (item.runtime ? "[runtime]" : "(unnamed)"));

const hasSeveralHosts = groupBy(listOf("processes"), (process) => process.host).size > 1;

const deviceNumber = (item) =>
  `${hasSeveralHosts ? `${item.host} ` : ""}${item.api} ${item.device}`;

const devicesByNumber = groupBy(listOf("devices"), deviceNumber);

// Processes may each call another device 0; only its identity tells them apart.
export function deviceLabel(item) {
  const number = deviceNumber(item);
  const isShared = item.identity && devicesByNumber.get(number)?.length > 1;
  return isShared ? `${number} [${item.identity}]` : number;
}

// Counted kernels run one at a time, so the waits between them are not the program's.
export const isCounted = listOf("counters").length > 0;

export const isPaused = report.coverage?.paused_ns > 0;

// A long list is cut to keep the page small.
export const leftOut = (key) => report.left_out?.[key];

export const leftOutNote = (key) =>
  leftOut(key) && `${count(leftOut(key).items)} more are only in the JSON and CSV reports.`;
