"""Splitting a model's squared error into bias, variance and noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from boostlab.aliases import Array, Table, TableLike
from boostlab.boosting.fitters import take, weight_parameter
from boostlab.boosting.sample import Sample, checked_sample
from boostlab.boosting.splits import make_splitter
from boostlab.datasets import Curve, Example
from boostlab.inputs import as_table, match_rows
from boostlab.jobs import Progress, run_jobs
from boostlab.options import check_number
from boostlab.protocols import Staged
from boostlab.seeds import seeded_copy

_NOISE_DRAWS = 200


@dataclass(frozen=True, repr=False)
class BiasVariance:
    """The parts of the squared error, as arrays by stage, test row and target."""

    X: pd.DataFrame
    parts: dict[str, Array]
    mean_prediction: Array
    exact: bool
    weight: Array | None = None  # of the test rows

    @property
    def note(self) -> str:
        if self.exact:
            return "The data are simulated, so bias, variance and noise are each known."
        return "These are bootstrap estimates. On real data, bias and noise cannot be told apart."

    @property
    def by_stage(self) -> pd.DataFrame:
        """Each part's mean over rows and targets, for each stage."""
        means = {name: np.average(part.mean(axis=2), axis=1, weights=self.weight) for name, part in self.parts.items()}
        return pd.DataFrame(means).rename_axis("stage")

    def along_x(self, stage: int = -1) -> pd.DataFrame:
        """The test inputs with each part beside them."""
        parts = pd.DataFrame({name: part[stage].mean(axis=1) for name, part in self.parts.items()})
        return pd.concat([self.X.reset_index(drop=True), parts], axis=1)

    def __repr__(self) -> str:
        return f"{self.by_stage.tail(1)}\n{self.note}"


def bias_variance(
    model: BaseEstimator,
    X: TableLike | Curve | Example | str,
    y: TableLike | None = None,
    *,
    n_repeats: int = 50,
    n_test: int = 500,
    groups: TableLike | None = None,
    sample_weight: TableLike | None = None,
    holdout: tuple[Array, Array] | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Progress = None,
) -> BiasVariance:
    """Refit any regressor `n_repeats` times, and split its squared error on up to `n_test` new rows.

    If `X` is a `Curve`, a curve's name or a simulated example, each fit gets a fresh sample, and the parts are bias2,
    variance and noise. With real `X` and `y` each fit gets a bootstrap sample of rows, or of whole `groups`, and the
    parts are bias2_plus_noise and variance. `holdout` gives the training and test positions; by default a quarter is
    held out. Either way the column error is the measured mean squared error. Fits and means use `sample_weight`.

    >>> from boostlab import BoostedRegressor
    >>> result = bias_variance(BoostedRegressor(n_stages=20), "two_bumps", n_repeats=10)
    >>> list(result.by_stage), len(result.by_stage)
    (['bias2', 'variance', 'noise', 'error'], 21)
    """
    check_number("n_repeats", n_repeats, whole=True, at_least=2)
    check_number("n_test", n_test, whole=True, at_least=1)
    if isinstance(X, Example):
        groups = X.frame[X.groups] if groups is None and X.groups else groups
        X, y = (X.curve, None) if X.curve else (X.X, X.y)
    curve = Curve(X) if isinstance(X, str) else X if isinstance(X, Curve) else None
    rng = np.random.default_rng(random_state)
    draw: Callable[[int], Sample]
    if curve:
        x = np.linspace(curve.shape.low, curve.shape.high, n_test)
        test, draw = Sample(pd.DataFrame({"x": x}), curve.truth(x)[:, None], None), partial(_simulate, curve)
    else:
        sample, kept = checked_sample(X, y, sample_weight)
        if kept is not None:  # rows of weight 0 are gone
            groups = None if groups is None else take(match_rows(groups, as_table(X), "groups"), kept)
            holdout = holdout and (np.flatnonzero(np.isin(kept, holdout[0])), np.flatnonzero(np.isin(kept, holdout[1])))
        splitter = make_splitter(sample.X, "shuffled" if groups is None else None, None, groups, random_state, sample.Y)
        train, held_out = holdout or splitter.holdout(0.25)
        test = sample.take(np.sort(rng.permutation(held_out)[:n_test]))
        draw = partial(_bootstrap, sample, train, splitter.subset(train).units)
    tasks = [partial(_staged, model, draw, test.X, int(seed)) for seed in rng.integers(2**31, size=n_repeats)]
    fits = run_jobs(tasks, n_jobs, progress, "Bias and variance")
    # A fit that stopped early stays at its last stage.
    longest = np.arange(max(map(len, fits)))
    predictions = np.stack([fit[np.minimum(longest, len(fit) - 1)] for fit in fits])
    mean, variance = predictions.mean(axis=0), predictions.var(axis=0)
    bias2 = (mean - test.Y) ** 2
    if not curve:
        parts = {"bias2_plus_noise": bias2, "variance": variance, "error": ((predictions - test.Y) ** 2).mean(axis=0)}
    else:
        measured = test.Y + curve.draw_noise((n_test, _NOISE_DRAWS), rng)
        error = ((predictions - measured.mean(axis=1, keepdims=True)) ** 2).mean(axis=0) + measured.var(axis=1)[:, None]
        parts = {
            "bias2": bias2,
            "variance": variance,
            "noise": np.full_like(mean, curve.noise_variance),
            "error": error,
        }
    return BiasVariance(pd.DataFrame(test.X), parts, mean, bool(curve), test.weight)


def _simulate(curve: Curve, seed: int) -> Sample:
    frame = curve.sample(seed)
    return Sample(frame[["x"]], frame[["y"]].to_numpy(), None)


def _bootstrap(sample: Sample, rows: Array, units: Array, seed: int) -> Sample:
    n_units = units.max() + 1
    times_drawn = np.bincount(np.random.default_rng(seed).integers(n_units, size=n_units), minlength=n_units)
    return sample.take(np.repeat(rows, times_drawn[units]))


def _staged(model: BaseEstimator, draw: Callable[[int], Sample], X: Table, seed: int) -> Array:
    train = draw(seed)
    weights = {} if train.weight is None else {weight_parameter(model, "model"): train.weight}
    fitted = seeded_copy(model, seed).fit(train.X, train.Y[:, 0] if train.Y.shape[1] == 1 else train.Y, **weights)
    stages = fitted.staged_predict(X) if isinstance(fitted, Staged) else [fitted.predict(X)]
    return np.stack([np.asarray(stage).reshape(len(X), -1) for stage in stages])
