"""The `.jv` file: a ZIP archive of JSON, JPEG and NPY members. docs/model-format.md specifies it."""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from jetview import arguments as check
from jetview.arrays import Array, Float32, Float64
from jetview.errors import InputError, first_line
from jetview.files import replacing
from jetview.geometry.camera import Camera
from jetview.geometry.pose import AngleMap, Pose
from jetview.kernels.bank import GaborBank
from jetview.model.contents import BuildReport, Contents
from jetview.model.orbit import Orbit
from jetview.model.sample import BACKDROP_SIDE, Sample
from jetview.model.surface import Surface
from jetview.pictures.files import check_pixel_count

FORMAT, VERSION = "jetview-model", 1
MAX_SAMPLES, MAX_SAMPLE_SIDE, MAX_SAMPLE_PIXELS = 1000, 4000, 400_000_000
_MAX_BYTES, _MAX_MANIFEST, _MAX_ARRAY = 1 << 30, 8 << 20, 64 << 20
_SMALLEST_SAMPLE = 5  # pixels: one of the object, and its margin on one side
_LEVELS = 65535


def quantised(surface: Surface) -> Surface:
    """As it will come back from a file."""
    return replace(surface, vertices=_unpack_vertices(*_pack_vertices(surface.vertices)))


def _pack_vertices(vertices: Float32) -> tuple[Array, Float64]:
    box = np.array([vertices.min(0), vertices.max(0)], np.float64)
    return np.rint((vertices - box[0]) / np.maximum(box[1] - box[0], 1e-30) * _LEVELS).astype(
        "<u2"
    ), box


def _unpack_vertices(levels: Array, box: Float64) -> Float32:
    vertices: Float32 = (box[0] + levels / _LEVELS * (box[1] - box[0])).astype(np.float32)
    return vertices


def write(contents: Contents, path: Path) -> None:
    orbit, surface = contents.orbit, contents.surface
    levels, box = _pack_vertices(surface.vertices)
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        **{name: getattr(contents, name) for name in ("shape", "colours", "scale", "reduction")},
        "bank": asdict(contents.bank),
        "orbit": {
            "lens": orbit.typical,
            "sense": -1 if orbit.angles.backwards else 1,
            "tilt_offset": orbit.angles.tilt_offset,
            "reach": orbit.near,
            **{name: getattr(orbit, name) for name in ("roll", "poses", "tilts", "frames")},
        },
        "surface": {"box": box, "light": surface.light, "softness": surface.softness},
        "samples": [{"pose": sample.pose, "camera": sample.camera} for sample in contents.samples],
        "report": contents.report.to_dict(),
    }
    arrays = {
        "vertices": levels,
        # Faces refer to vertices close in number, so their differences compress well.
        "faces": np.diff(surface.faces.ravel(), prepend=0).astype("<i4").reshape(-1, 3),
        "backdrops": np.array([sample.backdrop for sample in contents.samples]),
    }
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:

        def add(name: str, data: bytes | str) -> None:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)

        add("manifest.json", json.dumps(manifest, default=_plain, allow_nan=False))
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            add(f"{name}.npy", buffer.getvalue())
        for number, sample in enumerate(contents.samples):
            add(f"samples/{number:03}.jpg", sample.encoded)


def _plain(value: Any) -> Any:
    if not isinstance(value, Camera):
        return value.tolist()
    fields = {name: getattr(value, name) for name in ("rotation", "scale", "principal", "offset")}
    return fields | {"distance": None if np.isinf(value.distance) else value.distance}


def read(path: Path) -> Contents:
    if not path.is_file():
        raise InputError(
            f"{path} is a folder, not a model" if path.is_dir() else f"{path} does not exist"
        )
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise InputError(
                    f"{path} is too large: it unpacks to more than {_MAX_BYTES >> 20} MB"
                )
            names = archive.namelist()
            manifest = (
                json.loads(_member(archive, "manifest.json", _MAX_MANIFEST))
                if "manifest.json" in names
                else None
            )
            if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
                raise InputError(f"{path} is not a jetview model")
            if check.whole_number(manifest["version"], "version", 1) > VERSION:
                raise InputError(
                    f"{path} has format version {manifest['version']}, which is newer than this "
                    f"jetview reads ({VERSION}); upgrade jetview"
                )
            return _version_1(archive, manifest, path)
    except InputError:
        raise
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is damaged or is not a jetview model: {error}") from None
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error.args[0]}") from None
    except (
        ValueError,
        TypeError,
        OSError,
        EOFError,
        RuntimeError,
        OverflowError,
        zlib.error,
        Image.DecompressionBombError,
    ) as error:
        raise InputError(f"{path} is damaged: {first_line(error)}") from None


