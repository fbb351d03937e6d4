"""How jetview's numba functions are compiled."""

from collections.abc import Callable
from typing import Any

import numba
from numba import types

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}
# A helper that is left as a call is bound to one copy of its code after compiling and to another
# after loading from the cache, and the two may round differently.
helper: Callable[[Any], Any] = numba.njit(forceinline=True, **_OPTIONS)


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
