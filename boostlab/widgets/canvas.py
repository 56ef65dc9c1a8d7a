"""The widget that holds a scene in the browser."""

from typing import Any

import anywidget
import traitlets

from boostlab.drawing.browser import painter_script, painter_style
from boostlab.drawing.scene import Scene
from boostlab.drawing.wire import encode, shape_of
from boostlab.widgets.kit import static


class Canvas(anywidget.AnyWidget):
    """A finished scene lives in a trait, so that it survives a reload. A growing one is sent in pieces."""

    _esm = painter_script() + static("canvas.js")
    _css = painter_style() + static("panel.css")
    content = traitlets.Dict().tag(sync=True)
    rows = traitlets.Dict().tag(sync=True)
    stage = traitlets.Int(0).tag(sync=True)
    picked = traitlets.Int(None, allow_none=True).tag(sync=True)

    _growing: tuple[Any, ...] = ()  # which scene the browser is building up, its shape, and how many stages it has
    _serial = 0

    def show(self, scene: Scene) -> None:
        layout, buffers = encode(scene)
        self._serial += 1
        self._growing = ()
        self.content = {"scene": layout, "buffers": buffers, "serial": self._serial}

    def grow(self, scene: Scene, identity: Any) -> None:
        """Send the stages that the browser lacks of the scene called `identity`."""
        since = self._growing[2] if self._growing[:1] == (identity,) else 0
        layout, buffers = encode(scene, since)
        if since and shape_of(layout) != self._growing[1]:
            since = 0
            layout, buffers = encode(scene)
        self._serial += 1
        self._growing = (identity, shape_of(layout), scene.last + 1)
        self.send({"scene": layout, "serial": self._serial, "continues": bool(since)}, buffers)
