"""Work on a whole column of cells at once."""

import unicodedata
from collections.abc import Callable, Sequence, Set
from concurrent.futures import ThreadPoolExecutor
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from boostlab.tables.spellings import MISSING_VALUE, PADDING

Cells: TypeAlias = pa.ChunkedArray
Part = TypeVar("Part")
Result = TypeVar("Result")


def matches(cells: Cells, pattern: str) -> Cells:
    """Which cells match as a whole; null where the cell is."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def only(cells: Cells, kept: Cells) -> Cells:
    """The cells, with null for those not kept. Not by `if_else`, which in Arrow 18 garbles a slice of text."""
    return cells.filter(pc.if_else(kept, True, None), null_selection_behavior="emit_null")


def without(cells: Cells, marks: Set[str]) -> Cells:
    """The cells, with null for each of the marks."""
    marked = pc.is_in(cells, pa.array(sorted(marks), cells.type))
    return only(cells, pc.invert(marked)) if pc.any(marked).as_py() else cells


def tidy(cells: Cells, missing: Set[str] = MISSING_VALUE) -> Cells:
    return without(pc.utf8_trim(cells, PADDING), missing)


def first(mask: Cells) -> int | None:
    """The position of the first true item."""
    position = pc.index(mask, True).as_py()
    return None if position < 0 else position


def sample_of(cells: Cells) -> Cells:
    """Cells that are not missing, from all along the column."""
    runs = [chunk for start in range(0, len(cells), max(len(cells) // 20, 50)) for chunk in cells[start:][:50].chunks]
    sample = tidy(pa.chunked_array([pa.concat_arrays(runs)])).drop_null()
    return sample if len(sample) >= 50 else tidy(cells).drop_null()


def composed(text: Cells) -> Cells:
    """Text with each accented letter as one character. macOS may store two, which would make another category."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    distinct = pc.unique(text).drop_null()
    spelled = pa.array([unicodedata.normalize("NFC", cell) for cell in distinct.to_pylist()], text.type)
    return pc.take(spelled, pc.index_in(text, distinct))


def to_series(values: Cells) -> pd.Series:
    if values.type == pa.string():
        return composed(values).to_pandas()
    return pd.Series(np.require(values.to_numpy(), requirements="W"), copy=False)  # Arrow may lend a read-only view


def in_parallel(work: Callable[[Part], Result], parts: Sequence[Part]) -> list[Result]:
    """Arrow releases the GIL. More threads than these would cost memory and gain little."""
    with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:
        return list(pool.map(work, parts))
