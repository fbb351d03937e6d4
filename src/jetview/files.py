"""Writes files whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from jetview.errors import InputError, first_line


def check_writable(path: Path) -> None:
    """Fails now, rather than after a long job."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path} cannot be written: no permission for {path.parent}")


def check_not_input(path: Path, inputs: Iterable[str | Path], kind: str) -> None:
    if path.exists() and any(Path(name).exists() and path.samefile(name) for name in inputs):
        raise InputError(f"{path} is one of the inputs; choose another name for the {kind}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a hidden path beside `path`, with its suffix, which takes its place on success."""
    check_writable(path)
    draft = path.with_name(f".{secrets.token_hex(6)}.part{path.suffix}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"{path} could not be written: {first_line(error)}") from None
    finally:
        draft.unlink(missing_ok=True)
