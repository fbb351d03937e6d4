"""Models against the toy's true pictures and geometry."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import jetview as jv
from jetview import _core

TOY = jv.Toy(4)
SHAPE = (128, 128)
POSES = [(13.7, 4.2), (101.3, 31.9), (222.2, 57.5), (304.9, 84.1)]


def psnr(a, b):
    return -10 * np.log10(np.mean((a / 255 - b / 255) ** 2))


def test_unseen_views_are_sharp(isa, model):
    scores = [psnr(model.render(*pose), TOY.render(TOY.camera(*pose), SHAPE)) for pose in POSES]
    assert min(scores) > 35
    truths = [TOY.render(TOY.camera(*pose), SHAPE) for pose in POSES]
    on_object = [
        psnr(model.render(*p)[t.any(2)], t[t.any(2)]) for p, t in zip(POSES, truths, strict=True)
    ]
    assert model.report.psnr == pytest.approx(np.mean(on_object), abs=2)
    assert len(model.samples) == 36 and model.path.stat().st_size < 350_000


def test_any_camera_alpha_background_and_zoom(model):
    rotation = TOY.camera(70, 25, roll=40).rotation
    camera = jv.Camera.from_opencv([[300, 0, 60], [0, 300, 70], [0, 0, 1]], rotation, [2, -3, 330])
    truth = TOY.render(camera, SHAPE, alpha=True)
    assert psnr(model.render(camera=camera), TOY.render(camera, SHAPE)) > 31
    assert (
        np.abs(model.render(camera=camera, alpha=True)[..., 3] / 255 - truth[..., 3] / 255).mean()
        < 0.006
    )
    assert model.render(5, 5, background=(9, 99, 199))[0, 0].tolist() == [9, 99, 199]
    assert psnr(model.render(40, 20, zoom=0.5), TOY.render(TOY.camera(40, 20, 64), (64, 64))) > 29
    np.testing.assert_array_equal(
        model.render(40, 20, zoom=3, threads=1), model.render(40, 20, zoom=3, threads=3)
    )


def test_no_jump_as_the_nearest_samples_change(model):
    frames = np.array(
        [model.render(pan, 22 + pan / 5) for pan in np.arange(0, 90, 0.1)], np.float32
    )
    steps = np.sqrt((np.diff(frames, axis=0) ** 2).mean((1, 2, 3)))
    assert steps.max() < 1.6 * np.median(steps)


def test_blending_weights_are_continuous_and_exact_at_samples(model):
    directions = TOY.camera(*model.samples.T).towards.astype(np.float32)
    assert [
        weight for _, weight, spare in _core.shares(directions, directions[7].tolist()) if not spare
    ] == pytest.approx([1], abs=1e-3)
    weights = np.zeros((3000, 36))
    for row, towards in zip(
        weights, TOY.camera(np.linspace(0, 120, 3000), 33).towards, strict=True
    ):
        for sample, weight, is_spare in _core.shares(directions, towards.tolist()):
            row[sample] += weight * (not is_spare)
    assert np.abs(np.diff(weights, axis=0)).max() < 0.06


def test_correspondences_and_visibility(model):
    source, target = TOY.camera(20, 15), TOY.camera(63.2, 15)
    heights = TOY.heights(source, SHAPE)
    points = np.argwhere(np.isfinite(heights))[:, ::-1]
    world = source.unproject(points, heights[np.isfinite(heights)])
    found, truth = model.correspond(points, (20, 15), target), target.project(world)
    assert np.nanmedian(np.hypot(*(found.points - truth).T)) < 0.2
    x, y = np.rint(truth).astype(int).T
    visible = ~(TOY.heights(target, SHAPE)[y, x] > world @ target.towards + 2)
    assert (~visible).mean() > 0.1 and (found.visible == visible).mean() > 0.93
    beside = model.correspond([[1, 1]], source, target)
    assert np.isnan(beside.points).all() and not beside.visible.any()


def test_graphs_are_close_to_the_true_views_own(model):
    """As shares of a blank picture's error. Head-on, parallax within each jet costs the most."""
    shares = []
    for pose in POSES:
        graph, image = model.graph(*pose), jv.to_grey(TOY.render(TOY.camera(*pose), SHAPE))
        truth = replace(graph, jets=graph.bank.jets(image, graph.points, "constant")).reconstruct()
        error = jv.relative_error(truth, graph.reconstruct())
        shares.append(error / jv.relative_error(truth, 0 * truth))
    assert np.mean(shares) < 0.55 and max(shares) < 0.65


