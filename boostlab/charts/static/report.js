// Wires the board to the exported page.

const { views, rows, stage } = JSON.parse(document.querySelector("script[type='application/json']").textContent);
const slider = document.querySelector(".boostlab-stage");
const board = new Board(document.querySelector("main"), { stage: (value) => (slider.value = value) });
const tabs = views.map(({ label, scene, buffers }) => {
  const tab = document.querySelector("nav").appendChild(element("button", "", label));
  tab.onclick = () => {
    tabs.forEach((each) => each.setAttribute("aria-pressed", each === tab));
    board.show(scene, buffers.map((text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))));
  };
  return tab;
});
Object.assign(slider, { max: views[0].scene.last, value: stage, oninput: () => board.update({ stage: slider.valueAsNumber }) });
board.update({ stage, rows });
tabs[0].click();
