"""Chooses the surface and the sample views, by drawing the other views from them."""

from collections.abc import Sequence

import numpy as np

from jetview.arrays import Float64, Indices
from jetview.model.assembly import Assembler
from jetview.model.cutout import Cutout
from jetview.model.decoding import Decoder
from jetview.model.painter import Painter
from jetview.model.placement import place_samples
from jetview.pictures.layers import unpack


class Selector:
    """`cutouts` are the assembler's candidates, at a size that is quick to draw."""

    def __init__(self, assembler: Assembler, cutouts: Sequence[Cutout]) -> None:
        self.assembler, self._cutouts = assembler, cutouts
        self._towards = assembler.views.cameras.towards[assembler.candidates]
        self._decoder = Decoder(assembler.empty, 1 / cutouts[0].factor)

    def _views(self, places: Indices) -> list[int]:
        views: list[int] = self.assembler.candidates[places].tolist()
        return views

    def _errors(self, places: Indices) -> Float64:
        """The summed squared error of each candidate, as the surface draws it from these."""
        painter = Painter(self.assembler.storing(self._views(places)), self._decoder)

        def error(cutout: Cutout) -> float:
            colours = cutout.layers[:-1]
            picture = np.empty((*colours.shape[1:], len(colours)), np.uint8)
            difference = unpack(painter.paint_surface(cutout.camera, picture))[:-1] - colours
            return float(np.vdot(difference, difference))

        errors: Float64 = np.array(self.assembler.workers.map(error, self._cutouts)) + 1e-9
        return errors

    def error_with(self, count: int) -> float:
        """With this many evenly spread samples."""
        return float(np.sqrt(self._errors(place_samples(self._towards, count))).mean())

    def choose(self, count: int) -> list[int]:
        """Evenly spread views, or closer together where the error is high if that measures better."""
        even = place_samples(self._towards, count)
        if len(self._towards) < 2 * count or self.assembler.empty.surface.doubt:
            return self._views(even)
        errors = self._errors(even)
        nearby = np.exp((self._towards @ self._towards.T - 1) * count / 1.5)
        adapted = place_samples(self._towards, count, (nearby @ errors / nearby.sum(1)) ** 0.3)
        is_better = np.sqrt(self._errors(adapted)).mean() < 0.99 * np.sqrt(errors).mean()
        return self._views(adapted if is_better else even)
