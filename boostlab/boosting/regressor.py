"""BoostedRegressor."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array
from boostlab.boosting.fitters import make_fitter, take, weight_parameter
from boostlab.boosting.impurity import impurity_importances
from boostlab.boosting.model import Sample, StagedModel, checked_sample, forget_fit
from boostlab.boosting.splits import make_splitter
from boostlab.boosting.stages import Recipe, Stage, boost
from boostlab.boosting.stopping import EarlyStopping
from boostlab.features.transforms import ColumnBases, make_transformers
from boostlab.inputs import as_table, match_rows
from boostlab.learners.catalogue import Learner, resolve_learner
from boostlab.loss.line_search import LineSearch
from boostlab.loss.losses import make_loss
from boostlab.options import check_number
from boostlab.seeds import draw_seed, seeded_copy

MAX_STAGES = 100_000


class BoostedRegressor(StagedModel):
    """Gradient boosting that starts from your own model.

    Parameters
    ----------
    learner : regressor, catalogue name or None
        What each stage fits. None is a `HistogramTree` of depth 3.
    base : column, formula, function, estimator, a list of these, or None
        The model to start from. It reads the raw X. None is the best constant.
    n_stages, learning_rate
        How many corrections to add, and what share of each.
    loss : {"ls", "lad", "huber", "quantile"}
    quantile : float
        The level of the quantile loss.
    line_search : LineSearch or None
        None is the exact search on the boosting loss.
    transformer : name, transformer, {column: name or transformer}, a list of these, or None
        Applied to the features, for the learner only.
    target_transformer : name, transformer, (function, inverse) or None
        Applied to y and the base together, and undone in every prediction.
    subsample : float
        The share of rows that each stage sees.
    rescale : bool
        Show the learner pseudo-residuals of unit size, so that y's units never matter.
    early_stopping : bool
        Hold out `validation_fraction` of the rows, stop after `n_iter_no_change` stages without gain on them,
        and keep the best stage, which may be 0.
    split, split_by
        How early stopping holds rows out: "shuffled", "grouped", "ordered" or "range", and by which column.
    random_state : int, RandomState or None
        Seeds subsampling, splits, and every part that has no seed of its own.

    Attributes
    ----------
    estimators_, coefs_ : list
        Each stage's learner and coefficient. With several targets, one list for each.
    n_stages_ : int
    base_.models : list
        The fitted base: one model, or one for each target.
    constants_ : DataFrame
        The fitted constants of a formula base.
    validation_loss_ : ndarray
        With early stopping, the held-out loss from stage 0 on.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"x": [0, 1, 2, 3]})
    >>> model = BoostedRegressor(base="10 * x", n_stages=1, learning_rate=1.0).fit(X, [0, 10, 21, 31])
    >>> model.decompose(X).round(6)
       base  correction  prediction
    0   0.0         0.0         0.0
    1  10.0         0.0        10.0
    2  20.0         1.0        21.0
    3  30.0         1.0        31.0
    """

    def __init__(
        self,
        learner: Any = None,
        *,
        base: Any = None,
        n_stages: int = 100,
        learning_rate: float = 0.1,
        loss: str = "ls",
        quantile: float = 0.9,
        line_search: LineSearch | None = None,
        transformer: Any = None,
        target_transformer: Any = None,
        subsample: float = 1.0,
        rescale: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 10,
        split: str | None = None,
        split_by: Any = None,
        random_state: Any = None,
    ) -> None:
        self.learner = learner
        self.base = base
        self.n_stages = n_stages
        self.learning_rate = learning_rate
        self.loss = loss
        self.quantile = quantile
        self.line_search = line_search
        self.transformer = transformer
        self.target_transformer = target_transformer
        self.subsample = subsample
        self.rescale = rescale
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.split = split
        self.split_by = split_by
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        monitor: Callable[[int, Self], Any] | None = None,
        groups: Any = None,
    ) -> Self:
        """Fit the stages.

        ``monitor(stage, model)`` runs after each one and stops the fit by returning True. `groups` is for
        early stopping. After an interrupt the model keeps the stages that it finished.
        """
        with closing(self.fit_stages(X, y, sample_weight, groups)) as steps:
            for stages in steps:
                if stages and monitor is not None and monitor(self.n_stages_, self):
                    break
        return self

    def fit_stages(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> Generator[dict[int, Stage], None, None]:
        """Fit one stage at a time, yielding its working by target position. The first item, for the base, is empty."""
        recipe, seed = self.recipe(), draw_seed(self.random_state)
        train, held_out, rows = self._split(X, y, sample_weight, groups, seed)
        self._remember(train, y)
        self.training_rows_ = rows  # positions; None is all
        try:
            problems = self._start(train, recipe.loss, seed)
            fitters = self._prepare(train, problems, seed)
        except BaseException:
            forget_fit(self)  # half a model must not predict
            raise
        loops = {j: boost(fitters[j], *problem, train.weight, recipe, seed) for j, problem in enumerate(problems)}
        del problems
        stopping = None if held_out is None else EarlyStopping(self, held_out, self.n_iter_no_change)
        try:
            yield {}
            while loops and self.n_stages_ < self.n_stages:
                stages = {j: next(loop) for j, loop in loops.items()}
                for j, stage in stages.items():
                    self.expansions_[j].append(stage.learner, stage.step, stage.coef, stage.gain)
                if stopping:
                    loops = {j: loops[j] for j in stopping.still_improving(list(loops))}
                yield stages
        finally:
            if stopping:
                self.validation_loss_ = self._shaped(np.array(stopping.losses))
                self.expansions_ = [each.head(n) for each, n in zip(self.expansions_, stopping.best, strict=True)]

    def recipe(self) -> Recipe:
        """The checked settings of the stage loop."""
        check_number("n_stages", self.n_stages, whole=True, at_least=0, at_most=MAX_STAGES)
        check_number("learning_rate", self.learning_rate, above=0)
        check_number("subsample", self.subsample, above=0, at_most=1)
        check_number("n_iter_no_change", self.n_iter_no_change, whole=True, at_least=1)
        search = LineSearch() if self.line_search is None else self.line_search
        if not isinstance(search, LineSearch):
            raise ValueError(f"line_search must be a LineSearch or None, not {search!r}.")
        search.check()
        loss = make_loss(self.loss, self.quantile)
        search_loss = loss if search.loss in (None, self.loss) else make_loss(str(search.loss), self.quantile)
        return Recipe(loss, search_loss, search, self.learning_rate, self.subsample, bool(self.rescale))

    def _split(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, seed: int
    ) -> tuple[Sample, Sample | None, Array | None]:
        sample, kept = checked_sample(X, y, sample_weight)
        if not self.early_stopping:
            return sample, None, kept
        if groups is not None:
            groups = take(match_rows(groups, as_table(X), "groups"), kept)
        splitter = make_splitter(sample.X, self.split, self.split_by, groups, seed, sample.Y)
        train, held_out = splitter.holdout(self.validation_fraction)
        return sample.take(train), sample.take(held_out), train if kept is None else kept[train]

    def _prepare(self, train: Sample, problems: list[tuple[Array, Array]], seed: int) -> list[Any]:
        """Fit the feature transforms, once unless they look at the target, and return each target's fitter."""
        transformers = make_transformers(self.transformer)
        shared = all(isinstance(each, ColumnBases) and each.is_unsupervised() for each in transformers)
        fitters: list[Any] = []
        for j, (y, start) in enumerate(problems):
            if shared and j:
                self.preprocessors_[j] = self.preprocessors_[0]
                fitters.append(fitters[0])
                continue
            features = train.X
            for transformer in transformers:
                self.preprocessors_[j].append(seeded_copy(transformer, seed))
                features = self.preprocessors_[j][-1].fit_transform(features, y - start)
            encoder, learner = resolve_learner(self.learner, features)
            if train.weight is not None:
                weight_parameter(learner, "learner")
            if encoder is not None:
                self.preprocessors_[j].append(encoder)
                features = encoder.fit_transform(features)
            fitters.append(make_fitter(clone(learner), features, train.weight))
        return fitters

    def set_params(self, **params: Any) -> Self:
        """Also reaches into a learner given by name or left out, and into the default line search."""
        nested = {name.partition("__")[0] for name in params if "__" in name}
        learner = params.get("learner", self.learner)
        if "learner" in nested and isinstance(learner, str | None):
            params["learner"] = Learner() if learner is None else Learner(learner)
        if "line_search" in nested and params.get("line_search", self.line_search) is None:
            params["line_search"] = LineSearch()
        return super().set_params(**params)

    def truncated(self, stage: int) -> Self:
        model = super().truncated(stage)
        return model if self.early_stopping else model.set_params(n_stages=stage)

    @property
    def feature_importances_(self) -> Array:
        """Each input column's share of the correction, by the trees' impurity, averaged over the targets."""
        check_is_fitted(self)
        return np.mean([impurity_importances(self, j) for j in range(len(self.expansions_))], axis=0)
