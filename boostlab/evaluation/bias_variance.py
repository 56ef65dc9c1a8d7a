"""Splitting a model's squared error into bias, variance and noise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from boostlab.aliases import Array
from boostlab.boosting.fitters import take
from boostlab.boosting.model import Sample, checked_sample
from boostlab.boosting.splits import make_splitter
from boostlab.datasets import Curve, Example
from boostlab.evaluation.jobs import run_jobs
from boostlab.options import check_number
from boostlab.seeds import seeded_copy

_NOISE_DRAWS = 200


@dataclass(frozen=True, repr=False)
class BiasVariance:
    """The parts of the squared error, as arrays by stage, test row and target."""

    X: pd.DataFrame
    parts: dict[str, Array]
    mean_prediction: Array
    exact: bool

    @property
    def note(self) -> str:
        if self.exact:
            return "The data are simulated, so bias, variance and noise are each known."
        return "These are bootstrap estimates. On real data, bias and noise cannot be told apart."

    @property
    def by_stage(self) -> pd.DataFrame:
        """Each part's mean over rows and targets, for each stage."""
        return pd.DataFrame({name: part.mean(axis=(1, 2)) for name, part in self.parts.items()}).rename_axis("stage")

    def along_x(self, stage: int = -1) -> pd.DataFrame:
        """The test inputs with each part beside them."""
        parts = pd.DataFrame({name: part[stage].mean(axis=1) for name, part in self.parts.items()})
        return pd.concat([self.X.reset_index(drop=True), parts], axis=1)

    def __repr__(self) -> str:
        return f"{self.by_stage.tail(1)}\n{self.note}"


def bias_variance(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    n_repeats: int = 50,
    n_test: int = 500,
    groups: Any = None,
    holdout: tuple[Array, Array] | None = None,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: Any = None,
) -> BiasVariance:
    """Refit any regressor `n_repeats` times, and split its squared error on up to `n_test` new rows.

    If `X` is a `Curve`, a curve's name or a simulated example, each fit gets a fresh sample, and the parts are bias2,
    variance and noise. With real `X` and `y` each fit gets a bootstrap sample of rows, or of whole `groups`, and the
    parts are bias2_plus_noise and variance. `holdout` gives the training and test positions; by default a quarter is
    held out. Either way the column error is the measured mean squared error.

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
        sample, _ = checked_sample(X, y)
        splitter = make_splitter(sample.X, None, None, groups, random_state, sample.Y)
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
    return BiasVariance(pd.DataFrame(test.X), parts, mean, exact=bool(curve))


def _simulate(curve: Curve, seed: int) -> Sample:
    frame = curve.sample(seed)
    return Sample(frame[["x"]], frame[["y"]].to_numpy(), None)


def _bootstrap(sample: Sample, rows: Array, units: Array, seed: int) -> Sample:
    n_units = units.max() + 1
    times_drawn = np.bincount(np.random.default_rng(seed).integers(n_units, size=n_units), minlength=n_units)
    drawn = np.repeat(rows, times_drawn[units])
    return Sample(take(sample.X, drawn), sample.Y[drawn], None)


def _staged(model: Any, draw: Callable[[int], Sample], X: Any, seed: int) -> Array:
    train = draw(seed)
    fitted = seeded_copy(model, seed).fit(train.X, train.Y[:, 0] if train.Y.shape[1] == 1 else train.Y)
    stages = fitted.staged_predict(X) if hasattr(fitted, "staged_predict") else [fitted.predict(X)]
    return np.stack([np.asarray(stage).reshape(len(X), -1) for stage in stages])
