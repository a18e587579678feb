// What the three charts share: a sharp canvas, the theme's colours, and the pointer.

const charts = [];

/**
 * A subclass has `paint()`, and `hit(x, y)`, which gives null or what lies there: the `lines` of a
 * tooltip, and any `op` that a click selects.
 */
class Chart {
  constructor(id) {
    this.canvas = byId(id);
    this.pen = this.canvas.getContext('2d');
    this.colors = new Map();
    this.canvas.addEventListener('pointermove', (event) => {
      const found = event.buttons ? null : this.hit(event.offsetX, event.offsetY);
      showTooltip(event, found?.lines ?? null);
    });
    this.canvas.addEventListener('pointerleave', (event) => showTooltip(event, null));
    this.canvas.addEventListener('click', (event) => this.click(event));
    new ResizeObserver(() => this.draw()).observe(this.canvas);
    selectionListeners.push(() => this.draw());
    charts.push(this);
  }

  click(event) {
    select(this.hit(event.offsetX, event.offsetY)?.op ?? null);
  }

  draw() {
    this.width = this.canvas.clientWidth;
    this.height = this.canvas.clientHeight;
    this.canvas.width = Math.round(this.width * devicePixelRatio);
    this.canvas.height = Math.round(this.height * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.font = '12px ' + getComputedStyle(document.body).fontFamily;
    this.pen.textBaseline = 'middle';
    this.colors.clear();
    this.paint();
  }

  color(name) {
    if (!this.colors.has(name)) {
      this.colors.set(name, getComputedStyle(this.canvas).getPropertyValue(name));
    }
    return this.colors.get(name);
  }

  box(x, y, width, height, color) {
    this.pen.fillStyle = this.color(color);
    this.pen.fillRect(x, y, width, height);
  }

  line(points, color, width = 1) {
    this.pen.strokeStyle = this.color(color);
    this.pen.lineWidth = width;
    this.pen.beginPath();
    for (const [x, y] of points) this.pen.lineTo(x, y);
    this.pen.stroke();
  }

  text(text, x, y, align = 'left', color = '--muted') {
    this.pen.fillStyle = this.color(color);
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y);
  }
}

/** The least of 1, 2 or 5 times a power of ten that is at least `rough`. */
function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return [1, 2, 5, 10].map((digit) => digit * power).find((step) => step >= rough);
}
