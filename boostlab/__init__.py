"""Start from the model you already trust, and watch boosting learn what it misses."""

from typing import TYPE_CHECKING, Any

from boostlab.core.formula import Formula
from boostlab.core.line_search import LineSearch
from boostlab.core.make_pipeline import make_pipeline
from boostlab.core.pipeline import ModifiedPipeline
from boostlab.core.regressor import BoostedRegressor
from boostlab.core.splits import split_table
from boostlab.evaluation.bias_variance import bias_variance
from boostlab.evaluation.compare import compare
from boostlab.evaluation.importances import importances
from boostlab.evaluation.tuning import BoostedRegressorCV
from boostlab.learners.catalogue import Learner
from boostlab.learners.histogram import HistogramTree
from boostlab.tables import read_table

if TYPE_CHECKING:
    from boostlab.widgets.lab import Lab

__all__ = [
    "BoostedRegressor",
    "BoostedRegressorCV",
    "Formula",
    "HistogramTree",
    "Lab",
    "Learner",
    "LineSearch",
    "ModifiedPipeline",
    "bias_variance",
    "compare",
    "importances",
    "make_pipeline",
    "read_table",
    "split_table",
]


def __getattr__(name: str) -> Any:
    if name != "Lab":  # loaded on first use, so that a script or a pickled model pays nothing for the panel
        raise AttributeError(f"module 'boostlab' has no attribute {name!r}")
    from boostlab.widgets.lab import Lab

    return Lab
