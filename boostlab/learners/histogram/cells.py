"""Listing the cells that are not zero, for the blocks of columns where they are few."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from boostlab.learners.histogram.layout import LANES, cut_into_shards, starts_of


class Runs(NamedTuple):
    """Each column's stretches of equal listed values, then one entry for all its zeros. An indicator has two."""

    values: np.ndarray
    masses: np.ndarray  # 0 only for the zeros of a full column
    lengths: np.ndarray  # in listed cells, so 0 for the zeros
    starts: np.ndarray  # [column]


def find_runs(cells: sparse.csc_array, weight: np.ndarray | None) -> Runs:
    n_rows, n_columns = cells.shape
    is_first = np.ones(cells.nnz + 1, bool)
    is_first[1:-1] = cells.data[1:] != cells.data[:-1]
    is_first[cells.indptr] = True
    bounds = np.flatnonzero(is_first)
    firsts, lengths, starts = bounds[:-1], np.diff(bounds), bounds.searchsorted(cells.indptr)
    masses = lengths.astype(float) if weight is None else np.add.reduceat(weight[cells.indices], firsts)
    total = n_rows if weight is None else weight.sum()
    listed = np.bincount(np.arange(n_columns).repeat(np.diff(starts)), masses, n_columns)
    unlisted = np.maximum(total - listed, total * 1e-16) * (np.diff(cells.indptr) < n_rows)
    return Runs(
        np.insert(cells.data[firsts], starts[1:], 0.0),
        np.insert(masses, starts[1:], unlisted),
        np.insert(lengths, starts[1:], 0),
        starts + np.arange(n_columns + 1),
    )


def index_cells(codes: sparse.csc_array, line_starts: np.ndarray) -> dict[str, np.ndarray]:
    """The buffers that list the cells by row, to count them, and by column and shard, to split on them."""
    (n_shards, size), counts = cut_into_shards(codes.shape[0]), np.diff(codes.indptr)
    features = np.arange(codes.shape[1])
    entries = (line_starts[features // LANES] * LANES + features % LANES).astype(np.uint32).repeat(counts)
    entries += np.multiply(codes.data, LANES, dtype=np.uint32)
    by_row = sparse.csc_array((entries, codes.indices, codes.indptr), codes.shape).tocsr()
    shards = codes.indices // size
    rows = codes.indices - shards * size
    places = (features * n_shards).astype(shards.dtype).repeat(counts)
    places += shards
    return {
        "row_starts": by_row.indptr,
        "row_entries": by_row.data,
        "row_positions": (np.arange(codes.shape[0]) % size).astype(np.uint16).repeat(np.diff(by_row.indptr)),
        "column_starts": places.searchsorted(np.arange(len(features) * n_shards + 1, dtype=places.dtype)),
        "column_rows": rows,
        "column_codes": codes.data,
    }


def tidy_columns(X: sparse.sparray) -> sparse.csc_array:
    columns = X.tocsc(copy=True)
    columns.sum_duplicates()
    columns.eliminate_zeros()
    return columns


def only_columns(X: sparse.csc_array, wanted: np.ndarray) -> sparse.csc_array:
    """X with all but the wanted columns emptied."""
    if wanted.all():
        return X
    counts = np.diff(X.indptr)
    kept = np.repeat(wanted, counts)
    return sparse.csc_array((X.data[kept], X.indices[kept], starts_of(counts * wanted)), X.shape)


def with_whole_first_column(codes: sparse.csc_array, zero_code: int) -> sparse.csc_array:
    """A node's totals are read from the first column, so it must list every row."""
    n_rows, n_listed = codes.shape[0], codes.indptr[1]
    first = np.full(n_rows, zero_code, np.uint8)
    first[codes.indices[:n_listed]] = codes.data[:n_listed]
    rows = np.concatenate([np.arange(n_rows, dtype=codes.indices.dtype), codes.indices[n_listed:]])
    starts = np.concatenate([[0], codes.indptr[1:] + (n_rows - n_listed)])
    return sparse.csc_array((np.concatenate([first, codes.data[n_listed:]]), rows, starts), codes.shape)


def nonzero_cells(X: np.ndarray, wanted: np.ndarray) -> sparse.csc_array:
    """Of the wanted columns. The search follows the order of X in memory."""
    filled = X != 0
    filled[:, ~wanted] = False
    if filled.flags.c_contiguous:
        rows, columns = np.divmod(np.flatnonzero(filled), X.shape[1])
    else:
        columns, rows = np.divmod(np.flatnonzero(filled.T), X.shape[0])
    return sparse.csc_array((X[rows, columns], (rows, columns)), X.shape)
