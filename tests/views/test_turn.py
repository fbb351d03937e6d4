"""The turn, the lens and the tilts come from the pictures."""

import numpy as np
import pytest
from PIL import ExifTags, Image
from views.captures import angle_error, on, save_all

import jetview as jv

TOY, SIDE = jv.Toy(2), 240
STEPS = np.arange(40)
SHAKE = np.random.default_rng(0).normal(0, 1.5, (2, 24))


def photographs(pans, tilt=20, roll=2, focal_length=2.0):
    """On white, through a lens that is this many frames long, and off the axis."""
    focal, middle = focal_length * SIDE, (SIDE - 1) / 2
    rotations = jv.Camera.from_angles(pans, tilt, (1, 1), roll).rotation
    cameras = jv.Camera.from_opencv(
        [[focal, 0, middle], [0, focal, middle], [0, 0, 1]],
        rotations,
        np.tile([6, 3, 150 * focal_length], (len(pans), 1)),
    )
    return [on(255, TOY.render(camera, (SIDE, SIDE), alpha=True)) for camera in cameras]


def focal_length(views):
    return np.mean(views.cameras.distance * views.cameras.scale[:, 0]) / SIDE


def test_a_wide_lens_its_roll_and_its_tilt():
    views = jv.load_views(photographs(10 * STEPS[:36], focal_length=1.3))
    assert focal_length(views) == pytest.approx(1.3, 0.03)
    assert views.tilt[0] == pytest.approx(20, abs=1.5) and views.calibration.is_reliable
    assert angle_error(views.pan, 10 * STEPS[:36]) < 1e-6


@pytest.mark.parametrize(
    ("pans", "camera"),
    [
        (7.5 * STEPS[:24], {}),
        (11 * STEPS, {}),
        (10 * STEPS[:36] + 12 * np.sin(STEPS[:36] * np.pi / 9), {}),
        (160 - np.abs(160 - 8 * STEPS), {}),
        (6 * STEPS[:24] + SHAKE[0], {"tilt": 20 + 4 * np.sin(STEPS[:24] / 3), "roll": SHAKE[1]}),
    ],
    ids=["half", "overlong", "uneven", "there and back", "hand-held"],
)
def test_turns_are_measured(pans, camera):
    views = jv.load_views(photographs(pans, **camera))
    assert angle_error(views.pan, pans - pans[0]) < 3


def test_rows_under_one_counter_are_refused():
    views = jv.load_views(photographs(15 * np.arange(72), np.repeat([5, 25, 45], 24)))
    with pytest.raises(jv.InputError, match="tilts if there are several rows"):
        jv.build_model(views)


def test_a_wrongly_stated_turn_is_refused():
    views = jv.load_views(photographs(7.5 * STEPS[:24]), pan=15 * STEPS[:24])
    with pytest.raises(jv.InputError, match=r"turn by 17\d degrees.*345 are stated"):
        jv.evaluate(views)


def test_a_wrongly_stated_tilt_is_corrected_and_reported():
    pans = 10 * STEPS[:36]
    views = jv.load_views(photographs(pans, 14), pan=pans, tilt=0 * pans)
    assert views.tilt == pytest.approx(14, abs=1.5)
    assert "were corrected" in str(jv.evaluate(views, controls=False))


@pytest.mark.parametrize("focal_length", [2, 200])
def test_rows_in_reverse_order_are_corrected_or_refused(focal_length):
    """Without perspective, they are also the mirror image of rows below the object."""
    tilt, pan = np.mgrid[10:51:20, :360:12].reshape(2, -1)
    views = jv.load_views(photographs(pan, tilt, 0, focal_length), pan=pan, tilt=60 - tilt)
    try:
        is_right = np.abs(views.tilt - tilt).max() < 2 and angle_error(views.cameras.pan, pan) < 2
    except jv.InputError as error:
        is_right = "tilts in reverse order" in str(error)
    assert is_right


def test_cameras_that_cannot_be_fitted_say_so():
    views = jv.load_views(photographs(90 * STEPS[:4]))
    assert "assumed level" in str(views.calibration)
    assert any("cameras are unreliable" in w for w in jv.build_model(views).report.warnings)


def test_the_focal_length_in_exif_is_used(tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.FocalLengthIn35mmFilm] = 245
    true = 245 / np.hypot(36, 24) * np.sqrt(2)
    pictures = photographs(20 * STEPS[:18], focal_length=true)
    views = jv.load_views(save_all(tmp_path, pictures, "{}.jpg", exif=exif, quality=95))
    assert views.capture.frames[0].focal_length() == pytest.approx(true * SIDE, 0.01)
    assert focal_length(views) == pytest.approx(true, 0.05)


def test_no_published_spin_is_refused(data):
    for folder in sorted((data / "spins").iterdir()):
        views = jv.load_views(folder)
        assert views.is_ring and views.calibration.is_reliable, folder.name
