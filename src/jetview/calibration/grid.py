"""Checks stated pans and tilts against the pictures, and corrects the cameras where they differ."""

from dataclasses import replace

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.calibration.adjustment import Evidence, Fit, Freedom, adjust
from jetview.calibration.observations import evidence_of, nominal_rows
from jetview.calibration.refinement import (
    RECENTRED,
    fits_as_well,
    is_reliable,
    loosened,
    miss_of,
    picture_cameras,
    sources_of,
)
from jetview.calibration.result import Calibration
from jetview.calibration.tracks import Scene, Tracks, follow_corners
from jetview.calibration.turntable import Unknown, mirrored
from jetview.errors import InputError
from jetview.geometry.camera import Camera, wrap_degrees
from jetview.geometry.paths import golden_places, neighbours
from jetview.geometry.pose import AngleMap
from jetview.graphs.vertex_tracker import LONGEST_TURN

_QUICK_PATHS, _PATHS, _PATH_LENGTH = 4, 24, 4
_STEP = 8  # degrees between the views of a path, where the set has them
_MOST_FRAMES, _MOST_ROWS = 150, 8
_AGREES = 0.12  # pixels by which outlines may miss the stated cameras
_BACKWARDS = 0.4  # how clearly tracked points must lie behind the axis, to turn the other way
SAME_TILT = 3.0  # degrees within which stated tilts keep their numbers


def as_stated(scene: Scene, angles: Float64) -> Calibration | None:
    """For (views, 3) pan, tilt and roll. None if a few views contradict orthographic cameras."""
    views, evidence = _observed(scene, angles, _QUICK_PATHS, scene.capture.survey.views)
    fits = [_unadjusted(angles[views] * [sense, 1, 1], evidence) for sense in (1, -1)]
    backwards = _turns_backwards(*fits)
    if _AGREES < fits[backwards].outline_miss < np.inf:
        return None
    pan, tilt, roll = angles.T
    cameras = Camera.from_angles(
        AngleMap(backwards).camera_pan(pan), tilt, scene.capture.shape, roll
    )
    return Calibration(
        cameras, pan, tilt, "orthographic, from the stated angles", angles=AngleMap(backwards)
    )


def fit_grid(scene: Scene, angles: Float64, source: str) -> Calibration:
    everything = range(len(angles)) if len(angles) <= _MOST_FRAMES else scene.capture.survey.views
    views, evidence = _observed(scene, angles, _PATHS, list(everything))
    tilts, row_of = np.unique(angles[:, 1].round(1), return_inverse=True)
    row_of *= len(tilts) <= _MOST_ROWS
    upside_down = angles * [1, -1, 1] + [0, tilts[0] + tilts[-1], 0]

    def steady(stated: Float64, sense: int) -> Fit:
        rows = nominal_rows(stated[views] * [sense, 1, 1], evidence)
        return adjust(rows, Freedom(rows), evidence, 7)

    backwards = _turns_backwards(*(fits := [steady(angles, sense) for sense in (1, -1)]))
    fit = fits[backwards]
    if not is_reliable(fit) or fit.outline_miss > _AGREES:
        other = min(
            (steady(upside_down, sense) for sense in (1, -1)),
            key=lambda f: f.outline_miss + miss_of(f) - f.facing / 10,
        )
        if 3 * other.outline_miss < fit.outline_miss and other.facing >= 0:
            raise InputError(
                f"{source}: the pictures fit the tilts in reverse order; the row that is stated at "
                f"{tilts[0]:g} degrees seems to be at {tilts[-1]:g}"
            )
    fit = loosened(replace(fit, freedom=replace(fit.freedom, rows=row_of[views])), evidence, (), 5)
    if fit.facing < -_BACKWARDS / 2:  # rows in reverse order fit the mirror image in depth
        backwards = not backwards
        nominal = nominal_rows(angles[views] * [-1 if backwards else 1, 1, 1], evidence)
        rows = mirrored(fit.rows)
        rows[:, Unknown.NEARNESS] = np.abs(rows[:, Unknown.NEARNESS])
        fit = adjust(rows, replace(fit.freedom, nominal=nominal), evidence, 7)
    if len(views) == len(angles) and not fits_as_well(
        fit, recentred := loosened(fit, evidence, RECENTRED)
    ):
        fit = recentred
    departures = fit.rows - fit.freedom.nominal
    rows = nominal_rows(angles * [-1 if backwards else 1, 1, 1], evidence)
    for row in np.unique(row_of):
        own = row_of[views] == row
        rows[row_of == row] += np.median(departures[own] if own.any() else departures, 0)
    rows[views] = fit.rows
    own_pan = AngleMap(backwards).camera_pan(angles[:, 0])
    rows[:, Unknown.PAN] -= np.radians(
        np.median(wrap_degrees(picture_cameras(scene, rows).pan - own_pan))
    )
    method = f"from the stated angles, fitted to {sources_of(fit)}"
    found = Calibration(
        picture_cameras(scene, rows),
        angles[:, 0],
        angles[:, 1],
        method,
        miss_of(fit),
        AngleMap(backwards),
        is_reliable(fit),
    )
    return with_stated_tilts(replace(found, tilt=found.cameras.tilt), angles[:, 1])


def with_stated_tilts(found: Calibration, stated: Float64) -> Calibration:
    """Stated tilts name the views unless the pictures contradict them."""
    if found.is_reliable and (error := np.abs(found.tilt - stated).max()) > SAME_TILT:
        return replace(found, correction=f"the stated tilts were up to {error:.0f} degrees off")
    offset = float(np.median(found.tilt - stated))
    return replace(found, tilt=stated, angles=replace(found.angles, tilt_offset=offset))


def _unadjusted(angles: Float64, evidence: Evidence) -> Fit:
    rows = nominal_rows(angles, evidence)
    return adjust(rows, Freedom(rows), evidence, 0)


def _turns_backwards(forwards: Fit, backwards: Fit) -> bool:
    """Level views fit their mirror image as well; then the tracked points tell."""
    if (
        min(forwards.facing, -backwards.facing) > _BACKWARDS
        and not backwards.outline_miss < _AGREES / 2
    ):
        return False
    if min(backwards.facing, -forwards.facing) > _BACKWARDS:
        return True
    return backwards.outline_miss + _AGREES < 0.7 * forwards.outline_miss


def _observed(
    scene: Scene, angles: Float64, count: int, also: list[int]
) -> tuple[Indices, Evidence]:
    """Short paths to the right from views all over the set, and the outlines of those and `also`."""
    right, paths = neighbours(angles[:, 0], angles[:, 1])[0], []
    for start in np.unique(golden_places(count, len(angles))).tolist():
        path, view, travelled = [start], start, 0.0
        while (
            len(path) < _PATH_LENGTH
            and (travelled := travelled + right.degrees[view]) <= 1.5 * LONGEST_TURN
        ):
            view = int(right.view[view])
            if travelled + right.degrees[view] / 2 >= _STEP:
                path, travelled = [*path, view], 0.0
        if len(set(path)) == _PATH_LENGTH:
            paths.append(path)
    step = max(_STEP, float(np.median(right.degrees)))
    parts = [follow_corners(scene, path, _PATH_LENGTH, 1.3 * step) for path in paths]
    views = np.unique([*also, *(view for path in paths for view in path)])
    return views, evidence_of(scene, views, Tracks.joined(parts) if parts else None)
