"""Feature transforms by name, and applying different ones to different columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomTreesEmbedding
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, QuantileTransformer, SplineTransformer, StandardScaler
from sklearn.utils.validation import check_is_fitted

from boostlab.aliases import ColumnName, Seed, TableLike
from boostlab.features.basis import PolynomialBasis, RadialFeatures, SigmoidalFeatures
from boostlab.features.columns import as_frame, check_cells
from boostlab.features.encoding import TableEncoder
from boostlab.features.evidence import Units
from boostlab.features.lineage import Feature, derive, names_out
from boostlab.names import canonical, unknown
from boostlab.options import Option, check_number
from boostlab.seeds import draw_seed, seeded_copy

Transform: TypeAlias = str | tuple[str, dict[str, int]] | BaseEstimator  # a name, perhaps with options
Transforms: TypeAlias = Transform | Mapping[ColumnName, Transform] | Sequence["Transforms"] | None


@dataclass(frozen=True)
class TransformEntry:
    label: str
    build: Callable[..., BaseEstimator]
    options: dict[str, Option] = field(default_factory=dict)


class _Quantiles(QuantileTransformer):
    """Uses no more quantiles than rows, without warning of it."""

    def fit(self, X: TableLike, y: TableLike | None = None) -> Self:
        self.n_quantiles: int = min(self.n_quantiles, np.shape(X)[0])
        return super().fit(X, y)


def _scaled(build: Callable[..., BaseEstimator], **fixed: bool) -> Callable[..., BaseEstimator]:
    return lambda **options: make_pipeline(StandardScaler(), build(**fixed, **options))


_CENTRES = {"n_centres": Option("Centres", 10, "How many bumps are spread over the data.", 1, 100)}
TRANSFORMS = {
    "standardscaler": TransformEntry("Standardise", StandardScaler),
    "boxcox": TransformEntry("Box-Cox", lambda: PowerTransformer("box-cox")),
    "yeojohnson": TransformEntry("Yeo-Johnson", lambda: PowerTransformer("yeo-johnson")),
    "quantileuniform": TransformEntry("Quantiles, uniform", lambda: _Quantiles(output_distribution="uniform")),
    "quantilenormal": TransformEntry("Quantiles, normal", lambda: _Quantiles(output_distribution="normal")),
    "polynomial": TransformEntry(
        "Polynomial basis",
        _scaled(PolynomialBasis, include_bias=False),
        {"degree": Option("Degree", 2, "The highest power, counting products of columns.", 1, 10)},
    ),
    "spline": TransformEntry(
        "Spline basis",
        _scaled(SplineTransformer),
        {"n_knots": Option("Knots", 6, "More knots let the curve bend more often.", 2, 40)},
    ),
    "radial": TransformEntry("Radial basis", _scaled(RadialFeatures), _CENTRES),
    "sigmoidal": TransformEntry("Sigmoidal basis", _scaled(SigmoidalFeatures), _CENTRES),
    "tree_embedding": TransformEntry(
        "Random-tree embedding",
        _scaled(RandomTreesEmbedding),
        {
            "n_estimators": Option("Random trees", 10, "Each tree adds one indicator for each of its leaves.", 1, 100),
            "max_depth": Option("Their depth", 3, "Deeper trees cut the space into smaller cells.", 1, 8),
        },
    ),
}
ALIASES = {
    **dict.fromkeys(("standard", "standardise", "standardize", "scale", "scaler"), "standardscaler"),
    "quantile": "quantilenormal",
    "poly": "polynomial",
    "rbf": "radial",
    "random_trees": "tree_embedding",
}


def transform_name(name: str) -> str:
    return canonical("transform", name, TRANSFORMS, ALIASES)


def bare_transform(name: str, **options: int) -> BaseEstimator:
    """The scikit-learn transformer behind a name. It takes numbers only."""
    entry = TRANSFORMS[transform_name(name)]
    for key, value in options.items():
        if key not in entry.options:
            raise unknown(f"option of the {name} transform", key, entry.options)
        check_number(key, value, whole=True, at_least=1)
    return entry.build(**{key: option.default for key, option in entry.options.items()} | options)


def make_transform(name: str, columns: list[ColumnName] | None = None, **options: int) -> "ColumnBases":
    """A named transform with options, on some columns or all. Text, dates and blanks are handled for it.

    >>> make_transform("polynomial", degree=3).fit_transform([[-1.0], [1.0]])
    array([[-1.,  1., -1.],
           [ 1.,  1.,  1.]])
    """
    bare_transform(name, **options)
    return ColumnBases([((transform_name(name), options), columns)])


class ColumnBases(TransformerMixin, BaseEstimator):
    """Applies each (transform, columns) pair to those number or date columns, and passes the others through.

    A transform is a name, a (name, options) pair or a transformer. Columns of None are all that no other pair names.
    """

    def __init__(self, pairs: list[tuple[Transform, list[ColumnName] | None]], random_state: Seed = None) -> None:
        self.pairs = pairs
        self.random_state = random_state

    def is_unsupervised(self) -> bool:
        return all(isinstance(spec, str | tuple) for spec, _ in self.pairs)

    def fit(self, X: TableLike, y: TableLike | None = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(
        self,
        X: TableLike,
        y: TableLike | None = None,
        sample_weight: np.ndarray | None = None,
        splitter: Units | None = None,
        curvature: np.ndarray | None = None,
    ) -> np.ndarray:
        """The arguments are those of `TableEncoder.fit_transform`."""
        frame = as_frame(X)
        self.encoder_ = TableEncoder(scale=False)
        values = self.encoder_.fit_transform(frame, y, sample_weight, splitter, curvature)
        named = [None if columns is None else self._positions(columns, frame) for _, columns in self.pairs]
        claimed = np.concatenate([np.zeros(0, dtype=int), *(each for each in named if each is not None)])
        unclaimed = np.setdiff1d(np.flatnonzero(self.encoder_.kinds_ == "number"), claimed)
        self.parts_, blocks = [], []
        for (spec, _), positions in zip(self.pairs, named, strict=True):
            positions = unclaimed if positions is None else positions
            if positions.size:
                transformer = self._build(spec)
                self._check_domain(transformer, values[:, positions], frame.columns[self.encoder_.source_[positions]])
                with config_context(transform_output="default"):  # pandas output would refuse a sparse block
                    blocks.append(transformer.fit_transform(values[:, positions], y))
                self.parts_.append((transformer, positions))
        self.widths_ = [block.shape[1] for block in blocks]
        used = {int(j) for _, positions in self.parts_ for j in positions}
        self.rest_ = [j for j in range(values.shape[1]) if j not in used]
        return self._joined(blocks, values)

    def transform(self, X: TableLike) -> np.ndarray:
        check_is_fitted(self)
        values = self.encoder_.transform(X)
        with config_context(transform_output="default"):
            blocks = [part.transform(values[:, positions]) for part, positions in self.parts_]
        return self._joined(blocks, values)

    def derive(self, inputs: Sequence[Feature]) -> list[Feature]:
        encoded = self.encoder_.derive(inputs)
        made = []
        for (part, positions), width in zip(self.parts_, self.widths_, strict=True):
            made += derive([part], [encoded[j] for j in positions], width)
        return made + [encoded[j] for j in self.rest_]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        check_is_fitted(self)
        return names_out(self, self.encoder_.names_in_ if input_features is None else input_features)

    def _joined(self, blocks: list[TableLike], values: np.ndarray) -> np.ndarray:
        check_cells(len(values), sum(self.widths_), "The transform", "Make it smaller, or use a tree without it.")
        return np.hstack([*(as_frame(block).to_numpy(dtype=float) for block in blocks), values[:, self.rest_]])

    def _positions(self, columns: list[ColumnName], frame: pd.DataFrame) -> np.ndarray:
        found = []
        for name in columns:
            if name not in frame.columns and name not in range(frame.shape[1]):
                raise unknown("column to transform", name, frame.columns)
            source = frame.columns.get_loc(name) if name in frame.columns else name
            outputs = np.flatnonzero(self.encoder_.source_ == source)
            kinds = self.encoder_.kinds_[outputs]
            if not {"number", "label"} & set(kinds):
                raise ValueError(f"The column {name!r} holds text, and a transform needs numbers.")
            found.extend(outputs[kinds == "number"])
        return np.array(found, dtype=int)

    def _build(self, spec: Transform) -> BaseEstimator:
        name, options = spec if isinstance(spec, tuple) else (spec, {})
        transformer = bare_transform(name, **options) if isinstance(name, str) else spec
        return seeded_copy(transformer, draw_seed(self.random_state))

    @staticmethod
    def _check_domain(transformer: BaseEstimator, values: np.ndarray, names: pd.Index) -> None:
        if getattr(transformer, "method", None) == "box-cox" and (values <= 0).any():
            name = names[np.flatnonzero((values <= 0).any(axis=0))[0]]
            raise ValueError(
                f"Box-Cox needs strictly positive values, but the column {name!r} has others. Use Yeo-Johnson."
            )


def make_transformers(spec: Transforms) -> list[BaseEstimator]:
    """The chain of transformers that a `transformer=` argument stands for."""
    if spec is None:
        return []
    if isinstance(spec, list | tuple):
        return [step for each in spec for step in make_transformers(each)]
    if isinstance(spec, str):
        return [make_transform(spec)]
    if isinstance(spec, dict):
        return [ColumnBases([(each, list(key) if isinstance(key, tuple) else [key]) for key, each in spec.items()])]
    if isinstance(spec, type) or not hasattr(spec, "fit_transform"):
        raise ValueError(f"transformer must be a name, a transformer, a dict or a list of them, not {spec!r}.")
    return [spec]
