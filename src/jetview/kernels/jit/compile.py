"""How jetview's numba functions are compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba import types

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "_nrt": False,  # the kernels allocate nothing, and counting references takes long to compile
    "no_cfunc_wrapper": True,
}


def number(dtype: str) -> Any:
    return getattr(types, dtype)


def reads(dtype: str, dimensions: int) -> Any:
    return types.Array(number(dtype), dimensions, "C", readonly=True)


def writes(dtype: str, dimensions: int) -> Any:
    return types.Array(number(dtype), dimensions, "C")


def kernel(*arguments: Any) -> Callable[[Any], Any]:
    """Compiles for one signature at import, or loads that from numba's cache."""

    def compile_kernel(function: Any) -> Any:
        try:
            return numba.njit(arguments, cache=True, **_OPTIONS)(function)
        except (RuntimeError, OSError):  # nowhere to keep a cache
            return numba.njit(arguments, **_OPTIONS)(function)

    return compile_kernel
