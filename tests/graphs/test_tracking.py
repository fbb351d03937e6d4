import numpy as np
import pytest
from pictures import points_in, shifted, texture

import jetview as jv

IMAGE = texture((128, 150))
POINTS = points_in(IMAGE.shape, 150, margin=20)


def misses(tracks, shifts, points=POINTS):
    return np.linalg.norm(tracks.points - points - np.array(shifts)[:, None], axis=2)


@pytest.mark.parametrize("backend", ["native", "numpy"])
def test_fractional_shifts_up_to_four_pixels(backend):
    shifts = np.cumsum(
        [(0, 0), (0.3, -0.2), (3.9, 0.4), (-2.7, -2.8), (0.1, 4), (-1.5, -1.5)], axis=0
    )
    tracks = jv.track(
        [shifted(IMAGE, *s) for s in shifts], POINTS, bank=jv.GaborBank(backend=backend)
    )
    assert np.median(misses(tracks, shifts), axis=1).max() < 0.01
    assert tracks.valid.mean() > 0.98 and np.median(tracks.confidence) > 0.5


@pytest.mark.parametrize("step", [(8.5, 0), (-15.2, 17.1), (40, 0), (-28.3, 28.3)])
def test_shifts_far_beyond_one_phase_step(step):
    scene, shifts = texture((300, 300)), np.outer([0, 1, 2, 1], step)
    points = points_in((200, 200), 200, margin=10)
    tracks = jv.track([shifted(scene, *s)[:200, :200] for s in shifts], points)
    truth = points + shifts[:, None]
    well_inside = np.logical_and.accumulate(((truth > 12) & (truth < 187)).all(2))
    assert tracks.valid[well_inside].mean() > 0.95
    assert np.median(misses(tracks, shifts, points)[3, well_inside[3]]) < 0.02
    assert (misses(tracks, shifts, points)[tracks.valid] < 2).mean() > 0.99


def test_coarse_levels_reach_further_in_large_frames():
    scene, points = texture((600, 600)), points_in((400, 400), 100, margin=30)
    tracks = jv.track([scene, np.roll(scene, (90, 130), (0, 1))], points)
    assert tracks.valid.mean() > 0.95
    assert np.median(misses(tracks, [(0, 0), (130, 90)], points)[1]) < 0.01


@pytest.mark.parametrize("slope", [0, 1, 2])
def test_unrelated_textures_lose_their_points(slope):
    tracks = jv.track(
        [texture(IMAGE.shape, seed, slope) for seed in (1, 2)], points_in(IMAGE.shape, 600)
    )
    assert tracks.valid[1].mean() < 0.05
    assert not tracks.confidence[~tracks.valid].any()


def test_occluded_flat_and_departing_points_are_lost_for_good():
    first = texture((160, 260))
    first[:, 170:] = 0.5
    covered = np.roll(first, -3, 1)
    covered[40:120, 40:120] = texture((80, 80), 9)
    tracks = jv.track([first, covered, first], [[80, 80], [250, 80], [1, 20], [140, 150], [-20, 5]])
    assert tracks.valid.tolist() == [[1, 0, 1, 1, 0], [0, 0, 0, 1, 0], [0, 0, 0, 1, 0]]


def test_streams_single_frames_and_no_points():
    assert jv.track((IMAGE for _ in range(3)), []).points.shape == (3, 0, 2)
    np.testing.assert_array_equal(jv.track([IMAGE], POINTS).points[0], POINTS)


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        ([], "empty"),
        ([IMAGE, IMAGE[1:]], "frame 1 has shape"),
        (np.zeros((2, 9, 9, 3)), "colour"),
        (IMAGE, "frame 0"),
    ],
)
def test_bad_frames_are_named(frames, message):
    with pytest.raises(ValueError, match=message):
        jv.track(frames, POINTS)


def test_track_is_a_loop_over_a_tracker_whatever_the_threads():
    points = points_in(IMAGE.shape, 900)
    frames = [shifted(IMAGE, 2.3 * i, -i) + 0.03 * texture(IMAGE.shape, 5 + i, 0) for i in range(4)]
    tracks, tracker = jv.track(frames, points, threads=1), jv.Tracker(frames[0], points, threads=3)
    for number, frame in enumerate(frames[1:], 1):
        np.testing.assert_array_equal(tracker.update(frame).points, tracks.points[number])
        np.testing.assert_array_equal(tracker.valid, tracks.valid[number])


