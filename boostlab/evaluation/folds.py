"""Turning `cv`, groups and a kind of split into folds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Number
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from boostlab.aliases import Array, TableLike
from boostlab.boosting.fitters import take
from boostlab.boosting.sample import Sample, checked_sample
from boostlab.boosting.splits import Columns, Splitter, make_splitter
from boostlab.inputs import as_table, match_rows

BLOCKS_PER_FOLD = 4
Pairs: TypeAlias = Iterable[tuple[ArrayLike, ArrayLike]]
CV: TypeAlias = int | BaseCrossValidator | Pairs


@dataclass(frozen=True)
class Folds:
    """Checked rows, and the training and test positions of each fold."""

    sample: Sample
    splitter: Splitter
    pairs: list[tuple[Array, Array]]

    @property
    def tested(self) -> Array:
        """The test rows of each fold in turn."""
        return np.concatenate([test for _, test in self.pairs])

    def clusters(self) -> list[Array]:
        """A label for each test row of each fold. Rows with different labels count as independent evidence."""
        units = self.splitter.units
        if self.splitter.kind in ("shuffled", "grouped"):
            return [units[test] for _, test in self.pairs]
        # Neighbours in time or along a column err alike, so only long runs of them count apart.
        tested = np.unique(np.concatenate([units[test] for _, test in self.pairs]))
        n_blocks = min(len(tested), max(12, BLOCKS_PER_FOLD * len(self.pairs)))
        return [np.searchsorted(tested, units[test]) * n_blocks // len(tested) for _, test in self.pairs]

    def until(self, n_rows: int, n_units: int) -> "Folds":
        """The fewest folds that test so many rows and units. Ordered and range folds differ in kind, so all stay."""
        if self.splitter.kind in ("ordered", "range"):
            return self
        counts = np.cumsum([[len(labels), len(np.unique(labels))] for labels in self.clusters()], axis=0)
        return replace(self, pairs=self.pairs[: 1 + np.count_nonzero((counts < [n_rows, n_units]).any(axis=1))])

    def thinned(self, n_rows: int) -> "Folds":
        """Folds that train on at most so many rows between them, drawn at random."""
        rng, most = np.random.default_rng(self.splitter.seed), n_rows // len(self.pairs)
        return replace(self, pairs=[(np.sort(rng.permutation(train)[:most]), test) for train, test in self.pairs])


def make_folds(
    X: TableLike,
    y: TableLike,
    sample_weight: TableLike | None,
    groups: TableLike | None,
    cv: CV,
    split: str | None,
    split_by: Columns,
    seed: int,
) -> Folds:
    """`cv` is a number of folds, a scikit-learn splitter, or a list of (train, test) row positions."""
    X = as_table(X, accept_sparse=True)
    sample, kept = checked_sample(X, y, sample_weight, accept_sparse=True)
    if groups is not None:
        groups = take(match_rows(groups, X, "groups"), kept)
    if not isinstance(cv, Number) and split is None and split_by is None and groups is None:
        split = "shuffled"  # given folds are the user's choice, whatever dates the table has
    splitter = make_splitter(sample.X, split, split_by, groups, seed, sample.Y)
    if isinstance(cv, int | np.integer):
        return Folds(sample, splitter, splitter.folds(int(cv)))
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            f"cv must be a whole number, a scikit-learn splitter or a list of (train, test) rows, not {cv!r}."
        )
    if hasattr(cv, "split"):
        units = None if groups is None and split_by is None else splitter.units
        pairs = _checked(cv.split(sample.X, sample.Y, units), len(sample.Y), None)
    else:
        pairs = _checked(cv, np.shape(X)[0], kept)
    if splitter.kind == "grouped":
        _require_whole_groups(pairs, splitter.units)
    return Folds(sample, _as_used(splitter, sample, pairs), pairs)


def _as_used(splitter: Splitter, sample: Sample, pairs: list[tuple[Array, Array]]) -> Splitter:
    """An ordered splitter in place of a shuffled one, if the given folds only ever test later dates or later rows."""
    if splitter.kind != "shuffled":
        return splitter
    by_date = make_splitter(sample.X, None, seed=splitter.seed)
    times = by_date.units
    if by_date.kind == "ordered" and all(times[train].max() <= times[test].min() for train, test in pairs):
        return replace(by_date, is_default=False)
    if len(pairs) > 1 and all(train.max() < test.min() for train, test in pairs):
        return replace(splitter, kind="ordered")
    return splitter


def _checked(given: Pairs, n_rows: int, kept: Array | None) -> list[tuple[Array, Array]]:
    """The given folds, as positions among the rows that were kept."""
    position = np.arange(n_rows)
    if kept is not None:
        position = np.full(n_rows, -1)
        position[kept] = np.arange(len(kept))
    pairs = []
    for number, pair in enumerate(given, 1):
        try:
            train, test = (rows[rows >= 0] for rows in (position[np.asarray(part)] for part in pair))
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(f"Fold {number} of cv must be a pair of lists of row positions: {error}.") from None
        if not len(train) or not len(test):
            raise ValueError(f"Fold {number} of cv needs training rows and test rows whose weight is above zero.")
        if np.isin(test, train).any():
            raise ValueError(f"Fold {number} of cv tests rows that it also trains on. Keep the two apart.")
        pairs.append((train, test))
    if not pairs:
        raise ValueError("cv gave no folds. A generator can be read only once: pass a list.")
    return pairs


def _require_whole_groups(pairs: list[tuple[Array, Array]], units: Array) -> None:
    for number, (train, test) in enumerate(pairs, 1):
        if np.isin(units[test], units[train]).any():
            raise ValueError(
                f"Fold {number} of cv puts rows of one group on both sides. Give cv as a number or a GroupKFold."
            )
