"""Says in words what is poor about a model, and why."""

from collections.abc import Sequence

import numpy as np

from jetview.geometry.camera import angle_between
from jetview.model.surface import Surface
from jetview.model.validation import Verdict
from jetview.views.viewset import ViewSet

# In dB over the object: below which ghosts are plain to see; and above which nothing is missed.
_POOR, _FINE = 21.0, 35.0
_DOUBLE_STEP = 2.0  # at least, is lost where a sample is left out for want of other views
_LEAST_GAIN = 1.0  # over a cross-fade
_WIDE_STEP = 15.0  # degrees between neighbouring samples


def warnings_about(
    views: ViewSet, stored: Sequence[int], surface: Surface, verdict: Verdict
) -> tuple[str, ...]:
    warnings = []
    psnr, gain = verdict.psnr.mean(), verdict.gain
    poor = _POOR - _DOUBLE_STEP * (len(stored) > 0.9 * len(views))
    if psnr < poor or (gain < _LEAST_GAIN and psnr < _FINE):
        how = "poor" if gain >= _LEAST_GAIN else "hardly better than a cross-fade, or worse"
        warnings.append(f"views between the samples are {how}: {_cause(views, stored, surface)}")
    warnings += views.calibration.warnings
    if surface.doubt:
        warnings.append(
            f"the surface is unreliable, and with it correspond and graph: {surface.doubt}"
        )
    return tuple(warnings)


def _cause(views: ViewSet, stored: Sequence[int], surface: Surface) -> str:
    towards = views.cameras.towards[list(stored)]
    step = float(np.median(np.sort(angle_between(towards[:, None], towards), axis=1)[:, 1]))
    if step > _WIDE_STEP:
        remedy = "store more samples" if len(stored) < 0.7 * len(views) else "take more pictures"
        return f"the samples are {step:.0f} degrees apart; {remedy}"
    if not views.calibration.is_reliable:
        return "no rigid turn explains the pictures"
    if surface.doubt:
        return "the object is hard to tell from its backdrop; masks would help"
    return "thin, shiny or see-through parts change too much from one picture to the next"
