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
