"""Test errors with text and dates, beside default LightGBM on the same base's residuals.

python benchmarks/categories.py levels [--repeats N] [--seed N]
python benchmarks/categories.py electricity --field DIR
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.metrics import mean_absolute_error, root_mean_squared_error
from timing import print_row, print_table

from boostlab import BoostedRegressor, BoostedRegressorCV, Formula

FORMS = ("even sizes", "uneven sizes", "weak effects", "and a curve", "and slopes")
LEVELS = (20, 100, 500, 2000)
TRAINING_ROWS, TEST_ROWS = 4500, 5000


def shops(form: str, levels: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """The base, `prior`, misses an effect of each shop. The noise has a deviation of 1."""
    rng, rows = np.random.default_rng(seed), TRAINING_ROWS + TEST_ROWS
    shares = 1 / np.arange(1, levels + 1) if form == "uneven sizes" else np.ones(levels)
    shop, x = rng.choice(levels, rows, p=shares / shares.sum()), rng.normal(size=rows)
    X = pd.DataFrame({"shop": pd.Categorical(shop.astype(str)), "x": x, "prior": rng.normal(50, 5, rows)})
    missed = rng.normal(0, 0.4 if form == "weak effects" else 2.5, levels)[shop] + rng.normal(size=rows)
    missed += {"and a curve": 3 * np.sin(2 * x), "and slopes": rng.normal(size=levels)[shop] * x}.get(form, 0)
    return X, X["prior"] + missed


def shop_errors(form: str, levels: int, seed: int) -> list[float]:
    (X, y), n = shops(form, levels, seed), TRAINING_ROWS
    tree = BoostedRegressor(base="prior").fit(X[:n], y[:n])
    auto = BoostedRegressorCV("prior", random_state=0).fit(X[:n], y[:n], progress=False)
    peer = LGBMRegressor(verbose=-1, n_jobs=1).fit(X[:n], (y - X["prior"])[:n])
    predictions = tree.predict(X[n:]), auto.predict(X[n:]), X["prior"][n:] + peer.predict(X[n:])
    return [root_mean_squared_error(y[n:], each) for each in predictions]


def levels(options: argparse.Namespace) -> None:
    """LightGBM has the shops as native categories."""

    def cell(form: str, count: int) -> str:
        errors = np.mean([shop_errors(form, count, options.seed + i) for i in range(options.repeats)], axis=0)
        return " / ".join(f"{each:.3f}" for each in errors)

    header = ["RMSE: default tree / Auto / LightGBM", *(f"{count:,} levels" for count in LEVELS)]
    print_table(header, ([form, *(cell(form, count) for count in LEVELS)] for form in FORMS))


def electricity(options: argparse.Namespace) -> None:
    """A parabola in the temperature is fitted to the first three quarters of the year, and the last is predicted."""
    frame = pd.read_csv(options.field / "electricity.csv", parse_dates=["time"])
    X, y, n = frame[["time", "temperature"]], frame["demand"], len(frame) * 3 // 4
    base = Formula("a + b * temperature + c * temperature^2", ["a", "b", "c"])
    tree = BoostedRegressor(base=base).fit(X[:n], y[:n])
    auto = BoostedRegressorCV(base, random_state=options.seed).fit(X[:n], y[:n], progress=False)
    start, time = next(tree.staged_predict(X)), X["time"].dt
    calendar = X[["temperature"]].assign(base=start, hour=time.hour, weekday=time.day_of_week)
    predictions = {"Base": start[n:], "Default tree": tree.predict(X[n:]), "Auto": auto.predict(X[n:])}
    for name, columns in {"hour, weekday": calendar, "and day of year": calendar.assign(day=time.day_of_year)}.items():
        peer = LGBMRegressor(verbose=-1, n_jobs=1).fit(columns[:n], (y - start)[:n])
        predictions[f"LightGBM: {name}"] = start[n:] + peer.predict(columns[n:])
    print_table(["Model", "MAE", "RMSE"], [])
    for name, each in predictions.items():
        print_row([name, *(f"{score(y[n:], each):.4f}" for score in (mean_absolute_error, root_mean_squared_error))])


if __name__ == "__main__":
    parts = {"levels": levels, "electricity": electricity}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--field", type=Path, help="the folder that holds electricity.csv")
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
