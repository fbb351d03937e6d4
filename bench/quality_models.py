"""Model quality on views that the build never saw, beside other ways to make them.

    python bench/quality_models.py hemisphere FOLDER... [--samples 36]
    python bench/quality_models.py rings COIL_FOLDER
    python bench/quality_models.py nerf FOLDER... [--samples 100]

PSNR on hemispheres is over the object, and elsewhere over the whole frame. A hemisphere folder with
depth.npy (each view's height towards the camera) also gets its correspondences checked. Prints one
JSON object per capture.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import view_peers as peers
from queries import even_frames

import jetview as jv
from jetview.capture.working import image_map
from jetview.graphs.interpolation import sample_weights
from jetview.pictures.layers import as_picture, to_picture, unpack
from jetview.pictures.resampling import warp
from jetview.views.loading import object_names


def saved_and_reloaded(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.jv"))
        return jv.load_model(path), path.stat().st_size


def on_black(view):
    return to_picture(unpack(as_picture(view.image)))


def rolled_like(view, camera):
    """The peers get each sample turned and shifted to the novel camera's frame."""
    if abs(view.camera.roll - camera.roll) < 1:
        return on_black(view)
    alike = jv.Camera.from_angles(view.camera.pan, view.camera.tilt, (1, 1), camera.roll)
    alike = jv.Camera(
        alike.rotation, camera.scale, camera.centre, 0 * camera.offset, alike.distance
    )
    return to_picture(
        warp(unpack(as_picture(view.image)), image_map(alike, view.camera), view.mask.shape)
    )


def correspondence_error(model, views, heights, held):
    misses = []
    for index in held[:20]:
        source, target = (
            views.cameras[index],
            model.camera(views.pan[index] + 43.2, views.tilt[index]),
        )
        points = np.argwhere(np.isfinite(heights[index]))[::7, ::-1]
        truth = target.project(source.unproject(points, heights[index][points[:, 1], points[:, 0]]))
        misses.append(np.hypot(*(model.correspond(points, source, target).points - truth).T))
    return float(np.median(np.nan_to_num(np.concatenate(misses), nan=np.inf)))


def hemisphere(folder, samples):
    views = jv.load_views(folder)
    held = np.random.default_rng(1).permutation(len(views))[: min(100, len(views) // 8)]
    started = time.perf_counter()
    given = views[np.setdiff1d(np.arange(len(views)), held)]
    model = jv.build_model(given, samples)
    seconds = time.perf_counter() - started
    model, size = saved_and_reloaded(model)
    stored = [given[given.nearest(*pose)] for pose in model.samples]
    towards, scores, errors = np.array([view.camera.towards for view in stored]), [], []
    for view in views[held]:
        nearest = np.argsort(-towards @ view.camera.towards)[:3]
        weights = sample_weights(towards[nearest], view.camera.towards[None])[0]
        images = [rolled_like(stored[i], view.camera) for i in nearest]
        drawn = model.render(camera=view.camera)
        made = (
            drawn,
            images[0],
            peers.cross_fade(images, weights),
            peers.flow_warp(images, weights),
        )
        truth, on_object = on_black(view), view.mask > 0
        scores.append(
            [peers.psnr(drawn, truth)]
            + [peers.psnr(picture[on_object], truth[on_object]) for picture in made]
        )
        if views.stated.cameras is None:  # else a pose leaves the camera open
            graph = model.graph(view.camera.pan, view.camera.tilt)
            errors.append(jv.relative_error(jv.grid_graph(view).reconstruct(), graph.reconstruct()))
    names = ("whole frame", "jetview", "nearest", "cross-fade", "flow warp")
    result = dict(zip(names, np.mean(scores, 0), strict=True)) | {
        "kB": size / 1000,
        "seconds": seconds,
    }
    if errors:
        result["E of graph"] = np.mean(errors)
    if (folder / "depth.npy").exists():
        result["correspondence px"] = correspondence_error(
            model, views, np.load(folder / "depth.npy", mmap_mode="r"), held
        )
    return result


def ring(folder, name):
    """12 samples from the even frames; the odd frames are the test."""
    views = jv.load_views(folder, name)
    model = saved_and_reloaded(jv.build_model(even_frames(views), 12))[0]
    frames, scores = [view.image for view in views] * 2, []
    for index in range(1, len(views), 2):
        span, share = frames[index // 6 * 6 : index // 6 * 6 + 7 : 2], index % 6 / 6
        ends, weights = [span[0], span[-1]], [1 - share, share]
        made = (
            model.render(views.pan[index]),
            ends[round(share)],
            peers.cross_fade(ends, weights),
            peers.flow_warp(ends, weights),
            peers.chained_warp(span, share, follow_path=False),
            peers.chained_warp(span, share, follow_path=True),
        )
        scores.append([peers.psnr(picture, frames[index]) for picture in made])
    names = ("jetview", "nearest", "cross-fade", "flow warp", "chained", "chained, with paths")
    return dict(zip(names, np.mean(scores, 0), strict=True))


def nerf(folder, samples):
    """The published protocol: built from the training file, tested on white at the test file's cameras."""
    started = time.process_time()
    model = jv.build_model(jv.load_views(folder / "transforms_train.json"), samples)
    seconds = time.process_time() - started
    (model, size), scores = saved_and_reloaded(model), []
    for view in jv.load_views(folder / "transforms_test.json"):
        alpha = view.image[..., 3:] / 255
        drawn = model.render(camera=view.camera, background="white")
        scores.append(peers.psnr(drawn, view.image[..., :3] * alpha + 255 * (1 - alpha)))
    return {
        "jetview": np.mean(scores),
        "worst": min(scores),
        "kB": size / 1000,
        "core-seconds": seconds,
    }


def report(name, result):
    print(
        json.dumps(
            {"capture": name} | {key: float(f"{value:.4g}") for key, value in result.items()}
        ),
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("hemisphere", "rings", "nerf"))
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--samples", type=int, default=36)
    options = parser.parse_args()
    for folder in options.folders:
        if measure := {"hemisphere": hemisphere, "nerf": nerf}.get(options.kind):
            report(folder.name, measure(folder, options.samples))
            continue
        results = [ring(folder, name) for name in object_names(folder)]
        for name, result in zip(object_names(folder), results, strict=True):
            report(name, result)
        report("mean", {key: np.mean([result[key] for result in results]) for key in results[0]})
