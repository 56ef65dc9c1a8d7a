"""Putting rows into bins, and what was observed and expected in each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import betaincinv, gammaincinv

from boostlab.drawing.axes import category_axis, column_axis, limits
from boostlab.drawing.scene import Array, Axis
from boostlab.features.columns import column_kind

MAX_LEVELS = 12
CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2
_EDGE_SAMPLE = 4000
_FEW_EVENTS = 10


@dataclass(frozen=True)
class Bins:
    """Each row's bin. A row that is in none has the code `count`."""

    codes: Array
    count: int

    @classmethod
    def of_equal_size(cls, values: Array, count: int, tie: float = 0.0) -> Self:
        """Values that differ by less than the share `tie` stay together."""
        sample = np.sort(values[:: len(values) // _EDGE_SAMPLE + 1])
        sample, codes = sample[~np.isnan(sample)], np.zeros(len(values), dtype=np.uint8)
        for edge in sample[np.arange(1, count) * len(sample) // count - 1] if len(sample) else ():
            codes += values > edge + tie * abs(edge)
        return cls(np.where(np.isnan(values), count, codes.astype(np.intp)), count)

    def sums(self, values: Array) -> Array:
        return np.bincount(self.codes, values, self.count + 1)[:-1]

    def means(self, values: Array, weight: Array) -> Array:
        """NaN for an empty bin."""
        return _ratio(self.sums(weight * values), self.sums(weight))


def along_column(column: pd.Series, label: str, count: int) -> tuple[Bins, Array, Axis]:
    """Bins of a column of numbers, dates or text, each bin's position, and the axis."""
    if column_kind(column) == "text":
        return _by_level(column, label)
    x, axis = column_axis(column, label)
    distinct = np.unique(x[~np.isnan(x)])
    is_discrete = 0 < len(distinct) <= MAX_LEVELS
    bins = Bins(np.searchsorted(distinct, x), len(distinct)) if is_discrete else Bins.of_equal_size(x, count)
    places = bins.means(x, np.ones(len(x)))
    return bins, places, axis if axis.ticks else Axis(label, limits(places, robust=False))


def _by_level(column: pd.Series, label: str) -> tuple[Bins, Array, Axis]:
    """A bin for each of the commonest levels, and one for the rest."""
    labels = column.astype(object).fillna("blank").map(str)
    common = labels.value_counts().index
    names = sorted(common if len(common) <= MAX_LEVELS else common[: MAX_LEVELS - 1])
    codes = pd.Index(names).get_indexer(labels)
    if len(names) < len(common):
        names.append(f"{len(common) - len(names):,} others")
    return Bins(codes % len(names), len(names)), np.arange(float(len(names))), category_axis(label, names)


@dataclass(frozen=True)
class Outcomes:
    """Rows of counts, amounts or yes and no. A bin's rate is its weighted total over its weighted exposure."""

    y: Array
    base: Array
    weight: Array
    exposure: Array
    is_share: bool  # whether y lies from 0 to 1

    def rates(self, bins: Bins, *values: Array) -> Array:
        """A row of rates for each of `values`."""
        size = bins.sums(self.weight * self.exposure)
        return np.array([_ratio(bins.sums(self.weight * each), size) for each in values])

    def observed(self, bins: Bins) -> tuple[Array, Array, Array]:
        """Each bin's rate, and the ends of its confidence interval.

        These are Garwood's interval for a count and Clopper and Pearson's for a share, at the number of events
        that would give the scatter seen about the base. So they allow for weights, amounts and overdispersion.
        """
        size = bins.sums(self.weight * self.exposure)
        rate = _ratio(bins.sums(self.weight * self.y), size)
        unit = self._event_size(bins, rate, size)
        events, trials = rate * size / unit, size / unit
        if self.is_share:
            misses = trials - events
            low, high = betaincinv(events, misses + 1, _TAIL), betaincinv(events + 1, misses, 1 - _TAIL)
            return rate, np.where(rate == 0, 0, low), np.where(rate == 1, 1, high)
        low, high = _ratio(gammaincinv(events, _TAIL), trials), _ratio(gammaincinv(events + 1, 1 - _TAIL), trials)
        return rate, np.where(rate == 0, 0, low), high

    def _event_size(self, bins: Bins, rate: Array, size: Array) -> Array:
        """The variance of each bin's total, over the variance that it would have if it counted single events."""
        offset = np.append(rate - _ratio(bins.sums(self.weight * self.base), size), 0)[bins.codes]
        scatter = bins.sums((self.weight * (self.y - self.base - offset * self.exposure)) ** 2)
        counting = size * rate * (1 - rate if self.is_share else 1)
        is_known = (counting > 0) & (scatter > 0)
        pooled = scatter[is_known].sum() / counting[is_known].sum() if is_known.any() else self.weight.mean()
        # A bin with few events can look steadier than it is, so it is taken to be no steadier than all together.
        least = np.where(counting < _FEW_EVENTS * pooled, pooled, 0)
        return np.where(is_known, np.fmax(_ratio(scatter, counting), least), pooled)


def _ratio(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.full(len(below), np.nan), where=below > 0)
