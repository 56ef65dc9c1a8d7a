"""Which rows to hold out: at random, by group, by time, or beyond the range of a column."""

from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object
from scipy import sparse

from boostlab.aliases import Array, ColumnName, Table, TableLike
from boostlab.features.columns import column_kind, column_numbers, unplain_positions
from boostlab.inputs import match_rows, require_finite
from boostlab.names import unknown
from boostlab.options import check_number

SPLITS = ("shuffled", "grouped", "ordered", "range")
FEWEST_DATES = 6  # enough for five ordered folds
Columns: TypeAlias = ColumnName | list[ColumnName]


@dataclass(frozen=True)
class Splitter:
    """Splits rows without ever parting two that share a unit: a group, a moment in time or a column's value."""

    kind: str
    units: Array  # each row's unit, numbered from 0; in order for the ordered and range splits
    seed: int
    by: tuple[ColumnName, ...] = ()  # the columns of X that gave the units, if any did
    is_default: bool = False  # whether the table's dates chose it, and not the user

    @property
    def note(self) -> str:
        """A sentence for the user if the split is one that they did not ask for and would not assume, or else ""."""
        if not self.is_default:
            return ""
        return (
            f"The latest rows by {self.by[0]!r} were held out, as the table has dates. Set split to choose otherwise."
        )

    @property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    def holdout(self, fraction: float) -> tuple[Array, Array]:
        """Training and held-out row positions. Ordered and range splits hold out the last or highest rows."""
        check_number("The held-out fraction", fraction, above=0, below=1)
        held = self._blocks(np.array([1 - fraction])) == 1
        return np.flatnonzero(~held), np.flatnonzero(held)

    def folds(self, n_folds: int) -> list[tuple[Array, Array]]:
        """Training and test row positions for each fold. No row is tested twice."""
        check_number("cv", n_folds, whole=True, at_least=2)
        n_blocks = {"ordered": n_folds + 1, "range": 2 * n_folds}.get(self.kind, n_folds)
        block = self._blocks(np.arange(1, n_blocks) / n_blocks)
        if self.kind == "ordered":  # train on the past, test on what came next
            masks = [(block < i, block == i) for i in range(1, n_blocks)]
        elif self.kind == "range":  # test the outer bands, at both ends, from the rows on their inner side
            top = [(block < i, block == i) for i in range(n_blocks - (n_folds + 1) // 2, n_blocks)]
            masks = [(block > i, block == i) for i in range(n_folds // 2)] + top
        else:
            masks = [(block != i, block == i) for i in range(n_blocks)]
        return [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in masks]

    def subset(self, rows: Array) -> "Splitter":
        """The same kind of split, within `rows`."""
        return replace(self, units=np.unique(self.units[rows], return_inverse=True)[1])

    def _blocks(self, cuts: Array) -> Array:
        """Each row's block, where blocks are runs of whole units that end near the fractions `cuts` of the rows."""
        sizes = np.bincount(self.units)
        if len(sizes) <= len(cuts):
            noun = {"shuffled": "rows", "grouped": "groups"}.get(self.kind, "distinct values or rows")
            raise ValueError(
                f"This {self.kind} split needs at least {len(cuts) + 1} {noun}, but there are {len(sizes)} "
                f"(n_samples={len(self.units)}). Use fewer folds or more data."
            )
        shuffle = self.kind in ("shuffled", "grouped")
        order = np.random.default_rng(self.seed).permutation(len(sizes)) if shuffle else np.arange(len(sizes))
        middles = np.cumsum(sizes[order]) - sizes[order] / 2
        ends = np.searchsorted(middles, cuts * len(self.units))
        # Keep at least one unit in every block, however unequal the units are.
        steps = np.arange(1, len(cuts) + 1)
        ends = np.maximum.accumulate(np.clip(ends - steps, 0, len(sizes) - len(cuts) - 1)) + steps
        block = np.empty(len(sizes), dtype=int)
        block[order] = np.searchsorted(ends, np.arange(len(sizes)), side="right")
        return block[self.units]


def make_splitter(
    X: Table,
    split: str | None,
    split_by: Columns = None,
    groups: TableLike | None = None,
    seed: int = 0,
    Y: Array | None = None,
) -> Splitter:
    """A splitter for the rows of X.

    The values that define the split come from the column `split_by` or from `groups`. With `split=None`, they
    mean a grouped split; without them it is ordered by `date_column`, or shuffled if X has none. An ordered split that
    is asked for without them follows the order of the rows. A shuffled split keeps copies of a row together; pass the
    targets as `Y` unless X holds them.

    >>> make_splitter(np.zeros((5, 1)), "ordered").holdout(0.4)
    (array([0, 1, 2]), array([3, 4]))
    """
    if split_by is not None and groups is not None:
        raise ValueError("Give the split's values once: as the column split_by, or as groups.")
    if isinstance(groups, str) or (isinstance(groups, list) and len(groups) != X.shape[0]):
        raise ValueError(f"groups needs a value for each of the {X.shape[0]} rows. To name columns of X, use split_by.")
    if split is None and split_by is None and groups is None and (date := date_column(X)) is not None:
        times = column_numbers(pd.DataFrame(X)[date], "date")
        return Splitter("ordered", in_time_order(times), seed, (date,), is_default=True)
    by = () if split_by is None else tuple(split_by) if isinstance(split_by, list) else (split_by,)
    keys = groups if split_by is None else _columns(X, by)
    kind = ("shuffled" if keys is None else "grouped") if split is None else split
    if kind not in SPLITS:
        raise unknown("split", kind, SPLITS)
    if keys is None:
        if kind in ("grouped", "range"):
            raise ValueError(f"A {kind} split needs a column: name it with split_by, or pass its values as groups.")
        return Splitter(kind, _copies(X, Y) if kind == "shuffled" else np.arange(X.shape[0]), seed)
    if kind == "shuffled":
        raise ValueError("A shuffled split would ignore the groups. Choose split='grouped', or drop them.")
    return Splitter(kind, _number_units(match_rows(keys, X, "groups"), X, kind), seed, by)


def in_time_order(times: Array) -> Array:
    """Units for an ordered split. A row without a time cannot be shown to be later, so it is never held out."""
    return np.unique(np.where(np.isnan(times), np.nanmin(times), times), return_inverse=True)[1]


def date_column(X: Table) -> ColumnName | None:
    """The column by which X is split unless the user chooses: its dates, if it has enough, in most of its rows.

    Of several, such as a birth and a visit, it is the latest: the nearest to when the row was recorded.

    >>> date_column(pd.DataFrame({"x": range(9), "day": [f"2024-03-0{i + 1}" for i in range(9)]}))
    'day'
    """
    if not isinstance(X, pd.DataFrame) and X.dtype.kind in "fiub":
        return None
    frame, medians = pd.DataFrame(X, copy=False), {}
    for j in unplain_positions(frame):
        column = frame.iloc[:, j]
        if column_kind(column) == "date":
            seconds = pd.Series(column_numbers(column, "date"))
            if seconds.nunique() >= FEWEST_DATES and seconds.count() > len(seconds) / 2:
                medians[frame.columns[j]] = seconds.median()
    return max(medians, key=medians.__getitem__, default=None)


def split_table(
    table: pd.DataFrame, test_size: float = 0.25, split: str | None = None, by: Columns = None, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Training and held-out rows: "shuffled", or "grouped", "ordered" or "range" by one column or several.

    With neither `split` nor `by`, a table with dates holds out its latest rows, and any other is shuffled.

    >>> train, test = split_table(pd.DataFrame({"year": [2003, 2001, 2004, 2002]}), 0.25, "ordered", by="year")
    >>> test["year"].tolist()
    [2004]
    """
    train, test = make_splitter(table, split, by, seed=seed).holdout(test_size)
    return table.iloc[train], table.iloc[test]


def _copies(X: Table, Y: Array | None) -> Array:
    """Numbers the rows, with one number for all copies of a row: a model would otherwise be tested on what it saw."""
    if sparse.issparse(X):  # equal rows have equal products with a random vector, and others almost never do
        X = X @ np.random.default_rng(0).random((X.shape[1], 1))
    parts = [pd.DataFrame(part, copy=False) for part in (X, Y) if part is not None]
    rows = np.arange(X.shape[0])
    if any(part.iloc[:, -1].is_unique for part in parts):
        return rows
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1, ignore_index=True)
    units, distinct = pd.factorize(hash_pandas_object(table, index=False))
    is_coarse = len(distinct) < max(20, len(rows) / 10)
    return rows if len(distinct) == len(rows) or is_coarse or _agree_by_chance(table, units) else np.asarray(units)


def _agree_by_chance(table: pd.DataFrame, units: Array) -> bool:
    """Whether equal rows are separate trials: rows also often agree in all but one column of few values, such as y.

    To hold those out together would leave only the rows that disagree with them, and hide a real gain.
    """
    sizes = np.bincount(units)
    if np.mean(sizes == 1) < 0.05:  # nearly every row repeats, as in a table that was pasted twice
        return False
    codes = [pd.factorize(column)[0] for _, column in table.items()]
    keys = np.random.default_rng(0).integers(2**62, size=len(codes))
    whole = sum(each * key for each, key in zip(codes, keys, strict=True))
    n_repeats = len(units) - len(sizes)
    return any(
        each.max() < len(sizes) / 5 and n_repeats < 0.9 * (len(units) - len(pd.unique(whole - each * key)))
        for each, key in zip(codes, keys, strict=True)
    )


def _columns(X: Table, names: tuple[ColumnName, ...]) -> pd.DataFrame:
    if sparse.issparse(X):
        raise ValueError("split_by cannot name a column of a sparse X. Pass the values as groups.")
    frame = pd.DataFrame(X, copy=False)
    for each in names:
        if each not in frame.columns:
            raise unknown("split_by column", each, frame.columns)
    return frame[list(names)]


def _number_units(keys: TableLike, X: Table, kind: str) -> Array:
    frame = pd.DataFrame(keys).infer_objects().reset_index(drop=True)
    first = frame.iloc[:, 0]
    if kind == "ordered" and frame.shape[1] == 1 and column_kind(first) == "date" and first.notna().any():
        return in_time_order(column_numbers(first, "date"))
    blank = np.where(frame.isna(), np.nan, 0)
    require_finite(blank, X, f"The column of the {kind} split is blank", "Drop or fill those rows.")
    if kind != "grouped":
        frame = frame.apply(_sortable)
    return np.asarray(frame.groupby(list(frame.columns), sort=kind != "grouped", observed=True).ngroup())


def _sortable(column: pd.Series) -> pd.Series:
    if column.dtype.kind != "O" or getattr(column.dtype, "ordered", False):
        return column
    try:  # text sorts 10/01 before 9/30, so only unambiguous dates will do
        return pd.to_datetime(column.astype(str), format="ISO8601", utc=True)
    except ValueError:
        raise ValueError(
            f"The column {column.name!r} holds text, which has no order. Convert it to numbers or dates."
        ) from None
