"""Arrays of other libraries, such as PyTorch and CuPy: results come back as the same kind."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from jetview.arguments import check_image_shape
from jetview.arrays import AnyArray

Function = TypeVar("Function", bound=Callable[..., Any])

_DLPACK_CPU = 1


def is_foreign(array: Any) -> bool:
    return not isinstance(array, np.ndarray) and hasattr(array, "__dlpack_device__")


def on_cpu(array: AnyArray) -> bool:
    """Whether NumPy can share its memory. Pinned PyTorch tensors report another DLPack device."""
    return array.__dlpack_device__()[0] == _DLPACK_CPU or getattr(array, "is_cpu", False) is True


def on_gpu(array: Any) -> bool:
    return is_foreign(array) and not on_cpu(array)


def fetched(array: Any, name: str) -> Any:
    """A foreign array in NumPy, as a view where it is on the CPU; anything else passes through."""
    if not is_foreign(array):
        return array
    refuse_gradients(array, name)
    xp = namespace(array)
    if xp.isdtype(array.dtype, "real floating") and array.dtype not in (xp.float32, xp.float64):
        array = xp.astype(array, xp.float32)  # NumPy lacks bfloat16
    if on_cpu(array):
        return np.from_dlpack(array)
    from array_api_compat import is_cupy_array, is_torch_array, to_device

    if is_cupy_array(array) or is_torch_array(array):
        return np.asarray(to_device(array, "cpu"))
    return np.from_dlpack(array, device="cpu")


def shared(out: Any) -> Any:
    """A writable NumPy view of a foreign CPU array; anything else passes through."""
    if not is_foreign(out):
        return out
    if not on_cpu(out):
        raise ValueError("out is on a GPU but the image is not")
    refuse_gradients(out, "out")
    view = np.from_dlpack(out)
    # Before NumPy 2.2, whatever came through DLPack was read-only.
    return view if view.flags.writeable else np.asarray(out)


def like(model: AnyArray, result: Any) -> Any:
    """The NumPy arrays of a result, or of its fields, in `model`'s library and on its device."""
    if not is_foreign(model):
        return result
    if isinstance(result, np.ndarray | np.generic):
        own = np.require(result, requirements="W")
        return namespace(model).asarray(own, device=model.device)
    if isinstance(result, tuple):
        return tuple(like(model, part) for part in result)
    if is_dataclass(result) and not isinstance(result, type):
        parts = {field.name: getattr(result, field.name) for field in fields(result)}
        return replace(result, **{name: like(model, part) for name, part in parts.items()})
    return result


def token(array: Any) -> Any:
    """Stands in for a foreign array in `like` without holding its memory; None for other arrays."""
    return namespace(array).zeros(1, device=array.device) if is_foreign(array) else None


def same_kind(function: Function) -> Function:
    """Lets a NumPy function take foreign arrays, and answer in the kind of the first."""

    @wraps(function)
    def wrapper(*arguments: Any, **named: Any) -> Any:
        model = next(filter(is_foreign, (*arguments, *named.values())), None)
        if model is None:
            return function(*arguments, **named)
        own = [fetched(argument, "an argument") for argument in arguments]
        return like(model, function(*own, **{k: fetched(v, k) for k, v in named.items()}))

    return cast(Function, wrapper)


def refuse_gradients(array: AnyArray, name: str) -> None:
    if getattr(array, "requires_grad", False):
        raise ValueError(f"{name} requires gradients, which jets do not pass on; detach() it")


def namespace(array: AnyArray) -> Any:
    from array_api_compat import array_namespace

    return array_namespace(array)


def device_images(image: AnyArray) -> tuple[AnyArray, tuple[int, ...]]:
    """(B, H, W) on the image's own device, and the leading shape that B stands for."""
    check_image_shape(tuple(image.shape), "image")
    xp = namespace(image)
    refuse_gradients(image, "image")
    if not xp.isdtype(image.dtype, ("real floating", "bool", "integral")):
        raise TypeError(f"image must be real numbers, got {image.dtype}")
    return xp.reshape(image, (-1, *image.shape[-2:])), tuple(image.shape[:-2])
