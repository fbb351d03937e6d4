"""What holds for every layout: arrays, failures, limits and pickling."""

import json
import pickle
import struct
import zlib

import numpy as np
import pytest
from views.captures import refusal, ring, save, save_all, shot

import jetview as jv
from jetview.capture import capture


def test_arrays_with_angles_equal_their_files(tmp_path):
    files = jv.load_views(save_all(tmp_path, ring(24)), tilts=[15])
    arrays = jv.load_views(np.array(ring(24)), pan=15 * np.arange(24), tilt=15)
    np.testing.assert_array_equal(arrays.cameras.rotation, files.cameras.rotation)
    np.testing.assert_array_equal(arrays[7].layers, files[7].layers)


def test_arrays_that_do_not_fit_their_arguments_are_refused(tmp_path):
    assert "each of the 3 views" in refusal(ring(3), pan=[0, 10])
    with pytest.raises(TypeError, match="take pan and tilt"):
        jv.load_views(ring(3), tilts=[10])
    with pytest.raises(TypeError, match="pan, masks can only"):
        jv.load_views(tmp_path, pan=[0], masks=[np.ones((64, 64))])
    with pytest.raises(ValueError, match="images"):
        jv.load_views(shot(0))


def test_view_sets_pickle(tmp_path):
    for views in (jv.load_views(save_all(tmp_path, ring(3))), jv.load_views(ring(3))):
        layers = views[1].layers
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(views))[1].layers, layers)


def test_views_outlive_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(save_all(tmp_path / "a" / "spin", ring(3)).parent)
    views = jv.load_views("spin", tilts=15)
    monkeypatch.chdir(tmp_path)
    np.testing.assert_array_equal(views[1].image, shot(120))


def test_no_output_replaces_a_photograph(tmp_path, command):
    for number in (1, 2):
        save_all(tmp_path, ring(72)[:20], f"obj{number}__{{}}.png")
    own, other = tmp_path / "obj1__3.png", tmp_path / "obj2__3.png"
    before, views = own.read_bytes(), jv.load_views(tmp_path, 1)
    for line in (
        ["recognize", tmp_path / "obj1__0.png", "--gallery", tmp_path, "--figure", own],
        ["evaluate", tmp_path, "--object", 1, "--figure", other],
    ):
        assert "is one of the inputs" in command(*line).err
    for write in (
        lambda: jv.save_contact_sheet(views[10:], own),
        lambda: jv.save_figure(jv.evaluate(views), views, own),
        lambda: jv.save_matches([jv.Match(None, 0)], [own], own),
    ):
        with pytest.raises(jv.InputError, match="is one of the inputs"):
            write()
    assert own.read_bytes() == other.read_bytes() == before


def truncate(path):
    path.write_bytes(path.read_bytes()[:-300])


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (truncate, "cannot be read"),
        (lambda path: path.write_bytes(b""), "is not a picture"),
        (lambda path: save(path, shot(0)[:50]), "is 64 x 50 pixels"),
        (lambda path: save(path, 0 * shot(0)), "is blank"),
        (lambda path: save(path, 0 * shot(0) + 255), "is blank"),
    ],
)
def test_the_command_names_a_bad_picture(tmp_path, command, suffix, spoil, cause):
    spoil(save_all(tmp_path, ring(24), "v_{}" + suffix) / f"v_13{suffix}")
    code, out, err = command("evaluate", tmp_path, "--threads", 1)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert f"v_13{suffix} {cause}" in err


@pytest.mark.parametrize(
    ("count", "cause"),
    [(None, "does not exist"), (0, "no pictures"), (1, "too few views"), (2, "too few views")],
)
def test_the_command_names_an_unusable_folder(tmp_path, command, count, cause):
    folder = tmp_path / "gone" if count is None else save_all(tmp_path, ring(count))
    code, out, err = command("evaluate", folder)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert str(folder) in err
    assert cause in err


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    save(tmp_path / "1.png", shot(0))
    png = bytearray((tmp_path / "1.png").read_bytes())
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "1.png").write_bytes(png)
    assert "160 megapixels" in refusal(tmp_path)


def test_too_many_views_are_refused_before_any_is_opened(tmp_path, monkeypatch):
    monkeypatch.setattr(capture, "MAX_VIEWS", 5)
    for number in range(6):
        (tmp_path / f"{number}.png").touch()
    assert "more than 5 views" in refusal(tmp_path)
    (tmp_path / "views.csv").write_text("file,pan\n" + "gone.png,0\n" * 6)
    assert "more than 5 views" in refusal(tmp_path)


def test_info_reports_what_was_understood(tmp_path, command):
    folder = save_all(tmp_path / "spin", ring(24))
    code, out, _ = command("info", folder, "--tilts", 15, "--json", "--sheet", tmp_path / "s.png")
    summary = json.loads(out)
    assert (code, summary["layout"], summary["views"]) == (0, "numbered folder", 24)
    assert summary["pan_step"] == pytest.approx(15)
    assert (tmp_path / "s.png").exists()


@pytest.mark.parametrize(
    ("folder", "name", "layout", "count"),
    [
        *[("coil-20", number, "COIL", 72) for number in range(1, 21)],
        ("coil-100", 14, "COIL", 72),
        ("coil-20-uncropped", None, "COIL", 72),
        ("eth-80-cow", None, "ETH-80", 41),
        ("middlebury-dino", None, "Middlebury", 363),
        ("nerf-chair", None, "NeRF", 100),
    ],
)
def test_public_sets_load_and_have_no_textured_backdrop(data, folder, name, layout, count):
    views = jv.load_views(data / folder, name)
    assert (views.layout, len(views)) == (layout, count)
    assert views.capture.survey.plate is None


def test_eth_80_is_said_to_be_too_sparse_to_track(data, command):
    code, _, err = command("evaluate", data / "eth-80-cow", "--threads", 1)
    assert code == 1
    assert "too far apart" in err
