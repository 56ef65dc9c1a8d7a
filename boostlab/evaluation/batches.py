"""Boosted trees in growing batches, and the path that stages take on held-out rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from boostlab.aliases import Array
from boostlab.boosting.stages import Expansion, Recipe, boost
from boostlab.evaluation.jobs import pulse
from boostlab.learners.histogram import HistogramTree
from boostlab.loss.base import Loss
from boostlab.loss.line_search import LineSearch
from boostlab.protocols import Fitter, Predictor

PATIENCE = 3


@dataclass(frozen=True)
class Batch:
    """Consecutive trees, shown as one stage."""

    trees: Expansion
    offset: float

    def predict(self, X: Array) -> Array:
        out = np.full(len(X), self.offset)
        self.trees.add_to(out, X, 0, len(self.trees))
        return out


@dataclass(frozen=True)
class Booster:
    """Settings for boosted trees."""

    depth: int
    leaf_rows: int
    rate: float
    columns: float = 1.0
    subsample: float = 1.0
    n_batches: int = 25  # the nth ends at n² trees, so that early stages are small and late ones still show

    def prepare(self, X: Array, weight: Array | None) -> Fitter:
        leaf_rows = max(1, min(self.leaf_rows, len(X) // 10))
        return HistogramTree(self.depth, leaf_rows, max_features=self.columns, n_jobs=1).prepare(X, weight)

    def batches(self, fitter: Fitter, loss: Loss, y: Array, weight: Array | None, seed: int) -> Iterator[Batch]:
        """Each is fitted when it is taken."""
        offset = loss.best_constant(y, weight)
        recipe = Recipe(loss, loss, LineSearch(), self.rate, self.subsample, rescale=True)
        stages = boost(fitter, y, np.full(len(y), offset), weight, recipe, seed)
        for batch in range(self.n_batches):
            trees = Expansion()
            for stage in islice(stages, 2 * batch + 1):
                trees.append(stage.learner, stage.step, stage.coef, stage.gain)
                pulse()
            yield Batch(trees, 0.0 if batch else offset)


def held_out_path(stages: Iterable[Predictor], X: Array, loss: Loss, y: Array) -> Array:
    """The sum so far after each stage, a row for each. `y` only says when more stages would be wasted."""
    path, losses, total = [], [], np.zeros(len(y))
    measure = loss.fixed_at(y, 0.0, None)
    for stage in stages:
        total = total + stage.predict(X)
        path.append(total)
        losses.append(measure.mean(y, total))
        if len(losses) - np.argmin(losses) > PATIENCE + 1:
            break
    return np.array(path)


def stack_paths(paths: list[Array]) -> Array:
    """The folds' paths side by side. One that stopped early keeps its last prediction."""
    steps = np.arange(max(map(len, paths)))
    return np.hstack([path[np.minimum(steps, len(path) - 1)] for path in paths])
