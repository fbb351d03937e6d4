"""`Gallery`: which known object a picture shows, at what pose, and where."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from jetview import arguments as check
from jetview.arrays import Array, ArrayLike, Float32, Float64
from jetview.capture.capture import WORKING_EXTENT
from jetview.errors import InputError
from jetview.geometry.window import Window
from jetview.kernels.bank import GaborBank, job_bank
from jetview.model.model import Model
from jetview.parallel import Workers
from jetview.pictures.files import read_picture
from jetview.pictures.layers import as_picture, grey, isolate, unpack
from jetview.pictures.resampling import cut
from jetview.pictures.white import white_level
from jetview.recognition.alignment import Alignment, Query, align
from jetview.recognition.detection import Detector, Pattern, pattern_of
from jetview.recognition.features import portrait
from jetview.recognition.match import Match
from jetview.recognition.resemblance import Resemblance
from jetview.recognition.shortlist import Shortlist, gist
from jetview.recognition.subjects import ModelSubject, Placement, Subject, ViewsSubject
from jetview.views.viewset import View, ViewSet

# The agreement that tells a known object from others: of all vertices where the object is isolated,
# and of the better half where it was searched for.
_WHOLE_AGREES, _PART_AGREES = 0.58, 0.87
_HOPELESS, _CERTAIN = 0.25, 0.7  # at which an alignment, or the search for a better one, stops
_CLOSE, _SETTLED = 3.0, 0.5  # pixels by which a correction moves the vertices
_SHORTLIST, _SHORTLIST_ALIGNED, _RUNNERS_UP = 6, 3, 3
_SIGHTINGS, _SIGHTINGS_REFINED = 12, 3
_SEARCHED_SIDE = 400  # working pixels; a larger picture is reduced to this
_MARGIN = 16


class _Known(NamedTuple):
    subject: int
    placement: Placement
    box: Float64


class _Study(NamedTuple):
    subject: Subject
    views: list[tuple[Placement, Float64]]  # each with its box
    gists: list[Float32]
    patterns: list[Pattern]
    resemblance: Resemblance | None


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
        if not objects:
            raise ValueError("objects is empty: a gallery needs at least one")
        for name, source in objects.items():
            if not isinstance(source, Model | ViewSet):
                raise TypeError(
                    f"{name!r} must be a Model or a ViewSet, got {type(source).__name__}"
                )
            if isinstance(source, Model) and (doubt := source.contents.surface.doubt):
                warnings.warn(
                    f"poses of {name!r} rest on an unreliable surface: {doubt}", stacklevel=2
                )
        self.names, self._bank = list(objects), job_bank(bank)
        self.files = [name for source in objects.values() for name in source.files]
        with Workers(threads) as workers:
            studies = workers.map(self._study, objects.values())
        self._subjects = [study.subject for study in studies]
        self._resemblances = [study.resemblance for study in studies]
        self._known = [_Known(n, *view) for n, study in enumerate(studies) for view in study.views]
        self._firsts = np.cumsum([0] + [len(study.views) for study in studies])
        self._shortlist = Shortlist(np.array([own for study in studies for own in study.gists]))
        self._detector = Detector([own for study in studies for own in study.patterns], self._bank)
        self._scale = float(np.median([subject.scale for subject in self._subjects]))

    def _study(self, source: Model | ViewSet) -> _Study:
        subject = ModelSubject(source) if isinstance(source, Model) else ViewsSubject(source)
        views, portraits, patterns = [], [], []
        for placement, layers in subject.known_views():
            cells, box = portrait(layers, self._bank)
            views.append((placement, box))
            portraits.append(cells)
            patterns.append(pattern_of(layers, self._bank))
        poses = np.array([placement.pose for placement, _ in views])
        resemblance = (
            Resemblance(portraits, poses, self._bank) if isinstance(source, ViewSet) else None
        )
        return _Study(subject, views, [gist(cells) for cells in portraits], patterns, resemblance)

    def __len__(self) -> int:
        return len(self.names)

    def recognize(
        self,
        image: ArrayLike | View | str | os.PathLike[str],
        threshold: float = 0.5,
        verify: bool = True,
    ) -> Match:
        """The best match for a picture or a picture file; unknown if it scores below `threshold`.

        An object on a plain backdrop may have any size. On clutter, or partly hidden, it is sought
        at 0.7 to 1.4 times its size in the capture. `verify=False` leaves out the recognition
        operator, to measure what that adds.
        """
        threshold = check.number_within(threshold, "threshold", 0, 1)
        if isinstance(image, str | os.PathLike):
            image = read_picture(os.fspath(image))[0]
        picture = as_picture(image.image if isinstance(image, View) else image)
        white = white_level([picture])
        matches = self._isolated(picture, white, verify) if _has_plain_border(picture) else []
        if max((match.score for match in matches), default=0) < max(threshold, 0.5):
            matches += self._searched(picture, white, verify)
        best = {match.name: match for match in sorted(matches, key=lambda match: match.score)}
        ranked = sorted(best.values(), key=lambda match: -match.score)
        if not ranked or ranked[0].score < threshold:
            return Match(
                None, ranked[0].score if ranked else 0.0, runners_up=tuple(ranked[:_RUNNERS_UP])
            )
        return replace(ranked[0], runners_up=tuple(ranked[1 : 1 + _RUNNERS_UP]))

    def _isolated(self, picture: Array, white: float | None, verify: bool) -> list[Match]:
        """For an object that segmentation can lift from its backdrop."""
        factor = max(1, max(picture.shape[:2]) // (2 * _SEARCHED_SIDE))
        try:
            layers = isolate(picture, "image", factor=factor, white=white)
        except InputError:
            return []
        cells, box = portrait(layers, self._bank)
        distances, edges = (
            self._shortlist.distances(cells),
            tuple((box * factor - 0.5).ravel().tolist()),
        )
        shortlist = np.argsort(np.minimum.reduceat(distances, self._firsts[:-1]))[:_SHORTLIST]
        window, reduced = _close_up(box), Window.reduced(picture.shape, factor)
        query = cache(lambda: Query(grey(cut(layers, window)), self._bank, isolated=True))
        matches, tries = [], _SHORTLIST_ALIGNED
        for number in shortlist.tolist():
            name, own = self.names[number], slice(*self._firsts[number : number + 2])
            known = self._known[own.start + int(distances[own].argmin())]
            if resemblance := self._resemblances[number]:
                distance, pan, tilt = resemblance.compare(cells)
                matches.append(Match(name, _score(distance, resemblance.allowed), pan, tilt, edges))
            elif tries:
                found = self._refined(
                    query(), number, _laid_on(known, window.to_window(box - 0.5) + 0.5), verify
                )
                tries = 0 if found and found.whole > _CERTAIN else tries - 1
                matches += (
                    [
                        self._match(
                            name,
                            found,
                            _score(1 - found.whole, 1 - _WHOLE_AGREES),
                            reduced.then(window),
                        )
                    ]
                    if found
                    else []
                )
            else:  # a runner-up by its looks alone, which never suffice
                score = 0.4 * _score(distances[own].min(), 0.05)
                pan, tilt = known.placement.pose
                matches.append(Match(name, score, pan, tilt, edges))
        return matches

    def _searched(self, picture: Array, white: float | None, verify: bool) -> list[Match]:
        zoom = min(self._scale, _SEARCHED_SIDE / max(picture.shape[:2]))
        factor, window = max(1, int(0.5 / zoom)), Window.whole(picture.shape, zoom)
        layers = cut(
            unpack(picture, factor, white), window.within(Window.reduced(picture.shape, factor))
        )
        query, tried = Query(grey(layers), self._bank, isolated=False), []
        for sighting in self._detector.find(layers, _SIGHTINGS):
            number, placement, _ = self._known[sighting.view]
            camera = placement.camera.resampled(sighting.size, -sighting.corner / sighting.size)
            if found := align(
                query,
                self._subjects[number],
                placement._replace(camera=camera),
                verify,
                coarse=True,
            ):
                tried.append((found.part, number, found.placement))
        matches = []
        for _, number, placement in sorted(tried, key=lambda trial: -trial[0])[:_SIGHTINGS_REFINED]:
            if found := self._refined(query, number, placement, verify):
                matches.append(
                    self._match(
                        self.names[number], found, _score(1 - found.part, 1 - _PART_AGREES), window
                    )
                )
        return matches

    def _refined(
        self, query: Query, number: int, placement: Placement, verify: bool
    ) -> Alignment | None:
        """Aligns until the pose settles."""
        found, coarse = None, True
        for _ in range(4):
            if (again := align(query, self._subjects[number], placement, verify, coarse)) is None:
                break
            found, placement = again, again.placement
            if (query.isolated and found.whole < _HOPELESS) or (
                not coarse and found.moved < _SETTLED
            ):
                break
            coarse = found.moved > _CLOSE
        return found

    @staticmethod
    def _match(name: str, found: Alignment, score: float, window: Window) -> Match:
        box, points = (
            tuple(window.to_picture(found.box).ravel().tolist()),
            window.to_picture(found.points),
        )
        pan, tilt = found.placement.pose
        return Match(name, score, pan, tilt, box, (), points, found.agreeing)


def _close_up(box: Float64) -> Window:
    """The object at about the size that jets suit."""
    extent = float(np.diff(box, axis=0).max())
    zoom = 1.0 if 0.65 < extent / WORKING_EXTENT < 1.3 else WORKING_EXTENT / extent
    return Window.around(box, zoom, _MARGIN)


def _laid_on(known: _Known, box: Float64) -> Placement:
    """The known view, scaled and shifted so that its box lies on this one."""
    size = float(np.linalg.norm(box[1] - box[0]) / np.linalg.norm(known.box[1] - known.box[0]))
    camera = known.placement.camera.resampled(size, known.box.mean(0) - box.mean(0) / size)
    return known.placement._replace(camera=camera)


def _score(distance: float, allowed: float) -> float:
    """1 for a perfect match, and 1/2 at the distance that tells known objects from others."""
    return float(2.0 ** (-max(distance, 0) / allowed))


def _has_plain_border(picture: Array) -> bool:
    border = np.concatenate(
        [picture[0], picture[:, -1], picture[-1, ::-1], picture[::-1, 0]]
    ).astype(np.float32)
    if picture.shape[2] % 2 == 0 and not border[:, -1].all():
        return True  # alpha says where the object is
    steps = np.abs(border - np.roll(border, 2 + len(border) // 250, 0)).max(1)
    return bool(np.median(steps) <= 0.04 * float(picture[::4, ::4].max()) + 1e-12)
