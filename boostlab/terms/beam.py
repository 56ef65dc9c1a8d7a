"""The search itself: lengthen the best few laws, shorten the best, and go round again."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable

import numpy as np

from boostlab.aliases import Array
from boostlab.terms.dictionary import Dictionary
from boostlab.terms.fits import Fit, Fitter
from boostlab.terms.law import Law
from boostlab.terms.proposals import Proposal, Proposer

MOST_EXPANSIONS = 14
_ALWAYS_FITTED = 4  # proposals for each law
_QUOTA = 8
_JUDGED_FIRST = 16  # of the first terms, for promise
_MARGIN = 8.0  # further proposals are fitted if their score may come this close to the best
_PATIENCE = 5  # expansions in a row that find nothing better


class Beam:
    def __init__(self, fitter: Fitter, dictionary: Dictionary, chance: Array, max_terms: int) -> None:
        self.fitter, self.dictionary, self.chance, self.max_terms = fitter, dictionary, chance, max_terms
        self.tried: dict[Hashable, Fit | None] = {fitter.base.law.key: fitter.base}
        self.best = fitter.base
        self.expanded: list[Fit] = []

    @property
    def fits(self) -> list[Fit]:
        """The best first. Of laws that are the same but for their spelling, only the simplest."""
        kept: list[Fit] = []
        for fit in sorted(filter(None, self.tried.values()), key=lambda fit: fit.score):
            if fit is self.fitter.base or not any(_is_same(fit, other) for other in kept[-12:]):
                kept.append(fit)
        return kept

    def search(self, is_promising: Callable[[Fit], bool], advance: Callable[[int], None]) -> list[Fit]:
        """It ends at once if no first term is promising. `advance` is called with 1 for each expansion, or with 0."""
        idle = 0
        while len(self.expanded) < MOST_EXPANSIONS and idle < _PATIENCE and (fit := self._next()):
            before = self.best
            self._expand(fit, advance)
            while self._shorten():
                pass
            idle = 0 if self.best.score < before.score - 1 else idle + 1
            advance(1)
            if fit is self.fitter.base and not any(map(is_promising, self.fits[:_JUDGED_FIRST])):
                break
        advance(MOST_EXPANSIONS - len(self.expanded))
        return self.fits

    def _next(self) -> Fit | None:
        """In turn the best law and the best short ones, as the best single term is often not one of the true two."""
        base = self.fitter.base
        if not self.expanded:
            return base if base.deviance > self.fitter.floor else None
        if self.best.deviance <= self.fitter.floor and len(self.best.law.terms) == 1:
            return None
        fresh = [
            fit for fit in self.fits if fit.score < base.score and not any(_is_same(fit, e) for e in self.expanded)
        ]
        if self.best in fresh:
            return self.best
        # A law is worth lengthening only while the result could be about as simple as the best.
        room = self.best.cost - self.fitter.constant_cost
        simpler = [fit for fit in fresh if fit.cost < room and len(fit.law.terms) < self.max_terms]
        parents = {law.key for law in self.best.law.shortened()}
        if fit := next((fit for fit in simpler if fit.law.key in parents), None):
            return fit
        shortest = [fit for fit in simpler if len(fit.law.terms) == 1]
        cheap = [fit for fit in shortest if len(fit.law.values) <= len(base.law.values) + 1]
        turn = [cheap, shortest, simpler][len(self.expanded) % 3]
        return next(iter(turn or shortest or simpler), None)

    def _expand(self, fit: Fit, advance: Callable[[int], None]) -> None:
        self.expanded.append(fit)
        proposals = Proposer(fit, self.fitter, self.dictionary, self.chance).proposals(self.max_terms)
        # More constants absorb more of the screen's own error, so each number of them has its own quota.
        n_fitted: Counter[int] = Counter()
        for proposal in proposals:
            if n_fitted.total() < _ALWAYS_FITTED or self._is_worth_a_fit(proposal, fit, n_fitted[proposal.n_constants]):
                n_fitted[proposal.n_constants] += self._fit(proposal.laws(), fit.rate)
                advance(0)

    def _is_worth_a_fit(self, proposal: Proposal, parent: Fit, n_like_it: int) -> bool:
        gain, best_gain = parent.score - proposal.score, parent.score - self.best.score
        if proposal.is_due or (proposal.is_simplest and gain > _MARGIN):
            return True
        if parent is self.fitter.base and gain > best_gain / 3 and n_like_it < _QUOTA * 3:
            return True
        return gain > min(best_gain - _MARGIN, 0.8 * best_gain) and n_like_it < _QUOTA

    def _shorten(self) -> bool:
        before = self.best
        self._fit(before.law.shortened() + before.law.simplified(), before.rate)
        return self.best is not before

    def _fit(self, laws: Iterable[Law], near: Array) -> int:
        fresh = [law for law in laws if law.key not in self.tried]
        for law in fresh:
            fit = self.tried[law.key] = self.fitter.fit(law, near)
            if fit and fit.score < self.best.score:
                self.best = fit
        return len(fresh)


def _is_same(fit: Fit, other: Fit) -> bool:
    if abs(fit.deviance - other.deviance) > 1e-4 * fit.deviance:
        return False
    return bool(np.linalg.norm(fit.rate - other.rate) <= 0.01 * fit.scatter)
