// Upload and download buttons. Each request has an id, so that only the view that asked acts on the reply.

function render({ model, el }) {
  const [waiting, arriving] = [new Map(), new Map()];
  const newId = () => {
    const id = `${Date.now()}-${Math.random()}`;
    arriving.set(id, []);
    return id;
  };
  const ask = (message, buffers) =>
    new Promise((resolve) => {
      waiting.set(message.id, resolve);
      model.send(message, undefined, buffers);
    });

  model.on("msg:custom", (message, buffers) => {
    if ("more" in message) return waiting.get(message.id)?.(message.more);
    const parts = arriving.get(message.id);
    parts?.push(buffers[0]);
    if (!parts || !message.last) return;
    arriving.delete(message.id);
    const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob(parts)), download: message.name });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  });

  async function upload(file, index, button) {
    const header = { id: newId(), button: index, name: file.name, size: file.size };
    // The first message carries no content, so that a file past the limit is refused at once.
    for (let start = 0, size = 0, more = true; more; start += size, size = model.get("chunk")) {
      button.textContent = start + size >= file.size ? "Reading…" : `${Math.round((100 * start) / file.size)}%`;
      more = await ask({ ...header, start }, size ? [await file.slice(start, start + size).arrayBuffer()] : []);
    }
  }

  model.get("buttons").forEach(([label, title, uploads], index) => {
    const button = el.appendChild(Object.assign(document.createElement("button"), { textContent: label, title }));
    if (!uploads) return (button.onclick = () => ask({ id: newId(), button: index }));
    const input = el.appendChild(Object.assign(document.createElement("input"), { type: "file", hidden: true }));
    button.onclick = () => input.click();
    input.onchange = async () => {
      if (!input.files.length) return;
      button.disabled = true;
      try {
        await upload(input.files[0], index, button);
      } finally {
        Object.assign(button, { disabled: false, textContent: label });
        input.value = "";
      }
    };
  });
}

export default { render };
