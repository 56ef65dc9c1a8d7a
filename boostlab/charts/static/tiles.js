// The three kinds of tile. Each has an element, takes new content with `set`, and shows a stage with `paint`.

class ChartTile {
  constructor() {
    this.el = element("figure", "boostlab-tile");
    this.heading = this.el.appendChild(element("figcaption"));
    this.plot = new Plot(this.el.appendChild(element("canvas")));
    this.plot.canvas.setAttribute("role", "img");
  }

  set(chart, colours) {
    this.chart = chart;
    const keys = chart.marks.filter((mark) => mark.label).map((mark) => legendKey(mark, colours));
    if (chart.shade) keys.push(shadeKey(chart.shade, colours));
    this.heading.replaceChildren(Object.assign(element("b", "", chart.title), { title: chart.title }), ...keys);
    this.plot.canvas.setAttribute("aria-label", `${chart.title}: ${chart.y.label || "categories"} against ${chart.x.label}`);
    this.plot.canvas.classList.toggle("boostlab-clickable", chart.clickable);
  }

  paint(store, stage, theme, picked) {
    return this.plot.paint(this.chart, store, stage, theme, picked);
  }
}

function legendKey(mark, colours) {
  const [key, swatch] = [element("span", "boostlab-key", mark.label), element("i")];
  swatch.className = [mark.kind, mark.dashed && "dashed", mark.hollow && "hollow"].filter(Boolean).map((each) => `boostlab-${each}`).join(" ");
  swatch.style.color = colours[mark.colour] ?? `var(--boostlab-${mark.colour})`;
  key.prepend(swatch);
  return key;
}

function shadeKey([low, high], colours) {
  const [key, ramp] = [element("span", "boostlab-key"), element("i", "boostlab-ramp")];
  ramp.style.background = `linear-gradient(90deg, ${colours.blue}, #8882, ${colours.red})`;
  key.append(low, ramp, high);
  return key;
}

class TableTile {
  constructor(className = "boostlab-table") {
    this.el = element("div", "boostlab-tile boostlab-scrolls");
    this.el.tabIndex = 0;
    this.table = this.el.appendChild(element("table", className));
  }

  set(content) {
    this.content = content;
    this.live = [];
    this.el.classList.toggle("boostlab-wide", content.wide);
    this.table.replaceChildren(element("caption", "", content.title));
    const head = this.table.createTHead();
    if (content.groups.length) {
      head.insertRow().append(...content.groups.map(([text, colSpan]) => Object.assign(element("th", "boostlab-group", text), { colSpan })));
    }
    head.insertRow().append(...content.header.map((text) => this.cell("th", text)));
    const body = this.table.createTBody();
    for (const row of content.body) body.insertRow().append(...row.map((each, i) => this.cell(i ? "td" : "th", each)));
  }

  cell(tag, content) {
    const cell = element(tag, "", content);
    if (typeof content === "number") {
      cell.className = "boostlab-live";
      this.live.push((values) => (cell.textContent = formatNumber(values[content])));
    } else if (this.content.numbers && content.endsWith("stage {stage}")) {
      this.live.push((_, stage) => (cell.textContent = content.replace("{stage}", stage)));
    } else if (content.length > 24) cell.title = content;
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

  set(note) {
    this.el.replaceChildren(element("b", "", note.title), element("p", "", note.text));
  }

  paint() {
    return true;
  }
}

const TILES = { Chart: ChartTile, Table: TableTile, Note: NoteTile };
