// Wires the board to the widget's model.

function render({ model, el }) {
  const save = (name) => (value) => {
    model.set(name, value);
    model.save_changes();
  };
  const board = new Board(el, { stage: save("stage"), pick: save("picked"), send: (message) => model.send(message) });
  let serial = 0;
  const show = (message, buffers) => {
    // Pieces sent before this view was there, as before a reload, are lost. The next one then holds them all.
    if (message.continues && message.serial !== serial + 1) return model.send({ lost: true });
    if (message.serial < serial) return;
    serial = message.serial;
    board.stage = model.get("stage");
    board.show(message.scene, buffers, message.continues);
  };
  const showContent = () => model.get("content").scene && show(model.get("content"), model.get("content").buffers);
  for (const name of ["stage", "rows", "picked"]) {
    board.update({ [name]: model.get(name) });
    model.on(`change:${name}`, () => board.update({ [name]: model.get(name) }));
  }
  model.on("change:content", showContent);
  model.on("msg:custom", (message, buffers) => (message.play ? board.play(true) : show(message, buffers)));
  showContent();

  // ipywidgets leaves a slider's handle without a name for screen readers, and without its arrow keys in Notebook 7.
  const nameSliders = () => {
    for (const handle of el.closest(".boostlab-panel")?.querySelectorAll(".noUi-handle:not([aria-label])") ?? []) {
      handle.setAttribute("aria-label", handle.closest(".widget-slider").querySelector("label").textContent);
      handle.dataset.lmSuppressShortcuts = "true";
    }
  };
  const naming = setInterval(nameSliders, 500);
  return () => {
    clearInterval(naming);
    board.close();
  };
}

export default { render };
