"""The matplotlib painter. It uses no pyplot and changes no global setting."""

import io
from collections.abc import Callable
from itertools import count, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from boostlab.drawing.scene import Chart, Note, Scene, Table, Tile, Tree
from boostlab.drawing.still.charts import draw_chart
from boostlab.drawing.still.fonts import add_fallback_fonts
from boostlab.drawing.still.style import LINE
from boostlab.drawing.still.tables import count_lines, draw_note, draw_table
from boostlab.drawing.still.trees import draw_tree
from boostlab.names import unknown

FORMATS = ("png", "svg", "pdf")
_ANIMATION_FRAMES = 24
_WIDTH, _CHART_HEIGHT = 10, 2.0  # inches


class Still(Figure):
    """A figure that shows itself in a notebook without pyplot."""

    def _repr_png_(self) -> bytes:
        return to_bytes(self, "png")


def figure(scene: Scene, stage: int, title: str = "", picked: int | None = None) -> Figure:
    """The scene at one stage, with the row `picked` ringed."""
    tiles = [*scene.tiles, scene.scores] if scene.scores else scene.tiles
    places = _places(tiles, scene.columns)
    widths = [_WIDTH * (columns.stop - columns.start) / scene.columns for _, columns in places]
    heights = [0.3] * max(rows.stop for rows, _ in places)
    for tile, (rows, _), width in zip(tiles, places, widths, strict=True):
        heights[rows] = [max(each, _height(tile, width) / tile.height) for each in heights[rows]]
    still = Still(figsize=(_WIDTH, sum(heights) + 0.7 * len(heights)), dpi=100, layout="constrained")
    grid = still.add_gridspec(len(heights), scene.columns, height_ratios=heights)
    for tile, place, width in zip(tiles, places, widths, strict=True):
        _draw(still.add_subplot(grid[place]), tile, stage, picked, width)
    if title:
        still.suptitle(title, fontsize=11)
    texts = still.findobj(Text)
    for text in texts:  # names such as $x_1$ are text
        text.set_parse_math(False)
        text.set_usetex(False)
    add_fallback_fonts(texts)
    return still


def _draw(axes: Axes, tile: Tile, stage: int, picked: int | None, width: float) -> None:
    title_pad = 5
    match tile:
        case Chart():
            title_pad += 11 * draw_chart(axes, tile, stage, picked, width)
        case Tree():
            draw_tree(axes, tile, stage, picked, width)
        case Table():
            draw_table(axes, tile, stage, width)
        case Note():
            draw_note(axes, tile, width)
    axes.set_title(tile.title, loc="left", pad=title_pad, fontsize=10, fontweight="bold")


def _height(tile: Tile, width: float) -> float:
    """In inches, without the title and the axis."""
    return count_lines(tile, width) * LINE / 72 if isinstance(tile, Table | Note) else _CHART_HEIGHT


def _places(tiles: list[Tile], n_columns: int) -> list[tuple[slice, slice]]:
    """Each tile's rows and columns, as a browser's grid would place them."""
    places: list[tuple[slice, slice]] = []
    taken: set[tuple[int, int]] = set()
    start = 0
    for tile in tiles:
        width = n_columns if isinstance(tile, Table) and tile.wide else tile.width
        for cell in count(start):
            row, column = divmod(cell, n_columns)
            cells = set(product(range(row, row + tile.height), range(column, column + width)))
            if column + width <= n_columns and not cells & taken:
                break
        taken, start = taken | cells, cell
        places.append((slice(row, row + tile.height), slice(column, column + width)))
    return places


def to_bytes(still: Figure, format: str, dpi: int = 100) -> bytes:
    if format not in FORMATS:
        raise unknown("picture format", format, FORMATS)
    add_fallback_fonts(still.texts)  # for a caption that was added later
    file = io.BytesIO()
    still.savefig(file, format=format, dpi=dpi)
    return file.getvalue()


def animation(
    scene: Scene, title: str, progress: Callable[[int, int], object] | None = None, picked: int | None = None
) -> bytes:
    """A GIF of the stages, with more frames early on, where most changes."""
    stages = np.unique((np.linspace(0, 1, _ANIMATION_FRAMES) ** 2 * scene.last).round().astype(int)).tolist()
    pictures, layout = [], None
    for stage in stages:
        still = figure(scene, stage, f"{title}, stage {stage}", picked)
        if layout:  # laid out once, so that the charts hold still
            still.set_layout_engine("none")
            for axes, position in zip(still.axes, layout, strict=True):
                axes.set_position(position)
        pictures.append(Image.open(io.BytesIO(to_bytes(still, "png", dpi=80))).convert("RGB"))
        layout = layout or [axes.get_position() for axes in still.axes]
        if progress:
            progress(len(pictures), len(stages))
    file, pauses = io.BytesIO(), [900, *[200] * (len(pictures) - 2), 1800][: len(pictures)]
    pictures[0].save(
        file, "GIF", save_all=True, append_images=pictures[1:], duration=pauses if pauses[1:] else 0, loop=0
    )
    return file.getvalue()
