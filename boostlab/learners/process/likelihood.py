"""Choosing the covariance by its marginal likelihood."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import OptimizeResult, minimize

from boostlab.learners.process.cells import Cells
from boostlab.learners.process.covariance import CONSTANT, Array, Covariance, Points

BLOCK_ROWS = 300
SCOUTING_STEPS, STEPS = 25, 25
REACH = 7  # how many of the prior's deviations a parameter may move
JITTER = 1e-8  # of the signal's variance: keeps noise-free problems solvable
SHARING = 0.5  # how far a target's parameters may stray from the common ones, as a share of the prior's deviation


@dataclass(frozen=True)
class Rows:
    """Training rows. `groups` is None, or labels the rows that err together."""

    points: Points
    weight: Array
    groups: Array | None

    def take(self, rows: Array) -> "Rows":
        return Rows(self.points.take(rows), self.weight[rows], None if self.groups is None else self.groups[rows])

    def same_group(self) -> Array | None:
        return None if self.groups is None else self.groups[:, None] == self.groups

    def noise(self, covariance: Covariance) -> Array:
        return covariance.noise_size(self.points) ** 2 / self.weight


class _Block:
    """Nearby rows, whose likelihood is taken apart from the other blocks'."""

    def __init__(self, rows: Rows, positions: Array) -> None:
        self.rows, self.positions = rows.take(positions), positions
        values, ranks = self.rows.points
        columns = np.ascontiguousarray(ranks.T, dtype=np.float32)
        self.gaps = np.abs(columns[:, :, None] - columns[:, None, :]).reshape(len(columns), -1)
        self.products, self.same_group = values @ values.T, self.rows.same_group()

    def misfit(self, covariance: Covariance, Y: Array) -> tuple[float, Array]:
        """The negative log likelihood of the columns of Y, and its gradient."""
        points, n_targets = self.rows.points, Y.shape[1]
        size, noise = covariance.size(points), self.rows.noise(covariance)
        Y = Y[self.positions] / size[:, None]
        smooth, slope = covariance.smooth_part(points, points)
        rough = covariance.rough_part(points, points)
        total = smooth + rough + covariance.linear * self.products + CONSTANT
        if self.same_group is not None:
            total += covariance.group * self.same_group
        np.fill_diagonal(total, total.diagonal() * (1 + JITTER) + noise)
        factor = cholesky(total.T, lower=True, overwrite_a=True, check_finite=False)
        dual = cho_solve((factor, True), Y, check_finite=False)
        value = np.vdot(dual, Y) / 2 + n_targets * np.log(factor.diagonal() * size).sum()

        half = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        pull = np.ascontiguousarray(half + half.T)  # becomes the gradient in each entry of the matrix
        np.fill_diagonal(pull, half.diagonal())
        pull *= n_targets / 2
        pull -= (dual / 2) @ dual.T
        on_noise, on_smooth = pull.diagonal() * noise, np.vdot(pull, smooth)
        on_group = 0.0 if self.same_group is None else covariance.group * pull[self.same_group].sum()
        rough *= pull
        slope *= pull
        values = points.values
        on_distance = slope.sum(axis=1) @ values**2 - ((slope @ values) * values).sum(axis=0)
        variances = [on_smooth, rough.sum(), covariance.linear * np.vdot(pull, self.products), on_noise.sum(), on_group]
        by_column = [
            -5 / 3 * covariance.smooth_weights * on_distance,
            -covariance.rough_weights * (self.gaps @ rough.astype(np.float32).ravel()),
            (n_targets - (dual * Y).sum(axis=1)) @ points.ranks,
            2 * on_noise @ points.ranks,
        ]
        return float(value), Covariance.to_gradient(np.array(variances), np.array(by_column))


def likeliest(
    rows: Rows, Y: Array, most_rows: int, rng: np.random.Generator, pulse: Callable[[], None]
) -> list[Covariance]:
    """A covariance for each column of Y, judged on blocks of about `most_rows` rows in all.

    On a small table the targets first agree on common parameters, from which each then strays as its rows demand.
    """
    cells = Cells(rows.points.ranks, BLOCK_ROWS).split(rows.points.ranks, evenly=True)
    chosen = rng.permutation(len(cells))[: max(1, round(most_rows / len(cells[0])))]
    blocks = [_Block(rows, cells[i]) for i in chosen]
    prior = _Prior(*Covariance.prior(rows.points.ranks.shape[1]), pulse)
    if Y.shape[1] > 1 and len(cells) == 1:
        prior = _Prior(prior.search(blocks, Y), SHARING * prior.deviation, pulse)
        found = [prior.descend(blocks, y[:, None], prior.mean, STEPS).x for y in Y.T]
    else:
        found = [prior.search(blocks, y[:, None]) for y in Y.T]
    return list(map(Covariance.from_parameters, found))


@dataclass(frozen=True)
class _Prior:
    """A normal prior on the parameters, and the search for the most probable ones."""

    mean: Array
    deviation: Array
    pulse: Callable[[], None]

    def search(self, blocks: list[_Block], Y: Array) -> Array:
        """From an even start the rough part can win before the smooth part finds an interaction, so try both ways."""
        few = blocks[: max(2, len(blocks) // 3)]
        scouts = [self.descend(few, Y, start, SCOUTING_STEPS) for start in (self.mean, Covariance.smoother(self.mean))]
        return np.asarray(self.descend(blocks, Y, min(scouts, key=lambda scout: scout.fun).x, STEPS).x)

    def descend(self, blocks: list[_Block], Y: Array, start: Array, n_steps: int) -> OptimizeResult:
        scale = np.sqrt(sum(len(block.positions) for block in blocks) * Y.shape[1])  # keeps the first step short

        def misfit(parameters: Array) -> tuple[float, Array]:
            self.pulse()
            covariance, z = Covariance.from_parameters(parameters), (parameters - self.mean) / self.deviation
            values, gradients = zip(*(block.misfit(covariance, Y) for block in blocks), strict=True)
            return (sum(values) + z @ z / 2) / scale, (sum(gradients) + z / self.deviation) / scale

        bounds = self.mean[:, None] + np.outer(self.deviation, [-REACH, REACH])
        options = {"maxfun": n_steps, "maxiter": n_steps, "ftol": 1e-5}
        return minimize(misfit, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
