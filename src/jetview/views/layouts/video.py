"""A turntable video. Frames are decoded in order and placed by their timestamps: headers lie."""

import io
import mmap
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jetview.arrays import Array, Float32
from jetview.calibration.stated import Stated
from jetview.capture.capture import check_view_count
from jetview.errors import InputError
from jetview.pictures.files import read_picture
from jetview.views.layouts.common import Layout
from jetview.views.layouts.decoding import decode
from jetview.views.layouts.turn import moving_frames, thumbnail, time_per_turn

SUFFIXES = frozenset(
    [".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv"]
)
MAX_FRAMES = 20_000
_STILL_QUALITY = 96  # loses far less than a video codec has already


class Video:
    """Decodes once, into JPEG stills in a nameless temporary file.

    Any thread can then read any frame, at any reduction, without going through those before it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._offsets = [0]
        thumbnails: list[Float32] = []
        times: list[float | None] = []
        with tempfile.TemporaryFile() as file:
            for index, (picture, time) in enumerate(decode(path)):
                if index == 0:
                    self.shape = picture.shape[:2]
                elif picture.shape[:2] != self.shape:
                    raise InputError(f"{path} changes its size at frame {index}")
                if index == MAX_FRAMES:
                    raise InputError(f"{path} has more than the limit of {MAX_FRAMES:,} frames")
                Image.fromarray(picture).save(file, "JPEG", quality=_STILL_QUALITY, subsampling=0)
                self._offsets.append(file.tell())
                thumbnails.append(thumbnail(picture))
                times.append(time)
            check_view_count(len(thumbnails), path)
            file.flush()
            self._stills = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.thumbnails, self.times = np.array(thumbnails), np.array(times, np.float64)
        if not (np.diff(self.times) > 0).all():  # AVI, for one, has no times of presentation
            self.times = np.arange(len(times), dtype=np.float64)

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

    def focal_length(self) -> None:
        return None

    def coverage(self) -> Float32 | None:
        return None


def read_video(path: Path, tilts: Sequence[float] | None, degrees: float | None) -> Layout:
    if tilts is not None and len(tilts) != 1:
        raise InputError(f"{path} is one ring, so it takes one tilt, not {len(tilts)}")
    video = Video(path)
    moving, times = moving_frames(video.thumbnails, video.times)
    if len(moving) == 1:
        raise InputError(f"{path} has too few views: nothing in it moves")
    period: float | None = None if degrees is None else 360 * times[-1] / degrees
    # Where the pictures never come round, calibration measures how far they turn.
    period = period or time_per_turn(video.thumbnails[moving], times) or 2 * times[-1] - times[-2]
    # A frame that is within a quarter of a step of the full turn only repeats the first.
    in_turn = times + np.diff(times, prepend=0) / 4 <= abs(period)
    chosen, pans = moving[in_turn], 360 * times[in_turn] / period
    stated = Stated.from_angles(
        len(chosen),
        pans,
        tilts[0] if tilts else None,
        labelled=False,
        turn_is_known=degrees is not None,
    )
    return Layout("video", [VideoFrame(video, int(i)) for i in chosen], stated, video.shape)
