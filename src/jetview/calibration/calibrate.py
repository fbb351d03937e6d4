"""Chooses how a capture's cameras are found."""

from dataclasses import replace

import numpy as np

from jetview.calibration.grid import as_stated, fit_grid, with_stated_tilts
from jetview.calibration.result import Calibration
from jetview.calibration.ring import fit_ring
from jetview.calibration.stated import Stated
from jetview.calibration.tracks import Scene
from jetview.capture.capture import Capture
from jetview.geometry.camera import Camera
from jetview.geometry.pose import AngleMap
from jetview.parallel import Workers


def calibrate(capture: Capture, stated: Stated, source: str, workers: Workers) -> Calibration:
    if stated.cameras is not None:
        return Calibration(stated.cameras, stated.pan, stated.cameras.tilt, "calibrated")
    scene = Scene(capture, workers)
    if stated.tilt is None:
        return fit_ring(scene, stated, source)
    roll = 0 * stated.tilt if stated.roll is None else stated.roll
    angles = np.column_stack([stated.pan, stated.tilt, roll])
    found = as_stated(scene, angles)
    if found is None and not np.ptp(angles[:, 1:], axis=0).any():
        ring = fit_ring(scene, stated, source)
        if ring.miss is not None:
            return with_stated_tilts(ring, stated.tilt)
        cameras = Camera.from_angles(stated.pan, stated.tilt, capture.shape, roll)
        method = "from the stated angles, which the outlines do not bear out"
        return Calibration(cameras, stated.pan, stated.tilt, method, is_reliable=False)
    found = found or fit_grid(scene, angles, source)
    if stated.labelled:
        return found
    pan = found.angles.camera_pan(found.pan)
    return replace(found, pan=pan, angles=AngleMap(tilt_offset=found.angles.tilt_offset))
