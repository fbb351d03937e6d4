"""Arrays as people really pass them."""

import numpy as np
import pytest
from pictures import points_in, texture

import jetview as jv

LEVELS = (255 * texture((40, 52))).astype(np.uint8)
POINTS = points_in(LEVELS.shape, 9)


@pytest.fixture(params=["native", "numpy"])
def bank(request):
    return jv.GaborBank(backend=request.param)


def test_pixel_types_give_the_same_jets(bank):
    expected = bank.transform(LEVELS)
    for image in (LEVELS.astype(np.uint16) * 257, LEVELS / 255, (LEVELS / 255).astype(np.float32)):
        np.testing.assert_allclose(bank.transform(image), expected, atol=2e-7)
        np.testing.assert_allclose(bank.jets(image, POINTS), bank.jets(LEVELS, POINTS), atol=2e-7)


def test_memory_layouts_give_equal_results(bank, tmp_path):
    image = (LEVELS / 255).astype(np.float32)
    np.save(tmp_path / "image.npy", image)
    forms = [
        np.repeat(image, 2, 1)[:, ::2],
        image[::-1].copy()[::-1],
        np.asfortranarray(image),
        image.astype(">f4"),
        np.load(tmp_path / "image.npy", mmap_mode="r"),
        np.frombuffer(b"x" + image.tobytes(), np.float32, offset=1).reshape(image.shape),
    ]
    for form in forms:
        np.testing.assert_array_equal(bank.transform(form), bank.transform(image))
        np.testing.assert_array_equal(bank.jets(form, POINTS), bank.jets(image, POINTS))


def test_batches_magnitudes_and_out(bank):
    batch = np.stack([LEVELS, LEVELS[::-1], 255 - LEVELS, LEVELS // 2]).reshape(2, 2, 40, 52)
    out = np.empty((2, 2, 40, 52, 32), np.complex64)
    assert bank.transform(batch, out=out) is out
    np.testing.assert_array_equal(out[0, 1], bank.transform(LEVELS[::-1]))
    np.testing.assert_allclose(bank.transform(batch, magnitude=True), np.abs(out), atol=1e-7)
    own = POINTS + np.arange(4).reshape(2, 2, 1, 1) / 10
    np.testing.assert_array_equal(bank.jets(batch, own)[1, 0], bank.jets(255 - LEVELS, own[1, 0]))
    np.testing.assert_array_equal(bank.jets(batch, POINTS)[0, 0], bank.jets(LEVELS, POINTS))


def test_unsuitable_out_raises(bank):
    read_only = np.empty((40, 52, 32), np.complex64)
    read_only.flags.writeable = False
    for out in (
        np.empty((40, 52, 32), complex),
        np.empty((40, 51, 32), np.complex64),
        np.empty((40, 52, 32), np.complex64, "F"),
        read_only,
        [],
    ):
        with pytest.raises((TypeError, ValueError), match="out must"):
            bank.transform(LEVELS, out=out)


def test_points_in_any_form(bank):
    expected = bank.jets(LEVELS, np.array([[3.0, 4], [10, 2]]))
    np.testing.assert_array_equal(bank.jets(LEVELS, [(3, 4), (10, 2)]), expected)
    np.testing.assert_array_equal(
        bank.jets(LEVELS, np.array([[10, 2], [3, 4]], np.uint8))[::-1], expected
    )
    assert bank.jets(LEVELS, []).shape == bank.responses(LEVELS).jets([]).shape == (0, 32)
    assert bank.displacement(expected[:0], expected[:0]).shape == (0, 2)
    assert np.abs(bank.jets([[0.5]], [[0, 0]])).max() < 1e-7
    assert bank.transform([[0.5]]).shape == (1, 1, 32)


def test_responses_outlive_changes_to_the_image(bank):
    image = LEVELS.copy()
    responses, outside = bank.responses(image), [[-9, 3]]
    image[:] = 0
    np.testing.assert_allclose(responses.jets(outside), bank.jets(LEVELS, outside), atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda b: b.transform(np.zeros((9, 9, 3))), "colour"),
        (lambda b: b.transform(np.zeros(9)), "shape"),
        (lambda b: b.transform(np.zeros((0, 9))), "empty"),
        (lambda b: b.transform(np.zeros((9, 9), complex)), "complex128"),
        (lambda b: b.transform(np.where(LEVELS > 250, np.nan, 0)), "NaN"),
        (lambda b: b.jets(np.pad([[np.inf]], (0, 400)), [[300, 300]]), "infinity"),
        (lambda b: b.transform(np.broadcast_to(np.uint8(0), (20000, 20000))), "megapixels"),
        (lambda b: b.transform(LEVELS, mode="edge"), "mode"),
        (lambda b: b.transform(LEVELS, threads=0), "threads"),
        (lambda b: b.jets(LEVELS, [[1, np.nan]]), "points"),
        (lambda b: b.jets(LEVELS, [1, 2, 3]), "points"),
        (lambda b: b.displacement(np.zeros((2, 32)), np.zeros((3, 32))), "matching rows"),
        (lambda b: b.similarity(np.zeros((2, 31)), np.zeros((2, 31))), "32"),
        (lambda b: b.reconstruct([[1, 2]], np.zeros((2, 32)), (9, 9)), "same rows"),
        (lambda b: b.reconstruct([[1, 2]], np.zeros((1, 32)), (9, 9), radius=-1), "radius"),
    ],
)
def test_bad_input_is_named(bank, call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(bank)


@pytest.mark.parametrize(
    "options",
    [
        {"scales": 0},
        {"orientations": 2.5},
        {"ratio": 2},
        {"k_max": 4},
        {"sigma": 0},
        {"tolerance": 0.1},
        {"backend": "gpu"},
        {"scales": 40},
    ],
)
def test_bad_banks_are_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        jv.GaborBank(**options)


@pytest.mark.parametrize("dtype", [np.int8, np.int16, ">i4", np.int64, np.uint32])
def test_integers_without_a_white_level_count_as_they_are(bank, dtype):
    image = (LEVELS.astype(int) - (0 if dtype == np.uint32 else 128)).astype(dtype)
    np.testing.assert_array_equal(bank.transform(image), bank.transform(image.astype(np.float32)))


def test_opencv_points_give_a_row_each(bank):
    points = np.float32([[[3, 4]], [[5.5, 6]], [[7, 8]]])
    np.testing.assert_array_equal(bank.jets(LEVELS, points), bank.jets(LEVELS, points[:, 0]))
