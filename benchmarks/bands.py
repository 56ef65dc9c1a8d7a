"""The coverage and width of 90% bands, in simulations whose base misses a smooth term.

python benchmarks/bands.py {within,groups,beyond,links} [--models trees Auto ...] [--repeats N] [--seed N]

Widths are multiples of the narrowest possible: that of a band about the true mean, with the true noise.
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit
from timing import print_row, print_table

from boostlab import BoostedRegressor, BoostedRegressorCV
from boostlab.evaluation.intervals import BandedModel

NEW_ROWS = 2000
NORMAL_WIDTH = 3.29
MODELS = {
    "trees": BoostedRegressor,
    "ridge": lambda **settings: BoostedRegressor("ridge", n_stages=10, learning_rate=0.5, **settings),
    "Auto": BoostedRegressorCV,
}
TERMS: dict[str, Callable[[pd.Series, pd.Series], pd.Series]] = {
    "none": lambda a, b: 0 * a,
    "line": lambda a, b: 4 * a,
    "square": lambda a, b: 12 * (a - 0.5) ** 2,
    "cube": lambda a, b: 5 * a**3,
    "exponential": lambda a, b: 0.25 * np.exp(3 * a),
    "wave": lambda a, b: 2 * np.sin(6 * a),
    "saturation": lambda a, b: 4 * np.tanh(2 * a),
    "product": lambda a, b: 16 * (a - 0.5) * (b - 0.5),
}
NOISES = {
    "normal": lambda c, rng: rng.normal(size=len(c)),
    "skewed": lambda c, rng: (rng.exponential(size=len(c)) - 1) * NORMAL_WIDTH / 2.303,
    "growing": lambda c, rng: rng.normal(size=len(c)) * (0.1 + 1.8 * c),
}
SHIFTS = {"poisson": 2, "poisson, rare": -2}
DRAWS = {
    "poisson": lambda raw, rng: rng.poisson(np.exp(raw + SHIFTS["poisson"])),
    "poisson, rare": lambda raw, rng: rng.poisson(np.exp(raw + SHIFTS["poisson, rare"])),
    "gamma": lambda raw, rng: rng.gamma(3, np.exp(raw) / 3),
    "tweedie": lambda raw, rng: rng.gamma(rng.poisson(np.exp(raw / 2)), np.exp(raw / 2)),
    "log_loss": lambda raw, rng: rng.binomial(1, expit(raw)),
}


def inputs(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame(rng.random((rows, 3)), columns=list("abc"))


def mean_of(X: pd.DataFrame, term: str) -> np.ndarray:
    return (10 * X["b"] + TERMS[term](X["a"], X["b"])).to_numpy()


def fitted(name: str, X: pd.DataFrame, y: np.ndarray, groups: np.ndarray | None = None, **settings: str) -> BandedModel:
    model = MODELS[name](**{"base": "10 * b", "random_state": 0} | settings)
    return BandedModel(model).fit(X, y, groups=groups, progress=False)


def held(model: BandedModel, X: pd.DataFrame, y: np.ndarray, unit: float = 1.0) -> list[float]:
    """The share of rows that the band holds, and its mean width."""
    lower, upper = model.predict_interval(X)
    return [np.mean((lower <= y) & (y <= upper)), np.mean(upper - lower) / unit]


def within(name: str, case: tuple[str, int], rng: np.random.Generator) -> list[float]:
    noise, rows = case
    X, new = inputs(rows, rng), inputs(NEW_ROWS, rng)
    y, y_new = (mean_of(each, "wave") + 0.5 * NOISES[noise](each["c"].to_numpy(), rng) for each in (X, new))
    return held(fitted(name, X, y), new, y_new, 0.5 * NORMAL_WIDTH)


def groups(name: str, case: tuple[int, float], rng: np.random.Generator) -> list[float]:
    """Groups of 20 rows share this part of their noise, and the new rows are of new groups."""
    n_groups, shared = case
    X, new, labels = inputs(20 * n_groups, rng), inputs(NEW_ROWS, rng), np.arange(20 * n_groups) // 20
    noise = shared**0.5 * rng.normal(size=n_groups)[labels] + (1 - shared) ** 0.5 * rng.normal(size=len(X))
    model = fitted(name, X, mean_of(X, "wave") + noise, labels)
    return held(model, new, mean_of(new, "wave") + rng.normal(size=NEW_ROWS), NORMAL_WIDTH)


def beyond(name: str, case: tuple[str], rng: np.random.Generator) -> list[float]:
    """New rows lie within the range of `a`, then up to a quarter of its span below it, and as far above it."""
    X, new, deviation = inputs(300, rng), inputs(NEW_ROWS, rng), 0.2
    model, results = fitted(name, X, mean_of(X, *case) + rng.normal(0, deviation, len(X))), []
    for a in (new["a"], -new["a"] / 4, 1 + new["a"] / 4):
        y_new = mean_of(new.assign(a=a), *case) + rng.normal(0, deviation, NEW_ROWS)
        results += held(model, new.assign(a=a), y_new, deviation * NORMAL_WIDTH)
    return results


def links(name: str, case: tuple[str], rng: np.random.Generator) -> list[float]:
    """Here widths are in y's units."""
    X, new = inputs(1000, rng), inputs(NEW_ROWS, rng)
    y, y_new = (DRAWS[case[0]]((each["b"] + 0.5 * np.sin(6 * each["a"])).to_numpy(), rng) for each in (X, new))
    return held(fitted(name, X, y, base=None, loss=case[0].partition(",")[0]), new, y_new)


PARTS = {
    "within": (within, ["Noise", "Rows"], [("normal", 40), *((noise, 300) for noise in NOISES), ("normal", 2000)]),
    "groups": (groups, ["Groups", "Shared noise"], [(10, 0.3), (10, 0.7), (10, 0.95), (20, 0.7)]),
    "beyond": (beyond, ["Missing term"], [(term,) for term in TERMS]),
    "links": (links, ["Loss"], [(name,) for name in DRAWS]),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["trees", "Auto"])
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    simulate, header, cases = PARTS[options.part]
    places = ["Within: holds", "width", "Below: holds", "width", "Above: holds", "width"]
    print_table(["Model", *header, *(places if simulate is beyond else ["Holds", "Width"])], [])
    for name in options.models:
        for k, case in enumerate(cases):
            runs = [simulate(name, case, np.random.default_rng([options.seed, k, i])) for i in range(options.repeats)]
            pairs = np.mean(runs, axis=0).reshape(-1, 2)
            print_row([name, *case, *(text for share, width in pairs for text in (f"{share:.1%}", f"{width:.2f}"))])
