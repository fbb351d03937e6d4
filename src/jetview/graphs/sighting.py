"""Where a graph may lie in a picture, at any size and roll, by the magnitudes of its coarser jets.

A turned jet cannot be had from the jet itself: its orientations are too far apart. So the picture is
filtered at more orientations, and each roll reads its own among them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jetview import _core
from jetview.arrays import Array, Float32, Float64, Jets
from jetview.graphs.elastic import telling
from jetview.graphs.looks import discriminant, log_strength, orientation_looks, strength_look
from jetview.graphs.shapes import Similarity, as_complex
from jetview.graphs.sliding import Templates
from jetview.kernels.bank import GaborBank
from jetview.parallel import Workers
from jetview.pictures.filters import blur

_SCALES, _ORIENTATIONS = 2, 16  # the coarsest that are used, and the least in half a turn
_LEVEL_STEP = math.log(2) / 4  # between the sizes at which the picture is filtered
_MOST_NODES = 40
_LEVELS = 32  # of a look of 1; the weights take the rest of 16 bits
_LEAST_WEIGHT = 0.12  # of the root mean square; smaller terms are not worth their time
_SURROUNDINGS = 12  # rounds of blur, about three cells


class Sighter:
    """For nodes about their centre, with (graphs, N, channels) jets; both in working pixels."""

    def __init__(self, rest: Float64, jets: Jets, bank: GaborBank) -> None:
        scales, self._orientations = min(bank.scales, _SCALES), bank.orientations
        self._between = -(-_ORIENTATIONS // bank.orientations)
        k = bank.k_max * bank.ratio ** (bank.scales - scales)
        self._zoom = min(1, k / (math.pi / 2))
        self._bank = replace(
            bank,
            scales=scales,
            orientations=self._between * bank.orientations,
            k_max=k / self._zoom,
        )
        self._cell = (
            2**-0.5 * bank.sigma * bank.reach / math.pi * self._zoom
        )  # by the widest envelope
        self.nodes = spread_out(rest, telling(jets).mean(0), _MOST_NODES)
        self._places = as_complex(rest[self.nodes]) * self._zoom / self._cell
        coarse = np.abs(jets[:, self.nodes, -scales * bank.orientations :])
        weights = discriminant(coarse, rest[self.nodes], bank.orientations, bank.reach)
        weights *= abs(weights) > _LEAST_WEIGHT * np.sqrt(np.square(weights).mean())
        greatest = np.linalg.norm(weights[:-1], axis=0).sum() + abs(weights[-1]).sum()
        self._weights = np.rint(weights * (0.9 * 2**15 / _LEVELS / (greatest + 1e-30))).astype(
            np.int32
        )

    def sightings(
        self, picture: _core.Frame, zooms: tuple[float, float], most_roll: float, workers: Workers
    ) -> Iterator[Similarity]:
        """From the nodes to the picture, best first; `zooms` are the least and greatest |turn|."""
        # In one step of size or roll, a typical node moves by about a cell.
        step = np.clip(1 / np.sqrt(np.mean(abs(self._places) ** 2) + 1e-9), 0.05, _LEVEL_STEP)
        turns = math.ceil(math.pi / step / self._bank.orientations) * self._bank.orientations
        rolls = np.arange(1 - turns, turns + 1) * math.pi / turns
        rolls = rolls[abs(rolls) <= most_roll + math.pi / turns / 2]
        low, high = np.log(zooms)
        levels = max(1, math.ceil((high - low) / _LEVEL_STEP - 1e-6))
        width = (high - low) / levels
        parts = max(1, round(width / step))
        poses = np.exp(
            ((np.arange(parts) + 0.5) / parts - 0.5)[:, None] * width + 1j * rolls
        ).ravel()
        templates, corners = self._templates(poses)
        half = int(templates.terms[:, 1:3].max(initial=0)) // 2

        def at_level(zoom: float) -> Array:
            maps = self._maps(picture, zoom / self._zoom)
            scores, cells = templates.best_places(maps, 0, half, half)
            centres = (as_complex(cells) - corners) * self._cell * zoom / self._zoom
            return np.column_stack([scores, zoom * poses, centres])

        found = np.vstack(workers.map(at_level, np.exp(low + width * (np.arange(levels) + 0.5))))
        return map(
            Similarity._make, found[np.argsort(-found[:, 0].real, kind="stable"), 1:].tolist()
        )

    def _templates(self, poses: Array) -> tuple[Templates, Array]:
        """One for each turn, and where its corner is from the nodes' centre."""
        cells = np.round(poses[:, None] * self._places)
        corners = cells.real.min(1) + 1j * cells.imag.min(1)
        cells -= corners[:, None]
        channel, node = np.nonzero(self._weights)
        scale, orientation = np.divmod(channel, self._orientations)
        fine = self._bank.orientations
        steps = np.rint(np.angle(poses) / math.pi * fine).astype(int)[:, None]
        maps = scale * fine + (orientation * self._between + steps) % fine
        maps[:, channel == len(self._weights) - 1] = self._bank.channels
        columns = maps, cells.imag[:, node], cells.real[:, node], self._weights[channel, node]
        terms = np.stack(np.broadcast_arrays(*columns), -1).astype(np.int32).reshape(-1, 4)
        return Templates(terms, np.full(len(poses), len(node))), corners

    def _maps(self, picture: _core.Frame, step: float) -> Float32:
        """(channels, rows, columns), for a picture that is read every `step` pixels."""
        height, width = (max(1, round(side / step)) for side in picture.shape)
        y, x = (np.arange(0, side, self._cell) for side in (height, width))
        lattice = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)
        image = picture.resampled(step * np.eye(2, 3), (height, width))
        magnitudes = np.abs(self._bank.jets(image, lattice, threads=1)).T.copy()
        # Each set of orientations that a roll reads is normalised by itself.
        looks = orientation_looks(
            magnitudes.reshape(-1, self._between, len(lattice)), self._orientations
        )
        strength = log_strength(magnitudes).reshape(1, len(y), len(x))
        excess = strength - blur(strength, _SURROUNDINGS)
        return np.rint(
            _LEVELS * np.concatenate([looks.reshape(-1, len(y), len(x)), strength_look(excess)])
        )


def spread_out(points: Float64, weights: Float32, most: int) -> Array:
    """Up to `most` points that are strong and far from each other."""
    if len(points) <= most:
        return np.arange(len(points))
    places, chosen = as_complex(points), [int(weights.argmax())]
    apart = np.full(len(points), np.inf)
    while len(chosen) < most:
        apart = np.minimum(apart, abs(places - places[chosen[-1]]))
        chosen.append(int((apart * weights**2).argmax()))
    return np.unique(chosen)
