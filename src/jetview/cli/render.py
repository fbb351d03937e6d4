"""jetview render"""

import argparse
from pathlib import Path
from typing import Any

from PIL import Image

import jetview as jv
from jetview.cli import options as shared
from jetview.files import replacing
from jetview.model.spin import SPIN_SUFFIXES

_STILL_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".bmp")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="FILE",
        help="a picture, or .gif, .webp or .mp4 for a spin",
    )
    parser.add_argument(
        "--pan", type=float, help="of one view; without it, .gif, .webp and .mp4 hold a spin"
    )
    parser.add_argument(
        "--tilt", type=float, help="default: 20, or the nearest that the capture covers"
    )
    parser.add_argument("--frames", type=int, default=72, help="in a spin (default: %(default)s)")
    parser.add_argument("--fps", type=float, default=20, help="of a spin (default: %(default)s)")
    parser.add_argument("--zoom", type=float, default=1, help="relative to the capture's pictures")
    parser.add_argument("--alpha", action="store_true", help="make the backdrop transparent")
    parser.add_argument(
        "--background",
        metavar="COLOUR",
        help="such as white or #203040",
    )
    shared.add_threads(parser)


def run(options: argparse.Namespace) -> None:
    output, suffix = options.output, options.output.suffix.lower()
    shared.check_output(
        output, _STILL_SUFFIXES + SPIN_SUFFIXES * (options.pan is None), [options.model]
    )
    if options.alpha and suffix in (".jpg", ".jpeg", ".bmp"):
        raise jv.InputError(f"{suffix} files have no alpha; use .png or .webp")
    model, look = (
        jv.load_model(options.model),
        shared.picked(options, "zoom alpha background threads"),
    )
    if options.pan is None and suffix in SPIN_SUFFIXES:
        jv.save_spin(model, output, options.frames, options.tilt, options.fps, **look)
        return
    tilt = model.contents.orbit.usual_tilt if options.tilt is None else options.tilt
    keeps_profile = model.profile and suffix != ".bmp" and options.background is None
    picture = Image.fromarray(
        model.render(options.pan or 0, tilt, in_srgb=not keeps_profile, **look)
    )
    settings: dict[str, Any] = (
        {} if suffix.startswith(".tif") else {"quality": 95, "subsampling": 0}
    )
    with replacing(output) as draft:
        picture.save(draft, icc_profile=model.profile if keeps_profile else None, **settings)
