// Joins the pointer, the keys, the search box and the tables to the timeline. Names from the rig
// only ever become text nodes.

const MOST_LISTED = 12;
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const frame = new Frame(data);
const canvas = byId("timeline"), tip = byId("tip"), search = byId("search");
const timeline = new Timeline(canvas, frame, () => {
  const {from, to} = timeline, step = (to - from) / 100;
  byId("range").textContent = `${timeText(from, step, to)} to ${timeText(to, step)}`;
});

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function swatch(rank) {
  const element = make("i");
  element.className = "swatch";
  element.style.background = groupColour(rank);
  return element;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const nameOf = (node) => node.name || "(none)";
const kindOf = (node) => `type ${frame.groupName("type", node.type)}, part ${frame.groupName("part", node.part)}` +
                         (node.critical ? ", on the critical path" : "");

// The costliest few, in one pass: a search can find every node.
function nodeButtons(nodes) {
  const best = [];
  for (const node of nodes) {
    if (best.length === MOST_LISTED && node.work <= best.at(-1).work) continue;
    best.push(node);
    best.sort((a, b) => b.work - a.work).length = Math.min(best.length, MOST_LISTED);
  }
  const buttons = best.map((node) => Object.assign(make("button", nameOf(node)), {onclick: () => reveal(node)}));
  return nodes.length > best.length ? [...buttons, ` and ${(nodes.length - best.length).toLocaleString("en")} more`] : buttons;
}

// Dims all other nodes; null dims none.
function mark(nodes) {
  const chosen = new Set(nodes);
  timeline.marked = nodes && frame.tracksOf((node) => chosen.has(node));
  timeline.redraw();
  if (!nodes) return byId("found").replaceChildren();
  const work = nodes.reduce((sum, node) => sum + node.work, 0);
  byId("found").replaceChildren(
    make("p", `${counted(nodes.length, "node")} found, ${timeText(work)} in this frame`, ...nodeButtons(nodes)));
}

function select(node) {
  timeline.selected = node && frame.tracksOf((other) => other === node);
  timeline.redraw();
  if (!node) return byId("details").replaceChildren();
  const times = node.longest ? `${timeText(node.work)} in this frame, ${timeText(node.alone * frame.characters)} on one thread.`
                             : "It did not run in this frame.";
  const links = [["Reads", frame.inputsOf(node)], ["Read by", frame.readersOf(node)]];
  byId("details").replaceChildren(
    make("p", make("strong", nameOf(node)), `: ${kindOf(node)}. ${times}`),
    ...links.filter(([, nodes]) => nodes.length > 0).map(([title, nodes]) => make("p", title, ...nodeButtons(nodes))));
}

function reveal(node) {
  select(node);
  if (node.longest) timeline.zoomTo(node.longest);
}

function filter() {
  const criticalOnly = byId("critical").checked;
  if (!search.value.trim() && !criticalOnly) return mark(null);
  mark(frame.search(search.value).filter((node) => node.critical || !criticalOnly));
}

function recolour() {
  const kind = byId("colour").value, shown = frame.groups[kind].slice(0, 2 * MOST_LISTED);
  timeline.colourBy(kind);
  byId("legend").replaceChildren(
    ...shown.map((name, rank) => make("li", swatch(rank), frame.groupName(kind, rank))));
}

function sliceText(slice) {
  const lines = [nameOf(slice.node), kindOf(slice.node)];
  const what = slice.kind === LOCK ? " waiting for a lock" : slice.kind === RANGE ? " in a part of its loop" : "";
  lines.push(`${timeText(slice.work)}${what}, from ${timeText(slice.begin)}, on CPU ${slice.cpu}`);
  if (slice.batch > 1) lines.push(`Its share of ${slice.batch} nodes that ran as one batch`);
  if (slice.stalled > 0) lines.push(`Also ${timeText(slice.stalled)} off the CPU`);
  if (frame.characters > 1) lines.push(`Character ${slice.character}`);
  return lines.join("\n");
}

function pointOf(event) {
  const box = canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

function showTip(x, y) {
  const slice = timeline.sliceAt(x, y), onCurve = x >= LEFT && y < LANES_TOP;
  tip.hidden = !slice && !onCurve;
  if (tip.hidden) return;
  tip.textContent = slice ? sliceText(slice) : `${timeline.concurrencyAt(x).toFixed(1)} at work`;
  tip.style.left = `${Math.max(0, Math.min(x + 14, timeline.width - tip.offsetWidth))}px`;
  tip.style.top = `${y + 16}px`;
}

let drag = null;
canvas.onpointerdown = (event) => { drag = {x: event.clientX, moved: false}; };
canvas.onpointerleave = () => { tip.hidden = true; };
canvas.addEventListener("pointermove", (event) => { if (!drag) showTip(...pointOf(event)); });
addEventListener("pointermove", (event) => {
  if (!drag || (!drag.moved && Math.abs(event.clientX - drag.x) < 4)) return;
  timeline.pan(drag.x - event.clientX);
  drag = {x: event.clientX, moved: true};
  tip.hidden = true;
});
addEventListener("pointerup", (event) => {
  if (drag && !drag.moved) select(timeline.sliceAt(...pointOf(event))?.node ?? null);
  drag = null;
});
addEventListener("pointercancel", () => { drag = null; });
canvas.ondblclick = (event) => {
  const slice = timeline.sliceAt(...pointOf(event));
  if (slice) timeline.zoomTo(slice);
};
canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  tip.hidden = true;
  const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) return timeline.pan(event.deltaX * pixels);
  timeline.zoom(2 ** (-event.deltaY * pixels / 200), Math.max(pointOf(event)[0], LEFT));
}, {passive: false});

