"""Prediction bands: conformal ones from out-of-fold residuals, and ordered ones from quantile fits."""

from collections.abc import Iterable
from functools import partial
from numbers import Integral
from typing import Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Seed, TableLike
from boostlab.boosting.model import StagedModel, forget_fit
from boostlab.boosting.regressor import BoostedRegressor
from boostlab.boosting.splits import Columns
from boostlab.evaluation.bands.conformal import Bands
from boostlab.evaluation.contenders import predict_fold
from boostlab.evaluation.folds import CV, Folds, make_folds
from boostlab.jobs import Progress, pulse, track
from boostlab.loss.residual import Pinball
from boostlab.seeds import draw_seed

ENOUGH_ROWS, ENOUGH_GROUPS = 4000, 500  # so many held-out rows fix a 90% band's coverage to half a percent
FOLD_ROWS = 500_000  # training rows, over all the folds


@runtime_checkable
class HasBands(Protocol):
    """A model that makes its own bands as it is fitted."""

    def predict_interval(self, X: TableLike, coverage: float = 0.9) -> tuple[Array, Array]: ...


class BandedModel(RegressorMixin, BaseEstimator):
    """A model fitted to every row, with conformal bands from copies of it that each went without some rows.

    Parameters
    ----------
    model : BoostedRegressor or BoostedRegressorCV
        It is copied. If it stops early, the stages that it keeps are then fitted to every row.
    cv : int, scikit-learn splitter or list of (train, test) row positions
        A number of folds is an upper limit: they stop once 4,000 rows have been held out, or the groups run out.
    split, split_by
        As for `compare`: by default the model's own, or else by the table's dates, or else shuffled.
    n_jobs : int or None
        joblib workers for the folds.
    random_state : int, RandomState or None
        Seeds the folds, and the model if it has no seed. None takes the model's.

    Attributes
    ----------
    model_ : the fitted model

    Examples
    --------
    >>> X = np.linspace(0, 6, 200)[:, None]
    >>> y = 10 * X[:, 0] + np.sin(X[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> final = BandedModel(BoostedRegressor(base="10 * x0", random_state=0)).fit(X, y)
    >>> lower, upper = final.predict_interval([[3.0], [7.5]])
    >>> (upper - lower).round()
    array([0., 4.])
    """

    model_: StagedModel
    bands_: Bands | None

    def __init__(
        self,
        model: StagedModel,
        *,
        cv: CV = 5,
        split: str | None = None,
        split_by: Columns = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.model = model
        self.cv = cv
        self.split = split
        self.split_by = split_by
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
        """Fit the model and its bands. `groups` holds the split's values, and `progress` is as for `compare`."""
        forget_fit(self)
        model = self._copy(has_groups=groups is not None)
        if isinstance(model, HasBands):
            self.model_, self.bands_ = model.fit(X, y, sample_weight, groups=groups, progress=progress), None
            return self
        folds = self._folds(model, X, y, sample_weight, groups)
        with track(len(folds.pairs) + 2, progress, "Fitting bands") as tracker:
            _fit_every_row(model, X, y, sample_weight, groups)
            tracker.advance(1)
            twin = clone(model).set_params(loss=model.loss_)  # a fold must not choose another
            where = "The model failed on a fold of its bands"
            tasks = [partial(predict_fold, twin, folds, *pair, model.target_names_, where) for pair in folds.pairs]
            bands = Bands(model, folds, np.vstack(tracker.run(tasks, self.n_jobs)))
            tracker.advance(1)
        self.model_, self.bands_ = model, bands
        return self

    def _copy(self, has_groups: bool) -> StagedModel:
        if not isinstance(self.model, StagedModel):
            raise ValueError(
                f"BandedModel needs a BoostedRegressor or a BoostedRegressorCV, not {type(self.model).__name__}. "
                "Try BoostedRegressor(your_learner, base=...)."
            )
        model = clone(self.model)
        if model.random_state is None:
            model.set_params(random_state=draw_seed(self.random_state))
        if self.split is not None or self.split_by is not None:
            model.set_params(split=self.split, split_by=self.split_by)
        return model.set_params(split_by=None) if has_groups and self.split_by is None else model

    def _folds(
        self, model: StagedModel, X: TableLike, y: TableLike, sample_weight: TableLike | None, groups: TableLike | None
    ) -> Folds:
        seed = draw_seed(model.random_state if self.random_state is None else self.random_state)
        if not isinstance(self.cv, Integral) or self.cv <= 2:
            return make_folds(X, y, sample_weight, groups, self.cv, model.split, model.split_by, seed)
        folds = make_folds(X, y, sample_weight, groups, 2, model.split, model.split_by, seed)
        splitter = folds.splitter
        most = {"ordered": splitter.n_units - 1, "range": splitter.n_units // 2}.get(splitter.kind, splitter.n_units)
        folds = Folds(folds.sample, splitter, splitter.folds(min(int(self.cv), most)))
        return folds.until(ENOUGH_ROWS, ENOUGH_GROUPS).thinned(FOLD_ROWS)

    def predict(self, X: TableLike) -> Array:
        return self._fitted.predict(X)

    def predict_interval(self, X: TableLike, coverage: float = 0.9) -> tuple[Array, Array]:
        """The lower and upper ends of a band that holds the share `coverage` of new rows. Each is shaped like y."""
        model = self._fitted
        if self.bands_ is None:
            return model.predict_interval(X, coverage)
        return self.bands_.around(model, X, coverage)

    def decompose(self, X: TableLike) -> pd.DataFrame:
        """Columns base, correction and prediction."""
        return self._fitted.decompose(X)

    def explain(self, X: TableLike, progress: Progress = None) -> pd.DataFrame:
        """Columns base, shift, one for each input, and prediction."""
        return self._fitted.explain(X, progress)

    def score(self, X: TableLike, y: TableLike, sample_weight: TableLike | None = None) -> float:
        """R², averaged over the targets."""
        return self._fitted.score(X, y, sample_weight)

    @property
    def _fitted(self) -> StagedModel:
        check_is_fitted(self)
        return self.model_


def _fit_every_row(
    model: BoostedRegressor, X: TableLike, y: TableLike, sample_weight: TableLike | None, groups: TableLike | None
) -> None:
    model.fit(X, y, sample_weight, monitor=pulse, groups=groups)
    if model.early_stopping:  # it held rows out to count each target's stages
        counts = list(map(len, model.expansions_))
        model.set_params(early_stopping=False, n_stages=max(counts))
        model.fit(X, y, sample_weight, monitor=pulse, groups=groups)
        model.expansions_ = [each.head(n) for each, n in zip(model.expansions_, counts, strict=True)]


def predict_quantiles(models: Iterable[StagedModel], X: TableLike) -> Array:
    """The predictions of fitted quantile models, one after another, and never crossing.

    Wherever fits at different levels cross, their values are sorted, which cannot raise their total pinball loss.

    >>> from boostlab import BoostedRegressor
    >>> X, y = np.arange(20.0)[:, None], np.arange(20.0) % 7
    >>> models = [BoostedRegressor(loss="quantile", quantile=level).fit(X, y) for level in (0.4, 0.5, 0.6)]
    >>> low, middle, high = predict_quantiles(models, X)
    >>> bool(np.all((low <= middle) & (middle <= high)))
    True
    """
    models = list(models)
    levels = list(map(_level, models))
    if not levels or len(set(levels)) < len(levels):
        raise ValueError(f"Give one fitted model for each quantile level; these have the levels {levels}.")
    predictions = [np.asarray(model.predict(X)) for model in models]
    if len({each.shape for each in predictions}) > 1:
        raise ValueError("The models predict different numbers of targets. Fit them all to the same y.")
    return np.sort(predictions, axis=0)[np.argsort(np.argsort(levels))]


def _level(model: StagedModel) -> float:
    check_is_fitted(model)
    loss = model.losses_[0]
    if not isinstance(loss, Pinball):
        raise ValueError(f"Each model needs loss='quantile', or 'lad' for the median; one has loss={loss.name!r}.")
    return loss.quantile
