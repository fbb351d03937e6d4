"""`Model`: any view of an object, as a picture or as a graph."""

import math
import os
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ImageColor

from jetview import arguments as check
from jetview.arrays import ArrayLike, Bytes, Float32, Float64
from jetview.errors import InputError, first_line
from jetview.files import check_not_input
from jetview.geometry.camera import Camera, is_one_camera, rolled
from jetview.geometry.pose import Pose
from jetview.geometry.window import Window
from jetview.graphs.graph import Graph, Lattice, checked_spacing, grid_edges
from jetview.graphs.interpolation import interpolate
from jetview.model import storage
from jetview.model.contents import BuildReport, Contents
from jetview.model.decoding import Decoder
from jetview.model.painter import Painter
from jetview.model.surface import Correspondences
from jetview.pictures.layers import grey, unpack
from jetview.threads import thread_count
from jetview.views.viewset import View

Viewpoint = View | Camera | float | tuple[float, float]


_KEPT_PAINTERS = 3  # each holds samples that are decoded for one zoom


class _Shot(NamedTuple):
    camera: Camera
    pose: Pose
    exposure: float = 1


class Model:
    """Made by `build_model` or `load_model`. Threads may share one."""

    def __init__(self, contents: Contents, files: Sequence[str] = ()) -> None:
        self.contents, self.files = contents, files  # those that it was made from
        self._painter = lru_cache(_KEPT_PAINTERS)(partial(_painter_for, contents))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.contents, self.files)

    def __repr__(self) -> str:
        return f"<Model of {len(self.samples)} samples, {self.shape[1]} x {self.shape[0]}>"

    @property
    def shape(self) -> tuple[int, int]:
        return self.contents.shape

    @property
    def samples(self) -> Float64:
        """(S, 2): the pan and tilt of each stored view."""
        return np.array([sample.pose for sample in self.contents.samples])

    @property
    def tilts(self) -> tuple[float, float]:
        """The lowest and highest tilt that can be drawn."""
        return self.contents.orbit.tilts

    @property
    def report(self) -> BuildReport:
        return self.contents.report

    @property
    def profile(self) -> bytes | None:
        """The ICC profile of the stored photographs, if they are not in sRGB."""
        return self.contents.profile

    def camera(self, pan: float, tilt: float | None = None) -> Camera:
        """The camera that `render` uses for this pose."""
        return self._shot(pan, tilt, None).camera

    def render(
        self,
        pan: float | None = None,
        tilt: float | None = None,
        *,
        camera: Camera | None = None,
        alpha: bool = False,
        background: ArrayLike | str | None = None,
        zoom: float = 1,
        threads: int | None = None,
        in_srgb: bool = True,
    ) -> Bytes:
        """uint8, (H, W) or (H, W, 3) like the capture; `alpha` adds a channel. A ring needs no tilt.

        The object stands on the capture's own backdrop, or on `background`, a colour's name, or
        a grey level or RGB colour from 0 to 255. `zoom` scales the picture. Colours are sRGB, or
        with `in_srgb=False` those of `profile`.
        """
        camera, pose, exposure = self._shot(pan, tilt, camera)
        shape = Window.whole(self.shape, check.number_within(zoom, "zoom", 1e-3, 64)).shape
        check.check_size(*shape, "the picture")
        plain = None if background is None else _plain(background, self.contents.colours)
        painter = self._painter(min(zoom, 1), bool(in_srgb) or not self.profile)
        camera = camera if zoom == 1 else camera.resampled(zoom)
        picture = painter.paint(
            camera, pose.pan, shape, bool(alpha), plain, thread_count(threads), exposure
        )
        return picture[..., 0] if picture.shape[2] == 1 else picture

    def correspond(
        self, points: ArrayLike, source: Viewpoint, target: Viewpoint
    ) -> Correspondences:
        """Where (N, 2) points of one view lie in another, and whether they are visible there.

        A view is a `View`, a `Camera`, a (pan, tilt) pair, or for a ring a pan.
        """
        cameras = [self._shot(*_arguments(pose)).camera for pose in (source, target)]
        self._warn_of_doubt()
        return self.contents.surface.correspond(check.as_point_rows(points), *cameras)

    def graph(self, pan: float, tilt: float | None = None, spacing: float | None = None) -> Graph:
        """The paper's interpolation: a grid on this view, whose positions and jets are linear
        combinations of those of the same points in the nearest samples."""
        contents, spacing, camera = self.contents, checked_spacing(spacing), self.camera(pan, tilt)
        self._warn_of_doubt()
        window, surface = Window.whole(self.shape, contents.scale), contents.surface
        shape = window.shape
        grid = Lattice(shape, spacing).on(surface.draw(window.camera(camera), shape)[1])
        world = surface.locate(camera, window.to_picture(grid))
        shares = self._painter(contents.scale, True).shares(camera.towards, pan % 360)
        nearest = sorted(shares, key=lambda share: -share.weight)
        graphs = []
        for sample, *_ in (nearest * 2)[: max(2, min(3, len(nearest)))]:
            seen_by = _rolled_like(contents.orbit.camera(*contents.samples[sample].pose)[0], camera)
            points = seen_by.project(world)
            image = grey(self.draw(window.camera(seen_by), shape, contents.scale))
            jets = contents.bank.jets(image, window.to_window(points), "constant", threads=1)
            graphs.append(
                Graph(points, jets, self.shape, contents.bank, contents.scale, spacing, seen_by)
            )
        return replace(interpolate(graphs, camera), edges=grid_edges(grid, spacing))

    def draw(
        self, camera: Camera, shape: tuple[int, int], zoom: float, maps: Float32 | None = None
    ) -> Float32:
        """Layers from any camera, unchecked, for jetview's own jobs; `zoom` says how fine they are."""
        contents, painter = self.contents, self._painter(min(zoom, 1), True)
        if not contents.surface.doubt:
            out = np.empty((*shape, contents.colours + 1), np.uint8)
            return unpack(painter.paint_surface(camera, out, maps=maps))
        layers = unpack(
            painter.paint(camera, contents.orbit.angles.pose_of(camera).pan, shape, True)
        )
        if maps is not None:
            maps[:] = contents.surface.draw(camera, shape)
            maps[0, np.isinf(maps[0]) & (layers[-1] > 0)] = 0
        return layers

    def forget(self) -> None:
        """Frees the samples that drawing has decoded."""
        self._painter.cache_clear()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole file or nothing. A file of the capture is never replaced."""
        target = Path(path)
        check_not_input(target, self.files, "model")
        storage.write(self.contents, target)

    def _shot(self, pan: float | None, tilt: float | None, camera: Camera | None) -> _Shot:
        orbit = self.contents.orbit
        if camera is None:
            if pan is None:
                raise TypeError("give a pan or a camera")
            own, exposure = orbit.camera(*(pose := orbit.checked(pan, tilt)))
            return _Shot(own, pose, exposure)
        if not is_one_camera(camera) or not (pan is tilt is None):
            raise TypeError(
                "camera must be one Camera, such as views.cameras[i], without pan or tilt"
            )
        camera = camera.in_world(orbit.typical.to_given)
        pose = orbit.pose_of(camera)
        # Each fit has its own origin and unit, so only the pose carries over from another.
        if camera.fit and camera.fit != orbit.typical.fit:
            return self._shot(*orbit.nearest_covered(*pose), None)
        if not camera.distance > 1.2 * self.contents.surface.radius:
            raise ValueError("camera is too close: it must be outside the object")
        return _Shot(camera, pose)

    def _warn_of_doubt(self) -> None:
        if doubt := self.contents.surface.doubt:
            warnings.warn(f"this model's surface is unreliable: {doubt}", stacklevel=3)


def _painter_for(contents: Contents, zoom: float, in_srgb: bool) -> Painter:
    return Painter(contents, Decoder(contents, zoom, in_srgb))


def load_model(path: str | os.PathLike[str]) -> Model:
    """Reads a `.jv` file. It holds only pictures and numbers, so loading never runs code."""
    model = Model(storage.read(Path(path), path))
    try:
        model.render(
            *model.contents.orbit.nearest_covered(0, 0), zoom=min(1, 256 / max(model.shape))
        )
    except (ValueError, OSError, ArithmeticError) as error:
        raise InputError(f"{path} is damaged: {first_line(error)}") from None
    return model


def _rolled_like(camera: Camera, other: Camera) -> Camera:
    """Towards the pole a change of pan turns the picture, and jets do not turn with it."""
    (a, b), (c, d) = other.rotation[:2] @ camera.rotation[:2].T
    return replace(camera, rotation=rolled(camera.rotation, math.atan2(b - c, a + d)))


def _arguments(pose: Viewpoint) -> tuple[float | None, float | None, Camera | None]:
    if isinstance(pose, View | Camera):
        return None, None, pose.camera if isinstance(pose, View) else pose
    pan, tilt = (pose, None) if np.ndim(pose) == 0 else pose  # type: ignore[misc]
    return pan, tilt, None  # type: ignore[return-value]


def _plain(colour: ArrayLike | str, colours: int) -> Float32:
    levels = np.asarray(
        ImageColor.getcolor(colour, "RGB") if isinstance(colour, str) else colour, np.float32
    )
    if levels.shape not in ((), (3,)) or not ((levels >= 0) & (levels <= 255)).all():
        raise ValueError(f"background must be one level or three, from 0 to 255, got {colour!r}")
    if colours == 1 and levels.ndim:
        levels = grey(np.append(levels, 1).astype(np.float32).reshape(4, 1, 1))
    return np.ones((3, 2, 2), np.float32) * levels.reshape(-1, 1, 1)
