"""Does FormulaSearch find the term that a law lacks? Operon, a symbolic regressor, runs beside it.

    python benchmarks/laws.py first second third
    python benchmarks/laws.py first second third --operon

Each table has 300 rows and two idle columns, and its noise is 5% of what the fitted base misses. The test rows have no
noise and lie up to 30% past the upper end of every range. A law is met if the root mean squared error there is under
5% of the base's. An error or a value that is not finite is a miss.

`first` and `development` may be used to tune the search. `second` was written down before it, and may not. The
sets were written apart, but from the same textbooks: 21 of the 30 laws in `second` have a twin in `development`.
`third` was written after the search was finished, to have no twin in any of them, and may not be used either.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from timing import print_row, print_table

import boostlab
from boostlab.formula.expression import parse

ROWS = 300
MET = 0.05


@dataclass(frozen=True)
class Problem:
    name: str
    base: str
    params: dict[str, float]
    X: pd.DataFrame
    y: np.ndarray
    X_beyond: pd.DataFrame
    y_beyond: np.ndarray
    base_error: float


def evaluate(text: str, table: pd.DataFrame, constants: dict[str, float] | None = None) -> np.ndarray:
    columns = {name: column.to_numpy() for name, column in table.items()}
    return np.broadcast_to(parse(text).evaluate(columns | (constants or {})), len(table))


def draw(spans: dict[str, tuple[float, float]], rng: np.random.Generator) -> pd.DataFrame:
    table = pd.DataFrame({name: rng.uniform(*span, ROWS) for name, span in spans.items()})
    return table.assign(idle1=rng.uniform(1, 5, ROWS), idle2=rng.normal(size=ROWS))


def fit_base(base: str, X: pd.DataFrame, truth: np.ndarray) -> dict[str, float]:
    """The base's constants by scipy from starts of 1, so that the problem does not depend on what it tests."""
    names = sorted(set(parse(base).names) - set(X))

    def misfit(values: np.ndarray) -> np.ndarray:
        return evaluate(base, X, dict(zip(names, values, strict=True))) - truth

    with np.errstate(all="ignore"):
        return dict(zip(names, least_squares(misfit, np.ones(len(names)), x_scale="jac").x.tolist(), strict=True))


def problems(which: str, seed: int = 0) -> Iterator[Problem]:
    for law in pd.read_csv(Path(__file__).parent / f"data/laws_{which}.csv").itertuples():
        rng = np.random.default_rng([seed, law.Index])
        spans = {name: (float(low), float(high)) for name, low, high in map(str.split, law.ranges.split(";"))}
        X = draw(spans, rng)
        beyond = draw({name: (high, high + 0.3 * (high - low)) for name, (low, high) in spans.items()}, rng)
        truth, far = evaluate(law.truth, X), evaluate(law.truth, beyond)
        params = fit_base(law.base, X, truth)
        missed = (evaluate(law.base, X, params) - truth).std()
        base_error = max(missed, np.sqrt(np.mean((evaluate(law.base, beyond, params) - far) ** 2)))
        yield Problem(
            law.name, law.base, params, X, truth + rng.normal(0, 0.05 * missed, ROWS), beyond, far, base_error
        )


def search(problem: Problem) -> tuple[np.ndarray, str]:
    model = boostlab.FormulaSearch(boostlab.Formula(problem.base, problem.params), random_state=0)
    return model.fit(problem.X, problem.y).predict(problem.X_beyond), model.formula_.expression


def operon(problem: Problem) -> tuple[np.ndarray, str]:
    """Operon gets the fitted base as one more column, tunes its constants, and picks from its front of sizes."""
    from pyoperon.sklearn import SymbolicRegressor

    X, beyond = (
        np.column_stack([table, evaluate(problem.base, table, problem.params)])
        for table in (problem.X, problem.X_beyond)
    )
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,exp,log,sin,sqrt,square,constant,variable",
        objectives=["r2", "length"],
        optimizer_iterations=5,
        max_length=25,
        max_evaluations=500_000,
        model_selection_criterion="bayesian_information_criterion",
        uncertainty=[0.05 * float(np.std(problem.y - X[:, -1]))],
        n_threads=1,
        random_state=0,
    )
    return model.fit(X, problem.y).predict(beyond), ""


def score(method: Callable[[Problem], tuple[np.ndarray, str]], problem: Problem) -> tuple[float, float, str]:
    """The error beyond the range as a share of the base's, the processor time, and the formula."""
    start = time.process_time()
    try:
        prediction, formula = method(problem)
        share = np.sqrt(np.mean((prediction - problem.y_beyond) ** 2)) / problem.base_error
    except ValueError as error:
        share, formula = np.inf, str(error)
    return float(np.nan_to_num(share, nan=np.inf, posinf=np.inf)), time.process_time() - start, formula


def report(which: str, seed: int, name: str, method: Callable[[Problem], tuple[np.ndarray, str]]) -> None:
    print(f"\n{name} on the {which} set\n")
    print_table(["Law", "Error beyond, of the base's", "Seconds", "Formula"], [])
    met, seconds = [], []
    for problem in problems(which, seed):
        share, taken, formula = score(method, problem)
        print_row([problem.name, f"{share:.1%}" + ("" if share < MET else " (miss)"), f"{taken:.2f}", formula])
        met.append(share < MET)
        seconds.append(taken)
    print(f"\n{name} meets {sum(met)} of {len(met)}, in {np.mean(seconds):.2f} s each.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", choices=["first", "second", "third", "development"])
    parser.add_argument("--operon", action="store_true", help="run Operon instead (pip install pyoperon)")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for each in options.sets:
        report(each, options.seed, *(("Operon", operon) if options.operon else ("FormulaSearch", search)))
