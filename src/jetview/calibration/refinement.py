"""Finds in what a capture's frames differ, and keeps the simplest cameras that fit as well."""

from dataclasses import replace

import numpy as np

from jetview.arrays import Float64
from jetview.calibration.adjustment import Evidence, Fit, adjust
from jetview.calibration.tracks import EXTENT, Scene
from jetview.calibration.turntable import Unknown, cameras_of
from jetview.geometry.camera import Camera

RECENTRED = (Unknown.SHIFT_X, Unknown.SHIFT_Y, Unknown.LOG_SCALE)
UNEVEN = (Unknown.PAN,)
HAND_HELD = (Unknown.TILT, Unknown.ROLL)
# More unknowns always fit a little better: by this factor for tracks, and this for outlines.
_TRACK_SLACK, _OUTLINE_SLACK = 1.2, 1.7
EXACT_OUTLINES = 0.04  # pixels; the pixel grid alone leaves this much
_CLEAR_OUTLINES = 0.15  # pixels, up to which masks have shown the cameras' errors and not their own
_SHARP_TRACKS = 0.12  # pixels
_LEVEL = 0.1  # radians by which rays to the object depart from the level
_FURTHEST = 1e5  # pixels; a camera beyond is orthographic


def fits_as_well(simple: Fit, rich: Fit) -> bool:
    outlines = max(_OUTLINE_SLACK * rich.outline_miss, EXACT_OUTLINES)
    tracks = _TRACK_SLACK * rich.track_miss
    return simple.track_miss <= tracks and simple.outline_miss <= outlines


def has_clear_outlines(fit: Fit) -> bool:
    """Level, orthographic cameras ask only that the heights agree, which recentring brings about."""
    _, tilt, _, nearness, *_ = np.abs(fit.rows).mean(0)
    is_vacuous = Unknown.LOG_SCALE in fit.freedom.free and tilt + nearness * EXTENT / 2 < _LEVEL
    return fit.outline_miss < _CLEAR_OUTLINES and not is_vacuous


def loosened(fit: Fit, evidence: Evidence, unknowns: tuple[Unknown, ...], rounds: int = 7) -> Fit:
    """Outlines alone cannot tell a frame's pan from its shift, and would accept any."""
    if evidence.tracks is None and set(RECENTRED + UNEVEN) <= set(unknowns):
        unknowns = RECENTRED
    return adjust(fit.rows, fit.freedom.allowing(*unknowns), evidence, rounds, fit.track_miss)


def simplest(start: Fit, evidence: Evidence) -> Fit:
    """`start` has been fitted without the outlines, which are left out if the tracks deny them."""
    rich = loosened(start, evidence, RECENTRED + UNEVEN, 7)
    if rich.track_miss > _TRACK_SLACK**2 * start.track_miss and not has_clear_outlines(rich):
        rich, evidence = start, evidence._replace(outlines=None)
    if evidence.tracks is not None and rich.outline_miss > EXACT_OUTLINES:
        shaken = loosened(rich, evidence, RECENTRED + UNEVEN + HAND_HELD, 4)
        if _TRACK_SLACK**2 * shaken.track_miss < rich.track_miss or (
            shaken.outline_miss < min(rich.outline_miss / _OUTLINE_SLACK**2, _CLEAR_OUTLINES)
            and shaken.track_miss < rich.track_miss
        ):
            return loosened(shaken, evidence, tuple(shaken.freedom.free), 4)
    # Poor tracks and rough outlines would make up uneven steps.
    is_sharp = rich.track_miss < _SHARP_TRACKS or has_clear_outlines(rich)
    if not is_sharp:
        rich = loosened(rich, evidence, RECENTRED, 5)
    for unknowns in ((), RECENTRED, UNEVEN) if is_sharp else [()]:
        if fits_as_well(simple := loosened(rich, evidence, unknowns, 3), rich):
            return simple
    return rich


def picture_cameras(scene: Scene, rows: Float64) -> Camera:
    """With a world unit that is one pixel of the pictures."""
    cameras, zoom = scene.window.picture_camera(cameras_of(rows)), scene.window.zoom
    distance = np.where(np.abs(cameras.distance) > _FURTHEST, np.inf, cameras.distance / zoom)
    # Cameras of one fit share a world, which this number stands for.
    fit = 1 + int(abs(rows.sum()) * 1e9 % 2**40)
    return replace(
        cameras,
        scale=cameras.scale * zoom,
        offset=cameras.offset / zoom,
        distance=distance,
        fit=fit,
    )


def miss_of(fit: Fit) -> float:
    return fit.track_miss if np.isfinite(fit.track_miss) else fit.outline_miss


def is_reliable(fit: Fit) -> bool:
    """Whether one rigid object, seen by these cameras, explains the pictures."""
    return has_clear_outlines(fit) or fit.track_miss < 0.45


def sources_of(fit: Fit) -> str:
    misses = (("tracks", fit.track_miss), ("outlines", fit.outline_miss))
    return " and ".join(name for name, miss in misses if np.isfinite(miss))
