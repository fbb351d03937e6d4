import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import jetview as jv

VERSION_1, VERSION_2 = (Path(__file__).with_name(f"version-{n}.jv") for n in (1, 2))


def rewritten(tmp_path, file=VERSION_1, **members):
    """A file with members replaced by bytes, edited by a function, or dropped."""
    path = tmp_path / "edited.jv"
    with (
        zipfile.ZipFile(file) as source,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        for name in source.namelist():
            data = members.get(name.split("s/000")[0].split(".")[0], source.read(name))
            if callable(data):
                data(manifest := json.loads(source.read(name)))
                data = json.dumps(manifest)
            if data is not None:
                target.writestr(name, data)
    return path


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def jpeg(side):
    Image.new("RGB", (side, side)).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()


def test_a_version_1_file_opens_whole():
    model, toy = jv.load_model(VERSION_1), jv.Toy(0)
    assert model.shape == (48, 48) and len(model.samples) == 8 and model.report.samples == 8
    error = model.render(50, 20) / 255 - toy.render(toy.camera(50, 20, 48), (48, 48)) / 255
    assert np.sqrt(np.mean(error**2)) < 0.06
    assert len(model.graph(50, 20)) > 5


@pytest.mark.parametrize("file", [VERSION_1, VERSION_2])
def test_released_files_draw_what_they_drew(file, tmp_path):
    model, drawn = jv.load_model(file), np.asarray(Image.open(file.with_suffix(".png")), int)
    model.save(tmp_path / "again.jv")
    for own in (model, jv.load_model(tmp_path / "again.jv")):
        views = [own.render(pan, own.contents.orbit.usual_tilt) for pan in (0, 50, 207)]
        assert np.abs(np.hstack(views) - drawn).max() <= 2


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"mask": None}, "lacks masks/000.webp"),
        ({"mask": jpeg(9)}, "differ in size"),
        ({"motion": jpeg(16)}, "not of its stated shape"),
        ({"motion": b"\0\0\0\x1cftypavif" + bytes(99)}, "damaged"),
        ({"manifest": lambda m: m["trust"].update(share=2)}, "trust"),
        ({"manifest": lambda m: m["samples"][0]["motion"].update(links=[5, 0])}, "do not rise"),
        ({"manifest": lambda m: m["samples"][0]["motion"].update(shape=[9000, 9000])}, "too many"),
        ({"manifest": lambda m: m["report"].update(warnings=["\x1b[2J"])}, "one line of text"),
    ],
)
def test_bad_version_2_files_are_named(tmp_path, members, message):
    with pytest.raises(jv.InputError, match=f"edited.jv.*{message}"):
        jv.load_model(rewritten(tmp_path, VERSION_2, **members))


def test_saving_loses_nothing(tmp_path):
    built = jv.build_model(jv.Toy().views(18, 3, 64), 9)
    built.save(tmp_path / "a.jv")
    loaded = jv.load_model(tmp_path / "a.jv")
    np.testing.assert_array_equal(loaded.render(33, 21), built.render(33, 21))
    np.testing.assert_array_equal(loaded.graph(33, 21).jets, built.graph(33, 21).jets)
    assert loaded.report == built.report


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"manifest": lambda m: m.update(version=3)}, "newer"),
        ({"manifest": None}, "not a jetview model"),
        ({"manifest": b"[1"}, "damaged"),
        ({"manifest": lambda m: m.pop("orbit")}, "lacks orbit"),
        ({"manifest": lambda m: m.update(shape=[100000, 100000])}, "limit"),
        ({"manifest": lambda m: m["orbit"]["lens"].update(scale=[0, 0])}, "damaged"),
        ({"manifest": lambda m: m["surface"].update(box=[[0, 0, float("nan")]] * 2)}, "not finite"),
        ({"manifest": lambda m: m["samples"].pop()}, "lists 7 samples, but holds 8"),
        ({"manifest": lambda m: m.update(colours=7)}, "colours must be 1 or 3"),
        ({"manifest": lambda m: m["orbit"].update(sense=0)}, "sense must be"),
        ({"manifest": lambda m: m["orbit"].update(tilts=[50, 10])}, "tilts run"),
        ({"manifest": lambda m: m["report"].update(psnr="<b>")}, "psnr must be a number"),
        (
            {"manifest": lambda m: m["samples"][2]["camera"].update(rotation=[[1] * 3] * 3)},
            "sheared",
        ),
        ({"sample": jpeg(1)}, "only 1 x 1"),
        ({"faces": npy(np.full((4, 3), 10**6, "<i4"))}, "no such vertex"),
        ({"faces": npy(np.array([{}], object))}, "object"),
        ({"faces": bytes(70 << 20)}, "too large"),
        ({"sample": None}, "lacks samples/000.jpg"),
        ({"sample": b"not a picture"}, "damaged"),
    ],
)
def test_bad_files_are_named(tmp_path, members, message):
    with pytest.raises(jv.InputError, match=f"edited.jv.*{message}"):
        jv.load_model(rewritten(tmp_path, **members))


def test_truncation_and_flipped_bytes_never_give_a_wrong_model(tmp_path):
    data, random, path = VERSION_1.read_bytes(), np.random.default_rng(0), tmp_path / "hurt.jv"
    expected = jv.load_model(VERSION_1).render(50, 20)
    for trial, place in enumerate(random.integers(0, len(data), 120)):
        path.write_bytes(
            data[:place]
            if trial % 4 == 0
            else data[:place] + bytes([data[place] ^ 64]) + data[place + 1 :]
        )
        try:
            np.testing.assert_array_equal(jv.load_model(path).render(50, 20), expected)
        except jv.InputError as error:
            assert "hurt.jv" in str(error)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    model, path = jv.load_model(VERSION_1), tmp_path / "kept.jv"
    path.write_bytes(b"old")

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]
