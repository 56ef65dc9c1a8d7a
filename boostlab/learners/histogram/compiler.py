"""How kernels are compiled and cached. Only this file, `pipelines` and `intrinsics` use numba's less stable names."""

import contextlib
import gc
import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, ParamSpec, TypeVar

import llvmlite.binding as llvm
import numba
import numpy as np
from numpy.typing import DTypeLike

from boostlab.learners.histogram.layout import JOB, Job
from boostlab.learners.histogram.pipelines import KernelCompiler, PartCompiler, SmallPartCompiler

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

OPTIONS = {"error_model": "numpy", "no_rewrites": True}
# Kernels allocate nothing, so they need no reference counts, which are slow to compile.
JIT_OPTIONS = OPTIONS | {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False}
# The files whose code or constants are compiled into the kernels of other files.
SHARED_SOURCES = (
    "compiler",
    "pipelines",
    "layout",
    "intrinsics",
    "rows",
    "splits",
    "roots",
    "selection",
    "team",
    "grouping",
)

_SETTINGS = vars(numba.config)  # made at run time, from the environment
PROCESSOR = _SETTINGS["CPU_NAME"] or llvm.get_host_cpu_name()
FEATURES = llvm.get_host_cpu_features().flatten() if _SETTINGS["CPU_FEATURES"] is None else _SETTINGS["CPU_FEATURES"]
_TASKS: list[object] = []  # their code lives only as long as they do
_COMPILING = threading.RLock()


def _digest(*pieces: bytes) -> str:
    return hashlib.sha256(b"".join(pieces)).hexdigest()[:12]


def _source(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.py")


_FINGERPRINT = _digest(
    *(_source(name).read_bytes() for name in SHARED_SOURCES),
    repr((numba.__version__, sys.version_info[:2], PROCESSOR, FEATURES)).encode(),
)


def array(
    dtype: DTypeLike, ndim: int = 1, *, written: bool = False, layout: Literal["C", "A"] = "C"
) -> numba.types.Array:
    """The type of an argument. Layout "A" takes any strides, so that one compilation serves every table."""
    item = numba.from_dtype(np.dtype(dtype))
    return numba.types.Array(item, ndim, layout, readonly=not written, aligned=layout != "A")


FLOATS = array("f8", written=True)


def kernel(*arguments: numba.types.Type) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Compile now, for calls from Python with these types, or load the result from disk."""

    return lambda function: _cached(
        function, lambda cache: _jit(function, arguments, cache=cache, pipeline_class=KernelCompiler)
    )


def task(function: Callable[[Job, int], None]) -> int:
    """Compile one worker's share of some work on a job, or load it from disk. Return its address, for `team`."""

    def compile_(cache: bool) -> int:
        with _compiling():
            signature = numba.void(numba.from_dtype(JOB), numba.int64)
            compiled = numba.cfunc(signature, cache=cache, pipeline_class=KernelCompiler, **OPTIONS)(function)
        _TASKS.append(compiled)
        return compiled.address

    return _cached(function, compile_)


def part(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile as a part of the kernels that call it."""
    return _jit(function, no_cpython_wrapper=True, pipeline_class=PartCompiler)


def small_part(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A part with no long loop that vectors would help. Less machine code is quicker to make."""
    return _jit(function, no_cpython_wrapper=True, pipeline_class=SmallPartCompiler)


def summing_part(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """A part whose sums may be reordered, and so vectorised. The order is the same in every run."""
    return _jit(function, no_cpython_wrapper=True, pipeline_class=PartCompiler, fastmath={"reassoc", "nsz"})


def is_cached(module: str) -> bool:
    """Whether importing this module of kernels will find them on disk."""
    folder = _cache_folder()
    return folder is not None and any(folder.glob(f"{module}.*_{_key(module)}.checksum"))


def _jit(
    function: Callable[Arguments, Result],
    arguments: tuple[numba.types.Type, ...] | None = None,
    **options: bool | set[str] | type[KernelCompiler],
) -> Callable[Arguments, Result]:
    with _compiling():
        return numba.njit(arguments, **JIT_OPTIONS, **options)(function)


def _cached(function: Callable[..., object], compile_: Callable[[bool], Result]) -> Result:
    """``compile_(cache)``, with numba's cache if that works."""
    module = function.__module__.rpartition(".")[2]
    # numba names its files after the function, and notices no edit to the files of the functions that it calls.
    function.__qualname__ += f"_{_key(module)}"
    folder = _cache_folder()
    if folder is not None:
        with contextlib.suppress(OSError):  # a full disk, or files that belong to someone else
            return _checked(compile_, folder, f"{module}.{function.__qualname__}")
    return compile_(False)


def _checked(compile_: Callable[[bool], Result], folder: Path, name: str) -> Result:
    """numba runs whatever it finds in its cache, and damaged machine code can crash. So check the files first."""
    receipt = folder / f"{name}.checksum"

    def files() -> list[Path]:
        return sorted(folder.glob(f"{name}-*.nb[ic]"))

    def checksum() -> bytes:
        return _digest(*map(Path.read_bytes, files())).encode()

    is_intact = receipt.exists() and receipt.read_bytes() == checksum()
    if not is_intact:
        for file in files():
            file.unlink(missing_ok=True)
    compiled = compile_(True)
    if not is_intact:
        receipt.write_bytes(checksum())
    return compiled


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """Set NUMBA_DISABLE_JIT aside, since kernels use vectors and pointers that Python cannot run.

    Garbage collection pauses too: it would take a tenth of the time.
    """
    with _COMPILING:
        disabled, collecting = _SETTINGS["DISABLE_JIT"], gc.isenabled()
        _SETTINGS["DISABLE_JIT"] = False
        gc.disable()
        try:
            yield
        finally:
            _SETTINGS["DISABLE_JIT"] = disabled
            if collecting:
                gc.enable()


def _cache_folder() -> Path | None:
    """Where numba keeps this package's kernels: beside them, or else in the user's cache folder."""
    try:
        with _compiling():
            return Path(numba.njit(cache=True)(_digest).stats.cache_path)
    except (RuntimeError, OSError):  # neither can be written
        return None


def _key(module: str) -> str:
    """Stands for everything on which a module's compiled code depends."""
    source = _source(module)
    return _digest(_FINGERPRINT.encode(), source.read_bytes(), repr(source.stat().st_mtime).encode())
