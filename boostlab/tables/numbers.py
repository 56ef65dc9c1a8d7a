"""Turn cells into numbers, under either decimal mark."""

import contextlib

import pyarrow as pa
import pyarrow.compute as pc

from boostlab.tables.cells import GROUPING, MINUS, NUMBER, Cells, first, matches

TWO_WAYS = f"[-+{MINUS}]?[1-9][0-9]{{0,2}}[.,][0-9]{{3}}"  # the only spelling that is valid under both marks


def plain_numbers(cells: Cells) -> Cells | None:
    """The cells as int64 or exactly rounded float64, if all are spelled as programs write them."""
    with contextlib.suppress(pa.ArrowInvalid):
        cells[:100].cast(pa.float64())  # a failure is cheap here, and costly on a whole column
        floats = cells.cast(pa.float64())  # first, since the cast to integers would take "0x1F"
        with contextlib.suppress(pa.ArrowInvalid):
            cells[:100].cast(pa.int64())
            return cells.cast(pa.int64())
        return floats
    return None


def comma_numbers(cells: Cells) -> Cells | None:
    """The same, if a decimal comma is all that differs."""
    if pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    return plain_numbers(pc.replace_substring(cells, ",", "."))


def decimal_votes(cells: Cells) -> dict[str, int]:
    """For each decimal mark, how many cells are numbers under it alone."""
    point, comma = (matches(cells, NUMBER[mark]) for mark in ".,")
    only = {".": pc.and_not(point, comma), ",": pc.and_not(comma, point)}
    return {mark: count for mark, mask in only.items() if (count := pc.sum(mask).as_py())}


def respelled(cells: Cells, decimal: str) -> Cells:
    """Valid numbers as programs write them."""
    thousands = "," if decimal == "." else "."
    swaps = {f"[{thousands}{GROUPING}]|^[+]": "", ",": ".", f"[{MINUS}]": "-", "[dD]": "e", "∞": "inf"}
    for pattern, replacement in swaps.items():
        if pattern == ",":
            cells = pc.replace_substring(cells, pattern, replacement)
        elif first(pc.match_substring_regex(cells, pattern)) is not None:
            cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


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
