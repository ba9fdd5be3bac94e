// A table that sorts and searches all of its rows, and draws only those that are shown.
import { hint, html, meter, replace, searchField } from "./dom.js";
import { count, duration, NOT_MEASURED, percent } from "./figures.js";

const FIRST_ROWS = 12;
const MORE_ROWS = 200;
const SEARCHED_ROWS = 5;

// `source` is a field's name, or a function of the row. A column without any value is left out.
// Options: `help`; `kind`, which is a class of its cells; `isText`.
export const column = (title, source, show = duration, options = {}) => ({
  title,
  get: typeof source === "function" ? source : (row) => row[source],
  show,
  ...options,
});

export const textColumn = (title, source, options) =>
  column(title, source, (text) => text ?? NOT_MEASURED, { isText: true, ...options });

export const shareColumn = (title, source, options) =>
  column(
    title,
    source,
    (share) => [share != null && meter(share), html("span.share", percent(share))],
    options,
  );

const collator = new Intl.Collator("en", { numeric: true });

// What was not measured comes last in both directions.
function sorted(rows, { by, direction }) {
  const compare = by.isText ? collator.compare : (a, b) => a - b;
  return rows
    .map((row) => [by.get(row), row])
    .sort(([a], [b]) => (a == null) - (b == null) || (a != null && direction * compare(a, b)))
    .map(([, row]) => row);
}

const cellOf = (tag, { isText, kind }, ...parts) =>
  html([tag, isText ? "text" : "figure", kind].filter(Boolean).join("."), parts);

function drawRow(row, [first, ...others], { details, notes }) {
  const name = html(
    "span.label",
    { title: row.name ?? first.get(row) },
    first.show(first.get(row), row),
  );
  let opened = null;
  const toggle = ({ currentTarget }) => {
    opened?.remove();
    opened = opened
      ? null
      : html("tr.details", html("td", { colspan: others.length + 1 }, details(row)));
    if (opened) line.after(opened);
    currentTarget.setAttribute("aria-expanded", opened != null);
  };
  const line = html(
    "tr",
    html(
      "th.name",
      { scope: "row" },
      html(
        "div",
        details ? html("button", { "aria-expanded": false, click: toggle }, name) : name,
        notes?.(row).map((note) => note && html("span.tag", note)),
      ),
    ),
    others.map((other) => cellOf("td", other, other.show(other.get(row), row))),
  );
  return line;
}

// Options: `details(row)` is shown when a row is opened, `notes(row)` are tags after its name, and
// `footnote` is below the table. One that `isFixed` has a few known rows, and needs no search.
export function table(title, rows, allColumns, options = {}) {
  if (!rows.length) return null;
  const columns = allColumns.filter(({ get }, i) => !i || rows.some((row) => get(row) != null));
  const texts = columns.filter(({ isText }) => isText);
  const view = { rows, words: [], limit: FIRST_ROWS, by: null, direction: 0 };
  const body = html("tbody");
  const status = html("span", { role: "status" });
  const more = html("button", { click: () => show(view.limit + MORE_ROWS) }, "Show more");
  const fewer = html("button", { click: () => show(FIRST_ROWS) }, "Show fewer");

  function matches(row) {
    const text = [row.name, ...texts.map(({ get }) => get(row))].join(" ").toLowerCase();
    return view.words.every((word) => text.includes(word));
  }

  function show(limit) {
    const found = view.words.length ? view.rows.filter(matches) : view.rows;
    const shown = found.slice(0, limit);
    const hadFocus = [more, fewer].includes(document.activeElement);
    view.limit = limit;
    replace(
      body,
      shown.map((row) => drawRow(row, columns, options)),
    );
    const isPart = shown.length < rows.length;
    const total = `${count(found.length)}${view.words.length ? " found" : ""}`;
    replace(status, found.length ? isPart && `${shown.length} of ${total}` : "Nothing matches.");
    more.hidden = shown.length === found.length;
    fewer.hidden = shown.length <= FIRST_ROWS;
    if (hadFocus) (fewer.hidden ? more : fewer).focus({ preventScroll: !fewer.hidden });
  }

  function sortBy(by) {
    view.direction = view.by === by ? -view.direction : by.isText ? 1 : -1;
    view.by = by;
    view.rows = sorted(rows, view);
    for (const heading of headings) heading.removeAttribute("aria-sort");
    headings[columns.indexOf(by)].ariaSort = view.direction > 0 ? "ascending" : "descending";
    show(view.limit);
  }

  function search(words) {
    view.words = words;
    show(view.limit);
  }

  const headings = columns.map((one) =>
    cellOf(
      "th",
      one,
      { scope: "col" },
      html("button", { title: one.help, click: () => sortBy(one) }, one.title),
    ),
  );
  show(FIRST_ROWS);
  return html(
    "div.table",
    rows.length > SEARCHED_ROWS && !options.isFixed && searchField(`Search ${title}`, search),
    html(
      "div.scrolls",
      html("table", { "aria-label": title }, html("thead", html("tr", headings)), body),
    ),
    html("div.controls", status, more, fewer),
    hint(options.footnote),
  );
}
