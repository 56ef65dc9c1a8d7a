"""Scenes of axes and marks, and the two painters that draw them. Nothing here knows of boosting."""
