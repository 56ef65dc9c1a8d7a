"""A typed formula as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Table
from boostlab.formula.expression import CONSTANTS, Expression, parse
from boostlab.inputs import as_table, as_targets, as_weights, require_finite
from boostlab.names import unknown
from boostlab.options import check_number

_NO_NAMES = "X is an array without names. If a scaler before the booster removed them, use transformer= instead."


class Formula(RegressorMixin, BaseEstimator):
    """Arithmetic on the columns of X, with optional constants fitted by least squares.

    Parameters
    ----------
    expression : str
        Such as ``"a * length^b"``. Names with spaces go in backticks. An array's columns are ``x0``, ``x1``, ...
    params : dict or None
        The constants to fit, with their starting values.

    Attributes
    ----------
    params_, stderr_ : dict
        The fitted constants and their standard errors. An error is infinite if the data cannot settle the constant.

    Examples
    --------
    >>> X = pd.DataFrame({"length": [1.0, 4.0, 9.0, 16.0]})
    >>> formula = Formula("a * length^b", params={"a": 1.0, "b": 1.0}).fit(X, [2.0, 4.0, 6.0, 8.0])
    >>> {name: round(value, 6) for name, value in formula.params_.items()}
    {'a': 2.0, 'b': 0.5}
    """

    def __init__(self, expression: str, params: dict[str, float] | None = None) -> None:
        self.expression = expression
        self.params = params

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = as_table(X)
        start = self._start()
        expression, columns = self._bind(X, start)
        self.params_: dict[str, float] = {}
        self.stderr_: dict[str, float] = {}
        if not start:
            return self
        target = as_targets(y, X)
        if target.shape[1] != 1:
            raise ValueError(f"A formula is fitted to one target, but y has {target.shape[1]}.")
        weight = as_weights(sample_weight, X)
        root_weight = np.ones(len(X)) if weight is None else np.sqrt(weight / weight.mean())
        # The solver's tolerances and difference steps are absolute, so it works on numbers of unit size.
        y_size = float(np.abs(target).mean()) or 1.0
        sizes = np.array([abs(value) or 1.0 for value in start.values()])

        def misfit(scaled: Array) -> Array:
            prediction = expression.evaluate(columns | dict(zip(start, scaled * sizes, strict=True)))
            return root_weight * (prediction - target[:, 0]) / y_size

        first = np.array(list(start.values())) / sizes
        require_finite(misfit(first), X, "The formula is blank or infinite", "Check its columns and starting values.")
        found, jacobian, left = _solve(misfit, first)
        errors = _standard_errors(jacobian, left, int(np.count_nonzero(root_weight)))
        self.params_ = dict(zip(start, (found * sizes).tolist(), strict=True))
        self.stderr_ = dict(zip(start, (errors * sizes).tolist(), strict=True))
        return self

    def predict(self, X: Any) -> Array:
        check_is_fitted(self)
        X = as_table(X)
        constants = getattr(self, "params_", {})
        expression, columns = self._bind(X, constants)
        values = np.array(np.broadcast_to(expression.evaluate(columns | constants), len(X)), dtype=float)
        require_finite(values, X, "The formula is blank (NaN) or infinite", "Check its columns there.")
        return values

    def summary(self) -> pd.DataFrame:
        """The fitted constants and their standard errors."""
        check_is_fitted(self, "params_")
        return pd.DataFrame({"value": self.params_, "standard error": self.stderr_})

    def check(self, X: Table) -> None:
        """Raise a ValueError unless every name in the formula is a constant or a column of numbers in X."""
        self._bind(X, self._start())

    def _start(self) -> dict[str, float]:
        if not isinstance(self.params, dict | None):
            raise ValueError(f"params must map names to starting values, like {{'a': 1.0}}, not {self.params!r}.")
        for name, value in (self.params or {}).items():
            check_number(f"The starting value of {name}", value)
        return {name: float(value) for name, value in (self.params or {}).items()}

    def _bind(self, X: Table, constants: dict[str, float]) -> tuple[Expression, dict[str, Any]]:
        if not isinstance(self.expression, str):
            raise ValueError(f"A formula is text, like 'a * x^2', not {self.expression!r}.")
        expression, positions = parse(self.expression), column_positions(X)
        for name in constants:
            if name in positions:
                raise ValueError(f"{name!r} is both a column and a constant to fit. Rename the constant.")
            if name not in expression.names:
                raise ValueError(f"The constant {name!r} is not in the formula {self.expression!r}.")
        values: dict[str, Any] = {}
        for name in expression.names:
            if name in positions:
                values[name] = _numbers(X, positions[name], name)
            elif name in CONSTANTS and name not in constants:
                values[name] = CONSTANTS[name]
            elif name not in constants:
                error = unknown("column", name, [*positions, *constants])
                raise error if isinstance(X, pd.DataFrame) else ValueError(f"{error} {_NO_NAMES}")
        return expression, values

    def __sklearn_is_fitted__(self) -> bool:
        return not self.params or hasattr(self, "params_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


def column_positions(X: Table) -> dict[str, int]:
    """Each column's position, by the name that a formula calls it."""
    labels = X.columns if isinstance(X, pd.DataFrame) else range(X.shape[1])
    return {label if isinstance(label, str) else f"x{label}": i for i, label in enumerate(labels)}


def _numbers(X: Table, position: int, name: str) -> Array:
    column = X.iloc[:, position] if isinstance(X, pd.DataFrame) else pd.Series(X[:, position])
    try:
        if column.dtype.kind not in "mM":
            return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    except (TypeError, ValueError):
        pass
    raise ValueError(f"The formula needs numbers, but the column {name!r} holds text or dates.")


def _solve(misfit: Any, start: Array) -> tuple[Array, Array, Array]:
    """The least-squares constants, with the Jacobian and the misfit there."""
    # A second pass, in units of the first one's answer, finds constants far smaller than their starting values.
    units, point = np.ones_like(start), start
    for _ in range(2):
        result = least_squares(
            lambda p, units=units: misfit(p * units), point / units, x_scale="jac", ftol=1e-12, xtol=1e-14, gtol=1e-14
        )
        point, jacobian = result.x * units, result.jac / units
        sensitivity = np.linalg.norm(jacobian, axis=0) / np.sqrt(len(jacobian))
        units = np.minimum(1 / np.where(sensitivity > 0, sensitivity, 1.0), np.maximum(np.abs(point), 1.0))
    if not result.success:
        raise ValueError("The formula's constants did not converge. Give starting values nearer the answer.")
    return point, jacobian, result.fun


def _standard_errors(jacobian: Array, misfit: Array, n_rows: int) -> Array:
    freedom = n_rows - jacobian.shape[1]
    if freedom <= 0:
        return np.full(jacobian.shape[1], np.inf)
    norms = np.linalg.norm(jacobian, axis=0)
    norms[norms == 0] = 1.0
    _, singular, directions = np.linalg.svd(jacobian / norms, full_matrices=False)
    settled = singular > 1e-7
    variance = ((directions[settled] / singular[settled, None]) ** 2).sum(axis=0) * (misfit @ misfit) / freedom
    return np.where((np.abs(directions[~settled]) > 1e-4).any(axis=0), np.inf, np.sqrt(variance) / norms)
