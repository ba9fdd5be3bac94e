// A flame graph, with callers on top. Choosing a frame widens it to the whole graph.
import { card, cssShare, hint, html, replace, searchField } from "./dom.js";
import { duration, percent, plural } from "./figures.js";

const FRAME_HEIGHT = 21; // pixels
const NARROWEST = 0.002; // of the graph

// From [depth, value, name] in pre-order.
function treeOf(nodes, total) {
  const root = { name: "all", value: total, depth: 0, children: [] };
  const path = [root];
  for (const [depth, value, name] of nodes) {
    path[depth + 1] = { name, value, depth: depth + 1, parent: path[depth], children: [] };
    path[depth].children.push(path[depth + 1]);
  }
  return root;
}

// The same function has the same colour everywhere.
const hueOf = (name) =>
  [...name.slice(0, 64)].reduce((hue, letter) => (31 * hue + letter.codePointAt(0)) % 47, 0);

export function flameGraph({ title, unit, total, nodes, left_out }) {
  const root = treeOf(nodes, total);
  const graph = html("div.flame", { role: "group", "aria-label": title, keydown: press });
  const readout = html("span.readout", { role: "status" });
  let [chosen, words] = [root, []];

  const describe = ({ name, value }) =>
    `${unit === "ns" ? duration(value) : plural(value, "sample")} (${percent(value / root.value)}) ${name}`;

  function frame(node, left, width) {
    const tell = () => replace(readout, describe(node));
    const isDimmed = !words.every((word) => node.name.toLowerCase().includes(word));
    return html(
      isDimmed ? "button.dimmed" : node.depth < chosen.depth ? "button.caller" : "button",
      {
        title: describe(node),
        tabindex: node === chosen ? 0 : -1,
        style: {
          left: cssShare(left),
          width: cssShare(width),
          top: `${node.depth * FRAME_HEIGHT}px`,
          backgroundColor: `hsl(${8 + hueOf(node.name)} 72% var(--flame-lightness))`,
        },
        pointerenter: tell,
        focus: tell,
        click: () => choose(node),
      },
      node.name,
    );
  }

  function draw() {
    const frames = [];
    for (let node = chosen.parent; node; node = node.parent) frames.unshift(frame(node, 0, 1));
    let deepest = 0;
    const add = (node, left) => {
      const width = node.value / chosen.value;
      if (width >= NARROWEST) {
        deepest = Math.max(deepest, node.depth);
        frames.push(frame(node, left, width));
        node.children.reduce((next, child) => add(child, next), left);
      }
      return left + width;
    };
    add(chosen, 0);
    replace(graph, { style: { height: `${(deepest + 1) * FRAME_HEIGHT}px` } }, frames);
  }

  function choose(node) {
    chosen = node;
    draw();
    graph.querySelector("[tabindex='0']").focus();
  }

  function press(event) {
    const { previousSibling, nextSibling } = event.target;
    const next = {
      ArrowUp: previousSibling,
      ArrowLeft: previousSibling,
      ArrowDown: nextSibling,
      ArrowRight: nextSibling,
    }[event.key];
    if (event.key === "Escape") choose(root);
    if (next) event.preventDefault();
    next?.focus();
  }

  function search(found) {
    words = found;
    draw();
  }

  draw();
  return card(
    title,
    html("div.controls", readout, searchField("Search frames", search)),
    graph,
    hint(
      "Choose a frame to widen it. The arrow keys go from frame to frame, and Escape shows all.",
    ),
    hint(
      left_out > 0 &&
        `Only “gpuprof export --format folded” has the smallest ${plural(left_out, "frame")}.`,
    ),
  );
}
