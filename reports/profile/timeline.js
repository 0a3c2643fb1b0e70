// Draws a Frame on a canvas. The work of one picture grows with its pixels, not with the nodes.

const LEFT = 72, AXIS_HEIGHT = 20, CURVE_HEIGHT = 48, LANES_TOP = AXIS_HEIGHT + CURVE_HEIGHT + 10;
const SHORTEST_VIEW = 20;

// In the unit that suits `scale`, with enough decimals to show a difference of `step`.
function timeText(time, step = Math.abs(time) / 100, scale = time) {
  const [size, unit] = scale >= 1e6 ? [1e6, "ms"] : scale >= 1e3 ? [1e3, "µs"] : [1, "ns"];
  const decimals = size === 1 ? 0 : Math.ceil(-Math.log10(step / size) - 1e-9);
  return `${(Math.max(time, 0) / size).toFixed(Math.min(Math.max(decimals, 0), 6))} ${unit}`;
}

// The costliest groups get colours that are far apart. Red is kept for the critical path.
const COLOURS = ["#6fa8e0", "#f2a541", "#6cc49a", "#b394e6", "#e3d24f", "#5fd0d8",
                 "#e79ac4", "#9dbb4b", "#b99a7a", "#a9b4c2", "#c9e6a6", "#f5cfae"];
const groupColour = (rank) => COLOURS[rank] ?? `hsl(${25 + (rank * 116.5) % 305}, 45%, ${62 + 6 * (rank % 3)}%)`;

class Timeline {
  constructor(canvas, frame, onDraw) {
    Object.assign(this, {canvas, frame, onDraw, from: 0, to: frame.length});
    this.pen = canvas.getContext("2d");
    this.laneHeight = Math.max(6, Math.min(64, Math.floor(520 / frame.tracks.length)));
    this.height = LANES_TOP + this.laneHeight * frame.tracks.length;
    this.critical = frame.tracksOf((node) => node.critical);
    this.marked = this.selected = null;  // tracks
    this.pending = false;
    canvas.style.height = `${this.height}px`;
  }

  colourBy(kind) {
    this.kind = kind;
    this.colours = this.frame.groups[kind].map((name, rank) => groupColour(rank));
  }

  get pixelTime() { return (this.to - this.from) / (this.width - LEFT); }
  timeAt(x) { return this.from + (x - LEFT) * this.pixelTime; }
  xOf(time) { return LEFT + (time - this.from) / this.pixelTime; }

  sliceAt(x, y) {
    const track = this.frame.tracks[Math.floor((y - LANES_TOP) / this.laneHeight)];
    return track && x >= LEFT ? track.sliceNear(this.timeAt(x), 2 * this.pixelTime) : null;
  }

  // The mean number of threads at work in one column of pixels.
  concurrencyAt(x) {
    const from = this.timeAt(x), to = this.timeAt(x + 1);
    let busy = 0;
    for (const track of this.frame.tracks) busy += track.busyUntil(to) - track.busyUntil(from);
    return busy / (to - from);
  }

  // Shows `length` of the frame, with `time` at `share` of the way across.
  show(time, share, length) {
    const shown = Math.min(Math.max(length, SHORTEST_VIEW), this.frame.length);
    this.from = Math.min(Math.max(time - share * shown, 0), this.frame.length - shown);
    this.to = this.from + shown;
    this.redraw();
  }

  zoom(factor, x = (LEFT + this.width) / 2) {
    this.show(this.timeAt(x), (x - LEFT) / (this.width - LEFT), (this.to - this.from) / factor);
  }
  pan(pixels) { this.show(this.timeAt(LEFT + pixels), 0, this.to - this.from); }
  zoomTo(slice) { this.show((slice.begin + slice.end) / 2, 0.5, 5 * (slice.end - slice.begin)); }

  redraw() {
    if (this.pending) return;
    this.pending = true;
    requestAnimationFrame(() => this.draw());
  }

  draw() {
    const {canvas, pen} = this, style = getComputedStyle(canvas);
    this.pending = false;
    this.width = Math.max(canvas.clientWidth, LEFT + 50);
    this.theme = Object.fromEntries(["ink", "muted", "rule", "panel", "bar", "axis", "failure"].map(
      (name) => [name, style.getPropertyValue(`--${name}`).trim()]));
    const wide = Math.round(this.width * devicePixelRatio), high = Math.round(this.height * devicePixelRatio);
    if (canvas.width !== wide || canvas.height !== high) Object.assign(canvas, {width: wide, height: high});
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.drawAxis();
    this.drawConcurrency();
    this.frame.tracks.forEach((track, thread) => this.drawLane(thread));
    this.onDraw();
  }

