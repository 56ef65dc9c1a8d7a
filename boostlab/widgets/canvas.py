"""The widget that holds a scene in the browser."""

from collections.abc import Hashable

import anywidget
import traitlets

from boostlab.drawing.browser import painter_script, painter_style
from boostlab.drawing.scene import Scene
from boostlab.drawing.wire import Encoded
from boostlab.widgets.kit import static


class Canvas(anywidget.AnyWidget):
    """A finished scene lives in a trait, so that it survives a reload. A growing one is sent in pieces."""

    _esm = painter_script() + static("canvas.js")
    _css = painter_style() + static("panel.css")
    content = traitlets.Dict().tag(sync=True)
    rows = traitlets.Dict().tag(sync=True)
    stage = traitlets.Int(0).tag(sync=True)
    picked = traitlets.Int(None, allow_none=True).tag(sync=True)

    _growing: Hashable = None  # which scene the browser is building up
    _pieces: list[tuple[int, int]]
    _n_sent = 0  # how many of its stages the browser has
    _serial = 0

    def show(self, scene: Scene) -> None:
        encoded = Encoded(scene)
        self._serial += 1
        self._n_sent = 0
        self.content = {"scene": encoded.layout, "buffers": encoded.buffers, "serial": self._serial}

    def start_over(self) -> None:
        """Send every stage with the next piece."""
        self._growing = None

    def grow(self, scene: Scene, identity: Hashable) -> None:
        """Send the stages that the browser lacks of the scene called `identity`."""
        encoded = Encoded(scene, self._n_sent if identity == self._growing else 0)
        if encoded.since and encoded.pieces != self._pieces:
            encoded = Encoded(scene)
        self._serial += 1
        self._growing, self._pieces, self._n_sent = identity, encoded.pieces, scene.last + 1
        self.send({"scene": encoded.layout, "serial": self._serial, "continues": bool(encoded.since)}, encoded.buffers)
