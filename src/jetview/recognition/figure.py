"""Draws matches on their pictures."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from jetview.arrays import ArrayLike
from jetview.files import replacing
from jetview.graphs.graph import rescale
from jetview.pictures.files import read_picture
from jetview.pictures.layers import as_picture, to_picture, unpack
from jetview.recognition.match import Match

_SIDE, _CAPTION, _COLUMNS = 384, 26, 4
_AGREES, _DIFFERS = (46, 230, 214), (255, 110, 60)


def save_matches(
    matches: Sequence[Match],
    images: Sequence[ArrayLike | str | os.PathLike[str]],
    path: str | os.PathLike[str],
) -> None:
    """A panel for each: the box, the vertices that agree (turquoise) and those that do not (orange)."""
    columns, rows = min(_COLUMNS, len(matches)), -(-len(matches) // _COLUMNS)
    sheet = Image.new("RGB", (columns * _SIDE, rows * (_SIDE + _CAPTION)))
    for place, (match, image) in enumerate(zip(matches, images, strict=True)):
        pixels = (
            read_picture(os.fspath(image))[0] if isinstance(image, str | os.PathLike) else image
        )
        sheet.paste(
            _panel(match, pixels), (place % columns * _SIDE, place // columns * (_SIDE + _CAPTION))
        )
    with replacing(Path(path)) as draft:
        sheet.save(draft)


def _panel(match: Match, image: ArrayLike) -> Image.Image:
    picture = as_picture(image)
    zoom, layers = (
        _SIDE / max(picture.shape[:2]),
        unpack(picture, max(1, max(picture.shape[:2]) // (2 * _SIDE))),
    )
    size = (max(1, round(picture.shape[1] * zoom)), max(1, round(picture.shape[0] * zoom)))
    panel = Image.new("RGB", (_SIDE, _SIDE + _CAPTION))
    panel.paste(Image.fromarray(to_picture(layers / max(layers[:-1].max(), 1e-9))).resize(size))
    draw, caption = ImageDraw.Draw(panel), "unknown"
    if match.box is not None:
        draw.rectangle(rescale(np.array(match.box), zoom).tolist(), outline=_AGREES)
        caption = (
            f"{match.name}: pan {match.pan:.1f}, tilt {match.tilt:.1f}, score {match.score:.2f}"
        )
    if match.points is not None and match.agreeing is not None:
        for point, agrees in zip(rescale(match.points, zoom).tolist(), match.agreeing, strict=True):
            draw.circle(point, 2, fill=_AGREES if agrees else _DIFFERS)
    draw.rectangle((0, _SIDE, *panel.size), fill="black")
    draw.text((6, _SIDE + 4), caption, fill="white", font_size=15)
    return panel