def with_a_highlight(image):
    levels = image / 255
    levels[32, 32] = 2.5
    return levels


@pytest.mark.parametrize(
    ("convert", "brightness"),
    [
        (lambda image: image.astype(np.uint16) * 16, 1),
        (lambda image: image.astype(np.uint16) * 4, 1),
        (lambda image: image.astype(np.uint16) * 51, 0.2),
        (lambda image: image.astype(np.float32), 1),
        (lambda image: image / 255 * 0.2, 0.2),
        (with_a_highlight, 1),
    ],
)
def test_every_scale_of_levels_renders_at_its_true_brightness(convert, brightness):
    views = TOY.views(12, 2, 64)
    images = [TOY.render(camera, (64, 64)) for camera in views.cameras]
    model = jv.build_model(jv.load_views(list(map(convert, images)), cameras=views.cameras), 24)
    drawn = model.render(camera=views.cameras[3])
    assert drawn.mean() == pytest.approx(brightness * images[3].mean(), 0.1)


def test_floats_without_a_clear_white_are_refused():
    views = TOY.views(12, 2, 64)
    images = [TOY.render(camera, (64, 64)) / 40 for camera in views.cameras]
    with pytest.raises(jv.InputError, match="white is unknown"):
        jv.build_model(jv.load_views(images, cameras=views.cameras))


def test_wrong_angles_are_refused():
    views = TOY.views(24, 3, 128)
    cameras = views.cameras[np.random.default_rng(0).permutation(len(views))]
    with pytest.raises(jv.InputError, match="share no solid"):
        jv.build_model(jv.load_views([view.image for view in views], cameras=cameras))


def test_a_ring_too_sparse_to_track_is_fitted_from_outlines():
    views = jv.load_views([TOY.render(TOY.camera(pan, 25), SHAPE) for pan in range(0, 360, 36)])
    assert views.tilt[0] == pytest.approx(25, abs=1.5)
    assert views[::2].tilt[0] == views.tilt[0]


def test_a_hollow_that_no_silhouette_shows():
    """A textured ball with a spherical dent, ray-cast here."""
    waves, dent = np.random.default_rng(0).normal(0, 0.35, (3, 8)), np.array([0, -42.0, 14])

    def cast(camera):
        pixels = np.mgrid[:96, :96][::-1].reshape(2, -1).T
        start = camera.unproject(pixels, np.zeros(len(pixels)))

        def span(centre, radius):
            along = (centre - start) @ camera.towards
            with np.errstate(invalid="ignore"):
                half = np.sqrt(radius**2 - ((centre - start) ** 2).sum(1) + along**2)
            return along + half, along - half

        (front, back), (dent_front, dent_back) = span(np.zeros(3), 40), span(dent, 20)
        height = np.where((front < dent_front) & (front > dent_back), dent_back, front)
        height[height < back] = np.nan
        colour = 0.6 + 0.12 * np.sin((start + height[:, None] * camera.towards) @ waves).sum(1)
        return np.nan_to_num(colour.clip(0.15, 1)).reshape(96, 96), height.reshape(96, 96)

    tilt, pan = np.mgrid[:81:10, :360:10].reshape(2, -1)
    cameras = jv.Camera.from_angles(pan, tilt, (96, 96))
    model = jv.build_model(jv.load_views([cast(camera)[0] for camera in cameras], cameras=cameras))
    source, target = (jv.Camera.from_angles(pan, 18, (96, 96)) for pan in (-12, 13))
    points = np.mgrid[48:60, 42:54].reshape(2, -1).T
    world = source.unproject(points, cast(source)[1][points[:, 1], points[:, 0]])
    assert np.linalg.norm(world, axis=1).max() < 30  # deep inside the hull
    assert (
        np.median(
            np.hypot(*(model.correspond(points, source, target).points - target.project(world)).T)
        )
        < 0.4
    )


