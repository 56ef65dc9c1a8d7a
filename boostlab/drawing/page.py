"""One HTML file that carries scenes and their painter, so that it needs no kernel and no network."""

import base64
import gzip
import json
from dataclasses import dataclass, field
from html import escape

import numpy as np

from boostlab.drawing.browser import painter_script, painter_style, read_static
from boostlab.drawing.scene import RowDetails, Scene
from boostlab.drawing.wire import Encoded


@dataclass(frozen=True)
class Control:
    """A setting that the reader chooses from a few values."""

    label: str
    values: list[str]
    chosen: int


@dataclass
class Page:
    """Add a run for each combination of the controls' values, with the last control changing fastest."""

    title: str
    tabs: list[str]
    view: int  # the tab and the stage that it opens on, and the row that is ringed
    stage: int
    picked: int | None = None
    challenge: str = ""
    controls: list[Control] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)

    def add(self, scenes: list[Scene], rows: RowDetails, status: str, code: str, goal: str, is_met: bool) -> None:
        """Pack a run, with a scene for each tab. The views share the arrays that they have in common."""
        positions: dict[tuple[bytes, int], int] = {}
        views = []
        for encoded in map(Encoded, scenes):
            widths = dict(encoded.pieces)
            own = [(buffer, widths.get(i, 0)) for i, buffer in enumerate(encoded.buffers)]
            views.append(
                {"scene": encoded.layout, "buffers": [positions.setdefault(each, len(positions)) for each in own]}
            )
        shapes = [(len(buffer), width) for buffer, width in positions]
        texts = {"status": status, "code": code, "goal": goal}
        content = {"views": views, "rows": rows, "shapes": shapes, "met": is_met, **texts}
        buffers = [_as_changes(buffer, width) if width else buffer for buffer, width in positions]
        self.runs.append(_packed(json.dumps(content), buffers))

    def html(self) -> str:
        data = json.dumps({"runs": self.runs, "view": self.view, "picked": self.picked})
        tabs = "".join(f"<button>{escape(label)}</button>" for label in self.tabs)
        hidden = "" if self.challenge else " hidden"
        return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{escape(self.title)}</title>
<style>{painter_style()}{read_static("page.css")}</style>
<div class="boostlab-screen">
<h1>{escape(self.title)}</h1>
<p class="boostlab-challenge"{hidden}>{escape(self.challenge)}</p>
<form autocomplete="off">{"".join(map(_radio_group, self.controls, range(len(self.controls))))}</form>
<p class="boostlab-goal" role="status"{hidden}></p>
<nav aria-label="Views">{tabs}</nav>
<p class="boostlab-status" role="status"></p>
<div class="boostlab-stagebar"><output></output>
<input class="boostlab-stage" type="range" max="9999" value="{self.stage}" aria-label="Stage" autocomplete="off"></div>
<main></main>
</div>
<details><summary>The code that rebuilds this model</summary><pre></pre></details>
<script type="application/json">{data}</script>
<script type="module">{painter_script()}{read_static("page.js")}</script>
</html>
"""


def _as_changes(codes: bytes, width: int) -> bytes:
    """Each stage's 16-bit codes less the last stage's, low bytes first. These compress far better than the codes."""
    frames = np.frombuffer(codes, "<u2").reshape(-1, width)
    changes = np.diff(frames, axis=0, prepend=np.zeros_like(frames[:1]))
    return changes.view(np.uint8).reshape(-1, 2).T.tobytes()


def _packed(content: str, buffers: list[bytes]) -> str:
    """JSON, a zero byte and the buffers, compressed. As base 64, no text in it can end the script element."""
    whole = b"".join([content.encode(), b"\0", *buffers])
    return base64.b64encode(gzip.compress(whole, compresslevel=6, mtime=0)).decode()


def _radio_group(control: Control, position: int) -> str:
    label = escape(control.label)
    choices = "".join(
        f'<label><input type="radio" name="{position}"{" checked" * (i == control.chosen)}>{escape(value)}</label>'
        for i, value in enumerate(control.values)
    )
    return f'<div role="radiogroup" aria-label="{label}"><span>{label}</span>{choices}</div>'
