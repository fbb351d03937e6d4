"""Draws views that a model has not stored or matched, to decide how it draws and to measure it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from jetview.arrays import Bools, Bytes, Float64
from jetview.geometry.camera import Camera
from jetview.geometry.paths import golden_places
from jetview.model.assembly import Assembler
from jetview.model.contents import SURFACE_ALONE, Contents, Trust
from jetview.model.decoding import Decoder
from jetview.model.fidelity import decibels, psnr, squared_error
from jetview.model.painter import Painter
from jetview.pictures.layers import to_picture
from jetview.views.viewset import ViewSet

_SOFTNESSES = (1.0, 1.5, 2.2, 3.2, 4.5)
_SHARES = np.linspace(0, 1, 11)
_FEWEST_CHECKS, _MOST_MATCHED_CHECKS, _MOST_CHECKS = 6, 18, 48
_MATCHED_NODES, _CHECKED_PIXELS = 400_000, 12_000_000  # over all checked views
_FEWEST_UNSTORED = 4
_KEPT_BYTES = 100 << 20
_WORTH_MATCHING = 0.3  # dB, for which a hemisphere's file grows by its correspondences
# Leaving a view out doubles a ring's step, which costs its matches more than it costs the surface.
_RING_DISCOUNT = 0.6
_MOSTLY_SURFACE = 0.6  # the share from which a ring's surface is also tried alone
_WORTH_SURFACE, _WORTH_A_MEGAPIXEL = 0.2, 0.5  # dB, for which a view is drawn twice
_SOFTNESS_CHECKS, _WORTH_SOFTENING = 6, 0.08  # dB for each step


class Verdict(NamedTuple):
    trust: Trust
    softness: float
    psnr: Float64  # of each checked view, over the object
    cross_fade_psnr: Float64

    @property
    def gain(self) -> float:
        """The mean, in dB over the cross-fade."""
        return float(np.mean(self.psnr - self.cross_fade_psnr))


class _Check(NamedTuple):
    view: int
    camera: Camera
    pan: float
    truth: Bytes  # (H, W, colours)
    on_object: Bools


def _read_check(views: ViewSet, empty: Contents, view: int) -> _Check:
    camera = views.cameras[view].resampled(1 / empty.reduction)
    truth = np.atleast_3d(to_picture(views.capture.whole(view, empty.reduction)))
    # The empty backdrop would flatter the figure.
    on_object = views.capture.layers(view, empty.reduction)[-1] > 0
    if not empty.surface.doubt:
        on_object |= empty.surface.draw(camera, on_object.shape)[1] > 0
    return _Check(view, camera, float(views.pan[view]), truth, on_object)


def _pixels(contents: Contents) -> int:
    return math.prod(contents.shape) // contents.reduction**2


class Validator:
    def __init__(self, assembler: Assembler) -> None:
        self._assembler, self._map = assembler, assembler.workers.map
        self._decoder = Decoder(assembler.empty, kept_bytes=_KEPT_BYTES)
        self._check = lru_cache(_FEWEST_CHECKS)(
            partial(_read_check, assembler.views, assembler.empty)
        )

    def verdict(self, stored: Sequence[int]) -> Verdict:
        contents, count = self._assembler.storing(stored), _FEWEST_CHECKS
        if contents.orbit.is_ring:
            affordable = _MATCHED_NODES // math.prod(self._assembler.matcher.window.shape)
            count = min(max(affordable, count), _MOST_MATCHED_CHECKS)
        contents = self._best_way(contents, stored, self._left_out(stored, count))
        if contents.trust.is_alone:
            count = min(max(_CHECKED_PIXELS // _pixels(contents), count), _MOST_CHECKS)
        scores = self._map(partial(self._measured, contents, stored), self._left_out(stored, count))
        return Verdict(contents.trust, contents.surface.softness, *np.array(scores).T)

    def _best_way(self, contents: Contents, stored: Sequence[int], views: list[int]) -> Contents:
        """Ways of drawing are compared over the whole frame, where shadows and backdrop count too."""
        is_ring = contents.orbit.is_ring
        if is_ring and not self._assembler.views.calibration.is_reliable:
            return contents._replace(trust=Trust(0.0, False))
        mixed = np.mean(self._map(partial(self._by_share, contents, stored), views), 0)
        price = max(_WORTH_SURFACE, _WORTH_A_MEGAPIXEL * _pixels(contents) / 1e6)
        best = np.argmax(mixed - price * (_SHARES > 0))
        if not is_ring or _SHARES[best] >= _MOSTLY_SURFACE:
            contents = self._softened(contents, stored, views[:_SOFTNESS_CHECKS])
            alone = np.mean(self._map(partial(self._alone, contents, stored), views))
            if alone - mixed[best] > (_WORTH_SURFACE if is_ring else -_WORTH_MATCHING):
                return contents._replace(trust=SURFACE_ALONE)
        share = float(_SHARES[best]) * (_RING_DISCOUNT if is_ring else 1)
        return contents._replace(trust=Trust(round(share, 2), False))

    def _left_out(self, stored: Sequence[int], count: int) -> list[int]:
        """Where there are enough, views that did not shape the surface; else some that are not
        stored; else samples, each of which is then drawn from the others."""
        assembler, views = self._assembler, self._assembler.views
        every = np.arange(len(views))
        pool = np.setdiff1d(every, assembler.candidates)
        if len(pool) < count:
            pool = np.setdiff1d(every, stored)
        if len(pool) < _FEWEST_UNSTORED:
            pool = np.array(stored)
        if not views.is_ring:
            return sorted(np.random.default_rng(0).permutation(pool)[:count].tolist())
        pool = pool[np.argsort(views.pan[pool], kind="stable")]
        places = dict.fromkeys(golden_places(4 * len(pool), len(pool), 0.3))
        return [int(pool[place]) for place in places][:count]

    def _without(self, contents: Contents, stored: Sequence[int], check: _Check) -> Contents:
        """The model as it would be without the checked view, as far as that view needs it."""
        others = [view for view in stored if view != check.view]
        samples = [
            s for s, view in zip(contents.samples, stored, strict=True) if view != check.view
        ]
        contents = contents._replace(samples=samples)
        if contents.trust.is_alone:
            return contents
        shares = Painter(contents, self._decoder).shares(check.camera.towards, check.pan)
        return contents._replace(
            motions=self._assembler.motions(others, [s.sample for s in shares], check.view)
        )

    def _drawn(self, contents: Contents, check: _Check) -> Bytes:
        return Painter(contents, self._decoder).paint(check.camera, check.pan, check.truth.shape)

    def _alone(self, contents: Contents, stored: Sequence[int], view: int) -> float:
        check = self._check(view)
        own = self._without(contents._replace(trust=SURFACE_ALONE), stored, check)
        return psnr(self._drawn(own, check), check.truth)

    def _softened(self, contents: Contents, stored: Sequence[int], views: list[int]) -> Contents:
        """With edges as wide as the pictures' own."""
        best = -np.inf
        for softness in _SOFTNESSES:
            trial = contents._replace(surface=replace(contents.surface, softness=softness))
            score = float(np.mean(self._map(partial(self._alone, trial, stored), views)))
            if score < best + _WORTH_SOFTENING:
                break
            contents, best = trial, score
        return contents

    def _by_share(self, contents: Contents, stored: Sequence[int], view: int) -> list[float]:
        """The PSNR of the moved photographs with each share of the surface."""
        check = self._check(view)
        own = self._without(contents._replace(trust=Trust(0, False)), stored, check)
        none, full = (
            self._drawn(own._replace(trust=Trust(share, False)), check) for share in (0, 1)
        )
        # A picture is linear in the share, so its squared error is a parabola.
        first, last = (squared_error(picture, check.truth) for picture in (none, full))
        squares = first + _SHARES * (last - first - (1 - _SHARES) * squared_error(none, full))
        return list(map(decibels, squares))

    def _measured(
        self, contents: Contents, stored: Sequence[int], view: int
    ) -> tuple[float, float]:
        check = self._check(view)
        own = self._without(contents, stored, check)
        shares = Painter(own, self._decoder).shares(check.camera.towards, check.pan)
        photographs = (
            np.asarray(self._decoder.photograph(own.samples[s.sample], 1.0)) for s in shares
        )
        faded = sum(
            (np.float32(s.weight) * p for s, p in zip(shares, photographs, strict=True)),
            np.float32(0.5),
        )
        pictures = self._drawn(own, check), np.asarray(faded, np.uint8)[..., : own.colours]
        drawn, cross_fade = (psnr(picture, check.truth, check.on_object) for picture in pictures)
        return drawn, cross_fade
