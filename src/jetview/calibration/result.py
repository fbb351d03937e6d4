"""What calibration finds."""

from dataclasses import dataclass, field, replace

from jetview.arrays import Float64, Indices
from jetview.geometry.camera import Camera
from jetview.geometry.pose import AngleMap


@dataclass(frozen=True, eq=False)
class Calibration:
    cameras: Camera  # in the pixels of the pictures
    pan: Float64  # as users name the views; `angles` maps these to the cameras' own
    tilt: Float64
    method: str  # what the cameras were found from, in words
    miss: float | None = None  # the median reprojection error in working pixels, if measured
    angles: AngleMap = field(default_factory=AngleMap)
    is_reliable: bool = True  # whether one rigid object, so seen, explains the pictures
    correction: str | None = None  # of what was stated, in words

    def subset(self, chosen: Indices) -> "Calibration":
        return replace(
            self, cameras=self.cameras[chosen], pan=self.pan[chosen], tilt=self.tilt[chosen]
        )

    @property
    def warnings(self) -> tuple[str, ...]:
        """What a job that used these cameras should pass on."""
        if not self.is_reliable:
            return (f"the cameras are unreliable: {self}",)
        return (f"{self.correction}, and were corrected",) if self.correction else ()

    def __str__(self) -> str:
        fit = "" if self.miss is None else f", which they miss by {self.miss:.2f} working px"
        doubt = "" if self.is_reliable or self.miss is None else " (a poor fit)"
        notes = ["the object turns the other way"] * self.angles.backwards
        return "; ".join(filter(None, [self.method + fit + doubt, self.correction, *notes]))
