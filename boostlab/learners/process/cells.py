"""Dividing rows into compact cells of equal size."""

import numpy as np

from boostlab.aliases import Array


class Cells:
    """Cuts the rows in two across their longest axis until no cell holds more than `size`."""

    def __init__(self, X: Array, size: int) -> None:
        self.halves: tuple[Cells, Cells] | None = None
        if len(X) <= size:
            return
        centred = X - X.mean(axis=0)
        self.axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
        along = X @ self.axis
        n_cells = -(-len(X) // size)
        order, middle = np.argsort(along, kind="stable"), len(X) * (n_cells // 2) // n_cells
        self.n_below = middle
        self.cut = along[order[middle - 1 : middle + 1]].mean()
        self.halves = Cells(X[order[:middle]], size), Cells(X[order[middle:]], size)

    def split(self, X: Array, evenly: bool) -> list[Array]:
        """The positions of each cell's rows. `evenly` is for the training rows: it may part equal ones."""
        if self.halves is None:
            return [np.arange(len(X))]
        along = X @ self.axis
        middle = self.n_below if evenly else np.count_nonzero(along <= self.cut)
        sides = np.split(np.argsort(along, kind="stable"), [middle])
        return [
            rows[cell] for half, rows in zip(self.halves, sides, strict=True) for cell in half.split(X[rows], evenly)
        ]
