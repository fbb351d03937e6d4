"""Finds a collection's objects and gives each a name of its own."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from jetview.errors import InputError
from jetview.views.layouts import colmap
from jetview.views.layouts.common import natural_order, pictures_among, read_text, visible_names
from jetview.views.loading import is_capture, load_views, object_names

_LIST_SUFFIXES = (".txt", ".list", ".lst")
_MOST_STRAY_PICTURES = 2


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    path: str  # absolute, since a cluster's workers have other working folders
    member: str | None = None  # which object, where the path holds several


def find_sources(paths: Iterable[Path], is_output: Callable[[Path], bool]) -> list[Source]:
    """An unusable path counts as one object, whose row will say what is wrong with it."""
    found: dict[tuple[str, str | None], Source] = {}
    for given in paths:
        for path in _listed(given) if _is_list(given) else [given]:
            for source in _sources_in(Path(os.path.normpath(path.absolute())), is_output):
                found.setdefault((source.path, source.member), source)
    return _named_apart(list(found.values()))


def _is_list(path: Path) -> bool:
    is_camera_file = path.name.lower().endswith("_par.txt") or (
        path.stem in colmap.FILE_STEMS and colmap.is_model(path.parent)
    )
    return path.suffix.lower() in _LIST_SUFFIXES and path.is_file() and not is_camera_file


def _listed(listing: Path) -> Iterator[Path]:
    for line in map(str.strip, read_text(listing).splitlines()):
        if line and not line.startswith("#"):
            yield Path(line).expanduser() if line.startswith("~/") else listing.parent / line


def _sources_in(path: Path, is_output: Callable[[Path], bool]) -> list[Source]:
    with suppress(InputError, OSError):
        if members := [name for name in object_names(path) if name]:
            return [Source(name, str(path), name) for name in members]
        if path.is_dir() and not _is_one_capture(path):
            # These are not looked into: that would list every picture before any work begins.
            inner = (path / name for name in sorted(visible_names(path), key=natural_order))
            if found := [_whole(p) for p in inner if _may_be_capture(p) and not is_output(p)]:
                return found
    return [_whole(path)]


def _is_one_capture(folder: Path) -> bool:
    if not is_capture(folder):
        return False
    loose = len(pictures_among(visible_names(folder)))
    if not 0 < loose <= _MOST_STRAY_PICTURES:
        return True
    try:  # a preview that lies beside the captures does not make their folder one
        return len(load_views(folder)) > loose
    except InputError:
        return False


def _may_be_capture(path: Path) -> bool:
    return not path.is_file() or is_capture(path)


def _whole(path: Path) -> Source:
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for some unusable names
        return Source(path.name, str(path))
    describes_folder = path.stem.lower() in ("views", "transforms", *colmap.FILE_STEMS)
    return Source(path.parent.name if describes_folder else path.stem, str(path))


def _named_apart(sources: list[Source]) -> list[Source]:
    """Objects with one name take as much of their paths as tells them apart: day1/cup."""
    depth = 0
    while len(counts := Counter(source.name for source in sources)) < len(sources):
        depth += 1
        sources = [s if counts[s.name] == 1 else _qualified(s, depth) for s in sources]
    return sources


def _qualified(source: Source, depth: int) -> Source:
    parts = [*Path(source.path).parts[1:], *([source.member] if source.member else [])]
    if depth > len(parts) + 1:
        raise InputError(f"two objects are both named {source.name!r}; rename one")
    return replace(source, name="/".join(parts[-depth:]))
