"""What a model consists of."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from jetview.kernels.bank import GaborBank
from jetview.model.orbit import Orbit
from jetview.model.sample import Sample
from jetview.model.surface import Surface


@dataclass(frozen=True)
class BuildReport:
    """PSNR is in dB against `checked` captured views that the model does not store; None without any."""

    samples: int
    seconds: float
    checked: int
    psnr: float | None
    worst_psnr: float | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Contents(NamedTuple):
    shape: tuple[int, int]
    colours: int
    scale: float  # from the pictures' pixels to working pixels
    reduction: int  # by which the samples are smaller than the pictures
    bank: GaborBank
    orbit: Orbit
    surface: Surface
    samples: Sequence[Sample]
    report: BuildReport
