"""Turn cells into numbers, under either decimal mark."""

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from boostlab.tables.cells import Cells, first, matches, only
from boostlab.tables.spellings import GROUPING, MINUS, NUMBER


def plain(cells: Cells) -> Cells | None:
    """The cells as int64 or exactly rounded float64, if all are spelled as programs write them."""
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(kind)  # a failure is cheap here, and costly on a whole column
            return cells.cast(kind if cells.null_count < len(cells) else pa.float64())
    return None


def read(cells: Cells, decimal: str) -> Cells:
    """The numbers under a decimal mark; null where a cell is none."""
    thousands = "," if decimal == "." else "."
    if first(pc.match_substring(cells, thousands)) is None:
        with_points = pc.replace_substring(cells, ",", ".")
        if (values := plain(with_points)) is not None:
            return pc.if_else(pc.is_nan(values), None, values)  # NaN proves neither mark
    cells = only(cells, matches(cells, NUMBER[decimal]))
    swaps = {f"[{thousands}{GROUPING}]|^[+]": "", ",": ".", f"[{MINUS}]": "-", "[dD]": "e", "∞": "inf"}
    for pattern, replacement in swaps.items():
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return plain(cells)


def identifier(cells: Cells, values: Cells) -> int | None:
    """In a column of whole numbers, the first with a leading zero or with more digits than its type keeps."""
    if pa.types.is_floating(values.type):
        for part in (slice(100), slice(None)):  # the first cells usually settle it
            if first(pc.invert(pc.or_(pc.ascii_is_decimal(cells[part]), pc.is_nan(values[part])))) is not None:
                return None
    suspect = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), 1))
    if pa.types.is_floating(values.type) or values.null_count:
        suspect = pc.or_(suspect, pc.greater_equal(pc.abs(values.cast(pa.float64(), safe=False)), 2.0**53))
    return first(suspect)
