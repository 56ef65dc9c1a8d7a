"""Quick looks, with no fit, for what a gain might rest on: a repeated label, a row number, or the passing of time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from boostlab.aliases import Array, ColumnName
from boostlab.boosting.splits import FEWEST_DATES, date_column, in_time_order
from boostlab.evaluation.folds import Folds
from boostlab.features.columns import column_kind, column_numbers, unplain_positions
from boostlab.features.evidence import Evidence, binned
from boostlab.features.identifiers import (
    is_named_as_label,
    is_named_as_time,
    name_words,
    neighbour_correlation,
    row_identifiers,
)

SHARE = 0.3  # a suspect could account for this much of the gain
FEWEST_LEVELS, FEWEST_NAMED_LEVELS = 8, 3  # with fewer, a column is taken for a category whose values all recur
REPEATS = 1.1  # rows for each value
MOST_COMBINED = 30
_DATE_PARTS = ("year", "quarter", "month", "week", "day", "hour")
_CYCLES = {"hour", "hr", "weekday", "dow", "month", "mnth", "season"}


@dataclass(frozen=True)
class Suspects:
    """Each method's result is worth a refit. The arrays have a row for each of `rows`, the tested rows in order."""

    folds: Folds
    rows: Array
    base: Array  # its predictions
    misses: Evidence  # the base's
    removed: Array  # for each target, the share of their variance that boosting removed

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.folds.sample.X, copy=False)

    @cached_property
    def kinds(self) -> dict[ColumnName, str]:
        others = {self.frame.columns[j]: column_kind(self.frame.iloc[:, j]) for j in unplain_positions(self.frame)}
        return dict.fromkeys(self.frame.columns, "number") | others

    @cached_property
    def numbers(self) -> dict[ColumnName, Array]:
        """Every column as floats, for all rows. Text is numbered in the order of its appearance."""
        numbers = {}
        for name, column in self.frame.items():
            if self.kinds[name] == "text":
                codes = pd.factorize(column)[0]
                numbers[name] = np.where(codes < 0, np.nan, codes)
            else:
                numbers[name] = column_numbers(column, self.kinds[name])
        return numbers

    @cached_property
    def identifiers(self) -> list[ColumnName]:
        misses = np.full((len(self.frame), self.base.shape[1]), np.nan)
        misses[self.rows] = self.misses.residuals  # a table may have been sorted by the base's error too
        return list(row_identifiers(self.frame, np.hstack([self.folds.sample.Y, misses])))

    def row_numbers(self) -> list[ColumnName]:
        """Ids along which the misses move, or y does: with the base, y's rank tells the miss."""
        found = []
        for name in self.identifiers:
            if self.kinds[name] == "number":
                along = self.folds.sample.Y[np.argsort(self.numbers[name])]
                if max(map(neighbour_correlation, along.T)) > 0.5 or self._share_along(self.numbers[name]):
                    found.append(name)
        return found

    @cached_property
    def _repeated(self) -> dict[ColumnName, Array]:
        """Codes for each column whose values repeat. Blanks are one value."""
        codes = {name: pd.factorize(values, use_na_sentinel=False)[0] for name, values in self.numbers.items()}
        return {name: each for name, each in codes.items() if 1 < each.max() + 1 <= len(each) / REPEATS}

    def labels(self) -> list[tuple[list[ColumnName], Array]]:
        """Columns that mark out groups of rows that the base misses alike, with their codes, likeliest first."""
        shares = {}
        for name, codes in self._repeated.items():
            is_name = is_named_as_label(name) or self.kinds[name] == "date"
            n_levels = codes.max() + 1
            is_cycle = n_levels <= 24 and _CYCLES & set(name_words(name))
            if n_levels < (FEWEST_NAMED_LEVELS if is_name else FEWEST_LEVELS) or is_cycle:
                continue
            share, is_label = self._share_by(codes), is_name or self.kinds[name] == "text"
            if share and (is_label or not self._is_smooth(self.numbers[name], share)):
                shares[name] = share * (1.2 if is_label else 1)  # 'specimen' says more than its mass
        return [([name], self._repeated[name]) for name in sorted(shares, key=shares.__getitem__, reverse=True)]

    def combination(self) -> tuple[list[ColumnName], Array] | None:
        """Coarse columns that together mark out such groups, as a recipe's ingredients do. One may be left out."""
        names = list(self._repeated)
        if not 2 <= len(names) <= MOST_COMBINED:
            return None
        keys = np.random.default_rng(0).integers(2**62, size=len(names))
        hashes = {name: self._repeated[name] * key for name, key in zip(names, keys, strict=True)}
        whole, best, found = sum(hashes.values()), 0.0, None
        for left_out in [[], *([name] for name in names if len(names) > 2)]:
            codes = pd.factorize(whole - sum(hashes[name] for name in left_out))[0]
            used = [name for name in names if name not in left_out]
            n_possible = np.prod([self._repeated[name].max() + 1.0 for name in used])
            if 20 <= codes.max() + 1 <= min(len(codes) / REPEATS, n_possible / 1.5):  # a full grid has no new cells
                share = self._share_by(codes)
                best, found = (share, (used, codes)) if share > 1.1 * best else (best, found)
        return found

    def time(self) -> tuple[list[ColumnName], Array] | None:
        """Columns that tell the time, if the base's misses wander along it and the folds train on its future."""
        for names, times in self._clocks():
            units = in_time_order(times)
            sees_future = any(units[train].max() > units[test].min() for train, test in self.folds.pairs)
            if sees_future and units.max() + 1 >= FEWEST_DATES and self._share_along(times):
                return names, times
        return None

    def _clocks(self) -> Iterator[tuple[list[ColumnName], Array]]:
        if (date := date_column(self.frame)) is not None:
            yield [date], self.numbers[date]
            return
        numeric = {str(name).lower(): name for name, kind in self.kinds.items() if kind == "number"}
        parts = [numeric[part] for part in _DATE_PARTS if part in numeric]
        if len(parts) > 1 and ("year" in numeric or {"month", "day"} <= set(numeric)):
            yield parts, 400.0 ** -np.arange(len(parts)) @ np.array([self.numbers[name] for name in parts])
        yield from (([name], self.numbers[name]) for name in numeric.values() if self._is_clock(name))

    def follows_row_order(self) -> bool:
        """Whether neighbouring rows are missed alike, though the table is not sorted by any column."""
        likeness = max(map(neighbour_correlation, self.misses.residuals.T))
        if likeness < max(0.2, 3 / np.sqrt(len(self.rows))):
            return False
        others = [name for name in self.numbers if name not in self.identifiers and str(name).lower() != "year"]
        inputs = [self.numbers[name] for name in others]
        outputs = np.hstack([self.folds.sample.Y[self.rows], self.base, self.misses.residuals]).T
        return not any(map(_is_sorted, [*inputs, *outputs]))

    def _is_clock(self, name: ColumnName) -> bool:
        values = self.numbers[name]
        is_named = is_named_as_time(name)
        if name in self.identifiers or not (is_named or _is_sorted(values)):
            return False
        steps = np.diff(np.unique(values[~np.isnan(values)]))
        if len(steps) + 1 < FEWEST_DATES:
            return False
        counts_up = np.median(steps) == 1 and (len(steps) > 60 or "year" in name_words(name))
        if is_named:
            is_clock = _is_sorted(values) or counts_up or np.nanmin(values) > 1e8  # seconds since 1970
        else:
            is_clock = counts_up and name != "x"
        return bool(is_clock and len(self.numbers) > 1 and not self._is_experiments_own(name))

    def _is_experiments_own(self, name: ColumnName) -> bool:
        """Whether the base is a curve along the column, as a decay is along t. If it is flat, only the name tells."""
        along = self.base[np.argsort(self.numbers[name][self.rows], kind="stable")]
        if (along.std(axis=0) < 0.15 * self.folds.sample.Y.std(axis=0)).all():
            return {*_DATE_PARTS, "date", "timestamp", "epoch"}.isdisjoint(name_words(name))
        return bool(np.abs(np.diff(along, axis=0)).mean() < 0.2 * along.std(axis=0).mean())

    def _share_by(self, codes: Array) -> float:
        """As `_share`, but 0 if the folds already keep the rows of each code together."""
        share = self._share(codes[self.rows])
        recurs = (np.isin(codes[test], codes[train]).mean() > 0.1 for train, test in self.folds.pairs)
        return share if share and any(recurs) else 0.0

    def _share_along(self, values: Array) -> float:
        return max(self._share(binned(values[self.rows], n)) for n in (8, max(8, min(200, len(self.rows) // 6))))

    def _share(self, labels: Array) -> float:
        """The share of the misses' variance between the labels; 0 if within chance, or small beside the gain."""
        shares = self.misses.clearly_explained(labels, 2.5)
        return float(np.where(shares > SHARE * self.removed, shares, 0).max())

    def _is_smooth(self, values: Array, share: float) -> bool:
        """Whether close values are missed alike, as those of a quantity are and those of a label are not."""
        distinct, codes = np.unique(values[self.rows], return_inverse=True)
        if len(distinct) >= 24 and self.misses.explained(binned(values[self.rows], 6)).max() > 0.6 * share:
            return True
        likeness = max(map(neighbour_correlation, self.misses.means(codes, len(distinct)).T))
        return bool(likeness > max(0.5, 2 / np.sqrt(len(distinct))))


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool(steps.any() and not steps.min() < 0 < steps.max())
