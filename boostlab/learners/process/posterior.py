"""The process's mean, as a series of terms that run from coarse to fine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from sklearn.utils import gen_batches

from boostlab.aliases import Array
from boostlab.learners.process.cells import Cells
from boostlab.learners.process.covariance import Covariance, Points
from boostlab.learners.process.likelihood import JITTER, Rows

TAIL = 4  # the degrees of freedom of the Student noise that discounts outliers
FIRST_ROWS = 8
STRIP = 256
NEIGHBOURS = 400


@dataclass(frozen=True)
class Term:
    """A weighted sum of covariances with the training rows `anchors`."""

    anchors: Array
    dual: Array

    def at(self, points: Points, covariance: Covariance, anchored: Callable[[Array], Points]) -> Array:
        anchors, n_rows = anchored(self.anchors), len(points.values)
        batches = gen_batches(n_rows, max(1, 2**20 // len(self.dual)))
        return np.concatenate([covariance.between(points.take(rows), anchors) @ self.dual for rows in batches])


@dataclass(frozen=True)
class LocalTerm:
    """A term for each cell."""

    cells: Cells
    terms: list[Term]

    def at(self, points: Points, covariance: Covariance, anchored: Callable[[Array], Points]) -> Array:
        out = np.zeros(len(points.values))
        for rows, term in zip(self.cells.split(covariance.nearness(points), evenly=False), self.terms, strict=True):
            if len(rows):
                out[rows] = term.at(points.take(rows), covariance, anchored)
        return out


class Posterior:
    """Solves for one target. The terms are in units of each row's size."""

    def __init__(
        self, rows: Rows, y: Array, covariance: Covariance, pulse: Callable[[], None], robust: bool = True
    ) -> None:
        self.rows, self.covariance, self.pulse = rows, covariance, pulse
        self.y = y / covariance.size(rows.points)
        self.usual = rows.noise(covariance)
        self.noise = self.usual.copy()  # outliers get more
        self.nearness = covariance.nearness(rows.points)
        self.neighbourhoods = Cells(self.nearness, NEIGHBOURS).split(self.nearness, evenly=True)
        for each in self.neighbourhoods if robust else ():
            self._discount_outliers(each)

    def exact(self, order: Array) -> list[Term | LocalTerm]:
        """Each term adds what twice as many rows, taken in `order`, have to say."""
        factor = _factor(self._signal(order), self.noise[order])
        duals = _nested_solutions(factor, solve_triangular(factor, self.y[order], lower=True, check_finite=False))
        return _increments(order, duals)

    def by_cells(self, landmarks: Array, cell_rows: int) -> list[Term | LocalTerm]:
        """Exact within each cell, while cells inform one another through the landmarks.

        This is the partially independent conditional of Snelson and Ghahramani (2007).
        """
        cells = Cells(self.nearness, cell_rows)
        members = cells.split(self.nearness, evenly=True)
        marks = self.rows.points.take(landmarks)
        among = self.covariance.between(marks, marks)
        root = _factor(among, JITTER * among.diagonal())
        precision, evidence = np.eye(len(landmarks)), np.zeros(len(landmarks))
        for rows, (shared, factor) in zip(members, self._conditionals(members, marks, root), strict=True):
            whitened = solve_triangular(factor, np.c_[shared.T, self.y[rows]], lower=True, check_finite=False)
            products = whitened.T @ whitened
            precision += products[:-1, :-1]
            evidence += products[:-1, -1]
        factor = cholesky(precision, lower=True)
        means = _nested_solutions(factor, solve_triangular(factor, evidence, lower=True))
        local = []
        # A second pass, as keeping every cell's matrices would take gigabytes.
        for rows, (shared, factor) in zip(members, self._conditionals(members, marks, root), strict=True):
            dual = _solve(factor, self.y[rows] - means[-1] @ shared)
            local.append(Term(np.r_[landmarks, rows], np.r_[-_back(root, shared @ dual), dual]))
        return [*_increments(landmarks, [_back(root, mean) for mean in means]), LocalTerm(cells, local)]

    def narrowing(self, order: Array, held_out: float) -> float:
        """The typical error of a fit to all rows, over that of one made without the share `held_out` of them."""
        ratios = []
        for cell in self.neighbourhoods[:: max(1, len(self.neighbourhoods) // 4)]:
            rows = order[np.isin(order, cell)]
            inverse = _solve(_factor(self._signal(rows), self.usual[rows]), np.eye(len(rows)))
            for fold in gen_batches(len(rows), max(1, round(held_out * len(rows)))):
                # Inverting a block of the inverse gives the variance of those rows, given all the others.
                block = inverse[fold, fold]
                ratios.append(1 / np.sqrt(block.diagonal() * np.linalg.inv(block).diagonal()))
        return float(np.concatenate(ratios).mean())

    def _conditionals(self, members: list[Array], marks: Points, root: Array) -> Iterator[tuple[Array, Array]]:
        """For each cell, what the landmarks explain of it and the factor of the covariance that they leave."""
        for rows in members:
            matrix = self._signal(rows)
            across = self.covariance.between(self.rows.points.take(rows), marks).T
            shared = solve_triangular(root, across, lower=True, overwrite_b=True, check_finite=False)
            floor = JITTER * matrix.diagonal()
            matrix -= shared.T @ shared
            yield shared, _factor(matrix, self.noise[rows] + floor)

    def _signal(self, positions: Array) -> Array:
        rows = self.rows.take(positions)
        matrix = np.zeros((len(positions), len(positions)))
        for strip in gen_batches(len(matrix), STRIP):  # the lower triangle is enough
            self.pulse()
            left = slice(strip.stop)
            matrix[strip, left] = self.covariance.between(rows.points.take(strip), rows.points.take(left))
            if rows.groups is not None:
                matrix[strip, left] += self.covariance.group * (rows.groups[strip, None] == rows.groups[left])
        return matrix

    def _discount_outliers(self, rows: Array) -> None:
        """Raise the noise of rows that a fit to their neighbours misses by far, by expectation-maximisation."""
        matrix = self._signal(rows)
        for _ in range(3):
            dual = _solve(_factor(matrix.copy(), self.noise[rows]), self.y[rows])
            self.noise[rows] = (TAIL * self.usual[rows] + (dual * self.noise[rows]) ** 2) / (TAIL + 1)


def _factor(matrix: Array, noise: Array) -> Array:
    """Overwrite a matrix, given by its lower triangle, with the Cholesky factor of it plus noise on its diagonal."""
    np.fill_diagonal(matrix, matrix.diagonal() * (1 + JITTER) + noise)
    return np.asarray(cholesky(matrix.T, lower=False, overwrite_a=True, check_finite=False).T)


def _solve(factor: Array, values: Array) -> Array:
    return np.asarray(cho_solve((factor.T, False), values, check_finite=False))  # LAPACK's order, so no copy is made


def _back(factor: Array, values: Array) -> Array:
    """Solve with the transpose of as much of the factor as there are values."""
    padded = np.r_[values, np.zeros(len(factor) - len(values))]
    return np.asarray(solve_triangular(factor, padded, lower=True, trans="T", check_finite=False))[: len(values)]


def _nested_solutions(factor: Array, forward: Array) -> list[Array]:
    """A leading block of a Cholesky factor solves the problem for the leading rows, so coarser fits come free."""
    counts = [len(forward)]
    while counts[-1] >= 2 * FIRST_ROWS:
        counts.append(counts[-1] // 2)
    return [_back(factor, forward[:count]) for count in reversed(counts)]


def _increments(anchors: Array, duals: list[Array]) -> list[Term | LocalTerm]:
    earlier = [np.zeros(0), *duals[:-1]]
    return [
        Term(anchors[: len(dual)], dual - np.pad(last, (0, len(dual) - len(last))))
        for dual, last in zip(duals, earlier, strict=True)
    ]
