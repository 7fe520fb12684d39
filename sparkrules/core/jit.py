"""The decorators that turn Python loops into machine code.

Compiled code is serial, releases the GIL and allocates nothing: callers pass the buffers and own the threads.
"""

from collections.abc import Callable
from typing import Any, cast

from numba import njit

from sparkrules.core.kernel_cache import KernelCache

# Without Numba's runtime, arrays pass between functions with no reference counting.
_SETTINGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_HELPER_SETTINGS: dict[str, Any] = {**_SETTINGS, "no_cpython_wrapper": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    compiled: Any = njit(**_SETTINGS)(function)
    compiled._cache = KernelCache(compiled)
    return cast(Function, compiled)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels and other helpers call."""
    return cast(Function, njit(**_HELPER_SETTINGS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A helper for inner loops, where passing its arrays would cost more than its work."""
    return cast(Function, njit(forceinline=True, **_HELPER_SETTINGS)(function))
