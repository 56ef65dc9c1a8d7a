"""HistogramTree."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from boostlab.learners.histogram.layout import CHUNK, CODES, NODE, SHARD, aligned
from boostlab.learners.histogram.threads import count_threads, share
from boostlab.options import check_number

MAX_ROWS = 250_000_000  # beyond this, a row count and a sum of targets no longer share 64 bits
ROWS_PER_THREAD = 2 * SHARD
STEPS_PER_THREAD = 1_000_000  # fewer steps down a tree than this do not repay waking a thread


class HistogramTree(RegressorMixin, BaseEstimator):
    """A fast regression tree, and the default learner.

    It cuts each column into at most `max_bins` bins, in float64, and is exact where a column has no more distinct
    values than that. Blanks go to whichever side of a split suits them. The units of X and y never matter, and the
    result is the same for any number of threads.

    Parameters
    ----------
    max_depth : int or None
        None grows until every leaf is pure or too small to split.
    min_samples_leaf : int
        The fewest rows in a leaf.
    max_bins : int
        From 2 to 255.
    l2_regularization : float
        A leaf predicts ``sum(weight * y) / (sum(weight) + l2_regularization)``.
    max_features : int, float, "sqrt", "log2" or None
        How many columns, or what share of them, each split chooses from. None is all.
    random_state : int, RandomState or None
        Seeds the choice of columns.
    n_jobs : int or None
        Threads, for large tables. None is every core up to 8, but one inside a joblib worker, and no more than
        ``OMP_NUM_THREADS`` or ``threadpoolctl`` allow.

    Attributes
    ----------
    nodes_ : ndarray of records
        The root is first. A row goes to node ``left + 1`` if its `feature` is above `threshold`, or is blank and
        `blanks_right` is set, and else to node `left`. A leaf is its own `left`, and predicts its `value`.
    depth_ : int
    feature_importances_ : ndarray
        Each column's share of the fall in squared error.

    Examples
    --------
    >>> tree = HistogramTree(max_depth=1).fit([[0], [1], [2], [np.nan]], [5, 5, 9, 9])
    >>> tree.predict([[1.4], [1.6], [np.nan]])
    array([5., 9., 9.])
    """

    _nodes: bytes  # quicker than an array of records to make, join and pickle
    depth_: int

    def __init__(
        self,
        max_depth: int | None = 3,
        min_samples_leaf: int = 1,
        max_bins: int = 255,
        l2_regularization: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_bins = max_bins
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. A row of weight 0 is left out altogether."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=True)
        weight = _checked_weights(sample_weight, len(X))
        if weight is not None and not weight.all():
            X, y, weight = X[weight > 0], y[weight > 0], weight[weight > 0]
        fitter = TreeFitter(self, X, weight)
        fitter.grow(y, None, None)
        self._nodes, self.depth_ = fitter.grower.tree()
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The value of each row's leaf."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        out = np.zeros(len(X))
        self.add_predictions([self], [1.0], X, out)
        return out

    def prepare(self, X: Any, sample_weight: np.ndarray | None = None) -> "TreeFitter":
        """Bin X once, for a stage loop that will fit many trees to it. Weights must be above zero."""
        template = type(self)(**self.get_params())
        X = validate_data(template, X, dtype=np.float64, ensure_all_finite="allow-nan")
        weight = _checked_weights(sample_weight, len(X))
        if weight is not None and not weight.all():
            raise ValueError("prepare takes weights above zero. Drop the rows of weight 0 first.")
        return TreeFitter(template, X, weight)

    @staticmethod
    def add_predictions(learners: Sequence["HistogramTree"], steps: Sequence[float], X: Any, out: np.ndarray) -> None:
        """``out += step * learner.predict(X)`` for each learner in order, in one pass over X."""
        from boostlab.learners.histogram.routing import add_trees

        X = np.asarray(X, dtype=np.float64)
        if X.shape != (len(out), learners[0].n_features_in_) or len(steps) != len(learners):
            raise ValueError(f"X has shape {X.shape}, but the trees expect {(len(out), learners[0].n_features_in_)}.")
        trees = [learner._nodes for learner in learners]
        nodes = np.frombuffer(b"".join(trees), NODE)
        starts = np.array([0, *itertools.accumulate(map(len, trees))]) // NODE.itemsize
        depths, factors = np.array([learner.depth_ for learner in learners]), np.array(steps, dtype=np.float64)
        n_workers = count_threads(
            learners[0].n_jobs, min(len(X) // CHUNK, len(X) * int(depths.sum()) // STEPS_PER_THREAD)
        )

        def add(worker: int) -> None:
            rows = slice(len(X) * worker // n_workers, len(X) * (worker + 1) // n_workers)
            columns = aligned(X.shape[1] * CHUNK, X.dtype).reshape(-1, CHUNK)
            scratch = np.empty(CHUNK, np.uint32), np.empty(CHUNK + X.shape[1], np.uint8), columns
            add_trees(nodes, starts, depths, factors, X[rows], out[rows], *scratch)

        share(add, n_workers)

    @property
    def nodes_(self) -> np.ndarray:
        check_is_fitted(self)
        return np.frombuffer(self._nodes, NODE)

    @property
    def feature_importances_(self) -> np.ndarray:
        nodes = self.nodes_
        gains = np.bincount(nodes["feature"], nodes["gain"], self.n_features_in_)
        return gains / (gains.sum() or 1.0)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "depth_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TreeFitter:
    """Fits copies of a tree to one binned X."""

    def __init__(self, template: HistogramTree, X: np.ndarray, weight: np.ndarray | None) -> None:
        _check_settings(template, len(X))
        max_features = _count_features(template.max_features, X.shape[1])
        from boostlab.learners.histogram.binning import BinnedTable
        from boostlab.learners.histogram.grower import Grower

        self.template, self.X = template, X
        self.latest: HistogramTree | None = None
        self.shrinks_leaves = template.l2_regularization > 0
        self.is_random = max_features < X.shape[1]
        n_workers = count_threads(template.n_jobs, len(X) // ROWS_PER_THREAD)
        self.grower = Grower(
            BinnedTable(X, weight, int(template.max_bins), n_workers),
            weight,
            n_workers,
            max_depth=min(int(template.max_depth or len(X)), len(X)),
            min_rows=min(int(template.min_samples_leaf), len(X)),
            max_features=max_features,
            l2=float(template.l2_regularization),
        )

    def grow(
        self, target: np.ndarray, rows: np.ndarray | None, seed: int | None, stage: int = 0, purity: float = 1e-14
    ) -> None:
        """A tree with a seed of its own ignores `seed`, but still draws other columns at each `stage`."""
        if self.is_random and (seed is None or self.template.random_state is not None):
            seed = int(check_random_state(self.template.random_state).randint(2**31 - 1)) + stage
        self.grower.grow(target, rows, seed or 0, purity)
        self.latest, self.saw_all_rows = None, rows is None

    def fit(self, target: np.ndarray, rows: np.ndarray | None, seed: int) -> tuple[HistogramTree, np.ndarray]:
        """A tree fitted to `rows` (None is all), and its predictions for every row."""
        self.grow(target, rows, seed)
        tree = self.tree()
        return tree, self.predictions(tree)

    def search_leaves(
        self, d: np.ndarray, unit: float, *, level: float = 0.0, limit: float = 0.0
    ) -> tuple[HistogramTree, float]:
        """The tree just grown, with each leaf at the best constant for its rows' `d`, over `unit`; and its size.

        That is the quantile at `level`, or the Huber mean with threshold `limit`. With neither, the tree was grown on
        `d` itself and the means stand. The size is the root mean square of its predictions.
        """
        return self.set_leaves(self.grower.centres(d, level, limit) if level or limit else self.leaf_means(), unit)

    # The statistics of the tree just grown: weighted, over the rows that it was grown on, one for each node, and 0 for
    # an inner node. `values` has one number for each row of X.

    def leaf_means(self) -> np.ndarray:
        """Of the target that the tree was grown on, before the L2 penalty."""
        return self.grower.means()

    def leaf_sums(self, values: np.ndarray) -> np.ndarray:
        return self.grower.sums(values)

    def leaf_quantiles(self, values: np.ndarray, level: float) -> np.ndarray:
        """`level` is above 0. Where a range of values would do, this is the one nearest to zero."""
        return self.grower.centres(values, level, 0.0)

    def leaf_clipped_means(self, values: np.ndarray, limit: float) -> np.ndarray:
        """The c at which ``clip(values - c, -limit, limit)`` has a mean of zero."""
        return self.grower.centres(values, 0.0, limit)

    def leaf_rows(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each leaf's node, and the rising positions in X of its rows."""
        return self.grower.rows()

    def set_leaves(self, values: np.ndarray, unit: float) -> tuple[HistogramTree, float]:
        """The tree with these values for its nodes, shrunk by the L2 penalty and over `unit`; and its size.

        The size is the root mean square of its predictions.
        """
        size = math.sqrt(self.grower.set_leaves(values, unit))
        return self.tree(), size

    def tree(self) -> HistogramTree:
        """The tree that was grown last."""
        tree = object.__new__(type(self.template))
        tree.__dict__ = self.template.__dict__.copy()
        tree._nodes, tree.depth_ = self.grower.tree()
        self.latest = tree if self.saw_all_rows else None
        return tree

    def predictions(self, tree: HistogramTree, rows: np.ndarray | None = None) -> np.ndarray:
        """The predictions of any tree from this fitter, for these rows or all."""
        out = np.zeros(len(self.X if rows is None else rows))
        if rows is None:
            self.add_to(out, tree, 1.0)
        else:
            tree.add_predictions([tree], [1.0], self.X[rows], out)
        return out

    def add_to(self, out: np.ndarray, tree: HistogramTree, step: float) -> None:
        """``out += step * tree.predict(X)``. The latest tree still knows the rows of its leaves."""
        if tree is self.latest:
            self.grower.add_to(out, step)
        else:
            tree.add_predictions([tree], [step], self.X, out)


