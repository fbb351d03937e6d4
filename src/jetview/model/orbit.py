"""Which poses a capture covers, and the camera that it would have had at any of them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from jetview import arguments as check
from jetview.arrays import Float64, Indices
from jetview.geometry.camera import Camera, angle_between, rotation_from_angles, wrap_degrees
from jetview.geometry.pose import AngleMap, Pose
from jetview.once import once
from jetview.views.viewset import ViewSet

_INTRINSICS = ("scale", "principal", "offset", "distance")
_WIDEST_GAP = 50  # degrees of tilt between two rows, across which views are still drawn
_RING_SPREAD = 2.0  # degrees of tilt within which views are one ring
_FITTED_TILT_DOUBT = 6.0  # two fits of one ring can differ by this much


@dataclass(frozen=True, eq=False)
class Orbit:
    typical: Camera  # only its rotation depends on the pose
    roll: float
    angles: AngleMap
    poses: Float64  # (K, 2): captured pans and tilts, evenly spread
    near: float  # degrees from the nearest of them within which a pose is covered
    tilts: tuple[float, float]  # the range that is covered
    # For a fitted ring, (F, 5) by rising pan: pan, principal x and y, scale, exposure.
    frames: Float64 | None = None

    @classmethod
    def of(cls, views: ViewSet, spread: Indices) -> "Orbit":
        cameras, towards = views.cameras, views.cameras.towards[spread]
        apart = np.sort(angle_between(towards[:, None], towards), axis=1)
        near = 1.2 * float(np.quantile(apart[:, min(2, len(spread) - 1)], 0.75))
        low, high, rolls = float(views.tilt.min()), float(views.tilt.max()), cameras.roll[spread]
        is_ring = high - low < _RING_SPREAD
        if not is_ring:
            low, high = max(low - 1, -90), 90 if high > 90 - near else high + 1
        typical = replace(
            cameras[0],
            fit=0,
            **{name: np.median(getattr(cameras, name), axis=0) for name in _INTRINSICS},
        )
        roll = rolls[np.abs(wrap_degrees(rolls[:, None] - rolls)).sum(1).argmin()]
        frames = None
        if is_ring and cameras.fit:
            order = spread[np.argsort(views.pan[spread])]
            frames = np.column_stack(
                [views.pan, cameras.principal, cameras.scale[:, 0], np.ones(len(views))]
            )[order]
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
        )

    @property
    def is_ring(self) -> bool:
        return self.tilts[1] - self.tilts[0] < _RING_SPREAD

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
            if abs(tilt - self.usual_tilt) > (
                _RING_SPREAD if self.frames is None else _FITTED_TILT_DOUBT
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

    def nearest_covered(self, pan: float, tilt: float) -> Pose:
        tilt = self.usual_tilt if self.is_ring else float(np.clip(tilt, *self.tilts))
        if not self.covers(pan, tilt):
            pan, tilt = self.poses[self._nearest(pan, tilt)[1]].tolist()
        return Pose(pan % 360, tilt)

    def camera(self, pan: float, tilt: float) -> tuple[Camera, float]:
        """The camera, and the exposure there."""
        rotation = self.angles.rotation(Pose(pan, tilt), self.roll)
        if self.frames is None:
            return replace(self.typical, rotation=rotation), 1.0
        x, y, scale, exposure = _spline(self.frames, pan)
        return replace(
            self.typical, rotation=rotation, principal=np.array([x, y]), scale=np.full(2, scale)
        ), exposure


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
