import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import jetview as jv

FIRST = Path(__file__).with_name("version-1.jvg")
TOYS = {"model": jv.Toy(11), "=views/<é>": jv.Toy(12)}


def picture(name, pan=45):
    return TOYS[name].render(TOYS[name].camera(pan, 0, 96), (96, 96))


@pytest.fixture(scope="module")
def gallery():
    model, views = (
        toy.views(count, 1, 96) for toy, count in zip(TOYS.values(), (24, 8), strict=True)
    )
    return jv.Gallery(dict(zip(TOYS, [jv.build_model(model, 12, fidelity=34), views], strict=True)))


def rewritten(source, target, **changes):
    """A change is a function of a member's bytes, or None to leave the member out."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            if change := changes.get(Path(name).stem, bytes):
                new.writestr(name, change(old.read(name)))
    return target


def manifest(**values):
    return lambda data: json.dumps(json.loads(data) | values)


def test_a_saved_gallery_answers_alike(gallery, tmp_path):
    gallery.save(path := tmp_path / "shelf.jvg")
    loaded = pickle.loads(pickle.dumps(jv.load_gallery(path)))
    loaded.save(path)
    stale = rewritten(path, tmp_path / "stale.jvg", manifest=manifest(method=0), coarse=None)
    for other in (loaded, jv.load_gallery(path), jv.load_gallery(stale)):
        assert other.names == list(TOYS)
        for name in TOYS:
            ours, theirs = gallery.recognize(picture(name)), other.recognize(picture(name))
            assert theirs.name == name and theirs.pan == pytest.approx(ours.pan, abs=0.01)
            assert theirs.score == pytest.approx(ours.score, abs=1e-3)


def test_version_1_opens():
    gallery = jv.load_gallery(FIRST)
    for name in TOYS:
        match = gallery.recognize(picture(name))
        assert match.name == name and match.pan == pytest.approx(45, abs=5)


def test_the_command_adds_to_a_gallery(command, tmp_path):
    (folder := tmp_path / "third").mkdir()
    for number, view in enumerate(jv.Toy(13).views(8, 1, 96)):
        Image.fromarray(view.image).save(folder / f"{number}.png")
    made = json.loads(
        command("gallery", FIRST, folder, "-o", path := tmp_path / "all.jvg", "--json").out
    )
    assert made["names"] == [*TOYS, "third"] and made["bytes"] == path.stat().st_size
    assert "third at pan" in command("recognize", folder / "2.png", "--gallery", path).out
    assert "second object named" in command("gallery", path, FIRST, "-o", path).err
    assert "must end in" in command("gallery", FIRST, "-o", tmp_path / "a.jv").err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"manifest": manifest(version=2)}, "newer than this jetview"),
        ({"manifest": manifest(format="jetview-model")}, "not a jetview gallery"),
        ({"manifest": manifest(objects=[])}, "damaged"),
        ({"poses": lambda data: data[:-16]}, "damaged"),
        ({"poses": lambda _: pickle.dumps(np.zeros(2))}, "damaged"),
        ({"00001": None}, "lacks objects/00001"),
        ({"00000": lambda data: data[:500]}, "'model' in .* is damaged"),
        ({"00001": lambda data: data[:500]}, "are damaged"),
    ],
)
def test_damage_is_named(tmp_path, changes, message):
    with pytest.raises(jv.InputError, match=message):
        gallery = jv.load_gallery(rewritten(FIRST, tmp_path / "a.jvg", **changes))
        for name in TOYS:
            gallery.recognize(picture(name))
