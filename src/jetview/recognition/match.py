"""What `Gallery.recognize` returns."""

from dataclasses import dataclass, field
from typing import Any

from jetview.arrays import Bools, Float64
from jetview.geometry.camera import Camera


@dataclass(frozen=True, eq=False)
class Match:
    """`name` is None for an unknown object; the pose and box are then None too, and `runners_up`
    starts with the closest that was rejected. `score` is the probability that the match is right; it is
    0 for a runner-up that was not worth a trial.

    `roll` is how far the picture is turned anticlockwise from the capture's, from -180 to 180
    degrees. `camera` takes the object's world to the picture, and `box` is left, top, right, bottom
    in its pixels. `points` are the vertices that were matched, if any were, and `agreeing` marks
    those that fit the object.
    """

    name: str | None
    score: float
    pan: float | None = None
    tilt: float | None = None
    box: tuple[float, ...] | None = None
    runners_up: tuple["Match", ...] = ()
    points: Float64 | None = field(default=None, repr=False)
    agreeing: Bools | None = field(default=None, repr=False)
    roll: float | None = None
    camera: Camera | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        own = {
            name: getattr(self, name) for name in ("name", "score", "pan", "tilt", "roll", "box")
        }
        return own | {
            "projection": None if self.camera is None else self.camera.projection.tolist(),
            "runners_up": [{key: getattr(other, key) for key in own} for other in self.runners_up],
        }

    def __str__(self) -> str:
        others = ", ".join(f"{other.name} {other.score:.2f}" for other in self.runners_up)
        if self.name is None or self.box is None:
            return "unknown" + (f" (closest: {others})" if others else "")
        box = ", ".join(f"{edge:.0f}" for edge in self.box)
        text = f"{self.name} at pan {self.pan:.1f}, tilt {self.tilt:.1f}, roll {self.roll:.1f}, "
        text += f"score {self.score:.2f}, box {box}"
        return text + (f" (next: {others})" if others else "")
