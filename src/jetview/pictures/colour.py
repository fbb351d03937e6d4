"""Brings pictures to sRGB, from an ICC profile or from the colour tags of video and HEIC."""

from functools import lru_cache

import numpy as np
from PIL import Image, ImageFilter

from jetview.arrays import Array, Float64

# Code points of ITU-T H.273.
BT709, BT2020, DISPLAY_P3 = 1, 9, 12
SRGB_CURVE, PQ, HLG = 13, 16, 18
_CHROMATICITIES = {  # of red, green and blue
    BT709: [(0.64, 0.33), (0.3, 0.6), (0.15, 0.06)],
    BT2020: [(0.708, 0.292), (0.17, 0.797), (0.131, 0.046)],
    DISPLAY_P3: [(0.68, 0.32), (0.265, 0.69), (0.15, 0.06)],
}
_D65 = (0.3127, 0.329)
_PAPER_WHITE, _HLG_PEAK = 203, 1000  # cd/m², by ITU-R BT.2408
_KNEE = 0.9  # of paper white, above which highlights are compressed instead of clipped
_TABLE_SIDE = 52  # steps of five levels


def full_scale(picture: Array) -> int:
    return int(np.iinfo(picture.dtype).max) if picture.dtype.kind == "u" else 1


def as_levels(values: Array, like: Array) -> Array:
    """From 0 to 1, into the pixel type of `like`."""
    rounding = 0.5 if like.dtype.kind == "u" else 0
    levels: Array = (values.clip(0, 1) * full_scale(like) + rounding).astype(like.dtype)
    return levels


def split_alpha(picture: Array) -> tuple[Array, Array]:
    """(H, W, 1 or 3) colours, and (H, W, 0 or 1) alpha."""
    colours = 3 if picture.shape[2] > 2 else 1
    return picture[..., :colours], picture[..., colours:]


def from_profile(picture: Array, profile: bytes | None) -> Array:
    """(H, W, channels). A profile that is damaged or for other channels is ignored, as by viewers."""
    colours, alpha = split_alpha(picture)
    if not profile or not changes_colours(profile, colours.shape[2]):
        return picture
    colours = _transformed(colours, profile)[..., : colours.shape[2]]
    return np.dstack([colours, alpha]) if alpha.size else colours


def from_inks(inks: Array, profile: bytes | None) -> Array:
    """CMYK, (H, W, 4), as RGB."""
    if profile and changes_colours(profile, 4):
        return _transformed(inks, profile)
    bare = 1 - inks / np.float32(full_scale(inks))
    return as_levels(bare[..., :3] * bare[..., 3:], inks)


def _transformed(colours: Array, profile: bytes) -> Array:
    import imagecodecs

    space = {1: "gray", 3: "rgb", 4: "cmyk"}[colours.shape[2]]
    result: Array = imagecodecs.cms_transform(
        np.ascontiguousarray(colours[..., 0] if space == "gray" else colours),
        profile,
        imagecodecs.cms_profile("srgb"),
        colorspace=space,
        outcolorspace="rgb",
    )
    return result


@lru_cache(maxsize=16)
def changes_colours(profile: bytes, channels: int) -> bool:
    """Most profiles are one of many spellings of sRGB, which leave every level as it is."""
    probe = np.random.default_rng(0).integers(0, 256, (16, 16, channels), np.uint8)
    try:
        result = _transformed(probe, profile)
    except RuntimeError:
        return False
    return channels == 4 or bool(np.abs(result - probe.astype(int)).mean() > 0.5)


def from_tags(picture: Array, primaries: int, curve: int) -> Array:
    """(H, W, 3 or 4). HDR's paper white becomes white. Ordinary video is taken as sRGB."""
    if primaries not in (BT2020, DISPLAY_P3) and curve not in (PQ, HLG):
        return picture
    if picture.dtype == np.uint8:
        return np.asarray(Image.fromarray(picture).filter(_table(primaries, curve)))
    colours, alpha = split_alpha(picture)
    signal = colours / np.float32(full_scale(picture))
    return np.dstack([as_levels(_to_srgb(signal, primaries, curve), picture), alpha])


@lru_cache(maxsize=4)
def _table(primaries: int, curve: int) -> ImageFilter.Color3DLUT:
    grid = np.indices((_TABLE_SIDE,) * 3).reshape(3, -1)[::-1].T / (_TABLE_SIDE - 1)
    table = _to_srgb(grid, primaries, curve).astype(np.float32)
    return ImageFilter.Color3DLUT(_TABLE_SIDE, table)


def _to_srgb(signal: Array, primaries: int, curve: int) -> Array:
    to_xyz = _to_xyz(primaries if primaries in _CHROMATICITIES else BT709)
    light = _light(signal, curve, to_xyz[1]) @ np.linalg.solve(_to_xyz(BT709), to_xyz).T
    if curve in (PQ, HLG):
        excess = np.maximum(light - _KNEE, 0)
        light += (1 - _KNEE) * np.tanh(excess / (1 - _KNEE)) - excess
    light = light.clip(0, 1)
    levels: Array = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return levels


def _light(signal: Array, curve: int, luminance: Float64) -> Array:
    """Linear, with 1 for paper white. The curves are those of ITU-R BT.2100 and of sRGB."""
    if curve == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(signal <= 0.5, signal**2 / 3, bright)
        return np.asarray(scene * (scene @ luminance)[..., None] ** 0.2 * _HLG_PEAK / _PAPER_WHITE)
    if curve == PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        return np.asarray(ratio ** (1 / 0.1593017578125) * 10000 / _PAPER_WHITE)
    return np.where(signal < 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _to_xyz(primaries: int) -> Float64:
    x, y = np.array([*_CHROMATICITIES[primaries], _D65]).T
    columns = np.array([x, y, 1 - x - y]) / y
    matrix: Float64 = columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])
    return matrix
