"""What painters draw. A scene knows nothing of boosting: only axes, marks, tables, trees and values by stage."""

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple, TypeAlias, TypedDict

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
    exact: bool = False  # never rounded, for numbers that are read to many digits

    def at(self, stage: int) -> Array:
        values = self.sign * self.frames[min(stage, len(self.frames) - 1)]
        return np.asarray(values if self.offset is None else self.offset + values)


Values: TypeAlias = Array | Staged
Text: TypeAlias = str | list[str]  # a list has an entry for each stage


def at(values: Values, stage: int) -> Array:
    return values.at(stage) if isinstance(values, Staged) else np.asarray(values, dtype=float)


def text_at(text: Text, stage: int) -> str:
    return text if isinstance(text, str) else text[min(stage, len(text) - 1)]


@dataclass(frozen=True)
class Axis:
    label: str
    limits: Values
    log: bool = False
    ticks: list[tuple[float, str]] | None = None  # for categories and dates; None lets the painter choose
    whole: bool = False


@dataclass(frozen=True)
class Mark:
    """Each kind has its own `values`.

    points: x, y and maybe shade (between -1 and 1); line: x, y; band and whiskers: x, y, y2; bars: x, x2, y, y2;
    rule: x or y; numbers: x, y and what to write there, a value or a change, which has its sign.
    """

    kind: str
    values: dict[str, Values]
    colour: str = "ink"
    label: Text = ""
    size: float = 1.0  # relative
    dashed: bool = False
    hollow: bool = False
    span: tuple[int, int] | None = None  # draw only this stretch of the values
    rows: bool = False  # the values are the scene's rows, in order, so they can be hovered and picked
    digits: int = 4  # of its numbers

    def at(self, stage: int) -> dict[str, Array]:
        return {name: at(values, stage)[slice(*self.span or (None,))] for name, values in self.values.items()}


@dataclass(frozen=True)
class Paragraph:
    """Text, and maybe a button that sends `message` to Python. Where there is no Python, there is no button."""

    text: str
    button: str = ""
    message: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Tile:
    """Tiles fill a grid in reading order. `width` and `height` count its cells."""

    title: str
    _: KW_ONLY
    width: int = 1
    height: int = 1

    def frames(self, stage: int) -> list[pd.DataFrame]:
        """What the tile draws, as tables."""
        return []


@dataclass(frozen=True)
class Chart(Tile):
    x: Axis
    y: Axis
    marks: list[Mark]
    shade: tuple[str, str] | None = None  # what the two ends of the colour scale stand for
    clickable: bool = False
    legend: bool = True

    def frames(self, stage: int) -> list[pd.DataFrame]:
        return [
            pd.DataFrame({"series": text_at(mark.label, stage) or mark.kind, "mark": mark.kind, **mark.at(stage)})
            for mark in self.marks
        ]


@dataclass(frozen=True)
class Table(Tile):
    """A cell is text, or the position of its number in each frame of `numbers`."""

    header: list[str]
    body: list[list[str | int]]
    numbers: Staged | None = None
    paired: bool = False  # each heading but the first stands over two cells: before and after
    wide: bool = False  # it has a row of the grid to itself, as high as it needs
    keys: list[tuple[str, bool]] = field(default_factory=list)  # each row's line in the charts: colour, and if dashed
    paragraphs: list[Paragraph] = field(default_factory=list)

    def text(self, stage: int) -> list[list[str]]:
        """The header and the body."""
        values = np.zeros(0) if self.numbers is None else self.numbers.at(stage)
        rows = [[cell if isinstance(cell, str) else number(values[cell]) for cell in row] for row in self.body]
        rows = [[str(stage) if cell == "{stage}" else cell for cell in row] for row in rows]
        if self.paired:
            rows = [[row[0], *map("{} → {}".format, row[1::2], row[2::2])] for row in rows]
        return [[name.replace("{stage}", str(stage)) for name in self.header], *rows]

    def frames(self, stage: int) -> list[pd.DataFrame]:
        rows = self.text(stage)[1:]
        cells = [(row[0], name, text) for row in rows for name, text in zip(self.header, row, strict=True)]
        return [pd.DataFrame(cells, columns=["series", "column", "text"]).assign(mark="cell")]


