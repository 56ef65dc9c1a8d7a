"""FormulaSearch where there is nothing to find, on large tables, and on real ones.

    python benchmarks/terms.py invented
    python benchmarks/terms.py scaling
    python benchmarks/terms.py real --field FOLDER

`invented` counts the tables, of 100, in which a term is added to a base that is right. The bases take turns, and the
tables have 30 to 1,000 rows and two idle columns. `real` gives the mean absolute error over five folds, with the whole
search run inside each; FOLDER holds yacht.csv.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_row, print_table, race

from boostlab import Formula, FormulaSearch
from boostlab.boosting.splits import make_splitter
from boostlab.datasets import load_example

BASES = {
    "a*x": {"a": 2.0},
    "a + b*x + d*z": {"a": 1.0, "b": 0.5, "d": 2.0},
    "a*exp(-x/b)": {"a": 10.0, "b": 3.0},
    "a*x^b/z": {"a": 3.0, "b": 0.7},
    "a*x/(b + x)": {"a": 8.0, "b": 2.0},
}
SIZES = (30, 100, 300, 1000)


def wander(n: int, rng: np.random.Generator) -> np.ndarray:
    """Noise whose correlation with the row before is 0.8."""
    return np.convolve(rng.normal(size=n + 49), 0.6 * 0.8 ** np.arange(50), "valid")


# From the truth, the table and a generator to y; and the search's settings.
NOISES: dict[str, tuple[Callable, dict]] = {
    "normal": (lambda f, X, rng: f + rng.normal(0, 0.3, len(f)), {}),
    "Student's t, 3 degrees": (lambda f, X, rng: f + 0.3 * rng.standard_t(3, len(f)), {}),
    "Cauchy": (lambda f, X, rng: f + 0.05 * rng.standard_cauchy(len(f)), {}),
    "skewed": (lambda f, X, rng: f + 0.3 * (rng.lognormal(size=len(f)) - np.exp(0.5)), {}),
    "3% outliers": (lambda f, X, rng: f + rng.normal(size=len(f)) * np.where(rng.random(len(f)) < 0.03, 4, 0.2), {}),
    "in proportion to y": (lambda f, X, rng: f * (1 + rng.normal(0, 0.1, len(f))), {}),
    "growing with an idle column": (lambda f, X, rng: f + 0.2 * np.exp(X["idle2"]) * rng.normal(size=len(f)), {}),
    "shared by 15 groups": (
        lambda f, X, rng: f + rng.normal(0, 0.3, 15)[X["batch"]] + rng.normal(0, 0.1, len(f)),
        {"split_by": "batch"},
    ),
    "wandering in time": (lambda f, X, rng: f + 0.3 * wander(len(f), rng), {"split": "ordered", "split_by": "time"}),
    "Student's t, loss lad": (lambda f, X, rng: f + 0.3 * rng.standard_t(3, len(f)), {"loss": "lad"}),
    "overdispersed counts, loss poisson": (
        lambda f, X, rng: rng.poisson(f * rng.gamma(3, 1 / 3, len(f))),
        {"loss": "poisson"},
    ),
}


def is_invented(noise: Callable, settings: dict, seed: int) -> bool:
    rng = np.random.default_rng(seed)
    (text, constants), n = list(BASES.items())[seed % len(BASES)], SIZES[seed % len(SIZES)]
    X = pd.DataFrame({"x": rng.uniform(0.5, 10, n), "z": rng.uniform(1, 3, n)})
    X = X.assign(idle1=rng.uniform(1, 5, n), idle2=rng.normal(size=n))
    if settings.get("split_by") == "batch":  # an idle column that is the same throughout each group
        X = X.assign(batch=np.arange(n) % 15, idle1=rng.uniform(1, 5, 15)[np.arange(n) % 15])
    if settings.get("split_by") == "time":
        X = X.assign(time=np.arange(n))
    y = noise(Formula(text).predict(X.assign(**constants)), X, rng)
    return bool(FormulaSearch(Formula(text, list(constants)), random_state=0, **settings).fit(X, y).terms_)


def invented(first_seed: int) -> None:
    print_table(["Noise", "Tables of 100 with an invented term"], [])
    for name, (noise, settings) in NOISES.items():
        print_row([name, sum(is_invented(noise, settings, first_seed + i) for i in range(100))])


def scaling() -> None:
    def search(n: int) -> FormulaSearch:
        rng = np.random.default_rng(0)
        X = pd.DataFrame(rng.uniform(1, 5, (n, 20))).add_prefix("x")
        y = 2 * X["x0"] + 0.3 * X["x1"] * X["x2"] + np.sin(4 * X["x3"]) + rng.normal(0, 0.3, n)
        return FormulaSearch(Formula("a*x0", ["a"]), random_state=0).fit(X, y, progress=False)

    seconds = race({str(n): partial(search, n) for n in (2000, 20_000)}, rounds=2)
    rows = [[n, f"{taken:.2f}", search(int(n)).formula_.expression] for n, taken in seconds.items()]
    print_table(["Rows of 20 columns", "Seconds", "Formula"], rows)
    print(f"\nThe ratio is {seconds['20000'] / seconds['2000']:.1f}.")


def real(field: Path | None) -> None:
    nuclear, concrete = load_example("nuclear"), load_example("concrete")
    drop = "v*A - s*A^(2/3) - c*Z*(Z - 1)/A^(1/3) - a*(N - Z)^2/A"
    cases = {
        "nuclear": (nuclear.X, nuclear.y, Formula(drop, ["v", "s", "c", "a"]), None),
        "concrete": (
            concrete.X,
            concrete.y,
            Formula("a/b^(water/(cement + blast_furnace_slag + fly_ash))", ["a", "b"]),
            concrete.groups,
        ),
    }
    if field:
        yacht = pd.read_csv(field / "yacht.csv")
        cases["yacht"] = (yacht.iloc[:, :-1], yacht.iloc[:, -1], Formula("a*prior", ["a"]), list(yacht.columns[:5]))
    print_table(["Table", "Refitted base", "Search", "Formula from all rows"], [])
    for name, (X, y, base, by) in cases.items():
        groups = X.groupby(by).ngroup() if by else None
        errors = np.zeros(2)
        for train, test in make_splitter(X, None, by).folds(5):
            X_train, y_train, X_test = X.iloc[train], y.iloc[train], X.iloc[test]
            search = FormulaSearch(base, random_state=0).fit(X_train, y_train, groups=by and groups.iloc[train])
            refitted = Formula(base.expression, base.params).fit(X_train, y_train)
            errors += [np.abs(model.predict(X_test) - y.iloc[test]).sum() / len(y) for model in (refitted, search)]
        found = FormulaSearch(base, random_state=0).fit(X, y, groups=groups).formula_
        print_row([name, *(f"{error:.3g}" for error in errors), found.expression])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=["invented", "scaling", "real"])
    parser.add_argument("--field", type=Path, help="the folder that holds yacht.csv")
    parser.add_argument("--seed", type=int, default=0, help="that of the first table")
    options = parser.parse_args()
    {"invented": partial(invented, options.seed), "scaling": scaling, "real": partial(real, options.field)}[
        options.study
    ]()
