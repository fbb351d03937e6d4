"""One rig, written in each calibrated format and in a world of any up, origin and scale."""

import json
import sys
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from views.captures import TOY, angle_error, on, overlap, refusal, save, save_all

import jetview as jv
from jetview.geometry.camera import rotation_from_angles

HEIGHT, WIDTH, DISTANCE = 48, 64, 400
K = np.array([[150, 0, 31.5], [0, 150, 23.5], [0, 0, 1]])
RIGS = {  # pans, tilts, rolls
    "rings": (np.tile(np.arange(0, 360, 45), 3), np.repeat([5, 30, 55], 8), 0),
    "one ring": (np.arange(0, 360, 30), np.full(12, 20), 0),
    "level ring": (np.arange(0, 360, 30), np.zeros(12), 0),
    "sideways ring": (np.arange(0, 360, 30), np.full(12, 20), -90),
    "sideways": (np.tile(np.arange(0, 360, 45), 2), np.repeat([10, 40], 8), [90, 90, -90, 90] * 4),
    "spiral": (np.arange(20) * 47, np.linspace(5, 60, 20), 0),
}


class Rig(NamedTuple):
    names: list[str]
    rotations: np.ndarray
    translations: np.ndarray


def shoot(folder, pan, tilt, roll=0, seed=None, **saving):
    """Saves the pictures. A seed moves, turns and scales the world that the poses are stated in."""
    rotations = rotation_from_angles(pan, tilt, roll)
    translations = np.tile([0.0, 0, DISTANCE], (len(pan), 1))
    cameras = jv.Camera.from_opencv(K, rotations, translations)
    pictures = [TOY.render(camera, (HEIGHT, WIDTH), alpha=True) for camera in cameras]
    save_all(folder / "images", pictures, **saving)
    if seed is not None:
        random = np.random.default_rng(seed)
        rotations = rotations @ Rotation.from_quat(random.normal(size=4)).as_matrix()
        translations = (translations + rotations @ random.normal(0, 300, 3)) * 0.013
    return Rig([f"v_{i}.png" for i in range(len(pan))], rotations, translations)


def middlebury(folder, rig, header=None):
    lines = [
        f"images/{name} " + " ".join(map(str, np.concatenate([K, r, t], axis=None)))
        for name, r, t in zip(*rig, strict=True)
    ]
    (folder / "toy_par.txt").write_text("\n".join([header or str(len(lines)), *lines]))


def nerf(folder, rig, lens=None, ending=""):
    frames = []
    for name, r, t in zip(*rig, strict=True):
        to_world = np.vstack([np.column_stack([r.T * [1, -1, -1], -r.T @ t]), [0, 0, 0, 1]])
        path = f"./images/{name.removesuffix('.png')}{ending}"
        frames.append({"file_path": path, "transform_matrix": to_world.tolist()})
    lens = {"camera_angle_x": 2 * np.arctan(WIDTH / 2 / K[0, 0])} if lens is None else lens
    (folder / "transforms.json").write_text(json.dumps(lens | {"frames": frames}))


def nerfstudio(folder, rig):
    """With the lens stated for pictures of twice the size."""
    lens = {"fl_x": 300, "fl_y": 300, "cx": 64, "cy": 48, "w": 128, "h": 96}
    nerf(folder, rig, lens | {"camera_model": "OPENCV"}, ".png")


def colmap_text(folder, rig, lens="PINHOLE 64 48 150 150 32 24"):
    pytest.importorskip("pycolmap")
    model = folder / "sparse" / "0"
    model.mkdir(parents=True)
    (model / "cameras.txt").write_text(f"1 {lens}\n")
    (model / "points3D.txt").touch()
    with (model / "images.txt").open("w") as file:
        for number, (name, r, t) in enumerate(zip(*rig, strict=True)):
            quaternion = np.roll(Rotation.from_matrix(r).as_quat(), 1)
            print(100 - number, *quaternion, *t, 1, name, end="\n\n", file=file)
    return model


def colmap_binary(folder, rig):
    model = colmap_text(folder, rig)
    pytest.importorskip("pycolmap").Reconstruction(str(model)).write_binary(str(model))
    for text in model.glob("*.txt"):
        text.unlink()
    return model