@dataclass(frozen=True)
class Note(Tile):
    """Text where a chart would be."""

    text: str = ""
    paragraphs: list[Paragraph] = field(default_factory=list)
    warns: bool = False
    pending: bool = False  # it stands in for a chart that is on its way

    def frames(self, stage: int) -> list[pd.DataFrame]:
        texts = [each.text for each in self.paragraphs]
        return [pd.DataFrame({"series": "paragraph", "mark": "text", "text": texts})] if texts else []


class Node(NamedTuple):
    """A box of a tree, over the leaves from `start` up to `stop`. A row goes left where the box's text is true."""

    parent: int  # the root has -1
    depth: int
    start: int
    stop: int
    name: str  # a split's column, or a leaf's value
    detail: str  # a split's condition, or a leaf's size
    shade: float | None = None  # a leaf's, between -1 and 1


@dataclass(frozen=True)
class Tree(Tile):
    nodes: list[list[Node]]  # by stage, with the root first
    leaves: Staged  # the node in which each of the scene's rows ends
    key: str = ""  # what a leaf's value means
    blank: str = ""  # what to say at a stage that has no tree

    def at(self, stage: int) -> list[Node]:
        return self.nodes[min(stage, len(self.nodes) - 1)]

    def path(self, stage: int, row: int | None) -> list[int]:
        """The nodes that a row passes, from its leaf up."""
        nodes, path = self.at(stage), []
        node = int(self.leaves.at(stage)[row]) if nodes and row is not None else -1
        while node >= 0:
            path.append(node)
            node = nodes[node].parent
        return path

    def frames(self, stage: int) -> list[pd.DataFrame]:
        boxes = [
            ("split" if node.stop - node.start > 1 else "leaf", node.depth, f"{node.name} {node.detail}")
            for node in self.at(stage)
        ]
        return [pd.DataFrame(boxes, columns=["series", "y", "text"]).assign(mark="node")] if boxes else []


@dataclass(frozen=True)
class Scene:
    tiles: list[Tile]
    last: int  # the last stage that it has
    scores: Table | None = None
    columns: int = 2
    caption: str = ""
    hover: list[tuple[str, Values]] = field(default_factory=list)

    def frame(self, stage: int) -> pd.DataFrame:
        """What is drawn at `stage`: a row for each plotted point, table cell and node of a tree."""
        parts = [part.assign(chart=tile.title) for tile in self.tiles for part in tile.frames(stage)]
        first = ["chart", "series", "mark"]
        if not parts:
            return pd.DataFrame(columns=first)
        table = pd.concat(parts, ignore_index=True)
        return table[[*first, *table.columns.drop(first)]]


class RowDetails(TypedDict):
    """What hovering shows of each of a scene's rows. It is sent apart from the scene, as it seldom changes."""

    titles: list[str]
    columns: list[tuple[str, list[str]]]


def number(value: float, digits: int = 4) -> str:
    """To `digits` significant digits. Just below 1, where a good base puts every R², three of the shortfall.

    >>> [number(each) for each in (12.3456, 0.99871, 0.99999953)]
    ['12.35', '0.99871', '0.999999530']
    """
    size = abs(value)
    if not math.isfinite(size):
        return "–"
    if 0.99 < value < 1:
        text = f"{value:.{min(12, 2 - math.floor(math.log10(1 - value)))}f}"
    elif 10**digits <= size < 1e7:
        text = f"{value:,.0f}"
    else:
        text = f"{value:#.{digits}g}".rstrip(".") if value else "0"
    return text.replace("-", "−")


def text_table(title: str, frame: pd.DataFrame) -> Table:
    """A table that stays the same at every stage. The index is its first column."""
    body: list[list[str | int]] = [
        [str(name), *(number(cell) if isinstance(cell, float) else str(cell) for cell in row)]
        for name, *row in frame.itertuples()
    ]
    return Table(title, [str(frame.index.name or ""), *map(str, frame.columns)], body)
