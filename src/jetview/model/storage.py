"""The `.jv` file: a ZIP archive of JSON, picture and NPY members. docs/model-format.md specifies it."""

import io
import json
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from jetview import arguments as check
from jetview.arrays import Array, Float32, Float64
from jetview.errors import InputError, first_line
from jetview.files import replacing
from jetview.geometry.pose import Pose
from jetview.kernels.bank import GaborBank
from jetview.model import manifest
from jetview.model.codecs import opened
from jetview.model.contents import Contents
from jetview.model.manifest import FORMAT, VERSION, Values
from jetview.model.motion import StoredMotion
from jetview.model.sample import Sample
from jetview.model.surface import Surface
from jetview.pictures.files import check_pixel_count

MAX_SAMPLES, MAX_SAMPLE_SIDE, MAX_SAMPLE_PIXELS = 1000, 6000, 400_000_000
_MAX_BYTES, _MAX_MANIFEST, _MAX_ARRAY = 1 << 30, 8 << 20, 64 << 20
_SMALLEST_SAMPLE = 5  # pixels: one of the object, and its margin on one side
_LEVELS = 65535
_BACKDROP_SHAPES = (3, 16, 16), (3, 32, 32)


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
    surface = contents.surface
    levels, box = _pack_vertices(surface.vertices)
    arrays = {
        "vertices": levels,
        # Faces refer to vertices close in number, so their differences compress well.
        "faces": np.diff(surface.faces.ravel(), prepend=0).astype("<i4").reshape(-1, 3),
        "backdrops": np.array([sample.backdrop for sample in contents.samples]),
    }
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:

        def add(name: str, data: bytes | str) -> None:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)

        add("manifest.json", manifest.to_json(contents, box))
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            add(f"{name}.npy", buffer.getvalue())
        if contents.profile:
            add("profile.icc", contents.profile)
        for number, sample in enumerate(contents.samples):
            add(f"samples/{number:03}.{'avif' if sample.mask else 'jpg'}", sample.picture)
            if sample.mask:
                add(f"masks/{number:03}.webp", sample.mask)
        for number, motion in contents.motions.items():
            add(f"motions/{number:03}.avif", motion.encoded)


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
            values = (
                json.loads(_member(archive, "manifest.json", _MAX_MANIFEST))
                if "manifest.json" in names
                else None
            )
            if not isinstance(values, dict) or values.get("format") != FORMAT:
                raise InputError(f"{path} is not a jetview model")
            if (version := check.whole_number(values["version"], "version", 1)) > VERSION:
                raise InputError(
                    f"{path} has format version {version}, which is newer than this "
                    f"jetview reads ({VERSION}); upgrade jetview"
                )
            return _contents(
                archive, manifest.from_version_1(values) if version == 1 else values, path
            )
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
        SyntaxError,  # Pillow's, for a broken AVIF header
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


def _array(archive: zipfile.ZipFile, name: str, dtype: str, *rows: tuple[int, ...]) -> Array:
    stream = io.BytesIO(_member(archive, f"{name}.npy", _MAX_ARRAY))
    np.lib.format.read_magic(stream)
    shape, fortran, stored = np.lib.format.read_array_header_1_0(stream)
    if stored != np.dtype(dtype) or fortran or shape[1:] not in rows or not shape[0]:
        raise ValueError(f"{name}.npy is {stored} of shape {shape}")
    return np.frombuffer(stream.read(), stored).reshape(shape)


def _samples(archive: zipfile.ZipFile, listed: list[Values], path: Path) -> list[Sample]:
    backdrops = _array(archive, "backdrops", "u1", *_BACKDROP_SHAPES)
    if len(listed) > MAX_SAMPLES:
        raise InputError(f"{path} is too large: it has more than {MAX_SAMPLES} samples")
    if len(listed) != len(backdrops):
        raise ValueError(f"it lists {len(listed)} samples, but holds {len(backdrops)} backdrops")
    are_whole = any(name.endswith(".avif") for name in archive.namelist())
    samples, pixels = [], 0
    for number, (values, backdrop) in enumerate(zip(listed, backdrops, strict=True)):
        pan, tilt = manifest.numbers(values["pose"], "pose", 2).tolist()
        picture = _member(
            archive, f"samples/{number:03}.{'avif' if are_whole else 'jpg'}", _MAX_ARRAY
        )
        mask = _member(archive, f"masks/{number:03}.webp", _MAX_ARRAY) if are_whole else None
        samples.append(
            Sample(picture, mask, manifest.camera_of(values["camera"]), Pose(pan, tilt), backdrop)
        )
        width, height = opened(picture).size
        pixels += width * height
        if min(width, height) < _SMALLEST_SAMPLE:
            raise ValueError(f"sample {number} is only {width} x {height} pixels")
        if max(width, height) > MAX_SAMPLE_SIDE or pixels > MAX_SAMPLE_PIXELS:
            raise InputError(f"{path} is too large: its samples have too many pixels")
        if mask is not None and opened(mask).size != (width, height):
            raise ValueError(f"sample {number} and its mask differ in size")
    return samples


def _motions(archive: zipfile.ZipFile, listed: list[Values]) -> dict[int, StoredMotion]:
    motions = {}
    for number, values in enumerate(listed):
        if "motion" in values:
            encoded = _member(archive, f"motions/{number:03}.avif", _MAX_ARRAY)
            motions[number] = manifest.motion_of(values["motion"], encoded)
            if opened(encoded).size[::-1] != motions[number].shape:
                raise ValueError(f"motion {number} is not of its stated shape")
    return motions


def _contents(archive: zipfile.ZipFile, values: Values, path: Path) -> Contents:
    height, width = (
        check.whole_number(side, "shape", 1, check.MAX_SIDE) for side in values["shape"]
    )
    check_pixel_count(height, width, path)
    look, has_profile = values["surface"], "profile.icc" in archive.NameToInfo
    surface = Surface(
        _unpack_vertices(
            _array(archive, "vertices", "<u2", (3,)), manifest.numbers(look["box"], "box", 2, 3)
        ),
        _array(archive, "faces", "<i4", (3,)).cumsum(dtype=np.int32).reshape(-1, 3),
        tuple(manifest.numbers(look["light"], "light", 8).tolist()),
        check.number_within(look["softness"], "softness", 1, 8),
        None if look["doubt"] is None else manifest.sentence(look["doubt"], "doubt"),
    )
    return Contents(
        shape=(height, width),
        colours=manifest.either(values["colours"], "colours", 1, 3),
        scale=check.number_within(values["scale"], "scale", 1e-4, 1),
        reduction=check.whole_number(values["reduction"], "reduction", 1, 1024),
        bank=GaborBank(**values["bank"]),
        orbit=manifest.orbit_of(values["orbit"]),
        surface=surface,
        samples=_samples(archive, values["samples"], path),
        motions=_motions(archive, values["samples"]),
        trust=manifest.trust_of(values["trust"]),
        extent=check.number_within(values["extent"], "extent", 1, 2 * check.MAX_SIDE),
        profile=_member(archive, "profile.icc", _MAX_MANIFEST) if has_profile else None,
        report=manifest.report_of(values["report"], len(values["samples"])),
    )
