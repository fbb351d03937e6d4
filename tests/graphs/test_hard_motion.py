"""The tracker on turns, zooms, noise, covering, repeated patterns and photographs."""

import numpy as np
import pytest
from pictures import points_in, texture

import jetview as jv

cv2, motions = (pytest.importorskip(name) for name in ("cv2", "motions"))
CASES = motions.hard_cases(150)


def followed(frames, truth):
    """The last frame's validity and errors."""
    tracks = jv.track(frames, truth[0])
    return tracks.valid[-1], np.hypot(*(tracks.points[-1] - truth[-1]).T)


def by_pyr_lk(frames, truth):
    found = cv2.calcOpticalFlowPyrLK(*frames, np.float32(truth[0]), None)[0]
    return np.hypot(*(found - truth[1]).T)


@pytest.mark.parametrize(
    "case", [name for name in CASES if "noise" not in name and "slid" not in name]
)
def test_turns_zooms_and_a_repeated_pattern(isa, case):
    valid, errors = followed(*CASES[case]())
    assert (
        valid.mean() > 0.95
        and np.median(errors[valid]) < 0.03
        and (errors[valid] < 1).mean() > 0.99
    )


@pytest.mark.parametrize("case", [name for name in CASES if "noise" in name])
def test_noise_costs_less_than_with_pyr_lk(case):
    frames, truth = CASES[case]()
    valid, errors = followed(frames, truth)
    assert valid.mean() > 0.9 and np.median(errors[valid]) < np.median(
        by_pyr_lk(frames, truth)[valid]
    )


def test_points_that_are_slowly_covered_are_lost():
    valid, errors = followed(*CASES["grass sliding over gravel"]())
    covered = np.isnan(errors)
    assert valid[covered].mean() < 0.05 and valid[~covered].mean() > 0.95
    assert errors[valid & ~covered].max() < 0.5


@pytest.mark.parametrize(("slope", "degrees"), [(0, 15), (0.5, -20), (1, 70)])
def test_a_large_turn_of_a_fine_texture(slope, degrees):
    frames, truth = motions.warped(255 * texture((400, 400), 3, slope), [0, degrees], 1, 200)
    valid, errors = followed(frames, truth)
    assert valid.mean() > 0.95 and np.median(errors) < 0.02


def test_points_that_leave_a_repeated_pattern_take_no_other_repeat():
    brick = pytest.importorskip("skimage.data").brick()
    points = points_in((512, 452), 600)
    valid, errors = followed([brick[:, 60:], brick[:, :-60]], [points, points + np.array([60, 0])])
    assert valid.mean() > 0.8 and errors[valid].max() < 1


def test_deformation_is_the_local_linear_map():
    frames, truth = motions.warped(
        motions.speckle(200), np.arange(0, 50, 7), 1.02 ** np.arange(8), 60
    )
    linear = np.linalg.lstsq(truth[0] - truth[0].mean(0), truth[-1], rcond=None)[0].T
    tracks = jv.track(frames, truth[0])
    assert np.median(abs(tracks.deformation[-1] - linear)) < 0.003


@pytest.mark.parametrize(
    "change",
    [lambda f: 0.3 * f + 40, lambda f: 16 * np.sqrt(f), lambda f: cv2.blur(f, (7, 1))],
    ids=["exposure", "gamma", "motion blur"],
)
def test_a_frame_that_looks_different(change):
    scene = pytest.importorskip("skimage.data").camera()
    frames, truth = motions.shifted_crops(scene, [(0, 0), (9, 2), (4, 3)], 200)
    frames[1] = motions.as_bytes(change(np.float32(frames[1])))
    valid, errors = followed(frames, truth)
    assert valid.mean() > 0.9 and np.median(errors[valid]) < 0.02


def test_a_turning_object_is_followed_as_its_look_changes():
    valid, errors = followed(*motions.turning_toy())
    assert valid.mean() > 0.55 and np.median(errors[valid]) < 0.5


def test_real_pairs(data):
    figures = []
    for file in sorted((data / "flow").glob("*.npz")):
        frames, truth = motions.real_pair(file, 500)
        valid, errors = followed(frames, truth)
        ours, theirs = errors[valid], by_pyr_lk(frames, truth)
        figures.append(
            [
                valid.mean(),
                *(f(e) for e in (ours, theirs) for f in (np.median, lambda e: np.mean(e > 1))),
            ]
        )
    kept, error, wrong, their_error, their_wrong = np.mean(figures, 0)
    assert kept > 0.89 and error < 0.5 * their_error and wrong < 0.55 * their_wrong
