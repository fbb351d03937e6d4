"""Trials for an object that segmentation can lift from its backdrop, at any size."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float32
from jetview.capture.capture import WORKING_EXTENT
from jetview.geometry.camera import rotation_from_angles, wrap_degrees
from jetview.geometry.window import Window
from jetview.once import built_once, once
from jetview.pictures.layers import object_box
from jetview.recognition import evidence
from jetview.recognition.alignment import Query, settled
from jetview.recognition.features import Portrait, mean_hue, portrait, rolled_portraits
from jetview.recognition.match import Match
from jetview.recognition.resemblance import Likeness
from jetview.recognition.scores import Trial
from jetview.recognition.study import Index
from jetview.recognition.subjects import Placement

_SHORTLIST, _ALIGNED, _ALIGNED_ROLLED = 8, 3, 4
_CERTAIN = 0.7  # the agreement at which no object of the same hue is tried after it
_NEAR_VIEW = 0.22  # a distance of `Resemblance`
_FAR_BEHIND = 4  # times the distance of the first on the shortlist
_SAME_HUE = 0.04
_HUE_WEIGHT = 0.04  # of a squared distance between hues, beside that between gists
_SURE = {"lifted": 0.99, "resembling": 0.6}  # scores
_HOPEFUL = 0.01
_ROLL_STEP, _UPRIGHT = 15, 1.5  # degrees
_OTHER_ROLL = 40  # degrees, beyond which an object is tried again
_MARGIN = 16


class Guess(NamedTuple):
    number: int  # of the object
    view: int
    seen: Portrait
    distance: float  # by the shortlist


def _is_sure(trial: Trial) -> bool:
    return trial.score > _SURE[trial.kind] and trial.evidence.get("agreement", 1) > _CERTAIN


class Lifted:
    """`window` leads from the picture to the `layers`, which hold the object alone."""

    def __init__(self, layers: Float32, window: Window, index: Index, verify: bool) -> None:
        self._layers, self._window, self._index, self._verify = layers, window, index, verify
        self._names, self._studies = list(index.studies), list(index.studies.values())
        self._bank = index.bank
        self._upright, self._hue = portrait(layers, index.bank), mean_hue(layers)
        self._box = object_box(layers[-1])
        self._likenesses: dict[float, Likeness] = {}
        self.passed_over: list[Match] = []  # the next on the shortlist, which were not tried

    def trials(self) -> list[Trial]:
        """Upright first. Other rolls are tried unless that leaves no doubt."""
        trials = self._trials(self._guesses([self._upright]), _ALIGNED)
        if not any(map(_is_sure, trials)):
            _, *portraits = rolled_portraits(self._layers, self._bank, range(0, 90, _ROLL_STEP))
            trials += self._trials(self._guesses(portraits), _ALIGNED_ROLLED)
        best = min(trials, key=lambda trial: trial.doubt, default=None)
        if best and best.score > _HOPEFUL and abs(roll := best.match.roll or 0) > _UPRIGHT:
            # Once the roll is known, the portrait picks the view as well as for an upright picture.
            exact = next(rolled_portraits(self._layers, self._bank, [roll]))
            trials += self._trials(self._guesses([exact]), 1)
        return trials

    def _guesses(self, portraits: Sequence[Portrait]) -> Iterator[Guess]:
        """Best first."""
        index, rolls = self._index, np.array([own.roll for own in portraits])
        distances = index.shortlist.distances([own.cells for own in portraits])
        distances += _HUE_WEIGHT * np.nan_to_num(np.square(index.hues - self._hue).sum(1))
        least = np.minimum.reduceat(distances, index.bounds[:-1], axis=1)
        for _ in range(_SHORTLIST):
            turn, number = divmod(int(least.argmin()), least.shape[1])
            if least[turn, number] == np.inf:
                return
            own = distances[turn, slice(*index.bounds[number : number + 2])]
            yield Guess(number, int(own.argmin()), portraits[turn], float(own.min()))
            least[np.abs((rolls - rolls[turn] + 180) % 360 - 180) < _OTHER_ROLL, number] = np.inf

    def _trials(self, guesses: Iterator[Guess], most_aligned: int) -> list[Trial]:
        trials, certain, least = list[Trial](), None, None
        for guess in guesses:
            study = self._studies[guess.number]
            hue = study.views.hues[guess.view]
            least = max(guess.distance, 1e-3) if least is None else least
            if not study.subject.freedom and guess.distance < _FAR_BEHIND * least:
                trials.append(self._by_resemblance(guess))
            elif (
                study.subject.freedom
                and most_aligned
                and (certain is None or self._may_be_variant(hue, certain))
            ):
                most_aligned -= 1
                if trial := self._by_alignment(guess):
                    trials.append(trial)
                    if trial.evidence["agreement"] > _CERTAIN:
                        certain = hue
            else:
                self._pass_over(guess)
        return trials

    def _pass_over(self, guess: Guess) -> None:
        pan, tilt = self._studies[guess.number].views.poses[guess.view].tolist()
        name, roll = self._names[guess.number], float(wrap_degrees(guess.seen.roll))
        self.passed_over.append(Match(name, 0.0, pan, tilt, self._edges, roll=roll))

    def _may_be_variant(self, hue: Float32, found: Float32) -> bool:
        """Whether another colour of one product could fit the picture about as well."""
        off, least = (np.linalg.norm(own - self._hue) for own in (hue, found))
        return bool(np.linalg.norm(hue - found) > _SAME_HUE and off < 2 * least)

    @property
    def _edges(self) -> tuple[float, ...]:
        return tuple(self._window.to_picture(self._box - 0.5).ravel().tolist())

    def _placed(self, guess: Guess) -> Placement:
        """The known view with its box on the object's, in the layers' pixels."""
        study, seen = self._studies[guess.number], guess.seen
        x, y, diagonal = study.views.boxes[guess.view]
        size = seen.diagonal / diagonal
        return study.placed(guess.view).moved(np.array([x, y]), seen.centre, size, seen.roll)

    @once
    def _query(self) -> Query:
        """The object at about the size that jets suit."""
        extent = float(np.diff(self._box, axis=0).max())
        zoom = 1.0 if 0.65 < extent / WORKING_EXTENT < 1.3 else WORKING_EXTENT / extent
        return Query(
            self._layers, Window.around(self._box, zoom, _MARGIN), self._bank, isolated=True
        )

    def _by_alignment(self, guess: Guess) -> Trial | None:
        subject = self._studies[guess.number].subject
        if (found := settled(self._query, subject, self._placed(guess), self._verify)) is None:
            return None
        measures = found.evidence | evidence.of_surface(found.drawn, found.seen)
        measures |= evidence.of_silhouette(found.drawn[-1], found.seen[-1])
        return Trial(
            "lifted",
            measures,
            found.match(self._names[guess.number], self._window.then(self._query.window)),
        )

    def _by_resemblance(self, guess: Guess) -> Trial:
        study = self._studies[guess.number]
        measures, pose = study.resemblance.compare(
            built_once(self._likenesses, guess.seen.roll, lambda: Likeness(guess.seen.cells))
        )
        measures["rolled"] = float(guess.seen.roll != 0)
        if (hue := float(np.linalg.norm(study.views.hues - self._hue, axis=1).min())) >= 0:
            measures["hue"] = hue
        placement = self._placed(guess)
        if guess.seen.roll and measures["distance"] < _NEAR_VIEW:  # then the roll can be measured
            found = settled(self._query, study.subject, placement, self._verify)
            if found and found.evidence["agreement"] > _CERTAIN:
                placement = found.placement._replace(
                    camera=self._query.window.picture_camera(found.placement.camera)
                )
        camera = replace(placement.camera, rotation=rotation_from_angles(*pose, placement.roll))
        match = Match(
            self._names[guess.number],
            0.0,
            *pose,
            self._edges,
            roll=placement.roll,
            camera=self._window.picture_camera(camera),
        )
        return Trial("resembling", measures, match)
