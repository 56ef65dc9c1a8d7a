// The kinds of tile. Each has an element, takes new content with `set`, and shows a stage with `paint`.

class CanvasTile {
  constructor(Painter) {
    this.el = element("figure", "boostlab-tile");
    this.heading = this.el.appendChild(element("figcaption"));
    this.drawing = new Painter(this.el.appendChild(element("canvas")));
    this.drawing.canvas.setAttribute("role", "img");
  }

  head(content, keys) {
    this.content = content;
    this.heading.replaceChildren(Object.assign(element("b", "", content.title), { title: content.title }), ...keys);
  }

  paint(store, stage, theme, picked) {
    return this.drawing.paint(this.content, store, stage, theme, picked);
  }
}

class ChartTile extends CanvasTile {
  constructor() {
    super(Plot);
    this.plot = this.drawing;
  }

  set(chart, colours) {
    const marks = chart.legend ? chart.marks.filter((mark) => mark.label) : [];
    const keys = marks.map((mark) => legendKey(mark, colours));
    this.staged = marks.map((mark, i) => [mark.label, keys[i].lastChild]).filter(([label]) => Array.isArray(label));
    this.head(chart, chart.shade ? [...keys, shadeKey(chart.shade, colours)] : keys);
    this.plot.canvas.setAttribute("aria-label", `${chart.title}: ${chart.y.label || "categories"} against ${chart.x.label}`);
    this.plot.canvas.classList.toggle("boostlab-clickable", chart.clickable);
  }

  paint(store, stage, theme, picked) {
    for (const [labels, text] of this.staged) text.data = atStage(labels, stage);
    return super.paint(store, stage, theme, picked);
  }
}

class TreeTile extends CanvasTile {
  constructor() {
    super(TreeDrawing);
  }

  set(tree) {
    this.head(tree, [element("span", "boostlab-key", tree.key)]);
  }
}

function legendKey(mark, colours) {
  const [key, swatch] = [element("span", "boostlab-key"), element("i")];
  swatch.className = [mark.kind, mark.dashed && "dashed", mark.hollow && "hollow"].filter(Boolean).map((each) => `boostlab-${each}`).join(" ");
  swatch.style.color = colours[mark.colour] ?? `var(--boostlab-${mark.colour})`;
  key.append(swatch, atStage(mark.label, 0));
  return key;
}

function shadeKey([low, high], colours) {
  const [key, ramp] = [element("span", "boostlab-key"), element("i", "boostlab-ramp")];
  ramp.style.background = `linear-gradient(90deg, ${colours.blue}, #8882, ${colours.red})`;
  key.append(low, ramp, high);
  return key;
}

function paragraph({ text, button, message }, send) {
  const line = element("p", "boostlab-paragraph", text);
  if (button && send) line.append(" ", Object.assign(element("button", "", button), { onclick: () => send(message) }));
  return line;
}

class TableTile {
  constructor(className = "boostlab-table") {
    this.el = element("div", "boostlab-tile boostlab-scrolls");
    this.el.tabIndex = 0;
    this.table = this.el.appendChild(element("table", className));
  }

  set(content, colours, send) {
    this.content = content;
    this.live = [];
    this.el.classList.toggle("boostlab-wide", content.wide);
    this.table.classList.toggle("boostlab-paired", content.paired);
    this.table.replaceChildren();
    this.table.createCaption().append(element("b", "", content.title), ...content.paragraphs.map((each) => paragraph(each, send)));
    const headings = content.header.map((text, i) => Object.assign(this.cell("th", text), { colSpan: content.paired && i ? 2 : 1 }));
    this.table.createTHead().insertRow().append(...headings);
    const body = this.table.createTBody();
    for (const row of content.body) body.insertRow().append(...row.map((each, i) => this.cell(i ? "td" : "th", each)));
    content.keys.forEach(([colour, dashed], i) => body.rows[i].cells[0].prepend(legendKey({ kind: "line", label: "", colour, dashed }, colours)));
  }

  cell(tag, content) {
    const cell = element(tag, "", content);
    if (typeof content === "number") {
      cell.className = "boostlab-live";
      this.live.push((values) => (cell.textContent = formatNumber(values[content])));
    } else if (this.content.numbers && content.includes("{stage}")) {
      this.live.push((_, stage) => (cell.textContent = content.replace("{stage}", stage)));
    } else if (content.length > 16) cell.title = content;
    return cell;
  }

  paint(store, stage) {
    const values = this.content.numbers && store.at(this.content.numbers, stage);
    this.live.forEach((update) => update(values, stage));
    return true;
  }
}

class NoteTile {
  constructor() {
    this.el = element("div", "boostlab-tile boostlab-note");
  }

  set(note, colours, send) {
    const lines = note.paragraphs.map((each) => paragraph(each, send));
    this.el.classList.toggle("boostlab-warning", note.warns);
    this.el.replaceChildren(element("b", "", note.title), ...(note.text ? [element("p", "", note.text)] : []), ...lines);
  }

  paint() {
    return true;
  }
}

const TILES = { Chart: ChartTile, Tree: TreeTile, Table: TableTile, Note: NoteTile };
