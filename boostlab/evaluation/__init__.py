"""Judging a model: the verdict, tuning, intervals, bias and variance, and importances."""
