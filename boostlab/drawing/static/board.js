// A scene's tiles, with the buttons that step through its stages, hovering and picking.

const PLAY_SECONDS = 8;

class Board {
  // `on` has the callback stage(n) and, where there is a kernel, pick(row) and send(message).
  constructor(parent, on) {
    Object.assign(this, { on, stage: 0, picked: null, tiles: [], rows: null, scene: null });
    this.el = parent.appendChild(element("div", "boostlab-board"));
    this.el.appendChild(this.buttons());
    const view = this.el.appendChild(element("div", "boostlab-view"));
    this.grid = view.appendChild(element("div", "boostlab-charts"));
    this.grid.tabIndex = 0;
    this.grid.setAttribute("role", "group");
    this.grid.setAttribute("aria-label", "Charts. The arrow keys step, the space bar plays and Home resets.");
    this.caption = view.appendChild(element("div", "boostlab-caption"));
    this.caption.append(element("span"), element("span", "boostlab-journey"));
    this.scores = new TableTile("boostlab-scores");
    this.tip = Object.assign(element("div", "boostlab-tip"), { hidden: true });
    this.el.append(this.scores.el, this.tip);
    // Notebook 7 takes the arrow keys for itself unless the focused element says otherwise.
    for (const each of this.el.querySelectorAll("button, [tabindex]")) each.dataset.lmSuppressShortcuts = "true";
    this.el.addEventListener("keydown", (event) => this.key(event));
    this.grid.addEventListener("pointermove", (event) => this.hover(event));
    this.grid.addEventListener("pointerleave", () => (this.tip.hidden = true));
    this.grid.addEventListener("click", (event) => this.click(event));
    this.sizes = new ResizeObserver(() => this.repaint());
    this.sizes.observe(this.grid);
    // No event says that a theme's styles have loaded, or that the window has moved to a sharper screen.
    this.watch = setInterval(() => this.look() !== this.paintedLook && this.repaint(), 400);
  }

  buttons() {
    const bar = element("div", "boostlab-transport");
    const actions = [
      ["Reset", "Go to stage 0, the base (Home)", () => this.go(0)],
      ["Back", "One stage back (left arrow)", () => this.go(this.shown - 1)],
      ["Play", "Play through the stages (space)", () => this.play(!this.timer)],
      ["Step", "One stage on (right arrow)", () => this.go(this.shown + 1)],
    ];
    bar.append(...actions.map(([text, title, onclick]) => Object.assign(element("button", "", text), { title, onclick })));
    this.playButton = bar.children[2];
    return bar;
  }

  get shown() {
    return Math.max(0, Math.min(this.stage, this.scene?.last ?? 0));
  }

  show(scene, buffers, continues = false) {
    this.store = new Store(buffers, continues && this.store).load(scene);
    this.scene = scene;
    // Tiles are kept where their kind is the same, so that a refit does not flicker.
    const tiles = scene.tiles.map((each, i) => (this.tiles[i] instanceof TILES[each.type] ? this.tiles[i] : new TILES[each.type]()));
    tiles.forEach((tile, i) => {
      tile.set(scene.tiles[i], scene.colours, this.on.send);
      tile.el.style.gridArea = scene.tiles[i].wide ? "" : `span ${scene.tiles[i].height} / span ${scene.tiles[i].width}`;
    });
    if (tiles.length !== this.tiles.length || tiles.some((tile, i) => tile !== this.tiles[i])) {
      this.grid.replaceChildren(...tiles.map((tile) => tile.el));
    }
    this.tiles = tiles;
    this.grid.style.setProperty("--columns", scene.columns);
    this.caption.firstChild.textContent = scene.caption;
    this.scores.el.hidden = !scene.scores;
    if (scene.scores) this.scores.set(scene.scores);
    this.paint();
  }

  update(changes) {
    Object.assign(this, changes);
    this.repaint();
  }

  repaint() {
    this.frame ||= requestAnimationFrame(() => this.paint());
  }

