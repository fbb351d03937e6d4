"""`load_gallery`: a gallery from files and folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from jetview.errors import InputError
from jetview.kernels.bank import GaborBank
from jetview.model.model import Model, load_model
from jetview.recognition.gallery import Gallery
from jetview.views.layouts.common import natural_order, visible_names
from jetview.views.loading import is_capture, load_views, object_names
from jetview.views.viewset import ViewSet

PathLike = str | os.PathLike[str]


def load_gallery(
    paths: PathLike | Iterable[PathLike], bank: GaborBank | None = None, threads: int | None = None
) -> Gallery:
    """Each path is a `.jv` model, a capture (of one object or of several), or a folder of those.

    Objects are named after their files or folders, or as their capture names them.
    """
    objects: dict[str, Model | ViewSet] = {}
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        for name, source in _objects_in(Path(path)):
            if name in objects:
                raise InputError(f"{path} holds a second object named {name!r}; rename one")
            objects[name] = source
    return Gallery(objects, bank, threads)


def _objects_in(path: Path) -> Iterator[tuple[str, Model | ViewSet]]:
    inner = (
        [path / name for name in sorted(visible_names(path), key=natural_order)]
        if path.is_dir()
        else []
    )
    if path.suffix.lower() == ".jv":
        yield path.stem, load_model(path)
    elif models := [file for file in inner if file.suffix.lower() == ".jv"]:
        yield from ((file.stem, load_model(file)) for file in models)
    elif names := [name for name in object_names(path) if name]:
        yield from ((name, load_views(path, name)) for name in names)
    elif path.is_dir() and not is_capture(path):
        if not (captures := [folder for folder in inner if is_capture(folder)]):
            raise InputError(f"{path} holds neither models nor views")
        for capture in captures:
            yield from _objects_in(capture)
    else:
        folder = path.resolve() if path.is_dir() else path.resolve().parent
        yield (
            (folder.name if path.is_dir() or path.stem.lower() == "views" else path.stem),
            load_views(path),
        )
