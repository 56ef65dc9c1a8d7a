"""BoostedRegressorCV."""

from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from boostlab.aliases import Array, ColumnName, Seed, Table, TableLike
from boostlab.auto import report
from boostlab.auto.candidates import candidates_for
from boostlab.auto.features import Features
from boostlab.auto.preparation import Preparation, raw_bases
from boostlab.auto.search import Search
from boostlab.boosting.bases import BaseSpec, Constant, positions_read
from boostlab.boosting.fitters import take
from boostlab.boosting.model import StagedModel, forget_fit
from boostlab.boosting.monotone import Monotone
from boostlab.boosting.splits import Columns
from boostlab.evaluation.bands.conformal import Bands
from boostlab.evaluation.folds import CV, make_folds
from boostlab.features.lineage import Feature, trace
from boostlab.features.targets import TargetTransform
from boostlab.jobs import Progress, Tracker, track
from boostlab.loss.links import IDENTITY
from boostlab.loss.losses import AUTO
from boostlab.loss.measure import judge
from boostlab.seeds import draw_seed

ENOUGH_ROWS, ENOUGH_GROUPS = 6000, 500  # more held-out rows than this would change no choice
ENOUGH_ROWS_UNDER_LINK = 50_000  # events are few, and gains are small beside the noise
FOLD_ROWS = 150_000  # training rows, over all the folds
EXACT_SHIFT_ROWS = 20_000  # beyond this, `explain` takes the mean correction from a sample


