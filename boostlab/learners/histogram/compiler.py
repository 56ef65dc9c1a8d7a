"""How kernels are compiled and cached."""

import contextlib
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import llvmlite.binding as llvm
import numba
import numpy as np

_njit: Any = numba.njit  # its annotations leave out some of its options

# Kernels allocate nothing, so they need no reference counts, which are slow to compile.
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
SOURCES = (
    "compiler",
    "layout",
    "intrinsics",
    "rows",
    "splits",
    "growth",
    "bins",
    "roots",
    "selection",
    "leaves",
    "sums",
    "routing",
)
_CONFIG: Any = numba.config
PROCESSOR = _CONFIG.CPU_NAME or llvm.get_host_cpu_name()
FEATURES = llvm.get_host_cpu_features().flatten() if _CONFIG.CPU_FEATURES is None else _CONFIG.CPU_FEATURES


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


FINGERPRINT = _digest(
    b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in SOURCES) + numba.__version__.encode()
)


def array(dtype: Any, ndim: int = 1, *, written: bool = False, layout: Literal["C", "A"] = "C") -> Any:
    """The type of an argument. Layout "A" takes any strides, so that one compilation serves every table."""
    item = numba.from_dtype(np.dtype(dtype))
    return numba.types.Array(item, ndim, layout, readonly=not written, aligned=layout != "A")


FLOATS = array("f8", written=True)


def kernel(*arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile now, for calls from Python with these types, or load the result from disk."""

    def compile_(function: Callable[..., Any]) -> Any:
        # numba notices edits to the kernel's own file only, not to the files of the functions that it calls.
        function.__qualname__ += f"_{FINGERPRINT}"
        folder = _cache_folder()
        compiled = _njit(arguments, cache=folder is not None, **OPTIONS)(function)
        if folder is not None and compiled.stats.cache_misses:
            with contextlib.suppress(OSError):
                _receipt(folder, function.__module__).touch()
        return compiled

    return compile_


def part(function: Callable[..., Any]) -> Any:
    """Compile as a part of the kernels that call it."""
    return _njit(no_cpython_wrapper=True, **OPTIONS)(function)


def inlined_part(function: Callable[..., Any]) -> Any:
    """A part with one caller and large callees, which would else be optimised once more for it."""
    return _njit(inline="always")(function)


def summing_part(function: Callable[..., Any]) -> Any:
    """A part whose sums may be reordered, and so vectorised. The order is the same in every run."""
    return _njit(no_cpython_wrapper=True, fastmath={"reassoc", "nsz"}, **OPTIONS)(function)


def is_cached(module: str) -> bool:
    """Whether importing this module of kernels will find them on disk."""
    folder = _cache_folder()
    return folder is not None and _receipt(folder, module).exists()


def _cache_folder() -> Path | None:
    """Where numba keeps this package's kernels: beside them, or else in the user's cache folder."""
    try:
        return Path(_njit(cache=True)(_digest).stats.cache_path)
    except RuntimeError:  # neither can be written
        return None


def _receipt(folder: Path, module: str) -> Path:
    """An empty file, named after everything on which numba's cached code depends."""
    name = module.rpartition(".")[2]
    changed = Path(__file__).with_name(f"{name}.py").stat().st_mtime
    key = FINGERPRINT, changed, sys.version_info[:2], PROCESSOR, FEATURES
    return folder / f"{name}.{_digest(repr(key).encode())}.compiled"
