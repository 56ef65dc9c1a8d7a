"""Prediction bands: conformal ones from out-of-fold residuals, and ordered ones from quantile fits."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from scipy.special import stdtrit
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Rows, TableLike
from boostlab.boosting.model import StagedModel
from boostlab.evaluation.batches import Batch, Booster, held_out_path, stack_paths
from boostlab.loss.residual import Pinball, Squared

WIDTHS = Booster(depth=2, leaf_rows=20, rate=0.1, n_batches=10)
WIDTH_FOLDS = 5
FEWEST_ROWS = 80  # with fewer, a band has one width
MOST_ROWS = 20_000
LEAST_GAIN = 0.01


class Band:
    """One target's out-of-fold residuals, each divided by a width that small trees predict from the features."""

    def __init__(self, X: Array, residual: Array, clusters: Array, seed: int) -> None:
        rng = np.random.default_rng(seed)
        rows = rng.permutation(len(X))[:MOST_ROWS]
        X, residual = X[rows], residual[rows]
        self.stages: list[Batch] = []
        roots = np.sqrt(np.abs(residual))  # far nearer to normal than the sizes themselves
        widths = np.ones(len(X))
        labels = np.unique(clusters[rows], return_inverse=True)[1]
        if len(X) >= FEWEST_ROWS and labels.max() >= WIDTH_FOLDS and roots.any():
            roots = np.minimum(roots / roots.mean(), 5.0)
            widths = self._fit_widths(X, roots, rng.permutation(labels.max() + 1)[labels] % WIDTH_FOLDS, seed)
        self.scores = np.sort(residual / widths)

    def _fit_widths(self, X: Array, roots: Array, fold: Array, seed: int) -> Array:
        """Fit the trees, if they help, and return each row's width from trees that did not see it."""

        def batches(rows: Rows) -> Iterator[Batch]:
            rounded = roots[rows].astype(np.float32).astype(float)
            return WIDTHS.batches(WIDTHS.prepare(X[rows], None), Squared(), rounded, None, seed)

        tests = [np.flatnonzero(fold == i) for i in range(WIDTH_FOLDS)]
        paths = [held_out_path(batches(fold != i), X[test], Squared(), roots[test]) for i, test in enumerate(tests)]
        path = stack_paths(paths)[:, np.argsort(np.concatenate(tests))]
        errors = ((path - roots) ** 2).mean(axis=1)
        if errors.min() >= (1 - LEAST_GAIN) * roots.var():
            return np.ones(len(X))
        self.stages = list(islice(batches(slice(None)), int(errors.argmin()) + 1))
        return _width(path[errors.argmin()])

    def margins(self, X: Array, coverage: float) -> tuple[Array, Array]:
        """What to add to the prediction for the band's two ends."""
        width = _width(sum(stage.predict(X) for stage in self.stages)) if self.stages else np.ones(len(X))
        return width * self._quantile((1 - coverage) / 2), width * self._quantile((1 + coverage) / 2)

    def _quantile(self, level: float) -> float:
        """A new score falls below the kth of n with probability k / (n + 1). Past the ends, Student's tail goes on."""
        n = len(self.scores)
        value, middle = np.quantile(self.scores, [level, 0.5], method="weibull")
        if min(level, 1 - level) * (n + 1) >= 1 or n < 2:
            return float(value)
        return float(middle + (value - middle) * abs(stdtrit(n - 1, level) / stdtrit(n - 1, 1 / (n + 1))))


def _width(root: Array | float) -> Array:
    return np.asarray(np.maximum(root, 0.15) ** 2)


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
