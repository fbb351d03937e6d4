"""What a gallery works out once about each object, so as to find it quickly."""

from functools import partial
from typing import NamedTuple

import numpy as np

from jetview.arrays import Float32, Float64
from jetview.geometry.camera import rotation_from_angles
from jetview.geometry.pose import Pose
from jetview.kernels.bank import GaborBank
from jetview.model.placement import spread_views
from jetview.once import once
from jetview.parallel import Workers
from jetview.recognition.detection import Looks
from jetview.recognition.features import mean_hue, portrait
from jetview.recognition.resemblance import Resemblance
from jetview.recognition.shortlist import Shortlist, gist
from jetview.recognition.subjects import Placement, Subject
from jetview.recognition.templates import (
    COARSE,
    FINE,
    disc_of,
    fullness_of,
    palette_of,
    template_of,
)

_KEPT_DECODED = 50  # objects; a larger gallery decodes each again when a picture may show it
_KEY_VIEWS = 90
_SMALL_VIEWS = 0.2  # the share of views that may be smaller than the size that is sought


class Views(NamedTuple):
    """An object's known views, in the working pixels of its `placed`."""

    poses: Float64  # (V, 2)
    boxes: Float64  # (V, 3): the x and y of the centre, and the diagonal
    discs: Float64  # (V, 3)
    hues: Float32  # (V, 2); NaN if they are grey


class Study:
    def __init__(self, subject: Subject, views: Views, looks: Looks, bank: GaborBank) -> None:
        self.subject, self.views, self.looks, self._bank = subject, views, looks, bank

    def placed(self, view: int) -> Placement:
        return self.subject.placed(Pose(*self.views.poses[view].tolist()))

    @once
    def resemblance(self) -> Resemblance:
        views = [view.layers for view in self.subject.known_views()]
        return Resemblance(views, self.views.poses, self._bank)


class Index:
    """All objects' studies. Their known views count through all objects in turn."""

    def __init__(self, studies: dict[str, Study], shortlist: Shortlist, bank: GaborBank) -> None:
        self.studies, self.shortlist, self.bank = studies, shortlist, bank
        hues = [study.views.hues for study in studies.values()]
        self.hues, self.bounds = np.concatenate(hues), np.cumsum([0, *map(len, hues)])


def index_of(subjects: dict[str, Subject], bank: GaborBank, workers: Workers) -> Index:
    study_of = partial(_study_of, bank, len(subjects) <= _KEPT_DECODED)
    studies, gists = zip(*workers.map(study_of, subjects.values()), strict=True)
    return Index(dict(zip(subjects, studies, strict=True)), Shortlist.of(gists), bank)


def _study_of(bank: GaborBank, keep: bool, subject: Subject) -> tuple[Study, Float32]:
    """And the gist of each view."""
    known = list(subject.known_views())
    if not keep:
        subject.forget()
    palette = palette_of([view.layers for view in known])
    discs, gists, boxes = np.array([disc_of(view.layers[-1]) for view in known]), [], []
    for view in known:
        cells, centre, diagonal, _ = portrait(view.layers, bank)
        gists.append(gist(cells))
        boxes.append([*(centre + view.corner), diagonal])
    coarse, fine = (
        np.array(
            [
                template_of(v.layers, v.depth, d, palette, grain)
                for v, d in zip(known, discs, strict=True)
            ]
        )
        for grain in (COARSE, FINE)
    )
    fullness = np.array([fullness_of(v.layers[-1], d) for v, d in zip(known, discs, strict=True)])
    hues = np.array([mean_hue(view.layers) for view in known])
    if np.isnan(hues).all():
        palette[:, 1:] = np.nan
    radius = float(np.quantile(discs[:, 2], _SMALL_VIEWS)) / subject.scale
    discs[:, :2] += [view.corner for view in known]
    poses = np.array([view.pose for view in known])
    # Views near the pole differ mostly in roll, so the search needs few of them.
    keys = spread_views(rotation_from_angles(poses[:, 0], poses[:, 1], 0)[:, 2], _KEY_VIEWS)
    is_key = np.isin(np.arange(len(known)), keys)
    views = Views(poses, np.array(boxes), discs, hues)
    return Study(
        subject, views, Looks(palette, radius, fullness, is_key, coarse, fine), bank
    ), np.array(gists)
