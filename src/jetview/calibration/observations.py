"""Gathers the evidence for some of a capture's views."""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.calibration.adjustment import Evidence
from jetview.calibration.outline_constraints import extreme_points
from jetview.calibration.tracks import Scene, Tracks
from jetview.calibration.turntable import UNKNOWNS, Unknown
from jetview.errors import InputError
from jetview.geometry.window import Window

_LEAST_TRACKED = 4  # observations for each frame, below which tracks are left out
_FEWEST_OUTLINES = 6
_KEPT_TRACKS, _ALL_TRACKS = (25, 50), 1800  # of each group, at least and at most; and in all


def evidence_of(scene: Scene, views: Indices, tracks: Tracks | None) -> Evidence:
    """The frames of the result are places in `views`."""
    if tracks is not None and tracks.weights[..., 1:].sum() < _LEAST_TRACKED * len(tracks.frames):
        tracks = None
    if tracks is not None:
        place_of = np.zeros(views.max() + 1, np.intp)
        place_of[views] = np.arange(len(views))
        tracks = tracks.best(
            int(np.clip(_ALL_TRACKS // len(tracks.frames), *_KEPT_TRACKS))
        )._replace(frames=place_of[tracks.frames])
    shape, focal_length = scene.capture.shape, scene.capture.frames[views[0]].focal_length()
    return Evidence(
        tracks,
        _outlines(scene, views.tolist()) if len(views) >= _FEWEST_OUTLINES else None,
        scene.window.to_window((np.array(shape[::-1]) - 1) / 2),
        focal_length and 1 / (focal_length * scene.window.zoom),
    )


def _outlines(scene: Scene, views: Sequence[int]) -> Float64 | None:
    capture = scene.capture
    try:
        points = scene.workers.map(
            lambda view: extreme_points(capture.layers(view, scene.factor)[-1]), views
        )
    except InputError:  # a blank picture is reported by the job that needs its object
        return None
    return scene.window.to_window(Window.reduced(capture.shape, scene.factor).to_picture(points))


def nominal_rows(angles: Float64, evidence: Evidence) -> Float64:
    """Centred cameras with (frames, 3) pan, tilt and roll in degrees."""
    rows = np.zeros((len(angles), UNKNOWNS))
    rows[:, :3], rows[:, [Unknown.SHIFT_X, Unknown.SHIFT_Y]] = np.radians(angles), evidence.centre
    return rows
