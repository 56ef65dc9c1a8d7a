"""A typed formula as a scikit-learn regressor."""

from collections.abc import Collection, Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import Array, Table, TableLike
from boostlab.formula.columns import column_positions, read_columns
from boostlab.formula.curve import Constants, Curve
from boostlab.formula.expression import CONSTANTS, Expression, parse
from boostlab.formula.failures import require_success
from boostlab.formula.objective import Objective, fit_constants
from boostlab.formula.rows import checked_objective, take_rows
from boostlab.formula.uncertainty import uncertainty
from boostlab.inputs import as_table, require_finite
from boostlab.loss.base import Loss
from boostlab.loss.losses import make_loss
from boostlab.names import unknown
from boostlab.options import check_number


class Formula(RegressorMixin, BaseEstimator):
    """Arithmetic on the columns of X, with constants to fit.

    Parameters
    ----------
    expression : str
        Such as ``"a * length^b"``. Names with spaces go in backticks. An array's columns are ``x0``, ``x1``, ...
    params : list, dict or None
        The constants to fit. A dict gives their starts, or None for no start. The best fit is sought in any case, and
        the starts choose among fits that are equally good.
    bounds : dict or None
        ``(low, high)`` for some constants, with None for no limit.
    absolute_weights : bool
        Read ``sample_weight`` as 1 / sigma², which brings error bars to a formula that a booster fits.

    Attributes
    ----------
    params_, stderr_ : dict
        The fitted constants and their standard errors. An error is infinite if the data cannot settle the constant.
    covariance_ : DataFrame
        In the order of `params`.
    chi2_, dof_ : float, int
        The weighted sum of squared residuals (Pearson's, under a loss with a link), and its degrees of freedom.
    cautions_ : list of str
        Says which constants sit on a bound or cannot be told apart, and whether χ² is too large for the error bars.

    Examples
    --------
    >>> X = pd.DataFrame({"length": [1.0, 4.0, 9.0, 16.0]})
    >>> formula = Formula("a * length^b", ["a", "b"]).fit(X, [2.0, 4.0, 6.0, 8.0])
    >>> {name: round(value, 6) for name, value in formula.params_.items()}
    {'a': 2.0, 'b': 0.5}
    """

    def __init__(
        self,
        expression: str,
        params: Mapping[str, float | None] | Sequence[str] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        absolute_weights: bool = False,
    ) -> None:
        self.expression = expression
        self.params = params
        self.bounds = bounds
        self.absolute_weights = absolute_weights

    def fit(
        self,
        X: TableLike,
        y: TableLike,
        sample_weight: TableLike | None = None,
        sigma: TableLike | None = None,
        *,
        loss: str | Loss = "ls",
        exposure: TableLike | None = None,
    ) -> Self:
        """Fit the constants. `sigma` holds absolute error bars. With `exposure`, the formula is a rate."""
        X = as_table(X)
        self.check(X)
        if not self.starts() and (y is None or np.shape(y)[1:] > (1,)):  # nothing to fit, and no one y to judge it by
            self.params_: dict[str, float] = {}
            self.stderr_: dict[str, float] = {}
            return self
        loss = loss if isinstance(loss, Loss) else make_loss(loss)
        objective, rows = checked_objective(X, y, loss, sample_weight, sigma, exposure)
        X = take_rows(X, rows)
        with np.errstate(all="ignore"):
            curve = self.curve(X, objective)
            values = np.array(list(self.starts().values()))
            if len(values):
                point = fit_constants(curve, objective, values)
                require_success(curve, objective, point, X)
                values = point.values
            return self.set_fit(curve, objective, values, sigma is not None)

    def predict(self, X: TableLike) -> Array:
        check_is_fitted(self)
        X = as_table(X)
        constants = self.params_ if self.starts() else {}
        expression = self._parse(constants)
        values = expression.evaluate(read_columns(expression, X, constants) | constants)
        values = np.array(np.broadcast_to(values, len(X)), dtype=float)
        require_finite(values, X, "The formula is blank (NaN) or infinite", "Check its columns there.")
        return values

    def summary(self) -> pd.DataFrame:
        """The fitted constants and their standard errors, and a column of notes if any constant needs one."""
        check_is_fitted(self, "params_")
        table = pd.DataFrame({"value": self.params_, "standard error": self.stderr_})
        return (
            table.assign(note=[self.notes_.get(name, "") for name in table.index])
            if len(table) and self.notes_
            else table
        )

    def check(self, X: Table) -> None:
        """Raise a ValueError unless every name in the formula is a constant or a column of numbers in X."""
        starts = self.starts()
        read_columns(self._parse(starts), X, starts)
        self._bounds(starts)

    def new_names(self, X: Table) -> list[str]:
        """The names that are neither columns nor constants yet, and so could be fitted."""
        known = {*column_positions(X), *CONSTANTS, *self.starts()}
        return [name for name in self._parse(()).names if name not in known]

    def starts(self) -> dict[str, float]:
        """Each constant's start, which is blank (NaN) where none is given."""
        params = {} if self.params is None else self.params
        if isinstance(params, list | tuple) and all(isinstance(name, str) for name in params):
            params = dict.fromkeys(params)
        if not isinstance(params, Mapping):
            raise ValueError(f"params must list names, like ['a'], or give starts, like {{'a': 1.0}}, not {params!r}.")
        for name, value in params.items():
            check_number(f"The starting value of {name}", 0 if value is None else value)
        return {name: np.nan if value is None else float(value) for name, value in params.items()}

    def curve(self, X: Table, objective: Objective) -> Curve:
        """The least-squares problem from which a fit under `objective` starts."""
        starts = self.starts()
        expression = self._parse(starts)
        constants = Constants.of(expression.root, list(starts), self._bounds(starts))
        columns = read_columns(expression, X, starts)
        return Curve(expression.root, constants, columns, objective.y / objective.exposure, objective.root_weight())

    def set_fit(self, curve: Curve, objective: Objective, values: Array, has_sigma: bool = False) -> Self:
        """Take `values` as the fitted constants, and work out their errors."""
        names = list(curve.constants.names)
        found = uncertainty(curve, objective, values, has_sigma or self.absolute_weights)
        self.params_ = dict(zip(names, values.tolist(), strict=True))
        self.stderr_ = dict(zip(names, np.sqrt(np.diag(found.covariance)).tolist(), strict=True))
        labels = pd.Index(names)
        self.covariance_ = pd.DataFrame(found.covariance, labels, labels)
        self.chi2_, self.dof_, self.notes_, self.cautions_ = found.chi2, found.dof, found.notes, found.cautions
        return self

    def _parse(self, constants: Collection[str]) -> Expression:
        if not isinstance(self.expression, str):
            raise ValueError(f"A formula is text, like 'a * x^2', not {self.expression!r}.")
        expression = parse(self.expression)
        for name in constants:
            if name not in expression.names:
                raise ValueError(f"The constant {name!r} is not in the formula {self.expression!r}.")
        return expression

    def _bounds(self, starts: dict[str, float]) -> dict[str, tuple[float, float]]:
        if not isinstance(self.bounds, Mapping | None):
            raise ValueError(f"bounds must map names to (low, high), like {{'a': (0, None)}}, not {self.bounds!r}.")
        for name in self.bounds or {}:
            if name not in starts:
                raise unknown("constant in bounds", name, starts)
        return {name: _checked_bounds(name, pair, starts[name]) for name, pair in (self.bounds or {}).items()}

    def __sklearn_is_fitted__(self) -> bool:
        return not self.params or "params_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags


def _checked_bounds(name: str, pair: tuple[float | None, float | None], start: float) -> tuple[float, float]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise ValueError(f"The bounds of {name} must be (low, high), with None for no limit, not {pair!r}.")
    low, high = -np.inf if pair[0] is None else pair[0], np.inf if pair[1] is None else pair[1]
    if low != -np.inf:
        check_number(f"The lower bound of {name}", low)
    if high != np.inf:
        check_number(f"The upper bound of {name}", high, above=low)
    if start < low or start > high:
        raise ValueError(f"The start of {name}, {start:g}, lies outside its bounds {pair!r}. Change one of them.")
    return float(low), float(high)
