"""Reads picture files as people save them."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from jetview.arrays import Array
from jetview.errors import InputError, first_line
from jetview.pictures import colour, deep
from jetview.pictures.plain_png import PlainPng, is_plain_png

SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".webp", ".avif", ".gif", ".heic", ".heif"}
    | {".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".pnm"}
)
MAX_PIXELS = 160_000_000
# Pillow would hand some other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "PPM", "GIF", "AVIF")
_FILM_DIAGONAL = math.hypot(36, 24)  # mm
_MM = {2: 25.4, 3: 10.0, 4: 1.0}  # in each of EXIF's units
_HEADER_BYTES = 1024
_DECODING_ERRORS = (
    OSError,
    SyntaxError,
    ValueError,
    EOFError,
    RuntimeError,
    LookupError,
    struct.error,
)

Source = str | Path | IO[bytes]


class _Decoder(Protocol):
    shape: tuple[int, int]  # as stored
    orientation: int  # as in EXIF
    profile: bytes | None

    def decode(self, shrink: int, in_srgb: bool) -> Array:
        """(H, W, channels) as stored, and reduced by `shrink` if the format makes that cheap."""

    def camera_tags(self) -> dict[int, Any]:
        """EXIF's, by number."""


class _Pillow:
    def __init__(self, file: IO[bytes], header: bytes) -> None:
        self._file, self._header = file, header
        image = self._image = Image.open(file, formats=_FORMATS)
        self.shape, self.profile = (image.height, image.width), image.info.get("icc_profile")
        # Looking only where the header announces EXIF spares PNG files a full decode.
        tag = image.getexif().get(Tag.Orientation) if {"exif", "xmp"} & image.info.keys() else 1
        self.orientation = tag if isinstance(tag, int) else 1

    def camera_tags(self) -> dict[int, Any]:
        return self._image.getexif().get_ifd(IFD.Exif) if "exif" in self._image.info else {}

    def decode(self, shrink: int, in_srgb: bool) -> Array:
        image = self._image
        profile = self.profile if in_srgb else None
        if shrink > 1 and image.format in ("JPEG", "MPO") and min(self.shape) >= 8 * shrink:
            image.draft(None, (image.width // shrink, image.height // shrink))
        if image.mode == "CMYK":
            return colour.from_inks(np.asarray(image), profile)
        pixels = deep.deep_pixels(self._file, self._header, image)
        return colour.from_profile(
            np.atleast_3d(_pixels(image) if pixels is None else pixels), profile
        )


def _pixels(image: Image.Image) -> Array:
    transparent = image.info.get("transparency")
    if image.mode.startswith(("I", "F")):
        levels = deep.full_range(np.asarray(image), 16)
        if transparent is None:
            return levels
        return np.dstack([levels, np.where(levels == transparent, 0, 65535).astype(np.uint16)])
    has_alpha = transparent is not None or image.has_transparency_data
    mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + "A" * has_alpha
    return np.asarray(image if image.mode == mode else image.convert(mode))


def check_pixel_count(height: int, width: int, name: object) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{name} is {width} x {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels"
        )


@contextmanager
def _opened(path: Source) -> Iterator[_Decoder]:
    try:
        with open(path, "rb") if isinstance(path, str | Path) else nullcontext(path) as file:  # noqa: PTH123
            header = file.read(_HEADER_BYTES)
            file.seek(0)
            decoder: _Decoder
            if is_plain_png(header):
                decoder = PlainPng(file, header)
            elif deep.is_tiff(header):
                decoder = deep.Tiff(file)
            else:
                decoder = deep.Heic(file, path) if deep.is_heic(header) else _Pillow(file, header)
            height, width = decoder.shape
            check_pixel_count(height, width, path)
            yield decoder
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is not a picture that can be read") from None
    except (*_DECODING_ERRORS, Image.DecompressionBombWarning) as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}") from None


def picture_shape(path: str | Path, upright: bool = True) -> tuple[int, int]:
    """(H, W), from the header alone."""
    with _opened(path) as decoder:
        height, width = decoder.shape
        return (width, height) if upright and 5 <= decoder.orientation <= 8 else (height, width)


def focal_length_of(path: str) -> float | None:
    """In pixels, by EXIF. None if that is missing, or is for a picture of other proportions."""
    with _opened(path) as decoder:
        tags, (short, long) = decoder.camera_tags(), sorted(decoder.shape)
    try:
        stated = sorted(
            float(tags.get(tag) or 0) for tag in (Tag.ExifImageWidth, Tag.ExifImageHeight)
        )
        if stated[0] and abs(stated[0] / stated[1] * long / short - 1) > 0.02:
            return None
        if equivalent := float(tags.get(Tag.FocalLengthIn35mmFilm) or 0):
            return equivalent * math.hypot(short, long) / _FILM_DIAGONAL
        pixels_per_mm = (
            tags[Tag.FocalPlaneXResolution] / _MM[tags.get(Tag.FocalPlaneResolutionUnit, 2)]
        )
        length = float(tags[Tag.FocalLength] * pixels_per_mm) * long / (stated[1] or long)
    except (KeyError, TypeError, ValueError, ZeroDivisionError):
        return None
    return length if 0 < length < math.inf else None


def wide_profile_of(path: str) -> bytes | None:
    """The file's ICC profile, if that is for RGB and is not sRGB."""
    with _opened(path) as decoder:
        return (
            decoder.profile
            if decoder.profile and colour.changes_colours(decoder.profile, 3)
            else None
        )


def read_picture(
    path: Source, upright: bool = True, shrink: int = 1, in_srgb: bool = True
) -> tuple[Array, int]:
    """(H, W, channels), and the divisor of `shrink` by which decoding has reduced it.

    `upright` applies the EXIF orientation, and `in_srgb` the colour profile.
    """
    with _opened(path) as decoder:
        orientation, (height, width) = decoder.orientation if upright else 1, decoder.shape
        # A partial block at the edge would shift a mirrored picture.
        blocks = (f for f in (8, 4, 2) if orientation < 2 or not (width % f or height % f))
        picture = decoder.decode(next((f for f in blocks if not shrink % f), 1), in_srgb)
        return _upright(picture, orientation), round(width / picture.shape[1])


def _upright(picture: Array, orientation: int) -> Array:
    if not 2 <= orientation <= 8:
        return picture
    across = picture.swapaxes(0, 1) if orientation > 4 else picture
    rows, columns = ((1, 1), (1, -1), (-1, -1), (-1, 1))[(orientation - 1) % 4]
    return np.ascontiguousarray(across[::rows, ::columns])
