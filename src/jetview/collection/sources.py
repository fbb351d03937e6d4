"""Finds a collection's objects and gives each a name of its own."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from jetview.errors import InputError
from jetview.views.layouts import colmap, table
from jetview.views.layouts.common import natural_order, read_text, visible_names
from jetview.views.loading import is_capture, is_one_capture, name_of, object_names

_LIST_SUFFIXES = (".txt", ".list", ".lst")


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
    return (
        path.suffix.lower() in _LIST_SUFFIXES
        and path.is_file()
        and not (is_camera_file or table.describes_views(path))
    )


def _listed(listing: Path) -> Iterator[Path]:
    for line in map(str.strip, read_text(listing).splitlines()):
        if line and not line.startswith("#"):
            yield Path(line).expanduser() if line.startswith("~/") else listing.parent / line


def _sources_in(path: Path, is_output: Callable[[Path], bool]) -> list[Source]:
    with suppress(InputError, OSError):
        if members := [name for name in object_names(path) if name]:
            return [Source(name, str(path), name) for name in members]
        if path.is_dir() and not is_one_capture(path):
            # These are not looked into: that would list every picture before any work begins.
            inner = (path / name for name in sorted(visible_names(path), key=natural_order))
            if found := [_whole(p) for p in inner if _may_be_capture(p) and not is_output(p)]:
                return found
    return [_whole(path)]


def _may_be_capture(path: Path) -> bool:
    return not path.is_file() or is_capture(path)


def _whole(path: Path) -> Source:
    return Source(name_of(path), str(path))


def continuing(sources: list[Source], recorded: Mapping[str, str]) -> list[Source]:
    """Named so that each keeps its row of an earlier run and takes no other object's.

    `recorded` has the source of each finished object, by name.
    """
    taken, named = {source.name for source in sources} | recorded.keys(), []
    for source in sources:
        longer = [_qualified(source, depth).name for depth in range(1, len(_parts(source)) + 1)]
        names = [source.name, *longer, source.member or name_of(Path(source.path))]
        name = next((name for name in names if recorded.get(name) == source.path), None)
        if name is None and source.name in recorded:
            name = next((name for name in longer[1:] if name not in taken), source.path)
            taken.add(name)
        named.append(replace(source, name=name or source.name))
    return named


def _named_apart(sources: list[Source]) -> list[Source]:
    """Objects with one name take as much of their paths as tells them apart: day1/cup."""
    depth = 0
    while len(counts := Counter(source.name for source in sources)) < len(sources):
        depth += 1
        sources = [s if counts[s.name] == 1 else _qualified(s, depth) for s in sources]
    return sources


def _parts(source: Source) -> list[str]:
    return [*Path(source.path).parts[1:], *([source.member] if source.member else [])]


def _qualified(source: Source, depth: int) -> Source:
    parts = _parts(source)
    if depth > len(parts) + 1:
        raise InputError(f"two objects are both named {source.name!r}; rename one")
    return replace(source, name="/".join(parts[-depth:]))
