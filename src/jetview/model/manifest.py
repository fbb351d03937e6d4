"""The manifest of a `.jv` file: a model's numbers as JSON, and their checks on the way back."""

import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from jetview import arguments as check
from jetview.arrays import Float64
from jetview.geometry.camera import Camera
from jetview.geometry.pose import AngleMap
from jetview.geometry.window import Window
from jetview.model.contents import BuildReport, Contents, Trust
from jetview.model.motion import StoredMotion
from jetview.model.orbit import FRAME_COLUMNS, Orbit, frame_rows

FORMAT, VERSION = "jetview-model", 2
Values = dict[str, Any]
_MOST_NODES, _MOST_LINKS = 1 << 19, 8


def to_json(contents: Contents, box: Float64) -> str:
    orbit, surface = contents.orbit, contents.surface
    samples: list[Values] = [
        {"pose": sample.pose, "camera": sample.camera} for sample in contents.samples
    ]
    for number, motion in contents.motions.items():
        grid = {name: getattr(motion.window, name) for name in ("corner", "zoom", "shape")}
        samples[number]["motion"] = grid | {
            "links": motion.links,
            "depths": motion.depths,
            "shift_unit": motion.shift_unit,
        }
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        **{
            name: getattr(contents, name)
            for name in ("shape", "colours", "scale", "reduction", "extent")
        },
        "bank": asdict(contents.bank),
        "orbit": {
            "lens": orbit.typical,
            "fit": orbit.typical.fit,
            "to_given": orbit.typical.to_given,
            "sense": -1 if orbit.angles.backwards else 1,
            "tilt_offset": orbit.angles.tilt_offset,
            "reach": orbit.near,
            **{
                name: getattr(orbit, name)
                for name in ("roll", "poses", "tilts", "frames", "stated_tilt")
            },
        },
        "surface": {
            "box": box,
            **{name: getattr(surface, name) for name in ("light", "softness", "doubt")},
        },
        "trust": contents.trust._asdict(),
        "samples": samples,
        "report": contents.report.to_dict(),
    }
    return json.dumps(manifest, default=_plain, allow_nan=False, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if not isinstance(value, Camera):
        return value.tolist()
    fields = {name: getattr(value, name) for name in ("rotation", "scale", "principal", "offset")}
    return fields | {"distance": None if np.isinf(value.distance) else value.distance}


def from_version_1(manifest: Values) -> Values:
    """It drew with its surface alone, and a ring's cameras differed only in place and scale."""
    old = manifest["orbit"]
    orbit = old | {"fit": 0, "to_given": None, "stated_tilt": None, "frames": None}
    if old["frames"] is not None:
        frames, steady = numbers(old["frames"], "frames", -1, 5), orbit_of(orbit)
        cameras = Camera.stack([steady.camera(pan, steady.usual_tilt)[0] for pan in frames[:, 0]])
        orbit["frames"] = frame_rows(frames[:, 0], cameras, steady.angles)
        orbit["frames"][:, :5] = frames
    return manifest | {
        "extent": max(manifest["shape"]),
        "orbit": orbit,
        "surface": manifest["surface"] | {"doubt": None},
        "trust": {"share": 1, "is_alone": True},
        "report": manifest["report"]
        | {"cross_fade_psnr": None, "shaping_views": None, "warnings": []},
    }


def numbers(values: Any, name: str, *shape: int) -> Float64:
    """A side of -1 may have any length but 0."""
    array = np.array(values, np.float64)
    if array.ndim != len(shape) or any(
        n not in (-1, m) or not m for n, m in zip(shape, array.shape, strict=True)
    ):
        raise ValueError(f"{name} has shape {array.shape}")
    if not (np.abs(array) < 1e12).all():
        raise ValueError(f"{name} is not finite")
    return array


def either(value: Any, name: str, first: int, second: int) -> int:
    if value not in (first, second):
        raise ValueError(f"{name} must be {first} or {second}, got {value!r}")
    return int(value)


def sentence(value: Any, name: str) -> str:
    if not isinstance(value, str) or not value.isprintable():
        raise ValueError(f"{name} is not one line of text")
    return value


def report_of(values: Values, samples: int) -> BuildReport:
    mean, worst, faded = (
        None if values[name] is None else check.number_within(values[name], name, -100, 200)
        for name in ("psnr", "worst_psnr", "cross_fade_psnr")
    )
    shaping = values["shaping_views"]
    return BuildReport(
        samples,
        check.number_within(values["seconds"], "seconds", 0, 1e9),
        check.whole_number(values["checked"], "checked", 0),
        mean,
        worst,
        faded,
        None if shaping is None else check.whole_number(shaping, "shaping_views", 1),
        tuple(sentence(warning, "a warning") for warning in values["warnings"]),
    )


def trust_of(values: Values) -> Trust:
    share = check.number_within(values["share"], "trust", 0, 1)
    return Trust(share, bool(either(values["is_alone"], "is_alone", False, True)))


def camera_of(values: Values) -> Camera:
    scale, principal, offset = (
        numbers(values[name], name, 2) for name in ("scale", "principal", "offset")
    )
    distance = (
        np.inf
        if values["distance"] is None
        else check.number_within(values["distance"], "distance", 1e-9, 1e12)
    )
    rotation = numbers(values["rotation"], "rotation", 3, 3)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) or np.linalg.det(rotation) < 0:
        raise ValueError("a camera's rotation is mirrored or sheared")
    if not (scale > 0).all():
        raise ValueError("a camera's scale is not positive")
    return Camera(rotation, scale, principal, offset, np.array(distance))


def orbit_of(values: Values) -> Orbit:
    low, high = numbers(values["tilts"], "tilts", 2).tolist()
    if not -90 <= low <= high <= 90:
        raise ValueError(f"tilts run from {low:g} to {high:g}")
    to_given, frames, stated_tilt = values["to_given"], values["frames"], values["stated_tilt"]
    return Orbit(
        replace(
            camera_of(values["lens"]),
            fit=check.whole_number(values["fit"], "fit", 0),
            to_given=None if to_given is None else numbers(to_given, "to_given", 4, 4),
        ),
        check.number_within(values["roll"], "roll", -360, 360),
        AngleMap(
            either(values["sense"], "sense", 1, -1) < 0,
            check.number_within(values["tilt_offset"], "tilt_offset", -180, 180),
        ),
        numbers(values["poses"], "poses", -1, 2),
        check.number_within(values["reach"], "reach", 0, 360),
        (low, high),
        None if frames is None else numbers(frames, "frames", -1, FRAME_COLUMNS),
        None if stated_tilt is None else check.number_within(stated_tilt, "stated_tilt", -90, 90),
    )


def motion_of(values: Values, encoded: bytes) -> StoredMotion:
    rows, columns = (
        check.whole_number(side, "a motion's shape", 2, check.MAX_SIDE) for side in values["shape"]
    )
    zoom = check.number_within(values["zoom"], "a motion's zoom", 1e-4, 4)
    links = numbers(values["links"], "links", -1) if values["links"] else np.empty(0)
    if rows * columns > _MOST_NODES or len(links) > _MOST_LINKS:
        raise ValueError("a motion has too many nodes or links")
    if not links.all() or (np.diff(links) <= 0).any():
        raise ValueError("a motion's links do not rise, or one is 0")
    low, high = numbers(values["depths"], "depths", 2).tolist()
    window = Window(numbers(values["corner"], "corner", 2), zoom, (rows, columns))
    return StoredMotion(
        encoded,
        window,
        links,
        (low, high),
        check.number_within(values["shift_unit"], "shift_unit", 0, 100),
    )
