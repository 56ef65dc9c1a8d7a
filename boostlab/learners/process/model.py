"""Fitting the process to a table, as stages of a correction."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from boostlab.aliases import Array
from boostlab.learners.process.covariance import Covariance, Points, Views
from boostlab.learners.process.likelihood import Rows, likeliest
from boostlab.learners.process.posterior import LocalTerm, Posterior, Term
from boostlab.learners.trend import Trend, fit_trends

EXACT_ROWS = 6000  # its matrix takes 290 MB
TUNING_ROWS = 2400
MOST_TRENDS, MOST_BENDS = 8, 2
WILD = 20  # a residual this many times the 90th percentile is cut to that size


class Inputs:
    """The chosen columns, and each target's linear trend in all the columns.

    The trends give the kernels a few oblique directions, and let one target borrow what another has found.
    In a very wide table a trend would pass through every training row and be trusted too far. There it keeps to the
    chosen columns and the principal `components`, among which the directions that bend the most are added.
    """

    def __init__(self, X: Array, Y: Array, weight: Array | None, columns: Array, components: Array | None) -> None:
        self.columns, Y = columns, Y[:, :MOST_TRENDS]
        if components is None:
            self.trends = fit_trends(X, Y, weight, least_penalty=1.0) if X.shape[1] > 1 else []
        else:
            directions = np.column_stack([np.arange(X.shape[1])[:, None] == columns, components])
            trends = fit_trends(X @ directions, Y, weight, least_penalty=1.0)
            self.trends = [Trend(directions @ each.coef_, each.intercept) for each in trends]
            self.trends += [Trend(components @ each, 0.0) for each in _bends(X @ components, Y)]
        self.training = self._table(X)
        self.views = Views(self.training.astype(float))

    def _table(self, X: Array) -> Array:
        return np.column_stack([X[:, self.columns], *(trend.predict(X) for trend in self.trends)]).astype(np.float32)

    def points(self, X: Array) -> Points:
        return self.views(self._table(X))

    def anchored(self, rows: Array) -> Points:
        return self.views(self.training[rows])


def _bends(Z: Array, Y: Array) -> Array:
    """The principal Hessian directions (Li, 1992) among uncorrelated columns of unit size, a row for each."""
    if not Z.shape[1]:
        return np.zeros((0, 0))
    Z = Z - Z.mean(axis=0)
    left = Y - Z @ np.linalg.lstsq(Z, Y, rcond=None)[0]
    hessians = np.vstack([(Z.T * each) @ Z for each in left.T])
    return np.asarray(np.linalg.svd(hessians, full_matrices=False)[2][:MOST_BENDS])


@dataclass(frozen=True)
class ProcessStage:
    """One term of a process's mean. With no term, it is the deviation of the noise."""

    inputs: Inputs
    covariance: Covariance
    unit: float
    term: Term | LocalTerm | None = None
    offset: float = 0.0

    def predict(self, X: Array) -> Array:
        points, covariance = self.inputs.points(X), self.covariance
        if self.term is None:
            return self.unit * covariance.size(points) * covariance.noise_size(points)
        return self.offset + self.unit * covariance.size(points) * self.term.at(
            points, covariance, self.inputs.anchored
        )


def fit_processes(
    X: Array,
    Y: Array,
    weight: Array | None,
    *,
    columns: Array,
    components: Array | None,
    groups: Array | None,
    robust: bool,
    effort: float,
    held_out: float,
    seed: int,
    pulse: Callable[[], None],
) -> Iterator[tuple[list[ProcessStage], ProcessStage, float]]:
    """For each column of Y, the stages of its process's mean, the deviation of its noise, and its `narrowing`.

    If `robust`, outliers are discounted. `effort`, up to 1, scales the work on a large table.
    """
    rng, clipped = np.random.default_rng(seed), winsorise(Y) if robust else Y
    centres = np.average(clipped, axis=0, weights=weight)
    units = np.sqrt(np.average((clipped - centres) ** 2, axis=0, weights=weight))
    standard = (clipped - centres) / np.where(units > 0, units, 1.0)
    inputs = Inputs(X, standard, weight, columns, components)
    rows = Rows(inputs.views(inputs.training), np.ones(len(X)) if weight is None else weight, groups)
    covariances = likeliest(rows, standard, round(TUNING_ROWS * effort), rng, pulse)
    order = rng.permutation(len(X)).astype(np.int32)
    for j, covariance in enumerate(covariances):
        posterior = Posterior(rows, standard[:, j], covariance, pulse, robust)
        terms = _solve(posterior, order, effort)
        offsets = [centres[j], *[0.0] * (len(terms) - 1)]
        stages = [ProcessStage(inputs, covariance, units[j], *each) for each in zip(terms, offsets, strict=True)]
        yield (
            stages,
            ProcessStage(inputs, covariance, units[j]),
            posterior.narrowing(order, held_out) if held_out else 1.0,
        )


def _solve(posterior: Posterior, order: Array, effort: float) -> list[Term | LocalTerm]:
    if len(order) <= EXACT_ROWS * max(effort, 0.25) ** 0.25:
        return posterior.exact(order)
    # Cells shrink as the table grows, which holds the time nearly level until they limit their least size.
    size = int(np.clip(EXACT_ROWS**2 * effort / len(order), 200, 1000))
    return posterior.by_cells(order[:size], 2 * size)


def winsorise(Y: Array) -> Array:
    """Y, or each of its columns, with wild values cut down."""
    middle = np.median(Y, axis=0)
    limit = WILD * np.quantile(np.abs(Y - middle), 0.9, axis=0)
    limit = np.where(limit > 0, limit, np.inf)
    return np.clip(Y, middle - limit, middle + limit)