const zoomIn = () => timeline.zoom(2), zoomOut = () => timeline.zoom(0.5);
const showWhole = () => timeline.show(0, 0, frame.length);
const keys = {"+": zoomIn, "=": zoomIn, "-": zoomOut, "0": showWhole, Escape: () => select(null),
              ArrowLeft: () => timeline.pan(-100), ArrowRight: () => timeline.pan(100)};
canvas.onkeydown = (event) => {
  if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
};
byId("in").onclick = zoomIn;
byId("out").onclick = zoomOut;
byId("whole").onclick = showWhole;
byId("colour").onchange = () => { recolour(); timeline.redraw(); };
byId("critical").onchange = search.oninput = filter;
search.onkeydown = (event) => { if (event.key === "Enter") byId("found").querySelector("button")?.click(); };

// A table's rows are in the order of the data. `nodesOf` gives the nodes that one stands for.
function linkRows(name, count, nodesOf) {
  const rows = [...document.querySelectorAll(`.rows.${name} tbody tr`)].slice(0, count);
  rows.forEach((row, place) => {
    row.tabIndex = 0;
    row.onkeydown = (event) => { if (event.key === "Enter") row.click(); };
    row.onclick = () => {
      const nodes = nodesOf(place);
      search.value = "";
      byId("critical").checked = false;
      mark(nodes);
      select(name in frame.groups ? null : nodes[0]);
      showWhole();
      byId("view").scrollIntoView();
    };
  });
  return rows;
}

linkRows("advice", data.advice.length, (row) => data.advice[row].map((place) => frame.nodes[place]));
linkRows("steps", data.steps.length, (row) => [frame.nodes[data.steps[row]]]);
for (const kind of ["part", "type"]) {
  linkRows(kind, data.groupRows, (rank) => frame.nodes.filter((node) => node[kind] === rank))
    .forEach((row, rank) => row.cells[0].prepend(swatch(rank)));
}

addEventListener("resize", () => timeline.redraw());
matchMedia("(prefers-color-scheme: dark)").onchange = () => timeline.redraw();
recolour();
timeline.draw();
