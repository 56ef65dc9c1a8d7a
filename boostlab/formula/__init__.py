"""Formulas: the parser, and fitting their constants."""
