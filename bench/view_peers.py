"""Other ways to show an unseen view from sample views: nearest, cross-fade and DIS flow warps."""

from itertools import pairwise

import cv2
import numpy as np


def psnr(a, b):
    return float(-10 * np.log10(np.mean((a / 255 - b / 255) ** 2) + 1e-12))


def grey(image):
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def flow(a, b, finest=False):
    dis = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    if finest:
        dis.setFinestScale(0)
    return dis.calc(grey(a), grey(b), None)


def pull(image, offsets):
    y, x = np.indices(image.shape[:2], np.float32)
    return cv2.remap(
        image,
        x + offsets[..., 0],
        y + offsets[..., 1],
        cv2.INTER_LINEAR,
        None,
        cv2.BORDER_REPLICATE,
    )


def push(image, motion):
    """Moves each pixel along its own motion, by inverting that."""
    back = -motion
    for _ in range(3):
        back = -pull(motion, back)
    return pull(image, back)


def cross_fade(images, weights):
    return sum(
        float(w) * image.astype(np.float32) for w, image in zip(weights, images, strict=True)
    )


def flow_warp(images, weights, finest=False):
    """Each sample moves towards the others by their weights."""
    moved = []
    for image in images:
        flows = (
            float(w) * flow(image, other, finest)
            for w, other in zip(weights, images, strict=True)
            if other is not image
        )
        moved.append(push(image, sum(flows)))
    return cross_fade(moved, weights)


def chained_warp(frames, share, follow_path):
    """Between the first and last of `frames`, along flow that is chained through all of them.

    Pixels move straight to their ends, or with `follow_path` through their place in every frame,
    which takes a stored flow field for each of those frames.
    """

    def moved(sequence, part):
        chain = [np.zeros((*sequence[0].shape[:2], 2), np.float32)]
        for a, b in pairwise(sequence):
            chain.append(chain[-1] + pull(flow(a, b), chain[-1]))
        if not follow_path:
            return push(sequence[0], part * chain[-1])
        step, rest = divmod(part * (len(chain) - 1), 1)
        return push(sequence[0], (1 - rest) * chain[int(step)] + rest * chain[int(step) + 1])

    return cross_fade([moved(frames, share), moved(frames[::-1], 1 - share)], [1 - share, share])
