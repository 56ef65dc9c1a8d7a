"""Boosted trees in growing batches, and the path that stages take on held-out rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from boostlab.aliases import Array, Rows
from boostlab.boosting.stages import Expansion, Recipe, boost
from boostlab.jobs import pulse
from boostlab.learners.histogram import HistogramTree
from boostlab.loss.base import Loss
from boostlab.loss.line_search import LineSearch
from boostlab.loss.links import IDENTITY, LOG
from boostlab.loss.sums import mean
from boostlab.protocols import Predictor

PATIENCE = 3


@dataclass(frozen=True)
class Target:
    """What a correction is to learn: it is added to `start`, and scored against `y` by `loss`."""

    loss: Loss
    y: Array
    start: Array
    weight: Array | None = None

    @classmethod
    def of_residuals(cls, loss: Loss, residuals: Array, weight: Array | None = None) -> Self:
        return cls(loss, np.ascontiguousarray(residuals, dtype=float), np.zeros(len(residuals)), weight)

    @property
    def has_link(self) -> bool:
        return self.loss.link is not IDENTITY

    def take(self, rows: Rows) -> "Target":
        weight = None if self.weight is None else self.weight[rows] / self.weight[rows].mean()
        return Target(self.loss, self.y[rows], self.start[rows], weight)

    def best_constant(self, correction: Array | float = 0.0) -> float:
        """The best number to add to `correction`."""
        raw = self.start + correction
        if self.has_link:
            return self.loss.best_coefficient(self.y, raw, np.ones(len(raw)), self.weight, 0.0)
        return self.loss.best_constant(self.y - raw, self.weight)

    def dispersion(self, correction: Array) -> float:
        """The variance of y, over that which a loss with a link assumes."""
        raw = self.start + correction
        squares = mean(self.loss.pseudo_residual(self.y, raw) ** 2, self.weight)
        return squares / mean(self.loss.curvature(self.y, raw), self.weight) or 1.0

    def as_ratios(self, offset: float) -> "Target":
        """Under a log link, the same loss as of observed over expected, weighted by what each row can tell.

        A tree grown on these chooses its splits by Newton's gain, and not by the largest counts.
        """
        raw = self.start + offset
        weight = self.loss.curvature(self.y, raw) * (1.0 if self.weight is None else self.weight)
        return Target(self.loss, self.y / LOG.inverse(raw), np.full(len(raw), -offset), weight / weight.mean())

    def best_stage(self, path: Array) -> int:
        """The row of `path` that has the lowest loss."""
        loss = self.loss.fixed_at(self.y, self.start + path[-1], self.weight)
        return int(np.argmin([loss.mean(self.y, self.start + each, self.weight) for each in path]))


@dataclass(frozen=True)
class Batch:
    """Consecutive trees, shown as one stage."""

    trees: Expansion
    offset: float

    def predict(self, X: Array) -> Array:
        out = np.full(len(X), self.offset)
        self.trees.add_to(out, X, 0, len(self.trees))
        return out

    def parts(self) -> Iterable[tuple[Predictor, float]]:
        return zip(self.trees.learners, self.trees.steps, strict=True)

    def gains(self) -> Array:
        """How much of what the trees add is owed to each column."""
        shares = [tree.feature_importances_ for tree in self.trees.learners if isinstance(tree, HistogramTree)]
        return np.array(self.trees.gains) @ shares


@dataclass(frozen=True)
class Booster:
    """Settings for boosted trees."""

    depth: int
    leaf_rows: int
    rate: float
    columns: float = 1.0
    subsample: float = 1.0
    n_batches: int = 25  # the nth ends at n² trees, so that early stages are small and late ones still show

    def fit(
        self, X: Array, target: Target, seed: int, signs: Array | None = None, seen: Array | None = None
    ) -> Iterator[Batch]:
        """Each batch is fitted when it is taken.

        `signs` has each column's monotone constraint, or 0. The trees split only the columns `seen`; None is all.
        """
        n_columns = X.shape[1]
        if seen is not None:
            X, signs = X[:, seen], None if signs is None else signs[seen]
        loss, offset = target.loss, target.best_constant()
        target = target.as_ratios(offset) if loss.link is LOG else target
        monotone = signs.tolist() if signs is not None and signs.any() else None
        leaf_rows = max(1, min(self.leaf_rows, len(X) // 10))
        tree = HistogramTree(self.depth, leaf_rows, max_features=self.columns, n_jobs=1, monotone=monotone)
        recipe = Recipe(loss, loss, LineSearch(), self.rate, self.subsample, rescale=True, is_monotone=bool(monotone))
        stages = boost(tree.prepare(X, target.weight), target.y, target.start + offset, target.weight, recipe, seed)
        for batch in range(self.n_batches):
            trees = Expansion()
            for stage in islice(stages, 2 * batch + 1):
                if seen is not None and isinstance(stage.learner, HistogramTree):
                    stage.learner.widen(seen, n_columns)
                trees.append(stage.learner, stage.step, stage.coef, stage.gain)
                pulse()
            yield Batch(trees, 0.0 if batch else offset)

    def cross_validate(self, X: Array, target: Target, folds: Array, seed: int) -> tuple[int, Array]:
        """The best number of batches, and each row's correction by so many that were fitted to the other folds."""
        tests, paths = [np.flatnonzero(folds == fold) for fold in np.unique(folds)], []
        for test in tests:
            train = np.delete(np.arange(len(X)), test)
            paths.append(held_out_path(self.fit(X[train], target.take(train), seed), X[test], target.take(test)))
        path = stack_paths(paths)[:, np.argsort(np.concatenate(tests))]
        best = target.best_stage(path)
        return best + 1, path[best]


def assign_folds(clusters: Array, n_folds: int, seed: int) -> Array:
    """A fold for each row, at random, and the same for all rows of a cluster."""
    labels = np.unique(clusters, return_inverse=True)[1]
    return np.asarray(np.random.default_rng(seed).permutation(labels.max() + 1)[labels] % n_folds)


def held_out_path(stages: Iterable[Predictor], X: Array, target: Target) -> Array:
    """The sum so far after each stage, a row for each. `target` only says when more stages would be wasted."""
    path, losses, total = [], [], np.zeros(len(X))
    loss = target.loss.fixed_at(target.y, target.start, target.weight)
    for stage in stages:
        total = total + stage.predict(X)
        path.append(total)
        losses.append(loss.mean(target.y, target.start + total, target.weight))
        if len(losses) - np.argmin(losses) > PATIENCE + 1:
            break
    return np.array(path)


def stack_paths(paths: list[Array]) -> Array:
    """The folds' paths side by side. One that stopped early keeps its last prediction."""
    steps = np.arange(max(map(len, paths)))
    return np.hstack([path[np.minimum(steps, len(path) - 1)] for path in paths])
