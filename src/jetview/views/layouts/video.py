"""A turntable video, through PyAV. Frames are decoded in order and counted: headers lie."""

import io
import mmap
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jetview.arrays import Array, Bytes, Float32
from jetview.errors import InputError, first_line, optional_import
from jetview.pictures.files import check_pixel_count, read_picture
from jetview.views.capture import check_view_count
from jetview.views.layouts.common import Layout
from jetview.views.layouts.turn import frames_per_turn, moving_frames, thumbnail
from jetview.views.poses import Stated

SUFFIXES = frozenset(
    [".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv"]
)
MAX_FRAMES = 20_000
_STILL_QUALITY = 96  # loses far less than a video codec has already
# A playlist under a video's name must not make FFmpeg open other files or addresses.
_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf"}


class Video:
    """Decodes once, into JPEG stills in a nameless temporary file.

    Any thread can then read any frame, at any reduction, without going through those before it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offsets = [0]
        thumbnails: list[Float32] = []
        with tempfile.TemporaryFile() as file:
            for index, picture in enumerate(_decode(path)):
                if index == 0:
                    self.shape = picture.shape[:2]
                elif picture.shape[:2] != self.shape:
                    raise InputError(f"{path} changes its size at frame {index}")
                if index == MAX_FRAMES:
                    raise InputError(f"{path} has more than the limit of {MAX_FRAMES:,} frames")
                Image.fromarray(picture).save(file, "JPEG", quality=_STILL_QUALITY, subsampling=0)
                self._offsets.append(file.tell())
                thumbnails.append(thumbnail(picture))
            check_view_count(len(thumbnails), path)
            file.flush()
            self._stills = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.thumbnails = np.array(thumbnails)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_stills": self._stills[:]}

    def read(self, index: int, shrink: int) -> tuple[Array, int]:
        still = self._stills[self._offsets[index] : self._offsets[index + 1]]
        return read_picture(io.BytesIO(still), shrink=shrink)


@dataclass(frozen=True)
class VideoFrame:
    video: Video
    index: int

    @property
    def name(self) -> str:
        return f"frame {self.index} of {self.video.path}"

    def read(self, shrink: int) -> tuple[Array, int]:
        return self.video.read(self.index, shrink)

    def coverage(self) -> Float32 | None:
        return None


def read_video(path: Path, tilts: Sequence[float] | None, degrees: float | None) -> Layout:
    if tilts is not None and len(tilts) != 1:
        raise InputError(f"{path} is one ring, so it takes one tilt, not {len(tilts)}")
    video = Video(path)
    moving = moving_frames(video.thumbnails)
    if len(moving) == 1:
        raise InputError(f"{path} has too few views: nothing in it moves")
    period: float | None
    if degrees is not None:
        period = 360 * (len(moving) - 1) / degrees
    elif not (period := frames_per_turn(video.thumbnails[moving])):
        raise InputError(
            f"{path} does not clearly come back to its first frame, so its angles are unknown; "
            "give degrees, the turn from the first frame to the last"
        )
    # A frame that is within a quarter of a step of the full turn only repeats the first.
    chosen = moving[: max(1, int(abs(period) + 0.75))]
    pans = 360 * np.arange(len(chosen)) / period
    stated = Stated.from_angles(len(chosen), pans, tilts[0] if tilts else None, labelled=False)
    return Layout("video", [VideoFrame(video, int(i)) for i in chosen], stated, video.shape)


def _decode(path: Path) -> Iterator[Bytes]:
    """The frames as a player shows them: with square pixels, and turned by their rotation tag."""
    av = optional_import("av", "video", "reading a video")
    try:
        with av.open(str(path.resolve()), options=_OPTIONS) as container:
            if not container.streams.video:
                raise InputError(f"{path} has no video stream")
            stream = container.streams.video[0]
            if stream.codec_context is None:
                raise InputError(f"{path} uses a codec that PyAV cannot decode")
            aspect = stream.sample_aspect_ratio or 1
            check_pixel_count(stream.height, round(stream.width * max(aspect, 1)), path)
            stream.codec_context.options = {"err_detect": "explode"}
            for frame in container.decode(stream):
                picture = frame.to_ndarray(format="rgb24", width=round(frame.width * aspect))
                yield np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90)))
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as a video: {first_line(error)}") from None
