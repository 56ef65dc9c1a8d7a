"""Each input's share of a correction: exact for our trees and for linear learners, and else from mixed rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse

from boostlab.aliases import Array, Table
from boostlab.boosting.background import Background
from boostlab.boosting.fitters import take
from boostlab.boosting.shapley import make_design, mixed_shares
from boostlab.boosting.stages import Expansion
from boostlab.features.lineage import Feature
from boostlab.learners.histogram import HistogramTree
from boostlab.protocols import Composite, Predictor

MIXED_CELLS = 2_000_000  # in one batch of mixed rows


@dataclass(frozen=True)
class Correction:
    """One target's stages on the raw scale, and the background rows against which they are explained."""

    expansion: Expansion
    inputs: Callable[[Table], Table]  # from rows of X to what the learners see
    features: Sequence[Feature]
    background: Background
    target: int

    def explained(self, X: Table, stages: Sequence[int], report: Callable[[float], None]) -> Iterator[Array]:
        """For each stage, the shift and then each column's share, by row. `report` hears what share is done."""
        kept = self.background
        totals, usual = (self.staged(self.inputs(rows), stages) for rows in (X, kept.X))
        columns, by_stage = self._shares(X, stages, report)
        for stage, shares, total, values in zip(stages, by_stage, totals, usual, strict=True):
            shift = kept.means.get((self.target, min(stage, len(self.expansion))), float(kept.weight @ values))
            parts = np.zeros((len(total), 1 + X.shape[1]))
            used = np.flatnonzero(shares.any(axis=0))  # of a wide table, often a few
            parts[:, 0], parts[:, 1 + columns[used]] = shift, _adding_up(shares[:, used], total - shift)
            yield parts

    def staged(self, inputs: Table, stages: Sequence[int]) -> Iterator[Array]:
        """Its value at each of the rising `stages`."""
        total = np.zeros(inputs.shape[0])
        for start, stop in pairwise([0, *stages]):
            self.expansion.add_to(total, inputs, start, stop)
            yield total.copy()

    def _shares(self, X: Table, stages: Sequence[int], report: Callable[[float], None]) -> tuple[Array, list[Array]]:
        """The columns of X that the learners draw on, and for each stage their shares by row."""
        seen, seen_background = self.inputs(X), self.inputs(self.background.X)
        ranking = np.argsort(next(self.staged(seen_background, stages[-1:])), kind="stable")
        is_numeric = isinstance(seen, np.ndarray) or sparse.issparse(seen)
        if not is_numeric or any(len(feature.sources) > 1 for feature in self.features):
            # A feature made from several columns has to be made anew from each mixed row.
            columns = np.unique([j for feature in self.features for j in feature.sources])
            players = np.full(X.shape[1], -1)
            players[columns] = np.arange(len(columns))
            game = _Game(X, self.background.X, self.background.weight, players, ranking)
            return columns, list(game.by_mixing(lambda rows: self.staged(self.inputs(rows), stages), report))
        sources = [feature.sources[0] if feature.sources else 0 for feature in self.features]
        columns, players = np.unique(sources, return_inverse=True)
        game = _Game(seen, seen_background, self.background.weight, players, ranking)
        gains, others = [], []
        for start, stop in pairwise([0, *stages]):
            terms = zip(self.expansion.learners[start:stop], self.expansion.steps[start:stop], strict=True)
            exact, left = game.exactly([part for term in terms for part in _parts(*term)])
            gains.append(exact)
            others.append(left)
        if any(others):
            gains = list(gains + game.by_mixing(lambda rows: (_sum(each, rows) for each in others), report))
        return columns, list(accumulate(gains))


@dataclass(frozen=True)
class _Game:
    X: Table
    background: Table
    weight: Array
    players: Array  # of each column
    ranking: Array  # the background rows, by their correction

    def exactly(self, terms: list[tuple[Predictor, float]]) -> tuple[Array, Expansion]:
        """The shares of the trees and the linear learners among these terms, and the terms that are neither."""
        shares = np.zeros((self.X.shape[0], self.players.max() + 1))
        trees: list[HistogramTree] = []
        steps, others, slopes = list[float](), Expansion(), np.zeros(len(self.players))
        for learner, step in terms:
            if isinstance(learner, HistogramTree):
                trees.append(learner)
                steps.append(step)
            elif (own := self._slopes(learner)) is not None:
                slopes += step * own
            else:
                others.append(learner, step, step)
        if trees:
            shares = HistogramTree.shares(trees, steps, self.X, self.background, self.weight, self.players)
        if slopes.any():
            by_player = sparse.csr_array((slopes, (np.arange(len(slopes)), self.players)))
            shares += self.X @ by_player - (self.weight @ self.background) @ by_player
        return shares, others

    def _slopes(self, learner: Predictor) -> Array | None:
        """A linear learner's coefficients. Some have `coef_` and a link, so their predictions must bear it out."""
        slopes = np.ravel(getattr(learner, "coef_", ()))
        if len(slopes) != len(self.players):
            return None
        rows = take(self.background, self.ranking[:: len(self.ranking) // 16 + 1])
        linear = rows @ slopes
        return slopes if np.ptp(np.ravel(learner.predict(rows)) - linear) <= 1e-9 * np.abs(linear).max() else None

    def by_mixing(self, staged: Callable[[Table], Iterator[Array]], report: Callable[[float], None]) -> Array:
        """The shares of each array that `staged` yields, by row and player."""
        n_rows, n_columns = self.X.shape
        design = make_design(int(self.players.max()) + 1, self.weight, self.ranking)
        size = max(1, MIXED_CELLS // (len(design.partner) * max(n_columns, 32)))
        batches = []
        for start in range(0, n_rows, size):
            report(start / n_rows)
            rows = take(self.X, np.arange(start, min(start + size, n_rows)))
            batches.append(list(mixed_shares(staged, rows, self.background, self.players, design)))
        return np.concatenate(batches, axis=1)


def _parts(learner: Predictor, step: float) -> Iterator[tuple[Predictor, float]]:
    if isinstance(learner, Composite):
        for part, factor in learner.parts():
            yield from _parts(part, step * factor)
    elif step:
        yield learner, step


def _sum(terms: Expansion, rows: Table) -> Array:
    total = np.zeros(rows.shape[0])
    terms.add_to(total, rows, 0, len(terms))
    return total


def _adding_up(shares: Array, total: Array) -> Array:
    """`shares`, moved in proportion to their sizes so that each row sums to `total`.

    They miss it only by the error of a sample: of the training rows, or of the orders in which the columns join.
    """
    sizes = np.abs(shares)
    size = sizes.sum(axis=1)
    gap = np.divide(total - shares.sum(axis=1), size, out=np.zeros(len(size)), where=size > 0)
    return shares + gap[:, None] * sizes
