"""`ModifiedPipeline` on the three-stage benchmark recipe, beside the same scikit-learn and scipy calls made bare."""

import functools
from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from timing import milliseconds, print_table, race

from boostlab import ModifiedPipeline
from boostlab.datasets import load_benchmark

X, _, Y, _ = load_benchmark(return_split=True)
NELDER_MEAD = {"method": "Nelder-Mead", "tol": 1e-7, "options": {"maxiter": 10_000}}


def objective(c: np.ndarray, d: np.ndarray, h: np.ndarray) -> float:
    return np.abs(d - c[0] * h).mean() + 0.1 * abs(c[0])


def bare() -> list[float]:
    features, d, coefs = StandardScaler().fit_transform(X), Y.to_numpy() - X.to_numpy(), []
    for _ in range(3):
        h = Ridge().fit(features, np.sign(d)).predict(features)
        coefs.append(minimize(objective, [1.0], (d, h), **NELDER_MEAD).x[0])
        d = d - coefs[-1] * h
    return coefs


def piped(search: dict[str, object]) -> list[float]:
    search = {"loss": "lad", "regularization": 0.1, **search}
    options = {"n_estimators": 3, "boosting_loss": "lad", "line_search_options": search}
    steps = [("scaler", StandardScaler()), ("reg", Ridge())]
    return ModifiedPipeline(steps, base_boosting_options=options).fit(X, Y).coefs_


def measure() -> Iterator[list[object]]:
    fits = {
        "Bare calls, Nelder-Mead": bare,
        "`ModifiedPipeline`, Nelder-Mead": functools.partial(piped, NELDER_MEAD),
        "`ModifiedPipeline`, exact search": functools.partial(piped, {}),
    }
    times = race(fits, seconds=2)
    for name, fit in fits.items():
        np.testing.assert_allclose(fit(), bare(), atol=1e-5)
        yield [name, milliseconds(times[name]), f"{times[name] / next(iter(times.values())):.2f}x"]


if __name__ == "__main__":
    print_table(["Fit", "Time", "Over bare"], measure())
