"""Columns that only name a row or a group, and so say nothing of the next one."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from boostlab.aliases import Array, ColumnName
from boostlab.features.columns import column_kind, column_numbers, is_plain, unplain_positions

FEWEST_ROWS = 10
SORTED_ROWS = 30  # with fewer, a target can rise in every row by chance or by law
_PEEK = 200
_ID_WORDS = {"id", "uid", "uuid", "idx", "index", "key", "code", "serial", "no", "nr", "num", "number", "#"}
_ROW_WORDS = {
    "unnamed",
    "row",
    "rowid",
    "rownum",
    "rowname",
    "rownames",
    "record",
    "obs",
    "observation",
    "case",
    "entry",
}
_GROUP_WORDS = {"specimen", "sample", "subject", "patient", "participant", "animal", "batch", "lot", "run", "trial"}
_TIME_WORDS = {"t", "time", "timestamp", "epoch", "date", "hour", "day", "week", "month", "quarter", "year", "period"}


def name_words(name: ColumnName) -> list[str]:
    """
    >>> name_words("PassengerId"), name_words("Unnamed: 0")
    (['passenger', 'id'], ['unnamed'])
    """
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#", str(name))]


def is_named_as_label(name: ColumnName) -> bool:
    """Whether the name is that of an id, as "run" and "order_no" are, and "number of rooms" and "run time" are not."""
    words = name_words(name)
    if not words:
        return isinstance(name, str) and not name.strip()
    if words[-1] in ("index", "number"):  # not the refractive index, nor the atomic number
        return len(words) == 1 or words[-2] in _ROW_WORDS | _GROUP_WORDS | _ID_WORDS | {"order", "line", "item"}
    return words[-1] in _ID_WORDS | _ROW_WORDS | _GROUP_WORDS or words[0] == "id" or name == "level_0"


def is_named_as_time(name: ColumnName) -> bool:
    return not _TIME_WORDS.isdisjoint(name_words(name))


def row_identifiers(frame: pd.DataFrame, Y: Array | None = None) -> dict[ColumnName, str]:
    """The columns that number or name the rows, each with the reason in a few words.

    Whole numbers that all differ are an id if the name says so, or if the rows were sorted by a target in `Y` and then
    numbered. So an honest x = 0, 1, 2, ... is not one.

    >>> row_identifiers(pd.DataFrame({"Unnamed: 0": range(20), "x": range(20), "tag": list("abcdefghijklmnopqrst")}))
    {'Unnamed: 0': 'a row number', 'tag': 'a unique id'}
    """
    if len(frame) < FEWEST_ROWS:
        return {}
    candidates = _unplain_or(frame, _all_differ_and_whole)
    reasons = {frame.columns[j]: _why_identifier(frame.iloc[:, j], Y) for j in candidates}
    return {name: reason for name, reason in reasons.items() if reason}


def _why_identifier(column: pd.Series, Y: Array | None) -> str | None:
    kind, known = column_kind(column), column.notna().to_numpy()
    if kind == "date" or known.mean() < 0.9 or column.nunique() < 0.98 * known.sum():
        return None
    if kind == "text":
        return "a unique id"
    values = column_numbers(column, kind)[known]
    if column.dtype.kind == "m" or (values % 1).any():
        return None
    is_counter = np.median(np.diff(np.sort(values))) == 1
    if is_named_as_label(column.name):
        return "a row number" if is_counter else "a unique id"
    if Y is not None and is_counter and not is_named_as_time(column.name):
        in_order = np.reshape(Y, (len(column), -1))[known][np.argsort(values)]
        if any(was_sorted(y, allow_ties=column.name != "x") for y in in_order.T):
            return "a row number, given after sorting by the target"
    return None


def was_sorted(values: Array, allow_ties: bool = True) -> bool:
    """Whether the values only rise or only fall, by steps as uneven as those between sorted draws.

    A law with noise enough to make its steps uneven would sometimes step back.
    """
    steps = np.diff(values[~np.isnan(values)])
    if len(steps) < SORTED_ROWS or not steps.any() or steps.min() < 0 < steps.max():
        return False
    if np.mean(steps == 0) > 0.5:
        return allow_ties
    before, after = np.abs(steps[:-1]), np.abs(steps[1:])
    return bool(np.mean(np.abs(after - before) >= (after + before) / 3) > 0.4)  # two in three, for sorted draws


def group_labels(frame: pd.DataFrame, groups: Array, Y: Array | None = None) -> list[int]:
    """The positions of the columns that only label the `groups`, which are numbered from 0.

    Such a column has one value for each group. It holds text, or whole numbers that are named as an id or that count
    the groups. A count along which a column of `Y` moves smoothly, such as an atomic number, is a quantity.
    """
    first = np.unique(groups, return_index=True)[1]
    if len(first) < 2:
        return []

    def constant_in_groups(numbers: pd.DataFrame) -> Array:
        head = numbers.iloc[:_PEEK].to_numpy(dtype=float)
        return np.asarray(((head == head[first[groups[:_PEEK]]]) & (head == np.round(head))).all(axis=0))

    return [j for j in _unplain_or(frame, constant_in_groups) if _labels_groups(frame.iloc[:, j], groups, first, Y)]


def _labels_groups(column: pd.Series, groups: Array, first: Array, Y: Array | None) -> bool:
    codes, values = pd.factorize(column)
    if len(values) != len(first) or (codes != codes[first][groups]).any():
        return False
    kind = column_kind(column)
    if kind != "number":
        return kind == "text"
    numbers = column_numbers(column, kind)[first]
    if (numbers % 1).any():
        return False
    if is_named_as_label(column.name):
        return True
    if Y is None or len(first) < 5 or np.ptp(numbers) > 3 * len(first):  # a fold holds only some of the groups
        return False
    means = [np.bincount(groups, y) / np.bincount(groups) for y in np.reshape(Y, (len(groups), -1)).T]
    return not any(neighbour_correlation(each[np.argsort(numbers)]) > 0.5 for each in means)


def neighbour_correlation(values: Array) -> float:
    """The correlation of each value with the next."""
    before, after = values[:-1] - values[:-1].mean(), values[1:] - values[1:].mean()
    return float(before @ after / (np.linalg.norm(before) * np.linalg.norm(after) or 1.0))


def _all_differ_and_whole(numbers: pd.DataFrame) -> Array:
    head = np.sort(numbers.iloc[:_PEEK].to_numpy(dtype=float), axis=0)
    return np.asarray(~(head > np.floor(head)).any(axis=0) & ((head[1:] == head[:-1]).mean(axis=0) < 0.1))


def _unplain_or(frame: pd.DataFrame, screen: Callable[[pd.DataFrame], Array]) -> list[int]:
    """The columns worth a look of their own: all but the plain numbers that fail one `screen` of them all."""
    if is_plain(frame):
        return [int(j) for j in np.flatnonzero(screen(frame))]
    others = unplain_positions(frame)
    plain = np.setdiff1d(np.arange(frame.shape[1]), others)
    return sorted([*others, *map(int, plain[screen(frame.iloc[:_PEEK, plain])])])
