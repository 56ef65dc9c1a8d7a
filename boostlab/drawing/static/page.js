// Wires the board to the exported page. Each run is unpacked when its settings are chosen.

const page = JSON.parse(document.querySelector("script[type='application/json']").textContent);
const [form, slider, tabs] = [document.querySelector("form"), document.querySelector(".boostlab-stage"), [...document.querySelectorAll("nav button")]];
const write = (selector, text) => (document.querySelector(selector).textContent = text);
const board = new Board(document.querySelector("main"), { stage: showStage });
let [run, view] = [null, page.view];

// The inverse of page.py's _packed.
async function unpack(text) {
  const packed = new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]);
  const bytes = new Uint8Array(await new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer());
  let end = bytes.indexOf(0);
  const content = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end++)));
  const buffers = content.shapes.map(([size, width]) => {
    const buffer = bytes.subarray(end, (end += size));
    return width ? fromChanges(buffer, width) : buffer;
  });
  return { ...content, buffers };
}

function fromChanges(bytes, width) {
  const codes = new Uint16Array(bytes.length / 2);
  for (let i = 0; i < codes.length; i++) codes[i] = bytes[i] + 256 * bytes[codes.length + i] + (i < width ? 0 : codes[i - width]);
  return codes;
}

// The runs are in the order of the grid, in which the last setting changes fastest.
function chosen() {
  const groups = [...form.children].map((group) => [...group.querySelectorAll("input")]);
  return groups.reduce((index, inputs) => index * inputs.length + inputs.findIndex((input) => input.checked), 0);
}

async function showRun() {
  const index = chosen();
  const next = await unpack(page.runs[index]);
  if (index !== chosen()) return;
  const last = next.views[0].scene.last;
  const wasAtEnd = run && board.stage >= board.scene.last;
  run = next;
  slider.max = last;
  board.update({ rows: run.rows, stage: wasAtEnd ? last : Math.min(board.stage, last) });
  write(".boostlab-status", run.status);
  write(".boostlab-goal", run.goal);
  document.querySelector(".boostlab-goal").classList.toggle("boostlab-met", run.met);
  write("pre", run.code);
  showView(view);
  showStage(board.stage);
  document.body.dataset.run = index;
}

function showView(index) {
  view = index;
  tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", i === view));
  if (run) board.show(run.views[view].scene, run.views[view].buffers.map((i) => run.buffers[i]));
}

function showStage(stage) {
  slider.value = stage;
  write("output", `Stage ${stage}`);
}

tabs.forEach((tab, i) => (tab.onclick = () => showView(i)));
slider.oninput = () => {
  board.update({ stage: slider.valueAsNumber });
  showStage(board.stage);
};
form.onchange = showRun;
board.update({ stage: slider.valueAsNumber, picked: page.picked });
showRun();
