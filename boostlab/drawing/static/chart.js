// One chart on one canvas.

const SHADE_STEPS = 8;
const CROWD = 600; // beyond this many points, small squares are as clear as discs and much faster

// What charts and trees share: a sharp, blank canvas, and text cut to fit.
class Drawing {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
  }

  clear(theme) {
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    if (!width || !height) return [0, 0];
    const ratio = window.devicePixelRatio || 1;
    const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
    if (this.canvas.width !== across || this.canvas.height !== down) [this.canvas.width, this.canvas.height] = [across, down];
    this.theme = theme;
    this.pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.pen.clearRect(0, 0, width, height);
    this.pen.font = `${theme.size}px ${theme.font}`;
    this.pen.textBaseline = "middle";
    return [width, height];
  }

  fitted(text, room) {
    let kept = text.slice(0, 200);
    while (kept.length > 1 && this.pen.measureText(kept).width > room) kept = `${kept.slice(0, -2)}…`;
    return kept;
  }
}

class Plot extends Drawing {
  paint(chart, store, stage, theme, picked) {
    const [width, height] = this.clear(theme);
    if (!width) return false;
    Object.assign(this, { chart, store, stage });
    const pen = this.pen;
    this.axes(width, height);
    for (const mark of chart.marks) {
      pen.save();
      if (mark.kind !== "points" && mark.kind !== "numbers") this.clip();
      pen.fillStyle = pen.strokeStyle = theme[mark.colour];
      pen.setLineDash(mark.dashed ? [5, 4] : []);
      const values = Object.fromEntries(Object.entries(mark.values).map(([name, each]) => [name, store.at(each, stage)]));
      this[mark.kind](mark, values);
      pen.restore();
    }
    if (picked !== null) this.trace(picked);
    return true;
  }

  axes(width, height) {
    const { pen, chart, theme } = this;
    const [xs, ys] = [chart.x, chart.y].map((axis) => this.store.at(axis.limits, this.stage));
    const line = theme.size + 2;
    const [top, bottom] = [6, height - (chart.x.label ? 2 : 1) * line - 3];
    const yTicks = niceTicks(chart.y, ys[0], ys[1], Math.max(2, (bottom - top) / (2.6 * theme.size)));
    const widest = Math.min(0.45 * width, Math.max(2.4 * theme.size, ...yTicks.map(([, text]) => pen.measureText(text).width)));
    const margin = chart.marks.some((mark) => mark.kind === "numbers") ? 5.4 * theme.size : 10;
    const [left, right] = [Math.ceil(widest + 8 + (chart.y.label ? line : 0)), width - margin];
    this.box = { left, right, top, bottom };
    this.x = scale(xs, left, right, chart.x.log);
    this.y = scale(ys, bottom, top, chart.y.log);
    pen.fillStyle = theme.text;
    pen.textAlign = "right";
    let written = Infinity;
    for (const [value, text] of yTicks) {
      if (Math.abs(written - this.y(value)) >= theme.size - 2) pen.fillText(this.fitted(text, widest), left - 5, (written = this.y(value)));
      this.gridLine(left, Math.round(this.y(value)), right - left, 1);
    }
    pen.textAlign = "center";
    let free = 0;
    for (const [value, text] of niceTicks(chart.x, xs[0], xs[1], Math.max(2, (right - left) / 65))) {
      const [x, half] = [this.x(value), pen.measureText(text).width / 2];
      this.gridLine(Math.round(x), top, 1, bottom - top);
      if (x - half < free || x + half > width) continue; // a label that would overlap or be cut is left out
      pen.fillText(text, x, bottom + line / 2 + 3);
      free = x + half + 6;
    }
    const across = this.fitted(chart.x.label, width - 4);
    pen.fillText(across, Math.min((left + right) / 2, width - pen.measureText(across).width / 2 - 2), height - line / 2);
    pen.save();
    pen.rotate(-Math.PI / 2);
    // A long label shrinks a little before it is cut, since its end holds the unit.
    if (pen.measureText(chart.y.label).width > height - 4) pen.font = `${0.85 * theme.size}px ${theme.font}`;
    const label = this.fitted(chart.y.label, height - 4);
    pen.fillText(label, -Math.max((top + bottom) / 2, pen.measureText(label).width / 2 + 2), line / 2);
    pen.restore();
  }

  gridLine(...rectangle) {
    this.pen.save();
    this.pen.globalAlpha = 0.16;
    this.pen.fillRect(...rectangle);
    this.pen.restore();
  }

  clip() {
    const { left, right, top, bottom } = this.box;
    this.pen.beginPath();
    this.pen.rect(left, top - 1, right - left, bottom - top + 2);
    this.pen.clip();
  }

  // Where a point is drawn. One beyond the axes sits on the edge.
  place(x, y) {
    const { left, right, top, bottom } = this.box;
    return [Math.min(right, Math.max(left, this.x(x))), Math.min(bottom, Math.max(top, this.y(y)))];
  }

