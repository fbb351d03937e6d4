"""Small captures of the toy, for the tests of the readers."""

from functools import cache

import numpy as np
import pytest
from PIL import Image

import jetview as jv
from jetview.errors import InputError

TOY = jv.Toy(1)


@cache
def shot(pan, tilt=15, size=64, alpha=False):
    return TOY.render(TOY.camera(pan, tilt, size), (size, size), alpha=alpha)


def ring(count, **options):
    return [shot(360 * i / count, **options) for i in range(count)]


def on(backdrop, rgba):
    alpha = rgba[..., 3:] / 255
    return (rgba[..., :3] * alpha + backdrop * (1 - alpha)).round().clip(0, 255).astype(np.uint8)


def save(path, picture, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(
        path, **options
    )


def save_all(folder, pictures, pattern="v_{}.png", start=0, **options):
    for number, picture in enumerate(pictures, start):
        save(folder / pattern.format(number), picture, **options)
    return folder


def angle_error(found, expected):
    return np.abs((np.asarray(found) - expected + 180) % 360 - 180).max()


def is_measured_or_refused(views, pans):
    try:
        return angle_error(views.pan, pans) < 3
    except InputError as error:
        return "give degrees" in str(error)


def overlap(mask, rgba):
    """Intersection over union with the true silhouette."""
    found, true = mask > 0.5, rgba[..., 3] > 127
    return (found & true).sum() / (found | true).sum()


def refusal(path, **options):
    """The one line with which loading fails."""
    with pytest.raises(InputError) as caught:
        jv.load_views(path, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)
