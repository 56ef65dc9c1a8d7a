"""Start from the model you already trust, and watch boosting learn what it misses."""

from typing import TYPE_CHECKING

from boostlab.auto.tuning import BoostedRegressorCV
from boostlab.boosting.classifier import BoostedClassifier
from boostlab.boosting.make_pipeline import make_pipeline
from boostlab.boosting.pipeline import ModifiedPipeline
from boostlab.boosting.regressor import BoostedRegressor
from boostlab.boosting.splits import split_table
from boostlab.evaluation.bias_variance import bias_variance
from boostlab.evaluation.compare import compare
from boostlab.evaluation.importances import importances
from boostlab.evaluation.intervals import BandedModel
from boostlab.formula.model import Formula
from boostlab.learners.catalogue import Learner
from boostlab.learners.histogram import HistogramTree
from boostlab.loss.line_search import LineSearch
from boostlab.tables import read_table
from boostlab.terms.search import FormulaSearch

if TYPE_CHECKING:
    from boostlab.widgets.lab import Lab

__all__ = [
    "BandedModel",
    "BoostedClassifier",
    "BoostedRegressor",
    "BoostedRegressorCV",
    "Formula",
    "FormulaSearch",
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


def __getattr__(name: str) -> type["Lab"]:
    if name != "Lab":  # loaded on first use, so that a script or a pickled model pays nothing for the panel
        raise AttributeError(f"module 'boostlab' has no attribute {name!r}")
    from boostlab.widgets.lab import Lab

    return Lab
