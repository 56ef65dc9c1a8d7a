"""How accurate is BoostedRegressorCV, with its defaults, beside the boosting libraries with theirs?

python benchmarks/accuracy.py quantum
python benchmarks/accuracy.py tables --field DIR [--grouped] [--alone]
python benchmarks/accuracy.py {cost,links,wide}
"""

import argparse
import pickle
import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from peers import make_table
from scipy.special import expit
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit
from timing import print_row, print_table

from boostlab import BoostedRegressor, BoostedRegressorCV
from boostlab.datasets import load_example

PEERS = ("LightGBM", "XGBoost", "CatBoost")


@dataclass(frozen=True)
class Case:
    X: pd.DataFrame
    y: pd.DataFrame
    base: Any
    groups: np.ndarray | None = None

    def base_values(self) -> np.ndarray:
        return BoostedRegressor(base=self.base, n_stages=0).fit(self.X, self.y).predict(self.X)


def labels(frame: pd.DataFrame, columns: Any) -> np.ndarray:
    return frame.groupby(columns).ngroup().to_numpy()


def load_cases(field: Path | None) -> dict[str, Case]:
    cases = {}
    for name, grouping in {"quantum": None, "nuclear": "Z", "concrete": load_example("concrete").groups}.items():
        example = load_example(name)
        groups = None if grouping is None else labels(example.frame, grouping)
        cases[name] = Case(example.X, pd.DataFrame(example.y), example.base, groups)
    if field is not None:
        yacht, seoul = (pd.read_csv(field / f"{name}.csv") for name in ("yacht", "seoul_temperature"))
        cases["yacht"] = Case(yacht.iloc[:, :-1], yacht.iloc[:, -1:], "prior", labels(yacht, list(yacht.columns[:5])))
        X, y = seoul.iloc[:, :-2].drop(columns="date"), seoul.iloc[:, -2:]
        cases["Seoul"] = Case(X, y, [f"prior_{name}" for name in y], labels(seoul, "date"))
    return cases


def fit_auto(case: Case, train: np.ndarray, grouped: bool = False) -> tuple[BoostedRegressorCV, float]:
    model, start = BoostedRegressorCV(case.base, random_state=0), time.process_time()
    model.fit(case.X.iloc[train], case.y.iloc[train], groups=case.groups[train] if grouped else None, progress=False)
    return model, time.process_time() - start


def peer_predictions(case: Case, train: np.ndarray, test: np.ndarray) -> Iterator[np.ndarray]:
    """Each library fits the base's residuals, and sees the base as a column too, as Auto does."""
    from catboost import CatBoostRegressor
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    base = case.base_values()
    X = pd.DataFrame(np.c_[case.X, base]).T.drop_duplicates().T.add_prefix("x")
    residuals = (case.y.to_numpy() - base)[train]
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    for peer in (LGBMRegressor(verbose=-1, n_jobs=1), XGBRegressor(n_jobs=1), CatBoostRegressor(**quiet)):
        yield base[test] + np.column_stack([peer.fit(X.iloc[train], d).predict(X.iloc[test]) for d in residuals.T])


def tables(options: argparse.Namespace) -> None:
    beside = ["Auto"] if options.alone else [*PEERS, "Auto", "÷ LightGBM", "÷ best"]
    print_table(["Table", "Base", *beside, "90% band holds", "Seconds"], [])
    ratios = []
    for name, case in load_cases(options.field).items():
        if (options.grouped and case.groups is None) or name not in (options.only or [name]):
            continue
        kind = GroupShuffleSplit if options.grouped else ShuffleSplit
        splitter = kind(options.repeats or 5, test_size=0.3, random_state=options.seed)
        rows = []
        for train, test in splitter.split(case.X, groups=case.groups if options.grouped else None):
            (model, seconds), X, y = fit_auto(case, train, options.grouped), case.X.iloc[test], case.y.iloc[test]
            peers = [] if options.alone else peer_predictions(case, train, test)
            predictions = [case.base_values()[test], *peers, model.predict(X)]
            lower, upper = model.predict_interval(X)
            held = np.mean((lower <= y.to_numpy()) & (y.to_numpy() <= upper))
            rows.append([*(mean_absolute_error(y, each) for each in predictions), held, seconds])
        *errors, held, seconds = np.mean(rows, axis=0)
        ratios.append([] if options.alone else [errors[-1] / errors[1], errors[-1] / min(errors[1:-1])])
        print_row([name, *(f"{each:.3f}" for each in (*errors, *ratios[-1])), f"{held:.1%}", f"{seconds:.1f}"])
    if not options.alone:
        means = np.exp(np.log(ratios).mean(axis=0))
        print_row(["Geometric mean", *[""] * 5, *(f"{each:.3f}" for each in means), "", ""])


