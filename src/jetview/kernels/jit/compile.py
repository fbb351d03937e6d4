"""Compiles the numba kernels to one object file."""

from collections.abc import Callable, Iterable
from typing import Any

import numba
from llvmlite import binding
from numba import types

SIZE = types.intp
BYTES, SIZES = types.CPointer(types.uint8), types.CPointer(SIZE)
FLOATS, DOUBLES = types.CPointer(types.float32), types.CPointer(types.float64)

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",  # nothing raises, so the code needs nothing of numba or Python
    "fastmath": {"reassoc", "contract", "nsz"},
    "_nrt": False,
    "no_cfunc_wrapper": True,
    "no_cpython_wrapper": True,
}


def kernel(*arguments: Any) -> Callable[[Any], Any]:
    """For the core to call: `cpp/experiment/jit.h` declares the same arguments."""
    compiler: Callable[[Any], Any] = numba.njit(types.void(*arguments), **_OPTIONS)
    return compiler


def object_file(kernels: Iterable[Any], machine: Any) -> bytes:
    """Each kernel is exported under its Python name."""
    whole = None
    for function in kernels:
        ((signature, compiled),) = function.overloads.items()
        module = binding.parse_assembly(function.inspect_llvm(signature))
        module.get_function(compiled.fndesc.mangled_name).name = function.__name__
        if whole is None:
            whole = module
        else:
            whole.link_in(module)
    return bytes(machine.emit_object(whole))
