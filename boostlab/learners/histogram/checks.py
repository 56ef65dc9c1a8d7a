"""Checking the tables and weights that a tree is given."""

from typing import TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array

from boostlab.aliases import TableLike
from boostlab.learners.histogram.layout import Matrix

SMALL = 100_000  # cells
TABLE_CHECKS = {"dtype": np.float64, "ensure_all_finite": "allow-nan", "accept_sparse": ("csr", "csc")}


def is_ready(X: TableLike) -> TypeGuard[np.ndarray]:
    """Whether X is a small array of float64 with no infinity."""
    return type(X) is np.ndarray and X.dtype == float and X.ndim == 2 and 0 < X.size < SMALL and not np.isinf(X).any()


def as_matrix(X: TableLike) -> Matrix:
    if not isinstance(X, sparse.sparray | sparse.spmatrix):
        return np.asarray(X, dtype=np.float64)
    return (sparse.csc_array if isinstance(X, sparse.csc_array | sparse.csc_matrix) else sparse.csr_array)(
        X, dtype=np.float64
    )


def checked_matrix(X: TableLike, n_rows: int, n_features: int) -> Matrix:
    matrix = as_matrix(X)
    if matrix.shape != (n_rows, n_features):
        raise ValueError(f"X has shape {matrix.shape}, but the trees expect {(n_rows, n_features)}.")
    return matrix


def checked_weights(sample_weight: ArrayLike, n_rows: int) -> np.ndarray:
    weight = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}; it needs one number for each of the {n_rows} rows.")
    if weight.min() < 0:
        raise ValueError(f"sample_weight is negative in row {weight.argmin()}. Use weights of 0 or more.")
    if not weight.any():
        raise ValueError("All sample weights are zero; at least one must be above zero.")
    return weight
