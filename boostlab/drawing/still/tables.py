"""Tables and notes, set line by line from the top of their axes."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import Affine2D, BboxTransformTo, ScaledTranslation, Transform, blended_transform_factory

from boostlab.drawing.scene import Note, Table
from boostlab.drawing.still.style import FONT_SIZE, LETTERS_PER_INCH, LINE, PALETTE, cut, length

_LONGEST_CELL = 32
_GAP = 2  # letters between columns
_MARGIN = 0.7  # inches that the charts' axis labels take from a column of the grid


def count_lines(tile: Table | Note, width: float) -> int:
    return len(_prose(tile, width)) + (1 + len(tile.body) if isinstance(tile, Table) else 0)


def draw_note(axes: Axes, note: Note, width: float) -> None:
    lines = _by_line(axes)
    for i, text in enumerate(_prose(note, width)):
        _write(axes, lines, 0, i, text)


def draw_table(axes: Axes, table: Table, stage: int, width: float) -> None:
    lines, prose = _by_line(axes), _prose(table, width)
    for i, text in enumerate(prose):
        _write(axes, lines, 0, i, text)
    indent = 4 * bool(table.keys)
    rows = _fitted(table.text(stage), _room(width) - indent)
    ends = indent + np.cumsum(_lengths(rows))
    for i, (first, *others) in enumerate(rows):
        line, weight = len(prose) + i, "normal" if i else "bold"
        _write(axes, lines, indent / ends[-1], line, first, weight=weight)
        for text, end in zip(others, ends[1:], strict=True):
            _write(axes, lines, end / ends[-1], line, text, "right", weight)
        _stroke(axes, lines, 1, line + 1, "#cccccc", 0.6)
    for line, (colour, dashed) in enumerate(table.keys, len(prose) + 1):
        _stroke(axes, lines, 3 / ends[-1], line + 0.5, PALETTE[colour], 1.6, dashed)


def _room(width: float) -> float:
    return (width - _MARGIN) * LETTERS_PER_INCH


def _prose(tile: Table | Note, width: float) -> list[str]:
    texts = [tile.text] if isinstance(tile, Note) else []
    texts += [each.text for each in tile.paragraphs]
    return [line for text in texts for line in textwrap.wrap(text, int(1.1 * _room(width)))]


def _lengths(rows: list[list[str]]) -> list[int]:
    return [max(map(length, column)) + _GAP for column in zip(*rows, strict=True)]


def _fitted(rows: list[list[str]], room: float) -> list[list[str]]:
    """The columns that fit, and then one that says how many do not."""
    rows = [[cut(text, _LONGEST_CELL) for text in row] for row in rows]
    ends = np.cumsum(_lengths(rows))
    if ends[-1] <= room + _GAP * len(ends) / 2:
        return rows
    n_kept = max(1, int(np.sum(ends <= room - len("+1,000 more"))))
    marks = [f"+{len(ends) - n_kept:,} more", *["…"] * (len(rows) - 1)]
    return [[*row[:n_kept], mark] for row, mark in zip(rows, marks, strict=True)]


def _by_line(axes: Axes) -> Transform:
    """Hide the axes. In this transform x is a share of their width, and y counts lines down from their top."""
    axes.set_axis_off()
    down = Affine2D().scale(1, -LINE / 72) + axes.figure.dpi_scale_trans
    return blended_transform_factory(axes.transAxes, down + ScaledTranslation(0, 1, BboxTransformTo(axes.bbox)))


def _write(
    axes: Axes, lines: Transform, x: float, line: int, text: str, align: str = "left", weight: str = "normal"
) -> None:
    axes.text(x, line + 0.72, text, transform=lines, ha=align, fontsize=FONT_SIZE, weight=weight, in_layout=False)


def _stroke(
    axes: Axes, lines: Transform, end: float, line: float, colour: str, thickness: float, dashed: bool = False
) -> None:
    stroke = Line2D([0, end], [line, line], linewidth=thickness, linestyle=":" if dashed else "-", color=colour)
    stroke.set(transform=lines, clip_on=False, in_layout=False)
    axes.add_artist(stroke)
