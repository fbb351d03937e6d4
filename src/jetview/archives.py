"""What models and galleries share as files: a ZIP archive with a manifest, and no code in it."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from jetview import arguments as check
from jetview.arrays import Array
from jetview.errors import InputError, first_line

MAX_MANIFEST, MAX_MEMBER = 8 << 20, 64 << 20


def add_member(
    archive: zipfile.ZipFile, name: str, data: bytes | str, deflate: bool = True
) -> None:
    archive.writestr(
        zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED, 9
    )


def add_array(archive: zipfile.ZipFile, name: str, array: Array, deflate: bool = True) -> None:
    np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
    add_member(archive, f"{name}.npy", buffer.getvalue(), deflate)


@contextmanager
def opened_archive(
    source: Path | IO[bytes], name: object, noun: str, kind: str, newest: int, most_bytes: int
) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The archive and its manifest. Whatever goes wrong in reading them is called damage."""
    if isinstance(source, Path) and not source.is_file():
        raise InputError(
            f"{name} is a folder, not a {noun}" if source.is_dir() else f"{name} does not exist"
        )
    try:
        with zipfile.ZipFile(source) as archive:
            if sum(member.file_size for member in archive.infolist()) > most_bytes:
                raise InputError(
                    f"{name} is too large: it unpacks to more than {most_bytes >> 20} MB"
                )
            values = None
            if "manifest.json" in archive.NameToInfo:
                values = json.loads(member_of(archive, "manifest.json", MAX_MANIFEST))
            if not isinstance(values, dict) or values.get("format") != kind:
                raise InputError(f"{name} is not a jetview {noun}")
            if (version := check.whole_number(values["version"], "version", 1)) > newest:
                raise InputError(
                    f"{name} has format version {version}, which is newer than this "
                    f"jetview reads ({newest}); upgrade jetview"
                )
            yield archive, values
    except InputError:
        raise
    except zipfile.BadZipFile as error:
        raise InputError(f"{name} is damaged or is not a jetview {noun}: {error}") from None
    except KeyError as error:
        raise InputError(f"{name} is damaged: it lacks {error.args[0]}") from None
    except (
        ValueError,
        TypeError,
        OSError,
        EOFError,
        RuntimeError,
        OverflowError,
        SyntaxError,  # Pillow's, for a broken AVIF header
        zlib.error,
        Image.DecompressionBombError,
    ) as error:
        raise InputError(f"{name} is damaged: {first_line(error)}") from None


def member_of(archive: zipfile.ZipFile, name: str, most: int = MAX_MEMBER) -> bytes:
    if name not in archive.NameToInfo:
        raise KeyError(name)
    member = archive.getinfo(name)
    if member.file_size > most:
        raise InputError(f"{archive.filename} is too large: {name} is over {most >> 20} MB")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not stored or deflated")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def array_in(
    archive: zipfile.ZipFile, name: str, dtype: str, *rows: tuple[int, ...], most: int = MAX_MEMBER
) -> Array:
    """Its rows must have one of these shapes."""
    stream = io.BytesIO(member_of(archive, f"{name}.npy", most))
    np.lib.format.read_magic(stream)
    shape, fortran, stored = np.lib.format.read_array_header_1_0(stream)
    if stored != np.dtype(dtype) or fortran or not shape or shape[1:] not in rows or not shape[0]:
        raise ValueError(f"{name}.npy is {stored} of shape {shape}")
    return np.frombuffer(stream.read(), stored).reshape(shape)
