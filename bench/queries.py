"""Pictures made harder: turned, differently lit, recoloured, partly hidden and on clutter."""

import csv
from typing import NamedTuple

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFilter

import jetview as jv

PHOTOGRAPHS = ("astronaut", "coffee", "chelsea", "rocket", "brick", "gravel", "grass", "camera")


class Query(NamedTuple):
    name: str | None
    image: np.ndarray
    pan: float | None = None
    tilt: float | None = None
    roll: float = 0
    variant_of: str | None = None  # the object that a stranger is, but for its colours
    rotation: np.ndarray | None = None


def clutter(random, side):
    photograph = Image.fromarray(getattr(skimage.data, random.choice(PHOTOGRAPHS))()).convert("RGB")
    size = int(random.uniform(0.4, 1) * min(photograph.size))
    left, top = (int(random.integers(0, n - size + 1)) for n in photograph.size)
    return np.asarray(
        photograph.resize((side, side), box=(left, top, left + size, top + size)), float
    )


def hardened(image, random, side=192, hidden_share=0.25, behind=clutter):
    """The object at 0.7 to 1.4 times its size, with a part of it behind other clutter."""
    mask = jv.segment(image)
    size = round(len(image) * np.exp(random.uniform(np.log(0.7), np.log(1.4))))
    side = max(side, size)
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
    hidden = along > np.quantile(along[on_object], 1 - hidden_share)
    left, top = random.integers(0, side - size + 1, 2)
    scene = behind(random, side)
    window = scene[top : top + size, left : left + size]
    window[:] = np.where(
        hidden[..., None] & (hidden_share > 0),
        behind(random, size),
        picture + (1 - coverage) * window,
    )
    return scene.clip(0, 255).astype(np.uint8)


def black(_, side):
    return np.zeros((side, side, 3))


def turned(query, degrees):
    """Anticlockwise, on a canvas that holds all of it."""
    picture = Image.fromarray(query.image).rotate(degrees, Image.Resampling.BICUBIC, expand=True)
    return query._replace(image=np.asarray(picture), roll=degrees)


def white_balanced(image, random):
    """As under warmer or cooler light, by up to a third in red and in blue."""
    if image.ndim == 2:
        return image
    warmth, green = random.uniform(-0.3, 0.3), random.uniform(-0.06, 0.06)
    return (image * np.exp([warmth, green, -warmth]) * 0.85).clip(0, 255).astype(np.uint8)


def recoloured(image, degrees):
    """Every hue is turned."""
    hue, *rest = Image.fromarray(image).convert("HSV").split()
    hue = hue.point(lambda level: (level + round(degrees / 360 * 256)) % 256)
    return np.asarray(Image.merge("HSV", (hue, *rest)).convert("RGB"))


def photographed(image, random):
    """By another camera: softer, with noise, another gamma, and dimmer or uneven light."""
    soft = Image.fromarray(image).filter(ImageFilter.GaussianBlur(random.uniform(0, 0.9)))
    levels = (np.asarray(soft) / 255) ** np.exp(random.uniform(-0.25, 0.25))
    ramp = 1 + random.uniform(-0.25, 0.25) * np.linspace(-1, 1, len(levels))
    ramp *= random.uniform(0.5, 1.25)
    levels = 255 * (levels.T * ramp).T + random.normal(0, random.uniform(0, 3), levels.shape)
    return levels.clip(0, 255).astype(np.uint8)


def plain_shape(random, side=128):
    """An ellipse or a box of one colour, on black."""
    picture, half = Image.new("RGB", (4 * side,) * 2), random.uniform(0.6, 1.8, 2) * side
    draw = ImageDraw.Draw(picture)
    colour = tuple(random.integers(80, 256, 3)) if random.random() < 0.5 else (255,) * 3
    shape = draw.ellipse if random.random() < 0.7 else draw.rectangle
    shape([*(2 * side - half), *(2 * side + half)], fill=colour)
    return np.asarray(picture.reduce(4))


def even_frames(views):
    """As a capture of their own: a slice would keep cameras that the odd frames helped to fit."""
    return jv.load_views([view.image for view in views[::2]], pan=views.pan[::2])


def scene_truths(folder):
    """For each scene of a folder like LINEMOD's: each object's box, visible share and rotation."""
    scenes = {}
    with (folder / "truth.csv").open() as file:
        for row in csv.DictReader(file):
            left, top, width, height = (int(row[key]) for key in ("left", "top", "width", "height"))
            rotation = np.reshape([float(row[f"r{i}{j}"]) for i in "012" for j in "012"], (3, 3))
            box = left, top, left + width, top + height
            scenes.setdefault(folder / row["file"], {})[row["object"]] = (
                box,
                float(row["visible"]),
                rotation,
            )
    return scenes


def overlap(a, b):
    """Of two boxes: the intersection over the union."""
    boxes = np.reshape([a, b], (2, 2, 2))
    common = (boxes[:, 1].min(0) - boxes[:, 0].max(0)).clip(0).prod()
    return common / ((boxes[:, 1] - boxes[:, 0]).prod(1).sum() - common)