def quantum(options: argparse.Namespace) -> None:
    example, repeats = load_example("quantum"), options.repeats or 20
    frame = example.frame
    published = [tuple(np.flatnonzero(frame["split"] == part) for part in ("train", "test"))]
    resplits = list(ShuffleSplit(repeats, test_size=41, random_state=options.seed).split(frame))
    print_table(["Features", "Split", "Base", "Auto", "Seconds"], [])
    for label, extra in {"`peig1..5`": [], "and the voltages": list(frame.filter(like="volt"))}.items():
        case = Case(frame[example.features + extra], example.y, example.base)
        for name, splits in {"published": published, f"{repeats} re-splits": resplits}.items():
            rows = []
            for train, test in splits:
                model, seconds = fit_auto(case, train)
                predictions = case.base_values()[test], model.predict(case.X.iloc[test])
                rows.append([*(mean_absolute_error(case.y.iloc[test], each) for each in predictions), seconds])
            base, auto, seconds = np.mean(rows, axis=0)
            print_row([label, name, f"{base:.3f}", f"{auto:.3f}", f"{seconds:.1f}"])


def cost(options: argparse.Namespace) -> None:
    """Friedman's function, whose noise alone gives an MAE of 0.798."""
    from lightgbm import LGBMRegressor

    print_table(["Rows × columns", "Seconds", "Peak MB so far", "Pickle MB", "Auto MAE", "LightGBM MAE"], [])
    for rows, columns in [(250, 10), (2500, 10), (2500, 50), (10_000, 20), (100_000, 20)]:
        (X, y), (X_new, y_new) = make_table("plain", rows, columns), make_table("plain", 10_000, columns, seed=1)
        model, seconds = fit_auto(Case(pd.DataFrame(X), pd.DataFrame(y), None), np.arange(rows))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        peer = LGBMRegressor(verbose=-1, n_jobs=1).fit(X, y).booster_
        errors = [f"{mean_absolute_error(y_new, each.predict(X_new)):.3f}" for each in (model, peer)]
        size = len(pickle.dumps(model)) / 1e6
        print_row([f"{rows:,} × {columns}", f"{seconds:.1f}", f"{peak:.0f}", f"{size:.1f}", *errors])


def links(options: argparse.Namespace) -> None:
    """The same function as a count's log mean, or an event's log odds. Errors are from each row's true mean."""
    from lightgbm import LGBMRegressor

    draws = {"poisson": (np.exp, np.random.Generator.poisson), "log_loss": (expit, lambda rng, p: rng.binomial(1, p))}
    print_table(["Rows × columns", "Loss", "Seconds", "Auto MAE", "LightGBM MAE"], [])
    for (rows, columns), (loss, (inverse, draw)) in product([(2500, 10), (100_000, 20)], draws.items()):
        X, raw = make_table("plain", rows + 10_000, columns)
        means = inverse(raw / 6 - 3)
        y = draw(np.random.default_rng(options.seed), means)
        model, seconds = fit_auto(Case(pd.DataFrame(X), pd.DataFrame(y), None), np.arange(rows))
        peer = LGBMRegressor(objective={"log_loss": "cross_entropy"}.get(loss, loss), verbose=-1, n_jobs=1)
        models = model, peer.fit(X[:rows], y[:rows]).booster_
        errors = [f"{mean_absolute_error(means[rows:], each.predict(X[rows:])):.4f}" for each in models]
        print_row([f"{rows:,} × {columns}", model.loss_, f"{seconds:.1f}", *errors])


def wide_table(kind: str, seed: int, rows: int, columns: int = 2000) -> tuple[np.ndarray, np.ndarray]:
    """The noise has a deviation of 1. In "spectra", the columns are noisy mixtures of ten hidden causes."""
    if kind == "Friedman":
        return make_table("plain", rows, columns, seed)
    rng = np.random.default_rng(seed)
    X, noise = rng.normal(size=(rows, columns)), rng.normal(size=rows)
    if kind == "spectra":
        causes = rng.normal(size=(rows, 10))
        return X + causes @ rng.normal(size=(10, columns)), 2 * causes[:, 0] + causes[:, 1] ** 2 + noise
    signals = {"ten lines": X[:, :10] @ np.linspace(0.3, 1.5, 10), "two curves": 2 * np.sin(2 * X[:, 0]) + X[:, 1] ** 2}
    return X, signals[kind] + noise


def wide(options: argparse.Namespace) -> None:
    """400 rows of 2,000 columns, with no base."""

    def measure(kind: str, seed: int) -> list[float]:
        X, y = wide_table(kind, seed, rows=2400)
        model, seconds = fit_auto(Case(pd.DataFrame(X), pd.DataFrame(y), None), np.arange(400))
        return [seconds, mean_absolute_error(y[400:], model.predict(pd.DataFrame(X[400:])))]

    print_table(["Table", "Seconds", "MAE"], [])
    for kind in options.only or ("Friedman", "ten lines", "two curves", "spectra"):
        seconds, error = np.mean([measure(kind, options.seed + i) for i in range(options.repeats or 2)], axis=0)
        print_row([kind, f"{seconds:.1f}", f"{error:.3f}"])


if __name__ == "__main__":
    parts = {"quantum": quantum, "tables": tables, "cost": cost, "links": links, "wide": wide}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--field", type=Path, help="the folder that holds yacht.csv and seoul_temperature.csv")
    parser.add_argument("--grouped", action="store_true", help="hold out whole elements, mixes, hulls and days")
    parser.add_argument("--alone", action="store_true", help="run Auto without the other libraries")
    parser.add_argument("--only", nargs="+", help="the names of the tables to run")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    BoostedRegressorCV().fit(*make_table("plain", 50, 5), progress=False)  # so that no timing includes compiling
    parts[arguments.part](arguments)
