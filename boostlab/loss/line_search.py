"""Choosing how far each stage steps."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize
from sklearn.base import BaseEstimator

from boostlab.aliases import Array
from boostlab.loss.base import Loss, Raw
from boostlab.loss.losses import LOSSES
from boostlab.names import canonical, unknown
from boostlab.options import check_number

OPT_METHODS = ("exact", "minimize", "basinhopping", "none")
SOLVERS = (
    *("Nelder-Mead", "Powell", "CG", "BFGS", "Newton-CG", "L-BFGS-B"),
    *("TNC", "COBYLA", "COBYQA", "SLSQP", "trust-constr"),
)
DEFAULT_SOLVER = "Nelder-Mead"  # some losses have kinks, which stall gradient methods


class LineSearch(BaseEstimator):
    """Finds each stage's coefficient c, which minimises ``mean(loss(y, F + c h)) + regularization * |c|``.

    Parameters
    ----------
    loss : name of a loss, or None
        None is the boosting loss.
    regularization : float
        The L1 penalty on c.
    opt_method : {"exact", "minimize", "basinhopping", "none"}
        "none" takes c = 1. The two in the middle are scipy's.
    init_guess, method, tol, options
        Passed to ``scipy.optimize.minimize``. The default method is Nelder-Mead.
    niter, T
        Passed to ``scipy.optimize.basinhopping``.

    Examples
    --------
    >>> from boostlab import BoostedRegressor
    >>> search = LineSearch(loss="lad", regularization=0.1)
    >>> model = BoostedRegressor("linear", line_search=search, n_stages=1, learning_rate=1.0)
    >>> model.fit([[0], [1], [2]], [0, 2, 4]).predict([[3]]).round(6)
    array([6.])
    """

    def __init__(
        self,
        loss: str | None = None,
        regularization: float = 0.0,
        opt_method: str = "exact",
        init_guess: ArrayLike = 1.0,
        method: str | None = None,
        tol: float | None = None,
        options: dict[str, Any] | None = None,
        niter: int | None = None,
        T: float | None = None,
    ) -> None:
        self.loss = loss
        self.regularization = regularization
        self.opt_method = opt_method
        self.init_guess = init_guess
        self.method = method
        self.tol = tol
        self.options = options
        self.niter = niter
        self.T = T

    def check(self) -> None:
        """Raise a ValueError that names the first bad setting."""
        if self.loss is not None and self.loss not in list(LOSSES):
            raise unknown("line search loss", self.loss, LOSSES)
        if self.opt_method not in OPT_METHODS:
            raise unknown("opt_method", self.opt_method, OPT_METHODS)
        check_number("regularization", self.regularization, at_least=0)
        if np.size(self.init_guess) != 1:
            raise ValueError(f"init_guess must be one number, not {self.init_guess!r}.")
        check_number("init_guess", np.ravel(self.init_guess).tolist()[0])
        if self.method is not None:
            canonical("method (a scipy solver that needs no Hessian)", self.method, SOLVERS)
        for name in ("tol", "niter", "T"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), whole=name == "niter", at_least=0)
        if not isinstance(self.options, dict | None):
            raise ValueError(f"options must be a dict of solver options, not {self.options!r}.")
        if self.options and self.opt_method in ("minimize", "basinhopping"):
            self._try_options()

    def _try_options(self) -> None:
        """scipy only warns of a misspelt option, and fails on a bad value with no word of where it came from."""
        trial = LineSearch(opt_method="minimize", method=self.method, options=self.options)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "Unknown solver options")
            try:
                trial.minimize(lambda c: float(c[0]) ** 2)
            except (TypeError, ValueError, Warning) as error:
                solver = self.method or DEFAULT_SOLVER
                raise ValueError(f"Solver options: {solver} cannot use options={self.options!r}. {error}.") from None

    def coefficient(
        self,
        loss: Loss,
        y: Array,
        raw: Raw,
        h: Array,
        weight: Array | None = None,
        seed: int = 0,
        unit: float = 1.0,
        slope: float = 1.0,
    ) -> float:
        """The coefficient for the learner's predictions `h`, where 1 in `h` is `unit` in `raw`.

        The loss is measured in ``unit * slope``, so that the penalty means the same whatever y's units are.
        """
        if self.opt_method == "none":
            return 1.0
        if self.opt_method == "exact":
            return loss.best_coefficient(y, raw, h, weight, self.regularization * slope) / unit
        mean_loss = loss.along(y, raw, h, weight, unit, slope)

        def objective(c: Array) -> float:
            return mean_loss(float(c[0])) + self.regularization * abs(float(c[0]))

        found = self.minimize(objective, seed)
        # A solver can stop short of the kink at 0, or wander off; standing still is always available.
        return found if objective(np.array([found])) < objective(np.zeros(1)) else 0.0

    def minimize(self, function: Callable[[Array], float], seed: int = 0) -> float:
        """Minimise a function of a one-element array with scipy."""
        start = np.ravel(self.init_guess).astype(float)
        method = canonical("method", self.method or DEFAULT_SOLVER, SOLVERS)
        local: dict[str, Any] = {"method": method, "tol": self.tol, "options": self.options}
        if method == "Newton-CG":  # the one solver that will not estimate its own gradient
            local["jac"] = lambda c: np.array([function(c + 1e-4) - function(c - 1e-4)]) / 2e-4
        if self.opt_method == "minimize":
            return float(optimize.minimize(function, start, **local).x[0])
        niter, temperature = 10 if self.niter is None else self.niter, 1.0 if self.T is None else self.T
        return float(optimize.basinhopping(function, start, niter, temperature, minimizer_kwargs=local, seed=seed).x[0])
