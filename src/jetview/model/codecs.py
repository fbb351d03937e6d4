"""The picture formats inside a model."""

import io

import numpy as np
from PIL import Image

from jetview.arrays import Bytes, Float32


def opened(encoded: bytes) -> Image.Image:
    return Image.open(io.BytesIO(encoded), formats=["AVIF", "WEBP", "JPEG"])


def to_avif(picture: Bytes, quality: int, speed: int) -> bytes:
    Image.fromarray(picture).save(
        buffer := io.BytesIO(),
        "AVIF",
        quality=quality,
        speed=speed,
        subsampling="4:4:4" if picture.ndim == 3 else "4:0:0",
        max_threads=1,
        advanced={"tune": "psnr"},
    )
    return buffer.getvalue()


def to_mask(coverage: Float32, steps: int) -> bytes:
    """Few levels, kept exactly, are both smaller and truer than a lossy picture of them."""
    levels = np.rint(np.rint(coverage * steps) * (255 / steps)).astype(np.uint8)
    Image.fromarray(levels).save(
        buffer := io.BytesIO(), "WEBP", lossless=True, method=1, quality=50
    )
    return buffer.getvalue()
