"""Compiling ahead of the first fit."""

import importlib
import sys

FIRST_FIT = ("bins", "team", "sweep", "growth", "leaves", "routing")
# Each of these takes a second or less to compile.
ON_DEMAND = ("centres", "shifts", "totals", "helper", "sums", "monotone", "shapley")


def is_compiled() -> bool:
    """False if the first fit will have to compile the kernels, which takes some seconds.

    It compiles and loads nothing, though it may import numba to find its cache.

    >>> warm_up()
    >>> is_compiled()
    True
    """
    # A module joins its package only when its import has ended; another thread may still be compiling it.
    missing = [name for name in FIRST_FIT if name not in vars(sys.modules[__package__])]
    if not missing:
        return True
    from boostlab.learners.histogram.compiler import is_cached

    return all(map(is_cached, missing))


def warm_up() -> None:
    """Compile every kernel that any fit, prediction or explanation needs, or load it from the cache.

    >>> warm_up()
    """
    for name in FIRST_FIT + ON_DEMAND:
        importlib.import_module(f"{__package__}.{name}")
