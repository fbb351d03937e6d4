import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from views.captures import angle_error, on, refusal, shot

import jetview as jv
from jetview.views.layouts import video

av = pytest.importorskip("av")
SIZE = 96


def film(path, pictures, rotation=0, aspect=1):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, options={"crf": "23", "threads": "1"})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        for picture in pictures:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def toy(pan):
    return on(255, shot(pan % 360, size=SIZE, alpha=True))


def nearly_symmetric(pan):
    """The same from behind, but for a label on one side."""
    picture = toy(pan) // 2 + toy(pan + 180) // 2
    if (facing := np.cos(np.radians(pan))) > 0:
        middle, half = SIZE / 2 - 14 * np.sin(np.radians(pan)), 5 * facing
        picture[44:54, round(middle - half) : round(middle + half)] = 255
    return picture


def spin(count, period, draw=toy):
    return [draw(360 * i / period) for i in range(count)]


def frame_numbers(views):
    return [int(name.split()[1]) for name in views.names]


def assert_one_turn(views, period):
    assert abs(len(views) - period) < 1
    assert angle_error(views.stated.pan, 360 * np.arange(len(views)) / period) < 2


@pytest.mark.parametrize("draw", [toy, nearly_symmetric])
@pytest.mark.parametrize(
    ("count", "period"),
    [(36, 36), (37, 36), (50, 36), (72, 36), (90, 36.5), (60, 47.3), (320, 320), (400, 320)],
)
def test_one_turn_is_found(tmp_path, count, period, draw):
    assert_one_turn(jv.load_views(film(tmp_path / "a.mp4", spin(count, period, draw))), period)


@pytest.mark.parametrize("sense", [1, -1])
def test_either_direction_gives_the_true_poses(tmp_path, sense):
    views = jv.load_views(film(tmp_path / "a.mp4", spin(36, sense * 36)))
    assert angle_error(views.pan, sense * 10 * np.arange(36)) < 1e-6
    assert views.tilt == pytest.approx(15, abs=4)


def test_pauses_and_a_repeated_last_frame_are_dropped(tmp_path):
    pictures = spin(36, 36)
    views = jv.load_views(film(tmp_path / "a.mov", pictures[:1] * 5 + pictures + pictures[-1:]))
    assert frame_numbers(views) == [0, *range(6, 41)]


@pytest.mark.parametrize(("count", "period"), [(27, 36), (34, 36), (300, 320)])
def test_less_than_a_turn_needs_its_degrees(tmp_path, count, period):
    path = film(tmp_path / "a.mp4", spin(count, period))
    assert "give degrees" in refusal(path)
    views = jv.load_views(path, degrees=360 * (count - 1) / period, tilts=[15])
    assert angle_error(views.pan, 360 * np.arange(count) / period) < 1e-6


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_rotation_tags_are_applied(tmp_path, rotation):
    upright = [picture[8:-8] for picture in spin(24, 24)]
    stored = [np.rot90(picture, -rotation // 90) for picture in upright]
    views = jv.load_views(film(tmp_path / "a.mp4", stored, rotation), tilts=[15])
    assert np.abs(views[3].image - upright[3].astype(float)).mean() < 6


def test_wide_pixels_become_square(tmp_path):
    narrow = [picture[:, ::2] for picture in spin(24, 24)]
    assert jv.load_views(film(tmp_path / "a.mp4", narrow, aspect=2)).shape == (SIZE, SIZE)


def test_frames_are_decoded_once_whatever_the_order_of_reading(tmp_path, monkeypatch):
    views = jv.load_views(film(tmp_path / "a.mp4", spin(36, 36)))
    monkeypatch.delattr(av, "open")
    reads = [(index, factor) for factor in (1, 2, 3) for index in range(36)]
    in_order = [views.capture.layers(*read) for read in reads]
    with ThreadPoolExecutor(4) as pool:
        backwards = list(pool.map(lambda read: views.capture.layers(*read), reads[::-1]))
    assert all(map(np.array_equal, in_order, backwards[::-1]))


def test_a_video_pickles(tmp_path):
    views = jv.load_views(film(tmp_path / "a.mp4", spin(24, 24)), tilts=[15])
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(views))))
    np.testing.assert_array_equal(copy[5].layers, views[5].layers)


def test_unusable_videos_are_named(tmp_path, monkeypatch):
    path = film(tmp_path / "a.mp4", spin(24, 24))
    assert "one tilt" in refusal(path, tilts=[0, 10])
    (tmp_path / "cut.mp4").write_bytes(path.read_bytes()[:3000])
    assert "cut.mp4 cannot be read as a video" in refusal(tmp_path / "cut.mp4")
    assert "name one" in refusal(tmp_path)
    assert "too few views" in refusal(film(tmp_path / "still.mp4", [toy(0)]))
    monkeypatch.setattr(video, "MAX_FRAMES", 10)
    assert "limit of 10 frames" in refusal(path)


def test_without_pyav_the_install_line_is_given(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    (tmp_path / "a.mp4").touch()
    assert "pip install" in refusal(tmp_path / "a.mp4")
