// The profile, and what every part of the page uses. Names come from users' files, so they enter
// the page only as text nodes and never as markup.

const byId = (id) => document.getElementById(id);
const profile = JSON.parse(byId('data').textContent);
const ops = profile.ops;
ops.forEach((op, index) => {
  op.index = index;
});

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);
const greatest = (items, valueOf) =>
    items.reduce((most, item) => Math.max(most, valueOf(item)), -Infinity);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** The text with invisible characters, and those that turn text around, written as escapes. */
function printable(text) {
  const named = {'\n': '\\n', '\r': '\\r', '\t': '\\t'};
  return text.replace(
      /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
      (c) => named[c] ?? '\\u' + c.charCodeAt(0).toString(16).padStart(4, '0'));
}

/** `kind` is a tag with any classes, as in "span.muted". Null children are left out. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children) {
    if (child !== null) node.append(child);
  }
  return node;
}

function button(kind, onClick, ...children) {
  return Object.assign(element(kind, ...children), {onclick: onClick});
}

/** A name that is cut to fit, and shows in full under the pointer. */
function clipped(text) {
  return Object.assign(element('span.clip', printable(text)), {title: printable(text)});
}

function colored(kind, color) {
  const node = element(kind);
  node.style.background = `var(${color})`;
  return node;
}

function bar(fraction, color) {
  const node = colored('div.bar', color);
  node.style.width = 100 * clamp(fraction || 0, 0, 1) + '%';
  return node;
}

function threeDigits(value) {
  return value >= 999.5 ? value.toFixed(0) : value === 0 ? '0' : value.toPrecision(3);
}

function withUnit(value, step, units) {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; ++unit) value /= step;
  return `${unit === 0 ? Math.round(value) : threeDigits(value)}\u00a0${units[unit]}`;
}

const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB'];
const formatTime = (ms) => withUnit(Math.max(ms, 0) * 1e6, 1000, ['ns', '\u00b5s', 'ms', 's']);
const formatBytes = (bytes) => withUnit(bytes, 1024, BYTE_UNITS);
const formatFlops = (flops) => withUnit(flops, 1000, ['FLOP', 'kFLOP', 'MFLOP', 'GFLOP', 'TFLOP']);
const formatPercent = (fraction) => (100 * (fraction || 0)).toFixed(1) + '%';
// Past the limit, the figure says only that the step moved less than its operands hold.
const formatLimitShare = (fraction) => fraction > 1 ? '>100%' : formatPercent(fraction);
const shareOfRun = (ms) => formatPercent(ms / profile.run_ms);
const counted = (count, noun) => `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

// Colours are the names of CSS variables. The costliest op types each have their own.
const COLORS = 8;
const REST_COLOR = '--color-rest';
const typesByTime = [...profile.op_types].sort((a, b) => b.avg_ms - a.avg_ms);
const typeColors =
    new Map(typesByTime.slice(0, COLORS).map((row, i) => [row.type, `--color-${i}`]));
const colorOfType = (type) => typeColors.get(type) ?? REST_COLOR;

let selectedOp = null;
const selectionListeners = [];

function select(op) {
  selectedOp = op;
  for (const listener of selectionListeners) listener();
}

function showTooltip(event, lines) {
  const tooltip = byId('tooltip');
  tooltip.hidden = lines === null;
  if (lines === null) return;
  tooltip.replaceChildren(
      element('strong', printable(lines[0])),
      ...lines.slice(1).map((line) => element('div.muted', printable(line))));
  // Its size depends on the room that it has.
  tooltip.style.left = tooltip.style.top = '0';
  const place = (pointer, size, room) =>
      Math.max(0, pointer + 14 + size < room ? pointer + 14 : pointer - 14 - size) + 'px';
  const {offsetWidth, offsetHeight} = tooltip;
  tooltip.style.left = place(event.clientX, offsetWidth, document.documentElement.clientWidth);
  tooltip.style.top = place(event.clientY, offsetHeight, innerHeight);
}

const describeOp = (op) => [op.name, `${op.type} \u00b7 ${op.library} \u00b7 ${op.kernel}`];
