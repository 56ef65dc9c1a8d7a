"""The reader's limits and its checked arguments."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import pandas as pd

MAX_FILE_BYTES = 1_000_000_000
MAX_EXPANDED_BYTES = 500_000_000
MAX_SHEET_CELLS = 10_000_000

OptionValue: TypeAlias = str | int | Sequence[str | float] | None
Check = Callable[[object], bool]


@dataclass(frozen=True)
class Earlier:
    """A table that was read before, with the options that read it."""

    table: pd.DataFrame
    options: "Options"

    @cached_property
    def names(self) -> dict[str, Hashable]:
        """Its names in lower case, where that keeps them apart, and as they are."""
        folded = {str(name).casefold(): name for name in self.table}
        return (folded if len(folded) == self.table.shape[1] else {}) | {str(name): name for name in self.table}

    @property
    def conventions(self) -> set[str | bool | None]:
        """The decimal mark and the day order that its file proved or its options stated."""
        proved = self.table.attrs.get("conventions", {})
        return {*proved.values(), self.options.decimal_mark, self.options.dayfirst}

    def respelled(self, names: list[str]) -> list[str]:
        """Names in its letter case, unless two would then be the same."""
        spelled = [name if (column := self.column(name)) is None else str(column.name) for name in names]
        return spelled if len(set(spelled)) == len(names) else names

    def column(self, name: str) -> pd.Series | None:
        label = self.names.get(name, self.names.get(name.casefold()))
        return None if label is None else self.table[label]


@dataclass(frozen=True)
class Options:
    """The arguments of `read_table`, which documents them."""

    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: int | str | None = "auto"
    names: Sequence[str] | None = None
    footer: int | None = None
    skip_lines: Sequence[int] = ()
    pad: bool = False
    na_values: Sequence[str | float] = ()
    text_columns: Sequence[str] = ()
    number_columns: Sequence[str] = ()
    dayfirst: bool | None = None
    date_format: str | None = None
    like: Earlier | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any], like: Earlier | None = None) -> "Options":
        for name in given.keys() - _RULES.keys():
            raise ValueError(f"There is no reading option {name!r}. The options are {', '.join(_RULES)}.")
        return cls(**given, like=like)

    def __post_init__(self) -> None:
        for argument, (is_valid, wanted) in _RULES.items():
            value = getattr(self, argument)
            if not is_valid(value):
                raise ValueError(f"{argument}={value!r} is not valid. It must be {wanted}.")
        if self.thousands and self.thousands == self.decimal:
            raise ValueError(f"thousands={self.thousands!r} is also the decimal mark. Give only one of the two.")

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

    def knows(self, names: Sequence[str]) -> bool:
        """Whether most of these are names in the earlier table."""
        known = [self.like.column(name) is not None for name in names if name and self.like]
        return 2 * sum(known) > len(known)

    def names_for(self, found: Sequence[str]) -> Sequence[str] | None:
        """The names to use in place of those found. The earlier file's give way to a header that has them."""
        if self.names is None and self.like and not self.knows(found):
            return self.like.options.names
        return self.names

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
