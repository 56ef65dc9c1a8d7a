"""A constrained tree never moves the wrong way, not even in the last bit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.isotonic import IsotonicRegression

from boostlab import HistogramTree

LEVELS = np.append(np.arange(-1, 7, 0.5), np.nan)
GRID = np.stack(np.meshgrid(LEVELS, LEVELS, LEVELS, indexing="ij"), axis=-1)
SIGNS = st.tuples(*[st.sampled_from([-1, 0, 1])] * 3)


def table(seed, rows):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 6, (rows, 3)).astype(float)
    y = np.sin(X @ rng.normal(size=3)) + rng.normal(size=rows)
    X[rng.random(X.shape) < rng.choice([0, 0.2])] = np.nan
    return X, y, rng.lognormal(size=rows)


def assert_monotone(tree, signs):
    """Along every line through the grid, whatever the other columns hold, blanks included."""
    values = tree.predict(GRID.reshape(-1, 3)).reshape(GRID.shape[:3])
    for axis, sign in enumerate(signs):
        assert (sign * np.diff(np.delete(values, -1, axis), axis=axis) >= 0).all()


@given(st.integers(0, 2**31), st.integers(2, 400), SIGNS, st.sampled_from([2, 4, None]), st.sampled_from([0, 5]))
def test_a_tree_is_monotone_as_grown_and_with_any_leaf_values(seed, rows, signs, depth, l2):
    X, y, w = table(seed, rows)
    bag = np.flatnonzero(w >= np.quantile(w, 0.3))
    fitter = HistogramTree(depth, l2_regularization=l2, monotone=signs).prepare(X, w)
    tree, _ = fitter.fit(y, bag, 0)
    assert_monotone(tree, signs)
    tree, size = fitter.set_leaves(np.random.default_rng(seed).standard_cauchy(len(tree.nodes_)), 3.0)
    assert_monotone(tree, signs)
    assert size == pytest.approx(np.sqrt(np.average(tree.predict(X[bag]) ** 2, weights=w[bag])))


@given(st.integers(0, 2**31), st.integers(2, 400), SIGNS)
def test_pooled_leaves_share_the_statistics_of_all_their_rows(seed, rows, signs):
    X, y, w = table(seed, rows)
    fitter = HistogramTree(5, monotone=signs).prepare(X, w)
    tree, fitted = fitter.fit(y, None, 0)
    means, quantiles = fitter.leaf_means(), fitter.leaf_quantiles(y, 0.3141)
    assert_array_equal(fitted, tree.predict(X))
    for node, pool in fitter.leaf_rows():
        assert_allclose([*fitted[pool], means[node]], np.average(y[pool], weights=w[pool]), atol=1e-12)
        assert quantiles[node] == np.quantile(y[pool], 0.3141, weights=w[pool], method="inverted_cdf")


@pytest.mark.parametrize("sign", [1, -1])
def test_one_column_gives_the_isotonic_regression(sign):
    rng = np.random.default_rng(0)
    x, w = np.arange(200.0), rng.uniform(0.5, 2, 200)
    y = sign * x / 50 + rng.normal(size=200)
    expected = IsotonicRegression(increasing=sign > 0).fit(x, y, w).predict(x)
    assert_allclose(HistogramTree(None, monotone=[sign]).fit(x[:, None], y, w).predict(x[:, None]), expected)


def test_a_monotone_target_is_fitted_exactly_though_its_subtrees_overlap():
    X = pd.DataFrame(np.indices((2, 8)).reshape(2, -1).T, columns=["load", "site"])
    y = 7 * X["load"] + 10 * (X["site"] == 3)
    tree = HistogramTree(None, monotone={"load": 1}).fit(X, y)
    assert tree.nodes_["feature"][0] == 0
    assert_allclose(tree.predict(X), y)


@pytest.mark.parametrize("monotone", [{3: 1}, {-1: 1}, {"load": 1}, {0: 2}, {0: "up"}, [1, 0], 1, "abc"])
def test_a_bad_constraint_is_named(monotone):
    with pytest.raises(ValueError, match="monotone"):
        HistogramTree(monotone=monotone).fit(*table(0, 10))
