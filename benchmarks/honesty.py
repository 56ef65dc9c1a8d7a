"""Simulations with a known answer: false alarms, gains found, Auto's safeguard and the coverage of its bands.

python benchmarks/honesty.py {verdicts,nested,safeguard,bands} [--repeats N]
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from timing import print_table

from boostlab import BoostedRegressor, BoostedRegressorCV, compare

BASE = "10 * a + 3 * b^2"
NEW_ROWS = 2000


def simulate(noise: str, rows: int, seed: int, missed: float = 0.0) -> tuple[pd.DataFrame, np.ndarray, Any]:
    """X, y and the groups, if any. The base is y's true mean, but for a wave of height `missed`."""
    rng = np.random.default_rng(seed)
    X, groups, error = pd.DataFrame(rng.random((rows, 3)), columns=list("abc")), None, rng.normal(size=rows)
    if noise == "heavy-tailed":
        error = rng.standard_t(3, rows)
    elif noise == "skewed":
        error = rng.exponential(size=rows) - 1
    elif noise == "growing":
        error *= 0.1 + 2 * X["c"].to_numpy()
    elif noise == "by group":  # c gives the group away, and a group's rows share most of their noise
        groups = np.arange(rows) // 10
        X["c"] = rng.random(rows)[groups]
        error = rng.normal(size=rows)[groups] + 0.3 * error
    elif noise == "drifting":  # c is the time, and the noise changes slowly
        X["c"], error = np.arange(rows), pd.Series(error).ewm(alpha=0.2).mean().to_numpy() * 3
    return X, (10 * X["a"] + 3 * X["b"] ** 2 + missed * np.sin(6 * X["a"])).to_numpy() + error, groups


def verdicts(repeats: int) -> None:
    models = {
        "default trees": BoostedRegressor(base=BASE),
        "early stopping": BoostedRegressor(base=BASE, early_stopping=True),
        "ridge": BoostedRegressor("ridge", base=BASE, n_stages=2, learning_rate=0.2),
    }

    def count(model: Any, noise: str, missed: float, rows: int = 200) -> int:
        split = "ordered" if noise == "drifting" else None
        tables = (simulate(noise, rows, seed, missed) for seed in range(repeats))
        results = (compare(model, X, y, groups=groups, split=split, progress=False) for X, y, groups in tables)
        return sum(result.verdict == "better" for result in results)

    def lines() -> Iterator[list[Any]]:
        for noise in ("normal", "heavy-tailed", "skewed", "by group", "drifting"):
            found = count(models["early stopping"], noise, 5.0)
            yield [noise, *(count(model, noise, 0.0) for model in models.values()), found]

    print(f'How many of {repeats} simulations of 200 rows said "better":')
    print_table(["Noise", *(f"Base right: {name}" for name in models), "Base misses a wave: early stopping"], lines())


def nested(repeats: int) -> None:
    tables = (simulate("normal", 100, seed) for seed in range(repeats))
    results = (compare(BoostedRegressorCV(BASE), X, y, progress=False) for X, y, _ in tables)
    print(f'Auto, base right: "better" in {sum(each.verdict == "better" for each in results)} of {repeats}')


def fits(noise: str, rows: int, missed: float, repeats: int) -> Iterator[tuple[Any, pd.DataFrame, np.ndarray]]:
    """Fitted models, each with new rows."""
    for seed in range(repeats):
        X, y, groups = simulate(noise, rows, seed, missed)
        model = BoostedRegressorCV(BASE, random_state=seed).fit(X, y, groups=groups, progress=False)
        yield model, *simulate(noise, NEW_ROWS, repeats + seed, missed)[:2]


def safeguard(repeats: int) -> None:
    def line(noise: str, rows: int) -> list[Any]:
        ratios = np.array(
            [
                np.abs(y - model.predict(X)).mean() / np.abs(y - next(model.staged_predict(X))).mean()
                for model, X, y in fits(noise, rows, 0.0, repeats)
            ]
        )
        return [noise, rows, np.count_nonzero(ratios == 1), f"{ratios.mean():.4f}", f"{ratios.max():.3f}"]

    cases = [("normal", 50), ("normal", 200), ("skewed", 100), ("by group", 100)]
    header = ["Noise", "Rows", f"Base kept, of {repeats}", "MAE ÷ the base's: mean", "worst"]
    print_table(header, (line(*case) for case in cases))


def bands(repeats: int) -> None:
    def line(noise: str, rows: int) -> list[Any]:
        held = []
        for model, X, y in fits(noise, rows, 5.0, max(1, repeats // 4)):
            ends = (model.predict_interval(X, coverage) for coverage in (0.5, 0.9, 0.99))
            held.append([np.mean((lower <= y) & (y <= upper)) for lower, upper in ends])
        return [noise, rows, *(f"{each:.1%}" for each in np.mean(held, axis=0))]

    cases = [("normal", 40), ("normal", 200), ("skewed", 200), ("growing", 200), ("by group", 200)]
    print_table(["Noise", "Rows", "50% band holds", "90%", "99%"], (line(*case) for case in cases))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (verdicts, nested, safeguard, bands)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--repeats", type=int, default=100)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.repeats)
