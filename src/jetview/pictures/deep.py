"""Decoders for the files that Pillow would refuse, or read at 8 bits."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from jetview.arrays import Array
from jetview.errors import optional_import
from jetview.pictures import colour

_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")
_AVIF_DEPTH = re.compile(rb"pixi\0\0\0\0[\x01\x03]([\x0a\x0c])")
# TIFF's photometric interpretations and kinds of extra sample.
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB, _PALETTE, _INKS, _YCBCR = 0, 1, 2, 3, 5, 6
_PREMULTIPLIED_ALPHA, _ALPHA = 1, 2
_JPEG_COMPRESSIONS = (6, 7)


def is_tiff(header: bytes) -> bool:
    return header[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def is_heic(header: bytes) -> bool:
    return header[4:8] == b"ftyp" and header[8:12] in _HEIC_BRANDS and b"avif" not in header[:40]


@contextmanager
def _tiff_errors() -> Iterator[None]:
    import tifffile

    try:
        yield
    except tifffile.TiffFileError as error:
        raise ValueError(str(error)) from None


class Tiff:
    def __init__(self, file: IO[bytes]) -> None:
        import tifffile

        with _tiff_errors():
            self._page: Any = tifffile.TiffFile(file, name="picture").pages.first
        self.shape = (self._page.imagelength, self._page.imagewidth)
        self.orientation = int(self._page.tags.valueof("Orientation", 1))
        self.profile = self._page.iccprofile

    def camera_tags(self) -> dict[int, Any]:
        named = self._page.tags.valueof("ExifTag", {}).items()
        return {
            ExifTags.Base[name]: value for name, value in named if name in ExifTags.Base.__members__
        }

    def decode(self, shrink: int, in_srgb: bool) -> Array:
        page, kind = self._page, self._page.photometric
        if page.samplesperpixel > 5 or page.imagedepth > 1:
            raise ValueError("it holds a stack of planes, not one picture")
        with _tiff_errors():
            planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        stored = np.moveaxis(planes, 0, 2).reshape(*self.shape, -1)
        if kind == _PALETTE:
            palette = page.colormap.T
            return np.asarray(
                (palette >> 8 * (palette.max() > 255)).astype(np.uint8)[stored[..., 0]]
            )
        is_rgb = kind == _RGB or (kind == _YCBCR and page.compression in _JPEG_COMPRESSIONS)
        if not is_rgb and kind not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _INKS):
            raise ValueError(f"its colours are {kind.name}; save it as RGB")
        levels, profile = (
            full_range(stored, page.bitspersample),
            self.profile if in_srgb else None,
        )
        count = 4 if kind == _INKS else 3 if levels.shape[2] > 2 else 1
        colours, alpha = levels[..., :count], levels[..., count : count + 1]
        if kind == _WHITE_IS_ZERO:
            colours = colour.full_scale(colours) - colours
        if not {_PREMULTIPLIED_ALPHA, _ALPHA} & set(page.extrasamples):
            alpha = alpha[..., :0]
        elif _PREMULTIPLIED_ALPHA in page.extrasamples:
            colours = colour.as_levels(colours / np.maximum(alpha, np.float32(1e-9)), colours)
        convert = colour.from_inks if kind == _INKS else colour.from_profile
        return np.dstack([convert(colours, profile), alpha])


class Heic:
    orientation = 1  # the decoder turns the picture

    def __init__(self, file: IO[bytes], name: object) -> None:
        library = optional_import("pillow_heif", "heic", f"reading {name}")
        self._image = library.open_heif(file, convert_hdr_to_8bit=False)
        self.shape, self.profile = self._image.size[::-1], self._image.info.get("icc_profile")

    def camera_tags(self) -> dict[int, Any]:
        tags = Image.Exif()
        tags.load(self._image.info.get("exif") or b"")
        return tags.get_ifd(ExifTags.IFD.Exif)

    def decode(self, shrink: int, in_srgb: bool) -> Array:
        picture, facts = np.atleast_3d(np.array(self._image)), self._image.info
        if not in_srgb:
            return picture
        if (tags := facts.get("nclx_profile")) and picture.shape[2] > 2:
            return colour.from_tags(
                picture, tags["color_primaries"], tags["transfer_characteristics"]
            )
        return colour.from_profile(picture, self.profile)


def deep_pixels(file: IO[bytes], header: bytes, image: Any) -> Array | None:
    """The 16-bit pixels of a file that Pillow has opened as `image`; None if Pillow keeps them all."""
    if image.format == "PPM" and image.mode == "RGB" and image.tile[0].codec_name == "ppm":
        if (white := image.tile[0].args[-1]) < 256:
            return None
        file.seek(image.tile[0].offset)
        levels = np.frombuffer(file.read(6 * image.width * image.height), ">u2")
        return full_range(levels.reshape(image.height, image.width, 3), white.bit_length())
    is_deep_png = image.format == "PNG" and header[24] == 16 and not image.mode.startswith("I")
    avif_depth = _AVIF_DEPTH.search(header) if image.format == "AVIF" else None
    if not (is_deep_png or avif_depth):
        return None
    import imagecodecs

    file.seek(0)
    if avif_depth:
        return full_range(imagecodecs.avif_decode(file.read(), index=0), avif_depth[1][0])
    return np.asarray(imagecodecs.png_decode(file.read()))


def full_range(levels: Array, bits: int) -> Array:
    """Whole levels of this many bits as uint8 or uint16 with their white at the type's own."""
    if levels.dtype.kind == "f":
        return levels.astype(np.float32, copy=False)
    if levels.dtype.kind == "i" or bits > 16:
        if levels.min() < 0 or levels.max() > 65535:
            raise ValueError("its levels do not fit 16 bits")
        return levels.astype(np.uint16)
    kind = np.uint8 if bits <= 8 else np.uint16
    if bits in (8, 16):
        return levels.astype(kind, copy=False)
    return np.asarray(levels * (np.iinfo(kind).max / (2**bits - 1)) + 0.5).astype(kind)
