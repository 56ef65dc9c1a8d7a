"""The conformal method behind every `predict_interval`."""
