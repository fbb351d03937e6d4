"""Cameras for one row of pictures, from the pictures themselves."""

from dataclasses import replace

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.calibration.adjustment import Evidence, Fit, Freedom, adjust
from jetview.calibration.observations import evidence_of, nominal_rows
from jetview.calibration.refinement import (
    RECENTRED,
    UNEVEN,
    is_reliable,
    loosened,
    miss_of,
    picture_cameras,
    simplest,
    sources_of,
)
from jetview.calibration.result import Calibration
from jetview.calibration.stated import Stated
from jetview.calibration.tracks import EXTENT, Scene, follow_corners
from jetview.calibration.turn import (
    Seam,
    directions,
    leads_on_but_not_round,
    least_step,
    measure_turn,
    within_the_row,
)
from jetview.calibration.turntable import Unknown, mirrored, upended
from jetview.errors import InputError
from jetview.geometry.camera import Camera, wrap_degrees
from jetview.geometry.pose import AngleMap

_MOST_FRAMES, _SPARSE_FRAMES = 150, 90  # that are fitted; and that stand for a longer row
_FEWEST_FRAMES = 4
_TRACK_LENGTH = 5
_WIDEST_STEP = 45  # degrees, beyond which nothing can be tracked
_LEAST_SEARCH = 20  # degrees of a step that is searched for, where the turn is not known
_START_TILTS, _START_ROLLS = (-20, 20), (0, 90)
_EVEN = 2.5  # degrees within which pictures keep the pans of even steps
_WRONG_TURN = 15  # degrees by which a stated turn must be off, to be refused and not just refined
_WRONG_PANS = (
    60  # degrees over which fitted pans must stray from stated ones, to be more than uneven
)
_FAR_SHORT = 0.6  # of a turn that fits poorly, below which tracks alone speak against it
_WIDER_GAP = 1.7  # steps from the last picture to the first, beyond which pictures are missing
_WIDEST_GAP = 60  # degrees from the last picture to the first, beyond which a row is no ring


def fit_ring(scene: Scene, stated: Stated, source: str) -> Calibration:
    order, pans = _in_order(stated)
    count = len(order) if len(order) <= _MOST_FRAMES else _SPARSE_FRAMES
    used = np.linspace(0, len(order) - 1, count).round().astype(int)
    fit, evidence = None, None
    if count >= _FEWEST_FRAMES and np.ptp(pans):
        step = float(np.median(np.diff(pans[used])))
        closed = bool(abs(360 - np.ptp(pans)) <= 2.1 * step)
        evidence = _observed(
            scene,
            order[used],
            step if stated.turn_is_known else np.clip(step, _LEAST_SEARCH / 2, _WIDEST_STEP),
            closed,
        )
        if step > _WIDEST_STEP and not leads_on_but_not_round(evidence.tracks):
            evidence = evidence._replace(tracks=None)
        fit = _fitted(scene, order[used], pans[used], evidence, closed, stated, source)
    if fit is None or evidence is None:
        cameras = replace(Camera.from_angles(stated.pan, 0, scene.capture.shape), fit=1)
        method = "assumed level: the views are too few, too far apart or too plain to fit them"
        return Calibration(cameras, stated.pan, cameras.tilt, method, is_reliable=False)
    backwards = bool(fit.freedom.nominal[1, Unknown.PAN] < fit.freedom.nominal[0, Unknown.PAN])
    rows = np.empty((len(order), fit.rows.shape[1]))
    rows[order] = np.column_stack([np.interp(pans, pans[used], column) for column in fit.rows.T])
    return _named(scene, rows, stated, AngleMap(backwards), fit)


def _in_order(stated: Stated) -> tuple[Indices, Float64]:
    """The views along the row, and their pans there, which rise without wrapping."""
    if not stated.labelled:
        pans = np.unwrap(stated.pan, period=360)
        return np.argsort(pans, kind="stable"), np.sort(pans)
    order = np.argsort(stated.pan, kind="stable")
    gaps = np.diff(stated.pan[order], append=stated.pan.min() + 360.01)
    order = np.roll(order, -1 - int(gaps.argmax()))  # the row begins after its widest gap
    return order, stated.pan[order[0]] + (stated.pan[order] - stated.pan[order[0]]) % 360


