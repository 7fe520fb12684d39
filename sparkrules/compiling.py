"""The decorators that turn Python loops into machine code.

Compiled code is serial, releases the GIL and allocates nothing: callers pass the buffers and own the threads.
"""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, arrays pass between functions with no reference counting.
_SETTINGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_HELPER_SETTINGS: dict[str, Any] = {**_SETTINGS, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled: Any = njit(**_SETTINGS)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles.
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels and other helpers call."""
    return cast(Function, njit(**_HELPER_SETTINGS)(function))


def inlined(function: Function) -> Function:
    """A helper for inner loops, where passing its arrays would cost more than its work."""
    return cast(Function, njit(forceinline=True, **_HELPER_SETTINGS)(function))


class _KernelCache(FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # Numba watches only the kernel's own file, and would run stale copies of helpers from other files.
        digests = sorted(_digest(path) for path in _source_files(self._py_func))
        return super()._index_key(sig, codegen), tuple(digests)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, SciPy too. Code that allocates nothing needs none of it.
        with self._guard_against_spurious_io_errors():
            if loaded := self._load_overload(sig, target_context):
                return loaded
        _announce_compiling()
        return None


def _source_files(function: Any) -> set[str]:
    used = (function.__globals__.get(name) for name in function.__code__.co_names)
    called = (getattr(value, "py_func", None) or getattr(value, "_defn", None) for value in used)
    return {function.__code__.co_filename}.union(*(_source_files(callee) for callee in called if callee))


@cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@cache
def _announce_compiling() -> None:
    logging.getLogger("sparkrules").info("Compiling for this processor. It takes some seconds, on the first run only.")
