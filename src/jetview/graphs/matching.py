"""`match_graph`: elastic graph matching (Lades et al.) with bunch graphs (Wiskott et al.)."""

import cmath
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jetview import _core
from jetview import arguments as check
from jetview.arrays import ArrayLike, Float32, Float64, Indices, Jets
from jetview.graphs.elastic import NO_OFFSETS, Nodes, fit_nodes, telling
from jetview.graphs.graph import Graph, checked_edges, grey_image
from jetview.graphs.looks import discriminant, node_looks
from jetview.graphs.search import disc_offsets
from jetview.graphs.shapes import Similarity, Springs, as_complex, fit_similarity
from jetview.graphs.sighting import Sighter
from jetview.graphs.vertex_tracker import AGREEMENT
from jetview.kernels import foreign
from jetview.kernels.bank import job_bank
from jetview.kernels.responses import Responses
from jetview.parallel import Workers
from jetview.threads import thread_count

MAX_NODES, MAX_JETS = 20_000, 200_000
_SURVIVORS = (16, 4, 2, 1)  # placements that enter each round of rigid matching
_LOOKS_WEIGHT = 0.5  # beside the phases, which a bunch fits quite well anywhere
_RIGID_GRAPHS = 8  # of a bunch, that take part in those rounds


@dataclass(frozen=True, eq=False, kw_only=True)
class MatchedGraph(Graph):
    """A graph as it was found. `confidence` is each node's phase agreement, and `valid` whether that
    is high; a node that is not valid stands where its neighbours put it."""

    similarity: float  # the nodes' mean agreement, weighted by their strength
    size: float  # over that of the given graphs, in the user's pixels
    roll: float  # degrees, from +x towards +y
    experts: Indices  # (N,): the graph of the bunch whose jet fits each node best
    upright_jets: Jets  # with size and roll undone, to be compared with the given graphs' jets


class _Bunch(NamedTuple):
    first: Graph
    rest: Float64  # (N, 2): the mean positions in working pixels, about their centre
    jets: Jets  # (graphs, N, channels)
    scale: float  # the graphs' mean


class _Placement(NamedTuple):
    to_picture: Similarity  # from the bunch's positions
    score: float = 0


