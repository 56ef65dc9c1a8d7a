"""Buttons that move files between the browser and the kernel, in chunks that no server limit trips on."""

import os
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import anywidget
import traitlets

from boostlab.experiment.source import Keywords
from boostlab.widgets.kit import static
from boostlab.widgets.session import Session

MAX_UPLOAD_BYTES = 200_000_000
CHUNK_BYTES = 4 * 2**20
Deliver = Callable[[str, bytes], None]


class Upload:
    """A file on its way in. It waits on disk, to spare a small machine's memory, and is deleted with this object."""

    def __init__(self, ticket: str, name: str) -> None:
        self.ticket, self.name, self.size = ticket, name, 0
        handle, path = tempfile.mkstemp(prefix="boostlab-")
        os.close(handle)
        self.path = Path(path)
        weakref.finalize(self, self.path.unlink, missing_ok=True)

    def __fspath__(self) -> str:
        return str(self.path)

    def append(self, buffers: list[memoryview]) -> None:
        with self.path.open("ab") as file:
            self.size += sum(map(file.write, buffers))


@dataclass(frozen=True)
class Action:
    """A download is called with a `Deliver`. An upload is also given the `Upload`."""

    label: str
    help: str
    act: Callable[..., None]
    uploads: bool = False


class Transfer(anywidget.AnyWidget):
    _esm = static("transfer.js")
    buttons: traitlets.List[list[str | bool]] = traitlets.List().tag(sync=True)
    chunk = traitlets.Int(CHUNK_BYTES).tag(sync=True)

    def __init__(self, actions: list[Action], session: Session, **traits: object) -> None:
        super().__init__(buttons=[[each.label, each.help, each.uploads] for each in actions], **traits)
        self.actions, self.guarded = actions, session.guarded
        self.upload: Upload | None = None
        self.on_msg(self._receive)

    def _receive(self, _: "Transfer", message: Keywords, buffers: list[memoryview]) -> None:
        more = self.guarded(self._handle)(message, buffers)
        self.send({"id": message.get("id"), "more": bool(more)})

    def _handle(self, message: Keywords, buffers: list[memoryview]) -> bool:
        """Whether the browser should send another chunk."""
        action, ticket = self.actions[message["button"]], message["id"]

        def deliver(name: str, content: bytes) -> None:
            for start in range(0, len(content), CHUNK_BYTES):
                is_last = start + CHUNK_BYTES >= len(content)
                self.send({"id": ticket, "name": name, "last": is_last}, [content[start : start + CHUNK_BYTES]])

        if not action.uploads:
            action.act(deliver)
            return False
        name, size = str(message["name"]), message["size"]
        if size > MAX_UPLOAD_BYTES:
            raise ValueError(
                f"{name} has {size / 1e6:,.0f} MB; uploads are limited to {MAX_UPLOAD_BYTES / 1e6:.0f} MB. "
                "Put the file where the kernel can read it, and call Lab with its path."
            )
        if self.upload is None or self.upload.ticket != ticket:
            self.upload = Upload(ticket, name)
        if message["start"] != self.upload.size:
            raise ValueError(f"The upload of {name} was interrupted. Try again.")
        self.upload.append(buffers)
        if self.upload.size < size:
            return True
        upload, self.upload = self.upload, None
        action.act(deliver, upload)
        return False