WRITERS = [middlebury, nerf, nerfstudio, colmap_text, colmap_binary]


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("name", RIGS)
def test_every_format_gives_the_poses_of_the_table(tmp_path, name, write):
    pan, tilt, roll = np.broadcast_arrays(*RIGS[name])
    rig = shoot(tmp_path, pan, tilt, roll, seed=WRITERS.index(write))
    write(tmp_path, rig)
    rows = [
        f"images/{n},{p},{t},{r}" for n, p, t, r in zip(rig.names, pan, tilt, roll, strict=True)
    ]
    (tmp_path / "angles.csv").write_text("\n".join(["file,pan,tilt,roll", *rows]))
    found, table = jv.load_views(tmp_path).cameras, jv.load_views(tmp_path / "angles.csv")
    assert angle_error(found.pan, table.pan) < 1e-4
    np.testing.assert_allclose(found.tilt, table.tilt, atol=1e-4)
    np.testing.assert_allclose(found.rotation, rotation_from_angles(pan, tilt, roll), atol=1e-6)
    np.testing.assert_allclose(found.centre - K[:2, 2], 0, atol=1e-6)
    np.testing.assert_allclose(found.scale * found.distance[:, None], K[0, 0])


@pytest.mark.parametrize("tilt", [25, -40])
def test_a_world_with_z_up_keeps_its_angles_in_any_order(tmp_path, tilt):
    pan = np.array([200, 40, 40, 310, 120, 80])
    middlebury(tmp_path, shoot(tmp_path, pan, tilt), header="name K R t")
    (tmp_path / "toy_ang.txt").write_text("65 200 v_0.png")
    views = jv.load_views(tmp_path)
    assert angle_error(views.pan, pan) < 1e-6
    assert views.tilt == pytest.approx(tilt)


@pytest.mark.parametrize("write", [middlebury, nerf, colmap_text])
def test_poses_refer_to_stored_pixels_whatever_exif_says(tmp_path, write):
    exif = Image.Exif()
    exif[0x0112] = 6
    write(tmp_path, shoot(tmp_path, *RIGS["one ring"], exif=exif))
    assert jv.load_views(tmp_path)[0].image.shape == (HEIGHT, WIDTH, 4)


@pytest.mark.parametrize("ending", [".png.png", ".png"])
def test_colmap_masks_are_used_from_any_entry(tmp_path, ending):
    model = colmap_text(tmp_path, shoot(tmp_path, *RIGS["one ring"]))
    mask = np.tri(HEIGHT, WIDTH, dtype=bool)
    save_all(tmp_path / "masks", [mask] * 12, "v_{}" + ending)
    for path in (tmp_path, model, model / "images.txt"):
        np.testing.assert_array_equal(jv.load_views(path)[2].mask, mask)


def with_masks(folder, name_of):
    scene = json.loads((folder / "transforms.json").read_text())
    for number, frame in enumerate(scene["frames"]):
        frame["mask_path"] = name_of(number)
    (folder / "transforms.json").write_text(json.dumps(scene))


def test_nerfstudio_masks_of_single_frames_are_outlines(tmp_path):
    nerfstudio(tmp_path, shoot(tmp_path, *RIGS["one ring"]))
    mask = np.tri(HEIGHT, WIDTH, dtype=bool)
    save_all(tmp_path / "masks", [mask] * 12)
    with_masks(tmp_path, "masks/v_{}.png".format)
    np.testing.assert_array_equal(jv.load_views(tmp_path)[2].mask, mask)


def test_one_mask_for_all_frames_marks_pixels_to_ignore(tmp_path):
    nerfstudio(tmp_path, shoot(tmp_path, *RIGS["one ring"]))
    truths = [view.image for view in jv.load_views(tmp_path)]
    usable = np.ones((HEIGHT, WIDTH), bool)
    usable[2:40, 1:8] = False  # a watermark
    save_all(
        tmp_path / "images",
        [on(0, t) * usable[..., None] + 255 * np.uint8(~usable[..., None]) for t in truths],
    )
    save(tmp_path / "m.png", usable)
    with_masks(tmp_path, lambda _: "m.png")
    assert overlap(jv.load_views(tmp_path)[2].mask, truths[2]) > 0.85


@pytest.mark.parametrize(
    "lens",
    [
        {"fl_y": 150},
        {"camera_angle_y": 2 * np.arctan(HEIGHT / 300)},
        {"x_fov": 2 * np.degrees(np.arctan(WIDTH / 300))},
        {"y_fov": 2 * np.degrees(np.arctan(HEIGHT / 300))},
    ],
)
def test_any_one_statement_of_the_focal_length_is_enough(tmp_path, lens):
    nerf(tmp_path, shoot(tmp_path, *RIGS["one ring"]), lens)
    cameras = jv.load_views(tmp_path).cameras
    np.testing.assert_allclose(cameras.scale * cameras.distance[:, None], 150)


def stripes(rays):
    return 0.5 + 0.2 * np.sin(60 * rays[..., 0]) + 0.2 * np.sin(70 * rays[..., 1])


