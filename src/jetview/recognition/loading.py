"""`load_gallery`: a gallery from files and folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jetview.errors import InputError
from jetview.kernels.bank import GaborBank
from jetview.model.model import Model, load_model
from jetview.recognition import storage
from jetview.recognition.gallery import Gallery
from jetview.views.layouts.common import natural_order, visible_names
from jetview.views.loading import is_capture, is_one_capture, load_views, name_of, object_names
from jetview.views.viewset import ViewSet

PathLike = str | os.PathLike[str]


def load_gallery(
    paths: PathLike | Iterable[PathLike], bank: GaborBank | None = None, threads: int | None = None
) -> Gallery:
    """Each path is a saved `.jvg` gallery, a `.jv` model, a capture (of one object or of several), or
    a folder of models and captures. One saved gallery alone, with its own bank, opens at once.

    Objects are named after their files or folders, or as their capture names them. Where a
    folder has a model and a capture of one name, the model is used.
    """
    objects: dict[str, Any] = {}
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    for path in given:
        whole = Path(os.path.normpath(Path(path).expanduser().absolute()))
        found: Iterable[tuple[str, Any]]
        if whole.suffix.lower() == ".jvg" and not whole.is_dir():
            subjects, own_bank, index = storage.read(whole)
            if len(given) == 1:
                if index and bank in (None, own_bank):
                    return Gallery.from_index(index)
                bank = bank or own_bank
            found = subjects.items()
        else:
            found = _objects_in(whole)
        for name, source in found:
            if name in objects:
                raise InputError(f"{path} holds a second object named {name!r}; rename one")
            objects[name] = source
    return Gallery(objects, bank, threads)


def _objects_in(path: Path) -> Iterator[tuple[str, Model | ViewSet]]:
    if _is_model(path):
        yield path.stem, load_model(path)
        return
    names = sorted(visible_names(path), key=natural_order) if path.is_dir() else []
    models = {file.stem: file for name in names if _is_model(file := path / name)}
    captures = list(_captures_in(path, names))
    if not (models or captures):
        raise InputError(f"{path} holds neither models nor views")
    yield from ((name, load_model(file)) for name, file in models.items())
    for name, capture, member in captures:
        if name not in models:  # a model stands for the capture that it is named after
            yield name, load_views(capture, member)


def _is_model(path: Path) -> bool:
    return path.suffix.lower() == ".jv" and not path.is_dir()


def _captures_in(path: Path, names: list[str]) -> Iterator[tuple[str, Path, str | None]]:
    """Each object's name, its capture, and its name there if that holds several."""
    if members := [name for name in object_names(path) if name]:
        yield from ((name, path, name) for name in members)
    elif not path.is_dir() or is_one_capture(path):
        yield name_of(path), path, None
    else:
        for inner in (path / name for name in names):
            if is_capture(inner) and (
                inner.is_file() or object_names(inner) or is_one_capture(inner)
            ):
                yield from _captures_in(inner, [])
