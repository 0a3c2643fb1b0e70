// The traced frame, arranged so that what a pixel shows is found without visiting every slice.
// Times are in nanoseconds.

const RANGE = 1, LOCK = 2;

// The first place in a rising list whose value is above `value`.
function firstAbove(list, value) {
  let low = 0, high = list.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (list[middle] > value) high = middle; else low = middle + 1;
  }
  return low;
}

// Some slices of one thread, in order of time.
class Track {
  constructor(slices) {
    this.slices = slices;
    this.ends = new Float64Array(slices.length);
    this.busyBefore = new Float64Array(slices.length + 1);
    slices.forEach((slice, place) => {
      const busy = slice.kind === LOCK ? 0 : Math.max(slice.end - slice.begin - slice.stalled, 0);
      this.ends[place] = slice.end;
      this.busyBefore[place + 1] = this.busyBefore[place] + busy;
    });
  }

  // The place of the first slice that has not ended by `time`.
  placeAt(time) { return firstAbove(this.ends, time); }

  // When in a slice its thread was off the CPU is not known, so that time is spread over it.
  busyUntil(time) {
    const place = this.placeAt(time), slice = this.slices[place], before = this.busyBefore[place];
    if (!slice || time <= slice.begin) return before;
    const done = (time - slice.begin) / (slice.end - slice.begin);
    return before + done * (this.busyBefore[place + 1] - before);
  }

  // The slice at `time`, or the nearest within `slack` of it.
  sliceNear(time, slack) {
    const place = this.placeAt(time), before = this.slices[place - 1], after = this.slices[place];
    const behind = before ? time - before.end : Infinity, ahead = after ? after.begin - time : Infinity;
    if (Math.min(behind, ahead) > slack) return null;
    return ahead <= behind ? after : before;
  }
}

class Frame {
  // `data` is written by view.cpp.
  constructor(data) {
    this.length = Math.max(data.length, 1);
    this.characters = data.characters;
    this.groups = {part: data.part, type: data.type};
    this.nodes = data.nodes.map(([name, part, type, alone, inputs]) =>
      ({name, part, type, alone, inputs, critical: false, work: 0, longest: null}));
    for (const place of data.path) this.nodes[place].critical = true;

    const byThread = Array.from({length: data.threads}, () => []), row = data.slices;
    for (let at = 0, end = 0; at < row.length; at += 10) {
      const begin = end + row[at], node = this.nodes[row[at + 4]];
      end = begin + row[at + 1];
      const slice = {begin, end, work: row[at + 2], stalled: row[at + 3], node, character: row[at + 5],
                     thread: row[at + 6], cpu: row[at + 7], batch: row[at + 8], kind: row[at + 9]};
      byThread[slice.thread].push(slice);
      if (slice.kind === LOCK) continue;
      node.work += slice.work;
      if (!node.longest || slice.work > node.longest.work) node.longest = slice;
    }
    this.tracks = byThread.map((slices) => new Track(slices));
  }

  // For each thread, the work of the nodes that pass `test`.
  tracksOf(test) {
    return this.tracks.map((track) =>
      new Track(track.slices.filter((slice) => slice.kind !== LOCK && test(slice.node))));
  }

  groupName(kind, place) { return this.groups[kind][place] || "(none)"; }

  // The nodes that have every word in their name, part or type.
  search(text) {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return this.nodes;
    this.texts ??= this.nodes.map((node) =>
      `${node.name} ${this.groups.part[node.part]} ${this.groups.type[node.type]}`.toLowerCase());
    return this.nodes.filter((node, place) => words.every((word) => this.texts[place].includes(word)));
  }

  inputsOf(node) { return [...new Set(node.inputs)].map((place) => this.nodes[place]); }

  readersOf(node) {
    const place = this.nodes.indexOf(node);
    return this.nodes.filter((other) => other.inputs.includes(place));
  }
}
