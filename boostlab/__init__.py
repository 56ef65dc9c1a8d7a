"""Base boosting."""