class BoostedRegressorCV(StagedModel):
    """Base boosting that chooses its own learners, their settings and the number of stages.

    It cross-validates a Gaussian process, two kinds of boosted trees and a ridge regression on the base's residuals,
    and adds a blend of them to the base. For counts, amounts and probabilities it also tries a smooth additive model.
    If the blend is not clearly better, the base stays alone.

    Parameters
    ----------
    base, loss, quantile, power, exposure, monotone, target_transformer, random_state
        As for `BoostedRegressor`, but that the loss is by default chosen from y.
        An unfitted base is refitted in each fold.
    cv : int, scikit-learn splitter or list of (train, test) row positions
        A number of folds is an upper limit: on a large table they stop once enough rows have been held out.
    split, split_by
        The kind of split ("shuffled", "grouped", "ordered" or "range"), and its column. A table with dates is by
        default ordered by them.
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
    "Auto added a Gaussian process to the base. It chose loss='ls', the squared error."
    """

    features_: Features
    bands_: Bands
    whole_: Self | None  # the model of which this is the first stages
    summary_: str
    cv_results_: pd.DataFrame

    def __init__(
        self,
        base: BaseSpec = None,
        *,
        loss: str = AUTO,
        quantile: float = 0.9,
        power: float = 1.5,
        exposure: ColumnName = None,
        monotone: Monotone = None,
        cv: CV = 5,
        split: str | None = None,
        split_by: Columns = None,
        target_transformer: TargetTransform | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.base = base
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.exposure = exposure
        self.monotone = monotone
        self.cv = cv
        self.split = split
        self.split_by = split_by
        self.target_transformer = target_transformer
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: TableLike,
        y: TableLike,
        sample_weight: TableLike | None = None,
        groups: TableLike | None = None,
        progress: Progress = None,
    ) -> Self:
        """Choose and fit the correction. `groups` holds the split's values, and `progress` is as for `compare`."""
        seed = draw_seed(self.random_state)
        folds = make_folds(X, y, sample_weight, groups, self.cv, self.split, self.split_by, seed)
        loss = self._loss_for(folds.sample, seed)
        if isinstance(self.cv, Integral):
            enough = ENOUGH_ROWS if loss.link is IDENTITY else ENOUGH_ROWS_UNDER_LINK
            folds = folds.until(enough, ENOUGH_GROUPS).thinned(FOLD_ROWS)
        self._remember(folds.sample, y)
        try:
            with track(1, progress, "Tuning") as tracker, threadpool_limits(1, "blas"):
                self._search(Preparation(self, folds, loss, seed), tracker)
        except BaseException:
            forget_fit(self)  # half a model must not predict
            raise
        return self

    def _search(self, prepared: Preparation, tracker: Tracker) -> None:
        folds, targets = prepared.folds, range(len(self.target_names_))
        self.features_, whole = prepared.whole()
        tracker.total += (len(folds.pairs) + 1) * len(candidates_for(whole))
        search, tested = Search(whole, tracker, self.n_jobs), prepared.targets(prepared.tested, prepared.tested_bases)
        search.run(list(map(prepared.fold, range(len(folds.pairs)))), tested, np.concatenate(folds.clusters()))
        self.expansions_ = [search.expansion(j, prepared.units[j]) for j in targets]
        predictions = [prepared.predictions(j, search.selection.choices[j].correction) for j in targets]
        self.bands_ = Bands(self, folds, np.column_stack(predictions), np.array(list(map(search.narrowing, targets))))
        self.whole_, self.split_note_ = None, folds.splitter.note
        score = partial(self._scores, prepared)
        self.cv_results_ = report.results_table(search.selection, self.target_names_, search.errors, score)
        sentences = [report.summary(search.selection, self.target_names_, search.errors), self._loss_note()]
        self.summary_ = " ".join(filter(None, [*sentences, self.split_note_]))
        self._note_mean_correction(prepared)
        tracker.advance(tracker.total - tracker.done)

    def _scores(self, prepared: Preparation, j: int, correction: Array) -> list[float]:
        y, weight = prepared.sample.Y[:, j], take(prepared.sample.weight, prepared.tested)
        return report.scores(y[prepared.tested], prepared.predictions(j, correction), weight, judge(prepared.loss, y))

    def _loss_note(self) -> str:
        return f"It chose loss={self.loss_!r}, the {self.losses_[0].label}." if self.loss == AUTO else ""

    def _note_mean_correction(self, prepared: Preparation) -> None:
        """For `explain`, where the rows that it keeps are only a sample."""
        sample = prepared.sample
        if self.background_.is_sample and len(sample.Y) <= EXACT_SHIFT_ROWS:
            inputs = self.features_.transform(sample.X, prepared.bases)
            for j, expansion in enumerate(self.expansions_):
                correction = np.zeros(len(inputs))
                expansion.add_to(correction, inputs, 0, len(expansion))
                self.background_.means[j, len(expansion)] = np.average(correction, weights=sample.weight)

    def predict_interval(self, X: TableLike, coverage: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper ends of a band that holds the share `coverage` of new rows. Each is shaped like y.

        A truncated model gives the band of the whole one.
        """
        check_is_fitted(self)
        return self.bands_.around(self.whole_ or self, X, coverage)

    def truncated(self, stage: int) -> Self:
        model = super().truncated(stage)
        model.whole_ = self.whole_ or self
        return model

    def learner_features(self, target: int = 0) -> list[Feature]:
        """The name and the source of each column that the learners see."""
        inputs = trace([], range(self.n_features_in_) if self.columns_ is None else self.columns_)
        bases = []
        for j, name in enumerate(self.target_names_):
            model = self.base_.models[j % len(self.base_.models)]
            read = (
                [] if isinstance(model, Constant) else positions_read(model, self.background_.X) or range(len(inputs))
            )
            label = "the base" if len(self.target_names_) == 1 else f"the base of {name}"
            bases.append(Feature(label, tuple(read), rises=False))
        return self.features_.describe(inputs, bases)

    def _features(self, X: Table, starts: list[Array] | None = None) -> list[Table]:
        # The starts include the exposure, which no learner may see.
        bases = raw_bases(self, self.base_, X) if starts is None or self.exposure_ else np.column_stack(starts)
        return [self.features_.transform(X, bases)] * bases.shape[1]
