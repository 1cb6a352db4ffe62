"""How kernels are compiled and cached.

Kernels release the GIL, check no bounds and allocate nothing: their callers validate the input
and pass in the scratch space. That lets numba drop reference counting, which shortens both
compilation and every call that passes a tuple of arrays.
"""

import atexit
import hashlib
import inspect
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PACKAGES = Path(__file__).parent.parent
_CORE_IMPORT = re.compile(rb"^from (core[\w.]*) import", re.MULTILINE)

# numba compiles a helper anew for each width of integer and each literal that it is passed.
int64 = cast(Callable[[Any], int], np.int64)
float64 = cast(Callable[[Any], float], np.float64)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    folder = _cache_root() / _source_digest(Path(inspect.getfile(function)))
    chosen, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = chosen


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a helper that is called per row into its callers."""
    options = {"no_cpython_wrapper": True, "forceinline": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


def on_compile(callback: Callable[[bool], None]) -> None:
    """Call back with True when compilation starts and False when it ends; cache hits are silent."""
    event.register("numba:compile", _CompileListener(callback))


class _CompileListener(event.Listener):  # type: ignore[misc]
    def __init__(self, callback: Callable[[bool], None]) -> None:
        self._callback = callback
        self._depth = 0  # a kernel compiles its helpers inside its own event

    def on_start(self, _: object) -> None:
        self._depth += 1
        if self._depth == 1:
            self._callback(True)

    def on_end(self, _: object) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._callback(False)


@cache
def _cache_root() -> Path:
    user_caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    try:
        root = Path(numba.config.CACHE_DIR or user_caches / "treeserve").expanduser()
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except (OSError, RuntimeError):
        # numba refuses to import a cached kernel unless some folder is writable.
        root = Path(tempfile.mkdtemp(prefix="treeserve-kernels-"))
        atexit.register(shutil.rmtree, root, ignore_errors=True)
    return root


@cache
def _source_digest(module: Path) -> str:
    """Hash a module and all it imports from the core: numba watches only a kernel's own file."""
    source = module.read_bytes()
    digest = hashlib.sha256(source)
    for name in _CORE_IMPORT.findall(source):
        imported = _PACKAGES.joinpath(*name.decode().split(".")).with_suffix(".py")
        digest.update(_source_digest(imported).encode())
    return digest.hexdigest()[:16]
