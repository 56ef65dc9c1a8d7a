"""The browser painter's files."""

from importlib.resources import files

_SCRIPTS = ("values.js", "chart.js", "tree.js", "tiles.js", "board.js")  # joined in this order, with no build step


def painter_script() -> str:
    return "\n".join(map(read_static, _SCRIPTS))


def painter_style() -> str:
    return read_static("board.css")


def read_static(name: str) -> str:
    return (files("boostlab.drawing") / "static" / name).read_text(encoding="utf-8")
