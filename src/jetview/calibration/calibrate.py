"""Chooses how a capture's cameras are found."""

from dataclasses import replace

from jetview.calibration.result import Calibration
from jetview.calibration.ring import check_stated, fit_ring
from jetview.calibration.stated import Stated
from jetview.capture.capture import Capture
from jetview.geometry.pose import AngleMap


def calibrate(capture: Capture, stated: Stated) -> Calibration:
    if stated.cameras is not None:
        return Calibration(stated.cameras, stated.pan, stated.cameras.tilt, "calibrated")
    found = fit_ring(capture, stated.pan) if stated.tilt is None else check_stated(capture, stated)
    if stated.labelled:
        return found
    pan = found.angles.camera_pan(found.pan)
    return replace(found, pan=pan, angles=AngleMap(tilt_offset=found.angles.tilt_offset))
