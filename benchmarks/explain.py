"""`explain` on 20,000 rows and one core, beside the Shapley values that LightGBM and XGBoost give for their own trees.

boostlab's absent inputs take their values from training rows, whereas the peers' follow the tree's own row counts.
"""

import functools
from collections.abc import Iterator

from peers import make_models, make_table
from threadpoolctl import threadpool_limits
from timing import milliseconds, print_table, race
from xgboost import DMatrix

ROWS = 20_000
CASES = (
    ("uniform", 10, 3, "ls"),
    ("uniform", 50, 3, "ls"),
    ("uniform", 10, 6, "ls"),
    ("counts", 10, 3, "poisson"),
    ("indicators", 600, 3, "ls"),
)


def measure() -> Iterator[list[object]]:
    for table, features, depth, loss in CASES:
        X, y = make_table(table, ROWS, features)
        models = make_models(loss, depth)
        ours, lightgbm, xgboost = (models[name].fit(X, y) for name in ("boostlab", "LightGBM", "XGBoost"))
        entrants = {
            "boostlab": functools.partial(ours.explain, X),
            "LightGBM": functools.partial(lightgbm.predict, X, pred_contrib=True),
            "XGBoost": functools.partial(xgboost.get_booster().predict, DMatrix(X), pred_contribs=True),
        }
        times = race(entrants, rounds=2 if depth == 3 else 1)
        ratio = min(times["LightGBM"], times["XGBoost"]) / times["boostlab"]
        yield [table, features, depth, loss, *map(milliseconds, times.values()), f"**{ratio:.1f}x**"]


if __name__ == "__main__":
    make_models()  # loads the peers' thread pools, so that the limit reaches them
    with threadpool_limits(1):
        print_table(["Table", "Features", "Depth", "Loss", "boostlab", "LightGBM", "XGBoost", "Speed-up"], measure())
