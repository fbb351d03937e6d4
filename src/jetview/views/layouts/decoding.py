"""Decodes a video, through PyAV, into the pictures that a player shows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jetview.arrays import Bytes
from jetview.errors import InputError, first_line, optional_import
from jetview.pictures.colour import from_tags
from jetview.pictures.files import check_pixel_count

# A playlist under a video's name must not make FFmpeg open other files or addresses.
_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf"}


def decode(path: Path) -> Iterator[tuple[Bytes, float | None]]:
    """Each frame upright, with square pixels and in sRGB, and its time in seconds if it has one."""
    av = optional_import("av", "video", "reading a video")
    # Before version 19, PyAV refuses a title that is not UTF-8 unless it is told otherwise.
    lenient = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with av.open(str(path.resolve()), options=_OPTIONS, **lenient) as container:
            if not container.streams.video:
                raise InputError(f"{path} has no video stream")
            stream = container.streams.video[0]
            if (codec := stream.codec_context) is None:
                raise InputError(f"{path} uses a codec that PyAV cannot decode")
            aspect = stream.sample_aspect_ratio or 1
            check_pixel_count(codec.height, round(codec.width * max(aspect, 1)), path)
            for frame in container.decode(stream):
                if frame.is_corrupt:
                    raise InputError(f"{path} is damaged at {frame.time or 0:.2f} s")
                picture = frame.to_ndarray(format="rgb24", width=round(frame.width * aspect))
                picture = from_tags(picture, codec.color_primaries, codec.color_trc)
                yield _as_displayed(picture, frame), frame.time
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as a video: {first_line(error)}") from None


def _as_displayed(picture: Bytes, frame: Any) -> Bytes:
    """The display matrix takes the stored (x, y) to (a x + c y, b x + d y): a turn or a mirror."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return np.ascontiguousarray(picture)
    (a, b), (c, d) = np.frombuffer(matrix, np.int32).reshape(3, 3)[:2, :2].tolist()
    if abs(b) > abs(a):
        picture, a, d = picture.swapaxes(0, 1), c, b
    return np.ascontiguousarray(picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])
