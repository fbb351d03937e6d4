"""Models of whole photographs: with a backdrop, a shadow, poor masks, alpha or a colour profile."""

import numpy as np
import pytest
from PIL import Image, ImageCms
from scipy.ndimage import gaussian_filter

import jetview as jv
from jetview.cli import run

TOY, SIDE = jv.Toy(3), 160
PANS = np.arange(0, 360, 15)
WALL = gaussian_filter(np.random.default_rng(0).normal(size=(SIDE, SIDE, 3)), (2, 2, 1))
WALL = 140 + 30 * WALL / WALL.std()


def psnr(a, b):
    return -10 * np.log10(np.mean((a / 255 - b / 255) ** 2))


def cut_out(pan):
    return TOY.render(TOY.camera(pan, 18, SIDE), (SIDE, SIDE), alpha=True)


def photograph(pan, backdrop=WALL):
    rgba = cut_out(pan)
    alpha = rgba[..., 3:] / 255
    shadow = 1 - 0.4 * gaussian_filter(np.roll(alpha, 12, 0), (6, 6, 0))
    return (
        (rgba[..., :3] * alpha + (1 - alpha) * backdrop * shadow)
        .clip(0, 255)
        .round()
        .astype(np.uint8)
    )


def gain_between_samples(model, **options):
    """In dB over a cross-fade."""
    gains = []
    for pan in PANS[::5] + 7.5:
        before, truth, after = (photograph(pan + step, **options) for step in (-7.5, 0, 7.5))
        gains.append(psnr(model.render(pan), truth) - psnr(before / 2 + after / 2, truth))
    return np.mean(gains)


@pytest.fixture(scope="module")
def views():
    return jv.load_views([photograph(pan) for pan in PANS])


@pytest.fixture(scope="module")
def ring(views):
    return jv.build_model(views)


def test_a_stored_pose_is_its_photograph(isa, ring):
    assert min(psnr(ring.render(pan), photograph(pan)) for pan in PANS) > 38


def test_the_backdrop_stands_still_while_the_object_turns(isa, ring):
    assert gain_between_samples(ring) > 4
    assert psnr(ring.render(52)[:12], photograph(52)[:12]) > 36


def test_turning_is_smooth_through_a_sample(ring):
    frames = np.array([ring.render(pan) for pan in np.arange(20, 55, 0.5)], np.float32)
    steps = np.sqrt((np.diff(frames, axis=0) ** 2).mean((1, 2, 3)))
    assert steps.max() < 1.6 * np.median(steps)


def test_zoom_and_threads(ring):
    half = np.asarray(Image.fromarray(ring.render(37)).resize((80, 80), Image.Resampling.LANCZOS))
    assert psnr(ring.render(37, zoom=0.5), half) > 30
    np.testing.assert_array_equal(*(ring.render(37, zoom=4, threads=n) for n in (1, 3)))


def test_a_model_of_every_view_still_measures_itself(ring):
    report = ring.report
    assert report.samples == len(PANS) and report.checked >= 6
    assert report.psnr > report.cross_fade_psnr + 3


def test_bad_masks_cost_no_part_of_the_object_and_are_reported():
    masks = np.array([cut_out(pan)[..., 3] for pan in PANS])
    masks[::2, :, : SIDE // 2], masks[1::3, SIDE // 2 :] = 0, 0
    model = jv.build_model(jv.load_views([photograph(pan, 250) for pan in PANS], masks=masks))
    assert min(psnr(model.render(pan), photograph(pan, 250)) for pan in PANS) > 38
    assert gain_between_samples(model, backdrop=250) > 3
    assert any("surface is unreliable" in warning for warning in model.report.warnings)
    for call in (
        lambda: model.graph(10),
        lambda: model.correspond([[80, 80]], 0, 20),
        lambda: jv.Gallery({"toy": model}),
    ):
        with pytest.warns(UserWarning, match="unreliable"):
            call()


def test_too_few_samples_are_named_as_the_cause(views):
    assert "store more samples" in jv.build_model(views, 3).report.warnings[0]


def test_fidelity_trades_size_for_sharpness(views, tmp_path):
    sizes, on_object = [], cut_out(0)[..., 3] > 0
    for fidelity in (30, 44):
        (model := jv.build_model(views[::2], fidelity=fidelity)).save(tmp_path / "a.jv")
        sizes.append((tmp_path / "a.jv").stat().st_size)
        reached = psnr(model.render(0)[on_object], photograph(0)[on_object])
        assert reached == pytest.approx(fidelity + 0.5, abs=2)
    assert sizes[1] > 1.5 * sizes[0]


def test_alpha_is_kept():
    model = jv.build_model(jv.load_views([cut_out(pan) for pan in PANS]))
    assert np.abs(model.render(45, alpha=True)[..., 3] - cut_out(45)[..., 3].astype(int)).max() <= 5
    assert psnr(model.render(52, alpha=True)[..., 3], cut_out(52)[..., 3]) > 26


def test_a_colour_profile_is_kept(tmp_path):
    """Red and green change places, so no colour survives being taken for sRGB."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
    for pan in PANS[::2]:
        swapped = photograph(pan, 250)[..., [1, 0, 2]]
        Image.fromarray(swapped).save(tmp_path / f"{pan // 30}.png", icc_profile=profile)
    jv.build_model(jv.load_views(tmp_path), fidelity=42).save(path := tmp_path / "a.jv")
    assert psnr(jv.load_model(path).render(0), photograph(0, 250)) > 38
    run(["render", str(path), "--pan", "0", "-o", str(tmp_path / "out.png")])
    with Image.open(tmp_path / "out.png") as written:
        assert written.info["icc_profile"] == profile
        assert psnr(np.asarray(written), photograph(0, 250)[..., [1, 0, 2]]) > 38


def test_a_published_bicycle_stays_whole(data, tmp_path):
    views = jv.load_views(data / "spins" / "bike")
    (model := jv.build_model(views)).save(tmp_path / "a.jv")
    assert min(psnr(model.render(views.pan[i]), views[i].image) for i in range(len(views))) > 38
    given = sum(file.stat().st_size for file in (data / "spins" / "bike").iterdir())
    assert (tmp_path / "a.jv").stat().st_size < 0.7 * given


def test_what_turns_is_told_from_a_wall_behind_a_shaking_camera(data):
    mask = jv.load_views(data / "spins" / "pot")[3].mask
    assert mask[50:150, 60:150].min() == 1 and mask[:25].max() == 0 and mask[:100, :18].max() == 0
