"""The paper's error E between two reconstructions."""

from typing import Any

import numpy as np

from jetview import arguments as check
from jetview.arrays import ArrayLike
from jetview.kernels import foreign
from jetview.kernels.bank import GaborBank, job_bank

MAX_SHIFT = 64


@foreign.same_kind
def relative_error(
    a: ArrayLike, b: ArrayLike, max_shift: int = 2, bank: GaborBank | None = None
) -> Any:
    """Mean |a - b| over the pixels where not both are 0, divided by the range of both images.

    The result is the least over whole-pixel shifts of up to `max_shift`; two blank images give 0.
    It is a float for (H, W) images and an array for batches (..., H, W). `bank` only chooses the
    backend.
    """
    first, second = check.plain(np.asarray(a), np.float32), check.plain(np.asarray(b), np.float32)
    if first.shape != second.shape:
        raise ValueError(f"a {first.shape} and b {second.shape} must have the same shape")
    check.check_image_shape(first.shape, "a")
    stack = (-1, *first.shape[-2:])
    max_shift = check.whole_number(max_shift, "max_shift", 0, MAX_SHIFT)
    errors = job_bank(bank).kernels.errors(first.reshape(stack), second.reshape(stack), max_shift)
    if first.ndim == 2 and errors[0] >= 0:
        return float(errors[0])
    if np.isnan(errors).any():
        raise ValueError("a or b holds NaN or infinity")
    return errors.reshape(first.shape[:-2])
