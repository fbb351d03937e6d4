"""Reads picture files as people save them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from jetview.arrays import Array
from jetview.errors import InputError, first_line

SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".webp", ".avif", ".gif"}
    | {".tif", ".tiff", ".bmp", ".ppm", ".pgm", ".pnm"}
)
MAX_PIXELS = 160_000_000
# Pillow would hand some other formats to outside programs.
_FORMATS = ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "PPM", "GIF", "AVIF")
_ORIENTATION = 0x0112

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")


def check_pixel_count(height: int, width: int, name: object) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{name} is {width} x {height} pixels; the limit is {MAX_PIXELS // 10**6} megapixels"
        )


@contextmanager
def _opened(path: str | Path | IO[bytes]) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            check_pixel_count(image.height, image.width, path)
            yield image
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{path} does not exist") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise InputError(f"{path} is not a picture that can be read") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{path} cannot be read: {first_line(error)}") from None


def _orientation(image: Image.Image) -> int:
    """Looking only where the header announces EXIF spares PNG files a full decode."""
    if image.format == "TIFF" or not ("exif" in image.info or "xmp" in image.info):
        return 1  # Pillow turns TIFF files by itself
    orientation = image.getexif().get(_ORIENTATION)
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1


def picture_shape(path: str | Path, upright: bool = True) -> tuple[int, int]:
    """(H, W), from the header alone."""
    with _opened(path) as image:
        turned = upright and 5 <= _orientation(image) <= 8
        return image.size if turned else (image.height, image.width)


def read_picture(
    path: str | Path | IO[bytes], upright: bool = True, shrink: int = 1
) -> tuple[Array, int]:
    """(H, W) or (H, W, channels), and the divisor of `shrink` by which decoding has reduced it.

    `upright` applies the EXIF orientation.
    """
    with _opened(path) as image:
        turned = upright and _orientation(image) != 1
        width, height = image.size
        # A partial block at the edge would shift a mirrored picture.
        usable = (
            f for f in (8, 4, 2) if not (shrink % f or (turned and (width % f or height % f)))
        )
        factor = next(usable, 1)
        if factor > 1 and image.format in ("JPEG", "MPO") and min(width, height) >= 8 * factor:
            image.draft(None, (width // factor, height // factor))
        done = round(width / image.width)
        if turned:
            ImageOps.exif_transpose(image, in_place=True)
        return _as_array(image), done


def _as_array(image: Image.Image) -> Array:
    transparent = image.info.get("transparency")
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image)
        if image.mode != "F":
            if levels.min() < 0 or levels.max() > 65535:
                raise ValueError("its levels do not fit 16 bits")
            levels = levels.astype(np.uint16)
        if transparent is None:
            return levels
        return np.dstack([levels, np.where(levels == transparent, 0, 65535).astype(np.uint16)])
    has_alpha = transparent is not None or image.has_transparency_data
    mode = ("L" if image.mode in ("1", "L", "LA", "La") else "RGB") + "A" * has_alpha
    return np.asarray(image if image.mode == mode else image.convert(mode))
