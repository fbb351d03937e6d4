"""Draws matches on their pictures."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from jetview.arrays import ArrayLike
from jetview.files import check_not_input, replacing
from jetview.geometry.window import Window
from jetview.pictures.files import read_picture
from jetview.pictures.layers import as_picture, to_picture, unpack
from jetview.pictures.white import white_level
from jetview.recognition.match import Match

_SIDE, _CAPTION, _COLUMNS = 384, 26, 4
_AGREES, _DIFFERS = (46, 230, 214), (255, 110, 60)


def save_matches(
    matches: Sequence[Match | Sequence[Match]],
    images: Sequence[ArrayLike | str | os.PathLike[str]],
    path: str | os.PathLike[str],
) -> None:
    """A panel for each picture, with its match or its list of them: the box, the vertices that agree
    (turquoise) and those that do not (orange)."""
    files = [Path(image) for image in images if isinstance(image, str | os.PathLike)]
    check_not_input(Path(path), files, "figure")
    columns, rows = min(_COLUMNS, len(matches)), -(-len(matches) // _COLUMNS)
    sheet = Image.new("RGB", (columns * _SIDE, rows * (_SIDE + _CAPTION)))
    for place, (match, image) in enumerate(zip(matches, images, strict=True)):
        pixels = (
            read_picture(os.fspath(image))[0] if isinstance(image, str | os.PathLike) else image
        )
        sheet.paste(
            _panel([match] if isinstance(match, Match) else match, pixels),
            (place % columns * _SIDE, place // columns * (_SIDE + _CAPTION)),
        )
    with replacing(Path(path)) as draft:
        sheet.save(draft)


def _panel(matches: Sequence[Match], image: ArrayLike) -> Image.Image:
    picture = as_picture(image)
    window = Window.whole(picture.shape, _SIDE / max(picture.shape[:2]))
    layers = unpack(picture, max(1, max(picture.shape[:2]) // (2 * _SIDE)), white_level([picture]))
    panel = Image.new("RGB", (_SIDE, _SIDE + _CAPTION))
    panel.paste(Image.fromarray(to_picture(layers)).resize(window.shape[::-1]))
    draw, caption = ImageDraw.Draw(panel), "unknown"
    for match in (match for match in matches if match.box is not None):
        box = window.to_window(np.reshape(match.box or (), (2, 2))).ravel().tolist()
        draw.rectangle(box, outline=_AGREES)
        caption = f"{match.name}: pan {match.pan:.0f}, tilt {match.tilt:.0f}, roll {match.roll:.0f}"
        caption += f", score {match.score:.2f}"
        if len(matches) > 1:
            label, caption = f"{match.name} {match.score:.2f}", f"{len(matches)} objects"
            draw.text(
                (box[0], max(box[1] - 14, 0)),
                label,
                font_size=12,
                stroke_width=2,
                stroke_fill="black",
            )
        if match.points is not None and match.agreeing is not None:
            radius = float(np.clip((box[2] - box[0]) / 100, 0.5, 2))
            for point, agrees in zip(window.to_window(match.points), match.agreeing, strict=True):
                draw.circle(point.tolist(), radius, fill=_AGREES if agrees else _DIFFERS)
    draw.rectangle((0, _SIDE, *panel.size), fill="black")
    draw.text((6, _SIDE + 4), caption, fill="white", font_size=15)
    return panel
