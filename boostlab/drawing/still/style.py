"""Colours and sizes of text."""

from unicodedata import east_asian_width

from matplotlib.colors import LinearSegmentedColormap

from boostlab.drawing.scene import COLOURS

PALETTE = COLOURS | {"ink": "#222222", "muted": "#8a8a8a"}
SHADES = LinearSegmentedColormap.from_list("residual", [COLOURS["blue"], "#e6e6e6", COLOURS["red"]])
FONT_SIZE = 8
LINE = 14  # points from one line of a table to the next
LETTERS_PER_INCH = 14.5


def length(text: str) -> int:
    """In Latin letters. Chinese and Japanese characters are twice as wide."""
    return sum(2 if east_asian_width(letter) in "WF" else 1 for letter in text)


def cut(text: str, room: float) -> str:
    """`text` on one line, ending in an ellipsis if it is longer than `room` letters."""
    text = " ".join(text.split())
    if length(text) <= room:
        return text
    text = text[: max(1, int(room))]
    while len(text) > 1 and length(text) + 1 > room:
        text = text[:-1]
    return f"{text}…"
