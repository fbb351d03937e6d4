"""Writes a model's views to picture and video files."""

import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jetview import arguments as check
from jetview.arrays import Bytes
from jetview.errors import InputError, optional_import
from jetview.files import check_not_input, replacing
from jetview.model.model import Model
from jetview.pictures.colour import BT709, SRGB_CURVE

SPIN_SUFFIXES = (".gif", ".webp", ".mp4")
# Milliseconds: the unit of a format's delays, and the least that browsers do not replace by 100.
_DELAYS = {".gif": (10, 20), ".webp": (1, 11)}
_LIMITED_RANGE = 1  # levels 16 to 235, as FFmpeg numbers it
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

    A format that cannot play at `fps` gets fewer frames, so that the turn takes the same time.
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
    check_not_input(target, model.files, "spin")
    if kind in _DELAYS and fps > (fastest := 1000 / _DELAYS[kind][1]):
        fewer = max(2, int(frames * fastest / fps))
        frames, fps = fewer, min(fps * fewer / frames, fastest)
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
        unit = _DELAYS[kind][0]
        ends = unit * np.floor(np.arange(len(images) + 1) * 1000 / fps / unit + 0.5).astype(int)
        images[0].save(
            draft,
            save_all=True,
            append_images=images[1:],
            duration=np.diff(ends).tolist(),
            loop=0,
            quality=90,
        )


def _write_video(pictures: Iterator[Bytes], path: Path, fps: float) -> None:
    av = optional_import("av", "video", "writing an MP4")
    with av.open(str(path.resolve()), "w") as container:
        stream = container.add_stream(
            "libx264", Fraction(fps).limit_denominator(1001), {"crf": "18"}
        )
        codec = stream.codec_context
        # Without tags, players guess the matrix from the size and take the levels for video's curve.
        codec.colorspace = codec.color_primaries = BT709
        codec.color_trc, codec.color_range = SRGB_CURVE, _LIMITED_RANGE
        for number, picture in enumerate(pictures):
            # H.264 as players expect it has even sides.
            padding = [(0, side % 2) for side in picture.shape[:2]] + [(0, 0)]
            colours = np.pad(np.atleast_3d(picture), padding, "edge")
            frame = av.VideoFrame.from_ndarray(colours.repeat(3 // colours.shape[2], 2), "rgb24")
            if not number:
                codec.width, codec.height = frame.width, frame.height
            frame = frame.reformat(
                format="yuv420p", dst_colorspace="ITU709", dst_color_range=_LIMITED_RANGE
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
