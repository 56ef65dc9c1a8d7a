"""Turning a table with text, dates and blanks into numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator

from boostlab.aliases import Array, TableLike
from boostlab.features.categories import MAX_INDICATORS, Categories, fit_categories
from boostlab.features.columns import (
    as_frame,
    check_cells,
    column_kind,
    column_numbers,
    is_plain,
    unplain_positions,
)
from boostlab.features.dates import Dates, fit_dates
from boostlab.features.evidence import Evidence, Units, binned
from boostlab.features.identifiers import group_labels
from boostlab.features.lineage import Feature, names_out

Inputs: TypeAlias = TableLike | sparse.sparray
Encoded: TypeAlias = Array | sparse.sparray
MOST_COLUMNS, N_BINS = 100, 24  # for taking other columns' effects out of a category's


@dataclass(frozen=True)
class _Label:
    """A column that only labels the split's groups. It keeps its place, and is 0 in every row."""

    kinds = ("label",)

    def encode(self, column: pd.Series) -> Array:
        return np.zeros((len(column), 1))

    def derive(self, source: Feature) -> list[Feature]:
        return [Feature(source.name, source.sources, "label")]


def depends_on_target(X: Inputs, splitter: Units | None = None) -> bool:
    """Whether X's encoding may depend on the residuals or the split. If not, one encoding serves every target."""
    if sparse.issparse(X) or (splitter is None and is_plain(X)):
        return False
    frame = as_frame(X)
    if (
        splitter is not None
        and splitter.kind == "grouped"
        and group_labels(frame, splitter.units, np.zeros(len(frame)))
    ):
        return True
    for j in unplain_positions(frame):
        column = frame.iloc[:, j]
        kind = column_kind(column)
        if kind == "date" or (kind == "text" and column.nunique() > MAX_INDICATORS["trees"]):
            return True
    return False


