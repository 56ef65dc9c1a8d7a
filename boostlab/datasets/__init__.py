"""Example data: real tables with their credit, and simulated curves for teaching."""

from boostlab.datasets.curves import CURVES, Curve
from boostlab.datasets.examples import EXAMPLES, Example, load_benchmark, load_example

__all__ = ["CURVES", "EXAMPLES", "Curve", "Example", "load_benchmark", "load_example"]
