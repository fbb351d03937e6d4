"""No call into the extension may corrupt memory. CI runs these under the sanitizers."""

from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from PIL import Image
from scipy.ndimage import correlate1d, sobel

import jetview as jv
from jetview import _core
from jetview.geometry.screen import screen_of
from jetview.kernels.design import design_plan
from jetview.pictures.filters import blur, fill_in

BANK = jv.GaborBank(scales=2, orientations=3, sigma=3)
PLAN = design_plan(BANK.wavelets, 1e-3)
SEEDS = st.integers(0, 2**32)
COORDINATES = st.one_of(st.floats(-30, 60), st.floats())


def points(*lead):
    return npst.arrays(np.float64, (*lead, 2), elements=COORDINATES)


def noise(seed, shape, dtype):
    """Any bit pattern, NaN included."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(seed).bytes(size), dtype).reshape(shape).copy()


@pytest.fixture(scope="module", autouse=True, params=_core.supported_isas())
def every_isa(request):
    before = _core.isa()
    _core.select_isa(request.param)
    yield
    _core.select_isa(before)


@given(
    SEEDS,
    st.integers(1, 40),
    st.integers(1, 40),
    st.tuples(st.integers(0, 4), st.integers(0, 4)),
    points(1, 19),
    st.sampled_from("BHfd"),
)
def test_jets_anywhere(seed, height, width, border, where, dtype):
    image = (noise(seed, (1, height, width), np.uint8)).astype(dtype)
    for ready in (None, _core.respond(PLAN, image, border, 1)[0]):
        if (np.abs(where) < 1e9).all():
            assert np.isfinite(_core.jets(PLAN, image, border, where, ready, 2)).all()
        else:
            with pytest.raises(ValueError, match="finite"):
                _core.jets(PLAN, image, border, where, ready, 2)


@given(
    st.tuples(*[st.integers(1, 50)] * 4),
    st.tuples(*[st.floats(-70, 70)] * 2),
    st.floats(0.04, 5),
    st.booleans(),
)
def test_any_cut_equals_pillows(sides, corner, zoom, continued):
    plane, shape = np.random.default_rng(0).random(sides[:2], np.float32), sides[2:]
    margin = 75 + int((max(shape) + 2) / zoom)
    padded = Image.fromarray(np.pad(plane, margin, "edge" if continued else "constant"))
    x, y = np.float32(np.add(corner, margin)).tolist()  # Pillow's box is in single precision
    box = (x, y, x + shape[1] / zoom, y + shape[0] / zoom)
    ours = _core.cut(plane[None], (x - margin, y - margin), zoom, shape, continued)[0]
    np.testing.assert_allclose(ours, padded.resize(shape[::-1], Image.BICUBIC, box), atol=3e-4)


@given(SEEDS, st.integers(1, 20), st.integers(1, 20), st.integers(1, 4), st.integers(0, 2))
def test_pooled_edges_match_their_definition(seed, height, width, cell, rim):
    planes = np.random.default_rng(seed).random((2, height, width), np.float32)
    dx, dy = (np.array([sobel(own, axis, mode="nearest") / 8 for own in planes]) for axis in (1, 0))
    doubled = ((dx + 1j * dy) ** 2).sum(0)
    doubled[:, [0, -1]] = 0
    fits = (doubled / (abs(doubled) + 0.01))[..., None] * np.exp(-2j * np.pi * np.arange(16) / 16)
    pooled = _core.pool_edges(planes, cell, rim, 0.1)
    assert pooled.shape == (height // cell, width // cell, 16)
    for y, x in np.ndindex(pooled.shape[:2]):
        rows, columns = (slice(max(i * cell - rim, 0), (i + 1) * cell + rim) for i in (y, x))
        expected = fits[rows, columns].real.max((0, 1), initial=0) ** 2
        np.testing.assert_allclose(pooled[y, x], expected, atol=1e-4)


@given(SEEDS, st.sampled_from([32, 64]), st.integers(-9, 20), st.integers(-9, 20))
def test_the_best_view_is_the_best_sum(seed, angles, x, y):
    random = np.random.default_rng(seed)
    edges, shades, levels = (
        random.integers(0, 200, s, np.uint8) for s in ((9, 11, 16), (9, 11, 2), (5, 3))
    )
    colours = random.integers(0, 5, (9, 11), np.uint16)
    channel, ring, angle = (random.integers(0, n, (7, 10, 1)) for n in (13, 4, angles))
    by_view, by_roll = (random.integers(0, 50, n, np.int16) for n in (7, angles))
    turned = (angle + np.arange(angles)) % angles
    place = (ring + 1) * np.exp(2j * np.pi * turned / angles)
    at = (
        np.rint(place.imag + y).astype(int).clip(0, 8),
        np.rint(place.real + x).astype(int).clip(0, 10),
    )
    picked = np.where(channel < 8, (32 * turned // angles + 2 * channel) % 16, channel + 8)
    sums = np.dstack([edges, shades, levels[colours]]).astype(int)[*at, picked].sum(1)
    sums += by_view[:, None] + by_roll
    offsets = ((channel * 4 + ring) * 2 * angles + angle)[..., 0].astype(np.uint16)
    search = partial(_core.best_views, edges, shades, colours, levels, np.array([[x, y]]))
    ((score, view, roll),) = search(offsets, by_view, by_roll, 4)
    assert score == sums[view, roll] == sums.max()
    with pytest.raises(ValueError, match="beyond"):
        search(offsets + 13 * 4 * 2 * angles, by_view, by_roll, 4)


@given(SEEDS, st.integers(1, 30), points(21))
def test_matching_anything_anywhere(seed, side, guesses):
    views = _core.respond(PLAN, noise(seed, (2, side, 17), np.uint8), (1, 1), 1)
    index, targets = np.arange(21, dtype=np.int32) % 2, noise(seed, (21, 6), np.complex64)
    assert _core.match(PLAN, views, index, guesses, targets, 3, 1e-3, 1)[1].shape == (21, 6)
    assert _core.displacement(PLAN, targets, targets[::-1].copy(), 1e-5, 1)[0].shape == (21, 2)


@given(SEEDS, points(2, 23), st.integers(1, 40), st.integers(1, 40), st.floats(0.5, 20))
def test_reconstructing_anywhere(seed, where, height, width, radius):
    side = 2 * int(radius + 0.5) + 1
    guarded = np.full((4, height, width), 3, np.float32)
    plan = PLAN if seed % 2 else _core.Plan(BANK.wave_vectors.tolist())
    _core.Reconstructor(plan, np.ones((12, side, side)), radius).run(
        where, noise(seed, (2, 23, 6), np.complex64), guarded[1:3], 2
    )
    assert (guarded[[0, 3]] == 3).all()


@given(
    SEEDS,
    st.integers(1, 50),
    st.integers(1, 50),
    st.integers(1, 4),
    st.integers(1, 9),
    st.sampled_from("BHf"),
    st.integers(0, 255),
)
def test_segmenting_anything(seed, height, width, channels, factor, dtype, backdrop):
    picture = noise(seed, (height, width, channels), dtype)
    picture[: height // 3] = picture[:, -width // 3 :] = backdrop
    layers = _core.unpack(picture, factor)
    assert layers.shape[1:] == (-(-height // factor), -(-width // factor))
    plate = noise(seed, layers[1:].shape, np.float32) if seed % 3 == 0 else None
    assert 0 <= _core.segment(layers, plate) <= 1


@settings(max_examples=25)
@given(
    st.integers(1, 40),
    st.integers(3, 7),
    st.integers(1, 30),
    st.integers(1, 30),
    st.integers(1, 17),
    st.integers(1, 40),
)
def test_any_design(half_stride, taps, reach, radius, orientations, side):
    design = _core.ScaleDesign(
        1.0,
        3.0,
        half_stride,
        radius,
        [0.1] * 2 * reach,
        [0.1] * 8 * taps,
        [0.1] * (side % 2 * reach),
    )
    plan, image = (
        _core.Plan([design], orientations, 0.01, True),
        noise(0, (1, side, 41 - side), np.uint8),
    )
    out = np.full((*image.shape, orientations), np.nan, np.complex64)
    _core.Synthesiser(plan).transform(image, (side % 5, taps % 5), 0, out, 1)
    corners = np.array([[[-1.0, -1], [41 - side, side], [-5, 3]]])
    assert np.isfinite(out).all()
    assert np.isfinite(
        _core.jets(plan, image, (0, 0), corners, _core.respond(plan, image, (0, 0), 1)[0], 1)
    ).all()


@given(
    SEEDS, *[st.integers(1, 70)] * 2, *[st.integers(0, 20)] * 2, st.integers(1, 19), points(1, 3)
)
def test_any_filters(seed, height, width, x, y, channels, where):
    image, borders, part = noise(seed, (1, height, width), np.uint8), (seed % 5, x % 5), 1 + y % 2
    tile = _core.best_tile((height, width), (y, x), channels)
    source = _core.Convolver(
        np.ones((channels, 2 * y + 1, 2 * x + 1), complex), tile, True, part == 2
    )
    out = np.full((*image.shape, channels), np.nan, np.float32)
    source.transform(image, borders, part, out, 2)
    assert np.isfinite(out).all()
    weights, groups = noise(seed, image.shape, np.float32), [j // 2 for j in range(channels)]
    source.features(image, borders, part, weights, (x + 1, y + 1), groups, [0] * channels, 2)
    sums = _core.WaveletList([(-1, 0, -1, 0.1, 0.2, 1, 0)] * 2, [(x, y), (y, x)], bool(seed % 2))
    with suppress(ValueError):
        assert np.isfinite(sums.jets(image, borders, where, False, 2)).all()


@settings(max_examples=150)
@given(st.data())
def test_wrong_shapes_and_types_are_refused_or_harmless(data):
    def array():
        shape = data.draw(st.lists(st.sampled_from([0, 1, 2, 3, 4, 6, 7, 12]), max_size=4))
        return np.ones(shape, data.draw(st.sampled_from(["u1", "i4", "f4", "f8", "c8", ">f4"])))[
            ..., None
        ][..., 0]

    number, ready = (
        data.draw(st.integers(-2, 3)),
        _core.respond(PLAN, np.ones((1, 5, 5)), (0, 0), 1),
    )
    source = _core.Synthesiser(PLAN)
    calls = [
        lambda: source.transform(array(), (0, number), number, array(), number),
        lambda: source.features(
            array(), (0, 0), number, array(), (number, 2), [number] * 6, [0] * 6, 1
        ),
        lambda: _core.Convolver(array(), (32, 16 * number), True, False),
        lambda: _core.respond(_core.Plan([(1, 0)]), array(), (0, 0), 1),
        lambda: _core.respond(PLAN, array(), (number, 0), number),
        lambda: _core.jets(PLAN, array(), (0, number), array(), ready[0], number),
        lambda: _core.displacement(PLAN, array(), array(), 1e-5, number),
        lambda: _core.match(PLAN, ready, array(), array(), array(), number, 1.0, number),
        lambda: _core.Reconstructor(PLAN, array(), number).run(array(), array(), array(), 1),
        lambda: _core.unpack(array(), number),
        lambda: _core.segment(array(), array()),
        lambda: _core.grey(array(), array()),
        lambda: _core.draw_toy(array(), array(), array(), array()),
    ]
    with suppress(TypeError, ValueError):
        data.draw(st.sampled_from(calls))()
    assert np.abs(BANK.transform(np.ones((5, 5)))).max() == 0


def test_mismatched_handles_are_refused():
    other, image = design_plan(jv.GaborBank().wavelets, 1e-3), np.ones((1, 5, 5))
    foreign, own = _core.respond(other, image, (0, 0), 1), _core.respond(PLAN, image, (0, 0), 1)
    one = (np.zeros((1, 2)), np.zeros((1, 6), np.complex64), 1, 1.0, 1)
    for views, index in (
        (foreign, 0),
        ([None], 0),
        (own, 1),
        (own, -1),
        (own + _core.respond(PLAN, image[:, 1:], (0, 0), 1), 0),
    ):
        with pytest.raises(ValueError, match=r"responses|range"):
            _core.match(PLAN, views, np.array([index], np.int32), *one)
    with pytest.raises(TypeError):
        _core.respond(None, image, (0, 0), 1)


def lens(seed, wild):
    """A camera that sees the unit cube, or any bit pattern."""
    if wild:
        return noise(seed, (3, 4, 4), np.float32)
    return screen_of(jv.Camera.from_angles(seed % 360, seed % 83, (3, 3)).resampled(7))


@given(SEEDS, st.booleans(), st.integers(2, 12), st.integers(2, 25), st.integers(1, 3))
def test_carving_and_hollowing_anything(seed, wild, side, width, votes):
    random, placement = np.random.default_rng(seed), [-1, -1, -1, 2 / side]

    def values(*shape):
        return (
            noise(seed, shape, np.float32)
            if seed % 3 == 0
            else random.normal(0, 1, shape).astype(np.float32)
        )

    maps = [
        (lens(seed + i, wild), _core.outline_distance(values(21, width), 0.1)) for i in range(3)
    ]
    volume = np.empty((side, 5, side + 1), np.float32)
    _core.carve(maps, votes, volume, placement, 2)
    depth = values(21, width)
    hollowed = _core.hollow([(maps[0][0], depth)] * 3, maps, 0.3, volume, placement, 2)
    for own in (hollowed, values(side, 6, 7)):
        vertices, faces = _core.surface(own, placement, 0.05 * votes, 20)
        assert faces.max(initial=-1) < len(vertices)


@given(
    SEEDS, st.booleans(), st.integers(1, 90), st.integers(1, 90), st.integers(1, 4), st.floats(1, 8)
)
def test_drawing_anything(seed, wild, height, width, channels, softness):
    random, count = np.random.default_rng(seed), 1 + seed % 10
    vertices = (
        noise(seed, (30, 3), np.float32)
        if seed % 4 == 0
        else random.normal(0, 4, (30, 3)).astype(np.float32)
    )
    textures = [noise(seed, (2 + i, 9 - i % 8, 4), np.uint8) for i in range(count)]
    sources = [(own, lens(seed + i, wild)[0], 1 / count, i > 3) for i, own in enumerate(textures)]
    look = np.array([[1, 1, softness, *random.normal(0, 1, 7), 0.5]], np.float32)
    faces = random.integers(0, 30, (40, 3), np.int32)
    renderer = _core.Renderer(vertices, faces, look)
    guarded, backdrop = (
        np.full((height + 2, width, channels), 7, np.uint8),
        np.ones((3, 2 + seed % 5, 2 + seed % 5), np.float32),
    )
    renderer.picture(
        lens(seed, wild), sources[:8], 1, backdrop if seed % 2 else None, guarded[1:-1], None, 2
    )
    assert (guarded[[0, -1]] == 7).all()
    assert renderer.maps(lens(seed, wild), height, width).shape == (3, height, width)
    assert _core.pulled(
        renderer, [(lens(seed, wild), np.ones((9, 8), np.float32))], 1, 1
    ).shape == (30, 3)


def numbers(seed, wild, *shape):
    if wild:
        return noise(seed, shape, np.float32)
    return np.random.default_rng(seed).normal(0, 3, shape).astype(np.float32)


@given(SEEDS, st.booleans(), st.integers(2, 20), st.integers(2, 40))
def test_matching_anything(seed, wild, height, width):
    own, other = noise(seed, (height, width, 4), np.uint8), noise(seed + 1, (width, 5, 4), np.uint8)
    plane, others = numbers(seed, wild, height, width), [(other, lens(seed, wild)[0], 1, False)] * 2
    depths = _core.match_depths(own, others, -3, 0.2, 32, plane, plane, (40, 5, 200, 30, 1, 3))
    assert ((depths >= -3.2) & (np.isinf(depths) | (depths < 3.2))).all()
    places, correction = numbers(seed, wild, 2, 2, height, width)
    assert _core.correct_flow(own, other, places, 4, 2, correction).shape == (height, width)


@given(
    SEEDS,
    st.booleans(),
    st.integers(1, 90),
    st.integers(1, 90),
    st.integers(1, 4),
    st.integers(0, 7),
)
def test_morphing_anything(seed, wild, height, width, channels, log_pitch):
    pictures = [
        (
            noise(seed, (5 + i, 9, 4), np.uint8),
            numbers(seed + i, wild, 6, 1 + seed % 19, 1 + seed % 23),
            noise(seed, (3, 4, 4), np.float32) if seed % 5 == 0 else np.float32([np.eye(4)] * 3),
            0.5,
        )
        for i in range(1 + seed % 4)
    ]
    surface = noise(seed, (height, width, 4), np.uint8) if seed % 3 else None
    backdrop = np.ones((3, 4, 4), np.float32) if seed % 2 else None
    guarded = np.full((height + 2, width, channels), 7, np.uint8)
    _core.morph(pictures, 1, log_pitch, surface, 0.3, wild, backdrop, backdrop, guarded[1:-1], 2)
    assert (guarded[[0, -1]] == 7).all()


@given(SEEDS, st.integers(1, 9), st.integers(1, 9))
def test_filters_follow_their_definitions(seed, height, width):
    planes = numbers(seed, False, 2, height, width)
    expected = planes.astype(float)
    for axis in (1, 2):
        expected = correlate1d(expected, [0.25, 0.5, 0.25], axis, mode="nearest")
    np.testing.assert_allclose(blur(planes), expected, atol=1e-5)
    known = np.float32(planes[0] >= planes[0].max() - 2)
    filled = fill_in(planes * known, known)
    np.testing.assert_allclose(filled * known, planes * known, atol=1e-5)
    assert filled[0].min() >= planes[0].max() - 2.001
    seen = noise(seed, (height, width, 4), np.uint8) | np.uint8([0, 0, 0, 255])
    np.testing.assert_array_equal(_core.lift_object(seen, 255 - seen[..., :3], 0), seen[..., :3])


@given(SEEDS, st.integers(1, 700))
def test_sliding_graphs(seed, count):
    random = np.random.default_rng(seed)
    maps = random.integers(-128, 128, (3, 40, 30), np.int16)
    terms = random.integers([0, 0, 0, -9], [3, 3, 3, 9], (9, 4), np.int32)
    flat = maps.reshape(3, -1).astype(int)
    sums = sum(w * flat[own, 30 * y + x :][:count] for own, y, x, w in terms[4:].tolist())
    best = _core.best_places(maps, terms, [0, 4, 4, 9], count)[2]
    assert best.tolist() == [sums.max(), sums.argmax()]
    with pytest.raises(ValueError, match="beyond"):
        _core.best_places(maps, np.full((1, 4), 2, np.int32), [0, 1], 1000)


@given(st.integers(1, 4), st.integers(1, 9), st.integers(1, 9), st.floats(width=32))
def test_remap_stays_inside_its_picture(channels, height, width, wild):
    nodes = np.float32([[[wild, 0], [3, wild]], [[-wild, 2], [1, 1]]])
    picture = np.full((height, 3, channels), 255, np.uint8)
    assert (_core.remap(picture, nodes, 4, width) == 255).all()


@given(SEEDS, st.integers(1, 90), st.integers(1, 90), points(30), points(30), st.booleans())
def test_tracking_anything_anywhere(seed, height, width, starts, guesses, wild):
    before, now = (
        _core.Frame(noise(seed + i % 2 * wild, (1, height, width), np.uint8)) for i in (0, 1)
    )
    references, _ = before.references(starts[: 2 + seed % 29])
    count = 2 + seed % 29
    maps = (
        noise(seed, (count, 5), np.float64)
        if seed % 3 == 0
        else np.tile([1, 0.3, 0, 2, 1], (count, 1))
    )
    poses, hints = np.hstack([starts[:count], maps]), np.hstack([starts, guesses])
    references = references.renewed(before, poses, noise(seed, count, np.uint8) % 3)
    found = references.find(
        before, now, poses, guesses[:count], starts[:count], np.inf, hints, wild, 2
    )
    assert found[0].shape == (count, 7)
    assert now.resampled(guesses[:3].T.copy(), (width, height)).shape == (width, height)
    with pytest.raises(IndexError):
        references.chosen(np.array([count]))
