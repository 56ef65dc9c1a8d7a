"""Fitting one tree after another to a table that is binned once."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils import check_random_state

from boostlab.learners.histogram.layout import CODES, SHARD, Matrix
from boostlab.learners.histogram.threads import count_threads
from boostlab.options import check_number

if TYPE_CHECKING:
    from boostlab.learners.histogram.tree import HistogramTree

MAX_ROWS = 250_000_000  # beyond this, a row count and a sum of targets no longer share 64 bits
ROWS_PER_THREAD = 2 * SHARD


class TreeFitter:
    """Fits copies of a tree to one binned X."""

    def __init__(self, template: HistogramTree, X: Matrix, weight: np.ndarray | None) -> None:
        self.n_rows = n_rows = X.shape[0]
        _check_settings(template, n_rows)
        signs = _read_monotone(template)
        max_features = _count_features(template.max_features, X.shape[1])
        from boostlab.learners.histogram.binning import BinnedTable
        from boostlab.learners.histogram.grower import Grower

        self.template, self.X = template, X
        self.latest: HistogramTree | None = None
        self.shrinks_leaves = template.l2_regularization > 0 or signs is not None
        self.is_random = max_features < X.shape[1]
        n_workers = count_threads(template.n_jobs, n_rows // ROWS_PER_THREAD)
        self.grower = Grower(
            BinnedTable(X, weight, int(template.max_bins), n_workers),
            weight,
            n_workers,
            max_depth=min(int(template.max_depth or n_rows), n_rows),
            min_rows=min(int(template.min_samples_leaf), n_rows),
            max_features=max_features,
            l2=float(template.l2_regularization),
            signs=signs,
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

    def leaf_rows(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each leaf's node, and the rising positions in X of its rows."""
        return self.grower.rows()

    def set_leaves(self, values: np.ndarray, unit: float) -> tuple[HistogramTree, float]:
        """The tree with these values for its nodes, shrunk by the L2 penalty and over `unit`; and its size.

        Values that break `monotone` are pooled. The size is the root mean square of its predictions.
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


def _count_features(setting: float | str | None, n_features: int) -> int:
    if setting is None:
        return n_features
    if setting in ("sqrt", "log2"):
        return max(1, int(math.sqrt(n_features) if setting == "sqrt" else math.log2(n_features)))
    if isinstance(setting, int | np.integer):
        check_number("max_features", setting, whole=True, at_least=1)
        return min(int(setting), n_features)
    check_number('max_features, if not a count, "sqrt", "log2" or None,', setting, above=0, at_most=1)
    return max(1, int(setting * n_features))


def _read_monotone(tree: HistogramTree) -> np.ndarray | None:
    """Each column's direction, or None if none has one."""
    if tree.monotone is None:
        return None
    signs = np.zeros(tree.n_features_in_)
    if not isinstance(tree.monotone, Mapping) and np.shape(tree.monotone) != signs.shape:
        raise ValueError(
            f"monotone must be a dict such as {{0: 1}}, or hold a direction for each of the {len(signs)} columns, "
            f"not {tree.monotone!r}."
        )
    positions = {name: j for j, name in enumerate(getattr(tree, "feature_names_in_", ()))}
    for column, sign in tree.monotone.items() if isinstance(tree.monotone, Mapping) else enumerate(tree.monotone):
        position = positions.get(column, column)
        if not isinstance(position, int | np.integer) or not 0 <= position < len(signs):
            raise ValueError(f"monotone names column {column!r}. Use a name in X, or a position below {len(signs)}.")
        if sign not in (-1, 0, 1):
            raise ValueError(f"monotone gives {sign!r} for column {column!r}. Use 1 to rise, -1 to fall, or 0.")
        signs[position] = sign
    return signs if signs.any() else None
