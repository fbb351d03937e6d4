"""Bundle adjustment of a turntable's cameras, from tracked points and from outlines.

Every frame has all the unknowns. Priors tie them to those of the other frames, loosely where the
frames may differ and rigidly where they may not.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.calibration.outline_constraints import add_outlines, tangent_residuals, view_pairs
from jetview.calibration.track_constraints import add_tracks, triangulate
from jetview.calibration.tracks import EXTENT, Tracks
from jetview.calibration.turntable import (
    UNKNOWNS,
    NormalEquations,
    Unknown,
    cameras_of,
    with_nudges,
)

# How far each unknown moves the pictures, in pixels for one of its own units.
_LEVER = np.array([1, 1, 1, EXTENT / 2, 0, 0, 0, 1]) * EXTENT / 2 + [0, 0, 0, 0, 1, 1, 1, 0]
# In such pixels: how far frames differ in an unknown that is tied, and at least in a free one,
# at the end and at the start of a fit.
_TIED, _SETTLED, _FREE = 1e-3, 0.05, 2.0
_LONGEST_STEP, _DAMPING = 25.0, 1e-3
_CROP = 0.02 * EXTENT  # how far the principal point may be from the pictures' centre
_FOCAL_DOUBT = 0.05  # of a focal length that the files state
_FINEST_TRACK, _FINEST_OUTLINE = 0.01, 0.015  # pixels; smaller errors would be luck
_TRACKS_PER_FRAME, _TANGENTS_PER_FRAME = 25, 6  # independent errors, however many were measured
_OUTLINE_OVER_TRACK = 0.25
_ROBUST = 2.0  # median residuals, beyond which a residual counts less and less
NEAREST = 1 / (0.75 * EXTENT)


class Evidence(NamedTuple):
    tracks: Tracks | None
    outlines: Float64 | None  # each frame's extreme points
    centre: Float64  # of the pictures
    nearness: float | None = None  # by the focal length that the files state


@dataclass(frozen=True, eq=False)
class Freedom:
    """In what the frames may depart from `nominal`, apart from a shift of all alike."""

    nominal: Float64  # (frames, UNKNOWNS)
    free: frozenset[Unknown] = frozenset()
    closed: bool = False  # the last frame leads on to the first
    stretch: bool = False  # all steps in pan may grow by one factor
    rows: Indices | None = None  # each frame's, where rows have tilts of their own
    mirror_is_open: bool = False  # nearness may be negative

    def allowing(self, *unknowns: Unknown) -> "Freedom":
        return replace(self, free=frozenset(unknowns))


@dataclass(frozen=True, eq=False)
class Fit:
    rows: Float64  # (frames, UNKNOWNS)
    freedom: Freedom
    track_miss: float = np.inf  # typical residuals, in pixels
    outline_miss: float = np.inf
    facing: float = 0.0  # from -1 to 1: how much the tracked points lie in front of the axis
    information: Float64 = field(default_factory=lambda: np.eye(0), repr=False)

    def deviation_of(self, combination: Float64) -> float:
        """The standard deviation of a weighted sum of the (frames, UNKNOWNS)."""
        scaled = (combination / _LEVER).ravel()
        return float(np.sqrt(scaled @ np.linalg.solve(self.information, scaled)))


def adjust(
    rows: Float64, freedom: Freedom, evidence: Evidence, rounds: int, miss: float = 1.0
) -> Fit:
    """Gauss-Newton with Cauchy's loss, whose scale follows the residuals down from `miss`."""
    miss = min(miss, 2)
    count, tracks, outlines = len(rows), evidence.tracks, evidence.outlines
    fit, pairs = Fit(rows, freedom), view_pairs(cameras_of(rows))
    for remaining in reversed(range(rounds + 1)):
        equations, nudged = NormalEquations(count), with_nudges(fit.rows)
        cameras = nudged[:, 0]
        if tracks is not None:
            found = triangulate(tracks, nudged, _ROBUST * miss, remaining > 0)
            trust = tracks.weights[..., 1:].sum(2)
            miss = max(_typical(found.misses, trust), _FINEST_TRACK)
            heights = (found.world @ cameras.towards[tracks.frames[:, 1], :, None])[..., 0]
            heights = heights.clip(-EXTENT / 2, EXTENT / 2) * found.trust
            fit = replace(
                fit, track_miss=miss, facing=float(heights.sum() / (np.abs(heights).sum() + 1e-9))
            )
        if outlines is not None and len(pairs):
            gaps, touching = tangent_residuals(outlines, pairs, cameras)
            fit = replace(fit, outline_miss=max(float(np.median(np.abs(gaps))), _FINEST_OUTLINE))
        if not remaining:
            break
        if tracks is not None:
            independent = min(1, _TRACKS_PER_FRAME * count / trust.sum())
            add_tracks(equations, tracks, found, independent / miss**2)
        if outlines is not None and len(pairs):
            # Level cameras fit any outlines exactly, so these must not outweigh the tracks at will.
            spread = max(fit.outline_miss, 0 if tracks is None else _OUTLINE_OVER_TRACK * miss)
            weights = 1 / (spread**2 + (gaps / _ROBUST) ** 2)
            weights *= min(1, _TANGENTS_PER_FRAME * count / gaps.size)
            add_outlines(equations, outlines, pairs, touching, nudged, weights)
        fit = _stepped(fit, equations, evidence, is_settling=2 * remaining <= rounds)
    return fit


