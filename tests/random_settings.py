"""Random changes of the panel's settings, for the property tests."""

import numpy as np
import pandas as pd

from boostlab import Formula, LineSearch

HOSTILE = "<img src=x onerror=alert(1)> $x_1$ '\"\\ \n=1"


def table(n=60):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"T (K)": rng.uniform(1, 3, n), HOSTILE: rng.uniform(1, 2, n), 7: rng.integers(1, 9, n)})
    frame["kind"] = rng.choice(["=cmd()", "</script>", None], n)
    frame["day"] = pd.date_range("2020-01-01", periods=n // 3).repeat(3)
    frame["sigma"], frame["old"] = rng.uniform(0.5, 1, n), 2 * frame["T (K)"]
    frame["z"] = frame["old"] + frame[HOSTILE] + rng.uniform(0, 0.1, n)
    frame["y"] = frame["old"] + (frame["kind"] == "=cmd()") + rng.uniform(0, 0.1, n)
    frame.loc[3, "y"] = frame.loc[5, "old"] = frame.loc[8, HOSTILE] = np.nan
    return frame.set_axis(rng.integers(0, 50, n))


MODEL = [
    *({"learner": name} for name in ("histogram_tree", "tree", "ridge", "kernel_ridge")),
    {"learner": "extra_trees", "n_estimators": 2},
    {"learner": None, "max_depth": 2, "min_samples_leaf": 3},
    *({"loss": name} for name in ("ls", "lad", "huber", "quantile")),
    *({"n_stages": n} for n in (1, 3, 6)),
    *({"learning_rate": rate} for rate in (0.05, 1)),
    *({"subsample": share} for share in (0.7, 1.0)),
    *({"early_stopping": on, "n_iter_no_change": 1} for on in (True, False, False)),
    *({"transformer": name} for name in (None, "spline", "tree_embedding")),
    {"transformer": "polynomial", "degree": 3},
    *({"target_transformer": name} for name in (None, "standardise", "quantile")),
    {"quantile": 0.3, "random_state": 5},
    {"line_search": LineSearch("lad", 0.05, "minimize", tol=1e-3, options={"maxiter": 30})},
    {"opt_method": "basinhopping", "niter": 1},
    {"opt_method": "none", "rescale": False},
    {"line_search": None, "rescale": True},
    {"test_size": 0.4},
    {"test_size": 0},
]
OWN = [
    {"target": "y", "base": "old"},
    {"target": ["y", "z"], "base": ["old", Formula("a * `T (K)`^b", {"a": 1, "b": 1})]},
    {"target": "z", "base": "2 * `T (K)` + x7 / 9"},
    {"base": None},
    {"features": ["kind", HOSTILE, "T (K)"]},
    {"error_bars": "sigma"},
    {"weights": 7},
    {"split": "grouped", "split_by": [7, "day"]},
    {"split": "ordered", "split_by": "day"},
    {"split": "range", "split_by": "T (K)"},
    {"split": "shuffled"},
    {"column_transforms": {"T (K)": "radial"}},
]
SIMULATED = [{"n_samples": 40, "noise": 0.5}, {"outliers": 0.1}, {"base_error": 0.3}, {"added": [(2.0, 9.0)]}]
