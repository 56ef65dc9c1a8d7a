"""Start from the model you already trust, and watch boosting learn what it misses."""

from boostlab.core.formula import Formula
from boostlab.core.line_search import LineSearch
from boostlab.core.make_pipeline import make_pipeline
from boostlab.core.pipeline import ModifiedPipeline
from boostlab.core.regressor import BoostedRegressor
from boostlab.evaluation.compare import compare
from boostlab.evaluation.tuning import BoostedRegressorCV
from boostlab.learners.catalogue import Learner
from boostlab.learners.histogram import HistogramTree
from boostlab.tables import read_table

__all__ = [
    "BoostedRegressor",
    "BoostedRegressorCV",
    "Formula",
    "HistogramTree",
    "Learner",
    "LineSearch",
    "ModifiedPipeline",
    "compare",
    "make_pipeline",
    "read_table",
]
