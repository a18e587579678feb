// The timeline. Times are in nanoseconds from the first event.

const LANE_HEIGHT = 26;
const AXIS_HEIGHT = 22;
const LABEL_WIDTH = 64;
const LEAST_SPAN_NS = 100;

/** Unpacks the numbers that html.cc writes. An event comes before those that it holds. */
function eventsOf(numbers) {
  const events = [];
  for (let i = 0; i < numbers.length; i += 4) {
    const start = numbers[i + 2];
    events.push({index: numbers[i], thread: numbers[i + 1], start, end: start + numbers[i + 3]});
  }
  return events.sort((a, b) => a.start - b.start || b.end - a.end);
}

/** The events of a lane do not overlap. `describe` gives an event's name, colour and any op. */
function lanesOf(label, events, describe) {
  const threads = new Map();
  for (const event of events) {
    if (!threads.has(event.thread)) threads.set(event.thread, []);
    const lanes = threads.get(event.thread);
    const free = lanes.find((lane) => lane.events.at(-1).end <= event.start);
    if (free) {
      free.events.push(event);
    } else {
      lanes.push(
          {label: lanes.length ? '' : label, thread: event.thread, events: [event], describe});
    }
  }
  return [...threads.values()].flat();
}

/** The position of the first event that ends at or after `time`. */
function firstEndingAfter(events, time) {
  let [low, high] = [0, events.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (events[middle].end < time)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

class Timeline extends Chart {
  constructor() {
    super('timeline-chart');
    const events = eventsOf(profile.events);
    this.runs = events.filter((event) => event.index < 0);
    this.runs.forEach((run, i) => {
      run.number = i + 1;
    });
    const plain = (nameOf) => (event) => ({name: nameOf(event), color: REST_COLOR});
    const step = ({index}) =>
        ({name: ops[index].name, color: colorOfType(ops[index].type), op: ops[index]});
    this.lanes = [
      ...lanesOf(
          'yours', eventsOf(profile.user_events), plain((e) => profile.user_timings[e.index].name)),
      ...lanesOf('runs', this.runs, plain((run) => `run ${run.number}`)),
      ...lanesOf(
          'phases', eventsOf(profile.phase_events), plain((e) => profile.phases[e.index].name)),
      ...lanesOf('steps', events.filter((event) => event.index >= 0), step),
    ].sort((a, b) => a.thread - b.thread);
    this.hasThreads = this.lanes.some((lane) => lane.thread !== this.lanes[0].thread);
    this.first = Math.min(...this.lanes.map((lane) => lane.events[0].start));
    this.last = Math.max(...this.lanes.map((lane) => lane.events.at(-1).end));

    this.canvas.style.height = AXIS_HEIGHT + this.lanes.length * LANE_HEIGHT + 'px';
    if (profile.timeline_is_cut) {
      byId('timeline-note').textContent =
          'The timeline holds the earliest events only. All other figures cover every run.';
    }
    this.listen();
    this.showTypicalRun();
  }

  listen() {
    const middle = () => (this.from + this.to) / 2;
    byId('zoom-in').onclick = () => this.zoom(0.5, middle());
    byId('zoom-out').onclick = () => this.zoom(2, middle());
    byId('zoom-run').onclick = () => this.showTypicalRun();
    byId('zoom-all').onclick = () => this.show(this.first, this.last);
    this.canvas.addEventListener(
        'dblclick', (event) => this.zoom(0.25, this.timeAt(event.offsetX)));
    this.canvas.addEventListener('wheel', (event) => {
      if (event.ctrlKey || event.metaKey) {
        this.zoom(1.01 ** clamp(event.deltaY, -50, 50), this.timeAt(event.offsetX));
      } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.pan(event.deltaX);
      } else {
        return;
      }
      event.preventDefault();
    }, {passive: false});
    this.canvas.addEventListener('pointerdown', (event) => {
      this.canvas.setPointerCapture(event.pointerId);
      this.pointerX = event.clientX;
      this.dragged = 0;
    });
    this.canvas.addEventListener('pointermove', (event) => {
      if (!this.canvas.hasPointerCapture(event.pointerId)) return;
      this.pan(this.pointerX - event.clientX);
      this.dragged += Math.abs(this.pointerX - event.clientX);
      this.pointerX = event.clientX;
    });
    this.canvas.addEventListener('keydown', (event) => {
      const pixels = {ArrowLeft: -80, ArrowRight: 80}[event.key];
      const factor = {'+': 0.5, '=': 0.5, '-': 2}[event.key];
      if (pixels) this.pan(pixels);
      if (factor) this.zoom(factor, middle());
    });
  }

  click(event) {
    if (this.dragged < 4) super.click(event);
  }

  showTypicalRun() {
    const byLength = [...this.runs].sort((a, b) => (a.end - a.start) - (b.end - b.start));
    const {start, end} = byLength[byLength.length >> 1] ?? {start: this.first, end: this.last};
    this.show(start, end);
  }

  show(from, to) {
    const span = Math.max(Math.min(to - from, this.last - this.first), LEAST_SPAN_NS);
    this.from = Math.max(Math.min(from, this.last - span), this.first);
    this.to = this.from + span;
    this.canvas.ariaLabel = `A timeline of ${formatTime(span / 1e6)}, ` +
        `from ${((this.from - this.first) / 1e6).toFixed(4)} ms on`;
    this.draw();
  }

  zoom(factor, time) {
    const limited = Math.max(factor, LEAST_SPAN_NS / (this.to - this.from));
    this.show(time + (this.from - time) * limited, time + (this.to - time) * limited);
  }

  pan(pixels) {
    this.show(this.from + pixels * this.nsPerPixel, this.to + pixels * this.nsPerPixel);
  }

  get nsPerPixel() {
    return (this.to - this.from) / Math.max(this.width - LABEL_WIDTH, 1);
  }
  timeAt(x) {
    return this.from + (x - LABEL_WIDTH) * this.nsPerPixel;
  }
  xOf(time) {
    return LABEL_WIDTH + (clamp(time, this.from, this.to) - this.from) / this.nsPerPixel;
  }

  hit(x, y) {
    const lane = this.lanes[Math.floor((y - AXIS_HEIGHT) / LANE_HEIGHT)];
    if (!lane || x < LABEL_WIDTH) return null;
    const event = lane.events[firstEndingAfter(lane.events, this.timeAt(x))];
    if (!event || event.start > this.timeAt(x + 1)) return null;
    const {name, op} = lane.describe(event);
    return {
      op,
      lines: [...(op ? describeOp(op) : [name]), formatTime((event.end - event.start) / 1e6)]
    };
  }

  paint() {
    this.paintAxis();
    this.lanes.forEach((lane, i) => this.paintLane(lane, AXIS_HEIGHT + i * LANE_HEIGHT));
  }

  // Counts from the start of the run at the left edge, which keeps the numbers short.
  paintAxis() {
    const origin = this.runs.findLast((run) => run.start <= this.from)?.start ?? this.first;
    const step = roundStep(110 * this.nsPerPixel);
    const [unit, name] = this.to - origin >= 2e6 ? [1e6, 'ms'] : [1e3, '\u00b5s'];
    const decimals = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
    for (let tick = Math.ceil((this.from - origin) / step); origin + tick * step < this.to;
         ++tick) {
      const x = Math.round(this.xOf(origin + tick * step));
      const label = `${(tick * step / unit).toFixed(decimals)} ${name}`;
      this.box(x, 2, 1, this.height, '--line');
      if (x + 4 + this.pen.measureText(label).width < this.width) this.text(label, x + 4, 10);
    }
  }

  /** The name, or its end, where a model's names mostly differ; else the type, or nothing. */
  fitted(name, type, width) {
    const fits = (text) => text && this.pen.measureText(text).width <= width;
    const room = Math.floor(width / 7.5);
    return [name, room >= 16 && '\u2026' + name.slice(-room), type].find(fits) ?? '';
  }

  paintLane({label, thread, events, describe}, y) {
    const height = LANE_HEIGHT - 3;
    this.text(label && this.hasThreads ? `${label} ${thread}` : label, 0, y + height / 2);
    let paintedTo = 0;
    for (let i = firstEndingAfter(events, this.from); events[i]?.start <= this.to; ++i) {
      const [left, right] = [this.xOf(events[i].start), this.xOf(events[i].end)];
      const isSelected = describe(events[i]).op === selectedOp;
      // One box for each pixel, however many events lie in it.
      if (right < paintedTo && !isSelected) continue;
      const {name, color, op} = describe(events[i]);
      const width = right - left;
      const x = width < 1 ? Math.floor(left) : left;
      this.box(
          x, y, width > 4 ? width - 1 : Math.max(width, 1), height, isSelected ? '--text' : color);
      paintedTo = Math.max(right, x + 1);
      if (width < 24) continue;
      const label = this.fitted(printable(name), op?.type, width - 8);
      this.text(label, left + 4, y + height / 2, 'left', isSelected ? '--card' : '--on-color');
    }
  }
}

function showTimeline() {
  if (profile.events.length + profile.user_events.length > 0) return new Timeline();
  byId('timeline')
      .replaceChildren(element('h2', 'Timeline'), element('p.muted', 'There are no events.'));
}
