// Each step's speed against its arithmetic per byte, under the machine's two limits.

class Roofline extends Chart {
  constructor(plotted) {
    super('roofline-chart');
    const {gflops, gbytes_per_s: bandwidth} = profile.limits;
    const longest = greatest(plotted, (op) => op.avg_ms);
    const largest = plotted.length > 1000 ? 4 : 11;
    // Coordinates are powers of ten. Small dots come last, to lie on top.
    this.dots = plotted.sort((a, b) => b.avg_ms - a.avg_ms)
                    .map((op) => ({
                           op,
                           x: Math.log10(op.avg_flops / op.avg_bytes),
                           y: Math.log10(op.gflops),
                           radius: 2.5 + (largest - 2.5) * Math.sqrt(op.avg_ms / longest),
                         }));
    const hasRoof = gflops > 0 && bandwidth > 0;
    this.ridge = hasRoof && {x: Math.log10(gflops / bandwidth), y: Math.log10(gflops)};
    // Some of the roof shows on either side of its ridge.
    const shown = [...this.dots];
    if (hasRoof) {
      const {x, y} = this.ridge;
      shown.push({x: x - 0.8, y: y - 0.9}, {x: x + 0.6, y});
    }
    const range = (axis) =>
        [-greatest(shown, (at) => -at[axis]) - 0.4, greatest(shown, (at) => at[axis]) + 0.4];
    [this.xRange, this.yRange] = [range('x'), range('y')];
  }

  get area() {
    return {left: 54, right: this.width - 8, top: 10, bottom: this.height - 38};
  }

  pointOf({x, y}) {
    const {left, right, top, bottom} = this.area;
    const fraction = (value, [low, high]) => (value - low) / (high - low);
    return [
      left + (right - left) * fraction(x, this.xRange),
      bottom - (bottom - top) * fraction(y, this.yRange)
    ];
  }

  hit(x, y) {
    const op = this.dots
                   .findLast((dot) => {
                     const [dotX, dotY] = this.pointOf(dot);
                     return Math.hypot(dotX - x, dotY - y) <= dot.radius + 2;
                   })
                   ?.op;
    if (!op) return null;
    const speed = `${formatTime(op.avg_ms)} at ${threeDigits(op.gflops)} GFLOP/s`;
    const share = op.bound ? [`${formatLimitShare(op.limit_share)} of the ${op.bound} limit`] : [];
    return {op, lines: [...describeOp(op), speed, ...share]};
  }

  paint() {
    this.paintAxes();
    if (this.ridge) this.paintRoof();
    this.pen.globalAlpha = 0.8;
    // Among thousands of dots, most would cover an equal one.
    const painted = new Set();
    for (const dot of this.dots) {
      const color = colorOfType(dot.op.type);
      const key = [...this.pointOf(dot), dot.radius].map(Math.round) + color;
      if (!painted.has(key)) this.paintDot(dot, color);
      painted.add(key);
    }
    this.pen.globalAlpha = 1;
    const selected = this.dots.find((dot) => dot.op === selectedOp);
    if (selected) this.paintDot(selected, '--text');
  }

  paintAxes() {
    const {left, right, top, bottom} = this.area;
    const label = (power) =>
        Math.abs(power) > 3 ? `1e${power}` : String(+(10 ** power).toPrecision(1));
    for (let power = Math.ceil(this.xRange[0]); power <= this.xRange[1]; ++power) {
      const x = Math.round(this.pointOf({x: power, y: 0})[0]);
      this.box(x, top, 1, bottom - top, '--line');
      this.text(label(power), x, bottom + 11, 'center');
    }
    for (let power = Math.ceil(this.yRange[0]); power <= this.yRange[1]; ++power) {
      const y = Math.round(this.pointOf({x: 0, y: power})[1]);
      this.box(left, y, right - left, 1, '--line');
      this.text(label(power), left - 6, y, 'right');
    }
    this.text('FLOP for each byte', (left + right) / 2, bottom + 29, 'center');
    this.paintTurned('GFLOP/s', [7, (top + bottom) / 2], -Math.PI / 2, 0);
  }

  paintRoof() {
    const {x, y} = this.ridge;
    const slope = Math.min(x - this.xRange[0], y - this.yRange[0]);
    const [foot, ridge, end] = [
      {x: x - slope, y: y - slope}, this.ridge, {x: this.xRange[1], y}
    ].map((at) => this.pointOf(at));
    this.line([foot, ridge, end], '--muted', 2);
    this.text(`${threeDigits(profile.limits.gflops)} GFLOP/s`, ridge[0], ridge[1] - 12);
    this.paintTurned(
        `${threeDigits(profile.limits.gbytes_per_s)} GB/s`,
        ridge.map((end, axis) => 0.75 * end + 0.25 * foot[axis]),
        Math.atan2(ridge[1] - foot[1], ridge[0] - foot[0]), -12);
  }

  paintTurned(text, [x, y], angle, offset) {
    this.pen.save();
    this.pen.translate(x, y);
    this.pen.rotate(angle);
    this.text(text, 0, offset, 'center');
    this.pen.restore();
  }

  paintDot(dot, color) {
    this.pen.beginPath();
    this.pen.arc(...this.pointOf(dot), dot.radius, 0, 2 * Math.PI);
    this.pen.fillStyle = this.color(color);
    this.pen.fill();
    if (dot.radius <= 4) return;
    this.pen.strokeStyle = this.color('--card');
    this.pen.lineWidth = 1;
    this.pen.stroke();
  }
}

function showRoofline() {
  const working = ops.filter((op) => op.gflops > 0 && op.avg_bytes > 0);
  // Steps on a few numbers would stretch the axes.
  const leastMs = greatest(working, (op) => op.avg_ms) / 1000;
  const plotted = working.filter((op) => op.avg_ms >= leastMs);
  const note = byId('roofline-note');
  if (plotted.length === 0) {
    note.append('No step does arithmetic.');
    byId('roofline-chart').hidden = true;
    return;
  }
  note.append(
      'A larger dot takes more time. Data in a cache, or a method that saves arithmetic, ' +
      'can lift one above the roof.');
  if (plotted.length < working.length) {
    note.append(` Not shown: ${counted(working.length - plotted.length, 'very short step')}.`);
  }
  new Roofline(plotted);
  const types = new Set(plotted.map((op) => typeColors.has(op.type) ? op.type : 'other'));
  for (const type of types) {
    byId('roofline-legend')
        .append(element('span', colored('span.swatch', colorOfType(type)), type));
  }
}
