"""Arrays of other libraries, such as PyTorch and CuPy: results come back as the same kind."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jetview.arrays import AnyArray, Array

_DLPACK_CPU = 1


def is_foreign(array: Any) -> bool:
    return not isinstance(array, np.ndarray) and hasattr(array, "__dlpack_device__")


def on_cpu(array: AnyArray) -> bool:
    """Whether NumPy can share its memory. Pinned PyTorch tensors report another DLPack device."""
    return array.__dlpack_device__()[0] == _DLPACK_CPU or getattr(array, "is_cpu", False) is True


def shared(array: Any, name: str) -> Any:
    """A NumPy view of a foreign CPU array; anything else passes through."""
    if not is_foreign(array):
        return array
    if not on_cpu(array):
        raise ValueError(f"{name} is on a GPU but the image is not")
    refuse_gradients(array, name)
    view = np.from_dlpack(array)
    if name != "out" or view.flags.writeable:
        return view
    return np.asarray(array)  # before NumPy 2.2, whatever came through DLPack was read-only


def refuse_gradients(array: AnyArray, name: str) -> None:
    if getattr(array, "requires_grad", False):
        raise ValueError(f"{name} requires gradients, which jets do not pass on; detach() it")


def namespace(array: AnyArray) -> Any:
    from array_api_compat import array_namespace

    return array_namespace(array)


def through_numpy(image: AnyArray, compute: Callable[[Array], Array]) -> AnyArray:
    return namespace(image).from_dlpack(compute(shared(image, "image")))


def device_images(image: AnyArray) -> AnyArray:
    """(B, H, W) on the image's own device."""
    xp = namespace(image)
    refuse_gradients(image, "image")
    if not xp.isdtype(image.dtype, ("real floating", "bool", xp.uint8, xp.uint16)):
        raise TypeError(f"image must be uint8, uint16 or floating point, got {image.dtype}")
    return xp.reshape(image, (-1, *image.shape[-2:]))
