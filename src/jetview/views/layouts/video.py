"""A turntable video, through PyAV. Frames are decoded in order and counted: headers lie."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jetview.arrays import Array, Bytes, Float32
from jetview.errors import InputError, first_line, optional_import
from jetview.pictures.files import check_pixel_count
from jetview.views.capture import check_view_count
from jetview.views.layouts.common import Layout
from jetview.views.layouts.turn import frames_per_turn, moving_frames, thumbnail
from jetview.views.poses import Stated

SUFFIXES = frozenset(
    [".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv"]
)
_KEPT_BYTES = 384 << 20
# A playlist under a video's name must not make FFmpeg open other files or addresses.
_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf"}


class Video:
    """Keeps all frames, halved as often as its memory budget needs. Finer ones are decoded again."""

    def __init__(self, path: Path) -> None:
        self.path, self.factor = path, 1
        self.kept: list[Bytes] = []
        self._restart()
        for picture in self._decode():
            if not self.kept:
                self.shape = picture.shape[:2]
            elif picture.shape[:2] != self.shape:
                raise InputError(f"{path} changes its size at frame {len(self.kept)}")
            self.kept.append(_reduced(picture, self.factor))
            check_view_count(len(self.kept), path)
            if len(self.kept) * self.kept[0].nbytes > _KEPT_BYTES:
                self.factor *= 2
                for i, kept in enumerate(self.kept):
                    self.kept[i] = _reduced(kept, 2)
        check_view_count(len(self.kept), path)

    def _restart(self) -> None:
        self._lock, self._position = threading.Lock(), 0
        self._cursor: Iterator[Bytes] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name[0] != "_"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._restart()

    def _decode(self) -> Iterator[Bytes]:
        av = optional_import("av", "video", "reading a video")
        try:
            with av.open(str(self.path.resolve()), options=_OPTIONS) as container:
                if not container.streams.video:
                    raise InputError(f"{self.path} has no video stream")
                stream = container.streams.video[0]
                check_pixel_count(stream.height, stream.width, self.path)
                stream.codec_context.options = {"err_detect": "explode"}
                for frame in container.decode(stream):
                    yield np.ascontiguousarray(
                        np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                    )
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} cannot be read as a video: {first_line(error)}"
            ) from None

    def read(self, index: int, shrink: int) -> tuple[Array, int]:
        if shrink % self.factor == 0:
            return self.kept[index], self.factor
        with self._lock:
            if self._cursor is None or index < self._position:
                self._cursor, self._position = self._decode(), 0
            for picture in self._cursor:
                self._position += 1
                if self._position > index:
                    return picture, 1
        raise InputError(f"{self.path} has changed since the views were loaded")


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
    thumbnails = np.array([thumbnail(picture) for picture in video.kept])
    moving = moving_frames(thumbnails)
    period = (
        frames_per_turn(thumbnails[moving])
        if degrees is None
        else 360 * (len(moving) - 1) / degrees
    )
    if not period:
        raise InputError(
            f"{path} does not come back to its first frame, so its angles are unknown; give degrees, "
            "the turn from the first frame to the last"
        )
    count = min(len(moving), int(abs(period) + 0.75))
    stated = Stated.from_angles(
        count, 360 * np.arange(count) / period, tilts and tilts[0], labelled=False
    )
    return Layout("video", [VideoFrame(video, int(i)) for i in moving[:count]], stated, video.shape)


def _reduced(picture: Bytes, factor: int) -> Bytes:
    return picture if factor == 1 else np.asarray(Image.fromarray(picture).reduce(factor))
