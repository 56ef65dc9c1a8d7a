"""The reader's limits and its checked arguments."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

MAX_FILE_BYTES = 1_000_000_000
MAX_EXPANDED_BYTES = 500_000_000
MAX_SHEET_CELLS = 10_000_000


@dataclass(frozen=True)
class Options:
    """The arguments of `read_table`, which documents them."""

    sep: str | None
    decimal: str | None
    thousands: str | None
    encoding: str | None
    sheet: str | int | None
    header: int | str | None
    names: Sequence[str] | None
    footer: int | None
    skip_lines: Sequence[int]
    pad: bool
    na_values: Sequence[str | float]
    text_columns: Sequence[str]
    number_columns: Sequence[str]
    dayfirst: bool | None
    date_format: str | None

    def __post_init__(self) -> None:
        one_character = isinstance(self.sep, str) and len(self.sep) == 1 and self.sep.isascii()
        rules = {
            "sep": (self.sep is None or (one_character and self.sep not in '"\r\n\0'), "one character; ' ' is any gap"),
            "decimal": (self.decimal in (None, ".", ","), "'.' or ','"),
            "thousands": (
                self.thousands is None or (self.thousands in (".", ",", " ", "'") and self.thousands != self.decimal),
                "a point, comma, space or apostrophe that is not the decimal mark",
            ),
            "encoding": (self.encoding is None or _is_encoding(self.encoding), "an encoding such as 'cp1251'"),
            "sheet": (isinstance(self.sheet, str | None) or _is_count(self.sheet, 1), "a name, or a number from 1"),
            "header": (
                self.header == "auto" or self.header is None or self.header is False or _is_count(self.header, 1),
                "the line of the names (the first line is 1), False for no names, or 'auto'",
            ),
            "names": (self.names is None or _is_list(self.names, str), "a list of names"),
            "footer": (self.footer is None or _is_count(self.footer, 0), "a number of rows"),
            "skip_lines": (_is_list(self.skip_lines, int), "a list of line numbers"),
            "pad": (isinstance(self.pad, bool), "True or False"),
            "na_values": (_is_list(self.na_values, str | int | float), "a list of words or numbers"),
            "text_columns": (_is_list(self.text_columns, str), "a list of column names"),
            "number_columns": (_is_list(self.number_columns, str), "a list of column names"),
            "dayfirst": (isinstance(self.dayfirst, bool | None), "True or False"),
            "date_format": (
                self.date_format in (None, "excel") or _is_format(self.date_format),
                "a format such as '%y/%m/%d'",
            ),
        }
        for argument, (valid, wanted) in rules.items():
            if not valid:
                raise ValueError(f"{argument}={getattr(self, argument)!r} is not valid. Pass {wanted}.")

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark that the caller stated or implied."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @property
    def missing(self) -> list[str]:
        """The caller's own missing-value marks, as text."""
        return [str(mark).strip() for mark in self.na_values]

    def check_columns(self, names: Sequence[str]) -> None:
        """Refuse arguments that name a column the table lacks."""
        for argument in ("text_columns", "number_columns"):
            for name in getattr(self, argument):
                if name not in names:
                    raise ValueError(f"{argument} names {name!r}, but the columns are {list(names)[:50]}.")


def check_expanded(size: int) -> None:
    """Refuse a compressed file that holds `size` bytes, if that is too much."""
    if size > MAX_EXPANDED_BYTES:
        raise ValueError(
            f"The file would expand to at least {size / 1e6:,.0f} MB, past the limit of "
            f"{MAX_EXPANDED_BYTES / 1e6:,.0f} MB. Save fewer rows or columns."
        )


def _is_count(value: object, least: int) -> bool:
    return type(value) is int and value >= least


def _is_list(value: object, of: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, of) for item in value)


def _is_format(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(r"[^%]*(%[aAbBdfHIjmMpSyYzZ][^%]*)+", text) is not None


def _is_encoding(name: str) -> bool:
    try:
        "".encode(codecs.lookup(name).name)
    except (LookupError, TypeError):
        return False
    return True
