"""The histogram tree. numba is loaded when the first tree is fitted or predicts."""

from boostlab.learners.histogram.readiness import is_compiled, warm_up
from boostlab.learners.histogram.tree import HistogramTree

__all__ = ["HistogramTree", "is_compiled", "warm_up"]
