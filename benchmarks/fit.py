"""Fit time and held-out loss beside LightGBM, XGBoost and HistGradientBoosting, as a Markdown table.

Times include validation and binning. Each filter keeps the cases that match it:

    python benchmarks/fit.py --rows 2000 20000 --loss ls lad
    python benchmarks/fit.py --cores 2 --field DIR     # DIR holds california_housing.csv
"""

import argparse
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from peers import LEVEL, PEERS, load_california, make_models, make_table
from scipy.special import huber
from sklearn.metrics import log_loss, mean_absolute_error, mean_pinball_loss, mean_squared_error, mean_tweedie_deviance
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits
from timing import milliseconds, print_table, race

from boostlab.learners.histogram import warm_up

LOSSES = ("ls", "lad", "huber", "quantile")
LINK_TABLES = {"poisson": "counts", "log_loss": "events", "gamma": "amounts", "tweedie": "claims"}
POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
HELD_OUT = 50_000


class Case(NamedTuple):
    table: str
    rows: int
    features: int
    depth: int
    loss: str


CASES = [
    *(Case("uniform", rows, 10, 3, loss) for rows in (200, 2_000, 20_000, 200_000, 1_000_000) for loss in LOSSES),
    *(
        Case("uniform", rows, features, depth, "ls")
        for rows in (200, 2_000, 20_000, 200_000, 1_000_000)
        for features, depth in ((5, 3), (5, 6), (50, 3), (50, 6))
    ),
    *(Case("uniform", rows, 5, 6, loss) for rows in (2_000, 20_000, 200_000) for loss in LOSSES[1:]),
    *(Case(table, 20_000, 10, 4, loss) for table in ("skewed", "integer") for loss in LOSSES),
    *(Case(table, 200_000, 20, 5, "ls") for table in ("skewed", "integer")),
    *(
        Case(table, rows, 10, 3, loss)
        for loss, table in LINK_TABLES.items()
        for rows in (200, 2_000, 20_000, 200_000, 1_000_000)
    ),
    *(Case(LINK_TABLES[loss], 20_000, features, 3, loss) for loss in ("poisson", "log_loss") for features in (5, 50)),
    *(Case(table, 15_000, 600, depth, "ls") for table in ("indicators", "sparse") for depth in (3, 6)),
    *(Case("uniform", rows, 10, 3, loss) for rows in (8_000, 60_000) for loss in LOSSES),
    *(Case("California", 16_512, 9, depth, loss) for depth in (3, 6) for loss in LOSSES),
]


def draw(case: Case, field: Path, seed: int) -> list[np.ndarray]:
    """X_train, X_test, y_train, y_test."""
    if case.table == "California":
        return train_test_split(*load_california(field), train_size=case.rows, random_state=seed)
    X, y = make_table(case.table, case.rows + HELD_OUT, case.features, seed)
    return [X[: case.rows], X[case.rows :], y[: case.rows], y[case.rows :]]


def held_out_loss(loss: str, y: np.ndarray, prediction: np.ndarray, threshold: float) -> float:
    if loss == "huber":
        return huber(threshold, y - prediction).mean()
    if loss in POWERS:
        return mean_tweedie_deviance(y, prediction, power=POWERS[loss])
    if loss == "log_loss":
        return log_loss(y, prediction)
    if loss == "quantile":
        return mean_pinball_loss(y, prediction, alpha=LEVEL)
    return (mean_squared_error if loss == "ls" else mean_absolute_error)(y, prediction)


def measure(case: Case, options: argparse.Namespace) -> list[object]:
    """Time the first draw. Greedy trees make one draw's loss vary by several percent, so average over many."""
    rounds, draws = {200_000: (2, 10 if case.depth == 3 else 2), 1_000_000: (1, 5)}.get(case.rows, (3, 10))
    scores = []
    for seed in range(options.draws or draws):
        X, X_test, y, y_test = draw(case, options.field, seed)
        threshold = float(np.quantile(np.abs(y - np.median(y)), 0.9))
        models = make_models(case.loss, case.depth, options.cores, threshold)
        if case.table == "sparse":
            del models["HistGradientBoosting"]  # it takes only dense tables
        fits = {name: functools.partial(model.fit, X, y) for name, model in models.items()}
        if seed == 0:
            times = race(fits, options.rounds or rounds, cores=options.cores)
        else:
            fits["boostlab"](), fits["LightGBM"]()
        predictions = [models[name].predict(X_test) for name in ("boostlab", "LightGBM")]
        threshold = float(np.quantile(np.abs(y_test - predictions[1]), 0.9))  # for scoring, from LightGBM's residuals
        scores.append([(held_out_loss(case.loss, y_test, p, threshold), np.mean(y_test <= p)) for p in predictions])
    (ours, our_cover), (theirs, their_cover) = np.mean(scores, axis=0)
    return [
        *(case.table, f"{case.rows:,}", case.features, case.depth, case.loss),
        *(milliseconds(times.get(name)) for name in ("boostlab", *PEERS)),
        f"**{min(times[name] for name in PEERS if name in times) / times['boostlab']:.1f}x**",
        f"{ours / theirs - 1:+.1%}",
        f"{our_cover:.3f} / {their_cover:.3f}" if case.loss == "quantile" else "",
    ]


def chosen(options: argparse.Namespace) -> Iterator[Case]:
    for case in CASES:
        wanted = all(value in (getattr(options, name) or [value]) for name, value in case._asdict().items())
        if wanted and (options.field or case.table != "California"):
            yield case


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, kind in Case.__annotations__.items():
        parser.add_argument(f"--{name}", type=kind, nargs="+", choices=sorted({getattr(case, name) for case in CASES}))
    parser.add_argument("--cores", type=int, default=1, help="threads for every library")
    parser.add_argument("--rounds", type=int, help="timed fits of each library; the best counts")
    parser.add_argument("--draws", type=int, help="tables over which to average the held-out loss")
    parser.add_argument("--field", type=Path, help="the folder that holds california_housing.csv")
    options = parser.parse_args()
    warm_up()
    make_models()  # loads the peers' thread pools, so that the limit reaches them
    header = ["Table", "Rows", "Features", "Depth", "Loss", "boostlab", *PEERS, "Speed-up", "Held-out loss", "Coverage"]
    with threadpool_limits(options.cores):
        print_table(header, (measure(case, options) for case in chosen(options)))


if __name__ == "__main__":
    main()