@pytest.mark.parametrize(
    ("model", "terms", "as_nerf"),
    [
        ("SIMPLE_RADIAL", [-0.9], {"k1": -0.9}),
        ("OPENCV", [-0.8, 2, 0.03, -0.05], {"k1": -0.8, "k2": 2, "p1": 0.03, "p2": -0.05}),
        ("FULL_OPENCV", [0.3, 1, 0.02, 0, 2, 1.5, 0.5, 1], None),
        ("FOV", [2.0], None),
    ],
)
def test_lens_distortion_is_removed(tmp_path, model, terms, as_nerf):
    """COLMAP's own code makes the distorted pictures."""
    pycolmap = pytest.importorskip("pycolmap")
    values = [150] * (1 if "SIMPLE" in model else 2) + [32, 24, *terms]
    camera = pycolmap.Camera(model=model, width=WIDTH, height=HEIGHT, params=values)
    pixels = np.mgrid[:HEIGHT, :WIDTH][::-1].reshape(2, -1).T + 0.5
    seen = stripes(camera.cam_from_img(pixels)).reshape(HEIGHT, WIDTH)
    truth = stripes((pixels - [32, 24]) / 150).reshape(HEIGHT, WIDTH)
    rig = shoot(tmp_path, *RIGS["one ring"])
    save_all(tmp_path / "images", [(65535 * seen).astype(np.uint16)] * 12)
    paths = [colmap_text(tmp_path, rig, f"{model} 64 48 " + " ".join(map(str, values)))]
    if as_nerf:
        nerf(tmp_path, rig, {"fl_x": 150} | as_nerf)
        paths.append(tmp_path / "transforms.json")
    inner = np.s_[9:-9, 12:-12]
    assert np.abs(seen - truth)[inner].max() > 0.03
    for path in paths:
        frame = jv.load_views(path).capture.frames[3]
        assert np.abs(frame.read(1)[0][..., 0] / 65535 - truth)[inner].max() < 0.005


def test_undistorted_pictures_may_differ_in_size(tmp_path):
    rig = shoot(tmp_path, *RIGS["one ring"])
    model = colmap_text(tmp_path, rig, "PINHOLE 64 48 150 150 32 24\n2 PINHOLE 59 46 150 150 28 23")
    whole = jv.load_views(tmp_path)[5]
    save(tmp_path / "images" / "v_5.png", whole.image[1:-1, 4:-1])
    listing = model / "images.txt"
    listing.write_text(listing.read_text().replace(" 1 v_5.png", " 2 v_5.png"))
    views = jv.load_views(tmp_path)
    centres = [
        np.average(np.indices(v.mask.shape)[::-1], (1, 2), v.mask) - v.camera.centre
        for v in (whole, views[5])
    ]
    assert views.shape == (HEIGHT, WIDTH)
    np.testing.assert_allclose(*centres, atol=0.02)


@pytest.mark.parametrize(
    ("write", "detail", "cause"),
    [
        (middlebury, "13", "announces 13 views but lists 12"),
        (middlebury, "images/v_0.png 1 2 3", "line 1: expected a name and 21 numbers"),
        (nerf, {}, "frame 0 has no fl_x or camera_angle_x"),
        (nerf, {"camera_angle_x": 40}, "radians"),
        (nerf, {"fl_x": 150, "w": 48, "h": 64}, "48 x 64 pixels, but the picture is 64 x 48"),
        (nerf, {"fl_x": 150, "camera_model": "OPENCV_FISHEYE"}, "OPENCV_FISHEYE"),
        (nerf, {"fl_x": 150, "latlong": True}, "latlong"),
        (nerf, {"fl_x": 150, "equirectangular": True}, "equirectangular"),
        (nerf, {"x_fov": 200}, "degrees"),
        (colmap_text, "SIMPLE_RADIAL_FISHEYE 64 48 150 32 24 0", "undistort"),
        (colmap_text, "PINHOLE 48 64 150 150 24 32", "48 x 64"),
        (colmap_text, "PINHOLE 64", "not a readable COLMAP model"),
    ],
)
def test_faults_are_named(tmp_path, write, detail, cause):
    write(tmp_path, shoot(tmp_path, *RIGS["one ring"]), detail)
    message = refusal(tmp_path)
    assert cause in message
    assert str(tmp_path) in message


def test_cameras_that_look_outwards_are_refused(tmp_path):
    rig = shoot(tmp_path, *RIGS["one ring"])
    nerf(tmp_path, rig._replace(translations=-rig.translations))
    assert "do not all look towards one object" in refusal(tmp_path)


def test_without_pycolmap_the_install_line_is_given(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pycolmap", None)
    for name in ("cameras.bin", "images.bin"):
        (tmp_path / name).touch()
    assert "pip install" in refusal(tmp_path)
