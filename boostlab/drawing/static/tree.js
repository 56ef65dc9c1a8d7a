// One stage's tree on one canvas, root at the top. A split's box sits on the line that joins its two branches.

class TreeDrawing extends Drawing {
  constructor(canvas) {
    super(canvas);
    this.boxes = [];
    // A box may be too small for its text, so the pointer shows all of it.
    canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
      canvas.title = this.boxes.find((box) => Math.abs(offsetX - box.x) < box.width / 2 && Math.abs(offsetY - box.y) < box.height / 2)?.text ?? "";
    });
  }

  paint(tree, store, stage, theme, picked) {
    const [width, height] = this.clear(theme);
    if (!width) return false;
    const nodes = atStage(tree.nodes, stage);
    this.boxes = nodes.length ? this.arrange(nodes, width, height) : [];
    const path = [];
    if (nodes.length && picked !== null) {
      for (let box = this.boxes[store.one(tree.leaves, stage, picked)]; box; box = box.parent) path.unshift(box);
    }
    Object.assign(this.pen, { textAlign: "center", fillStyle: theme.text });
    if (!nodes.length) this.pen.fillText(tree.blank, width / 2, height / 2);
    for (const box of this.boxes.slice(1)) this.branch(box, path.includes(box));
    for (const box of this.boxes) this.box(box, path.includes(box));
    this.canvas.setAttribute("aria-label", this.description(tree, path));
    return true;
  }

  arrange(nodes, width, height) {
    const depths = Math.max(1, ...nodes.map((node) => node[1]));
    const size = Math.max(8, Math.min(this.theme.size, Math.floor(height / (depths + 1) / 2 - 3.5))); // two lines to a level
    this.theme = { ...this.theme, size };
    this.pen.font = `${size}px ${this.theme.font}`;
    const line = size + 1;
    const slot = Math.min(width / nodes[0][3], 22 * line);
    const margin = (width - slot * nodes[0][3]) / 2;
    const spare = Math.max(0, height - (4 * depths + 3) * line) / 2;
    const [top, bottom] = [spare + line / 2 + 5, height - spare - line - 4];
    const boxes = [];
    for (const [parent, depth, start, stop, name, detail, shade] of nodes) {
      const [text, room, isLeaf] = [`${name} ${detail}`, (stop - start) * slot - 6, stop - start === 1];
      const lines = (isLeaf || this.pen.measureText(text).width > room ? [name, detail] : [text]).map((each) => this.fitted(each, (isLeaf ? 1.3 : 1.1) * room)); // the rest is squeezed
      boxes.push({
        parent: boxes[parent], isYes: start === nodes[parent]?.[2], isLeaf, text, lines, shade,
        x: margin + ((start + stop) / 2) * slot,
        y: top + (depth / depths) * (bottom - top),
        width: Math.min(room + 3, Math.max(...lines.map((each) => this.pen.measureText(each).width)) + 8),
        height: lines.length * line + 4,
      });
    }
    return boxes;
  }

  branch(box, isLit) {
    const { pen, theme } = this;
    const { parent } = box;
    Object.assign(pen, { strokeStyle: isLit ? theme.orange : theme.muted, lineWidth: isLit ? 3.5 : 1 }).beginPath();
    for (const [x, y] of [[parent.x, parent.y], [box.x, parent.y], [box.x, box.y]]) pen.lineTo(Math.round(x) + 0.5, Math.round(y) + 0.5);
    pen.stroke();
    if (parent.parent) return;
    const side = box.isYes ? -1 : 1;
    pen.fillText(box.isYes ? "yes" : "no", parent.x + side * (parent.width / 2 + 1.3 * theme.size), parent.y + 0.7 * theme.size);
  }

  box({ x, y, width, height, lines, shade, isLeaf }, isLit) {
    const { pen, theme } = this;
    const frame = [Math.round(x - width / 2) + 0.5, Math.round(y - height / 2) + 0.5, Math.round(width), height];
    pen.clearRect(...frame);
    pen.fillStyle = shade ? theme[shade < 0 ? "blue" : "red"] : theme.muted;
    pen.globalAlpha = 0.1 + 0.5 * Math.abs(shade ?? 0);
    pen.fillRect(...frame);
    Object.assign(pen, { globalAlpha: 1, fillStyle: theme.ink, strokeStyle: isLit ? theme.orange : theme.muted, lineWidth: isLit ? 2.5 : 1 });
    if (isLit || !isLeaf) pen.strokeRect(...frame);
    lines.forEach((text, i) => {
      pen.font = `${isLeaf && !i ? "bold " : ""}${(isLeaf && i ? 0.85 : 1) * theme.size}px ${theme.font}`;
      pen.fillText(text, x, y + 1 + (i - (lines.length - 1) / 2) * (theme.size + 1), width - 2);
    });
  }

  description(tree, path) {
    if (!this.boxes.length) return tree.blank;
    if (!path.length) return `${tree.title}: ${this.boxes.map((box) => box.text).join("; ")}`;
    const steps = path.map((box, i) => (box.isLeaf ? box.text : `${box.text}: ${path[i + 1].isYes ? "yes" : "no"}`));
    return `The ringed row's path: ${steps.join("; ")}`;
  }
}
