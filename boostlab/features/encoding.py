"""Turning a table with text, dates and blanks into numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import infer_dtype
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from boostlab.aliases import TableLike
from boostlab.features.lineage import Feature, names_out

MAX_CELLS = 250_000_000  # 2 GB of float64
MAX_INDICATORS = {"trees": 12, "numbers": 100}
_NUMBERS = {"floating", "integer", "mixed-integer-float", "decimal", "boolean", "empty"}


def check_cells(n_rows: int, n_columns: int, what: str, alternative: str) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(
            f"{what} would make {n_rows:,} rows of {n_columns:,} features; "
            f"the limit is {MAX_CELLS:,} numbers. {alternative}"
        )


def column_kind(column: pd.Series) -> str:
    """One of "number", "date" and "text"."""
    if column.dtype.kind in "fiubm":
        return "number"
    inferred = "datetime" if column.dtype.kind == "M" else infer_dtype(column, skipna=True)
    if inferred in ("datetime", "datetime64", "date", "period"):
        return "date"
    if inferred == "complex":
        raise ValueError(f"Complex data not supported: column {column.name!r}.")
    return "number" if inferred in _NUMBERS else "text"


def column_numbers(column: pd.Series, kind: str) -> np.ndarray:
    """A number or date column as floats, with NaN for blanks. Dates and durations are in seconds."""
    try:
        if kind == "date":
            stamps = column.dt.to_timestamp() if isinstance(column.dtype, pd.PeriodDtype) else column
            column = pd.to_datetime(stamps, utc=True, format="ISO8601") - pd.Timestamp(0, tz="UTC").as_unit("s")
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {column.name!r} should hold {kind}s, as it did in training: {error}") from None


def column_labels(column: pd.Series) -> np.ndarray:
    """A text column as strings, with None for blanks. A file may spell one category as 1, 1.0 or "1"."""
    codes, values = pd.factorize(column)
    labels = [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in values.tolist()]
    return np.array([*labels, None], dtype=object)[codes]


def as_frame(X: TableLike) -> pd.DataFrame:
    if sparse.issparse(X):
        check_cells(X.shape[0], X.shape[1], "The sparse transform", "Pass a learner object that takes sparse input.")
        X = X.toarray()
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False)


def is_plain(X: TableLike) -> bool:
    """Whether X holds only numpy numbers."""
    dtypes = set(X.dtypes) if isinstance(X, pd.DataFrame) else {getattr(X, "dtype", None)}
    return all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)


@dataclass(frozen=True)
class _Column:
    kind: str
    levels: pd.Index | None = None
    indicators: bool = False

    def encode(self, column: pd.Series) -> np.ndarray:
        if self.levels is None:
            return column_numbers(column, self.kind)[:, None]
        codes = self.levels.get_indexer(column_labels(column))[:, None]
        return codes == np.arange(len(self.levels)) if self.indicators else np.where(codes < 0, np.nan, codes)

    def derive(self, source: Feature) -> list[Feature]:
        if self.levels is None:
            return [replace(source, kind="date") if self.kind == "date" else source]
        if self.indicators:
            return [source.indicator(level) for level in self.levels]
        ranks = dict(zip(self.levels, range(len(self.levels)), strict=True))
        return [Feature(source.name, source.sources, "category", levels=ranks, rises=False)]

    @property
    def width(self) -> int:
        return len(self.levels) if self.levels is not None and self.indicators else 1


class TableEncoder(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):
    """Numbers for any learner. Text becomes indicators and dates become seconds; an unseen category is a blank.

    Parameters
    ----------
    use : {"numbers", "trees"}
        Trees get a text column with many values as one column of ranks. Others get its commonest values.
    fill : bool
        Put the median in blanks, and add a column that marks them.
    scale : bool
        Centre and scale number and date columns. For trees this is robust, and only protects them from float32.
    """

    def __init__(self, use: str = "numbers", fill: bool = True, scale: bool = True) -> None:
        self.use = use
        self.fill = fill
        self.scale = scale

    def fit(self, X: TableLike, y: TableLike | None = None) -> Self:
        self.fit_transform(X)
        return self

    def fit_transform(self, X: TableLike, y: TableLike | None = None) -> np.ndarray:
        frame = as_frame(X)
        self.n_features_in_, self.names_in_ = frame.shape[1], frame.columns
        self.plain_ = is_plain(frame)
        self.columns_ = [self._plan(column) for _, column in frame.items()]
        widths = [column.width for column in self.columns_]
        if not self.plain_:
            check_cells(len(frame), sum(widths), "Encoding the text columns", "Use a tree, or drop some of them.")
        source = np.repeat(np.arange(len(widths)), widths)
        measured = np.repeat([not column.indicators for column in self.columns_], widths)
        values = self._numbers(frame, source)
        self.blank_ = np.flatnonzero(np.isnan(values).any(axis=0)) if self.fill else np.zeros(0, dtype=int)
        self.fill_, self.centre_, self.size_ = np.zeros(len(source)), np.zeros(len(source)), np.ones(len(source))
        for j in np.flatnonzero(measured) if self.fill or self.scale else ():
            self.fill_[j], self.centre_[j], self.size_[j] = self._statistics(values[:, j])
        self.source_ = np.concatenate([source, source[self.blank_]])
        self.measured_ = np.concatenate([measured, np.zeros(len(self.blank_), dtype=bool)])
        return self._finish(values)

    def transform(self, X: TableLike) -> np.ndarray:
        return self._finish(self._numbers(X, self.source_))

    def derive(self, inputs: Sequence[Feature]) -> list[Feature]:
        features = [each for plan, source in zip(self.columns_, inputs, strict=True) for each in plan.derive(source)]
        marks = [features[j].indicator("blank") for j in self.blank_]
        if self.scale:
            features = list(map(Feature.scaled, features, self.centre_, self.size_))
        return features + marks

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        return names_out(self, self.names_in_ if input_features is None else input_features)

    @property
    def origins_(self) -> sparse.csr_array:
        """For each output column, the share that comes from each input column."""
        n_out = len(self.source_)
        return sparse.csr_array((np.ones(n_out), (np.arange(n_out), self.source_)), (n_out, self.n_features_in_))

    def _plan(self, column: pd.Series) -> _Column:
        kind = column_kind(column)
        if kind != "text":
            return _Column(kind)
        counts = pd.Series(column_labels(column), dtype=object).value_counts(sort=False).sort_index()
        limit = MAX_INDICATORS[self.use]
        if len(counts) > limit and self.use == "trees":
            return _Column(kind, counts.index.astype(object))
        if len(counts) > limit:  # a value seen once, such as a row's name, says nothing of other rows
            counts = counts[counts > 1].nlargest(limit) if counts.max() > 1 else counts.iloc[:1]
        return _Column(kind, counts.index.astype(object), indicators=True)

    def _numbers(self, X: TableLike, source: np.ndarray) -> np.ndarray:
        if self.plain_ and not sparse.issparse(X) and is_plain(X):
            values = X.to_numpy(dtype=float) if isinstance(X, pd.DataFrame) else np.asarray(X, dtype=float)
        else:
            frame = as_frame(X)
            values = np.empty((len(frame), sum(column.width for column in self.columns_)), order="F")
            start = 0
            for plan, (_, column) in zip(self.columns_, frame.items(), strict=True):
                values[:, start : start + plan.width] = plan.encode(column)
                start += plan.width
        with np.errstate(all="ignore"):
            suspect = not np.isfinite(values.sum())
        if suspect and np.isinf(values).any():
            row, j = np.argwhere(np.isinf(values))[0]
            frame = as_frame(X)
            raise ValueError(
                f"The column {frame.columns[source[j]]!r} contains infinity in row {frame.index[row]}. "
                "Make it blank, or drop the row."
            )
        return values

    def _statistics(self, values: np.ndarray) -> tuple[float, float, float]:
        known = values[~np.isnan(values)]
        if not known.size:
            return 0.0, 0.0, 1.0
        median = float(np.median(known))
        gaps = np.abs(known - median)
        if not gaps.any():
            return median, median, abs(median) or 1.0
        if self.use == "trees":
            return median, median, float(np.median(gaps[gaps > 0]))
        return median, float(known.mean()), float(known.std())

    def _finish(self, values: np.ndarray) -> np.ndarray:
        marks = np.isnan(values[:, self.blank_])
        if self.fill:
            values = np.where(np.isnan(values), self.fill_, values)
        if self.scale:
            values = values - self.centre_
            values /= self.size_
        return np.hstack([values, marks]) if self.blank_.size else values
