"""The `.jv` file: a ZIP archive of JSON, picture and NPY members. docs/model-format.md specifies it."""

import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from jetview import arguments as check
from jetview.archives import (
    MAX_MANIFEST,
    add_array,
    add_member,
    array_in,
    member_of,
    opened_archive,
)
from jetview.arrays import Array, Float32, Float64
from jetview.errors import InputError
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
_MAX_BYTES = 1 << 30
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
    with replacing(path) as draft:
        write_to(contents, draft)


def write_to(contents: Contents, target: Path | IO[bytes]) -> None:
    surface = contents.surface
    levels, box = _pack_vertices(surface.vertices)
    arrays = {
        "vertices": levels,
        # Faces refer to vertices close in number, so their differences compress well.
        "faces": np.diff(surface.faces.ravel(), prepend=0).astype("<i4").reshape(-1, 3),
        "backdrops": np.array([sample.backdrop for sample in contents.samples]),
    }
    with zipfile.ZipFile(target, "w") as archive:
        add = partial(add_member, archive)
        add("manifest.json", manifest.to_json(contents, box))
        for name, array in arrays.items():
            add_array(archive, name, array)
        if contents.profile:
            add("profile.icc", contents.profile)
        for number, sample in enumerate(contents.samples):
            add(f"samples/{number:03}.{'avif' if sample.mask else 'jpg'}", sample.picture)
            if sample.mask:
                add(f"masks/{number:03}.webp", sample.mask)
        for number, motion in contents.motions.items():
            add(f"motions/{number:03}.avif", motion.encoded)


def read(source: Path | IO[bytes], name: object) -> Contents:
    with opened_archive(source, name, "model", FORMAT, VERSION, _MAX_BYTES) as (archive, values):
        is_first = values["version"] == 1
        return _contents(archive, manifest.from_version_1(values) if is_first else values, name)


def _samples(archive: zipfile.ZipFile, listed: list[Values], path: object) -> list[Sample]:
    backdrops = array_in(archive, "backdrops", "u1", *_BACKDROP_SHAPES)
    if len(listed) > MAX_SAMPLES:
        raise InputError(f"{path} is too large: it has more than {MAX_SAMPLES} samples")
    if len(listed) != len(backdrops):
        raise ValueError(f"it lists {len(listed)} samples, but holds {len(backdrops)} backdrops")
    are_whole = any(name.endswith(".avif") for name in archive.namelist())
    samples, pixels = [], 0
    for number, (values, backdrop) in enumerate(zip(listed, backdrops, strict=True)):
        pan, tilt = manifest.numbers(values["pose"], "pose", 2).tolist()
        picture = member_of(archive, f"samples/{number:03}.{'avif' if are_whole else 'jpg'}")
        mask = member_of(archive, f"masks/{number:03}.webp") if are_whole else None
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
            encoded = member_of(archive, f"motions/{number:03}.avif")
            motions[number] = manifest.motion_of(values["motion"], encoded)
            if opened(encoded).size[::-1] != motions[number].shape:
                raise ValueError(f"motion {number} is not of its stated shape")
    return motions


def _contents(archive: zipfile.ZipFile, values: Values, path: object) -> Contents:
    height, width = (
        check.whole_number(side, "shape", 1, check.MAX_SIDE) for side in values["shape"]
    )
    check_pixel_count(height, width, path)
    look, has_profile = values["surface"], "profile.icc" in archive.NameToInfo
    surface = Surface(
        _unpack_vertices(
            array_in(archive, "vertices", "<u2", (3,)), manifest.numbers(look["box"], "box", 2, 3)
        ),
        array_in(archive, "faces", "<i4", (3,)).cumsum(dtype=np.int32).reshape(-1, 3),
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
        profile=member_of(archive, "profile.icc", MAX_MANIFEST) if has_profile else None,
        report=manifest.report_of(values["report"], len(values["samples"])),
    )
