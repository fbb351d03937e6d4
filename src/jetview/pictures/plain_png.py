"""PNG files that hold nothing but 8-bit pixels, as renderers and most tools write them.

General decoders inflate them a row at a time. libdeflate takes the whole stream at once, which makes
reading two to three times as fast; reading is the largest part of many jobs.
"""

import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from jetview import _core
from jetview.arrays import Array

_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_CHANNELS = {0: 1, 2: 3, 4: 2, 6: 4}  # by colour type
# Chunks that change neither levels nor orientation.
_INERT = {b"IHDR", b"bKGD", b"cHRM", b"gAMA", b"pHYs", b"sBIT", b"sRGB", b"tEXt", b"tIME"}


def _chunks(data: bytes) -> Iterator[tuple[bytes, int, int]]:
    """Each one's type, and the start and end of its contents."""
    at = 8
    while at + 8 <= len(data):
        length, kind = struct.unpack_from(">I4s", data, at)
        yield kind, at + 8, at + 8 + length
        at += length + 12


def is_plain_png(header: bytes) -> bool:
    if not header.startswith(_START) or header[24:25] != b"\x08" or header[26:29] != bytes(3):
        return False
    for kind, start, end in _chunks(header):
        if kind not in _INERT or header.startswith((b"exif", b"XML", b"Raw"), start, end):
            return kind == b"IDAT" and header[25] in _CHANNELS
    return False


class PlainPng:
    orientation = 1
    profile: bytes | None = None

    def __init__(self, file: IO[bytes], header: bytes) -> None:
        width, height = struct.unpack_from(">II", header, 16)
        self._file, self._channels, self.shape = file, _CHANNELS[header[25]], (height, width)

    def camera_tags(self) -> dict[int, Any]:
        return {}

    def decode(self, shrink: int, in_srgb: bool) -> Array:
        import imagecodecs

        data, (height, width) = self._file.read(), self.shape
        view, size = memoryview(data), height * (1 + width * self._channels)
        stream = b"".join(view[start:end] for kind, start, end in _chunks(data) if kind == b"IDAT")
        try:
            rows = imagecodecs.deflate_decode(stream, out=_core.pooled_bytes(size).data)
        except imagecodecs.DeflateError:
            raise ValueError("its pixels are truncated or damaged") from None
        return _core.unfilter_png(np.frombuffer(rows, np.uint8), height, width, self._channels)
