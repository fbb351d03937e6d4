"""Writes a model's views to picture and video files."""

import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jetview.arrays import Bytes
from jetview.errors import InputError, optional_import
from jetview.files import replacing
from jetview.kernels import arguments as check
from jetview.model.model import Model

SPIN_SUFFIXES = (".gif", ".webp", ".mp4")
_MOST_FRAMES, _MOST_HELD_PIXELS = 3600, 500_000_000


def save_spin(
    model: Model,
    path: str | os.PathLike[str],
    frames: int = 72,
    tilt: float | None = None,
    fps: float = 20,
    **options: Any,
) -> None:
    """One turn as .gif, .webp or .mp4. `options` are those of `Model.render`.

    A capture that does not go all the way round is shown as far as it goes.
    """
    target, orbit = Path(path), check.instance_of(model, Model, "model").contents.orbit
    kind = check.one_of(target.suffix.lower(), "the spin's suffix", SPIN_SUFFIXES)
    frames, fps = (
        check.whole_number(frames, "frames", 2, _MOST_FRAMES),
        check.number_within(fps, "fps", 0.1, 100),
    )
    if options.get("alpha") and kind != ".webp":
        raise InputError("only a .webp spin keeps alpha")
    tilt = orbit.usual_tilt if tilt is None else tilt
    turn = np.arange(frames) * 360 / frames
    covered = np.array([orbit.covers(pan, tilt) for pan in turn])
    # An arc plays from its own beginning; a tilt that has none gets render's refusal.
    start = int((covered & ~np.roll(covered, 1)).argmax())
    pans = np.roll(turn, -start)[np.roll(covered, -start)].tolist() or [0.0]
    first = model.render(pans[0], tilt, **options)
    pictures = (model.render(pan, tilt, **options) for pan in pans)
    if kind != ".mp4" and len(pans) * first.shape[0] * first.shape[1] > _MOST_HELD_PIXELS:
        raise InputError(
            f"{len(pans)} frames of this size are too many for {kind}; lower zoom or frames, or use .mp4"
        )
    with replacing(target) as draft:
        if kind == ".mp4":
            _write_video(pictures, draft, fps)
            return
        images = [Image.fromarray(picture) for picture in pictures]
        images[0].save(
            draft, save_all=True, append_images=images[1:], duration=1000 / fps, loop=0, quality=90
        )


def _write_video(pictures: Iterator[Bytes], path: Path, fps: float) -> None:
    av = optional_import("av", "video", "writing an MP4")
    with av.open(str(path.resolve()), "w") as container:
        stream = container.add_stream(
            "libx264", Fraction(fps).limit_denominator(1001), {"crf": "18"}
        )
        for number, picture in enumerate(pictures):
            # H.264 as players expect it has even sides.
            padding = [(0, side % 2) for side in picture.shape[:2]] + [(0, 0)] * (picture.ndim - 2)
            frame = av.VideoFrame.from_ndarray(
                np.pad(picture, padding, "edge"), "rgb24" if picture.ndim == 3 else "gray"
            )
            if not number:
                stream.width, stream.height = frame.width, frame.height
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
