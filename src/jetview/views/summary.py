"""What was understood of a capture, in numbers and as a contact sheet."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from jetview.arguments import instance_of
from jetview.capture.working import WorkingViews
from jetview.files import check_not_input, replacing
from jetview.geometry.camera import rotation_from_angles
from jetview.geometry.paths import neighbours
from jetview.geometry.window import Window
from jetview.graphs.graph import SPACING, Lattice
from jetview.graphs.vertex_tracker import LONGEST_TURN
from jetview.views.viewset import ViewSet

_NEAR = 15  # degrees within which a view counts as covering a direction
_SHEET_VIEWS, _SHEET_COLUMNS, _TILE = 48, 8, 192
_BACKDROP = np.array([0.35, 0.1, 0.35], np.float32)


def summarise(views: ViewSet) -> dict[str, Any]:
    right, up = neighbours(views.pan, views.tilt)
    steps = [links.degrees[np.isfinite(links.degrees)] for links in (right, up)]
    pans = np.sort(views.pan)
    # Directions spread evenly over the upper hemisphere.
    probe = np.arange(500)
    directions = -rotation_from_angles(
        137.508 * probe, np.degrees(np.arcsin((probe + 0.5) / 500)), 0
    )[:, 2]
    towards = views.cameras.towards[:: -(-len(views) // 10000)]
    return {
        "layout": views.layout,
        "views": len(views),
        "width": views.shape[1],
        "height": views.shape[0],
        "colour": views.capture.survey.colours == 3,
        "object_extent": views.capture.extent,
        "working_scale": views.capture.zoom,
        "cameras": str(views.calibration),
        "perspective": bool(np.isfinite(views.cameras.distance).any()),
        "pan": [float(pans[0]), float(pans[-1])],
        "tilt": [float(views.tilt.min()), float(views.tilt.max())],
        "pan_step": float(np.median(steps[0])) if len(steps[0]) else None,
        "tilt_step": float(np.median(steps[1])) if len(steps[1]) else None,
        "widest_pan_gap": float(np.diff(pans, append=pans[0] + 360).max()),
        "coverage": float(((directions @ towards.T).max(1) > math.cos(math.radians(_NEAR))).mean()),
    }


def describe(summary: dict[str, Any]) -> str:
    def angles(name: str) -> str:
        (low, high), step = summary[name], summary[f"{name}_step"]
        span = f"{low:.1f}" if high - low < 0.05 else f"{low:.1f} to {high:.1f}"
        remark = " (too far apart to track)" if step and step > LONGEST_TURN else ""
        return f"{span} degrees" + (f", in steps of {step:.1f}{remark}" if step else "")

    colour = "colour" if summary["colour"] else "grey"
    extent, scale, coverage = (
        summary["object_extent"],
        summary["working_scale"],
        summary["coverage"],
    )
    rows = {
        "layout": summary["layout"],
        "views": f"{summary['views']:,}",
        "size": f"{summary['width']} x {summary['height']}, {colour}",
        "object": f"{extent:.0f} px across; working scale {scale:.3g}",
        "cameras": summary["cameras"] + (", perspective" if summary["perspective"] else ""),
        "pan": f"{angles('pan')}; widest gap {summary['widest_pan_gap']:.1f}",
        "tilt": angles("tilt"),
        "coverage": f"{coverage:.0%} of the hemisphere is within {_NEAR} degrees of a view",
    }
    return "\n".join(f"{name:<10}{value}" for name, value in rows.items())


def save_contact_sheet(
    views: ViewSet, path: str | os.PathLike[str], spacing: float = SPACING
) -> None:
    """Up to 48 working views with their grids; what was taken for backdrop is purple."""
    working = WorkingViews(instance_of(views, ViewSet, "views").capture, views.cameras)
    check_not_input(Path(path), views.files, "sheet")
    lattice, to_tile = (
        Lattice(working.shape, spacing),
        Window.whole(working.shape, _TILE / max(working.shape)),
    )
    size = to_tile.shape[::-1]
    order = np.lexsort((views.pan, views.tilt.round()))
    shown = order[
        np.linspace(0, len(views), min(len(views), _SHEET_VIEWS), endpoint=False).astype(int)
    ]
    columns = min(_SHEET_COLUMNS, len(shown))
    sheet = Image.new("RGB", (columns * (size[0] + 2), -(-len(shown) // columns) * (size[1] + 2)))
    for place, view in enumerate(shown.tolist()):
        layers = working.layers(view)
        colours = (
            layers[:-1] / max(layers[:-1].max(), 0.2) + (1 - layers[-1]) * _BACKDROP[:, None, None]
        )
        tile = Image.fromarray(
            (255 * colours.clip(0, 1)).astype(np.uint8).transpose(1, 2, 0)
        ).resize(size)
        draw = ImageDraw.Draw(tile)
        for x, y in to_tile.to_window(lattice.on(layers[-1])):
            draw.rectangle((x, y, x + 1, y + 1), fill=(0, 255, 220))
        draw.text((3, 2), f"{views.pan[view]:.0f}, {views.tilt[view]:.0f}", fill="white")
        sheet.paste(tile, (place % columns * (size[0] + 2), place // columns * (size[1] + 2)))
    with replacing(Path(path)) as draft:
        sheet.save(draft)
