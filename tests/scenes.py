"""Patches of photographs, bent and laid on other photographs, with known landmarks."""

import cv2
import numpy as np
import skimage.data

SIDE = 140
SUBJECTS = {  # where each patch starts
    "astronaut": (155, 45),
    "camera": (170, 80),
    "chelsea": (140, 80),
    "coffee": (260, 200),
    "gravel": (100, 100),
}


def photograph(name):
    image = getattr(skimage.data, name)()
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image


def subject(name, count=20):
    """A patch, and corners in it that are well apart."""
    x, y = SUBJECTS[name]
    patch = photograph(name)[y : y + SIDE, x : x + SIDE].copy()
    inner = np.pad(np.ones((SIDE - 40,) * 2, np.uint8), 20)
    return patch, cv2.goodFeaturesToTrack(patch, count, 0.001, 12, mask=inner)[:, 0].astype(float)


def bent(patch, points, random, pixels):
    """By a smooth field of this RMS displacement."""
    coarse = random.normal(size=(4, 4, 2)).astype(np.float32)
    field = cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    field *= pixels / np.sqrt(np.square(field).sum(2).mean())
    source = np.float32(np.indices((SIDE, SIDE))[::-1].transpose(1, 2, 0)) + field
    moved = np.float32(points)
    for _ in range(20):
        moved = np.float32(points - cv2.remap(field, moved[None], None, cv2.INTER_LINEAR)[0])
    return cv2.remap(patch, source, None, cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT), moved


def scene(patch, points, random, size, roll, hidden=0, noise=3, shape=(480, 640)):
    """The patch somewhere on clutter, with a share of it hidden; and where the points are."""
    clutter = cv2.resize(photograph(random.choice(["rocket", "coins", "grass"])), shape[::-1])
    patch = patch * random.uniform(0.6, 1.1) + random.uniform(0, 25)
    patch[:, : round(hidden * SIDE)] = photograph("brick")[:SIDE, : round(hidden * SIDE)]
    if size < 1:
        patch = cv2.GaussianBlur(patch, (0, 0), 0.5 * np.sqrt(size**-2 - 1))
    motion = cv2.getRotationMatrix2D(((SIDE - 1) / 2,) * 2, -roll, size)
    rim = min(0.6 * size * SIDE, min(shape) / 2)
    motion[:, 2] += random.uniform(rim, np.array(shape[::-1]) - rim) - SIDE / 2
    laid, cover = (
        cv2.warpAffine(own, motion, shape[::-1], flags=cv2.INTER_CUBIC)
        for own in (patch, np.ones_like(patch))
    )
    picture = laid + (1 - cover) * clutter + random.normal(0, noise, shape)
    return picture.clip(0, 255).astype(np.uint8), points @ motion[:, :2].T + motion[:, 2]
