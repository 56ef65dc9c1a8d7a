"""The catalogue's entries. Adding one here gives it a name, controls in the panel, and exported code."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import TypeAlias

from sklearn import ensemble, linear_model, neighbors, neural_network, svm
from sklearn.tree import DecisionTreeRegressor

from boostlab.learners.histogram import HistogramTree
from boostlab.learners.kernel import KernelLearner
from boostlab.options import Option
from boostlab.protocols import Regressor

Setting: TypeAlias = float | bool | str | None


@dataclass(frozen=True)
class Entry:
    label: str
    build: Callable[..., Regressor]
    options: dict[str, Option] = field(default_factory=dict)
    inputs: str = "scaled"  # a key of catalogue.ENCODERS
    max_rows: int | None = None
    requires: str | None = None  # an optional package


def _depth(default: int) -> dict[str, Option]:
    return {"max_depth": Option("Tree depth", default, "Deeper trees catch finer detail, and overfit sooner.", 1, 12)}


def _penalty(default: float) -> dict[str, Option]:
    return {"alpha": Option("Penalty", default, "A larger penalty makes each stage more cautious.", 1e-4, 1e3, True)}


def _count(default: int) -> dict[str, Option]:
    return {"n_estimators": Option("Trees per stage", default, "More trees are steadier and slower.", 1, 300)}


_LEAF = {"min_samples_leaf": Option("Rows per leaf", 1, "No leaf holds fewer rows than this.", 1, 100)}
_SCALE = {"length_scale": Option("Length scale", 0.5, "Smaller scales follow finer wiggles.", 0.01, 10, True)}
_ROWS = {"max_samples": Option("Share of rows", 0.6, "The share of rows that each tree is given.", 0.1, 1)}
_COLUMNS = {"max_features": Option("Share of columns", 0.6, "The share of columns to choose from.", 0.1, 1)}
_ALL_COLUMNS = {"max_features": replace(_COLUMNS["max_features"], default=1.0)}
_JOBS = {"n_jobs": Option("Parallel jobs", 1, "How many trees are fitted at once.", 1, 8)}
_OOB = {"oob_score": Option("Out-of-bag score", False, "Score each stage on the rows that its trees did not see.")}
_CROWD = _depth(6) | _count(10) | _JOBS


def _bagged(max_depth: int | None, bootstrap: bool, oob_score: bool = False, **options: Setting) -> Regressor:
    tree = DecisionTreeRegressor(max_depth=max_depth)
    # Only a bootstrap leaves rows out of the bag.
    return ensemble.BaggingRegressor(tree, bootstrap=bootstrap or oob_score, oob_score=oob_score, **options)


def _extra_trees(oob_score: bool, **options: Setting) -> Regressor:
    return ensemble.ExtraTreesRegressor(bootstrap=oob_score, oob_score=oob_score, **options)


def _adaboost(max_depth: int, **options: Setting) -> Regressor:
    return ensemble.AdaBoostRegressor(DecisionTreeRegressor(max_depth=max_depth), **options)


def _histogram_boosting(n_estimators: int, **options: Setting) -> Regressor:
    fixed = {"max_iter": n_estimators, "learning_rate": 0.3, "early_stopping": False}
    return ensemble.HistGradientBoostingRegressor(**fixed | options)


def _mlp(units: int, **options: Setting) -> Regressor:
    # Later stages mend what one leaves, so each network stops early.
    fixed = {"learning_rate_init": 0.02, "tol": 2e-3, "n_iter_no_change": 3, "max_iter": 1000}
    return neural_network.MLPRegressor(hidden_layer_sizes=(units,), **fixed | options)


def _team(max_depth: int, alpha: float) -> list[tuple[str, Regressor]]:
    return [("ridge", linear_model.Ridge(alpha)), ("tree", DecisionTreeRegressor(max_depth=max_depth))]


def _stacking(max_depth: int, alpha: float, **options: Setting) -> Regressor:
    return ensemble.StackingRegressor(_team(max_depth, alpha), linear_model.Ridge(), **{"cv": 3} | options)


def _voting(max_depth: int, alpha: float, **options: Setting) -> Regressor:
    return ensemble.VotingRegressor(_team(max_depth, alpha), **options)


def _optional(label: str, package: str, regressor: str, **fixed: Setting) -> Entry:
    def build(**options: Setting) -> Regressor:
        return getattr(import_module(package), regressor)(**{"learning_rate": 0.3} | fixed | options)

    return Entry(label, build, _depth(3) | _count(10), "float32", requires=package)


CATALOGUE = {
    "histogram_tree": Entry("Histogram tree", HistogramTree, _depth(3) | _LEAF, "raw"),
    "tree": Entry("Exact tree", DecisionTreeRegressor, _depth(3) | _LEAF, "float32"),
    "linear": Entry("Linear", linear_model.LinearRegression),
    "ridge": Entry("Ridge", linear_model.Ridge, _penalty(1.0)),
    "lasso": Entry("Lasso", linear_model.Lasso, _penalty(0.01)),
    "elastic_net": Entry(
        "Elastic net",
        linear_model.ElasticNet,
        _penalty(0.01) | {"l1_ratio": Option("L1 share", 0.5, "1 is the lasso; near 0 is ridge.", 0.05, 1)},
    ),
    "huber": Entry(
        "Huber linear",
        partial(linear_model.HuberRegressor, max_iter=1000, tol=1e-2),
        {"epsilon": Option("Outlier threshold", 1.35, "Smaller values ignore outliers more.", 1.05, 5)},
    ),
    "bayesian_ridge": Entry("Bayesian ridge", linear_model.BayesianRidge),
    "kernel_ridge": Entry("Kernel ridge", KernelLearner, _SCALE | _penalty(1.0), max_rows=5000),
    "svr": Entry(
        "Support vectors (SVR)",
        svm.SVR,
        {"C": Option("Flexibility C", 1.0, "A larger C follows the data more closely.", 0.01, 100, True)},
        max_rows=20_000,
    ),
    "gaussian_process": Entry("Gaussian process", partial(KernelLearner, nu=2.5, alpha=None), _SCALE, max_rows=5000),
    "knn": Entry(
        "Nearest neighbours",
        neighbors.KNeighborsRegressor,
        {"n_neighbors": Option("Neighbours", 5, "How many nearby rows are averaged.", 1, 50)},
    ),
    "mlp": Entry(
        "Neural network (MLP)", _mlp, {"units": Option("Hidden units", 16, "The width of its one layer.", 2, 128)}
    ),
    "adaboost": Entry("AdaBoost", _adaboost, _depth(3) | _count(10), "float32"),
    "histogram_boosting": Entry("Histogram boosting", _histogram_boosting, _depth(3) | _count(10) | _LEAF, "float32"),
    "pasting": Entry("Pasting", partial(_bagged, bootstrap=False), _CROWD | _ROWS, "float32"),
    "bagging": Entry("Bagging", partial(_bagged, bootstrap=True), _CROWD | _OOB, "float32"),
    "random_subspaces": Entry("Random subspaces", partial(_bagged, bootstrap=False), _CROWD | _COLUMNS, "float32"),
    "random_patches": Entry(
        "Random patches", partial(_bagged, bootstrap=False), _CROWD | _ROWS | _COLUMNS | _OOB, "float32"
    ),
    "random_forest": Entry(
        "Random forest", ensemble.RandomForestRegressor, _CROWD | _LEAF | _ALL_COLUMNS | _OOB, "float32"
    ),
    "extra_trees": Entry("Extra trees", _extra_trees, _CROWD | _LEAF | _ALL_COLUMNS | _OOB, "float32"),
    "stacking": Entry("Stacking (ridge, tree)", _stacking, _depth(3) | _penalty(1.0)),
    "voting": Entry("Voting (ridge, tree)", _voting, _depth(3) | _penalty(1.0)),
    "lightgbm": _optional(
        "LightGBM", "lightgbm", "LGBMRegressor", verbose=-1, min_child_samples=1, min_data_in_bin=1, n_jobs=1
    ),
    "xgboost": _optional("XGBoost", "xgboost", "XGBRegressor", n_jobs=1),
    "catboost": _optional(
        "CatBoost", "catboost", "CatBoostRegressor", verbose=0, allow_writing_files=False, allow_const_label=True
    ),
}
ALIASES = {
    "decision_tree": "tree",
    "linear_regression": "linear",
    "forest": "random_forest",
    "gp": "gaussian_process",
    "nearest_neighbours": "knn",
    "nearest_neighbors": "knn",
    "hist_gradient_boosting": "histogram_boosting",
}
DEFAULT = "histogram_tree"
