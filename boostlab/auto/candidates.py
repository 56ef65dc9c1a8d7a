"""The learners that `BoostedRegressorCV` tries. Each gives its correction as a series of stages."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from boostlab.aliases import Array, Rows
from boostlab.auto.problem import Problem
from boostlab.evaluation.batches import Batch, Booster, held_out_path
from boostlab.evaluation.jobs import pulse
from boostlab.learners.process.model import fit_processes
from boostlab.learners.trend import Trend, fit_trends
from boostlab.loss.residual import Huber, Pinball
from boostlab.protocols import Predictor

PROCESS_COLUMNS = 32
PROCESS_ROWS = 200_000


@dataclass(frozen=True)
class Fit:
    """One target's stages, which may be fitted as they are taken.

    A learner of the centre also gives the `spread` along which it can be moved to a quantile.
    """

    stages: Iterable[Predictor]
    spread: Predictor | None = None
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
        rows: Rows = slice(None)
        if len(problem.X) > PROCESS_ROWS:
            rows = np.random.default_rng(problem.seed).choice(len(problem.X), PROCESS_ROWS=False)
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
class Trees(Candidate):
    name: str
    booster: Booster
    robust: bool  # Huber's loss in place of the squared or the absolute error
    stops_early = True

    def fit(self, problem: Problem) -> Iterator[Fit]:
        return map(Fit, self.batches(problem))

    def batches(self, problem: Problem) -> Iterator[Iterator[Batch]]:
        fitter = self.booster.prepare(problem.X, problem.weight)
        loss = Huber() if self.robust and type(problem.loss) is not Pinball else problem.loss
        for j in range(problem.R.shape[1]):
            yield self.booster.batches(fitter, loss, problem.target(j), problem.weight, problem.seed)

    def settings(self, n_stages: int) -> str:
        return f"{n_stages**2} trees of depth {self.booster.depth}, learning rate {self.booster.rate}"


SHALLOW = Trees("shallow trees", Booster(depth=3, leaf_rows=5, rate=0.08, subsample=0.7), robust=True)
DEEP = Trees("deep trees", Booster(depth=7, leaf_rows=8, rate=0.05, columns=0.4), robust=False)
SCOUT = Trees("scouting trees", Booster(depth=4, leaf_rows=8, rate=0.15, columns=0.4, n_batches=7), robust=True)
CANDIDATES = [Process(), SHALLOW, DEEP, Linear()]


def _useful_columns(problem: Problem) -> Array:
    """Every column of a narrow table. Of a wide one, those of which a few boosted trees make the most use."""
    n_columns = problem.X.shape[1]
    if n_columns <= PROCESS_COLUMNS:
        return np.arange(n_columns)
    use = np.zeros(n_columns)
    for batches in SCOUT.batches(problem):
        for batch in batches:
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
        if candidate.stops_early:
            path = held_out_path(fit.stages, X_test, problem.loss, d)
        else:
            path = np.array([sum(stage.predict(X_test) for stage in fit.stages)])
        if not np.isfinite(path[-1]).all():
            raise ValueError("It predicted blanks or infinities.")
        trials.append(Trial(path, None if fit.spread is None else fit.spread.predict(X_test)))
    return trials
