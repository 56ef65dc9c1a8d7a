"""Bases, splits, the stage loop and the estimators over it."""
