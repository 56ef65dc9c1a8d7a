"""The histogram tree, against scikit-learn's exact tree and brute force."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from boostlab.learners.histogram import HistogramTree

SEEDS = st.integers(0, 2**31)
STEP = np.repeat([0.0, 1.0], 4)


def table(seed, rows, features=4, levels=12, blanks=0.0):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, levels, (rows, features)).astype(float)
    y = np.sin(X[:, 0]) + X[:, -1] / levels + rng.normal(size=rows)
    X[rng.random(X.shape) < blanks] = np.nan
    return X, y, rng.uniform(0.1, 3, rows)


def brute_force(X, y, w, depth, leaf, l2):
    """Training predictions of a greedy tree that tries every threshold, with blanks on either side."""

    def worth(rows):
        return (w[rows] @ y[rows]) ** 2 / (w[rows].sum() + l2)

    everything = np.ones(len(y), dtype=bool)
    sides = [(x <= t) | (np.isnan(x) & b) for x in X.T for t in np.unique(x[~np.isnan(x)]) for b in (False, True)]
    sides = [left for left in sides if leaf <= left.sum() <= len(y) - leaf]
    best = max(sides, key=lambda left: worth(left) + worth(~left), default=None)
    if depth == 0 or best is None or worth(best) + worth(~best) < worth(everything):
        return np.full(len(y), w @ y / (w.sum() + l2))
    out = np.empty(len(y))
    for rows in (best, ~best):
        out[rows] = brute_force(X[rows], y[rows], w[rows], depth - 1, leaf, l2)
    return out


@parametrize_with_checks([HistogramTree(), HistogramTree(max_depth=None, max_features=0.5)])
def test_estimator_checks(estimator, check):
    check(estimator)


@given(
    SEEDS, st.integers(1, 300), st.integers(1, 19), st.sampled_from([1, 3, 7, None]), st.integers(1, 5), st.booleans()
)
def test_matches_the_exact_tree(seed, rows, features, depth, leaf, weighted):
    X, y, w = table(seed, rows, features)
    w = w if weighted else None
    exact = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=leaf).fit(X, y, w)
    assert_allclose(HistogramTree(depth, leaf).fit(X, y, w).predict(X), exact.predict(X), atol=1e-12)


@pytest.mark.parametrize(("rows", "depth", "weighted"), [(3_000, 4, False), (70_000, 4, True), (70_000, 8, False)])
def test_matches_the_exact_tree_between_values_and_in_importances(rows, depth, weighted):
    X, y, w = table(0, rows, 9, levels=255)
    w = w if weighted else None
    exact = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=40).fit(X, y, w)
    tree = HistogramTree(depth, 40).fit(X, y, w)
    between = np.random.default_rng(1).integers(-8, 1100, (2000, 9)) / 4
    assert_allclose(tree.predict(between), exact.predict(between), atol=1e-12)
    assert_allclose(tree.feature_importances_, exact.feature_importances_, atol=1e-7)


@given(SEEDS, st.integers(2, 60), st.integers(1, 3), st.sampled_from([0.0, 0.5, 20.0]), st.sampled_from([0, 3, 1e4]))
def test_blanks_weights_and_penalty_match_brute_force(seed, rows, leaf, l2, offset):
    X, y, w = table(seed, rows, levels=5, blanks=0.2)
    tree = HistogramTree(3, leaf, l2_regularization=l2).fit(X, y + offset, w)
    expected = brute_force(X, y + offset, w, 3, leaf, l2) if l2 else brute_force(X, y, w, 3, leaf, 0) + offset
    assert_allclose(tree.predict(X), expected, atol=1e-9)


def test_a_blank_unseen_in_training_follows_most_of_the_weight():
    X = np.arange(4.0)[:, None]
    assert HistogramTree(1).fit(X, [0, 0, 0, 9]).predict([[np.nan]]) == 0
    assert HistogramTree(1).fit(X, [0, 0, 0, 9], [1, 1, 1, 5]).predict([[np.nan]]) == 9


def test_blanks_split_from_all_values_and_an_empty_column_is_ignored():
    X = np.array([[np.nan, 1], [np.nan, 1], [np.nan, np.nan]])
    assert_array_equal(HistogramTree().fit(X, [1, 1, 7]).predict([[0, 1e300], [0, -5], [0, np.nan]]), [1, 1, 7])


def test_finds_an_interaction_whose_first_split_gains_nothing():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    assert_array_equal(HistogramTree(2).fit(X, [0, 1, 1, 0]).predict(X), [0, 1, 1, 0])


def test_equal_targets_are_not_split():
    X, _, w = table(0, 1000)
    assert len(HistogramTree(None).fit(X, np.full(1000, 0.1), w).nodes_) == 1


@pytest.mark.parametrize("size", [1e-250, 1e-19, 1, 1e250])
@pytest.mark.parametrize(
    "x", [np.arange(500, 580, 10) * 1e-9, 1.7e9 + np.arange(8), 1 + np.arange(8) * 2.0**-52, np.arange(-4, 4) * 1e300]
)
def test_units_do_not_hide_a_step(x, size):
    tree = HistogramTree(1).fit(x[:, None], STEP * size)
    assert_array_equal(tree.predict(x[:, None]), STEP * size)
    assert tree.feature_importances_ == 1


@given(SEEDS, st.integers(2, 200), st.sampled_from([-7.3, 1e-19, 1 / 3, 1e30]), st.booleans())
def test_ties_do_not_depend_on_the_units_of_y(seed, rows, factor, weighted):
    X, y, w = table(seed, rows, levels=3)
    y, w, new = np.round(y) / 10, np.ceil(w) if weighted else None, table(seed + 1, 200, levels=3, blanks=0.1)[0]
    plain, scaled = (HistogramTree(5).fit(X, y * k, w).predict(new) / k for k in (1, factor))
    assert_allclose(scaled, plain, atol=1e-13)


@pytest.mark.parametrize("rows", [500, 70_000])
@pytest.mark.parametrize(("outlier", "offset"), [(1e12, 0), (-1e37, 0), (0, 1e12)])
def test_an_outlier_or_an_offset_leaves_the_signal(rows, outlier, offset):
    X, y, _ = table(0, rows)
    y = np.round(y * 64) / 64
    expected = DecisionTreeRegressor(max_depth=3 if outlier else 4).fit(X, y).predict(X)
    wild = (np.vstack([X, np.full(4, 99)]), np.append(y, outlier)) if outlier else (X, y + offset)
    assert_allclose(HistogramTree(4).fit(*wild).predict(X) - offset, expected, atol=1e-2 if offset else 1e-12)


def test_one_huge_weight_leaves_the_signal_of_the_others():
    X, y, w = table(0, 500)
    tree = HistogramTree(5).fit(np.vstack([X, np.full(4, 99)]), np.append(y, 50), np.append(w, 1e25))
    assert_allclose(tree.predict(X), DecisionTreeRegressor(max_depth=4).fit(X, y, w).predict(X), atol=1e-12)


def test_a_weight_is_a_repeated_row_when_columns_are_binned():
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(size=(900, 3)), rng.normal(size=900), rng.integers(0, 4, 900)
    weighted, repeated = HistogramTree(5).fit(X, y, w), HistogramTree(5).fit(X.repeat(w, 0), y.repeat(w))
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-12)


@pytest.mark.parametrize("bins", [2, 10, 255])
def test_bins_hold_equal_shares_beside_a_common_value(bins):
    x = np.append(np.zeros(50_000), np.exp(np.arange(5080) / 100))[:, None]
    _, counts = np.unique(HistogramTree(None, max_bins=bins).fit(x, np.log1p(x[:, 0])).predict(x), return_counts=True)
    assert (len(counts), counts[0]) == (bins, 50_000)
    assert np.ptp(counts[1:]) <= 1


def test_a_rare_value_is_kept_in_a_table_whose_bins_come_from_a_sample():
    x = np.zeros(400_000)
    x[::40_000] = np.arange(10)
    assert_array_equal(HistogramTree(None).fit(x[:, None], x).predict(x[:, None]), x)


@pytest.mark.parametrize("rows", [250, 70_000])
def test_a_chain_hundreds_deep(rows):
    x = np.arange(rows) % 250
    tree = HistogramTree(None).fit(x[:, None], 4.0**x)
    assert tree.depth_ == 249
    assert_allclose(tree.predict(x[:, None]), 4.0**x)


def test_unlimited_depth_fits_every_row_of_a_large_table():
    X, y, _ = table(0, 70_000, 6, levels=200)
    assert_array_equal(HistogramTree(None).fit(X, y).predict(X), y)


def test_each_split_draws_its_columns_evenly_from_those_that_vary():
    X, y, _ = table(0, 200, 5)
    X[:, 2] = 1
    roots = [HistogramTree(1, max_features=1, random_state=seed).fit(X, y).nodes_["feature"][0] for seed in range(200)]
    assert_allclose(np.bincount(roots), [50, 50, 0, 50, 50], rtol=0.4)


@pytest.mark.parametrize("rows", [100, 70_000])
def test_a_prepared_table_fits_a_subsample_and_predicts_all_rows(rows):
    X, y, w = table(0, rows, blanks=0.1)
    bag = np.flatnonzero(w > 1.5)
    tree, fitted = HistogramTree(4).prepare(np.asfortranarray(X), w).fit(y, bag, 0)
    assert_array_equal(fitted, tree.predict(X))
    assert_allclose(fitted[bag], HistogramTree(4).fit(X[bag], y[bag], w[bag]).predict(X[bag]), atol=1e-12)


def test_a_prepared_table_refuses_what_would_corrupt_memory():
    X, y, _ = table(0, 10)
    fitter = HistogramTree().prepare(X)
    for target, rows in [(y[:5], None), (y, np.array([3, 3])), (y, np.array([2, 10]))]:
        with pytest.raises(ValueError, match="rows"):
            fitter.fit(target, rows, 0)
    with pytest.raises(ValueError, match="shape"):
        HistogramTree.add_predictions([fitter.fit(y, None, 0)[0]], [1.0], X[:, :2], np.zeros(10))
    with pytest.raises(TypeError, match="cannot be copied"):
        pickle.dumps(fitter)


@pytest.mark.parametrize(
    "setting",
    [
        {"max_depth": 0},
        {"max_depth": 2.5},
        {"min_samples_leaf": 0},
        {"max_bins": 256},
        {"l2_regularization": -1},
        {"max_features": 1.5},
        {"max_features": "half"},
        {"n_jobs": "all"},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        HistogramTree(**setting).fit(pd.DataFrame({"x": range(8)}), STEP)
