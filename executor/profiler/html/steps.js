// The table of steps, which holds elements only for the rows in view, and the selected step's card.

const ROW_HEIGHT = 28;
const ROWS_AT_ONCE = 24;

function textColumn(title, key, width) {
  return {title, key, width, cell: (op) => clipped(op[key])};
}

function numberColumn(title, key, width, format) {
  return {title, key, width, isNumber: true, cell: (op) => element('span.number', format(op[key]))};
}

function stepColumns() {
  const longest = greatest(ops, (op) => op.avg_ms);
  const unlessZero = (format) => (value) => value > 0 ? format(value) : '';
  const typeCell = (op) =>
      element('span.clip', colored('span.swatch', colorOfType(op.type)), op.type);
  const shareCell = (op) => element(
      'div.meter', bar(op.avg_ms / longest, colorOfType(op.type)),
      element('span.number', shareOfRun(op.avg_ms)));
  return [
    {...numberColumn('#', 'index', '40px', String), startsLow: true},
    textColumn('Name', 'name', 'minmax(0, 3fr)'),
    {...textColumn('Type', 'type', 'minmax(0, 1.5fr)'), cell: typeCell},
    textColumn('Library', 'library', '62px'),
    textColumn('Kernel', 'kernel', 'minmax(0, 1.3fr)'),
    ...(profile.phases.length > 0 ? [textColumn('Phase', 'phase', '66px')] : []),
    numberColumn('Mean', 'avg_ms', '64px', formatTime),
    {...numberColumn('Share of a run', 'avg_ms', '120px'), cell: shareCell},
    numberColumn('Min', 'min_ms', '64px', formatTime),
    numberColumn('p99', 'p99_ms', '64px', formatTime),
    numberColumn('GFLOP/s', 'gflops', '70px', unlessZero(threeDigits)),
    numberColumn('GB/s', 'gbytes_per_s', '56px', unlessZero(threeDigits)),
    numberColumn('Of limit', 'limit_share', '66px', unlessZero(formatLimitShare)),
  ];
}

class StepTable {
  constructor() {
    this.view = byId('step-table');
    this.columns = stepColumns();
    this.keeps = () => true;
    this.searchTexts = ops.map(
        (op) =>
            printable([op.name, op.type, op.library, op.kernel, op.phase, ...op.sources].join(' '))
                .toLowerCase());

    this.view.style.setProperty('--columns', this.columns.map((column) => column.width).join(' '));
    for (const column of this.columns) {
      column.header = element(
          column.isNumber ? 'div.number' : 'div',
          button('button.plain', () => this.sortBy(column), column.title));
      column.header.role = 'columnheader';
      byId('step-head').append(column.header);
    }
    this.view.addEventListener('scroll', () => this.showRows());
    this.view.addEventListener('keydown', (event) => this.moveSelection(event));
    byId('search').addEventListener('input', () => this.update());
    byId('step-filter').onclick = () => this.showOnly(null, () => true);
    selectionListeners.push(() => this.revealSelection());
    this.sortBy(this.columns.find((column) => column.key === 'avg_ms'));
  }

  sortBy(column) {
    this.descends = column === this.sorted ? !this.descends : column.isNumber && !column.startsLow;
    this.sorted = column;
    for (const {header} of this.columns) header.removeAttribute('aria-sort');
    column.header.setAttribute('aria-sort', this.descends ? 'descending' : 'ascending');
    const compare =
        column.isNumber ? (a, b) => a - b : new Intl.Collator('en', {numeric: true}).compare;
    const sign = this.descends ? -1 : 1;
    this.ordered = [...ops].sort((a, b) => sign * compare(a[column.key], b[column.key]));
    this.update();
  }

  /** A null label ends the filter. */
  showOnly(label, keeps) {
    this.keeps = keeps;
    byId('step-filter').hidden = label === null;
    byId('step-filter').textContent = `Only ${label} \u00d7`;
    byId('search').value = '';
    this.update();
    byId('steps').scrollIntoView({block: 'nearest'});
  }

  update() {
    const words = byId('search').value.toLowerCase().split(' ');
    const matches = (op) => words.every((word) => this.searchTexts[op.index].includes(word));
    this.rows = this.ordered.filter((op) => this.keeps(op) && matches(op));
    const ms = sum(this.rows, (op) => op.avg_ms);
    const part =
        this.rows.length < ops.length ? `${this.rows.length.toLocaleString('en')} of ` : '';
    byId('step-count').textContent =
        `${part}${counted(ops.length, 'step')}: ${formatTime(ms)}, ${shareOfRun(ms)} of a run`;
    byId('step-rows').style.height = this.rows.length * ROW_HEIGHT + 'px';
    this.view.scrollTop = 0;
    this.showRows();
  }

  showRows() {
    const first = Math.max(0, Math.floor(this.view.scrollTop / ROW_HEIGHT) - 3);
    byId('step-rows')
        .replaceChildren(...this.rows.slice(first, first + ROWS_AT_ONCE).map((op, i) => {
          const cells =
              this.columns.map((column) => Object.assign(column.cell(op), {role: 'cell'}));
          const row = element(op === selectedOp ? 'div.row.selected' : 'div.row', ...cells);
          row.style.top = (first + i) * ROW_HEIGHT + 'px';
          return Object.assign(
              row, {role: 'row', onclick: () => select(op === selectedOp ? null : op)});
        }));
  }

  moveSelection(event) {
    const move = {ArrowDown: 1, ArrowUp: -1}[event.key];
    if (!move || this.rows.length === 0) return;
    event.preventDefault();
    select(this.rows[clamp(this.rows.indexOf(selectedOp) + move, 0, this.rows.length - 1)]);
  }

  revealSelection() {
    const top = this.rows.indexOf(selectedOp) * ROW_HEIGHT;
    const least = top + 2 * ROW_HEIGHT - this.view.clientHeight;
    if (top >= 0) this.view.scrollTop = clamp(this.view.scrollTop, least, top);
    this.showRows();
  }
}

function showDetails() {
  const op = selectedOp;
  byId('details').hidden = op === null;
  if (op === null) return;
  const times =
      ['min', 'p50', 'p90', 'p99', 'max'].map((key) => `${key} ${formatTime(op[key + '_ms'])}`);
  const facts = {
    'Kernel': [`${op.type} \u00b7 ${op.library} \u00b7 ${op.kernel}`],
    'Why': [op.reason],
    'Declined': op.declined,
    'Not fused': op.near_misses,
    'Time': [
      `${formatTime(op.avg_ms)}, ${shareOfRun(op.avg_ms)} of a run; ${counted(op.calls, 'call')}`,
      times.join(', ')
    ],
    'Work': op.bound ?
        [
          `${formatFlops(op.avg_flops)} on ${formatBytes(op.avg_bytes)}`,
          `${formatLimitShare(op.limit_share)} of the ${op.bound} limit`
        ] :
        [],
    'Gradient of': op.forward_op ? [op.forward_op] : [],
    'Sources': op.sources,
    'Reads': op.inputs,
    'Writes': op.outputs.map((name, i) => `${name} ${op.output_types[i] ?? ''}`),
  };
  const entries =
      Object.entries(facts)
          .filter(([, lines]) => lines.length > 0)
          .flatMap(
              ([label,
                lines]) => [element('dt', label), element('dd', lines.map(printable).join('\n'))]);
  byId('details').replaceChildren(
      element(
          'div.heading', element('h2', printable(op.name)),
          button('button', () => select(null), 'Close')),
      element('dl', ...entries));
}