def _observed(scene: Scene, views: Indices, step: float, closed: bool) -> Evidence:
    length, tracks = min(_TRACK_LENGTH, len(views) - 1), None
    if step <= _WIDEST_STEP:
        path = [*views.tolist(), *views[: (length - 1) * closed].tolist()]
        tracks = follow_corners(scene, path, length, 2 * step)
    return evidence_of(scene, views, tracks)


def _fitted(
    scene: Scene,
    views: Indices,
    pans: Float64,
    evidence: Evidence,
    closed: bool,
    stated: Stated,
    source: str,
) -> Fit | None:
    seam = Seam.of(scene, views, evidence.tracks) if closed else None
    is_doubtful = bool(seam and seam.is_open)
    if evidence.tracks is None:
        if is_doubtful and not stated.turn_is_known:
            raise InputError(_unknown_turn(source))
        return _from_outlines(pans, evidence, closed)
    by_tracks = _by_tracks(_axis(pans, within_the_row(evidence), closed), evidence)
    fit = simplest(by_tracks, evidence)
    if seam and not seam.is_like_any_step and is_reliable(by_tracks):
        gap = 360 - np.degrees(np.ptp(by_tracks.rows[:, Unknown.PAN]))
        is_doubtful |= gap > max(_WIDEST_GAP, 2 * np.diff(pans).max())
        if (
            seam.is_wider
            and gap > _WIDER_GAP * np.diff(pans).max()
            and Unknown.PAN not in fit.freedom.free
        ):
            fit = loosened(by_tracks, evidence, (*fit.freedom.free, *UNEVEN))
    strays = np.ptp(np.degrees(np.abs(fit.rows[:, Unknown.PAN] - fit.rows[0, Unknown.PAN])) - pans)
    has_strayed = strays > _WRONG_PANS
    if stated.labelled and not is_doubtful and not has_strayed and is_reliable(fit):
        return fit
    start, signs = by_tracks, directions(evidence.tracks, len(pans) - 1)
    haste = max(1, least_step(evidence.tracks) / np.diff(pans).mean())
    if (signs.min() < 0 or haste > 1) and not stated.turn_is_known:
        other_pans = pans[0] + np.r_[0, np.cumsum(np.diff(pans) * signs * haste)]
        start = _axis(other_pans, within_the_row(evidence), closed=False)
        is_doubtful |= haste > 1
    turn = measure_turn(start, evidence)
    is_refuted = turn.refutes(fit, by_tracks, bool(seam and seam.is_like_any_step))
    falls_short = turn.degrees < _FAR_SHORT * np.ptp(pans) and is_reliable(turn.by_tracks)
    is_doubtful |= bool(falls_short and not is_reliable(fit))
    if stated.turn_is_known:
        if (
            turn.is_exact
            and abs(turn.degrees - np.ptp(pans)) > _WRONG_TURN
            and (is_refuted or has_strayed)
        ):
            raise InputError(
                f"{source}: the pictures turn by {turn.degrees:.0f} degrees from the first to the "
                f"last, where {np.ptp(pans):.0f} are stated; correct the pans or degrees"
            )
    elif is_doubtful or is_refuted:
        if not turn.is_exact or turn.has_several_rows:
            raise InputError(_unknown_turn(source))
        return _oriented(turn.fit, within_the_row(evidence))
    return fit


def _unknown_turn(source: str) -> str:
    return (
        f"{source} is not one full turn, and its pictures do not tell how far it goes; give degrees, "
        "the turn from the first picture to the last, or tilts if there are several rows"
    )


def _starts(pans: Float64, evidence: Evidence, rolls: tuple[int, ...]) -> list[Float64]:
    """Both signs of tilt also stand for both directions of turn, which are their mirror images."""
    angles = (np.broadcast_arrays(pans, tilt, roll) for roll in rolls for tilt in _START_TILTS)
    return [nominal_rows(np.column_stack(own), evidence) for own in angles]


