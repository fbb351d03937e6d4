import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from pictures import texture
from PIL import Image

import jetview as jv
from jetview.geometry.camera import wrap_degrees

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


@pytest.mark.parametrize("roll", [10, -37, 90, 180])
def test_any_roll_and_the_whole_camera(gallery, roll):
    toy, pose = TOYS["toy 12"], POSES[1]
    truth = jv.Camera.from_angles(*pose, (128, 128), roll)
    truth = replace(toy.camera(*pose), rotation=truth.rotation).resampled(1.3, [-9, -20])
    image = toy.render(truth, (210, 190))
    upright = Image.fromarray(picture(toy, *pose)).rotate(roll, Image.BICUBIC, expand=True)
    for match in map(gallery.recognize, (np.asarray(upright), image)):
        assert_found(match, "toy 12", pose, 1)
        assert abs(wrap_degrees(match.roll - roll)) < 1
    corners = 25 * np.eye(3)
    assert match.camera.project(corners) == pytest.approx(truth.project(corners), abs=0.7)


def test_a_roll_on_clutter(gallery):
    match = gallery.recognize(np.rot90(on_clutter(TOYS["toy 11"], *POSES[1], 128, 2)))
    assert_found(match, "toy 11", POSES[1], 2)
    assert match.roll == pytest.approx(90, abs=2)


def test_every_object_in_a_picture(gallery, command, tmp_path):
    scene, wanted = np.dstack([texture((300, 420), channel) for channel in range(3)]), []
    for name, pose, (x, y) in zip(
        ["toy 11", "toy 13", "toy 11"], POSES, [(5, 9), (150, 160), (280, 20)], strict=False
    ):
        own, window = picture(TOYS[name], *pose, alpha=True) / 255, scene[y : y + 128, x : x + 128]
        window += own[..., 3:] * (own[..., :3] - window)
        wanted.append((name, round(pose[0] / 10), (x + 64) // 140))
    found = [
        (m.name, round(m.pan / 10), (m.box[0] + m.box[2]) // 280)
        for m in gallery.recognize_all(scene)
    ]
    assert sorted(found) == sorted(wanted) and gallery.recognize_all(texture((90, 90))) == []
    Image.fromarray(np.uint8(255 * scene)).save(query := tmp_path / "scene.png")
    gallery.save(saved := tmp_path / "shelf.jvg")
    options = "--gallery", saved, "--all", "--json", "--figure", tmp_path / "all.png"
    objects = json.loads(command("recognize", query, *options).out)["objects"]
    assert len(objects) == 3 and np.shape(objects[0]["projection"]) == (3, 4)


def test_colours_are_told_apart_under_any_white_balance():
    toy, colourings = jv.Toy(11), {"own": [0, 1, 2], "other": [2, 0, 1]}
    views = toy.views(36, 1)
    models = {
        name: jv.build_model(
            jv.load_views([v.image[..., order] for v in views], cameras=views.cameras), 12
        )
        for name, order in colourings.items()
    }
    both, one = jv.Gallery(models), jv.Gallery({"own": models["own"]})
    for gains in ([1, 1, 1], [1, 0.85, 0.68], [0.7, 0.85, 1]):
        for name, order in colourings.items():
            image = np.uint8(picture(toy, 47, 0)[..., order] * gains)
            assert both.recognize(image).name == name
            assert one.recognize(image).name == ("own" if name == "own" else None)
    assert one.recognize(jv.to_grey(picture(toy, 47, 0))).name == "own"


def test_strangers_clutter_and_blanks_are_unknown(gallery):
    stranger = jv.Toy(14)  # the same build of animal, with other proportions and markings
    images = [picture(stranger, *pose) for pose in POSES] + [on_clutter(stranger, 40, 20, 128, 0)]
    for image in [
        *images,
        texture((128, 128)),
        *(np.hypot(*(np.indices((128, 128)).T - 64).T / [[[a]], [[55]]]) < 1 for a in (25, 40)),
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
    assert np.mean(right) >= 0.95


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
