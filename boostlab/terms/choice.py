"""Choosing among the best laws on held-out rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boostlab.aliases import Array
from boostlab.evaluation.folds import Folds
from boostlab.terms.fits import Fit, Fitter, refit
from boostlab.terms.law import Law

MOST_FINALISTS = 14
_RIVALS = 5
_PROMISING = 0.7  # of its cost
_DOUBT = 2.0  # the χ² that one more term must bring beyond its cost


@dataclass(frozen=True, eq=False)
class Finalist:
    fit: Fit
    rate: Array  # for the test rows of each fold in turn, by constants that were fitted without them
    deviance: float


def finalists(fits: Sequence[Fit], base: Fit) -> list[Fit]:
    """The best laws, the best without each of its terms, and the best of each smaller size."""
    best = fits[0]
    fits = [fit for fit in fits if not _is_padded(fit.law, best.law)]
    parents = {law.key for law in best.law.shortened()}
    simpler, cost = [], best.cost
    for fit in fits:
        if fit.cost < cost - 3 and fit.score < base.score:
            simpler.append(fit)
            cost = fit.cost
    by_length = {len(fit.law.terms): fit for fit in reversed(fits)}
    shorter = [fit for fit in fits if fit.law.key in parents]
    chosen = [*fits[:_RIVALS], *shorter, *by_length.values(), *reversed(simpler)]
    return [fit for fit in dict.fromkeys(chosen) if fit is not base][: MOST_FINALISTS - 1]


def _is_padded(law: Law, best: Law) -> bool:
    """Whether it is the best law with something idle more. That always ties with the best, and says nothing."""
    if not best.terms or len(law.values) <= len(best.values):
        return False
    is_longer = set(best.key) < set(law.key) or any(each.key == best.key for each in law.simplified())
    return is_longer or law.columns > best.columns


class Judge:
    def __init__(self, fitter: Fitter, folds: Folds) -> None:
        self.fitter = fitter
        self.folds = [(fitter.rows.take(train), fitter.rows.take(test), train) for train, test in folds.pairs]
        self.tested = fitter.rows.take(folds.tested)
        self.clusters = np.unique(np.concatenate(folds.clusters()), return_inverse=True)[1]
        self.times = folds.splitter.units[folds.tested] if folds.splitter.kind == "ordered" else None

    def test(self, fit: Fit, advance: Callable[[int], None]) -> Finalist:
        rates = []
        for train, test, positions in self.folds:
            values = refit(train.curve(fit.law, fit.rate[positions]), train.objective, np.array(fit.law.values))
            rates.append(test.predict(fit.law.at(values)))
            advance(0)
        return self._finalist(fit, np.concatenate(rates))

    def is_promising(self, fit: Fit) -> bool:
        """Whether it comes near to earning its place with constants that have seen the test rows."""
        rival, base = (self._finalist(each, self.tested.predict(each.law)) for each in (fit, self.fitter.base))
        return self.evidence(rival, base) > _PROMISING * fit.cost

    def _finalist(self, fit: Fit, rate: Array) -> Finalist:
        return Finalist(fit, rate, float(np.nan_to_num(self.tested.deviance(rate).sum(), nan=np.inf, posinf=np.inf)))

    def mean_loss(self, finalist: Finalist) -> float:
        objective = self.tested.objective
        return float(objective.by_row(finalist.rate).sum() / objective.weight.sum())

    def choose(self, finalists: Sequence[Finalist]) -> Finalist:
        """From the simplest up, a law takes the lead only if its held-out gain pays for what more it says."""
        leader, *others = sorted(finalists, key=lambda finalist: finalist.fit.cost)
        for rival in others:
            n_more = max(len(rival.fit.law.terms) - len(leader.fit.law.terms), 0)
            if self.evidence(rival, leader) > rival.fit.cost - leader.fit.cost + _DOUBT * n_more:
                leader = rival
        return leader

    def evidence(self, rival: Finalist, leader: Finalist) -> float:
        """The rival's held-out gain as a χ², against the noise of the very rows and groups in which it gains."""
        gain = leader.deviance - rival.deviance
        if not gain > self.fitter.floor:
            return 0.0
        if gain == np.inf:
            return np.inf
        objective, loss = self.tested.objective, self.tested.objective.loss
        raw, other = (loss.raw(objective.expected(each.rate)) for each in (rival, leader))
        # The gain is a part that any change of this size brings, and a part that is linear in each row's noise.
        residual = objective.weight * loss.pseudo_residual(objective.y, raw)
        noise = np.bincount(self.clusters, residual * (raw - other)) * (
            2 if objective.has_link else loss.gradient_factor
        )
        sandwich = noise @ noise / (4 * max(gain - noise.sum(), gain / 4))
        pooled = self.tested.dispersion(rival.rate) * self._persistence(residual)
        dispersion = max(sandwich, pooled, self.fitter.floor / len(self.tested))
        changes = objective.weight * loss.curvature(objective.y, raw) * (raw - other) ** 2
        dof = self._degrees_of_freedom(rival.fit.law, changes)
        return float(dof * np.log1p(gain / dispersion / dof))

    def _degrees_of_freedom(self, law: Law, changes: Array) -> float:
        """As in Student's t: a change that rests on a few rows or groups measures its own noise poorly."""
        shares = np.bincount(self.clusters, changes / changes.max())
        # A new constant uses up one row in its fit, and another in the choice of its term.
        n_spare = len(self.fitter.rows) - 2 * len(law.values) + len(law.base_values)
        return float(max(min(len(shares) - 1, n_spare, 2 * shares.sum() ** 2 / (shares @ shares)), 1))

    def _persistence(self, residual: Array) -> float:
        """By how much the likeness of neighbours in time multiplies the variance of a slow change."""
        if self.times is None:
            return 1.0
        series = np.bincount(self.times, residual)
        correlation = np.clip(np.nan_to_num(series[1:] @ series[:-1] / (series @ series)), 0, 0.9)
        return float((1 + correlation) / (1 - correlation))