def _member(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    if name not in archive.NameToInfo:
        raise KeyError(name)
    member = archive.getinfo(name)
    if member.file_size > most:
        raise InputError(f"{archive.filename} is too large: {name} is over {most >> 20} MB")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not stored or deflated")
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _array(archive: zipfile.ZipFile, name: str, dtype: str, row: tuple[int, ...]) -> Array:
    stream = io.BytesIO(_member(archive, f"{name}.npy", _MAX_ARRAY))
    np.lib.format.read_magic(stream)
    shape, fortran, stored = np.lib.format.read_array_header_1_0(stream)
    if stored != np.dtype(dtype) or fortran or shape[1:] != row or not shape[0]:
        raise ValueError(f"{name}.npy is {stored} of shape {shape}")
    return np.frombuffer(stream.read(), stored).reshape(shape)


def _numbers(values: Any, name: str, *shape: int) -> Float64:
    array = np.array(values, np.float64)
    if array.ndim != len(shape) or any(
        n not in (-1, m) or not m for n, m in zip(shape, array.shape, strict=True)
    ):
        raise ValueError(f"{name} has shape {array.shape}")
    if not (np.abs(array) < 1e12).all():
        raise ValueError(f"{name} is not finite")
    return array


def _either(value: Any, name: str, first: int, second: int) -> int:
    if value not in (first, second):
        raise ValueError(f"{name} must be {first} or {second}, got {value!r}")
    return int(value)


def _report(values: dict[str, Any], samples: int) -> BuildReport:
    mean, worst = (
        None if values[name] is None else check.number_within(values[name], name, -100, 200)
        for name in ("psnr", "worst_psnr")
    )
    seconds = check.number_within(values["seconds"], "seconds", 0, 1e9)
    return BuildReport(
        samples, seconds, check.whole_number(values["checked"], "checked", 0), mean, worst
    )


def _camera(values: dict[str, Any]) -> Camera:
    scale, principal, offset = (
        _numbers(values[name], name, 2) for name in ("scale", "principal", "offset")
    )
    distance = (
        np.inf
        if values["distance"] is None
        else check.number_within(values["distance"], "distance", 1e-9, 1e12)
    )
    rotation = _numbers(values["rotation"], "rotation", 3, 3)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) or np.linalg.det(rotation) < 0:
        raise ValueError("a camera's rotation is mirrored or sheared")
    if not (scale > 0).all():
        raise ValueError("a camera's scale is not positive")
    return Camera(rotation, scale, principal, offset, np.array(distance))


def _orbit(values: dict[str, Any]) -> Orbit:
    low, high = _numbers(values["tilts"], "tilts", 2).tolist()
    if not -90 <= low <= high <= 90:
        raise ValueError(f"tilts run from {low:g} to {high:g}")
    return Orbit(
        _camera(values["lens"]),
        check.number_within(values["roll"], "roll", -360, 360),
        AngleMap(
            _either(values["sense"], "sense", 1, -1) < 0,
            check.number_within(values["tilt_offset"], "tilt_offset", -180, 180),
        ),
        _numbers(values["poses"], "poses", -1, 2),
        check.number_within(values["reach"], "reach", 0, 360),
        (low, high),
        None if values["frames"] is None else _numbers(values["frames"], "frames", -1, 5),
    )


def _samples(archive: zipfile.ZipFile, listed: list[dict[str, Any]], path: Path) -> list[Sample]:
    backdrops = _array(archive, "backdrops", "u1", (3, BACKDROP_SIDE, BACKDROP_SIDE))
    if len(listed) > MAX_SAMPLES:
        raise InputError(f"{path} is too large: it has more than {MAX_SAMPLES} samples")
    if len(listed) != len(backdrops):
        raise ValueError(f"it lists {len(listed)} samples, but holds {len(backdrops)} backdrops")
    samples, pixels = [], 0
    for number, (values, backdrop) in enumerate(zip(listed, backdrops, strict=True)):
        pan, tilt = _numbers(values["pose"], "pose", 2).tolist()
        encoded = _member(archive, f"samples/{number:03}.jpg", _MAX_ARRAY)
        samples.append(Sample(encoded, _camera(values["camera"]), backdrop, Pose(pan, tilt)))
        width, height = samples[-1].open().size
        pixels += width * height
        if min(width, height) < _SMALLEST_SAMPLE:
            raise ValueError(f"sample {number} is only {width} x {height} pixels")
        if max(width, height) > MAX_SAMPLE_SIDE or pixels > MAX_SAMPLE_PIXELS:
            raise InputError(f"{path} is too large: its samples have too many pixels")
    return samples


def _version_1(archive: zipfile.ZipFile, manifest: dict[str, Any], path: Path) -> Contents:
    height, width = (
        check.whole_number(side, "shape", 1, check.MAX_SIDE) for side in manifest["shape"]
    )
    check_pixel_count(height, width, path)
    look = manifest["surface"]
    surface = Surface(
        _unpack_vertices(
            _array(archive, "vertices", "<u2", (3,)), _numbers(look["box"], "box", 2, 3)
        ),
        _array(archive, "faces", "<i4", (3,)).cumsum(dtype=np.int32).reshape(-1, 3),
        tuple(_numbers(look["light"], "light", 8).tolist()),
        check.number_within(look["softness"], "softness", 1, 8),
    )
    return Contents(
        (height, width),
        _either(manifest["colours"], "colours", 1, 3),
        check.number_within(manifest["scale"], "scale", 1e-4, 1),
        check.whole_number(manifest["reduction"], "reduction", 1, 1024),
        GaborBank(**manifest["bank"]),
        _orbit(manifest["orbit"]),
        surface,
        _samples(archive, manifest["samples"], path),
        _report(manifest["report"], len(manifest["samples"])),
    )
