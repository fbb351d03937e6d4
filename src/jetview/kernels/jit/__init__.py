"""The numba kernels. Importing this package compiles them, or loads them from the cache."""

from jetview.kernels.jit.error import errors
from jetview.kernels.jit.interpolation import blend, positions

__all__ = ["blend", "errors", "positions"]
