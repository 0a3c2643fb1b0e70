// Appended to a copy of a parallel view. Uses it as a person would, with the pointer and the keys,
// and replaces the page with what went wrong and what the pictures cost.
{
  const faults = [], times = {load: [performance.now()]};
  const check = (holds, fault) => { if (!holds) faults.push(fault); };
  const text = (id) => document.getElementById(id).textContent;
  addEventListener("error", (event) => faults.push(event.message));

  let waiting = [], shapes = 0, mostShapes = 0;
  window.requestAnimationFrame = (callback) => waiting.push(callback);
  const pen = canvas.getContext("2d"), fillRect = pen.fillRect;
  pen.fillRect = (...box) => { ++shapes; fillRect.apply(pen, box); };

  // Reading a pixel makes the browser finish the picture.
  const act = (name, action) => {
    const start = performance.now();
    shapes = 0;
    action();
    for (const callback of waiting.splice(0)) callback();
    pen.getImageData(0, 0, 1, 1);
    (times[name] ??= []).push(performance.now() - start);
    mostShapes = Math.max(mostShapes, shapes);
  };
  const send = (Kind, type, x, y, more = {}) => {
    const box = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new Kind(type, {clientX: box.left + x, clientY: box.top + y, bubbles: true, ...more}));
  };
  const change = (id, property, value, type) => act(id, () => {
    document.getElementById(id)[property] = value;
    document.getElementById(id).dispatchEvent(new Event(type));
  });
  const picture = () => canvas.toDataURL();
  const press = (key) => act("key", () => canvas.dispatchEvent(new KeyboardEvent("keydown", {key})));

  press("0");
  const whole = picture(), wholeRange = text("range"), legend = text("legend");
  const middle = Math.floor(canvas.clientWidth / 2), under = timeline.timeAt(middle);
  for (let step = 0; step < 30; ++step) act("zoom", () => send(WheelEvent, "wheel", middle, 90, {deltaY: -80}));
  check(text("range") !== wholeRange && picture() !== whole, "the wheel does not zoom");
  check(Math.abs(timeline.xOf(under) - middle) < 50, "zooming loses the place under the pointer");
  press("0");
  press("+");
  const before = timeline.from;
  send(PointerEvent, "pointerdown", middle, 90);
  for (let step = 1; step <= 20; ++step) act("pan", () => send(PointerEvent, "pointermove", middle - 10 * step, 90));
  send(PointerEvent, "pointerup", middle - 200, 90);
  check(Math.abs((timeline.from - before) / timeline.pixelTime - 200) < 2, "dragging does not pan");
  press("0");
  check(picture() === whole, "0 does not show the whole frame");

  let busy = 0;
  for (let x = LEFT; x < timeline.width; ++x) busy += timeline.concurrencyAt(x) / (timeline.width - LEFT);
  const stated = parseFloat(document.querySelectorAll(".key strong")[2].textContent);
  check(Math.abs(busy - stated) < 0.03, `the curve averages ${busy}, and the heading says ${stated}`);

  change("colour", "value", "type", "change");
  check(text("legend") !== legend, "the legend does not follow the colours");
  const recoloured = picture() !== whole;
  change("critical", "checked", true, "change");
  check(text("found").startsWith(`${data.path.length} nodes found`), "the critical path is not singled out");
  change("critical", "checked", false, "change");

  const ran = frame.nodes.filter((node) => node.longest);
  const node = ran[Math.floor(ran.length / 2)], slice = node.longest;
  for (let typed = 1; typed <= node.name.length; ++typed) {
    change("search", "value", node.name.slice(0, typed).toUpperCase(), "input");
  }
  const button = [...document.querySelectorAll("#found button")].find((each) => each.textContent === node.name);
  check(button, `searching does not find ${node.name}`);
  act("select", () => button?.click());
  check(text("details").startsWith(node.name), "a found node is not described");
  const x = timeline.xOf((slice.begin + slice.end) / 2), y = LANES_TOP + (slice.thread + 0.5) * timeline.laneHeight;
  act("hover", () => send(PointerEvent, "pointermove", x, y));
  check(text("tip").startsWith(node.name), `the tip on ${node.name} says ${text("tip")}`);
  change("search", "value", "no node is called this", "input");
  check(text("found").startsWith("0 nodes"), "a search without matches does not say so");

  const row = document.querySelector(".rows.type tbody tr");
  act("select", () => row.click());
  check(text("found").startsWith(`${row.cells[1].textContent} node`), "a row of totals does not find its nodes");
  check(document.documentElement.scrollWidth <= innerWidth, "the page scrolls sideways");

  const median = (list) => Math.round(10 * list.sort((a, b) => a - b)[list.length >> 1]) / 10;
  document.body.textContent = JSON.stringify({
    faults, mostShapes, legend, recoloured, width: timeline.width, nodes: frame.nodes.length, images: document.images.length,
    slices: frame.tracks.reduce((sum, track) => sum + track.slices.length, 0),
    milliseconds: Object.fromEntries(Object.entries(times).map(([name, list]) => [name, median(list)]))});
}
