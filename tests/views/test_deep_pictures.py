"""Files of more than 8 bits, TIFF's many forms, colour profiles and HEIC."""

import struct
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from views.captures import refusal, save, shot

import jetview as jv
from jetview.pictures.files import picture_shape, read_picture

RGB = shot(30)[8:-8]
DEEP = RGB.astype(np.uint16) * 16 + np.random.default_rng(0).integers(0, 16, RGB.shape, np.uint16)
ALPHA = shot(30, alpha=True)[8:-8, :, 3:]
RGBA = np.dstack([RGB, ALPHA])


def tiff(levels, photometric="rgb", **options):
    return lambda path: tifffile.imwrite(path, levels, photometric=photometric, **options)


def raw(data):
    return lambda path: path.write_bytes(data)


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        (raw(imagecodecs.png_encode(DEEP)), DEEP),
        (raw(imagecodecs.png_encode(DEEP[..., :2].copy())), DEEP[..., :2]),
        (raw(b"P6 64 48 65535\n" + DEEP.astype(">u2").tobytes()), DEEP),
        (tiff(DEEP), DEEP),
        (tiff(DEEP, byteorder=">", compression="lzw", predictor=True), DEEP),
        (tiff(DEEP.transpose(2, 0, 1), planarconfig="separate"), DEEP),
        (tiff(DEEP, tile=(16, 16), bigtiff=True), DEEP),
        (tiff(65535 - DEEP[..., 0], "miniswhite"), DEEP[..., :1]),
        (tiff(255 - RGB[..., 0], "miniswhite"), RGB[..., :1]),
        (tiff(RGB[..., 0] > 99, "minisblack"), np.uint8(255) * (RGB[..., :1] > 99)),
        (tiff(np.float32(RGB / 255)), np.float32(RGB / 255)),
        (tiff(RGBA, extrasamples=["unassalpha"]), RGBA),
        (tiff(RGBA, extrasamples=["unspecified"]), RGB),
        (tiff(np.dstack([255 - RGB, 0 * ALPHA]), "separated"), RGB),
        (
            tiff(RGB[..., 0], "palette", colormap=np.tile(np.arange(256) * 257, (3, 1))),
            RGB[..., [0, 0, 0]],
        ),
    ],
)
def test_every_level_is_read(tmp_path, write, expected):
    write(tmp_path / "a")
    picture = read_picture(tmp_path / "a")[0]
    assert picture.dtype == expected.dtype
    np.testing.assert_array_equal(picture, expected)


def test_premultiplied_alpha_is_not_applied_twice(tmp_path):
    tiff(RGBA, extrasamples=["assocalpha"])(tmp_path / "1.tif")
    layers = jv.load_views(tmp_path, tilts=0)[0].layers
    np.testing.assert_allclose(layers[:3].transpose(1, 2, 0), RGB / 255, atol=0.005)


def test_deep_avif_keeps_its_levels(tmp_path):
    (tmp_path / "a.avif").write_bytes(imagecodecs.avif_encode(DEEP, 100, bitspersample=12))
    np.testing.assert_allclose(read_picture(tmp_path / "a.avif")[0] / 65535 * 4095, DEEP, atol=2.1)


@pytest.mark.parametrize("levels", [RGB, RGB[..., 0], DEEP])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_an_uncompressed_tiff_is_turned(tmp_path, levels, orientation, turns):
    tags = [(274, "H", 1, orientation)]
    tiff(np.rot90(levels, turns), None, extratags=tags)(tmp_path / "a.tif")
    assert picture_shape(tmp_path / "a.tif") == levels.shape[:2]
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif")[0].squeeze(), levels)


def test_damaged_deep_files_are_named(tmp_path):
    tiff(DEEP, compression="zlib")(tmp_path / "a.tif")
    for data in ((tmp_path / "a.tif").read_bytes(), imagecodecs.png_encode(DEEP)):
        for length in (6, 40, 150, len(data) // 2):
            (tmp_path / "cut").write_bytes(data[:length])
            with pytest.raises(jv.InputError, match="cut "):
                read_picture(tmp_path / "cut")


def in_adobe_rgb(picture):
    """By the matrix and gamma of Adobe's specification."""
    light = np.where(
        picture < 10.3, picture / 255 / 12.92, ((picture / 255 + 0.055) / 1.055) ** 2.4
    )
    return (light @ np.array([[0.7152, 0.2848, 0], [0, 1, 0], [0, 0.0412, 0.9588]]).T) ** (
        1 / 2.199
    )


@pytest.mark.parametrize("suffix", [".png", ".webp", ".tif"])
def test_a_colour_profile_is_applied_and_alpha_left_alone(tmp_path, suffix):
    stored = np.dstack([(255 * in_adobe_rgb(RGB)).round().astype(np.uint8), ALPHA | 1])
    save(
        tmp_path / f"a{suffix}",
        stored,
        icc_profile=imagecodecs.cms_profile("adobergb"),
        lossless=True,
    )
    picture = read_picture(tmp_path / f"a{suffix}")[0]
    assert (
        np.abs(picture[..., :3] - RGB.astype(int)).max()
        <= 3
        < np.abs(stored[..., :3] - RGB.astype(int)).max()
    )
    np.testing.assert_array_equal(picture[..., 3:], ALPHA | 1)


def test_a_deep_picture_stays_deep_through_its_profile(tmp_path):
    stored = (65535 * in_adobe_rgb(DEEP / 4095 * 255)).round().astype(np.uint16)
    tiff(stored, iccprofile=imagecodecs.cms_profile("adobergb"))(tmp_path / "a.tif")
    picture = read_picture(tmp_path / "a.tif")[0]
    assert (
        np.abs(picture / 65535 - DEEP / 4095)[RGB > 30].mean() < 1e-3
        and len(np.unique(picture)) > 999
    )


@pytest.mark.parametrize("profile", [imagecodecs.cms_profile("srgb"), b"no profile"])
def test_srgb_and_unusable_profiles_change_nothing(tmp_path, profile):
    for picture in (RGB, RGB[..., 0]):
        save(tmp_path / "a.png", picture, icc_profile=profile)
        np.testing.assert_array_equal(read_picture(tmp_path / "a.png")[0].squeeze(), picture)


@pytest.mark.parametrize(("mode", "levels"), [("RGB", RGB), ("RGB;16", DEEP * 16)])
def test_heic(tmp_path, mode, levels):
    heif = pytest.importorskip("pillow_heif")
    heif.from_bytes(mode, (64, 48), levels.tobytes()).save(
        tmp_path / "1.HEIC", quality=-1, chroma=444
    )
    image = jv.load_views(tmp_path, tilts=0)[0].image
    assert image.dtype == levels.dtype
    assert np.abs(image - levels.astype(int)).mean() < 0.005 * np.iinfo(levels.dtype).max


def test_without_the_heic_extra_the_install_line_is_given(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "1.heic").write_bytes(struct.pack(">I", 16) + b"ftypheic" + bytes(4))
    assert "jetview[heic]" in refusal(tmp_path)
