// Keeps the notebook's picture of the panel up to date in JupyterLab and Notebook 7. It has no view.

function initialize({ model }) {
  const context = model.widget_manager.context;
  if (!context?.model?.cells || !context.saveState) return;
  const picture = () => model.get("output").data?.["image/png"];

  // After a reload, JupyterLab no longer knows which output an update from the kernel is meant for.
  const store = () => {
    const output = model.get("output");
    for (const { outputs } of picture() && !context.isDisposed ? context.model.cells : []) {
      for (let i = 0; i < (outputs?.length ?? 0); i++) {
        const { data, metadata } = outputs.get(i);
        const isOurs = metadata.boostlab?.panel === output.metadata.boostlab.panel;
        if (isOurs && data["image/png"] !== picture()) outputs.set(i, { output_type: "display_data", ...output });
      }
    }
  };
  model.on("change:output", store);
  context.ready.then(store);

  // A save cannot be held back for a picture that is on its way, so it is repeated once that has come.
  let [saved, isRepeat] = [null, false];
  const onSave = (_, state) => {
    if (state === "started") return (saved = picture());
    if (state === "completed" && !isRepeat) model.send({ draw: true });
    isRepeat = false;
  };
  context.saveState.connect(onSave);
  model.on("msg:custom", () => {
    if (saved === null || saved === picture() || context.isDisposed) return;
    isRepeat = true;
    context.save();
  });
  return () => context.saveState.disconnect(onSave);
}

export default { initialize };
