"""Simulated one-dimensional curves, for which the truth is known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from boostlab.formula.expression import parse
from boostlab.names import canonical
from boostlab.options import check_number

MAX_SAMPLES = 5_000_000


@dataclass(frozen=True)
class Shape:
    title: str
    low: float
    high: float
    known: str  # the part of the truth that the base has
    missed: str  # the part that it lacks
    noise: float


CURVES = {
    "wave": Shape("A wave on a slope", 0, 10, "0.5 * x", "sin(1.5 * x)", 0.25),
    "two_bumps": Shape("Two bumps", -5, 5, "exp(-x^2)", "1.5 * exp(-(x - 2)^2)", 0.1),
    "step": Shape("A hidden step", 0, 10, "sqrt(x)", "1.2 * (x > 6)", 0.15),
    "drag": Shape("A fall with drag", 0, 3, "4.9 * x^2", "20 * log(cosh(0.7 * x)) - 4.9 * x^2", 0.5),
}


@dataclass(frozen=True)
class Curve:
    """A source of simulated rows.

    Parameters
    ----------
    name : {"wave", "two_bumps", "step", "drag"}
    n_samples : int
    noise : float or None
        The standard deviation of the noise. None is the curve's own.
    outliers : float
        The share of rows thrown far off the curve.
    base_error : float
        How wrong the base is: 0 is the truth, and 1 lacks one term of it.

    Examples
    --------
    >>> Curve("wave", n_samples=50).sample(seed=0).shape
    (50, 2)
    """

    name: str = "wave"
    n_samples: int = 200
    noise: float | None = None
    outliers: float = 0.0
    base_error: float = 1.0

    def __post_init__(self) -> None:
        canonical("curve", self.name, CURVES)
        check_number("n_samples", self.n_samples, whole=True, at_least=2, at_most=MAX_SAMPLES)
        check_number("noise", self.sigma, at_least=0)
        check_number("outliers", self.outliers, at_least=0, at_most=1)
        check_number("base_error", self.base_error)

    @property
    def shape(self) -> Shape:
        return CURVES[canonical("curve", self.name, CURVES)]

    @property
    def sigma(self) -> float:
        return self.shape.noise if self.noise is None else self.noise

    @property
    def base(self) -> str:
        """The base, as a formula."""
        kept = 1 - self.base_error
        if not kept:
            return self.shape.known
        return f"{self.shape.known} {'+' if kept > 0 else '-'} {abs(kept):.10g} * ({self.shape.missed})"

    @property
    def noise_variance(self) -> float:
        return self.sigma**2 + self.outliers * self._throw**2 * 13 / 12  # 13/12 is the mean square of U(0.5, 1.5)

    @property
    def _throw(self) -> float:
        return float(np.ptp(self.truth(np.linspace(self.shape.low, self.shape.high, 101))))

    def truth(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(parse(f"{self.shape.known} + {self.shape.missed}").evaluate({"x": x}))

    def sample(self, seed: int = 0) -> pd.DataFrame:
        """Columns x and y. The same seed keeps the same x and noise while the other settings change."""
        positions, errors = np.random.default_rng(seed).spawn(2)
        x = positions.uniform(self.shape.low, self.shape.high, self.n_samples)
        return pd.DataFrame({"x": x, "y": self.truth(x) + self.draw_noise(x.shape, errors)})

    def draw_noise(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        noise, which, side, size = rng.spawn(4)
        thrown = (which.random(shape) < self.outliers) * side.choice([-1, 1], shape) * size.uniform(0.5, 1.5, shape)
        return np.asarray(self.sigma * noise.standard_normal(shape) + self._throw * thrown)
