"""What a layout states about the poses of its views."""

from dataclasses import dataclass, replace

import numpy as np

from jetview.arrays import ArrayLike, Float64, Indices
from jetview.errors import InputError
from jetview.geometry.camera import Camera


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
    turn_is_known: bool = True  # false where one full turn is only presumed

    @classmethod
    def from_angles(
        cls,
        count: int,
        pan: ArrayLike | None,
        tilt: ArrayLike | None = None,
        roll: ArrayLike | None = None,
        labelled: bool = True,
        turn_is_known: bool = True,
    ) -> "Stated":
        def column(values: ArrayLike, name: str) -> Float64:
            array = np.asarray(values, np.float64)
            if array.shape not in ((), (count,)) or not np.isfinite(array).all():
                raise InputError(
                    f"{name} must be one finite number, or one for each of the {count} views"
                )
            return np.broadcast_to(array, count).copy()

        pans = 360 * np.arange(count) / count if pan is None else column(pan, "pan")
        if labelled and _look_like_radians(pans):
            raise InputError(
                f"every pan is between {pans.min():.3g} and {pans.max():.3g}, as if in radians; "
                "give the angles in degrees"
            )
        tilts = None if tilt is None else column(tilt, "tilt")
        if tilts is not None and np.abs(tilts).max() > 90:
            raise InputError(
                f"tilt must be between -90 and 90 degrees, got {tilts[np.abs(tilts).argmax()]:g}"
            )
        if tilts is None and roll is not None:
            raise InputError("roll needs tilt as well; without both, a ring's cameras are fitted")
        return cls(
            pans % 360,
            tilts,
            None if roll is None else column(roll, "roll"),
            labelled=labelled and pan is not None,
            turn_is_known=turn_is_known and pan is not None,
        )

    @classmethod
    def from_cameras(cls, cameras: Camera) -> "Stated":
        return cls(cameras.pan, cameras.tilt, cameras=cameras)

    def subset(self, chosen: Indices) -> "Stated":
        parts = {name: getattr(self, name) for name in ("pan", "tilt", "roll", "cameras")}
        return replace(
            self, **{name: part[chosen] for name, part in parts.items() if part is not None}
        )


def _look_like_radians(pans: Float64) -> bool:
    """A turn of a few degrees in all would show nothing of an object."""
    distinct = np.unique(pans)
    within_a_turn = np.abs(distinct).max() <= 2 * np.pi + 0.01 and np.ptp(distinct) > 1
    return bool(len(distinct) > 3 and within_a_turn and (distinct % 0.5).any())
