"""The tables that the engine benchmarks fit, and each library set to grow trees of the same size."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from boostlab import BoostedRegressor, HistogramTree

STAGES, RATE, LEVEL = 100, 0.1, 0.9
PEERS = ("LightGBM", "XGBoost", "HistGradientBoosting")


def make_table(kind: str, rows: int, features: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's first function of five columns, plus noise. Further columns are irrelevant.

    "skewed" has log-normal columns, heavy-tailed noise and a log-normal target. "integer" has 2 to 100 levels.
    "counts", "amounts", "claims" and "events" draw y from a Poisson, gamma, Tweedie and Bernoulli law whose raw scale
    follows that function.
    "indicators" has another target: 2% of its cells are 1, and 40 columns add to y. "sparse" is that as a CSR matrix.
    """
    rng = np.random.default_rng(seed)
    if kind in ("indicators", "sparse"):
        cells = sparse.csr_matrix(sparse.random_array((rows, features), density=0.02, random_state=rng).sign())
        y = cells[:, :40] @ rng.normal(0, 2, 40) + rng.normal(size=rows)
        return cells if kind == "sparse" else cells.toarray(), y
    X = rng.random((rows, features))
    if kind == "integer":
        levels = np.resize([10, 100, 5, 2, 30], features)
        X = np.floor(X * levels) / levels
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
    if kind == "counts":
        return X, rng.poisson(np.exp((y - 15) / 5)).astype(float)
    if kind == "amounts":
        return X, rng.gamma(2, np.exp((y - 15) / 5))
    if kind == "claims":
        return X, rng.gamma(rng.poisson(np.exp((y - 15) / 10)), np.exp((y - 15) / 10))
    if kind == "events":
        return X, rng.binomial(1, expit((y - 17) / 3)).astype(float)
    if kind == "skewed":
        return np.exp(12 * X), np.exp(y / 8) * (1 + 0.1 * rng.standard_t(5, rows))
    return np.rint(X * levels) if kind == "integer" else X, y + rng.normal(size=rows)


def load_california(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Géron's variant of the California housing table, with its blanks, and its text column as codes."""
    frame = pd.read_csv(folder / "california_housing.csv")
    frame["ocean_proximity"] = frame["ocean_proximity"].astype("category").cat.codes
    y = frame.pop("median_house_value").to_numpy(float) / 1e5
    return frame.to_numpy(float), y


def make_models(loss: str = "ls", depth: int = 3, cores: int = 1, threshold: float = 1.0) -> dict[str, Any]:
    """boostlab, then each peer that has the loss. The peers' Huber threshold is fixed at `threshold`."""
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    lightgbm: dict[str, Any] = {
        "ls": {"objective": "l2"},
        "lad": {"objective": "l1"},
        "huber": {"objective": "huber", "alpha": threshold},
        "quantile": {"objective": "quantile", "alpha": LEVEL},
        "poisson": {"objective": "poisson", "poisson_max_delta_step": 1e-9},  # its default halves every step
        "gamma": {"objective": "gamma"},
        "tweedie": {"objective": "tweedie"},
        "log_loss": {"objective": "binary"},
    }
    xgboost: dict[str, Any] = {
        "ls": {"objective": "reg:squarederror"},
        "lad": {"objective": "reg:absoluteerror"},
        "huber": {"objective": "reg:pseudohubererror", "huber_slope": threshold},
        "quantile": {"objective": "reg:quantileerror", "quantile_alpha": LEVEL},
        "poisson": {"objective": "count:poisson", "max_delta_step": 0},
        "gamma": {"objective": "reg:gamma"},
        "tweedie": {"objective": "reg:tweedie"},
        "log_loss": {"objective": "binary:logistic"},
    }
    sklearn = {"ls": "squared_error", "lad": "absolute_error"}
    sklearn |= {name: name for name in ("quantile", "poisson", "gamma")}
    size: dict[str, Any] = {"max_depth": depth, "learning_rate": RATE}
    both = {"n_estimators": STAGES, "n_jobs": cores, "reg_lambda": 0, **size}
    models = {
        "boostlab": make_ours(loss, depth, cores),
        "LightGBM": LGBMRegressor(num_leaves=2**depth, min_child_samples=1, verbose=-1, **both, **lightgbm[loss]),
        "XGBoost": XGBRegressor(tree_method="hist", **both, **xgboost[loss]),
    }
    size |= {"max_iter": STAGES, "max_leaf_nodes": None, "min_samples_leaf": 1, "early_stopping": False}
    if loss in sklearn:
        models["HistGradientBoosting"] = HistGradientBoostingRegressor(sklearn[loss], quantile=LEVEL, **size)
    if loss == "log_loss":
        models["HistGradientBoosting"] = HistGradientBoostingClassifier(**size)
    return models


def make_ours(loss: str = "ls", depth: int = 3, cores: int = 1) -> BoostedRegressor:
    tree = HistogramTree(max_depth=depth, n_jobs=cores)
    return BoostedRegressor(tree, n_stages=STAGES, learning_rate=RATE, loss=loss, quantile=LEVEL)
