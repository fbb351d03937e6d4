"""Trials for objects anywhere in a picture: on clutter, partly hidden, or several at once."""

import math
from collections.abc import Iterator

import numpy as np

from jetview.arrays import Array
from jetview.geometry.window import Window
from jetview.pictures.layers import unpack
from jetview.pictures.resampling import cut
from jetview.recognition import evidence
from jetview.recognition.alignment import Query, settled
from jetview.recognition.cells import is_grey, opponent
from jetview.recognition.detection import Search, Sighting
from jetview.recognition.scores import Trial
from jetview.recognition.study import Index

_SEARCHED_SIDE = 800  # pixels; a larger picture is reduced to this
# How many sightings are tried upright, are refined, and are then tried: for each object, and at most.
_UPRIGHT, _REFINED, _ALIGNED = (2, 5), (7, 24), (4, 12)
_SURE = 0.995
_RADII = 30, 56  # pixels, between which an object is aligned at the size that it is seen
_ROOM = 1.45  # radii


class Scene:
    def __init__(self, picture: Array, white: float | None, index: Index, verify: bool) -> None:
        self._names, self._studies = list(index.studies), list(index.studies.values())
        self._bank, self._verify = index.bank, verify
        self._window = Window.whole(picture.shape, min(1, _SEARCHED_SIDE / max(picture.shape[:2])))
        factor = max(1, int(0.5 / self._window.zoom))
        self._layers = unpack(picture, factor, white)
        if self._window.zoom < 1:
            inner = self._window.within(Window.reduced(picture.shape, factor))
            self._layers = cut(self._layers, inner, continued=True)
        if is_grey(self._layers[:-1]):
            self._layers = self._layers[[0, -1]]

    def trials(self, kind: str, is_thorough: bool) -> list[Trial]:
        """Unless it `is_thorough`, the search ends at the first match that leaves no doubt."""
        trials = []
        for sighting in self._sightings(is_thorough):
            if trial := self._trial(sighting, kind):
                trials.append(trial)
                if trial.score > _SURE and not is_thorough:
                    break
        return trials

    def _sightings(self, is_thorough: bool) -> Iterator[Sighting]:
        """Upright ones first."""
        looks = [study.looks for study in self._studies]
        search, numbers = (
            Search(opponent(self._layers), self._window.zoom, looks),
            range(len(looks)),
        )

        def room(each: int, most: int) -> tuple[int, int]:
            """To find every object, one of a few may be there often, and several of many."""
            if not is_thorough:
                return each, most
            return max(each, most // len(looks)), max(most, min(each * len(looks), 2 * most))

        each, most = room(*_UPRIGHT)
        upright = _strongest([search.upright_sightings(number, each) for number in numbers], most)
        yield from upright
        each, most = room(*_REFINED)
        coarse = _strongest([search.sightings(number, each) for number in numbers], most)
        refined: list[list[Sighting]] = [[] for _ in looks]
        for sighting in sorted(map(search.refined, coarse), key=lambda own: -own.strength):
            if not any(map(sighting.repeats, upright + refined[sighting.subject])):
                refined[sighting.subject].append(sighting)
        each, most = room(*_ALIGNED)
        yield from _strongest([own[:each] for own in refined], most)

    def _trial(self, sighting: Sighting, kind: str) -> Trial | None:
        study, (*centre, radius) = self._studies[sighting.subject], sighting.disc
        known = study.views.discs[sighting.view]
        placement = study.placed(sighting.view).moved(
            known[:2], np.array(centre), radius / known[2], sighting.roll
        )
        zoom = float(np.clip(min(radius, known[2]), *_RADII)) / radius
        window = Window.around(np.add(centre, [[-_ROOM * radius], [_ROOM * radius]]), zoom)
        query = Query(self._layers, window, self._bank, isolated=False)
        if (found := settled(query, study.subject, placement, self._verify)) is None:
            return None
        measures = found.evidence | evidence.of_surface(found.drawn, found.seen)
        measures |= evidence.of_outline(found.drawn[-1], found.seen)
        measures |= {
            "sighting": sighting.strength,
            "size": math.log(min(radius, _RADII[1]) / _RADII[1]),
        }
        # Markings, where there are any, must agree in phase. Plain faces show only the light.
        measures["textured_mismatch"] = measures["texture"] * (1 - measures["partial_agreement"])
        return Trial(
            kind, measures, found.match(self._names[sighting.subject], self._window.then(window))
        )


def _strongest(sightings: list[list[Sighting]], most: int) -> list[Sighting]:
    """Of each object's, which are in order. Strengths compare only roughly between objects, so an
    object's later sightings are held back."""
    ranked = [
        (own.strength - 0.01 * place, own) for each in sightings for place, own in enumerate(each)
    ]
    return [own for _, own in sorted(ranked, key=lambda pair: -pair[0])[:most]]