def _axis(pans: Float64, evidence: Evidence, closed: bool) -> Fit:
    """A steady turntable that fits the tracks."""
    assert evidence.tracks is not None
    some = Evidence(
        evidence.tracks.best(int(np.clip(540 // len(pans), 6, 15))), None, evidence.centre
    )
    fits = [
        adjust(rows, Freedom(rows, closed=closed, mirror_is_open=True), some, 4, 2)
        for rows in _starts(pans, evidence, _START_ROLLS)
    ]
    return min(fits, key=lambda fit: fit.track_miss)


def _by_tracks(steady: Fit, evidence: Evidence) -> Fit:
    tracks = evidence._replace(outlines=None)
    return _oriented(
        loosened(steady, tracks._replace(nearness=None), RECENTRED + UNEVEN, 6), tracks
    )


def _oriented(fit: Fit, evidence: Evidence) -> Fit:
    """Upright, and not the mirror image in depth, which fits as well: what is seen lies in front,
    nearer things are larger, and cameras tend to look down."""
    rows, nominal = fit.rows.copy(), fit.freedom.nominal
    rows[:, Unknown.ROLL] = np.radians(wrap_degrees(np.degrees(rows[:, Unknown.ROLL])))
    is_sideways = abs(np.cos(rows[:, Unknown.ROLL].mean())) < 0.5
    if np.cos(rows[:, Unknown.ROLL]).mean() < 0 and not is_sideways:
        rows, nominal = upended(rows), upended(nominal)
    _, tilt, _, nearness, *_ = rows.mean(0)
    looks_down = 0 if is_sideways else 0.3 * np.clip(np.degrees(tilt) / 10, -1, 1)
    if fit.facing + looks_down + 0.3 * np.clip(nearness * EXTENT / 0.2, -1, 1) < 0:
        rows, nominal = mirrored(rows), mirrored(nominal)
    if is_sideways and rows[:, Unknown.TILT].mean() < 0:
        rows, nominal = upended(rows), upended(nominal)
    rows[:, Unknown.NEARNESS] = np.maximum(rows[:, Unknown.NEARNESS], 0)
    freedom = replace(fit.freedom, nominal=nominal, mirror_is_open=False)
    return adjust(rows, freedom, evidence, 2, fit.track_miss)


def _from_outlines(pans: Float64, evidence: Evidence, closed: bool) -> Fit | None:
    if evidence.outlines is None:
        return None
    freedoms = (
        Freedom(rows, closed=closed, mirror_is_open=True) for rows in _starts(pans, evidence, (0,))
    )
    best = min(
        (adjust(f.nominal, f, evidence, 10) for f in freedoms), key=lambda fit: fit.outline_miss
    )
    return _oriented(best, evidence) if is_reliable(best) else None


def _named(scene: Scene, rows: Float64, stated: Stated, angles: AngleMap, fit: Fit) -> Calibration:
    """Stated pans and even steps keep their numbers. Measured ones start at 0."""
    pan = angles.camera_pan(stated.pan)
    departures = wrap_degrees((seen := picture_cameras(scene, rows).pan) - seen[0] - pan + pan[0])
    is_steady = Unknown.PAN not in fit.freedom.free and not fit.freedom.stretch
    is_even = (
        stated.labelled
        or is_steady
        or not is_reliable(fit)
        or np.abs(departures - departures.mean()).max() < _EVEN
    )
    rows[:, Unknown.PAN] += np.radians(pan[0] - seen[0] - is_even * departures.mean())
    cameras = picture_cameras(scene, rows)
    if stated.labelled:
        pan = stated.pan
    else:
        pan, angles = pan if is_even else cameras.pan.round(6) % 360, AngleMap()
    is_hand_held = Unknown.TILT in fit.freedom.free
    tilt = cameras.tilt if is_hand_held else np.full(len(pan), np.median(cameras.tilt))
    method = f"fitted from {sources_of(fit)}" + ("" if is_even else ", with measured pans")
    return Calibration(cameras, pan, tilt, method, miss_of(fit), angles, is_reliable(fit))
