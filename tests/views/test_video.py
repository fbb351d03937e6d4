import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from views.captures import angle_error, is_measured_or_refused, on, refusal, shot

import jetview as jv
from jetview.pictures.colour import from_tags
from jetview.views.layouts import turn, video

av = pytest.importorskip("av")
SIZE = 96


def film(
    path, pictures, rotation=0, aspect=1, mirror=False, times=None, tags=(), x264="", title=""
):
    """`times` are in 120ths of a second."""
    with av.open(str(path), "w") as container:
        container.metadata["title"] = title
        options = {"crf": "23", "threads": "1", "x264-params": x264}
        stream = container.add_stream("libx264", 30, options=options)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        stream.codec_context.time_base = Fraction(1, 120)
        for name, value in dict(tags).items():
            setattr(stream.codec_context, name, value)
        if rotation or mirror:
            if not hasattr(stream, "set_display_rotation"):
                pytest.skip("this PyAV cannot write a display matrix")
            stream.set_display_rotation(rotation, hflip=mirror)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts, frame.time_base = (
                4 * number if times is None else int(times[number]),
                Fraction(1, 120),
            )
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


@pytest.mark.parametrize("draw", [toy, nearly_symmetric])
@pytest.mark.parametrize("period", [18.5, 24.4, 30.3, 36.45, 36.55, 72.5])
def test_a_turn_may_end_between_two_frames(draw, period):
    thumbnails = np.array([turn.thumbnail(p) for p in spin(int(2.5 * period), period, draw)])
    for count in (int(1.2 * period), len(thumbnails)):
        found = turn.time_per_turn(thumbnails[:count], np.arange(float(count)))
        assert found == pytest.approx(period, abs=0.08)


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
def test_less_than_a_turn_is_measured_or_needs_its_degrees(tmp_path, count, period):
    path = film(tmp_path / "a.mp4", spin(count, period))
    assert is_measured_or_refused(jv.load_views(path), 360 * np.arange(count) / period)
    views = jv.load_views(path, degrees=360 * (count - 1) / period, tilts=[15])
    assert angle_error(views.pan, 360 * np.arange(count) / period) < 1e-6


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_rotation_tags_are_applied(tmp_path, rotation):
    upright = [picture[8:-8] for picture in spin(24, 24)]
    stored = [np.rot90(picture, -rotation // 90) for picture in upright]
    views = jv.load_views(film(tmp_path / "a.mp4", stored, rotation), tilts=[15])
    assert np.abs(views[3].image - upright[3].astype(float)).mean() < 6


@pytest.mark.parametrize("rotation", [0, 90, 180])
def test_mirror_flags_are_applied(tmp_path, rotation):
    upright = [picture[8:-8] for picture in spin(24, 24)]
    stored = [np.rot90(picture[:, ::-1], -rotation // 90) for picture in upright]
    views = jv.load_views(film(tmp_path / "a.mp4", stored, rotation, mirror=True), tilts=[15])
    assert np.abs(views[3].image - upright[3].astype(float)).mean() < 6


@pytest.mark.parametrize("padded", [False, True])
@pytest.mark.parametrize("count", [81, 95])
def test_pans_follow_the_timestamps(tmp_path, padded, count):
    """Half a turn at 30 frames a second and the rest at 24, which may be padded to 30 again."""
    times = np.r_[0, np.cumsum([4] * 45 + [5] * (count - 46))]
    shown = (
        np.searchsorted(times, np.arange(0, times[-1] + 4, 4), "right") - 1
        if padded
        else range(count)
    )
    pictures = [toy(times[i]) for i in shown]
    views = jv.load_views(film(tmp_path / "a.mp4", pictures, times=None if padded else times))
    assert angle_error(views.stated.pan, times[:81]) < 3


def test_hlg_shows_as_the_same_scene_in_sdr(tmp_path):
    def in_hlg(picture):  # ITU-R BT.2100, with BT.2087's matrix and white at 203 of 1000 cd/m2
        light = np.where(
            picture < 10.3, picture / 255 / 12.92, ((picture / 255 + 0.055) / 1.055) ** 2.4
        )
        wide = (
            light
            @ np.array(
                [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
            ).T
        )
        wide = 0.203 * wide + 1e-9
        scene = wide * (wide @ [0.2627, 0.678, 0.0593])[..., None] ** (1 / 1.2 - 1)
        bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        return (255 * np.where(scene < 1 / 12, np.sqrt(3 * scene), bright) + 0.5).astype(np.uint8)

    pictures, tags = (
        [(0.9 * p).astype(np.uint8) for p in spin(24, 24)],
        {"color_primaries": 9, "color_trc": 18},
    )
    views = jv.load_views(
        film(tmp_path / "a.mp4", list(map(in_hlg, pictures)), tags=tags), tilts=[15]
    )
    truth = pictures[3].astype(float)
    assert np.abs(from_tags(in_hlg(pictures[3]), 9, 18) - truth).mean() < 1
    assert (
        np.abs(views[3].image - truth).mean() < 8 < 30 < np.abs(in_hlg(pictures[3]) - truth).mean()
    )


def test_a_title_that_is_not_utf_8(tmp_path):
    path = film(tmp_path / "a.mp4", spin(24, 24), title="cafe au lait")
    path.write_bytes(path.read_bytes().replace(b"cafe au", b"caf\xe9 au"))
    assert len(jv.load_views(path)) == 24


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_an_open_gop_trimmed_by_stream_copy(tmp_path, suffix):
    x264 = "open-gop=1:keyint=12:min-keyint=12:scenecut=0:bframes=3:b-adapt=0"
    whole = film(tmp_path / "whole.mp4", spin(90, 48), x264=x264)
    with av.open(str(whole)) as source, av.open(str(tmp_path / f"cut{suffix}"), "w") as target:
        stream, keyframes = target.add_stream_from_template(source.streams.video[0]), 0
        for packet in source.demux(video=0):
            keyframes += packet.is_keyframe
            if keyframes > 1 and packet.dts is not None:
                packet.stream = stream
                target.mux(packet)
    assert_one_turn(jv.load_views(tmp_path / f"cut{suffix}"), 48)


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
