"""Basis functions, and the feature and target transforms that names stand for."""

from boostlab.features.basis import ArraySlicer, PolynomialBasis, RadialFeatures, SigmoidalFeatures
from boostlab.features.targets import TARGET_TRANSFORMS
from boostlab.features.transforms import TRANSFORMS, ColumnBases, make_transform

__all__ = [
    "TARGET_TRANSFORMS",
    "TRANSFORMS",
    "ArraySlicer",
    "ColumnBases",
    "PolynomialBasis",
    "RadialFeatures",
    "SigmoidalFeatures",
    "make_transform",
]
