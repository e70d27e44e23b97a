"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import llvmlite.binding
import numba
from platformdirs import user_cache_path

import nearword

Integer = Any  # compiled code does not tell int from np.int64


def _sources_digest() -> str:
    """Hash every source file that may hold compiled code."""
    digest = hashlib.sha256()
    packages = [Path(__file__).parents[2], Path(nearword.__file__).parent]
    for path in sorted(path for package in packages for path in package.rglob("*.py")):
        source = path.read_bytes()
        if b"kernels.compiler" in source or b"numba" in source:
            digest.update(source)
    return digest.hexdigest()[:16]


# numba's cache notices an edit to a function's own file but not to its callees' files.
_cache_root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("nearword"))
numba.config.CACHE_DIR = str(_cache_root / f"kernels-{_sources_digest()}")

# Our loops are short. Unrolling those of unknown length adds more set-up than it saves.
llvmlite.binding.set_option("nearword", "--unroll-runtime=false")

# Kernels never allocate, so they do without numba's reference counts (_nrt): those are atomic
# writes, which every thread would make to the same cache lines.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile an entry point that Python calls. It runs without the GIL."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into each kernel that calls it."""
    no_python_entry = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS, **no_python_entry)(function))
