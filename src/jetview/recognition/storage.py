"""The `.jvg` file: a ZIP archive of JSON, NPY, model and PNG members. docs/model-format.md specifies it."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from jetview import arguments as check
from jetview.archives import add_array, add_member, array_in, member_of, opened_archive
from jetview.arrays import Array
from jetview.files import replacing
from jetview.kernels.bank import GaborBank
from jetview.recognition.detection import Looks
from jetview.recognition.shortlist import Shortlist
from jetview.recognition.study import Index, Study, Views
from jetview.recognition.subjects import ModelSubject, Subject, ViewsSubject
from jetview.recognition.templates import COARSE, FINE, PALETTE

MAX_OBJECTS = 10_000
_FORMAT, _VERSION = "jetview-gallery", 1
# Of what is worked out from the objects. A file with another is studied afresh.
_METHOD = 1
_MAX_BYTES = 16 << 30
# With a row for each known view of each object in turn.
_BY_VIEW = {
    "poses": ("<f8", (2,)),
    "boxes": ("<f8", (3,)),
    "discs": ("<f8", (3,)),
    "hues": ("<f4", (2,)),
    "fullness": ("<f4", ()),
    "is_key": ("?", ()),
    "coarse": ("<u2", (COARSE.terms,)),
    "fine": ("<u2", (FINE.terms,)),
}


def write(index: Index, path: Path) -> None:
    studies = list(index.studies.values())
    listed = [
        {
            "name": check.instance_of(name, str, "an object's name"),
            "views": len(study.views.poses),
            "radius": study.looks.radius,
        }
        | ({"scale": study.subject.scale} if isinstance(study.subject, ViewsSubject) else {})
        for name, study in index.studies.items()
    ]
    values = {"format": _FORMAT, "version": _VERSION, "method": _METHOD}
    values |= {"bank": asdict(index.bank), "objects": listed}
    rows = [study.views._asdict() | study.looks._asdict() for study in studies]
    arrays = {
        name: np.concatenate([own[name] for own in rows]).astype(kind)
        for name, (kind, _) in _BY_VIEW.items()
    }
    arrays |= {"palettes": np.array([study.looks.palette for study in studies], "<f4")}
    arrays |= {
        name: getattr(index.shortlist, name).astype("<f4") for name in ("mean", "basis", "known")
    }
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        add_member(archive, "manifest.json", json.dumps(values))
        for name, array in arrays.items():
            add_array(archive, name, array, deflate=False)
        for number, (study, own) in enumerate(zip(studies, listed, strict=True)):
            add_member(archive, _member_name(number, own), study.subject.encoded(), deflate=False)


def _member_name(number: int, values: dict[str, Any]) -> str:
    return f"objects/{number:05}.{'png' if 'scale' in values else 'jv'}"


def read(path: Path) -> tuple[dict[str, Subject], GaborBank, Index | None]:
    """The objects, their bank, and the index if it suits this version of jetview."""
    with opened_archive(path, path, "gallery", _FORMAT, _VERSION, _MAX_BYTES) as (archive, values):
        listed, bank = values["objects"], GaborBank(**values["bank"])
        check.whole_number(len(listed), "the number of objects", 1, MAX_OBJECTS)
        counts = [check.whole_number(own["views"], "views", 1, 10_000) for own in listed]

        def by_object(name: str) -> list[Array]:
            array = array_in(archive, name, *_BY_VIEW[name], most=_MAX_BYTES)
            if len(array) != sum(counts) or (name != "hues" and not np.isfinite(array).all()):
                raise ValueError(f"{name}.npy does not fit the objects")
            return np.split(array, np.cumsum(counts)[:-1])

        subjects: dict[str, Subject] = {}
        for number, (own, poses) in enumerate(zip(listed, by_object("poses"), strict=True)):
            name, data = (
                check.instance_of(own["name"], str, "name"),
                member_of(archive, _member_name(number, own), _MAX_BYTES),
            )
            if "scale" in own:
                scale = check.number_within(own["scale"], "scale", 1e-4, 1)
                subjects[name] = ViewsSubject(f"{name!r} in {path}", data, poses, scale)
            else:
                subjects[name] = ModelSubject((f"{name!r} in {path}", data))
        if values["method"] != _METHOD:
            return subjects, bank, None
        palettes = array_in(archive, "palettes", "<f4", (PALETTE, 3))
        radii = [check.number_within(own["radius"], "radius", 0.1, 1e9) for own in listed]
        views = map(Views, *map(by_object, Views._fields))
        looks = map(Looks, palettes, radii, *map(by_object, Looks._fields[2:]))
        studies = {
            name: Study(subjects[name], own_views, own_looks, bank)
            for name, own_views, own_looks in zip(subjects, views, looks, strict=True)
        }
        mean = array_in(archive, "mean", "<f4", ())
        basis = array_in(archive, "basis", "<f4", mean.shape)
        known = array_in(archive, "known", "<f4", basis.shape[:1], most=_MAX_BYTES)
        if len(known) != sum(counts):
            raise ValueError("known.npy does not fit the objects")
        return subjects, bank, Index(studies, Shortlist(mean, basis, known), bank)
