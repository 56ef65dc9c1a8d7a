"""HistogramTree."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from boostlab.aliases import Seed, TableLike
from boostlab.learners.histogram.checks import TABLE_CHECKS, as_matrix, checked_matrix, checked_weights, is_ready
from boostlab.learners.histogram.ensemble import Ensemble
from boostlab.learners.histogram.layout import CODES, NODE, ROWS_PER_THREAD, Matrix, cut_into_shards
from boostlab.learners.histogram.settings import Limits, Monotone, count_features, read_monotone
from boostlab.learners.histogram.threads import count_threads
from boostlab.options import check_number

if TYPE_CHECKING:
    from boostlab.learners.histogram.grower import Grower

MAX_ROWS = 250_000_000  # beyond this, a row count and a sum of targets no longer share 64 bits


class HistogramTree(RegressorMixin, BaseEstimator):
    """A fast regression tree, and the default learner.

    It cuts each column into at most `max_bins` bins, in float64, and is exact where a column has no more distinct
    values than that. Blanks go to whichever side of a split suits them. The units of X and y never matter, and the
    result is the same for any number of threads. X may be a scipy sparse matrix, and is not made dense.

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
    monotone : dict, sequence or None
        1 where the prediction must never fall as a column rises, and -1 where it must never rise: a dict by position or
        name, or a sequence with an entry for each column, 0 for a free one. A blank has no place in the order.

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
        random_state: Seed = None,
        n_jobs: int | None = None,
        monotone: Monotone = None,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_bins = max_bins
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.monotone = monotone

    def fit(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree. A row of weight 0 is left out altogether."""
        X, target = validate_data(self, X, y, y_numeric=True, **TABLE_CHECKS)
        weight = None if sample_weight is None else checked_weights(sample_weight, X.shape[0])
        if weight is not None and not weight.all():
            X, target, weight = X[weight > 0], target[weight > 0], weight[weight > 0]
        fitter = TreeFitter(self, as_matrix(X), weight)
        fitter.grow(target, None, None)
        self._nodes, self.depth_ = fitter.grower.tree()
        return self

    def predict(self, X: TableLike) -> np.ndarray:
        """The value of each row's leaf."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **TABLE_CHECKS)
        out = np.zeros(X.shape[0])
        self.add_predictions([self], [1.0], X, out)
        return out

    def prepare(self, X: TableLike, sample_weight: np.ndarray | None = None) -> "TreeFitter":
        """Bin X once, for a stage loop that will fit many trees to it. Weights must be above zero."""
        template = _copied(self)
        if is_ready(X):  # scikit-learn's checks would cost as much as five stages of a small fit
            template.n_features_in_ = X.shape[1]
            template.__dict__.pop("feature_names_in_", None)
        else:
            X = validate_data(template, X, **TABLE_CHECKS)
        weight = None if sample_weight is None else checked_weights(sample_weight, X.shape[0])
        if weight is not None and not weight.all():
            raise ValueError("prepare takes weights above zero. Drop the rows of weight 0 first.")
        return TreeFitter(template, as_matrix(X), weight)

    @staticmethod
    def add_predictions(
        learners: Sequence["HistogramTree"], steps: Sequence[float], X: TableLike, out: np.ndarray
    ) -> None:
        """``out += step * learner.predict(X)`` for each learner in order, in one pass over X."""
        matrix = checked_matrix(X, len(out), learners[0].n_features_in_)
        _join(learners, steps).add_to(out, matrix, learners[0].n_jobs)

    @staticmethod
    def shares(
        learners: Sequence["HistogramTree"],
        steps: Sequence[float],
        X: TableLike,
        background: TableLike,
        weight: ArrayLike | None = None,
        players: ArrayLike | None = None,
    ) -> np.ndarray:
        """The exact Shapley values of ``sum(step * learner.predict(X))``, with a column for each player.

        Absent players take their values from the rows of `background`, by `weight`. So a row's shares add up to its
        prediction less the background's mean. `players` numbers each column's player from 0; by default, one each.

        >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
        >>> HistogramTree.shares([HistogramTree().fit(X, [0, 0, 0, 8])], [1.0], [[1, 1]], X)
        array([[3., 3.]])
        """
        n_features = learners[0].n_features_in_
        asked, absent = (checked_matrix(table, np.shape(table)[0], n_features) for table in (X, background))
        mass = checked_weights(np.ones(absent.shape[0]) if weight is None else weight, absent.shape[0])
        numbers = np.arange(n_features) if players is None else np.asarray(players, dtype=np.int64)
        if numbers.shape != (n_features,) or numbers.min() < 0:
            raise ValueError(f"players needs a number of 0 or more for each of the {n_features} columns.")
        return _join(learners, steps).shares(asked, absent, mass / mass.sum(), numbers)

    def widen(self, columns: np.ndarray, n_features: int) -> None:
        """Make a tree that was fitted to ``X[:, columns]`` predict from X itself, which has `n_features` columns."""
        nodes = self.nodes_.copy()
        nodes["feature"] = columns[nodes["feature"]]
        self._nodes, self.n_features_in_ = nodes.tobytes(), n_features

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class TreeFitter:
    """Fits copies of a tree to one binned X."""

    def __init__(self, template: HistogramTree, X: Matrix, weight: np.ndarray | None) -> None:
        self.template, self.X, self.weight, self.n_rows = template, X, weight, X.shape[0]
        self.limits = limits = _checked_limits(template, *X.shape)
        self.latest: HistogramTree | None = None
        self.changed_values = False
        self.is_random = limits.max_features < X.shape[1]

    @cached_property
    def grower(self) -> "Grower":
        """Made for the first tree, so that a fit can show its base while the kernels compile."""
        from boostlab.learners.histogram.binning import BinnedTable
        from boostlab.learners.histogram.grower import Grower

        n_parts = min(self.n_rows // ROWS_PER_THREAD, cut_into_shards(self.n_rows)[0])
        n_workers = count_threads(self.template.n_jobs, n_parts)
        table = BinnedTable(self.X, self.weight, int(self.template.max_bins), n_workers)
        return Grower(table, self.weight, n_workers, self.limits)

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

    # The statistics of the tree just grown: weighted, over the rows that it was grown on, one for each node, and 0 for
    # an inner node. `values` has one number for each row of X. Leaves that were pooled to keep the tree monotone count
    # as one leaf, and the others of the pool get 0.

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

    def leaf_log_shifts(self, expected: np.ndarray, event: float, limit: float) -> np.ndarray:
        return self.grower.log_shifts(expected, event, limit)

    def leaf_logit_shifts(self, chances: np.ndarray, event: float, limit: float) -> np.ndarray:
        return self.grower.logit_shifts(chances, event, limit)

    def leaf_rows(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each leaf's node, and the rising positions in X of its rows."""
        return self.grower.rows()

    def set_leaves(self, values: np.ndarray, unit: float) -> tuple[HistogramTree, float]:
        """The tree with these values for its nodes, shrunk by the L2 penalty and over `unit`; and its size.

        Values that break `monotone` are pooled. The size is the root mean square of its predictions.
        """
        mean_square, has_pooled = self.grower.set_leaves(values, unit)
        self.changed_values = has_pooled or self.limits.l2 > 0
        return self.tree(), math.sqrt(mean_square)

    def tree(self) -> HistogramTree:
        """The tree that was grown last."""
        tree = _copied(self.template)
        tree._nodes, tree.depth_ = self.grower.tree()
        self.latest = tree if self.saw_all_rows else None
        return tree

    def predictions(self, tree: HistogramTree, rows: np.ndarray | None = None) -> np.ndarray:
        """The predictions of any tree from this fitter, for these rows or all."""
        out = np.zeros(self.n_rows if rows is None else len(rows))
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


def _copied(tree: HistogramTree) -> HistogramTree:
    """A shallow copy, in a tenth of the time that `copy.copy` takes."""
    twin = object.__new__(type(tree))
    twin.__dict__ = tree.__dict__.copy()
    return twin


def _checked_limits(tree: HistogramTree, n_rows: int, n_features: int) -> Limits:
    if tree.max_depth is not None:
        check_number("max_depth", tree.max_depth, whole=True, at_least=1)
    check_number("min_samples_leaf", tree.min_samples_leaf, whole=True, at_least=1)
    check_number("max_bins", tree.max_bins, whole=True, at_least=2, at_most=CODES - 1)
    check_number("l2_regularization", tree.l2_regularization, at_least=0)
    if tree.n_jobs is not None:
        check_number("n_jobs", tree.n_jobs, whole=True)
    if n_rows > MAX_ROWS:
        raise ValueError(f"HistogramTree takes at most {MAX_ROWS:,} rows, not {n_rows:,}. Fit a sample of them.")
    return Limits(
        max_depth=min(int(tree.max_depth or n_rows), n_rows),
        min_rows=min(int(tree.min_samples_leaf), n_rows),
        max_features=count_features(tree.max_features, n_features),
        l2=float(tree.l2_regularization),
        signs=read_monotone(tree.monotone, n_features, getattr(tree, "feature_names_in_", ())),
    )


def _join(learners: Sequence[HistogramTree], steps: Sequence[float]) -> Ensemble:
    if len(steps) != len(learners):
        raise ValueError(f"There are {len(learners)} trees but {len(steps)} steps.")
    return Ensemble([tree._nodes for tree in learners], [tree.depth_ for tree in learners], steps)
