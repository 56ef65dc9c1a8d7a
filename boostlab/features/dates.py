"""Dates as numbers: the calendar parts that the span supports, and the time itself in a form safe on later rows."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
import pandas as pd

from boostlab.aliases import Array
from boostlab.features.columns import clock_seconds, column_numbers
from boostlab.features.evidence import Evidence
from boostlab.features.lineage import WEEKDAYS, Feature

DAY = 86_400
YEAR = 365.2425  # days
PERIODS = {"hour": 24.0, "weekday": 7.0, "time of year": YEAR}
WAVES = {"hour": 4, "time of year": 2}  # for a learner that cannot split: this many pairs of sine and cosine
STRETCHES, FEWEST_STRETCHES = 60, 8


@dataclass(frozen=True)
class Dates:
    """The encoding of one date column.

    Calendar parts come first, so that they win a tree's ties with the time: they hold on later rows, and it does not.
    """

    parts: tuple[str, ...]
    as_waves: bool
    zone: tzinfo | None
    first: float
    last: float
    stand_in: float  # the time that rows after `last` are given

    @property
    def kinds(self) -> list[str]:
        n_columns = sum(_expanded(part, np.zeros(1), self.as_waves).shape[1] for part in self.parts)
        return ["indicator" if self.as_waves else "calendar"] * n_columns + ["number"]

    def encode(self, column: pd.Series) -> Array:
        seconds = column_numbers(column, "date")
        days = clock_seconds(column, seconds, self.zone) / DAY if self.parts else seconds
        parts = [_expanded(part, _part(part, days), self.as_waves) for part in self.parts]
        return np.column_stack([*parts, np.where(seconds > self.last, self.stand_in, np.maximum(seconds, self.first))])

    def derive(self, source: Feature) -> list[Feature]:
        features = []
        for part in self.parts:
            if not self.as_waves:
                features.append(Feature(f"{source.name} ({part})", source.sources, part, rises=False))
            elif part == "weekday":
                features += [source.indicator(day) for day in WEEKDAYS]
            else:
                waves = [f"{wave} {k + 1}" for wave in ("sine", "cosine") for k in range(WAVES[part])]
                features += [Feature(f"{source.name} ({part}, {wave})", source.sources, rises=False) for wave in waves]
        return [*features, Feature(source.name, source.sources, "date")]


def fit_dates(column: pd.Series, use: str, evidence: Evidence | None) -> Dates:
    seconds, zone = column_numbers(column, "date"), getattr(column.dtype, "tz", None)
    known = np.flatnonzero(~np.isnan(seconds))
    if not known.size:
        return Dates((), False, zone, 0.0, 0.0, 0.0)
    days = clock_seconds(column, seconds, zone)[known] / DAY
    seconds, evidence = seconds[known], evidence and evidence.take(known)
    parts = _supported_parts(days, evidence)
    return Dates(parts, use != "trees", zone, seconds.min(), seconds.max(), _stand_in(seconds, evidence))


def _part(part: str, days: Array) -> Array:
    """Hours from midnight, days from Monday, or days from 1 January."""
    if part == "hour":
        return np.asarray(np.round(days % 1 * DAY) / 3600)
    if part == "weekday":
        return np.asarray((np.floor(days) + 3) % 7)  # 1970 began on a Thursday
    dates = np.floor(days).astype("timedelta64[D]") + np.datetime64(0, "D")
    return np.asarray((dates - dates.astype("datetime64[Y]")) / np.timedelta64(1, "D"))


def _expanded(part: str, values: Array, as_waves: bool) -> Array:
    if not as_waves:
        return values[:, None]
    if part == "weekday":
        return np.asarray(values[:, None] == np.arange(7))
    angles = np.outer(np.nan_to_num(values), np.arange(1, WAVES[part] + 1)) * 2 * np.pi / PERIODS[part]
    return np.where(np.isnan(values)[:, None], 0, np.hstack([np.sin(angles), np.cos(angles)]))


def _supported_parts(days: Array, evidence: Evidence | None) -> tuple[str, ...]:
    """The parts that vary and whose cycle the rows cover. Any other would only be the time again."""
    distinct = np.unique(days)
    if len(distinct) < 2:
        return ()
    step = np.median(np.diff(distinct))
    span = np.ptp(distinct) + step
    supported = {
        "hour": span > 1.9,
        "weekday": span > 13.9 and step < 28,
        "time of year": span > 360 and step < 360 and (evidence is None or _years_agree(days, evidence)),
    }
    return tuple(part for part, holds in supported.items() if holds and np.ptp(_part(part, distinct)) > 0)


def _years_agree(days: Array, evidence: Evidence) -> bool:
    """False if the rows cover part of a second year, and the first foretells it worse than the average does."""
    fortnights = ((days - days.min()) * 26 // YEAR).astype(int)
    if fortnights.max() >= 2 * 26:
        return True
    first, second = evidence.means(fortnights, 2 * 26).reshape(2, 26, -1)
    both = ~np.isnan(first + second)[:, 0]
    first, second = first[both], second[both]
    return bool(both.sum() < 4 or (((first - second) ** 2).sum(axis=0) < (first**2 + second**2).sum(axis=0) / 2).any())


def _stand_in(seconds: Array, evidence: Evidence | None) -> float:
    """A training time at which the base missed by what it can be expected to miss from now on.

    A tree would hand every later row the chance errors of the last few training rows, and a curve would run away.
    After a trend or a step this time is a recent one. After mere wandering it is one at which the miss was average.
    """
    times, position = np.unique(seconds, return_inverse=True)
    n_stretches = min(STRETCHES, len(times), len(seconds) // 4)
    if evidence is None or n_stretches < FEWEST_STRETCHES:
        return float(times[round(0.95 * (len(times) - 1))])
    means = evidence.means(position * n_stretches // len(times), n_stretches)
    means = means / np.where(means.any(axis=0), np.abs(means).max(axis=0), 1)
    recent = means[-_best_memory(means) :]
    gaps = ((recent - recent.mean(axis=0)) ** 2).sum(axis=1)
    middle = n_stretches - 2 - np.argmin(np.convolve(gaps, np.ones(3), "valid")[::-1])
    return float(times[int((middle + 0.5) * len(times) / n_stretches)])


def _best_memory(means: Array) -> int:
    """How many of the latest stretches to average, judged by how well each choice would have foretold the past."""
    n = len(means)
    origins, ahead = np.arange(n // 4, n), np.arange(n // 4)
    targets = origins[:, None] + ahead
    totals = np.vstack([np.zeros(means.shape[1]), means.cumsum(axis=0)])

    def error(memory: int) -> float:
        starts = np.maximum(origins - memory, 0)
        forecasts = (totals[origins] - totals[starts]) / (origins - starts)[:, None]
        return float(((means[np.minimum(targets, n - 1)] - forecasts[:, None]) ** 2)[targets < n].sum())

    return min([n, *(memory for memory in (24, 12, 6, 3) if memory < n)], key=error)
