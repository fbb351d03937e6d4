"""Loads the numba kernels' machine code, compiling it first if no cache holds it.

numba's own cache would have every process import numba and set it up, which takes a third of a
second. LLVM alone loads the same code in a tenth of that.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

from jetview import _core
from jetview.errors import InputError
from jetview.files import replacing

_NAMES = ("positions", "blend", "summarise", "relative_error")
_HERE = Path(__file__).parent
_DIGEST_BYTES = 32


class Library:
    def __init__(self) -> None:
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        cpu, features = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
            cpu, features, jit=True
        )
        sources = b"".join(path.read_bytes() for path in sorted(_HERE.glob("*.py")))
        key = _digest(
            f"{llvmlite.__version__} {machine.triple} {cpu} {features}".encode() + sources
        )
        name = f"kernels-{key.hex()[:24]}.o"
        code = _cached(name) or _compiled(name, machine)
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), machine)
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.kernels = _core.JitKernels(*map(self._engine.get_function_address, _NAMES))


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _folders() -> Iterator[Path]:
    """Those that numba would use."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "jetview")
        return
    yield _HERE / "__pycache__"
    with suppress(RuntimeError):  # there is no home
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jetview")


def _cached(name: str) -> bytes | None:
    for folder in _folders():
        with suppress(OSError):
            stored = (folder / name).read_bytes()
            if _digest(stored[_DIGEST_BYTES:]) == stored[:_DIGEST_BYTES]:
                return stored[_DIGEST_BYTES:]
    return None


def _compiled(name: str, machine: Any) -> bytes:
    from jetview.kernels.jit import error, interpolation
    from jetview.kernels.jit.compile import object_file

    kernels = interpolation.positions, interpolation.blend, error.summarise, error.relative_error
    code = object_file(kernels, machine)
    for folder in _folders():
        with suppress(OSError, InputError):
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / name) as draft:
                draft.write_bytes(_digest(code) + code)
            break
    return code
