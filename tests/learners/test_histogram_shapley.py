"""The trees' Shapley values, against the definition."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

from boostlab import HistogramTree


def predict(trees, steps, X):
    out = np.zeros(X.shape[0])
    HistogramTree.add_predictions(trees, steps, X, out)
    return out


def by_definition(trees, steps, x, background, weight, players):
    """The mean, over every order of the players, of what each adds when it arrives."""
    orders = list(itertools.permutations(range(players.max() + 1)))
    shares = np.zeros(players.max() + 1)
    for order in orders:
        mixed = (np.where(np.isin(players, order[:k]), x, background) for k in range(len(order) + 1))
        shares[list(order)] += np.diff([np.average(predict(trees, steps, X), weights=weight) for X in mixed])
    return shares / len(orders)


@given(st.integers(0, 2**31), st.integers(1, 80), st.sampled_from([1, 3, 7, None]))
def test_shares_equal_the_definition(seed, rows, depth):
    rng = np.random.default_rng(seed)
    X = rng.choice([0, 1, 2, 3, np.nan], (rows + 2, 6))
    asked, X, weight, players = X[:2], X[2:], rng.lognormal(size=rows), rng.integers(0, 4, 6)
    trees, steps = [HistogramTree(depth).fit(X, rng.normal(size=rows)) for _ in range(2)], [0.7, -2.0]
    expected = [by_definition(trees, steps, x, X, weight, players) for x in asked]
    for form in (np.asarray, sparse.csr_array):
        assert_allclose(HistogramTree.shares(trees, steps, form(asked), form(X), weight, players), expected, atol=1e-12)


def test_shares_add_up_on_tables_that_are_taken_in_pieces():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(70_000, 12))
    trees = [HistogramTree(7).fit(X[:2000], rng.normal(size=2000))]
    prediction = predict(trees, [1.0], X)
    assert_allclose(HistogramTree.shares(trees, [1.0], X, X).sum(axis=1), prediction - prediction.mean(), atol=1e-10)


def test_a_path_may_hold_64_players_and_no_more():
    X, y = np.eye(70), 4.0 ** np.arange(70)
    trees = [HistogramTree(64).fit(X, y)]
    prediction = predict(trees, [1.0], X)
    total = HistogramTree.shares(trees, [1.0], X, X[:1]).sum(axis=1)
    assert_allclose(total, prediction - prediction[0], rtol=1e-9)
    with pytest.raises(ValueError, match="max_depth"):
        HistogramTree.shares([HistogramTree(65).fit(X, y)], [1.0], X, X)