def _typical(values: Float64, weights: Float64) -> float:
    """Below the median, since half of all tracks may be false."""
    return float(np.quantile(values, 0.35, weights=weights + 1e-12, method="inverted_cdf"))


def _stepped(fit: Fit, equations: NormalEquations, evidence: Evidence, is_settling: bool) -> Fit:
    """Solves in pixels, where all unknowns are of a size."""
    count, freedom = len(fit.rows), fit.freedom
    levers = np.tile(_LEVER, count)
    information, gradient = equations.hessian, equations.gradient / _LEVER
    information /= levers
    information /= levers[:, None]
    hessian = information.reshape(count, UNKNOWNS, count, UNKNOWNS)
    departures = (fit.rows - freedom.nominal) * _LEVER
    for unknown in Unknown:
        prior = _prior(freedom, unknown, departures[:, unknown], is_settling)
        hessian[:, unknown, :, unknown] += prior
        gradient[:, unknown] -= prior @ departures[:, unknown]
    # What a ring leaves open: the first pan, the unit, and the principal point's place along the
    # axis, which trades with tilt and focal length.
    is_upright = np.cos(2 * freedom.nominal[0, Unknown.ROLL]) > 0
    anchors = {
        Unknown.PAN: (fit.rows[:, Unknown.PAN].mean(), _TIED),
        Unknown.LOG_SCALE: (0.0, _TIED),
        Unknown.SHIFT_X: (evidence.centre[0], _CROP if is_upright else _TIED),
        Unknown.SHIFT_Y: (evidence.centre[1], _TIED if is_upright else _CROP),
    }
    if evidence.nearness:
        anchors[Unknown.NEARNESS] = (
            evidence.nearness,
            _FOCAL_DOUBT * evidence.nearness * _LEVER[Unknown.NEARNESS],
        )
    for unknown, (value, doubt) in anchors.items():
        hessian[:, unknown, :, unknown] += 1 / (count * doubt) ** 2
        gradient[:, unknown] += (
            (value - fit.rows[:, unknown].mean()) * _LEVER[unknown] / (count * doubt**2)
        )
    information[np.diag_indices_from(information)] += _DAMPING / count
    step = _solved(information, gradient, freedom, departures)
    nearness = np.mean(
        fit.rows[:, Unknown.NEARNESS] + step[:, Unknown.NEARNESS] / _LEVER[Unknown.NEARNESS]
    )
    if excess := nearness - np.clip(nearness, -NEAREST * freedom.mirror_is_open, NEAREST):
        along = np.linalg.solve(information, np.tile(np.eye(UNKNOWNS)[Unknown.NEARNESS], count))
        along = along.reshape(count, UNKNOWNS)
        step -= along * excess * _LEVER[Unknown.NEARNESS] / along[:, Unknown.NEARNESS].mean()
    longest = max(
        np.abs(step[:, 1:]).max(), 3 * np.abs(np.diff(step[:, Unknown.PAN])).max(initial=0)
    )
    return replace(
        fit,
        rows=fit.rows + step / _LEVER / max(1, longest / _LONGEST_STEP),
        information=information,
    )


def _solved(
    information: Float64, gradient: Float64, freedom: Freedom, departures: Float64
) -> Float64:
    """With one step for all frames in each unknown that is tied, which makes a far smaller system."""
    is_own = np.isin(np.arange(UNKNOWNS), list(freedom.free))
    is_own[Unknown.PAN] |= freedom.stretch
    is_own[Unknown.TILT] |= freedom.rows is not None
    step = np.where(is_own, 0, departures.mean(0) - departures)
    own, shared = np.tile(is_own, len(step)), np.tile(np.eye(UNKNOWNS)[:, ~is_own], (len(step), 1))
    # The matrix is symmetric, and its rows are quicker to pick than its columns.
    columns = np.vstack([information[own], shared.T @ information]).T
    rest = gradient.ravel() - information @ step.ravel()
    solution = np.linalg.solve(
        np.vstack([columns[own], shared.T @ columns]), np.r_[rest[own], rest @ shared]
    )
    step[:, is_own] += solution[: own.sum()].reshape(len(step), -1)
    step[:, ~is_own] += solution[own.sum() :]
    return np.asarray(step)


def _prior(freedom: Freedom, unknown: Unknown, departures: Float64, is_settling: bool) -> Float64:
    """(frames, frames): the inverse covariance of one unknown's departures.

    A free unknown gets the spread that its frames show, so that it settles where they are alike.
    """
    count = len(departures)
    if unknown == Unknown.PAN:
        differences = (np.roll(np.eye(count), 1, 1) - np.eye(count))[: count - (not freedom.closed)]
        if freedom.stretch:
            steps = differences @ freedom.nominal[:, Unknown.PAN]
            differences -= np.outer(steps, steps @ differences) / (steps @ steps)
    else:
        rows = (
            freedom.rows
            if unknown == Unknown.TILT and freedom.rows is not None
            else np.zeros(count)
        )
        same = rows[:, None] == rows
        differences = np.eye(count) - same / same.sum(1)
    variances = np.full(len(differences), _TIED**2)
    if unknown in freedom.free:
        squares = (differences @ departures) ** 2
        # One frame may be far off, as where another is missing.
        variances = (
            max(2 * squares.mean(), (_SETTLED if is_settling else _FREE) ** 2)
            + squares / _ROBUST**2
        )
    return np.asarray(differences.T / variances @ differences)
