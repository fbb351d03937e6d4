"""Which poses a capture covers, and the camera that it would have had at any of them."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from jetview import arguments as check
from jetview.arrays import Float64, Indices
from jetview.geometry.camera import Camera, angle_between, rotation_from_angles, wrap_degrees
from jetview.geometry.pose import AngleMap, Pose
from jetview.once import once
from jetview.views.viewset import RING_SPREAD, ViewSet

_INTRINSICS = ("scale", "principal", "offset", "distance")
_WIDEST_GAP = (
    50  # degrees between two rows, or two views of a ring, across which views are still drawn
)
_FITTED_TILT_DOUBT = 6.0  # two fits of one ring can differ by this much
_STEADY_ROLL = 20  # degrees within which a ring's cameras can be interpolated
_CAMERA_SLACK = 25  # degrees by which a given camera may always lie beside the captured ones
FRAME_COLUMNS = 12


@dataclass(frozen=True, eq=False)
class Orbit:
    typical: Camera  # only its rotation depends on the pose
    roll: float
    angles: AngleMap
    poses: Float64  # (K, 2): captured pans and tilts, evenly spread
    near: float  # degrees from the nearest of them within which a pose is covered
    tilts: tuple[float, float]  # the range that is covered
    # For a ring, (F, FRAME_COLUMNS) by rising pan; see `frame_rows`.
    frames: Float64 | None = None
    stated_tilt: float | None = None  # of a ring, where its pictures showed another

    @classmethod
    def of(cls, views: ViewSet, spread: Indices) -> "Orbit":
        cameras, towards = views.cameras, views.cameras.towards[spread]
        apart = np.sort(angle_between(towards[:, None], towards), axis=1)
        near = 1.2 * float(np.quantile(apart[:, min(2, len(spread) - 1)], 0.75))
        low, high, rolls = float(views.tilt.min()), float(views.tilt.max()), cameras.roll[spread]
        is_ring = views.is_ring
        if is_ring:
            low = high = float(np.median(views.tilt))
        else:
            low, high = max(low - 1, -90), 90 if high > 90 - near else high + 1
        medians: dict[str, Any] = {
            name: np.median(getattr(cameras, name), 0) for name in _INTRINSICS
        }
        typical = replace(cameras[0], **medians)
        roll = rolls[np.abs(wrap_degrees(rolls[:, None] - rolls)).sum(1).argmin()]
        frames = None
        if is_ring and np.abs(wrap_degrees(rolls - roll)).max() < _STEADY_ROLL:
            order = spread[np.unique(views.pan[spread], return_index=True)[1]]
            frames = frame_rows(views.pan[order], cameras[order], views.calibration.angles)
        offset = float(np.median(cameras.tilt - views.tilt))
        poses = np.column_stack([views.pan, views.tilt])
        return cls(
            typical,
            float(roll),
            replace(views.calibration.angles, tilt_offset=offset),
            poses[spread],
            near,
            (low, high),
            frames,
            float(views.stated.tilt[0]) if is_ring and views.stated.tilt is not None else None,
        )

    @property
    def is_ring(self) -> bool:
        return self.tilts[1] - self.tilts[0] < RING_SPREAD

    @property
    def usual_tilt(self) -> float:
        return sum(self.tilts) / 2 if self.is_ring else float(np.clip(20, *self.tilts))

    @once
    def _directions(self) -> Float64:
        return rotation_from_angles(self.poses[:, 0], self.poses[:, 1], 0)[:, 2]

    def _nearest(self, pan: float, tilt: float) -> tuple[float, int]:
        """Degrees to the nearest captured pose, and which that is."""
        p, t = math.radians(pan), math.radians(tilt)
        nearness = self._directions @ [
            -math.cos(t) * math.sin(p),
            math.cos(t) * math.cos(p),
            -math.sin(t),
        ]
        nearest = int(nearness.argmax())
        return math.degrees(math.acos(min(nearness[nearest], 1))), nearest

    def covers(self, pan: float, tilt: float) -> bool:
        """Whether the pose is near a captured one, or between one above and one below."""
        if self._nearest(pan, tilt)[0] <= self.near:
            return True
        if self.is_ring:
            ahead = (self.poses[:, 0] - pan) % 360
            return bool(ahead.min() + 360 - ahead.max() <= _WIDEST_GAP)
        aside = np.abs(wrap_degrees(self.poses[:, 0] - pan)) * math.cos(math.radians(tilt))
        rises = self.poses[aside <= self.near, 1] - tilt
        return bool(
            rises[rises > 0].min(initial=np.inf) - rises[rises < 0].max(initial=-np.inf)
            <= _WIDEST_GAP
        )

    def checked(self, pan: float, tilt: float | None) -> Pose:
        """The pose to draw, or an error that names what the capture lacks."""
        pan, (low, high) = check.number_within(pan, "pan", -1e9, 1e9) % 360, self.tilts
        if tilt is None and not self.is_ring:
            raise ValueError(f"tilt is needed: this model covers {low:.0f} to {high:.0f} degrees")
        tilt = self.usual_tilt if tilt is None else check.number_within(tilt, "tilt", -90, 90)
        if self.is_ring:
            if tilt != self.stated_tilt and abs(tilt - self.usual_tilt) > (
                RING_SPREAD if self.frames is None else _FITTED_TILT_DOUBT
            ):
                raise ValueError(
                    f"tilt {tilt:g} is outside the capture, one ring at tilt "
                    f"{self.usual_tilt:.1f}; leave tilt out"
                )
            tilt = self.usual_tilt
        elif not low <= tilt <= high:
            raise ValueError(
                f"tilt {tilt:g} is outside the capture, which covers {low:.0f} to {high:.0f} degrees"
            )
        if not self.covers(pan, tilt):
            raise ValueError(
                f"pan {pan:g} at tilt {tilt:g} is outside the capture: "
                f"the nearest view is {self._nearest(pan, tilt)[0]:.0f} degrees away"
            )
        return Pose(pan, tilt)

    def pose_of(self, camera: Camera) -> Pose:
        """For a camera that may stand a little beside the capture, or an error."""
        pose = self.angles.pose_of(camera)
        return (
            pose
            if self._nearest(*pose)[0] <= max(self.near, _CAMERA_SLACK)
            else self.checked(*pose)
        )

    def beside(self, pan: float, pans: Float64) -> list[tuple[int, float, float]]:
        """Of these pans on a ring, those on either side: each one's place, its weight, and the
        degrees from it to `pan`. Past the end of an arc there is only one."""
        ahead = (pans - pan + 1e-9) % 360 - 1e-9
        after, before = int(ahead.argmin()), int(ahead.argmax())
        to_after, from_before = max(float(ahead[after]), 0), 360 - float(ahead[before])
        both = [(before, to_after, from_before), (after, from_before, -to_after)]
        if to_after < 1e-6 or not self.covers(pan + (to_after - from_before) / 2, self.usual_tilt):
            place, _, degrees = min(both, key=lambda side: abs(side[2]))
            return [(place, 1.0, degrees)]
        return [
            (place, weight / (to_after + from_before), degrees) for place, weight, degrees in both
        ]

    def nearest_covered(self, pan: float, tilt: float) -> Pose:
        tilt = self.usual_tilt if self.is_ring else float(np.clip(tilt, *self.tilts))
        if not self.covers(pan, tilt):
            pan, tilt = self.poses[self._nearest(pan, tilt)[1]].tolist()
        return Pose(pan % 360, tilt)

    def camera(self, pan: float, tilt: float) -> tuple[Camera, float]:
        """The camera, and the exposure there."""
        if self.frames is None:
            return replace(
                self.typical, rotation=self.angles.rotation(Pose(pan, tilt), self.roll)
            ), 1.0
        x, y, scale, exposure, lead, own_tilt, roll, *offset, nearness, aspect = _spline(
            self.frames, pan
        )
        camera = replace(
            self.typical,
            rotation=rotation_from_angles(self.angles.camera_pan(pan) + lead, own_tilt, roll),
            principal=np.array([x, y]),
            scale=np.array([scale, scale * aspect]),
            offset=np.array(offset),
            distance=np.array(1 / nearness if nearness > 0 else np.inf),
        )
        return camera, exposure


def frame_rows(pans: Float64, cameras: Camera, angles: AngleMap) -> Float64:
    """Each has the pan; the principal point, scale and exposure; how far the optical axis leads that
    pan, and its tilt and roll; the offset, the inverse of the distance, and y's scale over x's."""
    axes = replace(cameras, offset=0 * cameras.offset)
    lead, roll = (
        np.unwrap(wrap_degrees(a), period=360)
        for a in (axes.pan - angles.camera_pan(pans), axes.roll)
    )
    scale, aspect = cameras.scale[:, 0], cameras.scale[:, 1] / cameras.scale[:, 0]
    columns = [
        scale,
        np.ones(len(pans)),
        lead,
        axes.tilt,
        roll,
        cameras.offset,
        1 / cameras.distance,
    ]
    return np.column_stack([pans, cameras.principal, *columns, aspect])


def _spline(table: Float64, pan: float) -> Float64:
    """A periodic Catmull-Rom curve through the table's columns, over the pans in its first."""
    index = np.searchsorted(table[:, 0], pan, "right") + np.arange(-2, 2)
    rows = table[index % len(table)]
    pans, values = rows[:, 0] + 360 * (index // len(table)), rows[:, 1:]
    span = pans[2] - pans[1]
    t, slopes = (
        (pan - pans[1]) / span,
        (values[2:] - values[:2]) * (span / (pans[2:] - pans[:2]))[:, None],
    )
    rise = values[2] - values[1]
    curve: Float64 = (
        values[1] + t * rise + t * (1 - t) * ((1 - t) * (slopes[0] - rise) + t * (rise - slopes[1]))
    )
    return curve
