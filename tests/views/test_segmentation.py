import numpy as np
import pytest
from scipy import ndimage

import jetview as jv

TOY = jv.Toy(2)
PICTURE = TOY.render(TOY.camera(35, 20, 200), (200, 200), alpha=True) / 255
ALPHA = PICTURE[..., 3]


def overlap(a, b):
    return np.minimum(a, b).sum() / np.maximum(a, b).sum()


@pytest.mark.parametrize(
    "backdrop",
    [
        (0, 0, 0),
        (0.08, 0.08, 0.08),
        (0.95, 0.95, 0.95),
        (0.6, 0.6, 0.6),
        (0.85, 0.8, 0.72),
        (0.1, 0.7, 0.2),
    ],
)
def test_unevenly_lit_noisy_backdrops_with_a_soft_shadow(isa, backdrop):
    y, x = np.mgrid[-1:1:200j, -1:1:200j]
    shadow = 1 - 0.3 * ndimage.gaussian_filter(np.roll(ALPHA, (16, 12), (0, 1)), 7)
    behind = np.array(backdrop) * (shadow * (1 - 0.12 * (x**2 + y**2) + 0.05 * x))[..., None]
    image = PICTURE[..., :3] * ALPHA[..., None] + behind * (1 - ALPHA[..., None])
    image += np.random.default_rng(0).normal(0, 0.006, image.shape)
    assert overlap(jv.segment((255 * image.clip(0, 1)).astype(np.uint8)), ALPHA) > 0.9


@pytest.mark.parametrize("white", [1, 1 / 16])
def test_dark_parts_inside_are_kept_and_edges_are_fractional(isa, white):
    y, x = np.mgrid[:60, :81]
    disc = np.clip(22.5 - np.hypot(x - 40, y - 30), 0, 1)
    image = disc * (np.hypot(x - 35, y - 30) > 8)
    image[3, 3] = 1  # a speck of dust
    np.testing.assert_allclose(
        jv.segment((image * white * 65535).astype(np.uint16)), disc, atol=0.06
    )


def test_blank_pictures_are_refused():
    noise = np.random.default_rng(0).normal(128, 2, (50, 50, 3)).astype(np.uint8)
    for image in (
        np.zeros((9, 9)),
        np.full((50, 50, 3), 200, np.uint8),
        noise,
        np.zeros((9, 9, 4)),
    ):
        with pytest.raises(jv.InputError, match="blank"):
            jv.segment(image)


def test_the_cow_on_its_blue_backdrop(data):
    given, found = (jv.load_views(data / "eth-80-cow", masks=masks) for masks in (True, False))
    assert (
        np.mean([overlap(a.mask > 0.5, b.mask > 0.5) for a, b in zip(given, found, strict=True)])
        > 0.9
    )
