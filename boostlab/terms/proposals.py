"""The most promising ways to lengthen a law by one term."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from boostlab.aliases import Array
from boostlab.formula.operations import Value
from boostlab.terms.dictionary import Dictionary
from boostlab.terms.fits import Fit, Fitter
from boostlab.terms.law import Law, Piece, Role, Scope, Term
from boostlab.terms.monomials import ONE, Monomial, power_of
from boostlab.terms.screening import Block, Linearised, Multiplied, Screened
from boostlab.terms.shapes import ADDED, FACTORS, ITSELF, LOCATED, LOCATED_FACTORS, MULTIPLE, POWER, Shape

_TERM = 2.0  # what any term costs
_WITHIN = 4.0  # and what more it costs to multiply a constant
_FROM_BLOCK = 8
_OF_ONE_SHAPE = 5
_OF_MONOMIALS = 8
_MOST_PARTS = 6
_PLAIN = 7.5  # the cost of a term such as exp(k*x), beyond that of its constants
_SCALE = Piece(MULTIPLE, ONE, (1.0,))


@dataclass(frozen=True)
class Proposal:
    score: float  # that its fit is expected to have
    left: float
    cost: float
    n_constants: int
    shape: Shape
    laws: Callable[[], list[Law]]
    is_due: bool = False  # a full fit, whatever its score
    is_simplest: bool = False  # among those that score as well


class Way(NamedTuple):
    """A place for a term with a coefficient."""

    scope: Scope
    values: Array  # the weighted change in the predictions for each unit of the term
    cost: float


@dataclass(frozen=True)
class Part:
    """A part of the law that a factor could multiply."""

    place: Scope | Term
    values: Array  # weighted, like the slopes
    slopes: Array
    cost: float
    has_scale: bool  # whether the constants can already change its size


class Proposer:
    """Screens the dictionary against one fit."""

    def __init__(self, fit: Fit, fitter: Fitter, dictionary: Dictionary, chance: Array) -> None:
        """`chance` is that with which each of the dictionary's rows was drawn."""
        self.fit, self.law, self.fitter, self.dictionary = fit, fit.law, fitter, dictionary
        objective, rows = fitter.rows.objective, dictionary.rows
        root_weight = objective.root_weight(fit.rate, smoothing=1.0)
        self.sample, self.root_weight = fitter.rows.take(rows), root_weight[rows] / np.sqrt(chance)
        residual = objective.y / objective.exposure - fit.rate
        self.linear = Linearised(self._linearise(self.law)[1], self.root_weight * residual[rows])
        self.signal = root_weight * residual
        self.few, self.more = dictionary.strongest(self.signal, root_weight * fit.rate)
        # Off the link's scale, a term can take new rows out of the loss's range.
        self.off_link = {"identity": 0.0, "log": 2.0, "logit": 5.0}[self.law.base.link]

    def proposals(self, max_terms: int) -> list[Proposal]:
        """The best first, with few of any one shape."""
        parts = list(self._parts())
        found: list[Proposal] = []
        if len(self.law.terms) < max_terms:
            found += [*self._added(parts), *self._varying()]
            found += self._pairs() if len(self.law.terms) + 2 <= max_terms else []
        else:
            parts = [part for part in parts if isinstance(part.place, Term)]
        found += self._factors(parts)
        return _varied(sorted(found, key=lambda proposal: proposal.score))

    def _linearise(self, law: Law) -> tuple[Array, Array]:
        curve = replace(self.sample.curve(law), root_weight=self.root_weight)
        values = np.array(law.values)
        return self.root_weight * curve.predict(values), curve.jacobian(values)

    def _parts(self) -> Iterator[Part]:
        added = [term for term in self.law.terms if term.scope is Role.ADDED]
        n_parts = len(self.law.base.parts)
        places: list[tuple[Scope | Term, float]] = [(Role.TIMES_BASE, 1.0)]
        places += [(Role.TIMES_ALL, 1.0)] if added else []
        places += [(i, 2 + 2 * np.log(n_parts)) for i in range(n_parts) if 1 < n_parts <= _MOST_PARTS]
        places += [(term, 1.0) for term in added if len(term.pieces) < 3]
        whole, jacobian = self._linearise(self.law)
        for place, cost in places:
            marked = self.law.times(place, (Piece(MULTIPLE, ONE, (np.nan,)),), 0)
            is_mark = np.isnan(marked.values)
            rest, slopes = self._linearise(marked.at(np.nan_to_num(marked.values)))
            values = whole - rest
            has_scale = np.linalg.norm(self.linear.beyond(values)) < 1e-6 * np.linalg.norm(values)
            if np.ptp(values / self.root_weight) > 1e-9 * np.abs(values / self.root_weight).max() or n_parts == 1:
                yield Part(place, values, jacobian - slopes[~is_mark], cost + self.off_link / 2, bool(has_scale))

    def _added(self, parts: Sequence[Part]) -> Iterator[Proposal]:
        """Terms with a coefficient: added, added on the link's scale, or in a factor (1 + term)."""
        main = self._main_ways()
        relative = [Way(part.place, part.values, part.cost + 1.5) for part in parts if not isinstance(part.place, Term)]
        dictionary = self.dictionary
        simple, common = ([ONE, *dictionary.atoms(self.more, dearest)] for dearest in (2.0, 4.5))
        carriers = [*product(main, common), *product(relative, simple)]
        yield from self._screen_added(dictionary.monomials(self.more), carriers)
        carriers = [*product(main, simple), *product(relative, [ONE])]
        shapes = dictionary.shapes(ADDED, self.few) + dictionary.located(LOCATED, self.few, self.signal)
        yield from self._screen_added(shapes, carriers)

    def _main_ways(self) -> list[Way]:
        ways = [Way(Role.ADDED, self.root_weight, self.off_link)]
        if self.fitter.rows.objective.has_link:
            rate = self.fit.rate[self.dictionary.rows]
            slope = rate * (1 - rate) if self.law.base.link == "logit" else rate
            ways.append(Way(Role.LINKED, self.root_weight * slope, 0.0))
        return ways

    def _pairs(self) -> Iterator[Proposal]:
        """Two plain terms at once. In a series, neither need be good without the other."""
        way, (block,) = self._main_ways()[-1], self.dictionary.monomials(self.more)
        left, coefficients = self.linear.add_pairs(block.rows[0] * way.values)
        each = _TERM + self.fitter.constant_cost + block.costs
        costs = np.where(np.tri(len(each), k=-1), each[:, None] + each, np.inf)
        ranking = self._ranking(left, costs)
        for i, j in zip(*np.unravel_index(np.argsort(ranking, axis=None)[: 3 * _FROM_BLOCK], left.shape), strict=True):
            if ranking[i, j] < np.inf:
                starts = {k: coefficients[k, other] / block.lengths[0, k] for k, other in ((j, i), (i, j))}
                pieces = [Piece(MULTIPLE, block.kinds[k][1], (start,)) for k, start in starts.items()]
                law = self.law.with_terms([*self.law.terms, *(Term(way.scope, (each,), _TERM) for each in pieces)])
                yield self._proposal(law, left[i, j], MULTIPLE)

    def _proposal(self, law: Law, left: float, shape: Shape, is_due: bool = False) -> Proposal:
        cost = self.fitter.cost(law) - self.fit.cost
        score, n_constants = self.fit.score + float(self._ranking(left, cost)), len(law.values) - len(self.law.values)
        return Proposal(score, left, cost, n_constants, shape, lambda: [law], is_due)

    def _ranking(self, left: Value, cost: Value) -> Array:
        """The expected change of score. On a sample of the rows, chance gains count for more."""
        return np.asarray(self.fitter.n_effective * np.log(left) + cost * np.sqrt(len(self.signal) / len(self.sample)))

    def _screen_added(self, blocks: Sequence[Block], carriers: Sequence[tuple[Way, Monomial]]) -> Iterator[Proposal]:
        rows = self.dictionary.rows
        values = np.array([way.values * each.values(rows) for way, each in carriers])
        lengths = np.linalg.norm(values, axis=1)
        costs = np.array([_TERM + way.cost + each.cost for way, each in carriers])

        def laws(piece: Piece, column: int, coefficient: float) -> list[Law]:
            (scope, _, cost), carrier = carriers[column]
            start = (coefficient / lengths[column],)
            if piece.shape is POWER and carrier.variables & piece.argument.variables:
                return []
            if piece.shape is not ITSELF:
                pieces: tuple[Piece, ...] = (Piece(MULTIPLE, carrier, start), piece)
            else:
                pieces = (Piece(MULTIPLE, carrier * piece.argument, start),)
            is_factor = scope not in (Role.ADDED, Role.LINKED)
            is_scale = len(pieces) == 1 and not pieces[0].argument.powers
            if is_factor and is_scale:
                pieces = (_SCALE,)
            term = Term(scope, pieces, _TERM + cost, is_factor and not is_scale)
            return [self.law.with_terms([*self.law.terms, term])]

        for block in blocks:
            yield from self._best(block, self.linear.add(block, values / lengths[:, None]), costs, 1, laws)

    def _factors(self, parts: Sequence[Part]) -> Iterator[Proposal]:
        if not parts:
            return
        dictionary = self.dictionary
        blocks = dictionary.monomials(self.more) + dictionary.shapes(FACTORS, self.few)
        blocks += dictionary.located(LOCATED_FACTORS, self.few, self.signal * self.fit.rate)
        regressions = [Multiplied(self.linear, part.values, part.slopes) for part in parts]
        for block in blocks:
            products = block.products()
            for part, regression in zip(parts, regressions, strict=True):
                screened, costs = regression.screen(block, products), np.array([_TERM + part.cost])
                yield from self._best(block, screened, costs, 0, partial(self._multiplied, part))

    def _multiplied(self, part: Part, piece: Piece, column: int, coefficient: float) -> list[Law]:
        if not piece.argument.powers or (isinstance(part.place, Term) and not part.place.has_room_for(piece)):
            return []
        choices = [(piece,)] if part.has_scale else [(piece,), (Piece(MULTIPLE, ONE, (coefficient,)), piece)]
        return [self.law.times(part.place, pieces, _TERM + part.cost) for pieces in choices]

    def _varying(self) -> Iterator[Proposal]:
        """Letting a constant deep within the base, such as a rate, depend on a column."""
        curve = replace(self.sample.curve(self.law), root_weight=self.root_weight)
        values = np.array(self.law.values)
        inner = [i for i in self.law.base.nonlinear if values[i]]
        ways = [
            Way(self.law.constants[i], values[i] * slope, _WITHIN + 2 * np.log(len(inner)) + self.off_link)
            for i, slope in zip(inner, curve.jacobian(values, np.array(inner, dtype=int)), strict=True)
            if slope.any()
        ]
        if ways:
            yield from self._screen_added(self.dictionary.monomials(self.more), [(way, ONE) for way in ways])
        for name, _, cost in ways:
            for column in self.few:
                if column.allows(0.5) and self.fit is self.fitter.base:
                    law = self.law.times(name, (Piece(POWER, power_of(column), (0.01,)),), _TERM + cost)
                    yield self._proposal(law, 1.0, POWER, is_due=True)

    def _best(
        self,
        block: Block,
        screened: Screened,
        costs: Array,
        n_coefficients: int,
        laws: Callable[[Piece, int, float], list[Law]],
    ) -> Iterator[Proposal]:
        """The best point of the best few pairs of a kind of shape and a carrier."""
        left = np.minimum.reduceat(screened.left, np.flatnonzero(np.diff(block.kind, prepend=-1)))
        costs = costs + block.costs[:, None]
        # One step from the base's constants may underrate a term, so the plainest get a full fit in any case.
        is_due = (costs <= _TERM + _PLAIN - 2 * (not len(block.starts))) & (self.fit is self.fitter.base)
        n_constants = n_coefficients + len(block.starts)
        costs += self.fitter.constant_cost * n_constants
        ranking = self._ranking(left, costs)
        count = min(ranking.size, _FROM_BLOCK * (5 if not len(block.starts) else 3 if n_constants == 1 else 1))
        chosen = [*np.argpartition(ranking, count - 1, axis=None)[:count], *np.flatnonzero(is_due), costs.argmin()]
        for at in zip(*np.unravel_index(np.unique(chosen), left.shape), strict=True):
            if left[at] <= 1:
                points, column = np.flatnonzero(block.kind == at[0]), at[1]
                point = points[screened.left[points, column].argmin()]
                piece = block.piece(point, screened.steps[point, column])
                make = partial(laws, piece, column, float(screened.coefficient[point, column]))
                score = self.fit.score + ranking[at]
                yield Proposal(score, left[at], costs[at], n_constants, piece.shape, make, is_due[at])


def _varied(proposals: Sequence[Proposal]) -> list[Proposal]:
    """Without repeats, and with few of one shape, unless they are simpler than all that come before."""
    kept: list[Proposal] = []
    counts: Counter[tuple[Shape, int]] = Counter()
    cheapest = np.inf
    for proposal in proposals:
        # A shape with a guard may yet be refused, so it cannot stand in for another.
        alike = (other for other in kept if other.shape is proposal.shape or other.shape.guard == "1")
        has_room = counts[proposal.shape, proposal.n_constants] < (
            _OF_MONOMIALS if proposal.shape in (ITSELF, MULTIPLE) else _OF_ONE_SHAPE
        )
        if proposal.cost < cheapest:
            kept.append(replace(proposal, is_simplest=True))
        elif proposal.is_due or (has_room and all(abs(proposal.left / other.left - 1) > 1e-6 for other in alike)):
            kept.append(proposal)
        else:
            continue
        counts[proposal.shape, proposal.n_constants] += 1
        cheapest = min(cheapest, proposal.cost)
    return kept
