"""Basis functions."""

from collections.abc import Sequence
from types import EllipsisType
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.cluster import kmeans_plusplus
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from boostlab.aliases import Seed, Table, TableLike
from boostlab.features.columns import check_cells
from boostlab.features.lineage import Feature
from boostlab.options import check_number

MAX_POLYNOMIAL_FEATURES = 10_000
Selection: TypeAlias = ArrayLike | slice


class _AroundCentres(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    def __init__(
        self, mu: ArrayLike | None = None, s: float | None = None, n_centres: int = 10, random_state: Seed = 0
    ) -> None:
        self.mu = mu
        self.s = s
        self.n_centres = n_centres
        self.random_state = random_state

    def fit(self, X: TableLike, y: TableLike | None = None) -> Self:
        values = validate_data(self, X, dtype=float)
        if self.mu is None:
            self.mu_ = self._choose_centres(values)
            self.s_ = self._choose_width(values) if self.s is None else self.s
        else:
            self.mu_ = self._given_centres(values.shape[1])
            self.s_ = 1.0 if self.s is None else self.s
        check_number("The width s", self.s_, above=0)
        check_cells(len(values), len(self.mu_), type(self).__name__, "Use fewer centres.")
        self._n_features_out = len(self.mu_)
        return self

    def _distances(self, X: TableLike) -> np.ndarray:
        check_is_fitted(self)
        return np.asarray(cdist(validate_data(self, X, dtype=float, reset=False), self.mu_) / self.s_)

    def _given_centres(self, n_features: int) -> np.ndarray:
        centres = np.asarray(self.mu, dtype=float)
        if centres.ndim == 0:
            return np.full((1, n_features), centres)
        centres = centres.reshape(-1, 1) if centres.ndim == 1 and n_features == 1 else np.atleast_2d(centres)
        if centres.shape[1:] != (n_features,) or not np.isfinite(centres).all():
            raise ValueError(f"mu has shape {centres.shape}; it needs a row of {n_features} numbers for each centre.")
        return centres

    def _choose_centres(self, X: np.ndarray) -> np.ndarray:
        check_number("n_centres", self.n_centres, whole=True, at_least=1)
        if X.shape[1] == 1:
            return np.unique(np.linspace(X.min(), X.max(), self.n_centres))[:, None]
        rng = check_random_state(self.random_state)
        rows = np.unique(X if len(X) <= 10_000 else X[rng.choice(len(X), 10_000)], axis=0)
        return np.asarray(rows[kmeans_plusplus(rows - rows[0], min(self.n_centres, len(rows)), random_state=rng)[1]])

    def _choose_width(self, X: np.ndarray) -> float:
        """The typical gap between neighbouring centres, so that the bumps overlap."""
        if len(self.mu_) == 1:
            return float(np.linalg.norm(X.std(axis=0))) or 1.0
        return float(np.median(np.sort(cdist(self.mu_, self.mu_), axis=1)[:, 1]))


class RadialFeatures(_AroundCentres):
    """A Gaussian bump ``exp(-|x - mu|² / (2 s²))`` around each centre.

    Parameters
    ----------
    mu : array of shape (n_centres, n_features) or None
        The centres. None spreads `n_centres` of them over the data.
    s : float or None
        The width. None is 1 for given centres, and otherwise the gap between them.

    Examples
    --------
    >>> RadialFeatures(mu=[[0.0], [1.0]]).fit_transform([[0.0]]).round(2)
    array([[1.  , 0.61]])
    """

    def transform(self, X: TableLike) -> np.ndarray:
        return np.exp(-(self._distances(X) ** 2) / 2)


class SigmoidalFeatures(_AroundCentres):
    """The logistic function of ``|x - mu| / s`` for each centre. Its parameters are those of `RadialFeatures`.

    >>> SigmoidalFeatures(mu=[[0.0], [1.0]]).fit_transform([[0.0]]).round(2)
    array([[0.5 , 0.73]])
    """

    def transform(self, X: TableLike) -> np.ndarray:
        return np.asarray(expit(self._distances(X)))


class ArraySlicer(TransformerMixin, BaseEstimator):
    """Picks columns, by an index expression such as ``np.index_exp[:, [2, 5]]``, or by positions or names.

    >>> ArraySlicer(np.index_exp[:, [0, 2]]).fit_transform([[1, 2, 3]])
    array([[1, 3]])
    """

    def __init__(self, index_exp: Selection | tuple[slice | EllipsisType, Selection] | None = None) -> None:
        self.index_exp = index_exp

    def fit(self, X: TableLike, y: TableLike | None = None) -> Self:
        self._checked(X, reset=True)
        wanted = slice(None) if self.index_exp is None else self.index_exp
        if isinstance(wanted, tuple):
            keeps_rows = len(wanted) == 2 and (
                wanted[0] is ... or (isinstance(wanted[0], slice) and wanted[0] == np.s_[:])
            )
            if not keeps_rows:
                raise ValueError(
                    "ArraySlicer must keep every row, to stay matched with y: use np.index_exp[:, columns]."
                )
            wanted = wanted[1]
        positions = pd.Series(range(self.n_features_in_), index=self._names())
        try:
            by_name = np.asarray(wanted).dtype.kind == "U"
            self.positions_ = np.atleast_1d(positions[wanted] if by_name else positions.to_numpy()[wanted])
        except (IndexError, KeyError) as error:
            raise ValueError(
                f"ArraySlicer cannot pick {wanted!r} from {self.n_features_in_} columns: {error}"
            ) from None
        return self

    def transform(self, X: TableLike) -> np.ndarray:
        check_is_fitted(self)
        table = self._checked(X, reset=False)
        if not isinstance(table, pd.DataFrame):
            return table[:, self.positions_]
        return table.iloc[:, self.positions_].to_numpy()

    def derive(self, inputs: Sequence[Feature]) -> list[Feature]:
        return [inputs[j] for j in self.positions_]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        check_is_fitted(self)
        names = self._names() if input_features is None else np.asarray(input_features, dtype=object)
        if len(names) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to number of features ({self.n_features_in_}).")
        if not np.array_equal(names, getattr(self, "feature_names_in_", names)):
            raise ValueError("input_features is not equal to feature_names_in_")
        return np.asarray(names[self.positions_])

    def _names(self) -> np.ndarray:
        default = [f"x{i}" for i in range(self.n_features_in_)]
        return np.asarray(getattr(self, "feature_names_in_", default), dtype=object)

    def _checked(self, X: TableLike, reset: bool) -> Table:
        is_frame = isinstance(X, pd.DataFrame)
        return validate_data(self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class PolynomialBasis(PolynomialFeatures):
    """scikit-learn's `PolynomialFeatures`, which here refuses a degree that would exhaust memory.

    >>> PolynomialBasis(degree=2).fit_transform([[2.0, 3.0]])
    array([[1., 2., 3., 4., 6., 9.]])
    """

    def fit(self, X: TableLike, y: TableLike | None = None) -> Self:
        super().fit(X, y)
        what = f"A polynomial of degree {self.degree} on {self.n_features_in_} columns"
        advice = "Lower the degree, apply it to fewer columns, or use the spline basis or a tree."
        if self.n_output_features_ > MAX_POLYNOMIAL_FEATURES:
            raise ValueError(
                f"{what} has {self.n_output_features_:,} features; the limit is {MAX_POLYNOMIAL_FEATURES:,}. {advice}"
            )
        n_rows = X.shape[0] if isinstance(X, np.ndarray | pd.DataFrame) else 1
        check_cells(n_rows, self.n_output_features_, what, advice)
        return self
