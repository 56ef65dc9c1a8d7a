"""The reader's limits and its checked arguments."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

MAX_FILE_BYTES = 1_000_000_000
MAX_EXPANDED_BYTES = 500_000_000
MAX_SHEET_CELLS = 10_000_000

Check = Callable[[object], bool]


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
        for argument, (is_valid, wanted) in _RULES.items():
            value = getattr(self, argument)
            if not is_valid(value):
                raise ValueError(f"{argument}={value!r} is not valid. Pass {wanted}.")
        if self.thousands and self.thousands == self.decimal:
            raise ValueError(f"thousands={self.thousands!r} is also the decimal mark. Pass only one of the two.")

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark that the caller stated or implied."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")

    @property
    def missing(self) -> set[str]:
        """The caller's own missing-value marks, as text."""
        return {"", *(str(mark).strip() for mark in self.na_values)}

    @property
    def missing_numbers(self) -> list[float]:
        return pd.to_numeric(pd.Series(list(self.missing)), errors="coerce").dropna().astype(float).tolist()

    def check_columns(self, names: Sequence[str]) -> None:
        """Refuse arguments that name a column the table lacks."""
        for argument in ("text_columns", "number_columns"):
            for name in getattr(self, argument):
                if name not in names:
                    raise ValueError(f"{argument} names {name!r}, but the columns are {list(names)[:50]}.")


def check_size(size: int, limit: int = MAX_EXPANDED_BYTES, verb: str = "would expand to at least") -> None:
    if size > limit:
        raise ValueError(
            f"The file {verb} {size / 1e6:,.0f} MB, past the limit of {limit / 1e6:,.0f} MB. "
            "Save fewer rows or columns."
        )


def _text(pattern: str) -> Check:
    return lambda value: value is None or (isinstance(value, str) and re.fullmatch(pattern, value) is not None)


def _count(least: int, *others: type) -> Check:
    return lambda value: value is None or isinstance(value, others) or (type(value) is int and value >= least)


def _list_of(*kinds: type) -> Check:
    return lambda value: isinstance(value, list | tuple) and all(isinstance(item, kinds) for item in value)


def _is_encoding(name: object) -> bool:
    try:
        return name is None or "".encode(str(name)) is not None
    except LookupError:
        return False


_RULES: dict[str, tuple[Check, str]] = {
    "sep": (_text(r'[^"\r\n\0\x80-\U0010ffff]'), "one character; ' ' is any gap"),
    "decimal": (_text("[.,]"), "'.' or ','"),
    "thousands": (_text("[., ']"), "a point, comma, space or apostrophe"),
    "encoding": (_is_encoding, "an encoding such as 'cp1251'"),
    "sheet": (_count(1, str), "a name, or a number from 1"),
    "header": (lambda line: line == "auto" or line is False or _count(1)(line), "a line from 1, False or 'auto'"),
    "names": (lambda names: names is None or _list_of(str)(names), "a list of names"),
    "footer": (_count(0), "a number of rows"),
    "skip_lines": (_list_of(int), "a list of line numbers"),
    "pad": (lambda pad: isinstance(pad, bool), "True or False"),
    "na_values": (_list_of(str, int, float), "a list of words or numbers"),
    "text_columns": (_list_of(str), "a list of column names"),
    "number_columns": (_list_of(str), "a list of column names"),
    "dayfirst": (lambda order: isinstance(order, bool | None), "True or False"),
    "date_format": (_text("excel|[^%]*(%[aAbBdfHIjmMpSyYzZ][^%]*)+"), "a format such as '%y/%m/%d'"),
}
