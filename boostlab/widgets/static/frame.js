// The Full screen button, and the sidebar's scrolling to a drawer that has opened.

function render({ el }) {
  const panel = () => el.closest(".boostlab-panel");
  const button = Object.assign(document.createElement("button"), { title: "Fill the screen with the panel. Esc leaves." });
  button.textContent = "Full screen";
  button.hidden = !document.fullscreenEnabled;
  button.onclick = () => (document.fullscreenElement ? document.exitFullscreen() : panel().requestFullscreen());
  el.append(button);

  // A drawer's style starts an animation as it opens. scrollIntoView would move the notebook too.
  const reveal = ({ target, animationName }) => {
    const side = animationName === "boostlab-opening" && panel()?.contains(target) && target.closest(".boostlab-settings");
    if (!side) return;
    const [room, drawer, handles] = [side, target, target.previousElementSibling].map((each) => each.getBoundingClientRect());
    side.scrollTop += Math.max(0, Math.min(drawer.bottom - room.bottom, handles.top - room.top));
  };
  document.addEventListener("animationstart", reveal);
  return () => document.removeEventListener("animationstart", reveal);
}

export default { render };
