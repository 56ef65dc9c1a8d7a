"""The browser painter's files, and the report that carries them."""

import base64
import html
import json
from importlib.resources import files
from typing import Any

from boostlab.charts.scene import Scene
from boostlab.charts.wire import encode

_SCRIPTS = ("values.js", "chart.js", "tiles.js", "board.js")  # joined in this order, so there is no build step


def painter_script() -> str:
    return "\n".join(map(_read, _SCRIPTS))


def painter_style() -> str:
    return _read("board.css")


def report(
    title: str, paragraphs: list[str], scenes: dict[str, Scene], rows: dict[str, Any], stage: int, code: str
) -> str:
    """One HTML page that scrubs through the stages with no kernel and no network."""
    views = []
    for label, scene in scenes.items():
        layout, buffers = encode(scene)
        views.append(
            {"label": label, "scene": layout, "buffers": [base64.b64encode(each).decode() for each in buffers]}
        )
    # Inside a script element only "<" can end the data early.
    data = json.dumps({"views": views, "rows": rows, "stage": stage}).replace("<", "\\u003c")
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{html.escape(title)}</title>
<style>{painter_style()}{_read("report.css")}</style>
<h1>{html.escape(title)}</h1>
<div class="boostlab-status">{"".join(f"<p>{html.escape(each)}</p>" for each in paragraphs)}</div>
<nav aria-label="Views"></nav>
<input class="boostlab-stage" type="range" min="0" aria-label="Stage">
<main></main>
<details><summary>The code that rebuilds this model</summary><pre>{html.escape(code)}</pre></details>
<script type="application/json">{data}</script>
<script type="module">{painter_script()}{_read("report.js")}</script>
</html>
"""


def _read(name: str) -> str:
    return (files("boostlab.charts") / "static" / name).read_text(encoding="utf-8")
