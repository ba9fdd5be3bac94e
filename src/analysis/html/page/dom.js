// Makes elements. Text only ever becomes text nodes and attribute values, never markup.

const isThere = (value) => value != null && value !== false;

function fill(node, classes, parts) {
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const part of parts.flat(Infinity).filter(isThere)) {
    if (part.constructor !== Object) {
      node.append(part);
      continue;
    }
    for (const [key, value] of Object.entries(part)) {
      if (key === "style") Object.assign(node.style, value);
      else if (typeof value === "function") node.addEventListener(key, value);
      else if (value != null) node.setAttribute(key, value);
    }
  }
  return node;
}

// A part is text, a node, a list of parts, or an object of attributes and listeners:
// html("button.quiet", { title: "Go on", click: next }, "Next")
export function html(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

export function replace(node, ...parts) {
  node.replaceChildren();
  return fill(node, [], parts);
}

export const cssShare = (share) => `${100 * Math.min(Math.max(share, 0), 1)}%`;

export const meter = (share) =>
  html("span.meter", html("span", { style: { width: cssShare(share) } }));

export const hint = (text) => (text ? html("p.hint", text) : null);

export const card = (title, ...parts) => html("div.card", title && html("h3", title), parts);

// Pairs of a term and its value; those without a value are left out.
export const facts = (pairs) =>
  html(
    "dl.facts",
    pairs
      .filter(([, value]) => isThere(value))
      .map(([term, value]) => html("div", html("dt", term), html("dd", value))),
  );

export const searchField = (label, onChange) =>
  html("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    input: (event) => onChange(event.target.value.toLowerCase().split(" ").filter(Boolean)),
  });

// Its content is made when it is first opened.
export function disclosure(summary, makeContent, isOpen) {
  const details = html("details", html("summary", summary));
  const complete = () => details.childElementCount === 1 && fill(details, [], [makeContent()]);
  details.addEventListener("toggle", complete);
  details.open = isOpen;
  if (isOpen) complete();
  return details;
}

export const colourOf = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
