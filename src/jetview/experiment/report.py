"""The experiment's results."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jetview.arrays import Array, Float64
from jetview.experiment.cells import CELL_PAN, CELL_TILT
from jetview.experiment.scoring import Example
from jetview.geometry.paths import HOP

MATRIX_STEP = 2 * HOP
PAPER_MEAN, PAPER_MAX = 0.05, 0.11  # the errors on which the paper's claim of 36 views rests
_MATRIX_SHAPE = (round(CELL_TILT / MATRIX_STEP) + 1, round(CELL_PAN / MATRIX_STEP) + 1)


@dataclass(frozen=True, eq=False)
class Report:
    """`errors` has a row per defined entry, with the fields start, novel (indices of views),
    pan_offset, tilt_offset, E, blank, nearest (the controls; NaN if not run) and is_sample."""

    errors: Array
    possible: int  # entries if every track had reached its end
    views: int
    untrackable: int  # cells cut short because two views were too far apart to track
    reach: tuple[float, float]  # the typical cell's pan and tilt, in degrees
    example: Example | None = field(default=None, repr=False)
    # How many views cover the set within the paper's limits; None if none do or that was not sought.
    views_needed: int | None = None
    covered: bool = field(default=False, repr=False)  # whether it was sought
    warnings: tuple[str, ...] = ()  # about the cameras

    @property
    def entries(self) -> int:
        return len(self.errors)

    @property
    def defined(self) -> float:
        """The share of possible entries that tracking reached."""
        return self.entries / self.possible

    @property
    def mean(self) -> float:
        return float(self.errors["E"].mean())

    @property
    def std(self) -> float:
        return float(self.errors["E"].std())

    @property
    def max(self) -> float:
        return float(self.errors["E"].max())

    @property
    def mean_novel(self) -> float:
        """The mean without the samples' own entries."""
        return float(self.errors["E"][~self.errors["is_sample"]].mean())

    @property
    def controls(self) -> dict[str, float]:
        """Mean E of a blank image and of the nearest sample's graph; empty if they were not run."""
        means = {name: float(self.errors[name].mean()) for name in ("blank", "nearest")}
        return {name: mean for name, mean in means.items() if not math.isnan(mean)}

    @property
    def matrix(self) -> Float64:
        """(5, 7): mean E by tilt and pan offset, to the nearest 7.2 degrees; NaN without entries."""
        offsets = [
            np.rint(self.errors[name] / MATRIX_STEP).astype(np.intp)
            for name in ("tilt_offset", "pan_offset")
        ]
        cell, size = (
            np.ravel_multi_index(offsets, _MATRIX_SHAPE, mode="clip"),
            math.prod(_MATRIX_SHAPE),
        )
        counts = np.bincount(cell, minlength=size)
        means = np.bincount(cell, self.errors["E"], size) / np.where(counts, counts, np.nan)
        return means.reshape(_MATRIX_SHAPE)

    @property
    def meets_paper(self) -> bool:
        return self.mean <= PAPER_MEAN and self.max <= PAPER_MAX

    @property
    def covering_views(self) -> int:
        """How many cells of the typical size tile the hemisphere or ring, whatever their errors."""
        spans = (
            whole / part - 1e-6 for whole, part in zip((360, 90), self.reach, strict=True) if part
        )
        return math.prod(math.ceil(span) for span in spans)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the table of errors, ready for JSON."""
        names = "views entries defined mean std max mean_novel controls untrackable reach covering_views"
        names += " meets_paper views_needed warnings"
        matrix = [[None if math.isnan(e) else e for e in row] for row in self.matrix.tolist()]
        return {name: getattr(self, name) for name in names.split()} | {"matrix": matrix}

    def __str__(self) -> str:
        novel = self.errors[~self.errors["is_sample"]]

        def means(name: str) -> str:
            return f"{self.errors[name].mean():<14.4f}{novel[name].mean():.4f}"

        rows = [
            ("", "all entries   without samples"),
            ("mean error", means("E")),
            *((f"control: {name}", means(name)) for name in self.controls),
            ("standard deviation", f"{self.std:.4f}"),
            ("maximum error", f"{self.max:.4f}"),
            ("entries", f"{self.entries:,} ({self.defined:.1%} defined)"),
        ]
        if self.untrackable:
            rows.append(("too far apart to track", f"{self.untrackable:,} of {self.views:,} cells"))
        lines = [f"{name:<24}{value}" for name, value in rows]
        lines += ["", "mean E by offset from the start view, in degrees"]
        lines.append(
            "tilt\\pan" + "".join(f"{MATRIX_STEP * i:8.1f}" for i in range(_MATRIX_SHAPE[1]))
        )
        for i, row in reversed(list(enumerate(self.matrix))):
            if not np.isnan(row).all():
                values = "".join(f"{'-':>8}" if math.isnan(e) else f"{e:8.4f}" for e in row)
                lines.append(f"{MATRIX_STEP * i:8.1f}{values}")
        return "\n".join([*lines, "", self._verdict(), *(f"warning: {w}" for w in self.warnings)])

    def _verdict(self) -> str:
        pan, tilt = self.reach
        size, whole = (f"{pan:.1f} x {tilt:.1f}", "hemisphere") if tilt else (f"{pan:.1f}", "ring")
        limits = f"the paper's limits (mean E {PAPER_MEAN}, maximum {PAPER_MAX})"
        if self.meets_paper:
            return f"Cells of {size} degrees meet {limits}: {self.views_needed} views cover the {whole}."
        missed = f"Cells of {size} degrees ({self.covering_views} views) miss {limits}.\n"
        if not self.covered:
            return missed + "The option cover finds how many views meet them."
        if self.views_needed is None:
            return missed + "No smaller cells meet them either."
        return missed + f"Smaller cells meet them: {self.views_needed} views cover the {whole}."