  box(colour, left, top, width, height) {
    if (colour !== this.colour) this.pen.fillStyle = this.colour = colour;
    this.pen.fillRect(left, top, width, height);
  }

  label(colour, text, x, y) {
    this.pen.fillStyle = this.colour = colour;
    this.pen.fillText(text, x, y);
  }

  drawAxis() {
    const least = 110 * this.pixelTime, power = 10 ** Math.floor(Math.log10(least));
    const step = Math.max(1, power * [1, 2, 5, 10].find((factor) => factor * power >= least));
    this.colour = null;
    for (let tick = Math.ceil(this.from / step); tick * step < this.to; ++tick) {
      const x = Math.round(this.xOf(tick * step)), text = timeText(tick * step, step, this.to);
      this.box(this.theme.rule, x, 4, 1, this.height);
      if (x + 4 + this.pen.measureText(text).width < this.width) this.label(this.theme.muted, text, x + 4, 10);
    }
  }

  drawConcurrency() {
    const threads = this.frame.tracks.length, bottom = AXIS_HEIGHT + CURVE_HEIGHT;
    this.label(this.theme.muted, "at work", 0, bottom - CURVE_HEIGHT / 2);
    for (const [count, y] of [[threads, AXIS_HEIGHT], [0, bottom]]) {
      this.box(this.theme.rule, LEFT, y, this.width, 1);
      this.label(this.theme.muted, count, LEFT - 6 - this.pen.measureText(count).width, y);
    }
    for (let x = LEFT; x < this.width; ++x) {
      const height = CURVE_HEIGHT * this.concurrencyAt(x) / threads;
      if (height > 0) this.box(this.theme.bar, x, bottom - height, 1, height);
    }
  }

  // Calls visit(slice, left, width) for bars of whole pixels. Of the slices in one pixel, the one
  // at its middle stands for all.
  eachBar(track, visit) {
    let right = LEFT;
    for (let place = track.placeAt(this.from); place < track.slices.length;) {
      let slice = track.slices[place];
      const left = Math.max(right, Math.floor(this.xOf(slice.begin)));
      if (left >= this.width) return;
      const middle = track.placeAt(this.timeAt(left + 0.5));
      if (middle > place && track.slices[middle]?.begin < this.timeAt(left + 1)) {
        slice = track.slices[place = middle];
      }
      right = Math.min(Math.max(left + 1, Math.round(this.xOf(slice.end))), this.width);
      visit(slice, left, right - left);
      place = Math.max(place + 1, track.placeAt(this.timeAt(right)));
    }
  }

  drawSlice(slice, left, width, top, height) {
    if (slice.kind === LOCK) return this.box(this.theme.axis, left, top + height / 2 - 1, width, 2);
    const lost = 0.85 * height * Math.min(slice.stalled / (slice.end - slice.begin || 1), 1);
    this.box(this.colours[slice.node[this.kind]], left, top + lost, width > 3 ? width - 1 : width, height - lost);
    if (width < 30 || height - lost < 12) return;
    const name = slice.node.name, room = width - 8;
    let text = name.slice(0, room / 4);
    while (text && this.pen.measureText(text === name ? text : `${text}…`).width > room) {
      text = text.slice(0, Math.floor(text.length * 0.85));
    }
    this.label("#11161c", text === name ? text : `${text}…`, left + 4, top + (height + lost) / 2);
  }

  drawLane(thread) {
    const {pen, theme, laneHeight} = this, top = LANES_TOP + thread * laneHeight;
    const line = laneHeight < 16 ? 1 : 4, height = laneHeight - 2 * line - 1;
    if (thread % Math.ceil(14 / laneHeight) === 0) this.label(theme.muted, `thread ${thread}`, 0, top + height / 2);
    this.box(theme.panel, LEFT, top, this.width, height);

    pen.globalAlpha = this.marked ? 0.18 : 1;
    this.eachBar(this.frame.tracks[thread], (slice, left, width) => this.drawSlice(slice, left, width, top, height));
    pen.globalAlpha = 1;
    if (this.marked) {
      this.eachBar(this.marked[thread], (slice, left, width) => this.drawSlice(slice, left, Math.max(width, 2), top, height));
    }
    this.eachBar(this.critical[thread], (slice, left, width) => this.box(theme.failure, left, top + height + 1, width, line));
    if (!this.selected) return;
    pen.strokeStyle = theme.ink;
    pen.lineWidth = 2;
    this.eachBar(this.selected[thread], (slice, left, width) => pen.strokeRect(left, top, width, height));
  }
}
