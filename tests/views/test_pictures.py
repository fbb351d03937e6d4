import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from views.captures import on, overlap, ring, save, save_all, shot

import jetview as jv
from jetview.pictures.files import picture_shape, read_picture

RGB, RGBA = shot(30), shot(30, alpha=True)


@pytest.fixture
def view_of(tmp_path_factory):
    def load(picture, suffix=".png", **options):
        folder = tmp_path_factory.mktemp("picture")
        save(folder / f"1{suffix}", picture, **options)
        return jv.load_views(folder, tilts=[0])[0]

    return load


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
@pytest.mark.parametrize("gain", [257, 16])
def test_16_bit_grey_keeps_its_levels(view_of, suffix, gain):
    grey = RGB[..., 1]
    deep, plain = view_of(grey.astype(np.uint16) * gain, suffix), view_of(grey)
    np.testing.assert_array_equal(deep.image, grey.astype(int) * gain)
    np.testing.assert_allclose(deep.layers[0] * 257 / gain, plain.layers[0], atol=1e-4)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(9))
def test_exif_orientation_is_applied(tmp_path, suffix, orientation):
    upright = shot(30, size=128)[16:-16]
    across = upright.swapaxes(0, 1)
    stored = [upright, upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1]]
    stored += [across, across[::-1], across[::-1, ::-1], across[:, ::-1]]
    exif, path = Image.Exif(), tmp_path / f"a{suffix}"
    exif[0x0112] = orientation
    save(path, stored[orientation], exif=exif)
    assert picture_shape(path) == upright.shape[:2]
    for shrink in (1, 4):
        picture, done = read_picture(path, shrink=shrink)
        expected = np.asarray(Image.fromarray(upright).reduce(done), float)
        assert np.abs(picture - expected).mean() < 4


def test_alpha_is_the_mask_and_hides_colour(view_of):
    littered = RGBA.copy()
    littered[RGBA[..., 3] == 0, :3] = (255, 0, 255)
    np.testing.assert_allclose(view_of(RGBA).mask, RGBA[..., 3] / 255, atol=1e-6)
    np.testing.assert_array_equal(view_of(littered).layers, view_of(RGBA).layers)


def test_palette_transparency_equals_its_rgba_twin(view_of):
    palette = Image.fromarray(RGBA).quantize(64)
    np.testing.assert_array_equal(view_of(palette).layers, view_of(palette.convert("RGBA")).layers)


def test_cmyk_is_a_picture_and_k_is_no_mask(view_of):
    brightest = RGB.max(2, keepdims=True).astype(float)
    inks = np.dstack([255 * (1 - RGB / np.maximum(brightest, 1)), 255 - brightest])
    cmyk = Image.frombytes("CMYK", (64, 64), inks.round().astype(np.uint8).tobytes())
    assert np.abs(view_of(cmyk, ".jpg", quality=98).image - RGB.astype(float)).mean() < 2


@pytest.mark.parametrize("suffix", [".webp", ".ppm", ".bmp", ".tiff"])
def test_other_formats_open(view_of, suffix):
    np.testing.assert_array_equal(view_of(RGB, suffix, lossless=True).image, RGB)


def test_a_grey_file_among_colour_ones_is_taken_as_colour(tmp_path):
    views = jv.load_views(save_all(tmp_path, [RGB, RGB[..., 1], RGB]), tilts=[0])
    assert views[1].layers.shape == views[0].layers.shape


@pytest.mark.parametrize("colour", [(0, 0, 0), (250, 250, 250), (128, 128, 128), (30, 60, 200)])
def test_uneven_noisy_backdrops_with_shadows_are_removed(view_of, colour):
    rgba = shot(30, size=128, alpha=True)
    y, x = np.mgrid[-1:1:128j, -1:1:128j]
    light = 1 - 0.06 * (x + 1) - 0.05 * y**2 - 0.2 * np.exp(-(x**2) / 0.2 - (y - 0.7) ** 2 / 0.02)
    noise = np.random.default_rng(0).normal(0, 1.5, (128, 128, 3))
    assert overlap(view_of(on(light[..., None] * colour + noise, rgba)).mask, rgba) > 0.9


@pytest.mark.parametrize(("size", "grain"), [(128, 1), (128, 4), (400, 3)])
def test_a_still_textured_backdrop_does_not_hold_the_vertices(size, grain):
    random, toys = np.random.default_rng(0), ring(36, size=size, alpha=True)
    texture = gaussian_filter(random.normal(size=(size, size, 3)), (grain, grain, 1))
    backdrop = 128 + 40 * texture / texture.std()
    pictures = [on(backdrop + random.normal(0, 1, texture.shape), toy) for toy in toys]
    views, clean = jv.load_views(pictures), jv.load_views(toys)
    assert min(overlap(views[i].mask, toys[i]) for i in (0, 9, 22)) > 0.8
    assert views.tilt == pytest.approx(15, abs=4)
    found, expected = (jv.evaluate(v, controls=False, threads=1) for v in (views, clean))
    assert found.mean == pytest.approx(expected.mean, rel=0.15)
