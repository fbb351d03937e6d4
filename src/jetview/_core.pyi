from collections.abc import Sequence
from typing import TypeAlias, overload

from jetview.arrays import Array, Bools, Bytes, Complex128, Float32, Float64, Indices, Jets

def supported_isas() -> list[str]: ...
def select_isa(name: str) -> None: ...
def isa() -> str: ...

class ScaleDesign:
    def __init__(
        self,
        k: float,
        width: float,
        half_stride: int,
        patch_radius: int,
        envelope: Sequence[float],
        polynomial: Sequence[float],
        direct: Sequence[float],
    ) -> None: ...

class Plan:
    @overload
    def __init__(self, wave_vectors: Sequence[Sequence[float]]) -> None: ...
    @overload
    def __init__(
        self, scales: Sequence[ScaleDesign], orientations: int, dc: float, dc_free: bool
    ) -> None: ...

class Responses:
    @property
    def nbytes(self) -> int: ...

class Reconstructor:
    def __init__(self, plan: Plan, duals: Float64, radius: float) -> None: ...
    def run(self, points: Float64, jets: Jets, out: Float32, threads: int) -> None: ...

class JitKernels:
    def __init__(self, positions: int, blend: int, summarise: int, relative_error: int) -> None: ...

class Framed:
    def __init__(
        self,
        jit: JitKernels,
        reconstructor: Reconstructor,
        points: Float64,
        jets: Jets,
        shape: Sequence[int],
        max_shift: int,
    ) -> None: ...
    @property
    def picture(self) -> Float32: ...
    @property
    def blank(self) -> float: ...

def positions(jit: JitKernels, points: Float64, cameras: Float64, weights: Float64) -> Float64: ...
def blend(jit: JitKernels, jets: Jets, weights: Float64) -> Jets: ...
def relative_errors(
    jit: JitKernels, truths: Float32, images: Float32, max_shift: int
) -> Float64: ...
def score_cells(
    jit: JitKernels,
    reconstructor: Reconstructor,
    points: Sequence[Float64],
    jets: Sequence[Jets],
    cameras: Float64,
    starts: Sequence[object],
    vertex_bounds: Indices,
    entry_bounds: Indices,
    novels: Float64,
    weights: Float64,
    truths: Sequence[object],
    is_sample: Bools,
    placed: Float64 | None,
    controls: bool,
) -> Float64: ...

class WaveletList:
    def __init__(
        self, shapes: Sequence[Sequence[float]], radii: Sequence[Sequence[int]], dc_free: bool
    ) -> None: ...
    def jets(
        self, images: Array, borders: Sequence[int], points: Float64, checked: bool, threads: int
    ) -> Jets: ...

class DenseSource:
    def transform(
        self, images: Array, borders: Sequence[int], part: int, out: Array, threads: int
    ) -> None: ...
    def features(
        self,
        images: Array,
        borders: Sequence[int],
        part: int,
        weights: Float32 | None,
        block: Sequence[int],
        group_of: Sequence[int],
        angle_of: Sequence[float],
        threads: int,
    ) -> tuple[Float32, Float32, Float32, Float32]: ...

class Synthesiser(DenseSource):
    def __init__(self, plan: Plan) -> None: ...

class Convolver(DenseSource):
    def __init__(
        self, taps: Complex128, tile: Sequence[int], dc_free: bool, real: bool
    ) -> None: ...

def best_tile(image: Sequence[int], radius: Sequence[int], filters: int) -> list[int]: ...
def respond(plan: Plan, images: Array, borders: Sequence[int], threads: int) -> list[Responses]: ...
def jets(
    plan: Plan,
    images: Array,
    borders: Sequence[int],
    points: Float64,
    ready: Responses | None,
    threads: int,
) -> Jets: ...
def displacement(
    plan: Plan, targets: Jets, found: Jets, ridge: float, threads: int
) -> tuple[Float32, Float32]: ...
def magnitude_similarity(a: Jets, b: Jets) -> Float32: ...
def match(
    plan: Plan,
    views: Sequence[Responses],
    view_of: Indices,
    guesses: Float64,
    targets: Jets,
    rounds: int,
    ridge: float,
    threads: int,
) -> tuple[Float64, Jets, Float32, Float32, Float32]: ...

