// A slider rounds a typed number to its steps and clips it to its ends, so the text is caught before it gets there.

const PREFIX = "boostlab-setting-";

function render({ model, el }) {
  const listening = new AbortController();
  let before = null; // the readout's text before the edit in progress
  const on = (type, act) =>
    document.addEventListener(
      type,
      (event) => {
        const box = event.target;
        const slider = box.matches?.(".widget-readout") && box.closest(`[class*="${PREFIX}"]`);
        if (slider && slider.closest(".boostlab-panel") === el.closest(".boostlab-panel")) act(event, box, slider);
      },
      { capture: true, signal: listening.signal },
    );

  function commit(event, box, slider) {
    event.stopPropagation();
    const text = box.textContent;
    if (before === null || text === before) return;
    box.textContent = before; // the kernel answers with a new slider, or with a message
    const name = [...slider.classList].find((each) => each.startsWith(PREFIX)).slice(PREFIX.length);
    model.send({ name, text });
  }

  on("focusin", (event, box) => (before = box.textContent));
  on("blur", commit);
  on("focusout", commit);
  on("keydown", (event, box, slider) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    commit(event, box, slider);
  });
  return () => listening.abort();
}

export default { render };
