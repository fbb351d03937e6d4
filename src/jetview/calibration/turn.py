"""Measures how far a row of pictures turns, without assuming that it comes round."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.calibration.adjustment import Evidence, Fit
from jetview.calibration.refinement import (
    HAND_HELD,
    RECENTRED,
    UNEVEN,
    fits_as_well,
    has_clear_outlines,
    loosened,
)
from jetview.calibration.tracks import EXTENT, Scene, Tracks
from jetview.calibration.turntable import Unknown
from jetview.pictures.layers import unpack

_EXACT = 0.1  # pixels of outline miss, up to which outlines can measure a turn
_GREATEST_DOUBT = 0.75  # degrees of standard deviation, for pans to be right within three
_REFUTED = 1.8  # times the miss of a free turn
_TELLING = 0.2  # pixels of track miss
_OPEN_CHANGE, _DOUBTFUL_CHANGE, _UNTRACKED, _WELL_TRACKED = 2.5, 1.25, 0.4, 0.85  # of a `Seam`
_BEYOND_CHANCE = 25  # the weight of tracks that unrelated pictures do not reach
_ONE_ROW = (540, 4)  # degrees of pan and of tilt, which a single row does not both exceed
_JITTER = 2  # pixels by which recentring may move a picture
_TRACK_BIAS = 0.25  # the share by which tracks alone may misjudge a turn; highlights lag behind


class Seam(NamedTuple):
    """The step from the last picture to the first, over the steps beside it."""

    change: float  # of the pixels
    tracked: float  # the weight of the tracks; 1 if there are none

    @classmethod
    def of(cls, scene: Scene, views: Indices, tracks: Tracks | None) -> "Seam":
        ends = views[[-3, -2, -1, 0, 1, 2]].tolist()
        small = [unpack(scene.image(view)[..., None], 2 << scene.levels)[0] for view in ends]
        changes = np.sqrt(np.square(np.diff(small, axis=0)).mean((1, 2)))
        held = np.ones(2) if tracks is None else tracks.weights[..., 1].sum(1) + 1e-9
        return cls(
            changes[2] / max(np.delete(changes, 2).max(), 1e-9), held[-1] / held[[-2, 0]].min()
        )

    @property
    def is_open(self) -> bool:
        return self.change > (_DOUBTFUL_CHANGE if self.tracked < _UNTRACKED else _OPEN_CHANGE)

    @property
    def is_wider(self) -> bool:
        return self.change > _DOUBTFUL_CHANGE and self.tracked < _WELL_TRACKED

    @property
    def is_like_any_step(self) -> bool:
        return self.change < _DOUBTFUL_CHANGE and self.tracked > _WELL_TRACKED


class Turn(NamedTuple):
    fit: Fit
    by_tracks: Fit
    is_exact: bool

    @property
    def degrees(self) -> float:
        """From the first picture to the last."""
        return float(np.degrees(abs(np.diff(self.fit.rows[[0, -1], Unknown.PAN])[0])))

    @property
    def has_several_rows(self) -> bool:
        pans, tilts = np.degrees(self.fit.rows[:, [Unknown.PAN, Unknown.TILT]]).T
        return bool(np.ptp(pans) > _ONE_ROW[0] and np.ptp(tilts) > _ONE_ROW[1])

    def refutes(self, presumed: Fit, by_tracks: Fit, is_seamless: bool) -> bool:
        """Whether cameras with a presumed turn fit much worse, with outlines or by tracks alone."""
        if self.is_exact and presumed.outline_miss > max(3 * self.fit.outline_miss, 2 * _EXACT):
            return True
        # The highlights of a plain object also fit a shorter turn better, but less well than this.
        is_telling = self.by_tracks.track_miss < _TELLING or not is_seamless
        return is_telling and by_tracks.track_miss > _REFUTED * self.by_tracks.track_miss


def within_the_row(evidence: Evidence) -> Evidence:
    """Without the tracks that lead from the last picture to the first."""
    if (tracks := evidence.tracks) is None:
        return evidence
    before_the_seam = (tracks.frames >= tracks.frames[:, :1])[:, None]
    return evidence._replace(tracks=tracks._replace(weights=tracks.weights * before_the_seam))


def leads_on_but_not_round(tracks: Tracks | None) -> bool:
    """Whether every step is tracked far better than the one from the last picture to the first."""
    if tracks is None:
        return False
    held = tracks.weights[..., 1].sum(1)
    return bool(max(held[-1] / _UNTRACKED, _BEYOND_CHANCE) < held[:-1].min())


def directions(tracks: Tracks, steps: int) -> Float64:
    """1 for each step that turns as the first does, and -1 for the others."""
    first, second = np.moveaxis(np.diff(tracks.points[:, :, :3], axis=2), 2, 0)
    weights = tracks.weights[..., 2]
    onwards = (np.sign(np.vecdot(first, second)) * weights).sum(1) / (weights.sum(1) + 3)
    flips = np.r_[1, np.where(onwards < -0.5, -1, 1), np.ones(steps)]
    return np.cumprod(flips, dtype=np.float64)[:steps]


def least_step(tracks: Tracks) -> float:
    """Degrees that the table must turn from one picture to the next, for points to move so fast."""
    speeds = np.linalg.norm(tracks.points[:, :, 1] - tracks.points[:, :, 0], axis=2)
    lasting = tracks.weights[..., 2] + 1e-12  # chance matches seldom last two steps
    brisk = np.quantile(speeds, 0.75, weights=lasting, method="inverted_cdf")
    return float(np.degrees((brisk - _JITTER) / (0.6 * EXTENT)))


def measure_turn(start: Fit, evidence: Evidence) -> Turn:
    """`start` has the axis, and its pans the row's own direction."""
    evidence, freedom = within_the_row(evidence), replace(start.freedom, closed=False, stretch=True)
    start, tracks = replace(start, freedom=freedom), evidence._replace(outlines=None)
    by_tracks, shaken = (
        loosened(start, tracks, RECENTRED + UNEVEN + more, 9) for more in ((), HAND_HELD)
    )
    if not fits_as_well(by_tracks, shaken):
        by_tracks = shaken
    fit = loosened(by_tracks, evidence, tuple(by_tracks.freedom.free), 8)
    if fit.outline_miss < _EXACT:
        steady = loosened(fit, evidence, (), 3)
        fit = steady if fits_as_well(steady, fit) else fit
    travel, rough = (np.abs(np.diff(f.rows[:, Unknown.PAN])).sum() for f in (fit, by_tracks))
    span = np.zeros_like(fit.rows)
    span[[0, np.abs(fit.rows[:, 0] - fit.rows[0, 0]).argmax()], Unknown.PAN] = -1, 1
    is_exact = bool(
        fit.outline_miss < _EXACT
        and has_clear_outlines(fit)
        and np.degrees(fit.deviation_of(span)) < _GREATEST_DOUBT
        and fit.track_miss < 1.5 * by_tracks.track_miss
        and abs(rough / travel - 1) < _TRACK_BIAS
    )
    return Turn(fit, by_tracks, is_exact)