def test_points_can_be_added_at_any_frame():
    tracker = jv.Tracker(IMAGE)
    tracker.update(IMAGE)
    assert tracker.add(np.float32(POINTS[:9, None])).tolist() == list(range(9))
    tracker.update(shifted(IMAGE, 3, 0))
    assert tracker.add([(-5, 3), *POINTS[9:20]])[0] == 9
    tracks = tracker.update(shifted(IMAGE, 3, 2.5))
    truth = np.vstack([POINTS[:9] + np.array([3, 2.5]), POINTS[9:20] + np.array([0, 2.5])])
    assert tracks.valid.tolist() == [True] * 9 + [False] + [True] * 11
    np.testing.assert_allclose(tracks.points[tracks.valid], truth, atol=0.02)


@pytest.mark.parametrize(
    "gap", [[0 * IMAGE] * 9, [0.02 * texture(IMAGE.shape, 3, 0)], [texture(IMAGE.shape, 4)] * 2]
)
def test_points_are_found_again_after_blank_or_foreign_frames(gap):
    tracks = jv.track([IMAGE, *gap, shifted(IMAGE, 13, -7)], POINTS)
    assert not tracks.valid[1:-1].any() and tracks.valid[-1].mean() > 0.98
    assert np.median(misses(tracks, [(13, -7)])[-1]) < 0.01


def test_a_new_scene_gives_up_the_old_points():
    other, tracker = texture(IMAGE.shape, 4), jv.Tracker(IMAGE, POINTS)
    assert not tracker.update(other).valid.any()
    new = tracker.add(POINTS[:20])
    assert np.flatnonzero(tracker.update(shifted(other, 9, 1)).valid).tolist() == new.tolist()
    assert not jv.track([IMAGE, *[other] * 6, IMAGE], POINTS).valid[-1].any()


@pytest.mark.parametrize(("patience", "returns"), [(0, False), (1, False), (2, True)])
def test_patience_waits_for_a_covered_point(patience, returns):
    frames = np.array([np.roll(IMAGE, 4 * i, 1) for i in range(4)])
    frames[1:3, :, :60] = texture((128, 60), 7)
    tracks = jv.track(frames, POINTS, patience=patience)
    covered = POINTS[:, 0] < 45
    assert not tracks.valid[1:3, covered].any() and tracks.valid[3, covered].any() == returns
    assert misses(tracks, [(12, 0)])[3, tracks.valid[3]].max() < 0.1


def test_guesses_choose_among_repeats_and_the_range_holds():
    first = np.tile(texture((32, 32)), (5, 6))
    second, points = np.roll(first, 35, 1), points_in((160, 130), 40, margin=20)
    guess = points + np.array([33, 1])
    guess[:5] = np.nan
    guided = jv.Tracker(first, points, search=8).update(second, guess)
    assert guided.valid.all()
    np.testing.assert_allclose(guided.points - points, [(3, 0)] * 5 + [(35, 0)] * 35, atol=0.01)
    assert not jv.Tracker(IMAGE, POINTS, search=8).update(shifted(IMAGE, 15, 0)).valid.any()


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_unit_of_brightness_does_not_matter(scale):
    tracks = jv.track([scale * (own + 50) for own in (IMAGE, shifted(IMAGE, 6.3, 1))], POINTS)
    assert tracks.valid.all() and np.median(misses(tracks, [(0, 0), (6.3, 1)])[1]) < 0.01


def test_a_bad_frame_or_guess_changes_nothing():
    tracker = jv.Tracker(IMAGE, POINTS)
    with pytest.raises(ValueError, match="frame 1 holds NaN"):
        tracker.update(np.where(IMAGE == 1, np.nan, IMAGE))
    with pytest.raises(ValueError, match="each of the 150 points"):
        tracker.update(IMAGE, POINTS[:3])
    assert tracker.valid.all() and tracker.update(shifted(IMAGE, 1, 1)).valid.all()
