"""Models of product spins: folders of numbered photographs of one turn.

    python bench/quality_spins.py FOLDER...

Each spin is built twice. From its files as they are, for the file's size against theirs and for the
PSNR at stored poses. And from every second frame at 480 px, for the PSNR of the other frames beside
a cross-fade's and DIS flow's. All PSNR is over the whole frame. Prints one JSON object per spin.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import view_peers as peers
from PIL import Image
from quality_models import report, saved_and_reloaded

import jetview as jv

SIDE = 480


def reduced(picture):
    image = Image.fromarray(picture)
    zoom = min(1, SIDE / max(image.size))
    return np.asarray(image.resize([round(n * zoom) for n in image.size], Image.Resampling.LANCZOS))


def as_published(views):
    started = time.perf_counter()
    model = jv.build_model(views, threads=1)
    seconds = time.perf_counter() - started
    model, size = saved_and_reloaded(model)
    stored = [
        peers.psnr(model.render(pan), views[views.nearest(pan)].image) for pan, _ in model.samples
    ]
    given = sum(Path(name).stat().st_size for name in views.picture_files)
    return {"seconds": seconds, "size / files": size / given, "least stored": min(stored)}


def from_every_second(views):
    frames = [reduced(view.image) for view in views]
    given = jv.load_views(frames[::2])
    model, scores = saved_and_reloaded(jv.build_model(given))[0], []
    for index in range(1, len(frames) - 1, 2):
        before, after = given.pan[[index // 2, index // 2 + 1]]
        ends, halves = [frames[index - 1], frames[index + 1]], [0.5, 0.5]
        made = (
            model.render(before + ((after - before + 180) % 360 - 180) / 2),
            peers.cross_fade(ends, halves),
            peers.flow_warp(ends, halves, finest=True),
        )
        scores.append([peers.psnr(picture, frames[index]) for picture in made])
    return dict(zip(("jetview", "cross-fade", "flow warp"), np.mean(scores, 0), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    results = []
    for folder in parser.parse_args().folders:
        views = jv.load_views(folder)
        results.append(as_published(views) | from_every_second(views))
        report(folder.name, results[-1])
    report("mean", {key: np.mean([result[key] for result in results]) for key in results[0]})