class TableEncoder(BaseEstimator):  # without TransformerMixin, so that no global setting turns its output into a frame
    """Numbers for any learner.

    Text becomes indicators or, with many values, the mean of y for each. Dates become calendar parts and a time. A
    column that only labels the groups of the split is hidden.

    Parameters
    ----------
    use : {"numbers", "trees"}
        Trees get fewer indicators, and each calendar part as one column. Others get indicators and waves.
    fill : bool
        Put the median in blanks, and add a column that marks them.
    scale : bool
        Centre and scale all but indicators and waves. For trees this is robust, and only protects them from float32.
        Trees that need neither this nor `fill` get sparse input as it is.
    """

    def __init__(self, use: str = "numbers", fill: bool = True, scale: bool = True) -> None:
        self.use = use
        self.fill = fill
        self.scale = scale

    def fit(self, X: Inputs, y: TableLike | None = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(
        self,
        X: Inputs,
        y: TableLike | None = None,
        sample_weight: Array | None = None,
        splitter: Units | None = None,
        curvature: Array | None = None,
    ) -> Encoded:
        """Fit, and encode the training rows out of fold, so that they differ a little from `transform`'s.

        `y` is what the base misses, with a column per target. Under a link, pass the pseudo-residuals with their
        `curvature`. The folds keep the `splitter`'s groups whole, and its stretches of time.
        """
        self.plans_: dict[int, Categories | Dates | _Label] = {}  # for the columns that are not just numbers
        if self._keeps_sparse(X):
            self._lay_out(pd.RangeIndex(np.shape(X)[1]))
            return X
        frame, out_of_fold = as_frame(X), {}
        if splitter is not None and splitter.kind == "grouped":
            residuals = None if y is None else np.asarray(y, dtype=float)
            self.plans_ = dict.fromkeys(group_labels(frame, splitter.units, residuals), _Label())
        unplain = [] if is_plain(X) else unplain_positions(frame)  # an array answers quicker than its frame
        kinds = {j: column_kind(frame.iloc[:, j]) for j in unplain if j not in self.plans_}
        needs_y = y is not None and set(kinds.values()) - {"number"}
        evidence = Evidence.of(y, sample_weight, splitter, curvature) if needs_y else None
        for j, kind in kinds.items():
            if kind == "date":
                self.plans_[j] = fit_dates(frame.iloc[:, j], self.use, evidence)
            elif kind == "text":
                others = partial(_as_factors, frame, kinds, j)
                self.plans_[j], out_of_fold[j] = fit_categories(frame.iloc[:, j], self.use, evidence, others)
        self._lay_out(frame.columns)
        if self.plans_:
            check_cells(len(frame), len(self.kinds_), "Encoding the text columns", "Use a tree, or drop some of them.")
        values = self._numbers(frame, not unplain)
        for j, effects in out_of_fold.items():
            values[:, self.starts_[j] : self.starts_[j] + effects.shape[1]] = effects
        self._measure(values)
        return self._finish(values)

    def transform(self, X: Inputs) -> Encoded:
        return X if self._keeps_sparse(X) and not self.plans_ else self._finish(self._numbers(as_frame(X), is_plain(X)))

    def derive(self, inputs: Sequence[Feature]) -> list[Feature]:
        features = []
        for j, source in enumerate(inputs):
            features += self.plans_[j].derive(source) if j in self.plans_ else [source]
        marks = [features[j].indicator("blank") for j in self.blank_]
        if self.scale:
            features = list(map(Feature.scaled, features, self.centre_, self.size_))
        return features + marks

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        return names_out(self, self.names_in_ if input_features is None else input_features)

    def _keeps_sparse(self, X: Inputs) -> bool:
        return sparse.issparse(X) and self.use == "trees" and not self.fill and not self.scale

    def _lay_out(self, names: pd.Index) -> None:
        """Note where each column's outputs start, and each output's source and kind."""
        self.names_in_, self.n_features_in_ = names, len(names)
        widths = np.ones(len(names), dtype=int)
        widths[list(self.plans_)] = [len(plan.kinds) for plan in self.plans_.values()]
        self.starts_, self.source_ = np.cumsum(widths) - widths, np.repeat(np.arange(len(names)), widths)
        self.kinds_ = np.full(len(self.source_), "number", dtype="U9")
        for j, plan in self.plans_.items():
            self.kinds_[self.starts_[j] : self.starts_[j] + widths[j]] = plan.kinds
        self.blank_ = np.zeros(0, dtype=int)

    def _numbers(self, frame: pd.DataFrame, plain: bool) -> Array:
        if frame.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {frame.shape[1]} columns, but there were {self.n_features_in_} in training.")
        values = frame.to_numpy(dtype=float) if plain and not self.plans_ else self._column_by_column(frame)
        with np.errstate(all="ignore"):
            suspect = not np.isfinite(values.sum())
        if suspect and np.isinf(values).any():
            row, j = np.argwhere(np.isinf(values))[0]
            raise ValueError(
                f"The column {frame.columns[self.source_[j]]!r} contains infinity in row {frame.index[row]}. "
                "Make it blank, or drop the row."
            )
        return np.asarray(values)

    def _column_by_column(self, frame: pd.DataFrame) -> Array:
        values = np.empty((len(frame), len(self.source_) - len(self.blank_)), order="F")
        special = sorted({*self.plans_, *unplain_positions(frame)})
        plain = np.setdiff1d(np.arange(frame.shape[1]), special)
        values[:, self.starts_[plain]] = frame.iloc[:, plain].to_numpy(dtype=float)
        for j in special:
            column = frame.iloc[:, j]
            block = self.plans_[j].encode(column) if j in self.plans_ else column_numbers(column, "number")[:, None]
            values[:, self.starts_[j] : self.starts_[j] + block.shape[1]] = block
        return values

    def _measure(self, values: Array) -> None:
        """Find what fills each column's blanks, its centre and its size."""
        n_columns = values.shape[1]
        self.fill_, self.centre_, self.size_ = np.zeros(n_columns), np.zeros(n_columns), np.ones(n_columns)
        if not (self.fill or self.scale):
            return
        measured = np.flatnonzero(self.kinds_ != "indicator")
        for part in np.array_split(measured, 1 + len(measured) * len(values) // 1_000_000):
            self.fill_[part], self.centre_[part], self.size_[part] = _statistics(values.T[part], self.use == "trees")
        if self.fill:
            self.blank_ = np.flatnonzero(np.isnan(values).any(axis=0))
            self.source_ = np.concatenate([self.source_, self.source_[self.blank_]])
            self.kinds_ = np.concatenate([self.kinds_, np.full(len(self.blank_), "indicator")])

    def _finish(self, values: Array) -> Array:
        marks = np.isnan(values[:, self.blank_])
        if self.fill:
            values = np.where(np.isnan(values), self.fill_, values)
        if self.scale:
            values = values - self.centre_
            values /= self.size_
        return np.hstack([values, marks]) if self.blank_.size else values


def _as_factors(frame: pd.DataFrame, kinds: dict[int, str], but: int) -> list[Array]:
    """The other columns as labels: text by its values, numbers by bin, and dates by the bins of their parts."""
    factors, n_bins = [], min(N_BINS, max(2, len(frame) // 50))
    for j in np.setdiff1d(np.arange(frame.shape[1]), but)[:MOST_COLUMNS]:
        column, kind = frame.iloc[:, j], kinds.get(j, "number")
        if kind == "text":
            factors.append(pd.factorize(column)[0] + 1)
        elif kind == "date":
            factors += [binned(part, n_bins) for part in fit_dates(column, "trees", None).encode(column).T]
        else:
            factors.append(binned(column_numbers(column, kind), n_bins))
    return factors


def _statistics(columns: Array, robust: bool) -> tuple[Array, Array, Array]:
    """The median, a centre and a size for each row of `columns`, whose blanks are ignored."""
    known = ~np.isnan(columns)
    medians = _medians(columns)
    gaps = np.abs(columns - medians[:, None])
    varies = (gaps > 0).any(axis=1)
    if robust:
        centres, sizes = medians, _medians(np.where(gaps > 0, gaps, np.nan))
    else:
        counts = np.maximum(known.sum(axis=1), 1)
        centres = np.where(known, columns, 0).sum(axis=1) / counts
        sizes = np.sqrt((np.where(known, columns - centres[:, None], 0) ** 2).sum(axis=1) / counts)
    flat_sizes = np.where(medians == 0, 1.0, np.abs(medians))
    return medians, np.where(varies, centres, medians), np.where(varies, sizes, flat_sizes)


def _medians(columns: Array) -> Array:
    """Several times quicker than `np.nanmedian`. A row of blanks has the median 0."""
    ranked, rows = np.sort(columns, axis=1), np.arange(len(columns))
    counts = np.count_nonzero(~np.isnan(ranked), axis=1)
    return np.where(counts > 0, (ranked[rows, (counts - 1) // 2] + ranked[rows, counts // 2]) / 2, 0.0)
