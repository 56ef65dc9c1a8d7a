"""A sum of trees times their steps: its predictions, and their Shapley values."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from boostlab.learners.histogram.layout import CHUNK, NODE, Matrix, aligned
from boostlab.learners.histogram.threads import count_threads, share

STEPS_PER_THREAD = 1_000_000  # fewer steps down a tree than this do not repay waking a thread
CELLS_AT_ONCE = 1_000_000  # of the columns that the trees use


class Ensemble:
    """`trees` holds the bytes of each tree's nodes."""

    def __init__(self, trees: list[bytes], depths: Sequence[int], steps: Sequence[float]) -> None:
        self.nodes = np.frombuffer(b"".join(trees), NODE)
        self.starts = np.array([0, *itertools.accumulate(map(len, trees))]) // NODE.itemsize
        self.depths, self.steps = np.array(depths), np.array(steps, dtype=np.float64)

    def add_to(self, out: np.ndarray, X: Matrix, n_jobs: int | None) -> None:
        if isinstance(X, np.ndarray):
            self._route(self.nodes, X, out, n_jobs)
            return
        nodes, used = self._renumbered()
        for rows, piece in _pieces(X, used, max(CHUNK, CELLS_AT_ONCE // len(used))):
            self._route(nodes, piece, out[rows], n_jobs)

    def shares(self, X: Matrix, background: Matrix, weight: np.ndarray, players: np.ndarray) -> np.ndarray:
        """They are linear in the background, so both tables can be taken in pieces."""
        from boostlab.learners.histogram.shapley import sum_shares

        nodes, used = self._renumbered()
        trees, depth = np.split(nodes, self.starts[1:-1]), int(self.depths.max())
        active, numbers = np.unique(players[used], return_inverse=True)
        out, size = np.zeros((X.shape[0], players.max() + 1)), max(8 * CHUNK, CELLS_AT_ONCE // (len(used) + depth))
        for rows, asked in _pieces(X, used, size):
            for others, absent in _pieces(background, used, size):
                columns = np.ascontiguousarray(np.concatenate([asked, absent]).T)
                out[rows, active] += sum_shares(trees, self.steps, depth, columns, weight[others], numbers).T
        return out

    def _renumbered(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes as they would be on a table of only the features that they use; and those features."""
        nodes = self.nodes.copy()
        used, nodes["feature"] = np.unique(nodes["feature"], return_inverse=True)
        return nodes, used

    def _route(self, nodes: np.ndarray, X: np.ndarray, out: np.ndarray, n_jobs: int | None) -> None:
        from boostlab.learners.histogram.routing import add_trees

        n_workers = count_threads(n_jobs, min(len(X) // CHUNK, len(X) * int(self.depths.sum()) // STEPS_PER_THREAD))

        def add(worker: int) -> None:
            rows = slice(len(X) * worker // n_workers, len(X) * (worker + 1) // n_workers)
            columns = aligned(X.shape[1] * CHUNK, X.dtype).reshape(-1, CHUNK)
            scratch = np.empty(CHUNK, np.uint32), np.empty(CHUNK + X.shape[1], np.uint8), columns
            add_trees(nodes, self.starts, self.depths, self.steps, X[rows], out[rows], *scratch)

        share(add, n_workers)


def _pieces(X: Matrix, features: np.ndarray, size: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Some features of X, as dense arrays of at most `size` rows."""
    narrow = sparse.csr_array(X[:, features]) if sparse.issparse(X) else None
    for start in range(0, X.shape[0], size):
        rows = slice(start, start + size)
        yield rows, X[rows, features] if narrow is None else narrow[rows].toarray()
