"""The search for the terms that a formula lacks."""
