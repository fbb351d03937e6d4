"""Hard motions with known truth. Each gives uint8 frames, and the points' true (F, N, 2) paths."""

import cv2
import numpy as np
import skimage.data

import jetview as jv


def speckle(side=384, seed=0):
    grains = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(side, side)), (0, 0), 1.5)
    return 128 + 45 * grains / grains.std()


def as_bytes(frames):
    return np.clip(np.round(frames), 0, 255).astype(np.uint8)


def corners(image, count, where=None):
    mask = None if where is None else np.uint8(where)
    return cv2.goodFeaturesToTrack(as_bytes(image), count, 0.01, 5, mask=mask)[:, 0].astype(float)


def warped(image, degrees, zooms, count):
    """Turned and enlarged about the centre, with corners that stay well inside."""
    centre, (y, x) = (np.array(image.shape[::-1]) - 1) / 2, np.indices(image.shape)
    inner = np.hypot(x - centre[0], y - centre[1]) < (centre.min() - 20) / np.max(zooms)
    points = corners(image, count, inner)
    maps = [cv2.getRotationMatrix2D(centre, *pose) for pose in np.broadcast(degrees, zooms)]
    options = {"flags": cv2.INTER_LANCZOS4, "borderMode": cv2.BORDER_REFLECT}
    frames = [cv2.warpAffine(np.float32(image), own, image.shape[::-1], **options) for own in maps]
    return as_bytes(frames), np.array([points @ own[:, :2].T + own[:, 2] for own in maps])


def shifted_crops(image, shifts, count, noise=0, margin=20):
    """Fourier shifts, cropped so that nothing wraps around."""
    rim = int(np.abs(shifts).max()) + 1
    fy, fx = np.meshgrid(*map(np.fft.fftfreq, image.shape), indexing="ij")
    turns = np.multiply.outer(np.array(shifts)[:, 0], fx) + np.multiply.outer(
        np.array(shifts)[:, 1], fy
    )
    frames = np.fft.ifft2(np.fft.fft2(image) * np.exp(-2j * np.pi * turns)).real[:, rim:, rim:]
    where = np.zeros(frames.shape[1:], bool)
    where[margin : -margin - rim, margin : -margin - rim] = True
    points = corners(frames[0], count, where)
    noisy = frames + np.random.default_rng(1).normal(0, noise, frames.shape)
    return as_bytes(noisy), points + np.array(shifts)[:, None]


def sliding(under, over, steps, count):
    """`over` advances from the left by a pixel a frame. Covered points' truth is NaN."""
    start, width = 40, under.shape[1]
    points = corners(under, count, np.indices(under.shape)[1] > start + 12)
    frames, truth = np.repeat([under], steps + 1, 0), np.repeat([points], steps + 1, 0)
    for step in range(steps + 1):
        frames[step, :, : start + step] = over[:, width - start - step :]
        truth[step, points[:, 0] < start + step - 0.5] = np.nan
    return as_bytes(frames), truth


def blurred(count=300):
    frames, truth = shifted_crops(skimage.data.camera(), [(0, 0), (9, 2)], count)
    return [frames[0], cv2.blur(frames[1], (7, 1))], truth


def turning_toy(count=150, side=256):
    """Through 40 degrees, in which its look changes. Points that turn away count as in view."""
    toy, shape = jv.Toy(), (side, side)
    cameras = [toy.camera(pan, 20, side) for pan in range(0, 42, 2)]
    frames = [as_bytes(255 * jv.to_grey(toy.render(own, shape))) for own in cameras]
    heights = toy.heights(cameras[0], shape)
    points = corners(frames[0], count, cv2.erode(np.uint8(np.isfinite(heights)), np.ones((15, 15))))
    x, y = points.astype(int).T
    world = cameras[0].unproject(points, heights[y, x])
    return frames, np.array([own.project(world) for own in cameras])


def real_pair(file, count):
    """From an .npz file with two `frames`, the true `flow_256ths`, and where that is `known`."""
    pair = np.load(file)
    frames = [cv2.cvtColor(f, cv2.COLOR_RGB2GRAY) if f.ndim == 3 else f for f in pair["frames"]]
    points = corners(frames[0], count, pair["known"])
    x, y = points.astype(int).T
    return frames, np.array([points, points + pair["flow_256ths"][y, x] / 256])


def hard_cases(count=300):
    """From names to functions that make each case."""
    camera, gravel, grass, brick = (
        getattr(skimage.data, name)() for name in ("camera", "gravel", "grass", "brick")
    )
    step = [(0, 0), (1.3, -0.6)]
    return {
        "speckle, 100 frames 0.9 degrees apart": lambda: warped(
            speckle(), 0.9 * np.arange(100), 1, count
        ),
        "speckle, one turn of 15 degrees": lambda: warped(speckle(), [0, 15], 1, count),
        "gravel, one turn of 15 degrees": lambda: warped(gravel, [0, 15], 1, count),
        "camera, one turn of 15 degrees": lambda: warped(camera, [0, 15], 1, count),
        "gravel, one zoom of 1.15": lambda: warped(gravel, 0, [1, 1.15], count),
        "camera, one zoom of 1.15": lambda: warped(camera, 0, [1, 1.15], count),
        "gravel, noise of 10": lambda: shifted_crops(gravel, step, count, 10),
        "gravel, noise of 25": lambda: shifted_crops(gravel, step, count, 25),
        "camera, noise of 10": lambda: shifted_crops(camera, step, count, 10),
        "camera, noise of 25": lambda: shifted_crops(camera, step, count, 25),
        "grass sliding over gravel": lambda: sliding(
            gravel[:256, :256], grass[:256, :256], 100, count
        ),
        "brick, shifted by 60": lambda: shifted_crops(brick, [(0, 0), (60, 0)], count),
    }
