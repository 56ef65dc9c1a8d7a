"""The statistics of a grown tree's leaves, against numpy."""

import numpy as np
import pytest

from boostlab import HistogramTree


@pytest.mark.parametrize("n_rows", [301, 70_001])
@pytest.mark.parametrize("weighted", [False, True])
def test_leaf_statistics_match_numpy_on_each_leafs_rows(n_rows, weighted):
    rng = np.random.default_rng(0)
    X, (target, values) = rng.normal(size=(n_rows, 3)), rng.normal(size=(2, n_rows))
    weight = rng.uniform(0.5, 2, n_rows) if weighted else np.ones(n_rows)
    bag = np.flatnonzero(rng.random(n_rows) < 0.8)
    fitter = HistogramTree(l2_regularization=3, n_jobs=2).prepare(X, weight if weighted else None)
    fitter.grow(target + X[:, 0], bag, 0)
    means, sums = fitter.leaf_means(), fitter.leaf_sums(values)
    quantiles, clipped = fitter.leaf_quantiles(values, 0.3141), fitter.leaf_clipped_means(values, 0.5)
    leaves = dict(fitter.leaf_rows())
    tree, size = fitter.set_leaves(sums, 2.0)

    np.testing.assert_array_equal(np.sort(np.concatenate(list(leaves.values()))), bag)
    assert not np.delete([means, sums, quantiles, clipped], list(leaves), axis=1).any()
    assert size == pytest.approx(np.sqrt(np.average(tree.predict(X[bag]) ** 2, weights=weight[bag])))
    for node, rows in leaves.items():
        w = weight[rows]
        assert means[node] == pytest.approx(np.average((target + X[:, 0])[rows], weights=w))
        assert sums[node] == pytest.approx(w @ values[rows])
        assert quantiles[node] == np.quantile(values[rows], 0.3141, weights=w, method="inverted_cdf")
        assert w @ np.clip(values[rows] - clipped[node], -0.5, 0.5) == pytest.approx(0, abs=1e-8)
        np.testing.assert_allclose(tree.predict(X[rows]), sums[node] / 2 * w.sum() / (w.sum() + 3))