class Frame:
    def __init__(self, images: Array) -> None: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def range(self) -> float: ...
    def resampled(self, matrix: Float64, shape: Sequence[int]) -> Float32: ...
    def references(self, points: Float64) -> tuple[References, Float32]: ...

class References:
    def __init__(self) -> None: ...
    def chosen(self, rows: Indices, more: References | None = None) -> References: ...
    def renewed(self, frame: Frame, poses: Float64, renewals: Bytes) -> References: ...
    def find(
        self,
        before: Frame,
        now: Frame,
        poses: Float64,
        guesses: Float64,
        bases: Float64,
        range: float,
        hints: Float64 | None,
        sure: bool,
        threads: int,
    ) -> tuple[Float64, Float32, Bytes] | None: ...

def remap(picture: Array, nodes: Float32, height: int, width: int) -> Array: ...
def unfilter_png(rows: Bytes, height: int, width: int, channels: int) -> Bytes: ...
def unpack(picture: Array, factor: int) -> Float32: ...
def cut(
    planes: Float32, corner: Sequence[float], zoom: float, shape: Sequence[int], continued: bool
) -> Float32: ...
def triangulate(
    points: Float64, weights: Float64, cameras: Float64, slopes: Float64 | None, robust_scale: float
) -> tuple[Float64, Float64, Float64, Float64, Float64, Float64]: ...
def segment(layers: Float32, plate: Float32 | None) -> float: ...
def blur(planes: Float32, rounds: int) -> None: ...
def fill_in(planes: Float32, weight: Float32) -> None: ...
def lift_object(seen: Bytes, behind: Bytes, sharpening: float) -> Bytes: ...
def grey(layers: Float32, out: Float32) -> None: ...
def draw_toy(parts: Float32, view: Float32, layers: Float32, depth: Float32) -> None: ...

_Maps: TypeAlias = Sequence[tuple[Float32, Float32]]

def outline_distance(coverage: Float32, unit: float) -> Float32: ...
def carve(
    silhouettes: _Maps, votes: int, volume: Float32, placement: Sequence[float], threads: int
) -> None: ...
def hollow(
    depths: _Maps,
    silhouettes: _Maps,
    band: float,
    hull: Float32,
    placement: Sequence[float],
    threads: int,
) -> Float32: ...
def surface(
    volume: Float32, placement: Sequence[float], tolerance: float, most_faces: int
) -> tuple[Float32, Indices]: ...
def pulled(renderer: Renderer, silhouettes: _Maps, pixel: float, threads: int) -> Float32: ...

_Sources: TypeAlias = Sequence[tuple[Bytes, Float32, float, bool]]

def match_depths(
    own: Bytes,
    others: _Sources,
    nearest: float,
    step: float,
    labels: int,
    proposed: Float32,
    still: Float32,
    costs: Sequence[float],
) -> Float32: ...
def correct_flow(
    own: Bytes, other: Bytes, places: Float32, stiffness: float, warps: int, correction: Float32
) -> Float32: ...
def shares(samples: Float32, novel: Sequence[float]) -> list[tuple[int, float, bool]]: ...
def morph(
    pictures: Sequence[tuple[Bytes, Float32, Float32, float]],
    radius: float,
    log_pitch: int,
    surface: Bytes | None,
    trust: float,
    cut_out: bool,
    old_backdrop: Float32 | None,
    backdrop: Float32 | None,
    out: Bytes,
    threads: int,
) -> None: ...

class Renderer:
    def __init__(self, vertices: Float32, faces: Indices, look: Float32) -> None: ...
    def picture(
        self,
        screen: Float32,
        sources: _Sources,
        exposure: float,
        backdrop: Float32 | None,
        out: Bytes,
        maps: Float32 | None,
        threads: int,
    ) -> None: ...
    def normals(self) -> Float32: ...
    def maps(self, screen: Float32, height: int, width: int) -> Float32: ...

def pool_edges(planes: Float32, cell: int, rim: int, faint: float) -> Float32: ...
def best_views(
    edges: Bytes,
    shades: Bytes,
    colours: Array,
    levels: Bytes,
    places: Array,
    templates: Array,
    view_bonus: Array,
    roll_bonus: Array,
    rings: int,
) -> Array: ...
def best_places(maps: Array, terms: Indices, starts: Sequence[int], count: int) -> Indices: ...
def pooled_bytes(count: int) -> Bytes: ...
