import json
import pickle

import numpy as np
import pytest
from pictures import texture
from PIL import Image

import jetview as jv

TOYS = {f"toy {seed}": jv.Toy(seed) for seed in (11, 12, 13)}
POSES = [(13.7, 4.2), (101.3, 31.9), (222.2, 57.5), (304.9, 12.1)]


@pytest.fixture(scope="module")
def models():
    return {name: jv.build_model(toy.views(36, 7), 30) for name, toy in TOYS.items()}


@pytest.fixture(scope="module")
def gallery(models):
    return jv.Gallery(models)


def picture(toy, pan, tilt, size=128, alpha=False):
    return toy.render(toy.camera(pan, tilt, size), (size, size), alpha)


def on_clutter(toy, pan, tilt, size, seed):
    """Dimmer, off centre, and with its left end hidden."""
    scene = np.dstack([texture((200, 230), 3 * seed + channel) for channel in range(3)])
    own, window = (
        picture(toy, pan, tilt, size, alpha=True) / 255,
        scene[12 : 12 + size, 30 : 30 + size],
    )
    own[:, : int(np.quantile(np.nonzero(own[..., 3])[1], 0.25)), 3] = 0
    window += own[..., 3:] * (0.8 * own[..., :3] - window)
    return scene


def assert_found(match, name, pose, degrees):
    assert match.name == name
    assert (match.pan, match.tilt) == pytest.approx(pose, abs=degrees)


@pytest.mark.parametrize("name", TOYS)
def test_name_and_continuous_pose(gallery, name):
    for pose in POSES:
        match = gallery.recognize(picture(TOYS[name], *pose))
        assert_found(match, name, pose, 0.5)
        assert {other.name for other in match.runners_up} == set(TOYS) - {name}
        assert max(other.score for other in match.runners_up) < 0.5 < match.score


def test_any_size_on_a_plain_backdrop_and_where(gallery):
    own = picture(TOYS["toy 12"], 77, 33, 500, alpha=True) / 255
    scene = np.ones((900, 1300, 3))
    scene[300:800, 600:1100] += own[..., 3:] * (own[..., :3] - 1)
    match, (y, x) = gallery.recognize(scene), np.nonzero(own[..., 3])
    assert_found(match, "toy 12", (77, 33), 1)
    assert match.box == pytest.approx(
        (x.min() + 600, y.min() + 300, x.max() + 600, y.max() + 300), abs=8
    )


@pytest.mark.parametrize(("seed", "size"), [(0, 92), (1, 128), (2, 175), (3, 110)])
def test_scaled_hidden_and_on_clutter(isa, gallery, seed, size):
    match = gallery.recognize(on_clutter(TOYS["toy 13"], *POSES[seed], size, seed))
    assert_found(match, "toy 13", POSES[seed], 2)
    hidden = match.points[:, 0] < np.quantile(match.points[:, 0], 0.15)
    assert match.agreeing[hidden].mean() < 0.2 < 0.7 < match.agreeing[~hidden].mean()


def test_strangers_clutter_and_blanks_are_unknown(gallery):
    stranger = jv.Toy(14)  # the same build of animal, with other proportions and markings
    images = [picture(stranger, *pose) for pose in POSES] + [on_clutter(stranger, 40, 20, 128, 0)]
    for image in [
        *images,
        texture((128, 128)),
        np.zeros((128, 128)),
        np.ones((1, 1)),
        texture((9, 300)),
    ]:
        match = gallery.recognize(image)
        assert match.name is match.pan is match.box is None and match.score < 0.5


def test_a_few_labelled_views_beside_a_model(models):
    objects = {name: toy.views(8, 1) for name, toy in TOYS.items()} | {"toy 13": models["toy 13"]}
    mixed = pickle.loads(pickle.dumps(jv.Gallery(objects)))
    for name, toy in TOYS.items():
        assert_found(mixed.recognize(picture(toy, 97, 0, 150)), name, (97, 0), 10)
    assert mixed.recognize(on_clutter(TOYS["toy 11"], 91, 0, 128, 5)).name == "toy 11"


def test_the_numpy_backend_agrees(models):
    twin = jv.Gallery(
        {"toy": jv.Toy(11).views(8, 1)}, jv.GaborBank(tolerance=1e-3, backend="numpy")
    )
    native, image = jv.Gallery({"toy": jv.Toy(11).views(8, 1)}), picture(TOYS["toy 11"], 50, 0)
    assert twin.recognize(image).score == pytest.approx(native.recognize(image).score, abs=0.01)


def test_the_command(command, models, tmp_path):
    models["toy 11"].save(tmp_path / "eleven.jv")
    Image.fromarray(picture(TOYS["toy 11"], 50, 20)).save(query := tmp_path / "query.png")
    one = json.loads(command("recognize", query, "--gallery", tmp_path, "--json").out)
    assert one["name"] == "eleven" and one["pan"] == pytest.approx(50, abs=0.5)
    two = command(
        "recognize",
        tmp_path / "gone.png",
        query,
        "--gallery",
        tmp_path / "eleven.jv",
        "--figure",
        tmp_path / "match.png",
    )
    assert two.code == 1 and "gone.png does not exist" in two.err and "eleven at pan" in two.out
    assert Image.open(tmp_path / "match.png").width == 384


def test_coil_with_four_views(data):
    sets = {f"obj{n}": jv.load_views(data / "coil-20", n) for n in range(1, 21)}
    gallery = jv.Gallery({name: views[::18] for name, views in sets.items()})
    right = [
        gallery.recognize(file).name == name
        for name, views in sets.items()
        for file in views.names[1::5]
    ]
    assert np.mean(right) >= 0.9


def test_captures_beside_a_model_are_in_the_gallery(tmp_path):
    for seed, name in enumerate(["cat", "dog"]):
        (tmp_path / name).mkdir()
        for number, view in enumerate(jv.Toy(seed).views(24, 1)):
            Image.fromarray(view.image).save(tmp_path / name / f"{number}.png")
    jv.build_model(jv.load_views(tmp_path / "cat"), 8).save(tmp_path / "cat.jv")
    for stray in ("sheet.png", "errors.png", "photo.jpg"):
        Image.new("RGB", (9, 9)).save(tmp_path / stray)
    gallery = jv.load_gallery(tmp_path)
    assert gallery.names == ["cat", "dog"]
    assert gallery.recognize(tmp_path / "dog" / "5.png").name == "dog"
