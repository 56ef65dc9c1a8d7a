"""Compiling ahead of the first fit."""

import importlib
import sys

KERNELS = tuple(f"{__package__}.{name}" for name in ("bins", "growth", "leaves", "sums", "routing"))


def is_compiled() -> bool:
    """False if the first fit will have to compile the kernels, which takes some seconds.

    It compiles and loads nothing, though it may import numba to find its cache.

    >>> warm_up()
    >>> is_compiled()
    True
    """
    missing = [name for name in KERNELS if not _is_loaded(name)]
    if not missing:
        return True
    from boostlab.learners.histogram.compiler import is_cached

    return all(map(is_cached, missing))


def warm_up() -> None:
    """Compile every kernel that any fit or prediction needs, or load it from the cache.

    >>> warm_up()
    """
    for name in KERNELS:
        importlib.import_module(name)


def _is_loaded(name: str) -> bool:
    """A module joins its package only when its import has ended; another thread may still be compiling it."""
    package, _, module = name.rpartition(".")
    return hasattr(sys.modules[package], module)