  paint() {
    cancelAnimationFrame(this.frame);
    this.frame = 0;
    this.paintedLook = this.look();
    if (!this.scene) return;
    if (this.tipFor?.[0] !== this.scene || this.tipFor[1] !== this.shown) this.tip.hidden = true;
    const [stage, theme] = [this.shown, this.theme()];
    const picked = this.rows?.titles?.[this.picked] ? this.picked : null;
    this.caption.lastChild.textContent = picked === null ? "" : this.journey(picked);
    if (this.scene.scores) this.scores.paint(this.store, stage);
    if (this.tiles.map((tile) => tile.paint(this.store, stage, theme, picked)).every(Boolean)) this.grid.dataset.stage = stage;
  }

  look() {
    return `${getComputedStyle(this.el).color} ${window.devicePixelRatio}`;
  }

  theme() {
    const style = getComputedStyle(this.el);
    const [ink, muted, text] = ["ink", "muted", "text"].map((name) => style.getPropertyValue(`--boostlab-${name}`));
    return { ...this.scene.colours, ink, muted, text, font: style.fontFamily, size: Math.round(0.87 * parseFloat(style.fontSize)) };
  }

  journey(row) {
    const parts = this.scene.hover.map(([name, values]) => {
      const [first, now] = [0, this.shown].map((stage) => formatNumber(this.store.one(values, stage, row)));
      return `${name} ${first} → ${now}`;
    });
    return `${this.rows.titles[row]}, from stage 0 to ${this.shown}: ${parts.join(", ")}. Click it again to let go.`;
  }

  go(stage, playing = false) {
    if (!playing) this.play(false);
    this.update({ stage: Math.max(0, Math.min(stage, this.scene?.last ?? 0)) });
    this.on.stage(this.stage);
  }

  play(playing) {
    clearInterval(this.timer);
    this.timer = 0;
    if (playing && this.scene) {
      if (this.shown === this.scene.last) this.go(0, true);
      const pause = Math.max(40, Math.min(500, (1000 * PLAY_SECONDS) / this.scene.last));
      const stride = Math.ceil((this.scene.last * pause) / (1000 * PLAY_SECONDS) - 1e-9);
      this.timer = setInterval(() => this.go(this.shown + stride, this.shown + stride < this.scene.last), pause);
    }
    this.playButton.textContent = this.timer ? "Pause" : "Play";
  }

  key(event) {
    const stages = { ArrowLeft: this.shown - 1, ArrowRight: this.shown + 1, Home: 0, End: Infinity };
    if (event.target.classList.contains("boostlab-scrolls")) return;
    if (event.key in stages) this.go(stages[event.key]);
    else if (event.key === " " && event.target.tagName !== "BUTTON") this.play(!this.timer);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  under(event) {
    const plot = this.tiles.find((tile) => tile.plot?.canvas === event.target)?.plot;
    return plot?.box ? { plot, row: plot.nearestRow(event.offsetX, event.offsetY) } : { row: null };
  }

  hover(event) {
    const { row } = this.under(event);
    this.tip.hidden = !this.rows?.titles?.[row];
    if (this.tip.hidden) return;
    this.tipFor = [this.scene, this.shown];
    const now = this.scene.hover.map(([name, values]) => [name, formatNumber(this.store.one(values, this.shown, row))]);
    const lines = [...this.rows.columns.map(([name, cells]) => [name, cells[row] || "blank"]), ...now];
    this.tip.replaceChildren(element("b", "", this.rows.titles[row]), ...lines.flat().map((text) => element("span", "", text)));
    const box = this.el.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    this.tip.style.left = `${x + 14 + this.tip.offsetWidth > box.width ? x - 14 - this.tip.offsetWidth : x + 14}px`;
    this.tip.style.top = `${Math.max(0, Math.min(y, box.height - this.tip.offsetHeight))}px`;
  }

  click(event) {
    const { plot, row } = this.under(event);
    if (!plot?.chart.marks.some((mark) => mark.rows)) return;
    const point = row === null && plot.chart.clickable && plot.valuesAt(event.offsetX, event.offsetY);
    if (point && this.on.send) return this.on.send({ point });
    this.update({ picked: row === this.picked ? null : row });
    this.on.pick?.(this.picked);
  }

  close() {
    this.play(false);
    this.sizes.disconnect();
    clearInterval(this.watch);
  }
}
