"""One search: cross-validate the candidates, choose a blend, and fit its members to all rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from boostlab.aliases import Array
from boostlab.auto.candidates import Candidate, Fit, Trial, candidates_for, try_candidate
from boostlab.auto.problem import Problem
from boostlab.auto.selection import Selection
from boostlab.boosting.stages import Expansion
from boostlab.evaluation.batches import Target
from boostlab.jobs import Tracker
from boostlab.protocols import Predictor

Result = TypeVar("Result")


@dataclass(frozen=True)
class Step:
    """A stage's learner: one part of a candidate's correction."""

    name: str
    part: Predictor | None
    offset: float = 0.0

    def predict(self, X: Array) -> Array:
        return np.full(len(X), self.offset) + (0.0 if self.part is None else self.part.predict(X))

    def parts(self) -> Iterable[tuple[Predictor, float]]:
        return [] if self.part is None else [(self.part, 1.0)]


@dataclass(frozen=True)
class Fold:
    problem: Problem
    X_test: Array
    tests: list[Target]


class Search:
    """`errors` holds the candidates that failed, and `fits` the chosen ones, with a fit for each target."""

    def __init__(self, whole: Problem, tracker: Tracker, n_jobs: int | None) -> None:
        self.whole, self.tracker, self.n_jobs = whole, tracker, n_jobs
        self.errors: dict[Candidate, str] = {}
        self.fits: dict[Candidate, list[Fit]] = {}

    def run(self, folds: list[Fold], tested: list[Target], clusters: Array) -> None:
        """`tested` and `clusters` are for the test rows of each fold in turn."""
        trials = self._cross_validate(folds)
        # A candidate that fails only on the whole table leaves the blend, which is then chosen anew.
        while working := {each: results for each, results in trials.items() if each not in self.errors}:
            self.selection = Selection(working, tested, clusters)
            if self._refit():
                return
        reasons = " ".join(f"The {each.name}: {error}" for each, error in self.errors.items())
        raise ValueError(f"Every candidate failed. {reasons}")

    def expansion(self, j: int, unit: float) -> Expansion:
        """Target j's correction, where 1 in the problem is `unit` on the raw scale."""
        choice, steps = self.selection.choices[j], []
        for member, weight in choice.used():
            fit, name = self.fits[member.candidate][j], member.candidate.name
            steps += [(Step(name, part), weight) for part in fit.stages]
            if member.shift:
                steps.append((Step(f"{name}'s spread", fit.spread), weight * member.shift))
        if choice.offset:
            first, weight = steps[0] if steps else (Step("constant", None), 1.0)
            steps[:1] = [(replace(first, offset=choice.offset / weight), weight)]
        expansion = Expansion()
        for step, weight in steps:
            expansion.append(step, weight * unit, weight)
        return expansion

    def narrowing(self, j: int) -> float:
        """The size of target j's errors, over that of the folds', which had fewer rows."""
        choice = self.selection.choices[j]
        fall = sum(share * (1 - self.fits[member.candidate][j].narrowing) for member, share in choice.used())
        return float(1 - fall / max(1.0, choice.weights.sum()))

    def _cross_validate(self, folds: list[Fold]) -> dict[Candidate, list[list[Trial]]]:
        """Each candidate's trials, by fold and target."""
        candidates = candidates_for(self.whole)
        tasks = [
            partial(_guarded, partial(try_candidate, each, fold.problem, fold.X_test, fold.tests))
            for each in candidates
            for fold in folds
        ]
        results = iter(self.tracker.run(tasks, self.n_jobs))
        trials: dict[Candidate, list[list[Trial]]] = {each: [] for each in candidates}
        for each in candidates:
            for number, result in enumerate(islice(results, len(folds)), 1):
                if isinstance(result, str):
                    self.errors.setdefault(each, f"On fold {number}, {result}")
                else:
                    trials[each].append(result)
        return trials

    def _refit(self) -> bool:
        """Fit the chosen candidates to all rows, and say whether they all worked."""
        choices, n_errors = self.selection.choices, len(self.errors)
        counts: dict[Candidate, list[int | None]] = {}
        for j, choice in enumerate(choices):
            for member, _ in choice.used():
                counts.setdefault(member.candidate, [0] * len(choices))[j] = member.n_stages
        tasks = [partial(_guarded, partial(_fit_whole, each, self.whole, n)) for each, n in counts.items()]
        for each, result in zip(counts, self.tracker.run(tasks, self.n_jobs), strict=True):
            if isinstance(result, str):
                self.errors[each] = f"On all rows, {result}"
            else:
                self.fits[each] = result
        if len(self.errors) > n_errors:
            self.tracker.total += len(tasks)
        return len(self.errors) == n_errors


def _fit_whole(candidate: Candidate, problem: Problem, counts: list[int | None]) -> list[Fit]:
    fits = zip(candidate.fit(problem), counts, strict=True)
    return [replace(fit, stages=list(islice(fit.stages, n))) for fit, n in fits]


def _guarded(task: Callable[[], Result]) -> Result | str:
    """The result, or the error as text. One BLAS thread gives the same bits in every process."""
    try:
        with threadpool_limits(1, "blas"):
            return task()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
