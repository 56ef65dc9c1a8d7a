"""The panel as a cell's output, with a picture that stands in for it in a saved notebook.

The picture is an output of its own, because updating the widget's would rebuild the panel under the user's hands.
"""

import base64
import time
from collections.abc import Callable
from string import Template
from threading import RLock
from typing import TypeAlias

import anywidget
import ipywidgets
import traitlets
from IPython.display import DisplayHandle, display

from boostlab.widgets.front_end import can_use_threads
from boostlab.widgets.kit import static
from boostlab.widgets.session import Session
from boostlab.widgets.worker import Job, Worker

Bundle: TypeAlias = dict[str, str | bytes | dict[str, str | int]]  # an output's content, by MIME type

QUIET_SECONDS = 1.0  # drawing competes with fitting, so it waits for a pause in the work

_WIDGET = "application/vnd.jupyter.widget-view+json"


class _Keeper(anywidget.AnyWidget):
    """Holds the picture's output for the browser, which stores it in the notebook."""

    _esm = static("keeper.js")
    output = traitlets.Dict().tag(sync=True)


class Display:
    """Shows `widget`. `draw` gives a PNG of it, or None, and is called from other threads too."""

    def __init__(self, widget: ipywidgets.DOMWidget, session: Session, draw: Callable[[], bytes | None]) -> None:
        self.session, self.draw = session, draw
        self._view: dict[str, str | int] = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
        self._name = f"boostlab-{widget.model_id}"  # by which the picture's style knows that the panel is there
        widget.add_class(self._name)
        self._keeper = _Keeper(layout=widget.layout)
        self._keeper.on_msg(self._saved)
        self._handle: DisplayHandle | None = None  # the picture's output, while it is being kept up to date
        self._changed_at: float | None = None  # None while the picture is up to date
        self._drawing = RLock()
        self._worker = Worker(self._next_job, RLock(), background=True)
        session.listeners.append(self._changed)

    def bundle(self, text: str) -> tuple[Bundle, Bundle]:
        """The data and metadata of one output with both the widget and its picture, which stays as it is now."""
        data: Bundle = {"text/plain": text, _WIDGET: self._view}
        if png := self.draw():
            data["image/png"] = png
        _, metadata = self._keeper._repr_mimebundle_() or ({}, {})  # what Colab needs to show any anywidget
        return data, metadata

    def show(self, text: str) -> None:
        if not can_use_threads():
            data, metadata = self.bundle(text)
            display(data, metadata=metadata, raw=True)
            return
        self._handle = self._handle or DisplayHandle()
        self._handle.display(self._picture(None), metadata=self._metadata, raw=True)
        display({"text/plain": "", _WIDGET: self._view}, raw=True)
        self._changed_at = time.monotonic()
        self._catch_up()  # while the browser builds the panel

    def close(self) -> None:
        with self._drawing:
            self._catch_up()
            self._handle = None
        self._keeper.close()

    def _changed(self) -> None:
        if self._handle:
            self._changed_at = time.monotonic()
            self._worker.wake()

    def _next_job(self) -> Job | None:
        return None if self._changed_at is None else self._draw_in_a_pause

    def _draw_in_a_pause(self) -> None:
        time.sleep(QUIET_SECONDS / 4)
        changed_at = self._changed_at
        if changed_at is not None and time.monotonic() > changed_at + QUIET_SECONDS and not self.session.is_busy:
            self._catch_up()

    def _saved(self, *_: object) -> None:
        """The notebook has been saved. The browser saves it again if this brings a newer picture."""
        self._catch_up()
        self._keeper.send({"drawn": True})

    def _catch_up(self) -> None:
        with self._drawing:
            changed_at, self._changed_at = self._changed_at, None
            if changed_at is not None and self._handle:
                picture = self._picture(self.draw())
                self._handle.update(picture, metadata=self._metadata, raw=True)
                self._keeper.output = {"data": picture, "metadata": self._metadata}

    @property
    def _metadata(self) -> Bundle:
        return {"boostlab": {"panel": self._name}}

    def _picture(self, png: bytes | None) -> Bundle:
        encoded = base64.b64encode(png or b"").decode()
        image = f'<img src="data:image/png;base64,{encoded}" alt="The charts of the panel">' if png else ""
        html = Template(static("picture.html")).substitute(panel=self._name, image=image)
        bundle: Bundle = {"text/plain": "<boostlab panel>", "text/html": html}
        return bundle | {"image/png": encoded} if png else bundle