@foreign.same_kind
def match_graph(
    graphs: Graph | Iterable[Graph],
    image: ArrayLike,
    sizes: tuple[float, float] = (0.5, 2),
    max_roll: float = 180,
    stiffness: float = 1,
    threads: int | None = None,
) -> MatchedGraph:
    """Finds a graph, or a bunch of graphs with the same nodes, in an unsegmented picture.

    First the whole graph is placed, at any of the relative `sizes` and at rolls up to `max_roll`
    degrees. Then each node moves to the best match of any graph's jet, against springs of this
    `stiffness` along the first graph's edges. The best place is always returned: its `similarity`
    tells whether the graph is there at all.
    """
    bunch, threads = _bunch_of(graphs), thread_count(threads)
    if np.shape(sizes) != (2,):
        raise ValueError(f"sizes must be (least, greatest), got {sizes!r}")
    least = check.number_within(sizes[0], "sizes", 0.05, 20)
    zooms = least / bunch.scale, check.number_within(sizes[1], "sizes", least, 20) / bunch.scale
    most_roll = math.radians(check.number_within(max_roll, "max_roll", 0, 180))
    edges = checked_edges(bunch.first.edges, len(bunch.rest))
    springs_stiffness = check.number_within(stiffness, "stiffness", 1e-3, 1e3)
    picture = _core.Frame(grey_image(image)[None])
    height, width = (round(side / zooms[0]) for side in picture.shape)
    check.check_size(max(height, 1), max(width, 1), "the image, at the least of the sizes,")

    bank = bunch.first.bank
    sighter = Sighter(bunch.rest, bunch.jets, bank)
    some = slice(None, None, -(-len(bunch.jets) // _RIGID_GRAPHS))
    few = bunch._replace(rest=bunch.rest[sighter.nodes], jets=bunch.jets[some, sighter.nodes])
    weights = discriminant(
        np.abs(bunch.jets[:, sighter.nodes]), few.rest, bank.orientations, bank.reach
    )

    def improved(placement: _Placement) -> _Placement:
        own = _rigid_round(few, weights, picture, placement.to_picture)
        size, roll = cmath.polar(own.to_picture.turn)
        turn = cmath.rect(np.clip(size, *zooms), np.clip(roll, -most_roll, most_roll))
        return own._replace(to_picture=own.to_picture._replace(turn=turn))

    with Workers(threads) as workers:
        sightings = sighter.sightings(picture, zooms, most_roll, workers)
        placements = [_Placement(own) for own in _distinct(sightings, bank.reach)]
        for count in _SURVIVORS:
            placements = sorted(
                workers.map(improved, placements[:count]), key=lambda own: -own.score
            )
    return _elastic_round(
        bunch, picture, placements[0].to_picture, edges, springs_stiffness, threads
    )


def _bunch_of(graphs: Graph | Iterable[Graph]) -> _Bunch:
    given = list(graphs) if isinstance(graphs, Iterable) else [graphs]
    if not given:
        raise ValueError("graphs is empty")
    first = check.instance_of(given[0], Graph, "each of graphs")
    count, bank = (
        check.whole_number(len(first), "the number of nodes", 1, MAX_NODES),
        job_bank(first.bank),
    )
    check.whole_number(count * len(given), "graphs times nodes", 1, MAX_JETS)
    places, jets = [], []
    for number, graph in enumerate(given):
        name = f"graph {number}"
        if check.instance_of(graph, Graph, "each of graphs").bank.wavelets != bank.wavelets:
            raise ValueError(f"{name} has other wavelets than graph 0")
        places.append(check.as_point_rows(graph.points, f"{name}'s points") * graph.scale)
        jets.append(check.as_jets(graph.jets, bank.channels, f"{name}'s jets"))
        if len(graph) != count or jets[-1].shape[:-1] != (count,):
            raise ValueError(
                f"{name} has {len(graph)} points and {len(jets[-1])} jets, but graph 0 has {count} nodes"
            )
    rest = np.mean(places, 0)
    width, height = (int(side) + 1 for side in np.ptp(rest, axis=0))
    check.check_size(height, width, "the graph")
    if not np.any(jets):
        raise ValueError("the graphs' jets are all 0: their nodes lie on flat patches")
    scale = float(np.mean([graph.scale for graph in given]))
    return _Bunch(first, rest - rest.mean(0), np.array(jets), scale)


def _distinct(sightings: Iterable[Similarity], reach: float) -> list[Similarity]:
    """The first that would not end in the same place as an earlier one."""
    kept: list[Similarity] = []
    for own in sightings:
        if not any(
            abs(own.turn / other.turn - 1) < 0.12
            and abs(own.shift - other.shift) < 2 * reach * abs(own.turn)
            for other in kept
        ):
            kept.append(own)
        if len(kept) == _SURVIVORS[0]:
            break
    return kept


def _upright(
    bunch: _Bunch, picture: _core.Frame, to_picture: Similarity, threads: int = 1
) -> tuple[Responses, Float64, Similarity]:
    """The picture around the graph in the graph's own size and roll, the nodes' places in that, and
    the way from there to the picture."""
    bank = bunch.first.bank
    margin = 5 * bank.reach * bank.sigma / (2 * math.pi)  # 2.5 deviations of the widest envelope
    corner = bunch.rest.min(0) - margin
    width, height = np.ceil(bunch.rest.max(0) + margin - corner).astype(int).tolist()
    from_window = to_picture.after(Similarity(1, complex(*corner)))
    image = picture.resampled(from_window.matrix, (height, width))
    return Responses(bank, image, "nearest", threads), bunch.rest - corner, from_window


def _score(nodes: Nodes, bunch: _Bunch) -> float:
    return float(np.average(nodes.agreement, weights=telling(bunch.jets).mean(0) + 1e-9))


def _rigid_round(
    bunch: _Bunch, weights: Float32, picture: _core.Frame, to_picture: Similarity
) -> _Placement:
    seen, rest, from_window = _upright(bunch, picture, to_picture)
    reach = bunch.first.bank.reach
    slack = max(reach / 3, 0.05 * float(np.sqrt(np.mean(abs(as_complex(bunch.rest)) ** 2))))
    fits = []

    def rigid(found: Float64, trust: Float32) -> Float64:
        fits.append(fit_similarity(rest, found, trust, slack))
        return fits[-1](rest)

    offsets = disc_offsets(reach, seen.bank)
    nodes = fit_nodes(seen, bunch.jets, rest, rigid, slack, offsets)
    to_rest = Similarity(1, complex(*(rest - bunch.rest)[0]))
    looks = node_looks(np.abs(seen.jets(nodes.expected, 1)), seen.bank.orientations)
    score = _score(nodes, bunch) + _LOOKS_WEIGHT * float((weights * looks).sum())
    return _Placement(from_window.after(fits[-1]).after(to_rest), score)


def _elastic_round(
    bunch: _Bunch,
    picture: _core.Frame,
    to_picture: Similarity,
    edges: Indices | None,
    stiffness: float,
    threads: int,
) -> MatchedGraph:
    seen, points, from_window = _upright(bunch, picture, to_picture, threads)
    springs, bank = Springs(points, edges, stiffness), seen.bank
    around = disc_offsets(bank.reach, bank)
    for offsets in (around, around, NO_OFFSETS):
        nodes = fit_nodes(
            seen, bunch.jets, points, springs.expected, springs.slack, offsets, threads
        )
        points = springs.settled(nodes.found.points, nodes.found.agreement)
    found, (zoom, roll) = from_window(points), cmath.polar(to_picture.turn)
    jets = _unturned_jets(picture, found, zoom, bunch, threads)
    inside = ((found >= -0.5) & (found <= np.array(picture.shape[::-1]) - 0.5)).all(1)
    confidence = (nodes.agreement * inside).astype(np.float32)
    return MatchedGraph(
        found,
        jets,
        picture.shape,
        bank,
        1 / zoom,
        bunch.first.spacing,
        edges=edges,
        valid=confidence >= AGREEMENT,
        confidence=confidence,
        similarity=_score(nodes, bunch),
        size=zoom * bunch.scale,
        roll=math.degrees(roll),
        experts=nodes.experts,
        upright_jets=seen.jets(points, threads),
    )


def _unturned_jets(
    picture: _core.Frame, points: Float64, zoom: float, bunch: _Bunch, threads: int
) -> Jets:
    seen, places, _ = _upright(
        bunch._replace(rest=points / zoom), picture, Similarity(zoom, 0), threads
    )
    return seen.jets(places, threads)
