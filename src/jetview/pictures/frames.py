"""Frames: pictures that are read when they are needed."""

from dataclasses import dataclass
from typing import Protocol

from jetview.arrays import Array, Float32
from jetview.pictures.files import read_picture
from jetview.pictures.layers import as_coverage, as_picture


class Frame(Protocol):
    @property
    def name(self) -> str: ...

    def read(self, shrink: int) -> tuple[Array, int]:
        """(H, W, channels), and the divisor of `shrink` by which it is already reduced."""

    def coverage(self) -> Float32 | None:
        """The mask that came with it, at full size."""


@dataclass(frozen=True)
class FileFrame:
    name: str
    mask: str | None = None
    upright: bool = True  # false beside poses that refer to the stored pixels

    def read(self, shrink: int) -> tuple[Array, int]:
        array, done = read_picture(self.name, self.upright, shrink)
        return as_picture(array, self.name), done

    def coverage(self) -> Float32 | None:
        if self.mask is None:
            return None
        return as_coverage(read_picture(self.mask, self.upright)[0], self.mask)


@dataclass(frozen=True, eq=False)
class ArrayFrame:
    name: str
    image: Array
    mask: Array | None = None

    def read(self, shrink: int) -> tuple[Array, int]:
        return as_picture(self.image, self.name), 1

    def coverage(self) -> Float32 | None:
        return None if self.mask is None else as_coverage(self.mask, f"the mask of {self.name}")
