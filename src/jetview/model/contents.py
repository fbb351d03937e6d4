"""What a model consists of."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from jetview.kernels.bank import GaborBank
from jetview.model.motion import StoredMotion
from jetview.model.orbit import Orbit
from jetview.model.sample import Sample
from jetview.model.surface import Surface


@dataclass(frozen=True)
class BuildReport:
    """PSNR is in dB over the object, on `checked` views that were left out; None if none could be."""

    samples: int
    seconds: float
    checked: int
    psnr: float | None
    worst_psnr: float | None
    cross_fade_psnr: float | None = None  # of blending the same samples without moving them
    shaping_views: int | None = None  # how many views the surface and the correspondences saw
    warnings: tuple[str, ...] = ()  # what is poor about the model, and why

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Trust(NamedTuple):
    """In the surface, against the photographs' own correspondences."""

    share: float  # from 0 to 1
    is_alone: bool  # it also decides where the object ends, on a coarse copy of the backdrop


SURFACE_ALONE = Trust(1.0, True)


class Contents(NamedTuple):
    shape: tuple[int, int]
    colours: int
    scale: float  # from the pictures' pixels to working pixels
    reduction: int  # by which the samples are smaller than the pictures
    bank: GaborBank
    orbit: Orbit
    surface: Surface
    samples: Sequence[Sample]
    motions: Mapping[int, StoredMotion]  # by sample; one that has none moves with the surface
    trust: Trust
    extent: float  # of what moves, in the pictures' pixels
    profile: bytes | None  # the samples' ICC profile, if they are not in sRGB
    report: BuildReport
