"""Text as numbers: an indicator for each value, or, where there are many, what the base misses in each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from boostlab.aliases import Array
from boostlab.features.columns import factorize_labels
from boostlab.features.evidence import N_FOLDS, Evidence
from boostlab.features.lineage import Feature

MAX_INDICATORS = {"trees": 12, "numbers": 100}
MOST_SLOPES = 3


@dataclass(frozen=True)
class Categories:
    """The encoding of one text column. A value unseen in training gets no indicator, and the average effect."""

    levels: pd.Index
    effects: Array  # a row for each level, and a column for each target's mean and slopes, or no column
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
            name = source.name + (f" (effect {j + 1})" if j else "")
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
    factors, filled = others(), np.flatnonzero(codes >= 0)
    evidence, known = evidence.net_of(factors, codes + 1).take(filled), codes[filled]
    blocks = [_effects(known, len(levels), evidence)]
    left = replace(evidence, residuals=evidence.residuals - blocks[0][1])
    blocks += [_effects(known, len(levels), each) for each in _own_slopes(known, [x[filled] for x in factors], left)]
    effects, values = (np.hstack(each) for each in zip(*blocks, strict=True))
    out_of_fold = np.full((len(codes), effects.shape[1]), np.nan)
    out_of_fold[filled] = values
    return Categories(levels, effects, np.zeros(0, dtype=int)), out_of_fold


def _own_slopes(codes: Array, columns: list[Array], evidence: Evidence) -> list[Evidence]:
    """For the columns along which the levels' slopes clearly differ. A mean alone would hide that from a tree."""
    columns = [x for x in columns if np.ptp(x)]
    shares = np.array([evidence.slopes(x).clearly_explained(codes, 5).max() for x in columns])
    return [evidence.slopes(columns[j]) for j in np.argsort(-shares)[:MOST_SLOPES] if shares[j] > 0]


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
