"""Names for the array types used in annotations."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike as ArrayLike
else:
    ArrayLike = Any  # importing numpy.typing would slow every start

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
Bytes: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
Indices: TypeAlias = np.ndarray[Any, np.dtype[np.signedinteger[Any]]]
# The two differ only for the reader: NumPy's stubs lose the width in most arithmetic.
Float32: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Float64: TypeAlias = np.ndarray[Any, np.dtype[np.floating[Any]]]
Complex128: TypeAlias = np.ndarray[Any, np.dtype[np.complex128]]
Jets: TypeAlias = np.ndarray[Any, np.dtype[np.complex64]]
# An array of any library that follows the array API standard.
AnyArray: TypeAlias = Any
