"""The three ways in which the viewer shows a pose."""

import numpy as np
from PIL import Image, ImageDraw

from jetview import arguments as check
from jetview.geometry.window import Window
from jetview.model.model import Model

MODES = ("picture", "graph", "reconstruction")
_SIDE = 640


def show(model: Model, pan: float, tilt: float, mode: str) -> Image.Image:
    check.one_of(mode, "mode", MODES)
    zoom = _SIDE / max(model.shape)
    picture = Image.fromarray(model.render(pan, tilt, zoom=zoom)).convert("RGB")
    if mode == "picture":
        return picture
    graph = model.graph(pan, tilt)
    if mode == "reconstruction":
        sketch = graph.reconstruct()
        levels = 127.5 + 127 * sketch / max(np.abs(sketch).max(), 1e-9)
        return Image.fromarray(levels.astype(np.uint8)).resize(
            picture.size, Image.Resampling.BICUBIC
        )
    draw, points = ImageDraw.Draw(picture), Window.whole(model.shape, zoom).to_window(graph.points)
    for ends in points[graph.edges]:
        draw.line(ends.ravel().tolist(), fill=(46, 230, 214))
    for point in points.tolist():
        draw.circle(point, 3, fill=(255, 159, 28))
    return picture
