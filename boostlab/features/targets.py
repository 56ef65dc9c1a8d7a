"""Target transforms by name. Each takes and gives one column, and gives NaN outside its domain."""

from collections.abc import Callable
from typing import Self, TypeAlias

import numpy as np
from scipy import optimize, special, stats
from scipy.interpolate import make_interp_spline
from sklearn.base import BaseEstimator
from sklearn.preprocessing import FunctionTransformer

from boostlab.features.transforms import ALIASES
from boostlab.names import canonical

Function: TypeAlias = Callable[[np.ndarray], np.ndarray]
TargetTransform: TypeAlias = str | BaseEstimator | tuple[Function, Function]


class _Standardise(BaseEstimator):
    def fit(self, y: np.ndarray) -> Self:
        self.centre_, self.size_ = y.mean(), y.std() or np.abs(y).max() or 1.0
        return self

    def transform(self, y: np.ndarray) -> np.ndarray:
        return np.asarray((y - self.centre_) / self.size_)

    def inverse_transform(self, z: np.ndarray) -> np.ndarray:
        return np.asarray(z * self.size_ + self.centre_)


class _BoxCox(BaseEstimator):
    """Box-Cox of y over its geometric mean: the same family, but precise and free of y's units."""

    def fit(self, y: np.ndarray) -> Self:
        positive = y[y > 0]  # the caller names any other row
        self.size_ = stats.gmean(positive) if positive.size else 1.0
        self.power_ = _best_power(stats.boxcox_llf, positive / self.size_)
        return self

    def transform(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(special.boxcox(np.where(y > 0, y, np.nan) / self.size_, self.power_))

    def inverse_transform(self, z: np.ndarray) -> np.ndarray:
        return np.asarray(special.inv_boxcox(z, self.power_) * self.size_)


class _YeoJohnson(_Standardise):
    """Yeo-Johnson of standardised y, which frees it of y's units."""

    def fit(self, y: np.ndarray) -> Self:
        self.power_ = _best_power(stats.yeojohnson_llf, super().fit(y)._standard(y).ravel())
        return self

    def _standard(self, y: np.ndarray) -> np.ndarray:
        return super().transform(y)

    def transform(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(stats.yeojohnson(self._standard(y), self.power_))

    def inverse_transform(self, z: np.ndarray) -> np.ndarray:
        above, below = special.inv_boxcox1p(z, self.power_), -special.inv_boxcox1p(-z, 2 - self.power_)
        return super().inverse_transform(np.where(z >= 0, above, below))


def _best_power(log_likelihood: Callable[[float, np.ndarray], float], y: np.ndarray) -> float:
    if y.size < 2 or np.ptp(y) == 0:
        return 1.0
    # Powers beyond these flatten the data to rounding noise. Rounding keeps the choice the same in any units.
    found = optimize.minimize_scalar(lambda power: -log_likelihood(power, y), bounds=(-3, 5), method="bounded")
    return round(float(found.x), 4)


class _Quantiles(BaseEstimator):
    """Maps y's quantiles to a normal or uniform distribution's, and carries on in a straight line beyond them.

    scikit-learn's version clips, which would erase a base that lies outside y's training range.
    """

    def __init__(self, normal: bool = True) -> None:
        self.normal = normal

    def fit(self, y: np.ndarray) -> Self:
        count = min(y.size, 1000)
        levels = (np.arange(count) + 0.5) / count
        ranked = np.sort(y.ravel())[np.linspace(0, y.size - 1, count).round().astype(int)]
        values, tie = np.unique(ranked, return_inverse=True)
        levels = np.bincount(tie, levels) / np.bincount(tie)
        scores = stats.norm.ppf(levels) if self.normal else levels
        span, width = np.ptp(values) or abs(values[0]) or 1.0, np.ptp(scores) or 1.0
        self.values_ = np.r_[values[0] - span, values, values[-1] + span]
        self.scores_ = np.r_[scores[0] - width, scores, scores[-1] + width]
        return self

    def transform(self, y: np.ndarray) -> np.ndarray:
        return np.asarray(make_interp_spline(self.values_, self.scores_, k=1)(y))

    def inverse_transform(self, z: np.ndarray) -> np.ndarray:
        return np.asarray(make_interp_spline(self.scores_, self.values_, k=1)(z))


def _square(z: np.ndarray) -> np.ndarray:
    return np.asarray(np.square(np.maximum(z, 0)))  # squaring a negative value would turn the prediction back up


def _pair(function: Function, inverse: Function) -> FunctionTransformer:
    return FunctionTransformer(function, inverse, check_inverse=False)  # the caller checks every row


TARGET_TRANSFORMS = {
    "standardscaler": ("Standardise", _Standardise()),
    "log": ("Log", _pair(np.log, np.exp)),
    "log1p": ("Log(1 + y)", _pair(np.log1p, np.expm1)),
    "sqrt": ("Square root", _pair(np.sqrt, _square)),
    "boxcox": ("Box-Cox", _BoxCox()),
    "yeojohnson": ("Yeo-Johnson", _YeoJohnson()),
    "quantilenormal": ("Quantiles, normal", _Quantiles()),
    "quantileuniform": ("Quantiles, uniform", _Quantiles(normal=False)),
}


def target_transform_name(name: str) -> str:
    aliases = {spelling: meant for spelling, meant in ALIASES.items() if meant in TARGET_TRANSFORMS}
    return canonical("target transform", name, TARGET_TRANSFORMS, aliases | {"square_root": "sqrt"})


def make_target_transformer(spec: TargetTransform) -> BaseEstimator:
    """The transformer that a `target_transformer=` argument stands for. Clone it before fitting."""
    if isinstance(spec, str):
        return TARGET_TRANSFORMS[target_transform_name(spec)][1]
    if isinstance(spec, tuple | list) and len(spec) == 2 and all(map(callable, spec)):
        return _pair(*spec)
    if isinstance(spec, type) or not all(hasattr(spec, name) for name in ("fit", "transform", "inverse_transform")):
        raise ValueError(
            f"target_transformer must be a name, a transformer with an inverse, or (function, inverse), not {spec!r}."
        )
    return spec
