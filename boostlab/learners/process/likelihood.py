"""Choosing the covariance by its marginal likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.optimize import OptimizeResult, minimize

from boostlab.aliases import Array
from boostlab.learners.process.cells import Cells
from boostlab.learners.process.covariance import CONSTANT, Covariance, Points

BLOCK_ROWS = 300
STEPS = 20  # in each round
SCOUT, ROUNDS = 0.25, (0.4, 1.0)  # the share of the rows that each round of the search sees
BOUND = 7  # how many of the prior's deviations a parameter may move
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
        sensitivity = np.ascontiguousarray(half + half.T)  # becomes the gradient in each entry of the matrix
        np.fill_diagonal(sensitivity, half.diagonal())
        sensitivity *= n_targets / 2
        sensitivity -= (dual / 2) @ dual.T
        on_noise, on_smooth = sensitivity.diagonal() * noise, np.vdot(sensitivity, smooth)
        on_group = 0.0 if self.same_group is None else covariance.group * sensitivity[self.same_group].sum()
        rough *= sensitivity
        slope *= sensitivity
        values = points.values
        on_distance = slope.sum(axis=1) @ values**2 - ((slope @ values) * values).sum(axis=0)
        variances = [
            on_smooth,
            rough.sum(),
            covariance.linear * np.vdot(sensitivity, self.products),
            on_noise.sum(),
            on_group,
        ]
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
    search = _Search(rows, most_rows, *Covariance.prior(rows.points.ranks.shape[1]), rng, pulse)
    if Y.shape[1] > 1 and len(Y) <= BLOCK_ROWS:
        search = replace(search, mean=search.best(Y), deviation=SHARING * search.deviation)
        blocks = search.blocks(search.mean, 1.0)
        found = [search.descend(blocks, y[:, None], search.mean).x for y in Y.T]
    else:
        found = [search.best(y[:, None]) for y in Y.T]
    return list(map(Covariance.from_parameters, found))


@dataclass(frozen=True)
class _Search:
    """The search for the most probable parameters, under a normal prior."""

    rows: Rows
    most_rows: int
    mean: Array
    deviation: Array
    rng: np.random.Generator
    pulse: Callable[[], None]

    def best(self, Y: Array) -> Array:
        # From an even start the rough part can win before the smooth part finds an interaction, so try both ways.
        few = self.blocks(self.mean, SCOUT)
        scouts = [self.descend(few, Y, start) for start in (self.mean, Covariance.smoother(self.mean))]
        parameters = min(scouts, key=lambda scout: scout.fun).x
        for share in ROUNDS:
            parameters = self.descend(self.blocks(parameters, share), Y, parameters).x
        return np.asarray(parameters)

    def blocks(self, parameters: Array, share: float) -> list[_Block]:
        """Some blocks of rows that are alike under these parameters: only neighbours reveal the finest detail."""
        nearness = Covariance.from_parameters(parameters).nearness(self.rows.points)
        cells = Cells(nearness, BLOCK_ROWS).split(nearness, evenly=True)
        count = max(1, round(share * self.most_rows / len(cells[0])))
        return [_Block(self.rows, cells[i]) for i in self.rng.permutation(len(cells))[:count]]

    def descend(self, blocks: list[_Block], Y: Array, start: Array) -> OptimizeResult:
        scale = np.sqrt(sum(len(block.positions) for block in blocks) * Y.shape[1])  # keeps the first step short

        def misfit(parameters: Array) -> tuple[float, Array]:
            self.pulse()
            covariance, z = Covariance.from_parameters(parameters), (parameters - self.mean) / self.deviation
            values, gradients = zip(*(block.misfit(covariance, Y) for block in blocks), strict=True)
            return (sum(values) + z @ z / 2) / scale, (sum(gradients) + z / self.deviation) / scale

        bounds = self.mean[:, None] + np.outer(self.deviation, [-BOUND, BOUND])
        options = {"maxfun": STEPS, "maxiter": STEPS, "ftol": 1e-5}
        return minimize(misfit, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
