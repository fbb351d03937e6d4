"""The global move of graph matching: rigid templates slide over maps of evidence."""

from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview.arrays import Array, Indices

_BLOCK = 256  # cells that the core may read beyond the last place


class Templates(NamedTuple):
    """A score is the sum of weight times level over a template's terms, and must fit 16 bits."""

    terms: Indices  # (T, 4): the map, the row and column from the template's corner, and the weight
    counts: Indices  # of each template's terms

    def best_places(
        self, levels: Array, outside: int, overhang: int, least_inside: int
    ) -> tuple[Indices, Indices]:
        """Each template's best score on (maps, rows, columns), and its corner's (column, row) there.

        The corner may lie `overhang` cells before the first row and column, and `least_inside`
        cells before the last row. Cells beyond the maps have the level `outside`.
        """
        (count, rows, columns), span = levels.shape, int(self.terms[:, 1:3].max(initial=0)) + 1
        width, starts = columns + max(span, overhang), max(rows + overhang - least_inside, 1)
        height = max(starts + span + 1, rows + overhang) + _BLOCK // width + 1
        # A row's left margin also serves as the right margin of the row before.
        maps = np.full((count, height, width), outside, np.int16)
        maps[:, overhang : overhang + rows, overhang : overhang + columns] = levels
        bounds = [0, *self.counts.cumsum().tolist()]
        scores, places = _core.best_places(maps, self.terms, bounds, starts * width).T
        return scores, np.column_stack([places % width, places // width]) - overhang
