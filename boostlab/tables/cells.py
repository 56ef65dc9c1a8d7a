"""How numbers, dates and missing values are spelled. The patterns suit both `re` and Arrow."""

import re
from typing import TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

Cells: TypeAlias = pa.ChunkedArray  # one column, as text
PADDING = " \t\r\n\0\x1a\u00a0\u2009\u202f\u3000\u200b\ufeff"
GROUPING = " '’\u00a0\u2009\u202f"
MINUS = "−–"

# Letter case matters: "Na" is sodium.
MISSING_TEXT = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null", r"\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# These mean something in a text column, and nothing among numbers or dates.
MISSING_VALUE = MISSING_TEXT | {"-", "--", "---", "–", "—", "−", ".", "..", "...", "None", "missing"}
MISSING_VALUE |= {"na", "n.a.", "N.A.", "NAN", "Nan", "-nan", "Null"}


def _number(point: str, thousands: str) -> str:
    group = f"[{thousands}{GROUPING}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}})"
    exponent = f"(?:[eE][-+{MINUS}]?[0-9]+|[dD][-+][0-9]+)?"
    return f"[-+{MINUS}]?(?:(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+){exponent}|(?i:inf|infinity)|∞)"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}  # by decimal mark
ANY_NUMBER = "|".join(NUMBER.values())

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
DAY = "|".join(
    [
        "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}",
        "[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}",
        r"[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{2}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}",
        f"{_DAY}[-/. ]*{_MONTH}[-/, ]*(?:[0-9]{{4}}|[0-9]{{2}})",
        f"{_MONTH}[-/ ](?:{_DAY}[-/, ]+)?[0-9]{{4}}",
        f"[0-9]{{4}}[-/ ]{_MONTH}[-/ ][0-9]{{1,2}}",
        "[12][0-9]{3}-[01][0-9]",
    ]
)
CLOCK = "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)? ?(?i:[ap]m)? ?(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)?"
DATE = f"(?P<day>{DAY})(?:(?:T|,? +)(?P<clock>{CLOCK}))?"

# A number with its unit, as in "$12", "12%" or "12 kg". Without the space, "12a" is a label.
QUANTITY = f"(?P<before>[$€£¥] ?)?(?P<number>{ANY_NUMBER})(?P<after>[%€]|°[CF]?|[ \u00a0][^0-9 ][^ ]{{0,9}})?"

_VALUE = re.compile(f"{ANY_NUMBER}|{DATE}")


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return _VALUE.fullmatch(cell) is not None


def matches(cells: Cells, pattern: str) -> Cells:
    """Which cells match as a whole; null where the cell is."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def without(cells: Cells, marks: frozenset[str] | set[str]) -> Cells:
    """The cells, with null for each of the marks."""
    marked = pc.is_in(cells, pa.array(sorted(marks), cells.type))
    return pc.if_else(marked, None, cells) if pc.any(marked).as_py() else cells


def first(mask: Cells) -> int | None:
    """The position of the first true item."""
    position = pc.index(mask, True).as_py()
    return None if position < 0 else position
