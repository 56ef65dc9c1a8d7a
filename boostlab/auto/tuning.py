"""BoostedRegressorCV."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from boostlab.aliases import Array, Table
from boostlab.auto.candidates import CANDIDATES, Candidate, Fit, try_candidate
from boostlab.auto.problem import Features, Problem
from boostlab.auto.selection import Choice, Selection
from boostlab.boosting.bases import needs_fit
from boostlab.boosting.fitters import take
from boostlab.boosting.model import StagedModel, forget_fit
from boostlab.boosting.stages import Expansion
from boostlab.evaluation.folds import Folds, make_folds
from boostlab.evaluation.intervals import Band
from boostlab.evaluation.jobs import Progress, Tracker, track
from boostlab.evaluation.verdict import ROUNDING
from boostlab.inputs import match_columns
from boostlab.loss.base import Loss
from boostlab.loss.losses import make_loss
from boostlab.loss.measure import judge
from boostlab.options import check_number
from boostlab.seeds import draw_seed

ENOUGH_ROWS, ENOUGH_GROUPS = 6000, 500  # more held-out rows than this would change no choice
FOLD_ROWS = 150_000  # training rows, over all the folds
FOLD_EFFORT = 2.5  # the work of all the folds together, where the final fit is 1
LARGE_ROWS = 20_000  # beyond this they get half as much


@dataclass(frozen=True)
class Step:
    """A stage's learner: one part of a candidate's correction."""

    name: str
    part: Any
    offset: float = 0.0

    def predict(self, X: Array) -> Array:
        return np.full(len(X), self.offset) + (0.0 if self.part is None else self.part.predict(X))


class BoostedRegressorCV(StagedModel):
    """Base boosting that chooses its own learners, their settings and the number of stages.

    It cross-validates a Gaussian process, two kinds of boosted trees and a ridge regression on the base's residuals,
    and adds a blend of them to the base. If the blend is not clearly better, the base stays alone.

    Parameters
    ----------
    base, loss, quantile, target_transformer, random_state
        As for `BoostedRegressor`. An unfitted base is refitted in each fold.
    cv : int, scikit-learn splitter or list of (train, test) row positions
        On a large table, a number of folds is an upper limit: they stop once 6,000 rows have been held out.
    split, split_by
        The kind of split ("shuffled", "grouped", "ordered" or "range"), and its column.
    n_jobs : int or None
        joblib workers for the folds and candidates. The result does not depend on it.

    Attributes
    ----------
    summary_ : str
        What it chose.
    cv_results_ : DataFrame
        Each candidate's weight and out-of-fold scores for each target, or its error. These rows chose the model, so
        the scores flatter it a little; `compare` gives honest ones.

    Examples
    --------
    >>> X = np.linspace(0, 6, 60)[:, None]
    >>> model = BoostedRegressorCV("10 * x0", random_state=0).fit(X, 10 * X[:, 0] + np.sin(X[:, 0]))
    >>> model.decompose([[1.5]]).round(2)
       base  correction  prediction
    0  15.0         1.0        16.0
    >>> model.summary_
    'Auto added a Gaussian process to the base.'
    """

    def __init__(
        self,
        base: Any = None,
        *,
        loss: str = "ls",
        quantile: float = 0.9,
        cv: Any = 5,
        split: str | None = None,
        split_by: Any = None,
        target_transformer: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.base = base
        self.loss = loss
        self.quantile = quantile
        self.cv = cv
        self.split = split
        self.split_by = split_by
        self.target_transformer = target_transformer
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, progress: Progress = None) -> Self:
        """Choose and fit the correction. `groups` holds the split's values, and `progress` is as for `compare`."""
        loss, seed = make_loss(self.loss, self.quantile), draw_seed(self.random_state)
        folds = make_folds(X, y, sample_weight, groups, self.cv, self.split, self.split_by, seed)
        if isinstance(self.cv, Integral):
            folds = folds.until(ENOUGH_ROWS, ENOUGH_GROUPS).thinned(FOLD_ROWS)
        self._remember(folds.sample, y)
        n_tasks = (len(folds.pairs) + 1) * len(CANDIDATES) + 1
        try:
            with track(n_tasks, progress, "Tuning") as tracker, threadpool_limits(1, "blas"):
                _Search(self, folds, loss, seed, tracker).run()
        except BaseException:
            forget_fit(self)  # half a model must not predict
            raise
        return self

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper ends of a band that holds the share `coverage` of new rows. Each is shaped like y.

        A truncated model gives the band of the whole one.
        """
        check_is_fitted(self)
        check_number("coverage", coverage, above=0, below=1)
        whole: Any = getattr(self, "whole_", self)
        X = match_columns(X, self.columns_, self.n_features_in_, type(self).__name__)
        prediction, features = whole.predict(X).reshape(len(X), -1), self._features(X)[0]
        margins = [
            band.margins(np.c_[features, f], coverage) for band, f in zip(self.bands_, prediction.T, strict=True)
        ]
        below, above = np.transpose(margins, (1, 2, 0))
        if self.loss != "quantile":
            below, above = np.minimum(below, 0), np.maximum(above, 0)
        slack = ROUNDING * np.abs(prediction)  # where the base is exact, the band must still hold y
        return self._shaped(prediction + below - slack), self._shaped(prediction + above + slack)

    def truncated(self, stage: int) -> Self:
        model = super().truncated(stage)
        model.whole_ = getattr(self, "whole_", self)
        return model

    def _features(self, X: Table, starts: list[Array] | None = None) -> list[Any]:
        starts = self._on_scale(self.base_.predict(X), X) if starts is None else starts
        return [self.features_.transform(X, np.column_stack(starts))] * len(starts)

    features_: Features
    bands_: list[Band]
    whole_: Any
    summary_: str
    cv_results_: Any


class _Search:
    """One fit of a `BoostedRegressorCV`, whose fitted attributes it sets."""

    def __init__(self, model: BoostedRegressorCV, folds: Folds, loss: Loss, seed: int, tracker: Tracker) -> None:
        self.model, self.folds, self.loss, self.seed, self.tracker = model, folds, loss, seed, tracker
        self.sample, self.errors = folds.sample, dict[Candidate, str]()
        self.moved, self.starts = map(np.column_stack, zip(*model._start(folds.sample, loss, seed), strict=True))
        self.rounding = ROUNDING * np.abs(self.moved)
        self.tested = np.concatenate([test for _, test in folds.pairs])
        self.fold_starts = [self._starts_without(number) for number in range(len(folds.pairs))]
        self.tested_starts = np.vstack([s[test] for s, (_, test) in zip(self.fold_starts, folds.pairs, strict=True)])
        sizes = np.abs(self.moved[self.tested] - self.tested_starts).mean(axis=0)
        self.units = np.where(sizes > 0, sizes, 1.0)

    def run(self) -> None:
        model = self.model
        model.features_, whole = self._problem(np.arange(len(self.moved)), self.starts, 1.0)
        if self.folds.splitter.kind == "shuffled":
            n_trained = np.mean([len(train) for train, _ in self.folds.pairs])
            whole = replace(whole, held_out=float(1 - n_trained / len(self.moved)))
        trials, R = self._cross_validate()
        weight, clusters = take(self.sample.weight, self.tested), np.concatenate(self.folds.clusters())
        weight = None if weight is None else weight / weight.mean()
        fits: dict[Candidate, Any] = {}
        while True:  # a candidate that fails only on the whole table leaves the blend, which is then chosen anew
            working = {each: folds for each, folds in trials.items() if each not in self.errors}
            if not working:
                reasons = " ".join(f"The {each.name}: {error}" for each, error in self.errors.items())
                raise ValueError(f"Every candidate failed. {reasons}")
            selection = Selection(working, R, weight, clusters, self.loss)
            if self._refit(selection.choices, whole, fits):
                break
        model.expansions_ = [self._expansion(j, choice, fits) for j, choice in enumerate(selection.choices)]
        model.bands_ = []
        for j, choice in enumerate(selection.choices):
            residual = self._residual(j, R[:, j] - choice.left)
            inputs = np.c_[whole.X[self.tested], self.sample.Y[self.tested, j] - residual]
            fall = sum(share * (1 - fits[member.candidate][j].narrowing) for member, share in choice.used())
            narrowing = 1 - fall / max(1.0, choice.weights.sum())
            model.bands_.append(Band(inputs, narrowing * residual, clusters, self.seed))
        measure = judge(self.loss, self.sample.Y[:, 0]).loss
        model.cv_results_ = selection.table(model.target_names_, self.errors, self._residual, measure)
        model.summary_ = selection.summary(model.target_names_, self.errors)
        self.tracker.advance(self.tracker.total - self.tracker.done)

    def _starts_without(self, fold: int) -> Array:
        """The base for every row, on the transformed scale, as fitted to one fold's training rows."""
        model, X = self.model, self.sample.X
        specs = model.base if isinstance(model.base, list | tuple) else [model.base]
        if not any(spec is None or needs_fit(spec) for spec in specs):
            return self.starts
        self.tracker.advance(0)
        scout = clone(model)
        try:
            scout._start(self.sample.take(self.folds.pairs[fold][0]), self.loss, self.seed)
            return np.column_stack(model._on_scale(scout.base_.predict(X), X))
        except Exception as error:
            raise ValueError(f"The base failed on fold {fold + 1} of {len(self.folds.pairs)}: {error}") from error

    def _unit_residuals(self, rows: Array, starts: Array) -> Array:
        R = self.moved[rows] - starts[rows]
        return (np.where(np.abs(R) > self.rounding[rows], R, 0.0) / self.units).astype(np.float32)

    def _problem(self, rows: Array, starts: Array, effort: float) -> tuple[Features, Problem]:
        features, part, splitter = Features(), self.sample.take(rows), self.folds.splitter
        X = features.fit_transform(part.X, starts[rows])
        groups = splitter.units[rows] if splitter.kind == "grouped" else None
        weight = None if part.weight is None else part.weight.astype(np.float32).astype(float)
        effort /= max(1.0, len(self.units) / 1.5)
        return features, Problem(X, self._unit_residuals(rows, starts), weight, groups, self.loss, self.seed, effort)

    def _cross_validate(self) -> tuple[dict[Candidate, Any], Array]:
        """Each candidate's trials by fold, and the base's residuals on the held-out rows."""
        prepared = []
        effort = min(1.0, FOLD_EFFORT / len(self.folds.pairs) / (2 if len(self.moved) > LARGE_ROWS else 1))
        for starts, (train, test) in zip(self.fold_starts, self.folds.pairs, strict=True):
            features, problem = self._problem(train, starts, effort)
            X_test = features.transform(take(self.sample.X, test), starts[test])
            prepared.append((problem, X_test, self._unit_residuals(test, starts).astype(float)))
            self.tracker.advance(0)
        tasks = [partial(_guarded, try_candidate, each, *fold) for each in CANDIDATES for fold in prepared]
        results = iter(self.tracker.run(tasks, self.model.n_jobs))
        trials = {each: list(islice(results, len(prepared))) for each in CANDIDATES}
        for each, folds in trials.items():
            for number, result in enumerate(folds, 1):
                if isinstance(result, str):
                    self.errors.setdefault(each, f"On fold {number}, {result}")
        return trials, np.vstack([R for *_, R in prepared])

    def _refit(self, choices: list[Choice], whole: Problem, fits: dict[Candidate, Any]) -> bool:
        """Fit the chosen candidates to all rows, and say whether they all worked."""
        counts: dict[Candidate, list[int | None]] = {}
        for j, choice in enumerate(choices):
            for member, _ in choice.used():
                counts.setdefault(member.candidate, [0] * len(choices))[j] = member.n_stages
        tasks = [partial(_guarded, _fit_whole, each, whole, n_stages) for each, n_stages in counts.items()]
        fits.update(zip(counts, self.tracker.run(tasks, self.model.n_jobs), strict=True))
        failed = {each: f"On all rows, {fits[each]}" for each in counts if isinstance(fits[each], str)}
        self.errors |= failed
        self.tracker.total += len(tasks) * bool(failed)
        return not failed

    def _expansion(self, j: int, choice: Choice, fits: dict[Candidate, Any]) -> Expansion:
        steps = []
        for member, weight in choice.used():
            fit, name = fits[member.candidate][j], member.candidate.name
            steps += [(Step(name, part), weight) for part in fit.stages]
            if member.shift:
                steps.append((Step(f"{name}'s spread", fit.spread), weight * member.shift))
        if choice.offset:
            first, weight = steps[0] if steps else (Step("constant", None), 1.0)
            steps[:1] = [(replace(first, offset=choice.offset / weight), weight)]
        expansion = Expansion()
        for step, weight in steps:
            expansion.append(step, weight * self.units[j], weight)
        return expansion

    def _residual(self, j: int, correction: Array) -> Array:
        """Out-of-fold residuals in y's units."""
        scale, start = self.model.scales_[j], self.tested_starts[:, j]
        prediction = start + self.units[j] * correction
        if scale.transformer is not None:  # one stray row must not leave the inverse's domain and end the fit
            known = np.r_[self.moved[:, j], start]
            prediction = np.clip(prediction, known.min(), known.max())
        return self.sample.Y[self.tested, j] - scale.restore(prediction, prediction)


def _fit_whole(candidate: Candidate, problem: Problem, counts: list[int | None]) -> list[Fit]:
    return [
        replace(fit, stages=list(islice(fit.stages, n))) for fit, n in zip(candidate.fit(problem), counts, strict=True)
    ]


def _guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    """The result, or the error as text. One BLAS thread gives the same bits in every process."""
    try:
        with threadpool_limits(1, "blas"):
            return function(*arguments)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
