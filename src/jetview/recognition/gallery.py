"""`Gallery`: which known objects a picture shows, at what pose, and where."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from jetview import arguments as check
from jetview.arrays import Array, ArrayLike
from jetview.errors import InputError
from jetview.files import check_not_input
from jetview.geometry.window import Window
from jetview.kernels.bank import GaborBank, job_bank
from jetview.model.model import Model
from jetview.parallel import Workers
from jetview.pictures.files import read_picture
from jetview.pictures.layers import as_picture, isolate
from jetview.pictures.white import white_level
from jetview.recognition import storage
from jetview.recognition.lifted import Lifted
from jetview.recognition.match import Match
from jetview.recognition.scene import Scene
from jetview.recognition.scores import Trial
from jetview.recognition.study import Index, index_of
from jetview.recognition.subjects import ModelSubject, Subject, ViewsSubject
from jetview.views.viewset import View, ViewSet

Picture = ArrayLike | View | str | os.PathLike[str]
_RUNNERS_UP = 3
_LIFTED_SIDE = 800  # pixels; a picture of twice this size is reduced before it is segmented
_SAME_PLACE = 0.6  # the share of the smaller box that two matches of one thing have in common


class Gallery:
    """Objects by name: each a `Model`, or a `ViewSet` of a few labelled views."""

    def __init__(
        self,
        objects: Mapping[str, Model | ViewSet],
        bank: GaborBank | None = None,
        threads: int | None = None,
    ) -> None:
        if not isinstance(objects, Mapping):
            raise TypeError(f"objects must map names to objects, got {type(objects).__name__}")
        if not 0 < len(objects) <= storage.MAX_OBJECTS:
            raise ValueError(
                f"objects holds {len(objects)}: a gallery needs 1 to {storage.MAX_OBJECTS:,}"
            )
        for name, source in objects.items():
            if not isinstance(source, Model | ViewSet | Subject):
                raise TypeError(
                    f"{name!r} must be a Model or a ViewSet, got {type(source).__name__}"
                )
            if isinstance(source, Model) and (doubt := source.contents.surface.doubt):
                warnings.warn(
                    f"poses of {name!r} rest on an unreliable surface: {doubt}", stacklevel=2
                )
        with Workers(threads) as workers:
            subjects = workers.map(_subject_of, objects.items())
            self._index = index_of(
                dict(zip(objects, subjects, strict=True)), job_bank(bank), workers
            )
        self.files = [name for source in objects.values() for name in getattr(source, "files", ())]

    @classmethod
    def from_index(cls, index: Index) -> "Gallery":
        gallery = cls.__new__(cls)
        gallery._index, gallery.files = index, []
        return gallery

    @property
    def names(self) -> list[str]:
        return list(self._index.studies)

    def __len__(self) -> int:
        return len(self._index.studies)

    def __repr__(self) -> str:
        return f"<Gallery of {len(self)} objects>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes one `.jvg` file, whole or not at all, that holds the objects too."""
        if Path(path).suffix.lower() != ".jvg":
            raise InputError(f"{path} must end in .jvg")
        check_not_input(Path(path), self.files, "gallery")
        storage.write(self._index, Path(path))

    def recognize(self, image: Picture, threshold: float = 0.5, verify: bool = True) -> Match:
        """The best match for a picture or a picture file; unknown if it scores below `threshold`.

        The object may have any roll. `verify=False` leaves out the recognition operator, to measure
        what that adds.
        """
        threshold, picture = check.number_within(threshold, "threshold", 0, 1), _pixels(image)
        trials, passed_over = self._of_lifted(picture, verify)
        if max((trial.score for trial in trials), default=0) < max(threshold, 0.5):
            trials += self._of_scene(picture, verify)
        best: dict[str | None, Match] = {}
        for match in (*_ranked(trials), *passed_over):
            best.setdefault(match.name, match)
        ranked = list(best.values())
        if not trials or ranked[0].score < threshold:
            return Match(
                None, ranked[0].score if ranked else 0.0, runners_up=tuple(ranked[:_RUNNERS_UP])
            )
        return replace(ranked[0], runners_up=tuple(ranked[1 : 1 + _RUNNERS_UP]))

    def recognize_all(
        self, image: Picture, threshold: float = 0.5, verify: bool = True
    ) -> list[Match]:
        """Every known object in a picture, best first. One object may be there several times."""
        threshold, picture = check.number_within(threshold, "threshold", 0, 1), _pixels(image)
        matches: list[Match] = []
        for match in _ranked(self.trials(picture, verify, is_thorough=True)):
            if match.score >= threshold and not any(_is_at(match, other) for other in matches):
                matches.append(match)
        return matches

    def trials(
        self,
        picture: Array,
        verify: bool = True,
        is_thorough: bool = False,
        lifted: bool = True,
        scene: bool = True,
    ) -> list[Trial]:
        """Every guess that is put to the test, unchecked, for jetview's own calibration too."""
        trials = self._of_lifted(picture, verify)[0] if lifted else []
        return trials + self._of_scene(picture, verify, is_thorough) if scene else trials

    def _of_lifted(self, picture: Array, verify: bool) -> tuple[list[Trial], list[Match]]:
        if not _has_plain_border(picture):
            return [], []
        factor = max(1, max(picture.shape[:2]) // _LIFTED_SIDE)
        try:
            layers = isolate(picture, "image", factor=factor, white=white_level([picture]))
        except InputError:
            return [], []
        lifted = Lifted(layers, Window.reduced(picture.shape, factor), self._index, verify)
        return lifted.trials(), lifted.passed_over

    def _of_scene(self, picture: Array, verify: bool, is_thorough: bool = False) -> list[Trial]:
        scene = Scene(picture, white_level([picture]), self._index, verify)
        return scene.trials("plain" if _has_plain_border(picture) else "cluttered", is_thorough)


def _subject_of(named: tuple[str, Model | ViewSet | Subject]) -> Subject:
    name, source = named
    if isinstance(source, ViewSet):
        return ViewsSubject.of(name, source)
    return ModelSubject(source) if isinstance(source, Model) else source


def _pixels(image: Picture) -> Array:
    if isinstance(image, str | os.PathLike):
        image = read_picture(os.fspath(image))[0]
    return as_picture(image.image if isinstance(image, View) else image)


def _ranked(trials: Iterable[Trial]) -> list[Match]:
    ranked = sorted(trials, key=lambda trial: trial.doubt)
    return [replace(trial.match, score=trial.score) for trial in ranked]


def _is_at(match: Match, other: Match) -> bool:
    boxes = np.reshape([match.box, other.box], (2, 2, 2))
    common = (boxes[:, 1].min(0) - boxes[:, 0].max(0)).clip(0).prod()
    return bool(common > _SAME_PLACE * (boxes[:, 1] - boxes[:, 0]).prod(1).min())


def _has_plain_border(picture: Array) -> bool:
    border = np.concatenate(
        [picture[0], picture[:, -1], picture[-1, ::-1], picture[::-1, 0]]
    ).astype(np.float32)
    if picture.shape[2] % 2 == 0 and not border[:, -1].all():
        return True  # alpha says where the object is
    # Light may fall off slowly along the border, and the object may touch some of it.
    steps = [np.abs(border - np.roll(border, 2 + len(border) // n, 0)).max(1) for n in (250, 24)]
    return bool(np.median(steps, axis=1).max() <= 0.04 * float(picture[::4, ::4].max()) + 1e-12)
