"""Simulations with a known answer: false alarms, gains found and Auto's safeguard.

python benchmarks/honesty.py {traps,sound,seen,verdicts,nested,safeguard} [--repeats N]
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from timing import print_table
from traps import SOUND, TRAPS, Family, missed_curve, rare_events

from boostlab import BoostedRegressor, BoostedRegressorCV, compare
from boostlab.evaluation.compare import Comparison

BASE = "10 * a + 3 * b^2"
NEW_ROWS = 2000
FIRST_SEED = 1000  # the checks were developed on lower ones
Line = list[str | int]


def simulate(
    noise: str, rows: int, seed: int, missed: float = 0.0
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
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


def comparisons(family: Family, repeats: int) -> Iterator[tuple[Comparison, float]]:
    """Each table's comparison under default settings, and the checks' time over the verdict's own."""
    for seed in range(repeats):
        table, stamps = family(np.random.default_rng(FIRST_SEED + seed)), {}
        model = BoostedRegressor(base="prior", loss=["lad", "auto"][seed % 2] if family is rare_events else "auto")

        def note(done: int, total: int, stamps: dict[int, float] = stamps) -> None:
            stamps.setdefault(done, time.process_time())

        result = compare(model, table.drop(columns="y"), table["y"], progress=note)
        yield result, (time.process_time() - stamps[15]) / (stamps[15] - stamps[0])  # three models on five folds


def tally(families: dict[str, Family], repeats: int) -> None:
    def line(name: str) -> Line:
        results, costs = zip(*comparisons(families[name], repeats), strict=True)
        better = [each for each in results if each.verdict == "better"]
        return [name, len(better), sum(not each.cautions for each in better), f"{np.mean(costs):.2f}"]

    print_table(
        [f"{repeats} tables", '"better"', "with no caution", "Checks' time ÷ the verdict's"], map(line, families)
    )


def traps(repeats: int) -> None:
    tally(TRAPS, repeats)


def sound(repeats: int) -> None:
    tally(SOUND, repeats)


def seen(repeats: int) -> None:
    """A fitted base that has seen the rows, against one fitted to three times as many others."""

    def is_cautioned(base: RandomForestRegressor, has_seen: bool, seed: int) -> bool:
        table = missed_curve(np.random.default_rng(seed)).sample(frac=1, random_state=0)
        own, others = table[: len(table) // 4], table[len(table) // 4 :]
        own, fitted_to = (table, table) if has_seen else (own, others)
        base.fit(fitted_to[["x", "z"]], fitted_to["y"])
        result = compare(BoostedRegressor(base=base, n_stages=10), own[["x", "z"]], own["y"], cv=2, progress=False)
        return any("seen these rows" in each for each in result.cautions)

    def line(base: RandomForestRegressor) -> Line:
        counts = (sum(is_cautioned(base, has_seen, seed) for seed in range(repeats)) for has_seen in (True, False))
        return [type(base).__name__, *counts]

    boosting = HistGradientBoostingRegressor(max_iter=30, learning_rate=0.3, min_samples_leaf=5)
    bases = [RandomForestRegressor(15, random_state=0), ExtraTreesRegressor(15, random_state=0), boosting]
    print_table([f"Cautions in {repeats}", "Fitted to these rows", "Fitted to others"], map(line, bases))


def verdicts(repeats: int) -> None:
    models = {
        "default trees": BoostedRegressor(base=BASE),
        "early stopping": BoostedRegressor(base=BASE, early_stopping=True),
        "ridge": BoostedRegressor("ridge", base=BASE, n_stages=2, learning_rate=0.2),
    }

    def count(model: BoostedRegressor, noise: str, missed: float, rows: int = 200) -> int:
        split = "ordered" if noise == "drifting" else None
        tables = (simulate(noise, rows, seed, missed) for seed in range(repeats))
        results = (compare(model, X, y, groups=groups, split=split, progress=False) for X, y, groups in tables)
        return sum(result.verdict == "better" for result in results)

    def lines() -> Iterator[Line]:
        for noise in ("normal", "heavy-tailed", "skewed", "by group", "drifting"):
            found = count(models["early stopping"], noise, 5.0)
            yield [noise, *(count(model, noise, 0.0) for model in models.values()), found]

    print(f'How many of {repeats} simulations of 200 rows said "better":')
    print_table(["Noise", *(f"Base right: {name}" for name in models), "Base misses a wave: early stopping"], lines())


def nested(repeats: int) -> None:
    tables = (simulate("normal", 100, seed) for seed in range(repeats))
    results = (compare(BoostedRegressorCV(BASE), X, y, progress=False) for X, y, _ in tables)
    print(f'Auto, base right: "better" in {sum(each.verdict == "better" for each in results)} of {repeats}')


def fits(
    noise: str, rows: int, missed: float, repeats: int
) -> Iterator[tuple[BoostedRegressorCV, pd.DataFrame, np.ndarray]]:
    """Fitted models, each with new rows."""
    for seed in range(repeats):
        X, y, groups = simulate(noise, rows, seed, missed)
        model = BoostedRegressorCV(BASE, random_state=seed).fit(X, y, groups=groups, progress=False)
        yield model, *simulate(noise, NEW_ROWS, repeats + seed, missed)[:2]


def safeguard(repeats: int) -> None:
    def line(noise: str, rows: int) -> Line:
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (traps, sound, seen, verdicts, nested, safeguard)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--repeats", type=int, default=100)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.repeats)
