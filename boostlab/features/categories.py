"""Text as numbers: an indicator for each value, or, where there are many, what the base misses in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from boostlab.aliases import Array
from boostlab.features.columns import factorize_labels
from boostlab.features.evidence import N_FOLDS, Evidence
from boostlab.features.lineage import Feature

MAX_INDICATORS = {"trees": 12, "numbers": 100}
COMMON_SHARE, COMMON_ROWS = 0.02, 30  # a value with both can also show a slope of its own


@dataclass(frozen=True)
class Categories:
    """The encoding of one text column. A value unseen in training gets no indicator, and the average effect."""

    levels: pd.Index
    effects: Array  # a row for each level, and a column for each target, or no column
    marked: Array  # the levels that have an indicator

    @property
    def kinds(self) -> list[str]:
        return ["effect"] * self.effects.shape[1] + ["indicator"] * len(self.marked)

    def encode(self, column: pd.Series) -> Array:
        codes, labels = factorize_labels(column)
        known = np.append(self.levels.get_indexer(labels), -1)[codes]
        effects = np.vstack([self.effects, np.zeros(self.effects.shape[1])])[known]
        effects[codes < 0] = np.nan
        return np.hstack([effects, known[:, None] == self.marked])

    def derive(self, source: Feature) -> list[Feature]:
        effects = []
        for j, values in enumerate(self.effects.T):
            name = source.name + (f" (target {j + 1})" if self.effects.shape[1] > 1 else "")
            levels = dict(zip(self.levels, values, strict=True))
            effects.append(Feature(name, source.sources, "category", levels=levels, rises=False))
        return effects + [source.indicator(level) for level in self.levels[self.marked]]


def fit_categories(
    column: pd.Series, use: str, evidence: Evidence | None, others: Callable[[], Sequence[Array]]
) -> tuple[Categories, Array]:
    """The encoding, and its effect columns for the training rows, none of which draws on its own fold.

    `others` gives the table's other columns as labels.
    """
    codes, levels = factorize_labels(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    no_effects, no_columns = np.zeros((len(levels), 0)), np.zeros((len(codes), 0))
    if len(levels) <= MAX_INDICATORS[use]:
        return Categories(levels, no_effects, np.arange(len(levels))), no_columns
    if evidence is None:  # a value seen once, such as a row's name, says nothing of other rows
        commonest = np.argsort(-counts, kind="stable")[: np.clip(np.sum(counts > 1), 1, MAX_INDICATORS["numbers"])]
        return Categories(levels, no_effects, commonest), no_columns
    evidence = evidence.net_of(others(), codes + 1)
    filled = np.flatnonzero(codes >= 0)
    out_of_fold = np.full(evidence.residuals.shape, np.nan)
    effects, out_of_fold[filled] = _effects(codes[filled], len(levels), evidence.take(filled))
    common = np.flatnonzero(counts >= max(COMMON_SHARE * len(codes), COMMON_ROWS))
    return Categories(levels, effects, common), out_of_fold


def _effects(codes: Array, n_levels: int, evidence: Evidence) -> tuple[Array, Array]:
    """Each level's shrunken mean residual, and for each row the same from the other folds."""
    cells = codes * N_FOLDS + evidence.folds
    totals, weights = (each.reshape(n_levels, N_FOLDS, -1) for each in evidence.sums(cells, n_levels * N_FOLDS))
    total, weight = totals.sum(axis=1, keepdims=True), weights.sum(axis=1, keepdims=True)
    prior = _prior_weight(totals, weights, evidence)
    others = (total - totals) / (weight - weights + prior)
    return (total / (weight + prior))[:, 0], others[codes, evidence.folds]


def _prior_weight(totals: Array, weights: Array, evidence: Evidence) -> Array:
    """How many rows' worth of no effect to add to each level: the noise's variance over the effects'.

    The effects' variance is the covariance of a level's rows in different folds, so what the rows of one group or one
    stretch of time share counts as noise. Where there is none the weight is infinite, and every effect is 0.
    """
    weight = weights.sum(axis=1)
    share = 1 / np.maximum(weight, 1e-12)  # or else the largest level alone would decide
    products = (share * (totals.sum(axis=1) ** 2 - (totals**2).sum(axis=1))).sum(axis=0)
    pairs = (share * (weight**2 - (weights**2).sum(axis=1))).sum(axis=0)
    between = np.where(pairs > 1e-6, products / np.maximum(pairs, 1e-6), 0)
    noise = np.maximum(evidence.variance - between, 1e-3 * between)
    return np.asarray(np.divide(noise, between, out=np.full(len(noise), np.inf), where=between > 0))
