"""The paired test: is one model's held-out loss lower than another's by more than chance?"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from boostlab.aliases import Array
from boostlab.evaluation.folds import Folds

CONFIDENCE = 0.95
ROUNDING = 1e-14  # errors this small beside y are the arithmetic's, not the model's


@dataclass(frozen=True)
class Gain:
    """The share of the base's loss that boosting removed, with its confidence interval."""

    value: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "no clear gain"

    def sentence(self, measure: str) -> str:
        """
        >>> Gain(0.31, 0.24, 0.37).sentence("error")
        'Boosting cut the error by 31% (24% to 37%).'
        """
        value, low, high = map(_percent, (self.value, self.low, self.high))
        if self.verdict == "better":
            return f"Boosting cut the {measure} by {value} ({low} to {high})."
        if self.verdict == "worse" and self.value < -100:
            return f"Boosting raised the {measure} more than a hundredfold: keep the base."
        if self.verdict == "worse":
            return f"Boosting raised the {measure} by {value} ({high} to {low}): keep the base."
        if self.low == self.high:
            return f"No clear gain: boosting left the {measure} as it was."
        if self.low < -100:
            return "No clear gain: there are too few independent rows to tell."
        return f"No clear gain: the {measure} with boosting is between {high} lower and {low} higher than the base's."

    def clause(self, measure: str) -> str:
        """The same, as part of a longer sentence.

        >>> Gain(-0.02, -0.1, 0.05).clause("error")
        'there is no clear gain (the error is 2% higher)'
        """
        value = _percent(self.value)
        if self.verdict == "better":
            return f"boosting cuts the {measure} by {value}"
        change = f"{value} {'lower' if self.value > 0 else 'higher'}" if abs(self.value) > 5e-4 else "the same"
        change = "over a hundred times as large" if self.value < -100 else change
        return f"there is no {'gain' if self.verdict == 'worse' else 'clear gain'} (the {measure} is {change})"


def paired_gain(folds: Folds, base: Array, boosted: Array) -> Gain:
    """The gain, averaged over targets so that each counts alike.

    `base` and `boosted` hold losses: a row for each test row of each fold in turn, and a column per target.
    """
    weight = folds.sample.weight
    shares = [np.ones(len(test)) if weight is None else weight[test] for _, test in folds.pairs]
    share = np.concatenate([each / each.sum() for each in shares]) / len(shares)
    floor = np.maximum(1e-30 * (base + boosted).mean(axis=0), 1e-290)  # a perfect model must leave the ratio finite
    base, boosted = (share[:, None] * np.maximum(loss, floor) for loss in (base, boosted))
    ratios = boosted.sum(axis=0) / base.sum(axis=0)
    ratio = float(ratios.mean())
    if np.allclose(base, boosted, rtol=1e-9, atol=0):
        return Gain(0.0, 0.0, 0.0)
    # Each row's first-order influence on the logarithm of the ratio.
    influence = ((boosted - ratios * base) / base.sum(axis=0)).mean(axis=1) / ratio
    # Nadeau and Bengio's correction (2003): folds share training rows, so their errors are not independent.
    n_tested = len(np.unique(np.concatenate([test for _, test in folds.pairs])))
    overlap = 1 + n_tested / np.mean([len(train) for train, _ in folds.pairs])
    margin = np.sqrt(overlap) * _margin(influence, np.concatenate(folds.clusters()))
    if len(shares) > 3:  # folds that disagree more than their rows explain widen the interval
        margin = max(margin, _margin(influence, np.repeat(np.arange(len(shares)), list(map(len, shares)))))
    with np.errstate(over="ignore"):
        return Gain(1 - ratio, float(1 - ratio * np.exp(margin)), float(1 - ratio * np.exp(-margin)))


def _margin(influence: Array, labels: Array) -> float:
    """Half the width of a t interval in which each label is one observation."""
    totals = np.bincount(np.unique(labels, return_inverse=True)[1], influence)
    if len(totals) < 2:
        return np.inf
    variance = totals @ totals * len(totals) / (len(totals) - 1)
    return float(stdtrit(len(totals) - 1, (1 + CONFIDENCE) / 2) * np.sqrt(variance))


def _percent(fraction: float) -> str:
    size = abs(fraction)
    if 0.9995 <= size < 1:  # rounding would claim a perfect fit
        return "over 99.9%"
    return f"{size:.1%}" if size < 0.01 or 0.99 < size < 1 else f"{size:,.0%}"
