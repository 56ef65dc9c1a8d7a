"""What painters draw. A scene knows nothing of boosting: only axes, marks, tables and values that vary by stage."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from boostlab.aliases import Array

# Okabe and Ito's colour-blind-safe palette. Painters take "ink" and "muted" from the theme.
COLOURS = {
    "blue": "#2B8CCB",
    "orange": "#E69F00",
    "green": "#009E73",
    "red": "#D55E00",
    "pink": "#CC79A7",
    "sky": "#56B4E9",
}


@dataclass(frozen=True, eq=False)
class Staged:
    """Values that change with the stage: ``offset + sign * frames[stage]``.

    Wide frames are rounded on their way to the browser, so put what is large and fixed in `offset`.
    """

    frames: Array
    offset: Array | None = None
    sign: float = 1.0

    def at(self, stage: int) -> Array:
        values = self.sign * self.frames[min(stage, len(self.frames) - 1)]
        return np.asarray(values if self.offset is None else self.offset + values)


Values: TypeAlias = Array | Staged


def at(values: Values, stage: int) -> Array:
    return values.at(stage) if isinstance(values, Staged) else np.asarray(values, dtype=float)


@dataclass(frozen=True)
class Axis:
    label: str
    limits: Values
    log: bool = False
    ticks: list[tuple[float, str]] | None = None  # for categories and dates; None lets the painter choose
    whole: bool = False


@dataclass(frozen=True)
class Mark:
    """One of five kinds, each with its own `values`.

    points: x, y and maybe shade (between -1 and 1); line: x, y; band: x, y, y2; bars: x, x2, y, y2; rule: x or y.
    """

    kind: str
    values: dict[str, Values]
    colour: str = "ink"
    label: str = ""
    size: float = 1.0  # relative
    dashed: bool = False
    hollow: bool = False
    span: tuple[int, int] | None = None  # draw only this stretch of the values
    rows: bool = False  # the values are the scene's rows, in order, so they can be hovered and picked

    def at(self, stage: int) -> dict[str, Array]:
        return {name: at(values, stage)[slice(*self.span or (None,))] for name, values in self.values.items()}


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark]
    shade: tuple[str, str] | None = None  # what the two ends of the colour scale stand for
    clickable: bool = False


@dataclass(frozen=True)
class Table:
    """A cell is text, or the position of its number in each frame of `numbers`."""

    title: str
    header: list[str]
    body: list[list[str | int]]
    numbers: Staged | None = None
    groups: list[tuple[str, int]] = field(default_factory=list)  # a row above the header: text and column count
    wide: bool = False

    def text(self, stage: int) -> list[list[str]]:
        values = np.zeros(0) if self.numbers is None else self.numbers.at(stage)
        return [[cell if isinstance(cell, str) else number(values[cell]) for cell in row] for row in self.body]


@dataclass(frozen=True)
class Note:
    """Text where a chart would be."""

    title: str
    text: str


Tile: TypeAlias = Chart | Table | Note


@dataclass(frozen=True)
class Scene:
    tiles: list[Tile]
    last: int  # the last stage that it has
    scores: Table | None = None
    columns: int = 2
    caption: str = ""
    hover: list[tuple[str, Values]] = field(default_factory=list)

    def frame(self, stage: int) -> pd.DataFrame:
        """What is drawn at `stage`: a row for each plotted point and each table cell."""
        parts = []
        for tile in self.tiles:
            if isinstance(tile, Chart):
                for mark in tile.marks:
                    values = mark.at(stage)
                    series = mark.label or mark.kind
                    parts.append(pd.DataFrame({"chart": tile.title, "series": series, "mark": mark.kind, **values}))
            elif isinstance(tile, Table):
                cells = [
                    (row[0], name, text)
                    for row in tile.text(stage)
                    for name, text in zip(tile.header, row, strict=True)
                ]
                parts.append(
                    pd.DataFrame(cells, columns=["series", "column", "text"]).assign(chart=tile.title, mark="cell")
                )
        return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["chart", "series", "mark"])


def number(value: Any) -> str:
    """Four significant digits, or six just below 1, where a good base puts every R²."""
    if not np.isfinite(value):
        return "–"
    text = f"{value:,.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:#.4g}".rstrip(".") if value else "0"
    return (f"{value:.6f}" if 0.999 < abs(value) < 1 else text).replace("-", "−")


def text_table(title: str, frame: pd.DataFrame, wide: bool = False) -> Table:
    """A table that stays the same at every stage. The index is its first column."""
    rows = [
        [str(name), *(number(v) if isinstance(v, float) else str(v) for v in row)] for name, *row in frame.itertuples()
    ]
    return Table(title, [str(frame.index.name or ""), *map(str, frame.columns)], [list(row) for row in rows], wide=wide)