  points(mark, { x, y, shade }) {
    const { pen, box, theme } = this;
    const crowded = x.length > CROWD;
    const radius = (crowded ? 1.25 : x.length > 1 ? 2.4 : 3.5) * mark.size * (theme.size / 11);
    const [start, stop] = mark.span ?? [0, x.length];
    pen.globalAlpha = x.length > 1 ? 0.75 : 1;
    pen.lineWidth = 1.5;
    for (let i = start; i < stop; i++) {
      const [px, py] = [this.x(x[i]), this.y(y[i])];
      if (Number.isNaN(px + py)) continue;
      if (shade) {
        const strength = Math.round(Math.min(1, Math.abs(shade[i])) * SHADE_STEPS) / SHADE_STEPS;
        pen.fillStyle = strength ? theme[shade[i] < 0 ? "blue" : "red"] : theme.muted;
        pen.globalAlpha = 0.12 + 0.88 * strength;
      }
      if (px < box.left - 1 || px > box.right + 1 || py < box.top - 1 || py > box.bottom + 1) this.wild(...this.place(x[i], y[i]));
      else if (crowded) pen.fillRect(px - radius, py - radius, 2 * radius, 2 * radius);
      else this.disc(px, py, radius, mark.hollow);
    }
  }

  disc(x, y, radius, hollow) {
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.pen[hollow ? "stroke" : "fill"]();
  }

  wild(x, y) {
    this.pen.beginPath();
    for (const [dx, dy] of [[0, -4], [4, 0], [0, 4], [-4, 0]]) this.pen.lineTo(x + dx, y + dy);
    this.pen.closePath();
    this.pen.stroke();
  }

  path(x, y, order) {
    let drawing = order === "back";
    for (let k = 0; k < x.length; k++) {
      const i = order === "back" ? x.length - 1 - k : k;
      const [px, py] = [this.x(x[i]), Math.max(-1e4, Math.min(1e4, this.y(y[i])))];
      const known = !Number.isNaN(px + py);
      if (known) this.pen[drawing ? "lineTo" : "moveTo"](px, py);
      drawing = known;
    }
  }

  line(mark, { x, y }) {
    Object.assign(this.pen, { lineWidth: 1.9 * mark.size, lineJoin: "bevel" }).beginPath();
    this.path(x, y);
    this.pen.stroke();
  }

  band(mark, { x, y, y2 }) {
    Object.assign(this.pen, { globalAlpha: 0.2 }).beginPath();
    this.path(x, y);
    this.path(x, y2, "back");
    this.pen.fill();
  }

  bars(mark, { x, x2, y, y2 }) {
    x.forEach((_, i) => {
      this.pen.fillRect(this.x(x[i]), this.y(y[i]), this.x(x2[i]) - this.x(x[i]), this.y(y2[i]) - this.y(y[i]));
    });
  }

  whiskers(mark, { x, y, y2 }) {
    Object.assign(this.pen, { lineWidth: 1.3 }).beginPath();
    x.forEach((_, i) => {
      this.pen.moveTo(this.x(x[i]), this.y(y[i]));
      this.pen.lineTo(this.x(x[i]), this.y(y2[i]));
    });
    this.pen.stroke();
  }

  numbers(mark, { x, y, value, change }) {
    this.pen.textAlign = "left";
    (value ?? change).forEach((each, i) => this.pen.fillText(`${change && each > 0 ? "+" : ""}${formatNumber(each, mark.digits)}`, this.x(x[i]) + 7, this.y(y[i])));
  }

  rule(mark, { x, y }) {
    const { left, right, top, bottom } = this.box;
    Object.assign(this.pen, { lineWidth: 1 }).beginPath();
    this.pen.moveTo(x ? this.x(x[0]) : left, x ? top : this.y(y[0]));
    this.pen.lineTo(x ? this.x(x[0]) : right, x ? bottom : this.y(y[0]));
    this.pen.stroke();
  }

  // The marks that show the scene's rows, with the stretch of rows that each holds.
  *rowMarks() {
    for (const mark of this.chart.marks.filter((each) => each.rows)) {
      yield [mark.values, ...(mark.span ?? [0, this.store.at(mark.values.x, 0).length])];
    }
  }

  // Rings one row, and draws the way it came from stage 0.
  trace(row) {
    const { pen, store } = this;
    pen.fillStyle = pen.strokeStyle = this.theme.ink;
    for (const [{ x, y }, start, stop] of this.rowMarks()) {
      if (row < start || row >= stop) continue;
      const way = Array.from({ length: this.stage + 1 }, (_, s) => this.place(store.one(x, s, row), store.one(y, s, row)));
      Object.assign(pen, { lineWidth: 1 }).beginPath();
      way.forEach((point) => pen.lineTo(...point));
      pen.stroke();
      way.forEach((point) => pen.fillRect(point[0] - 2.5, point[1] - 0.5, 5, 1));
      pen.lineWidth = 2;
      this.disc(...way.at(-1), 6, true);
    }
  }

  nearestRow(px, py) {
    let [row, gap] = [null, 7];
    for (const [values, start, stop] of this.rowMarks()) {
      const [x, y] = [values.x, values.y].map((each) => this.store.at(each, this.stage));
      for (let i = start; i < stop; i++) {
        const [qx, qy] = this.place(x[i], y[i]);
        const distance = Math.hypot(qx - px, qy - py);
        if (distance < gap) [row, gap] = [i, distance];
      }
    }
    return row;
  }

  valuesAt(px, py) {
    const { left, right, top, bottom } = this.box;
    return px >= left && px <= right && py >= top && py <= bottom ? [this.x.invert(px), this.y.invert(py)] : null;
  }
}

function scale([low, high], from, to, log) {
  const [start, end] = log ? [Math.log(low), Math.log(high)] : [low, high];
  const slope = (to - from) / (end - start);
  const place = log ? (value) => from + (Math.log(Math.max(value, 1e-300)) - start) * slope : (value) => from + (value - start) * slope;
  place.invert = (pixel) => (log ? Math.exp : Number)(start + (pixel - from) / slope);
  return place;
}
