"""The losses, and the line search along a stage."""
