"""The learners that `BoostedRegressorCV` tries. Each gives its correction as a series of stages."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from boostlab.aliases import Array, Rows
from boostlab.auto.curves import fit_curves
from boostlab.auto.problem import Problem
from boostlab.auto.screening import clear_components
from boostlab.evaluation.batches import Batch, Booster, Target, held_out_path
from boostlab.jobs import pulse
from boostlab.learners.process.model import fit_processes
from boostlab.learners.trend import Trend, fit_monotone_trends
from boostlab.loss.residual import Huber, Pinball
from boostlab.protocols import Predictor

PROCESS_COLUMNS, FEWEST_PROCESS_COLUMNS = 32, 4
MOST_ROWS = 200_000  # the limit on rows, like that on columns, is the additive model's too
NEARLY_NORMAL = 0.15  # a variance on the scale of a link: that of a count near 7


@dataclass(frozen=True)
class Fit:
    """One target's stages, which may be fitted as they are taken.

    A learner of the centre also gives the `spread` along which it can be moved to a quantile.
    """

    stages: Iterable[Predictor]
    spread: Predictor | None = None
    narrowing: float = 1.0  # its errors over those of the folds' fits, which had fewer rows


class Candidate(ABC):
    name: str
    prior = 0.08  # its share of the blend, before any evidence
    stops_early = False  # whether validation chooses the number of stages

    def suits(self, problem: Problem) -> bool:
        return True

    @abstractmethod
    def fit(self, problem: Problem) -> Iterator[Fit]:
        """A fit for each target."""

    @abstractmethod
    def settings(self, n_stages: int) -> str: ...


class Linear(Candidate):
    name = "ridge regression"
    prior = 0.04

    def suits(self, problem: Problem) -> bool:
        """Under a link, the additive model has the lines of as many columns as it takes."""
        return not problem.has_link or problem.X.shape[1] > PROCESS_COLUMNS

    def fit(self, problem: Problem) -> Iterator[Fit]:
        level = Trend(np.zeros(problem.X.shape[1]), 1.0)
        for Y, weight in problem.least_squares:
            yield from (Fit([trend], level) for trend in fit_monotone_trends(problem.X, Y, weight, problem.signs))

    def settings(self, n_stages: int) -> str:
        return "penalty by leave-one-out"


class Process(Candidate):
    name = "Gaussian process"
    prior = 0.8

    def suits(self, problem: Problem) -> bool:
        """It cannot be monotone, and it takes the noise to be normal, which that of few events is far from."""
        return not problem.signs.any() and (not problem.has_link or problem.row_variance < NEARLY_NORMAL)

    def fit(self, problem: Problem) -> Iterator[Fit]:
        rows, columns = _some_rows(problem), _useful_columns(problem)
        components = None if problem.screened is None else clear_components(problem.X, problem.seed)
        for Y, weight in problem.least_squares:
            fits = fit_processes(
                problem.X[rows],
                Y[rows],
                None if weight is None else weight[rows],
                columns=columns,
                components=components,
                groups=None if problem.groups is None else problem.groups[rows],
                robust=not problem.has_link,  # rare events look like outliers, but they are all the evidence
                effort=problem.effort,
                held_out=problem.held_out,
                seed=problem.seed,
                pulse=pulse,
            )
            yield from (Fit(*each) for each in fits)

    def settings(self, n_stages: int) -> str:
        return "length scales and noise by marginal likelihood"


class Additive(Candidate):
    name = "smooth additive model"
    prior = 0.16

    def fit(self, problem: Problem) -> Iterator[Fit]:
        rows, columns = _some_rows(problem), _useful_columns(problem)
        for target in problem.targets:
            yield Fit([fit_curves(problem.X[rows], target.take(rows), columns, problem.signs)])

    def settings(self, n_stages: int) -> str:
        return "curves and pairs' surfaces, smoothed by marginal likelihood"


@dataclass(frozen=True)
class Trees(Candidate):
    name: str
    booster: Booster
    robust: bool = False  # Huber's loss in place of the squared or the absolute error
    stops_early = True

    def fit(self, problem: Problem) -> Iterator[Fit]:
        return map(Fit, self.batches(problem))

    def batches(self, problem: Problem) -> Iterator[Iterator[Batch]]:
        for target in problem.targets:
            if self.robust and not target.has_link and type(target.loss) is not Pinball:
                target = replace(target, loss=Huber())
            yield self.booster.fit(problem.X, target, problem.seed, problem.signs, problem.tree_columns)

    def settings(self, n_stages: int) -> str:
        return f"{n_stages**2} trees of depth {self.booster.depth}, learning rate {self.booster.rate}"


SHALLOW = Trees("shallow trees", Booster(depth=3, leaf_rows=5, rate=0.08, subsample=0.7), robust=True)
DEEP = Trees("deep trees", Booster(depth=7, leaf_rows=8, rate=0.05, columns=0.4))
SCOUT = Trees("scouting trees", Booster(depth=4, leaf_rows=8, rate=0.15, columns=0.4, n_batches=7), robust=True)
FOR_MEASUREMENTS = [Process(), SHALLOW, DEEP, Linear()]
# One row says little of a rate or a chance, so leaves need more of them.
FOR_LINKS = [
    Process(),
    Additive(),
    Trees("shallow trees", Booster(depth=3, leaf_rows=20, rate=0.06, columns=0.5, subsample=0.7)),
    Trees("deep trees", Booster(depth=7, leaf_rows=20, rate=0.05, columns=0.4)),
    Linear(),
]


def candidates_for(problem: Problem) -> list[Candidate]:
    candidates = FOR_LINKS if problem.has_link else FOR_MEASUREMENTS
    return [each for each in candidates if each.suits(problem)]


def _some_rows(problem: Problem) -> Rows:
    if len(problem.X) <= MOST_ROWS:
        return slice(None)
    return np.random.default_rng(problem.seed).choice(len(problem.X), MOST_ROWS, replace=False)


def _useful_columns(problem: Problem) -> Array:
    """Every column of a narrow table. Else those that screening finds, or of which a few trees make the most use."""
    n_columns = problem.X.shape[1]
    if n_columns <= PROCESS_COLUMNS:
        return np.arange(n_columns)
    if (found := problem.screened) is not None:
        return np.sort(found.ranking[: np.clip(found.n_clear, FEWEST_PROCESS_COLUMNS, PROCESS_COLUMNS)])
    use = sum(batch.gains() for batches in SCOUT.batches(problem) for batch in batches)
    return np.sort(np.argsort(-use, kind="stable")[:PROCESS_COLUMNS])


@dataclass(frozen=True)
class Trial:
    """One target's predictions for held-out rows: a row for each number of stages worth choosing from."""

    path: Array
    spread: Array | None


def try_candidate(candidate: Candidate, problem: Problem, X_test: Array, tests: list[Target]) -> list[Trial]:
    """Fit to `problem` and predict the held-out rows, whose targets only say when more stages would be wasted."""
    trials = []
    for fit, test in zip(candidate.fit(problem), tests, strict=True):
        if candidate.stops_early:
            path = held_out_path(fit.stages, X_test, test)
        else:
            path = np.array([sum(stage.predict(X_test) for stage in fit.stages)])
        if not np.isfinite(path[-1]).all():
            raise ValueError("It predicted blanks or infinities.")
        spread = fit.spread if isinstance(test.loss, Pinball) else None
        trials.append(Trial(path, None if spread is None else spread.predict(X_test)))
    return trials
