"""Tables that are mostly zeros, held densely or as scipy sparse matrices."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from boostlab import HistogramTree


def table(seed, rows, features, blanks=0.0):
    """Negative values and blanks too. With enough features, the second block is dense."""
    rng = np.random.default_rng(seed)
    X = rng.integers(-20, 60, (rows, features)).astype(float)
    X[rng.random(X.shape) < blanks] = np.nan
    filled = np.where(np.arange(features) // 8 == 1, 0.9, rng.uniform(0, 0.2, features))
    X[rng.random(X.shape) > filled] = 0
    y = np.nan_to_num(X, nan=30) @ rng.normal(size=features) + rng.normal(size=rows)
    return X, y, rng.integers(1, 4, rows)


@given(st.integers(0, 2**31), st.integers(1, 400), st.integers(1, 30), st.sampled_from([4, 255]), st.booleans())
def test_listing_the_cells_gives_the_tree_of_a_table_with_no_zeros(seed, rows, features, bins, weighted):
    X, y, w = table(seed, rows, features, blanks=0.1)
    new, w = table(seed + 1, 300, features, blanks=0.1)[0], w if weighted else None
    expected = HistogramTree(5, max_bins=bins).fit(X + 100, y, w).predict(new + 100)
    for form in (np.asarray, np.asfortranarray, sparse.csr_matrix, sparse.csc_array, sparse.coo_array):
        assert_array_equal(HistogramTree(5, max_bins=bins).fit(form(X), y, w).predict(form(new)), expected)


@pytest.mark.parametrize("weighted", [False, True])
def test_many_shards_threads_and_a_subsample(weighted):
    X, y, w = table(0, 140_000, 20)
    bag, w = np.flatnonzero(w > 1), w if weighted else None
    expected = HistogramTree(7, n_jobs=1).prepare(X + 100, w).fit(y, bag, 0)[1]
    assert_array_equal(HistogramTree(7, n_jobs=2).prepare(sparse.csr_array(X), w).fit(y, bag, 0)[1], expected)


def test_repeated_entries_add_up_and_the_matrix_is_left_as_it_was():
    X = sparse.csc_array(([1.0, 2, 0, 3], [9, 9, 4, 2], [0, 4]), shape=(40, 1))
    y = X.toarray()[:, 0]
    assert_allclose(HistogramTree().fit(X, y).predict(X), y)
    assert X.indices.tolist() == [9, 9, 4, 2]


def test_a_wide_matrix_is_never_made_dense():
    rng = np.random.default_rng(0)
    rows, features = 40_000, 5_000
    cells = np.repeat(np.arange(rows), 3), rng.integers(0, features, 3 * rows)
    X = sparse.csr_array((np.ones(3 * rows), cells), shape=(rows, features))
    y = X[:, [4321]].toarray()[:, 0]
    HistogramTree().fit(X[:50], y[:50]).predict(X[:50])
    tracemalloc.start()
    prediction = HistogramTree().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_allclose(prediction, y)
    assert peak < rows * features / 5  # a fifth of one byte a cell


def test_a_matrix_with_no_listed_cell_gives_the_weighted_mean():
    X = sparse.csr_array((4, 3))
    assert HistogramTree().fit(X, [1, 2, 3, 6], [1, 1, 1, 3]).predict(X).tolist() == [4.0] * 4
