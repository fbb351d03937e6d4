"""A capture's bytes as a model, and as libaom AV1 at the same PSNR. Needs ffmpeg.

python bench/video_size.py FOLDER...
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from quality_models import on_black, saved_and_reloaded
from view_peers import psnr

import jetview as jv

ENCODER = "-c:v libaom-av1 -cpu-used 6 -g 9999 -pix_fmt yuv444p"
QUALITIES = (32, 24, 16, 8, 2)


def mean_psnr(pictures, truths):
    return float(np.mean([psnr(*pair) for pair in zip(pictures, truths, strict=True)]))


def as_video(frames, quality):
    raw = f"-f rawvideo -pix_fmt rgb24 -s {frames.shape[2]}x{frames.shape[1]}".split()
    with tempfile.TemporaryDirectory() as folder:
        path, ffmpeg = Path(folder, "views.ivf"), ["ffmpeg", "-v", "error"]
        encode = [*ffmpeg, *raw, "-i", "-", *ENCODER.split(), "-crf", str(quality), path]
        subprocess.run(encode, input=frames.tobytes(), check=True)
        decoded = np.frombuffer(subprocess.check_output([*ffmpeg, "-i", path, *raw, "-"]), np.uint8)
        return mean_psnr(decoded.reshape(frames.shape), frames), path.stat().st_size


def compare(folder):
    """The video is let off with the best quality that is still below the model's."""
    views = jv.load_views(folder)
    views = views[np.lexsort((views.pan, views.tilt))]
    frames = np.array([on_black(view)[..., :3] for view in views])
    model, size = saved_and_reloaded(jv.build_model(views))
    own = mean_psnr([model.render(camera=camera) for camera in views.cameras], frames)
    result = {"capture": Path(folder).name, "dB": round(own, 1), "kB": size // 1000}
    for quality in QUALITIES:
        decibels, size = as_video(frames, quality)
        if decibels > own:
            break
        result |= {"AV1 dB": round(decibels, 1), "AV1 kB": size // 1000}
    return result


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        print(json.dumps(compare(folder)), flush=True)
