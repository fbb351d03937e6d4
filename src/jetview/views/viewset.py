"""A set of views of one object, each with a camera."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from jetview import arguments as check
from jetview.arrays import Array, ArrayLike, Float32, Float64, Indices
from jetview.calibration.calibrate import calibrate
from jetview.calibration.result import Calibration
from jetview.calibration.rig import around_the_object
from jetview.calibration.stated import Stated
from jetview.capture.capture import Capture, check_view_count
from jetview.errors import InputError
from jetview.geometry.camera import Camera, angle_between, rotation_from_angles
from jetview.once import built_once
from jetview.parallel import Workers
from jetview.pictures.frames import ArrayFrame, FileFrame, Frame
from jetview.pictures.layers import as_picture

RING_SPREAD = 2.0  # degrees of tilt within which views are one ring


@dataclass(frozen=True, eq=False)
class View:
    """One picture as it was given, the object's coverage of each pixel, and its camera."""

    name: str
    image: Array  # (H, W) or (H, W, channels)
    mask: Float32  # (H, W), from 0 to 1
    camera: Camera
    layers: Float32  # the colours on black, then the mask
    scale: float  # from these pixels to the set's working pixels


class ViewSet:
    """Views of one object. Pictures are read on demand, and a plain ring's cameras are fitted when
    `cameras`, `pan` or `tilt` is first used.

    `views[i]` is a `View`; a slice, an index array or a mask gives a smaller `ViewSet`, whose
    views keep their cameras.
    """

    def __init__(
        self,
        frames: Sequence[Frame],
        shape: tuple[int, int],
        stated: Stated,
        source: str,
        layout: str,
        other_files: Sequence[str] = (),
    ) -> None:
        check_view_count(len(frames), source)
        self.capture = Capture(frames, shape)
        self.shape, self.source, self.layout = shape, source, layout
        self.stated, self._other_files = stated, other_files
        self._whole: tuple[ViewSet, Indices] | None = None
        self._prepared: dict[None, Calibration] = {}

    @classmethod
    def from_arrays(
        cls,
        images: Sequence[ArrayLike] | Array,
        pan: ArrayLike | None = None,
        tilt: ArrayLike | None = None,
        roll: ArrayLike | None = None,
        masks: Sequence[ArrayLike] | Array | None = None,
        cameras: Camera | Sequence[Camera] | None = None,
    ) -> "ViewSet":
        """Pictures in memory, with their angles in degrees or with their `cameras`.

        Without `tilt` they are one ring, whose cameras are fitted; without `pan` too, a ring of
        equal steps.
        """
        count = len(images)
        check_view_count(count, "images")
        if isinstance(images, np.ndarray):
            check.check_image_shape(images.shape[:3], "images")
        if masks is not None and len(masks) != count:
            raise InputError(f"there are {count} images but {len(masks)} masks")
        frames = [
            ArrayFrame(
                f"image {i}",
                check.pixels_of(image, f"image {i}"),
                None if masks is None else np.asarray(masks[i]),
            )
            for i, image in enumerate(images)
        ]
        shape = as_picture(frames[0].image, "image 0").shape[:2]
        for frame in frames:
            if frame.image.shape[:2] != shape:
                raise InputError(
                    f"{frame.name} has shape {frame.image.shape}, but image 0 has {shape}"
                )
        if cameras is None:
            stated = Stated.from_angles(count, pan, tilt, roll)
        elif len(cameras) != count or not (pan is tilt is roll is None):
            raise InputError(f"give one camera for each of the {count} images, and then no angles")
        else:
            given = cameras if isinstance(cameras, Camera) else Camera.stack(cameras)
            stated = Stated.from_cameras(around_the_object(given, shape))
        return cls(frames, shape, stated, "the arrays", "arrays")

    @property
    def calibration(self) -> Calibration:
        return self._prepared.get(None) or self.prepare(Workers(1))

    def prepare(self, workers: Workers) -> Calibration:
        """Lets a job's threads share the first look at the pictures and the fit of the cameras."""
        return built_once(self._prepared, None, lambda: self._calibrate(workers))

    def _calibrate(self, workers: Workers) -> Calibration:
        if self._whole is not None:
            whole, chosen = self._whole
            return whole.prepare(workers).subset(chosen)
        if workers.count > 1:
            self.capture.take_survey(workers)
        return calibrate(self.capture, self.stated, self.source, workers)

    @property
    def cameras(self) -> Camera:
        """One camera per view, in the pixels of the pictures as given."""
        return self.calibration.cameras

    @property
    def pan(self) -> Float64:
        """Degrees in [0, 360)."""
        return self.stated.pan if self.stated.labelled else self.calibration.pan

    @property
    def tilt(self) -> Float64:
        return self.calibration.tilt

    @property
    def is_ring(self) -> bool:
        """Whether the views form one row, which need not go all the way round."""
        return bool(
            self.stated.tilt is None
            or min(np.ptp(self.stated.tilt), np.ptp(self.tilt)) < RING_SPREAD
        )

    @property
    def names(self) -> list[str]:
        return [frame.name for frame in self.capture.frames]

    @property
    def files(self) -> list[str]:
        """Every file of the capture, whether these views are read from it or not."""
        if self._whole:
            return self._whole[0].files
        return [self.source, *self._other_files, *self.picture_files]

    @property
    def picture_files(self) -> list[str]:
        """The pictures and masks that these views are read from."""
        frames = [frame for frame in self.capture.frames if isinstance(frame, FileFrame)]
        return [name for f in frames for name in (f.name, f.mask, f.usable) if name]

    def nearest(self, pan: float, tilt: float | None = None) -> int:
        """The index of the view closest to this pose; without `tilt`, closest in pan."""
        tilts = self.tilt if tilt is not None else 0
        wanted, known = (
            rotation_from_angles(pan, tilt or 0, 0),
            rotation_from_angles(self.pan, tilts, 0),
        )
        return int(
            (
                angle_between(known[:, 2], wanted[2]) + 1e-3 * angle_between(known[:, 0], wanted[0])
            ).argmin()
        )

    def __len__(self) -> int:
        return len(self.capture.frames)

    @overload
    def __getitem__(self, index: int) -> View: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> "ViewSet": ...
    def __getitem__(self, index: Any) -> "View | ViewSet":
        if not isinstance(index, int | np.integer):
            chosen = np.arange(len(self))[index]
            frames = [self.capture.frames[i] for i in chosen]
            part = ViewSet(frames, self.shape, self.stated.subset(chosen), self.source, self.layout)
            part._whole = self, chosen
            return part
        frame, layers = self.capture.frames[int(index)], self.capture.layers(int(index))
        picture = frame.read(1)[0]
        image = picture[..., 0] if picture.shape[2] == 1 else picture
        if (white := self.capture.survey.white) not in (None, 1):  # jets keep the given levels
            layers = np.concatenate([layers[:-1] * white, layers[-1:]])
        return View(frame.name, image, layers[-1], self.cameras[index], layers, self.capture.zoom)

    def __iter__(self) -> Iterator[View]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"<ViewSet of {len(self)} views, {self.shape[1]} x {self.shape[0]}, from {self.source}>"
        )
