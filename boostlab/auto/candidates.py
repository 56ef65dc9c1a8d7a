"""The learners that `BoostedRegressorCV` tries. Each gives its correction as a series of stages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from boostlab.aliases import Array
from boostlab.auto.problem import Problem
from boostlab.boosting.stages import Expansion, Recipe, boost
from boostlab.evaluation.jobs import pulse
from boostlab.learners.histogram import HistogramTree
from boostlab.learners.process.model import fit_processes
from boostlab.learners.trend import Trend, fit_trends
from boostlab.loss.line_search import LineSearch
from boostlab.loss.residual import Huber, Pinball

PATIENCE = 3
PROCESS_COLUMNS = 32
PROCESS_ROWS = 200_000


@dataclass(frozen=True)
class Fit:
    """One target's stages, which may be fitted as they are taken. Each has a `predict`.

    A learner of the centre also gives the `spread` along which it can be moved to a quantile.
    """

    stages: Iterable[Any]
    spread: Any = None
    narrowing: float = 1.0  # its errors over those of the folds' fits, which had fewer rows


class Candidate:
    name: str
    prior = 0.08  # its share of the blend, before any evidence
    stops_early = False  # whether validation chooses the number of stages

    def fit(self, problem: Problem) -> Iterator[Fit]:
        """A fit for each target."""
        raise NotImplementedError

    def settings(self, n_stages: int) -> str:
        raise NotImplementedError


class Linear(Candidate):
    name = "ridge regression"
    prior = 0.04

    def fit(self, problem: Problem) -> Iterator[Fit]:
        level = Trend(np.zeros(problem.X.shape[1]), 1.0)
        return (Fit([trend], level) for trend in fit_trends(problem.X, problem.R.astype(float), problem.weight))

    def settings(self, n_stages: int) -> str:
        return "penalty by leave-one-out"


class Process(Candidate):
    name = "Gaussian process"
    prior = 0.8

    def fit(self, problem: Problem) -> Iterator[Fit]:
        rows: Any = slice(None)
        if len(problem.X) > PROCESS_ROWS:
            rows = np.random.default_rng(problem.seed).choice(len(problem.X), PROCESS_ROWS, replace=False)
        weight, groups = (None if each is None else each[rows] for each in (problem.weight, problem.groups))
        fits = fit_processes(
            problem.X[rows],
            problem.R[rows].astype(float),
            weight,
            columns=_useful_columns(problem),
            groups=groups,
            effort=problem.effort,
            held_out=problem.held_out,
            seed=problem.seed,
            pulse=pulse,
        )
        return (Fit(*each) for each in fits)

    def settings(self, n_stages: int) -> str:
        return "length scales and noise by marginal likelihood"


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
class Trees(Candidate):
    name: str
    depth: int
    leaf_rows: int
    columns: float
    rate: float
    subsample: float
    robust: bool  # Huber's loss in place of the squared or the absolute error
    batches: int = 25  # the nth ends at n² trees, so that early stages are small and late ones still show
    stops_early = True

    def fit(self, problem: Problem) -> Iterator[Fit]:
        leaf_rows = max(1, min(self.leaf_rows, len(problem.X) // 10))
        tree = HistogramTree(self.depth, leaf_rows, max_features=self.columns, n_jobs=1)
        fitter = tree.prepare(problem.X, problem.weight)
        return (Fit(self._batches(fitter, problem, problem.target(j))) for j in range(problem.R.shape[1]))

    def _batches(self, fitter: Any, problem: Problem, y: Array) -> Iterator[Batch]:
        is_quantile = type(problem.loss) is Pinball
        loss = Huber() if self.robust and not is_quantile else problem.loss
        offset = loss.best_constant(y, problem.weight)
        recipe = Recipe(loss, loss, LineSearch(), self.rate, self.subsample, rescale=True)
        stages = boost(fitter, y, np.full(len(y), offset), problem.weight, recipe, problem.seed)
        for batch in range(self.batches):
            trees = Expansion()
            for stage in islice(stages, 2 * batch + 1):
                trees.append(stage.learner, stage.step, stage.coef, stage.gain)
                pulse()
            yield Batch(trees, 0.0 if batch else offset)

    def settings(self, n_stages: int) -> str:
        return f"{n_stages**2} trees of depth {self.depth}, learning rate {self.rate}"


SHALLOW = Trees("shallow trees", depth=3, leaf_rows=5, columns=1.0, rate=0.08, subsample=0.7, robust=True)
DEEP = Trees("deep trees", depth=7, leaf_rows=8, columns=0.4, rate=0.05, subsample=1.0, robust=False)
CANDIDATES = [Process(), SHALLOW, DEEP, Linear()]


def _useful_columns(problem: Problem) -> Array:
    """Every column of a narrow table. Of a wide one, those of which a few boosted trees make the most use."""
    n_columns = problem.X.shape[1]
    if n_columns <= PROCESS_COLUMNS:
        return np.arange(n_columns)
    use = np.zeros(n_columns)
    for fit in replace(DEEP, depth=4, rate=0.15, robust=True).fit(problem):
        for batch in islice(fit.stages, 7):
            use += np.array(batch.trees.gains) @ [tree.feature_importances_ for tree in batch.trees.learners]
    return np.sort(np.argsort(-use, kind="stable")[:PROCESS_COLUMNS])


@dataclass(frozen=True)
class Trial:
    """One target's predictions for held-out rows: a row for each number of stages worth choosing from."""

    path: Array
    spread: Array | None


def try_candidate(candidate: Candidate, problem: Problem, X_test: Array, R_test: Array) -> list[Trial]:
    """Fit to `problem` and predict the held-out rows, whose residuals only say when more stages would be wasted."""
    trials, X_test = [], X_test.astype(float)
    for fit, d in zip(candidate.fit(problem), R_test.T, strict=True):
        path, losses, total = [], [], np.zeros(len(d))
        measure = problem.loss.fixed_at(d, 0.0, None)
        for stage in fit.stages:
            total = total + stage.predict(X_test)
            path.append(total)
            losses.append(measure.mean(d, total))
            if candidate.stops_early and len(losses) - np.argmin(losses) > PATIENCE + 1:
                break
        if not np.isfinite(total).all():
            raise ValueError("It predicted blanks or infinities.")
        spread = None if fit.spread is None else fit.spread.predict(X_test)
        trials.append(Trial(np.array(path if candidate.stops_early else [total]), spread))
    return trials


def stack_paths(trials: list[Trial]) -> Array:
    """The folds' paths side by side. One that stopped early keeps its last prediction."""
    steps = np.arange(max(len(trial.path) for trial in trials))
    return np.hstack([trial.path[np.minimum(steps, len(trial.path) - 1)] for trial in trials])