def _check_settings(tree: HistogramTree, n_rows: int) -> None:
    if tree.max_depth is not None:
        check_number("max_depth", tree.max_depth, whole=True, at_least=1)
    check_number("min_samples_leaf", tree.min_samples_leaf, whole=True, at_least=1)
    check_number("max_bins", tree.max_bins, whole=True, at_least=2, at_most=CODES - 1)
    check_number("l2_regularization", tree.l2_regularization, at_least=0)
    if tree.n_jobs is not None:
        check_number("n_jobs", tree.n_jobs, whole=True)
    if n_rows > MAX_ROWS:
        raise ValueError(f"HistogramTree takes at most {MAX_ROWS:,} rows, not {n_rows:,}. Fit a sample of them.")


def _count_features(setting: Any, n_features: int) -> int:
    if setting is None:
        return n_features
    if setting in ("sqrt", "log2"):
        return max(1, int(math.sqrt(n_features) if setting == "sqrt" else math.log2(n_features)))
    if isinstance(setting, int | np.integer):
        check_number("max_features", setting, whole=True, at_least=1)
        return min(int(setting), n_features)
    check_number('max_features, if not a count, "sqrt", "log2" or None,', setting, above=0, at_most=1)
    return max(1, int(setting * n_features))


def _checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}; it needs one number for each of the {n_rows} rows.")
    if weight.min() < 0:
        raise ValueError(f"sample_weight is negative in row {weight.argmin()}. Use weights of 0 or more.")
    if not weight.any():
        raise ValueError("All sample weights are zero; at least one must be above zero.")
    return weight
