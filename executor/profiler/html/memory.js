// Memory by category at each moment of the run that held most, and what was live at the peak.

const MOST_TENSORS_LISTED = 200;
// From the bottom of the stack up: what stays the same comes first.
const CATEGORY_COLORS = new Map([
  ['parameter', '--color-4'],
  ['packed_weights', '--color-0'],
  ['optimizer_state', '--color-7'],
  ['input', '--color-6'],
  ['activation', '--color-2'],
  ['gradient', '--color-3'],
  ['temporary', '--color-1'],
  ['scratch', '--color-5'],
  ['unused', '--line'],
]);

const categoryLabel = (name) => name.replace('_', ' ');

const isWeights = (category) => category === 'parameter' || category === 'packed_weights';
const weightBytes = (memory) =>
    sum(memory.live_at_peak, ({category, bytes}) => isWeights(category) ? bytes : 0);

class MemoryChart extends Chart {
  constructor(memory, hidesWeights) {
    super('memory-chart');
    this.memory = memory;
    this.moments = memory.timeline;
    this.layers =
        [...CATEGORY_COLORS]
            .map(([name, color]) => ({name, color, index: memory.categories.indexOf(name)}))
            .filter(({index}) => this.moments.some((moment) => moment.bytes[index] > 0));
    for (const layer of this.layers) {
      layer.shown = !(hidesWeights && isWeights(layer.name));
      const toggle = button('button.plain', () => {
        toggle.ariaPressed = layer.shown = !layer.shown;
        this.draw();
      }, colored('span.swatch', layer.color), categoryLabel(layer.name));
      toggle.ariaPressed = layer.shown;
      byId('memory-legend').append(toggle);
    }
  }

  get area() {
    return {left: 64, right: this.width - 4, top: 24, bottom: this.height - 22};
  }

  xOf(moment) {
    const {left, right} = this.area;
    return left + (right - left) * moment / this.moments.length;
  }

  hit(x) {
    const {left, right} = this.area;
    const moment = this.moments[Math.floor((x - left) / (right - left) * this.moments.length)];
    if (!moment) return null;
    const parts =
        this.layers.filter(({index}) => moment.bytes[index] > 0)
            .reverse()
            .map(({name, index}) => `${categoryLabel(name)}: ${formatBytes(moment.bytes[index])}`);
    const op = ops[moment.op];
    return {op, lines: [op?.name ?? 'a copy, or the end of the run', ...parts]};
  }

  /** At most one moment for each pixel: the one that uses most, so that no spike is lost. */
  columns(layers) {
    const used = (moment) =>
        sum(layers, ({name, index}) => name === 'unused' ? 0 : moment.bytes[index]);
    const columns = [];
    this.moments.forEach((moment, i) => {
      const x = Math.round(this.xOf(i));
      if (columns.at(-1)?.x !== x) columns.push({x, moment});
      if (used(moment) > used(columns.at(-1).moment)) columns.at(-1).moment = moment;
    });
    return columns;
  }

  paint() {
    const {left, right, top, bottom} = this.area;
    const layers = this.layers.filter((layer) => layer.shown);
    const totalOf = (moment) => sum(layers, ({index}) => moment.bytes[index]);
    const most = Math.max(greatest(this.moments, totalOf), 4);
    const yOf = (bytes) => bottom - (bottom - top) * bytes / most;

    const power = Math.min(Math.floor(Math.log2(most / 2) / 10), 3);
    const step = roundStep(most / 1024 ** power / 5);
    for (let tick = 0; tick * step * 1024 ** power <= most; ++tick) {
      const y = Math.round(yOf(tick * step * 1024 ** power));
      this.box(left, y, right - left, 1, '--line');
      this.text(`${Number((tick * step).toFixed(2))} ${BYTE_UNITS[power]}`, left - 6, y, 'right');
    }
    this.columns(layers).forEach(({x, moment}, i, columns) => {
      const width = (columns[i + 1]?.x ?? right) - x;
      let below = 0;
      for (const {index, color} of layers) {
        const from = Math.round(yOf(below));
        below += moment.bytes[index];
        const to = Math.round(yOf(below));
        this.box(x, to, width, from - to, color);
      }
    });
    this.text('steps, in the order in which they ran', (left + right) / 2, bottom + 13, 'center');

    const selected = this.moments.findIndex((moment) => moment.op === selectedOp?.index);
    if (selected >= 0) this.box(this.xOf(selected + 0.5) - 1, top, 2, bottom - top, '--text');
    if (this.memory.peak_moment >= this.moments.length) return;
    const x = this.xOf(this.memory.peak_moment + 0.5);
    const onLeft = x > (left + right) / 2;
    this.box(x - 1, 4, 2, bottom - 4, '--warning');
    this.text(
        `peak: ${formatBytes(this.memory.peak_bytes)} in all`, x + (onLeft ? -6 : 6), 11,
        onLeft ? 'right' : 'left', '--warning');
  }
}

function listLiveAtPeak({live_at_peak: live, peak_bytes: peak}) {
  const rows = live.slice(0, MOST_TENSORS_LISTED)
                   .map(
                       ({name, category, bytes}) => element(
                           'div.share', clipped(name),
                           element(
                               'span.clip', colored('span.swatch', CATEGORY_COLORS.get(category)),
                               categoryLabel(category)),
                           element('span.number', formatBytes(bytes)),
                           element('span.number.muted', formatPercent(bytes / peak))));
  const rest = live.slice(MOST_TENSORS_LISTED);
  if (rest.length > 0) {
    rows.push(element(
        'p.muted', `and ${rest.length} more, of ${formatBytes(sum(rest, (t) => t.bytes))}`));
  }
  byId('memory-peak').append(element('h3', 'Live at the peak'), element('div', ...rows));
}

function showMemory() {
  const {memory} = profile;
  const note = byId('memory-note');
  if (!memory) {
    note.append(...withCode(
        'Not recorded. Profile with `--memory`, or set ' +
        '`ExecutorOptions::profile_memory`, to see what a run holds and when.'));
    byId('memory-chart').hidden = true;
    byId('memory').parentElement.className = 'stack';
    return;
  }
  const op = ops[memory.peak_op];
  note.append(
      `The peak is ${formatBytes(memory.peak_bytes)}`,
      ...(op ? [', in ', button('button.plain.link', () => select(op), printable(op.name))] : []),
      '. Click a category to hide or show it.');
  const hidesWeights = weightBytes(memory) > 0.8 * memory.peak_bytes;
  if (hidesWeights) note.append(' The weights start hidden, since they would dwarf the rest.');
  if (memory.dropped_moments > 0) {
    note.append(` The chart leaves out the last ${counted(memory.dropped_moments, 'step')}.`);
  }
  new MemoryChart(memory, hidesWeights);
  listLiveAtPeak(memory);
}
