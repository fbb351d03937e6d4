"""Pictures made harder: shifted, scaled, differently lit, partly hidden and on clutter."""

import numpy as np
import skimage.data
from PIL import Image

import jetview as jv

PHOTOGRAPHS = ("astronaut", "coffee", "chelsea", "rocket", "brick", "gravel", "grass", "camera")


def clutter(random, side):
    photograph = Image.fromarray(getattr(skimage.data, random.choice(PHOTOGRAPHS))()).convert("RGB")
    size = int(random.uniform(0.4, 1) * min(photograph.size))
    left, top = (int(random.integers(0, n - size + 1)) for n in photograph.size)
    return np.asarray(
        photograph.resize((side, side), box=(left, top, left + size, top + size)), float
    )


def hardened(image, random, side=192):
    """The object at 0.7 to 1.4 times its size, with a quarter of it behind other clutter."""
    mask = jv.segment(image)
    size = round(len(image) * np.exp(random.uniform(np.log(0.7), np.log(1.4))))
    picture = np.asarray(Image.fromarray(image).convert("RGB").resize((size, size)), float)
    coverage = np.asarray(Image.fromarray(mask).resize((size, size))).clip(0, 1)[..., None]
    picture *= (
        random.uniform(0.7, 1.1)
        * (1 + random.uniform(-0.25, 0.25) * np.linspace(-1, 1, size))[:, None]
    )
    along = np.tensordot(
        [np.cos(angle := random.uniform(0, 2 * np.pi)), np.sin(angle)], np.indices((size, size)), 1
    )
    on_object = coverage[..., 0] > 0.5
    hidden = along > np.quantile(along[on_object], 0.75)
    left, top = random.integers(0, side - size + 1, 2)
    scene = clutter(random, side)
    window = scene[top : top + size, left : left + size]
    window[:] = np.where(
        hidden[..., None], clutter(random, size), picture + (1 - coverage) * window
    )
    return scene.clip(0, 255).astype(np.uint8)


def even_frames(views):
    """As a capture of their own: a slice would keep cameras that the odd frames helped to fit."""
    return jv.load_views([view.image for view in views[::2]], pan=views.pan[::2])
