"""The exception for input that jetview cannot use, and helpers that word it."""

import importlib
from typing import Any


class InputError(ValueError):
    """A file, folder or set of views is unusable. The message names it and the cause."""


def first_line(error: BaseException) -> str:
    """A library's error as part of a one-line message."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.strip().splitlines()[0]


def with_file_name(error: BaseException) -> str:
    """`first_line`, after the file that the system's error names."""
    if isinstance(error, MemoryError):
        detail = f" ({first_line(error)})" if str(error) else ""
        return f"out of memory{detail}; use fewer threads, or fewer or smaller pictures"
    where = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
    return where + first_line(error)


def optional_import(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f'{purpose} needs {module}: run pip install ".[{extra}]" in jetview\'s source folder, '
            f"which installs jetview[{extra}]"
        ) from None