@pytest.mark.parametrize("sense", [1, -1])
def test_a_grey_ring_on_white_with_unknown_cameras(sense):
    def photograph(pan):
        picture = TOY.render(TOY.camera(sense * pan, 22, 200), (200, 200), alpha=True) / 255
        return (255 * (picture[..., 3] * (0.8 * picture[..., 1] - 0.95) + 0.95)).astype(np.uint8)

    pans = np.arange(0, 360, 10)
    views = jv.load_views([photograph(pan) for pan in pans], pan=pans)
    ring = jv.build_model(views, samples=12)
    assert ring.render(15).shape == (200, 200) and ring.render(15, alpha=True).shape == (
        200,
        200,
        2,
    )
    assert np.mean([psnr(ring.render(pan), photograph(pan)) for pan in (15, 125, 265)]) > 29
    np.testing.assert_array_equal(ring.render(camera=views.cameras[3]), ring.render(30))
    with pytest.raises(ValueError, match="one ring at tilt 2"):
        ring.render(10, 60)


def test_a_quality_to_reach():
    views = TOY.views(24, 4, 64)
    low, high = (jv.build_model(views, quality=decibels) for decibels in (21, 27))
    assert len(low.samples) < len(high.samples) and low.report.psnr >= 21 and high.report.psnr >= 27
    with pytest.raises(jv.InputError, match="out of reach"):
        jv.build_model(TOY.views(12, 2, 64), quality=70)


def test_poses_outside_the_capture_are_refused(model):
    views = TOY.views(36, 3, 64)
    half = jv.build_model(views[views.pan <= 180], 12)
    for call, message in [
        (lambda: model.render(10, -20), "tilt -20 is outside"),
        (lambda: model.render(10), "tilt is needed"),
        (lambda: model.render(np.nan, 10), "pan"),
        (lambda: model.graph(10, -20), "outside"),
        (lambda: model.render(camera=TOY.camera(0, -40)), "outside"),
        (lambda: half.render(270, 10), "pan 270"),
        (lambda: jv.build_model(views[:2]), "too few"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_models_pickle_and_do_not_depend_on_threads():
    one, three = (jv.build_model(TOY.views(18, 3, 64), 9, threads=n) for n in (1, 3))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(one)).render(33, 21), three.render(33, 21)
    )


def test_cameras_in_the_users_own_world():
    """The world is turned, scaled and moved so far that its origin is behind some cameras."""
    turn, origin = TOY.camera(40, 50, roll=20).rotation, np.array([900.0, -300, 80])

    def in_world(pan, tilt):
        rotation = TOY.camera(pan, tilt).rotation
        matrix, translation = (
            np.array([[200, 0, 31.5], [0, 200, 31.5], [0, 0, 1]]),
            np.array([0, 0, 400.0]),
        )
        own = jv.Camera.from_opencv(matrix, rotation, translation)
        given = jv.Camera.from_opencv(
            matrix, rotation @ turn, (translation + rotation @ origin) / 50
        )
        return TOY.render(own, (64, 64)), given

    images, cameras = zip(
        *(in_world(p, t) for t in (5, 25, 45) for p in range(0, 360, 20)), strict=True
    )
    model = jv.build_model(jv.load_views(list(images), cameras=list(cameras)))
    truth, camera = in_world(110, 33)
    assert psnr(model.render(camera=camera), truth) > 30


def test_real_photographs(data):
    views = jv.load_views(data / "middlebury-dino")
    held = np.arange(len(views)) % 12 == 5
    dino = jv.build_model(views[~held])
    assert np.mean([psnr(dino.render(camera=view.camera), view.image) for view in views[held]]) > 30
    cow = jv.load_views(data / "eth-80-cow")
    sparse = jv.build_model(cow, samples=100)
    assert (
        len(sparse.samples) == len(cow) and sparse.report.psnr > sparse.report.cross_fade_psnr + 5
    )
    assert psnr(sparse.render(camera=cow.cameras[20]), cow[20].image) > 38
