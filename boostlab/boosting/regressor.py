"""BoostedRegressor."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, ColumnName, Seed, TableLike
from boostlab.boosting.bases import BaseSpec
from boostlab.boosting.fitters import make_fitter, take
from boostlab.boosting.impurity import impurity_importances
from boostlab.boosting.model import StagedModel, forget_fit
from boostlab.boosting.monotone import Monotone, constrain, feature_signs
from boostlab.boosting.preparing import Misses, base_misses, prepare_inputs
from boostlab.boosting.sample import Sample, checked_sample
from boostlab.boosting.splits import Splitter, make_splitter
from boostlab.boosting.stages import Recipe, Stage, boost
from boostlab.boosting.stopping import EarlyStopping
from boostlab.features.encoding import depends_on_target
from boostlab.features.targets import TargetTransform
from boostlab.features.transforms import ColumnBases, Transforms, make_transformers
from boostlab.inputs import as_table, match_rows
from boostlab.learners.catalogue import Learner, LearnerSpec, learner_label
from boostlab.loss.base import Loss
from boostlab.loss.line_search import LineSearch
from boostlab.loss.losses import AUTO, make_loss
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
    loss : {"ls", "lad", "huber", "quantile", "poisson", "gamma", "tweedie", "log_loss", "auto"}
        The last five keep predictions within the range of y. "auto" chooses by y's values; `loss_` has its choice.
    quantile, power : float
        The level of the quantile loss, and the power of Tweedie's.
    exposure : column or None
        What counts or amounts are proportional to. The base is then a rate for one unit of it.
    monotone : {column: 1 or -1} or None
        The correction never falls (1) or never rises (-1) as that column rises.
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
        learner: LearnerSpec = None,
        *,
        base: BaseSpec = None,
        n_stages: int = 100,
        learning_rate: float = 0.1,
        loss: str = "ls",
        quantile: float = 0.9,
        power: float = 1.5,
        exposure: ColumnName = None,
        monotone: Monotone = None,
        line_search: LineSearch | None = None,
        transformer: Transforms = None,
        target_transformer: TargetTransform | None = None,
        subsample: float = 1.0,
        rescale: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        n_iter_no_change: int = 10,
        split: str | None = None,
        split_by: ColumnName | list[ColumnName] = None,
        random_state: Seed = None,
    ) -> None:
        self.learner = learner
        self.base = base
        self.n_stages = n_stages
        self.learning_rate = learning_rate
        self.loss = loss
        self.quantile = quantile
        self.power = power
        self.exposure = exposure
        self.monotone = monotone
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
        X: TableLike,
        y: TableLike,
        sample_weight: TableLike | None = None,
        monitor: Callable[[int, Self], bool | None] | None = None,
        groups: TableLike | None = None,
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
        self, X: TableLike, y: TableLike, sample_weight: TableLike | None = None, groups: TableLike | None = None
    ) -> Generator[dict[int, Stage], None, None]:
        """Fit one stage at a time, yielding its working by target position. The first item, for the base, is empty."""
        seed = draw_seed(self.random_state)
        sample, kept = checked_sample(X, y, sample_weight, accept_sparse=True)
        recipe = self._recipe(self._loss_for(sample, seed))
        if groups is not None:
            groups = take(match_rows(groups, as_table(X, accept_sparse=True), "groups"), kept)
        splitter, rows, held_out = self._splitter(sample, groups, seed), None, None
        if splitter and splitter.kind == "grouped":
            sample = replace(sample, groups=splitter.units)
        if splitter and self.early_stopping:
            rows, set_aside = splitter.holdout(self.validation_fraction)
            held_out = sample.take(set_aside)
        train = sample.take(rows)
        self._remember(train, y)
        self.training_rows_ = rows if kept is None else take(kept, rows)  # positions; None is all
        self.split_note_ = splitter.note if splitter and held_out else ""
        splitter = splitter.subset(rows) if splitter and rows is not None else splitter
        try:
            loops = self._loops(train, self._start(train, recipe.loss, seed), splitter, recipe, seed)
        except BaseException:
            forget_fit(self)  # half a model must not predict
            raise
        stopping = None if held_out is None else EarlyStopping(self, held_out, self.n_iter_no_change)
        yield from self._take_stages(loops, stopping)

    def _take_stages(self, loops: list[Iterator[Stage]], stopping: EarlyStopping | None) -> Iterator[dict[int, Stage]]:
        targets, latest = list(range(len(loops))), dict[int, Stage]()
        try:
            yield {}
            while targets and len(self.expansions_[targets[0]]) < self.n_stages:
                stages = {j: next(loops[j]) for j in targets}
                for j, stage in stages.items():
                    self.expansions_[j].append(stage.learner, stage.step, stage.coef, stage.gain)
                latest |= stages
                targets = stopping.still_improving(targets) if stopping else targets
                yield stages
        finally:
            for j, stage in latest.items():
                if stage.descent and self.background_.is_sample:
                    mean = stage.descent.level() - stage.descent.first_level
                    self.background_.means[j, len(self.expansions_[j])] = mean
            if stopping:
                self.validation_loss_ = self._shaped(np.array(stopping.losses))
                self.expansions_ = [each.head(n) for each, n in zip(self.expansions_, stopping.best, strict=True)]

    def check(self) -> None:
        """Raise a ValueError that names the first bad setting of those that need no data."""
        if self.loss != AUTO:
            self._recipe(make_loss(self.loss, self.quantile, self.power))

    def _recipe(self, loss: Loss) -> Recipe:
        check_number("n_stages", self.n_stages, whole=True, at_least=0, at_most=MAX_STAGES)
        check_number("learning_rate", self.learning_rate, above=0)
        check_number("subsample", self.subsample, above=0, at_most=1)
        check_number("n_iter_no_change", self.n_iter_no_change, whole=True, at_least=1)
        search = LineSearch() if self.line_search is None else self.line_search
        if not isinstance(search, LineSearch):
            raise ValueError(f"line_search must be a LineSearch or None, not {search!r}.")
        search.check()
        search_loss = loss if search.loss in (None, loss.name) else make_loss(search.loss, self.quantile, self.power)
        if search_loss.link is not loss.link:
            raise ValueError(
                f"The line search's loss {search.loss!r} and the boosting loss {loss.name!r} work on different scales "
                f"({search_loss.link.name} and {loss.link.name}). Leave the line search's loss unset."
            )
        rate, is_monotone = self.learning_rate, bool(self.monotone)
        return Recipe(loss, search_loss, search, rate, self.subsample, bool(self.rescale), is_monotone)

    def _splitter(self, sample: Sample, groups: TableLike | None, seed: int) -> Splitter | None:
        """How the rows hang together, where early stopping or an encoding of categories needs to know."""
        has_values = self.split_by is not None or groups is not None
        if not self.early_stopping:
            ignored = self.split == "shuffled" if has_values else self.split in ("grouped", "range")
            if ignored or not (has_values or depends_on_target(sample.X, None)):
                return None
        return make_splitter(sample.X, self.split, self.split_by, groups, seed, sample.Y)

    def _loops(
        self, train: Sample, problems: list[tuple[Array, Array]], splitter: Splitter | None, recipe: Recipe, seed: int
    ) -> list[Iterator[Stage]]:
        """Each target's stages. The transforms are fitted once, unless they look at the target."""
        transformers, signs = make_transformers(self.transformer), self._constraints(train.X)
        needs_encoding = depends_on_target(train.X, splitter)
        is_supervised = needs_encoding or not all(
            isinstance(each, ColumnBases) and each.is_unsupervised() for each in transformers
        )
        loops: list[Iterator[Stage]] = []
        for j, (y, start) in enumerate(problems):
            if is_supervised or not j:
                misses, curvature = base_misses(recipe.loss, y, start) if is_supervised else (None, None)
                steps = self._hiding(signs) + [seeded_copy(each, seed) for each in transformers]
                known = Misses(misses, curvature, train.weight, splitter)
                must_encode = needs_encoding and not transformers
                steps, inputs, learner = prepare_inputs(train.X, steps, self.learner, known, must_encode)
                self.preprocessors_[j], self.n_learner_inputs_[j] = steps, inputs.shape[1]
                if signs:
                    by_feature = feature_signs(signs, self.learner_features(j), train.X)
                    constrain(learner, by_feature, learner_label(self.learner))
                fitter = make_fitter(learner, inputs, train.weight)
            else:
                self.preprocessors_[j], self.n_learner_inputs_[j] = self.preprocessors_[0], self.n_learner_inputs_[0]
            loops.append(boost(fitter, y, start, train.weight, recipe, seed))
        return loops

    def set_params(self, **params: Any) -> Self:
        return super().set_params(**reaching_defaults(self, params))

    def truncated(self, stage: int) -> Self:
        model = super().truncated(stage)
        return model if self.early_stopping else model.set_params(n_stages=stage)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def feature_importances_(self) -> Array:
        """Each input column's share of the correction, by the trees' impurity, averaged over the targets."""
        check_is_fitted(self)
        return np.mean([impurity_importances(self, j) for j in range(len(self.expansions_))], axis=0)


def reaching_defaults(model: BaseEstimator, params: dict[str, Any]) -> dict[str, Any]:
    """`params`, such that they also reach into a learner given by name or left out, and the default line search."""
    nested = {name.partition("__")[0] for name in params if "__" in name}
    learner = params.get("learner", model.learner)
    if "learner" in nested and isinstance(learner, str | None):
        params["learner"] = Learner() if learner is None else Learner(learner)
    if "line_search" in nested and params.get("line_search", model.line_search) is None:
        params["line_search"] = LineSearch()
    return params
