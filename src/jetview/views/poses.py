"""From what a layout states about its views to a camera for each."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jetview.arrays import ArrayLike, Float64, Indices
from jetview.errors import InputError
from jetview.geometry.camera import Camera
from jetview.views.capture import Capture
from jetview.views.ring import check_stated, fit_ring


@dataclass(frozen=True, eq=False)
class Stated:
    """Without `tilt`, the views are one ring whose cameras must be fitted.

    `labelled` pans are the user's own numbers and are kept even if the object turns the other way.
    """

    pan: Float64
    tilt: Float64 | None = None
    roll: Float64 | None = None
    cameras: Camera | None = None
    labelled: bool = True

    @classmethod
    def from_angles(
        cls,
        count: int,
        pan: ArrayLike | None,
        tilt: ArrayLike | None = None,
        roll: ArrayLike | None = None,
        labelled: bool = True,
    ) -> "Stated":
        def column(values: ArrayLike, name: str) -> Float64:
            array = np.asarray(values, np.float64)
            if array.shape not in ((), (count,)) or not np.isfinite(array).all():
                raise InputError(
                    f"{name} must be one finite number, or one for each of the {count} views"
                )
            return np.broadcast_to(array, count).copy()

        pans = 360 * np.arange(count) / count if pan is None else column(pan, "pan") % 360
        tilts = None if tilt is None else column(tilt, "tilt")
        if tilts is not None and np.abs(tilts).max() > 90:
            raise InputError(
                f"tilt must be between -90 and 90 degrees, got {tilts[np.abs(tilts).argmax()]:g}"
            )
        if tilts is None and roll is not None:
            raise InputError("roll needs tilt as well; without both, a ring's cameras are fitted")
        return cls(
            pans,
            tilts,
            None if roll is None else column(roll, "roll"),
            labelled=labelled and pan is not None,
        )

    @classmethod
    def from_cameras(cls, cameras: Camera) -> "Stated":
        return cls(cameras.pan, cameras.tilt, cameras=cameras)

    def subset(self, chosen: Indices) -> "Stated":
        parts = {name: getattr(self, name) for name in ("pan", "tilt", "roll", "cameras")}
        return replace(
            self, **{name: part[chosen] for name, part in parts.items() if part is not None}
        )


class Poses(NamedTuple):
    cameras: Camera
    pan: Float64
    tilt: Float64
    sense: int  # a camera's own pan is `sense` times the view's
    note: str  # what was fitted or assumed, for users


def settle_poses(capture: Capture, stated: Stated) -> Poses:
    if stated.cameras is not None:
        return Poses(stated.cameras, stated.pan, stated.cameras.tilt, 1, "calibrated")
    if stated.tilt is None:
        cameras, sense, note = fit_ring(capture, stated.pan)
        tilt = cameras.tilt
    else:
        tilt, roll = stated.tilt, 0 * stated.tilt if stated.roll is None else stated.roll
        cameras, sense, note = check_stated(capture, np.column_stack([stated.pan, tilt, roll]))
    if sense < 0:
        note += "; the object turns the other way"
    if stated.labelled:
        return Poses(cameras, stated.pan, tilt, sense, note)
    return Poses(cameras, sense * stated.pan % 360, tilt, 1, note)
