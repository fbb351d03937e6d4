"""Draws views that a model has not stored or matched, to decide how it draws and to measure it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from jetview.arrays import Bools, Bytes, Float32, Float64
from jetview.geometry.camera import Camera
from jetview.model.assembly import Assembler
from jetview.model.contents import SURFACE_ALONE, Contents, Trust
from jetview.model.decoding import Decoder
from jetview.model.encoding import decibels
from jetview.model.painter import Painter
from jetview.model.stereo import T
from jetview.pictures.layers import to_picture

_SOFTNESSES = (1.5, 2.2, 3.2, 4.5)
_SHARES = np.linspace(0, 1, 11)
_FEWEST_CHECKS, _MOST_MATCHED_CHECKS, _MOST_CHECKS = 6, 18, 48
_MATCHED_NODES, _CHECKED_PIXELS = 400_000, 12_000_000  # over all checked views
_KEPT_BYTES = 100 << 20
_WORTH_MATCHING = 0.3  # dB, for which a hemisphere's file grows by its correspondences
_WORTH_SURFACE = 0.1  # dB, for which a view is drawn twice
_SOFTNESS_CHECKS = 8


class Verdict(NamedTuple):
    trust: Trust
    softness: float
    is_matched: bool  # whether samples get correspondences of their own
    psnr: Float64  # of each checked view, over the object
    cross_fade_psnr: Float64


class _Check(NamedTuple):
    view: int
    camera: Camera
    pan: float
    truth: Bytes  # (H, W, colours)
    on_object: Bools

    def misses(self, picture: Bytes, on_object: bool = True) -> Float32:
        if on_object:
            return np.subtract(
                picture[self.on_object], self.truth[self.on_object], dtype=np.float32
            ).ravel()
        return np.subtract(picture, self.truth, dtype=np.float32).ravel()

    def psnr(self, picture: Bytes, on_object: bool = True) -> float:
        misses = self.misses(picture, on_object)
        return decibels(float(misses @ misses) / max(len(misses), 1))


class Validator:
    def __init__(self, assembler: Assembler) -> None:
        self._assembler, self._map = assembler, assembler.workers.map
        self._decoder = Decoder(assembler.empty, kept_bytes=_KEPT_BYTES)

    def verdict(self, stored: Sequence[int]) -> Verdict:
        """Ways of drawing are compared over the whole frame, where shadows and backdrop count too."""
        assembler, contents = self._assembler, self._assembler.storing(stored)
        is_ring, nodes = contents.orbit.is_ring, np.prod(assembler.matcher.window.shape)
        count = (
            int(np.clip(_MATCHED_NODES // nodes, _FEWEST_CHECKS, _MOST_MATCHED_CHECKS))
            if is_ring
            else _FEWEST_CHECKS
        )
        views = self._left_out(stored, count)
        contents = self._softened(contents, stored, views[:_SOFTNESS_CHECKS])
        table = np.mean(self._map(partial(self._compared, contents, stored), views), 0)
        alone, mixed = table[0], table[1:]
        best = int((mixed - _WORTH_SURFACE * (_SHARES > 0)).argmax())
        is_matched = bool(is_ring or mixed[best] > alone + _WORTH_MATCHING)
        is_alone = not is_matched or alone > mixed[best] + _WORTH_SURFACE
        trust = SURFACE_ALONE if is_alone else Trust(round(float(_SHARES[best]), 2), False)
        if T.get("v"):
            print(table.round(2), trust, contents.surface.softness)
        if is_alone:
            pixels = np.prod(contents.shape) / contents.reduction**2
            views = self._left_out(
                stored, int(np.clip(_CHECKED_PIXELS // pixels, count, _MOST_CHECKS))
            )
        measure = partial(self._measured, contents._replace(trust=trust), stored)
        scores = np.array(self._map(measure, views)).T
        return Verdict(trust, contents.surface.softness, not is_alone, *scores)

    def _left_out(self, stored: Sequence[int], count: int) -> list[int]:
        """Where there are enough, views that did not shape the surface; else some that are not
        stored; else samples, each of which is then drawn from the others."""
        assembler, views = self._assembler, self._assembler.views
        every = np.arange(len(views))
        pools = (
            np.setdiff1d(every, assembler.candidates),
            np.setdiff1d(every, stored),
            np.array(stored),
        )
        pool = next(
            pool
            for pool, least in zip(pools, (count, min(count, 4), 1), strict=True)
            if len(pool) >= least
        )
        if not views.is_ring:
            return sorted(np.random.default_rng(0).permutation(pool)[:count].tolist())
        # Golden-ratio steps do not fall in with the samples' spacing, or with an object's symmetry.
        pool = pool[np.argsort(views.pan[pool], kind="stable")]
        places = dict.fromkeys(
            ((np.arange(4 * len(pool)) + 0.3) * 0.618034 % 1 * len(pool)).astype(int)
        )
        return [int(pool[place]) for place in places][:count]

    def _check(self, view: int) -> _Check:
        views, empty = self._assembler.views, self._assembler.empty
        camera = views.cameras[view].resampled(1 / empty.reduction)
        truth = np.atleast_3d(to_picture(views.capture.whole(view, empty.reduction)))
        # The empty backdrop would flatter the figure.
        on_object = views.capture.layers(view, empty.reduction)[-1] > 0
        if not empty.surface.doubt:
            on_object |= empty.surface.draw(camera, on_object.shape)[1] > 0
        return _Check(view, camera, float(views.pan[view]), truth, on_object)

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

    def _softened(self, contents: Contents, stored: Sequence[int], views: list[int]) -> Contents:
        """With edges as wide as the pictures' own."""

        def errors(view: int) -> list[float]:
            check = self._check(view)
            own = self._without(contents._replace(trust=SURFACE_ALONE), stored, check)
            trials = (
                own._replace(surface=replace(own.surface, softness=s)) for s in (1, *_SOFTNESSES)
            )
            return [check.psnr(self._drawn(trial, check)) for trial in trials]

        scores = np.mean(self._map(errors, views[:3]), 0) - 0.08 * np.arange(len(_SOFTNESSES) + 1)
        return contents._replace(
            surface=replace(contents.surface, softness=(1.0, *_SOFTNESSES)[scores.argmax()])
        )

    def _compared(self, contents: Contents, stored: Sequence[int], view: int) -> list[float]:
        """The PSNR of the surface alone, and of the photographs with each share of it."""
        check = self._check(view)
        own = self._without(contents._replace(trust=Trust(0, False)), stored, check)
        alone, none, full = (
            self._drawn(own._replace(trust=trust), check)
            for trust in (SURFACE_ALONE, Trust(0, False), Trust(1, False))
        )
        # A picture is linear in the share.
        start = check.misses(none, on_object=False)
        change = np.subtract(full, none, dtype=np.float32).ravel()
        squares = (
            start @ start + _SHARES * (2 * start @ change + _SHARES * (change @ change))
        ) / len(start)
        return [check.psnr(alone, on_object=False), *map(decibels, squares)]

    def _measured(
        self, contents: Contents, stored: Sequence[int], view: int
    ) -> tuple[float, float]:
        check = self._check(view)
        own = self._without(contents, stored, check)
        shares = Painter(own, self._decoder).shares(check.camera.towards, check.pan)
        faded = sum(
            share.weight
            * np.asarray(own.samples[share.sample].photograph(1, own.profile))[..., : own.colours]
            for share in shares
        )
        return check.psnr(self._drawn(own, check)), check.psnr(np.rint(faded).astype(np.uint8))
