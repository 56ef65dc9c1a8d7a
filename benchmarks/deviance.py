"""The share of the base's held-out deviance that Auto removes, beside LightGBM from the same `init_score`.

python benchmarks/deviance.py tables [--field DIR] [--only NAME ...] [--repeats N] [--seed N]
python benchmarks/deviance.py safeguard [--repeats N]

A quarter of the rows is held out: the latest of a table with dates, and else at random, `--repeats` times. Tuned
LightGBM takes the depth and the number of rounds, perhaps none, that do best in five-fold cross-validation.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from bands import DRAWS, SHIFTS, inputs
from scipy.special import expit, logit, xlogy
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import KFold, ShuffleSplit
from timing import print_row, print_table

from boostlab import BoostedRegressor, BoostedRegressorCV, Formula
from boostlab.datasets import load_example

DEPTHS, RATE, MOST_ROUNDS, PATIENCE = (1, 2, 3, 4, 6, 8), 0.05, 2000, 50
POWERS = {"poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}


@dataclass(frozen=True)
class Case:
    X: pd.DataFrame
    y: pd.Series
    loss: str
    base: str | Formula | None = None
    exposure: str | None = None
    date: str | None = None

    def splits(self, repeats: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if self.date is None:
            yield from ShuffleSplit(repeats, test_size=0.25, random_state=seed).split(self.X)
        else:
            yield tuple(np.split(np.argsort(self.X[self.date].to_numpy(), kind="stable"), [len(self.X) * 3 // 4]))

    def deviance(self, rows: np.ndarray, prediction: np.ndarray) -> float:
        y = self.y.to_numpy()[rows]
        if self.loss in POWERS:
            return mean_tweedie_deviance(y, prediction, power=POWERS[self.loss])
        return 2 * np.mean(xlogy(y, y / prediction) + xlogy(1 - y, (1 - y) / (1 - prediction)))

    def base_values(self, train: np.ndarray) -> np.ndarray:
        model = BoostedRegressor(base=self.base, n_stages=0, loss=self.loss, exposure=self.exposure)
        return model.fit(self.X.iloc[train], self.y.iloc[train]).predict(self.X)


def load_cases(field: Path | None) -> dict[str, Case]:
    visits, games = load_example("doctor_visits"), load_example("nfl_games").frame
    rate = Formula("a * exp(b * chronic_diseases)", ["a", "b"])
    cases = {
        "doctor_visits": Case(visits.frame.drop(columns="visits"), visits.frame["visits"], "poisson", rate),
        "nfl_games": Case(games.drop(columns="result1"), games["result1"], "log_loss", "elo_prob1", date="date"),
    }
    if field is not None:
        people, spending = (pd.read_csv(field / f"{name}.csv") for name in ("mortality", "medical_spending"))
        gompertz = Formula("a * exp(b * age)", {"a": 1e-4, "b": 0.08})
        cases["mortality"] = Case(people.drop(columns="death"), people["death"], "poisson", gompertz, "years")
        cases["medical_spending"] = Case(spending.drop(columns="med"), spending["med"], "tweedie")
    return cases


def lightgbm_predictions(case: Case, base: np.ndarray, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
    """With its defaults, and tuned. Text columns are its native categories."""
    X = case.X.drop(columns=[name for name in (case.exposure, case.date) if name])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    forward, inverse = (np.log, np.exp) if case.loss in POWERS else (logit, expit)
    fixed = {"objective": case.loss if case.loss in POWERS else "cross_entropy", "verbose": -1, "num_threads": 1}
    rows = lightgbm.Dataset(X.iloc[train], case.y.iloc[train], init_score=forward(base[train]), free_raw_data=False)

    def predict(settings: dict[str, float], rounds: int) -> np.ndarray:
        booster = lightgbm.train(fixed | settings, rows, rounds)
        return inverse(forward(base[test]) + booster.predict(X.iloc[test], raw_score=True))

    def validate(depth: int) -> tuple[float, dict[str, float], int]:
        settings = {"max_depth": depth, "num_leaves": 2**depth, "learning_rate": RATE}
        folds, stop = (
            KFold(5, shuffle=True, random_state=0).split(train),
            lightgbm.early_stopping(PATIENCE, verbose=False),
        )
        losses = next(iter(lightgbm.cv(fixed | settings, rows, MOST_ROUNDS, folds, callbacks=[stop]).values()))
        return losses[-1], settings, len(losses)

    _, settings, rounds = min(map(validate, DEPTHS), key=lambda trial: trial[0])
    return [predict({}, 100), predict(settings, rounds) if rounds > 1 else base[test]]


def measure(case: Case, train: np.ndarray, test: np.ndarray) -> list[float]:
    """The shares removed, whether Auto kept the base alone, and its seconds."""
    base, start = case.base_values(train), time.process_time()
    loss = "gamma" if case.loss == "gamma" else "auto"
    auto = BoostedRegressorCV(case.base, loss=loss, exposure=case.exposure, random_state=0)
    auto.fit(case.X.iloc[train], case.y.iloc[train], progress=False)
    seconds = time.process_time() - start
    assert auto.loss_ == case.loss
    predictions = [*lightgbm_predictions(case, base, train, test), auto.predict(case.X.iloc[test])]
    shares = [1 - case.deviance(test, each) / case.deviance(test, base[test]) for each in predictions]
    return [*shares, auto.n_stages_ == 0, seconds]


def tables(options: argparse.Namespace) -> None:
    print_table(["Table", "Loss", "Default LightGBM", "Tuned LightGBM", "Auto", "Base kept", "Seconds"], [])
    for name, case in load_cases(options.field).items():
        if name in (options.only or [name]):
            runs = np.array([measure(case, *split) for split in case.splits(options.repeats or 3, options.seed)])
            shares, kept = (f"{each:.2%}" for each in runs[:, :3].mean(axis=0)), int(runs[:, 3].sum())
            print_row([name, case.loss, *shares, f"{kept} of {len(runs)}", f"{runs[:, 4].mean():.1f}"])


def safeguard(options: argparse.Namespace) -> None:
    """The base is the true mean. Auto is fitted to 1,000 rows and scored on 10,000 more."""

    def ratio(name: str, seed: int) -> float:
        rng, loss, new = np.random.default_rng(seed), name.partition(",")[0], np.arange(1000, 11_000)
        X = inputs(11_000, rng)
        raw = 2 * X["a"].to_numpy() - 1
        X["prior"] = expit(raw) if loss == "log_loss" else np.exp(raw + SHIFTS.get(name, 0))
        case = Case(X, pd.Series(DRAWS[name](raw, rng)), loss)
        auto = BoostedRegressorCV("prior", loss=loss, random_state=seed).fit(X[:1000], case.y[:1000], progress=False)
        return case.deviance(new, auto.predict(X[1000:])) / case.deviance(new, X["prior"].to_numpy()[new])

    repeats = options.repeats or 40
    print_table(["Loss", f"Base kept, of {repeats}", "Deviance ÷ the base's: mean", "worst"], [])
    for name in DRAWS:
        ratios = np.array([ratio(name, options.seed + i) for i in range(repeats)])
        print_row([name, np.count_nonzero(ratios == 1), f"{ratios.mean():.4f}", f"{ratios.max():.3f}"])


if __name__ == "__main__":
    parts = {"tables": tables, "safeguard": safeguard}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--field", type=Path, help="the folder that holds mortality.csv and medical_spending.csv")
    parser.add_argument("--only", nargs="+", help="the names of the tables to run")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
