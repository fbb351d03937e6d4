"""Folders whose file names are all that is known: numbered, COIL, ALOI and ETH-80."""

from pathlib import Path

import numpy as np
import pytest
from views.captures import angle_error, refusal, ring, save, save_all, shot

import jetview as jv


def names(views):
    return [Path(name).name for name in views.names]


@pytest.mark.parametrize(("pattern", "start"), [("a_{}.jpg", 0), ("IMG{:04}.JPG", 1)])
def test_numbers_give_the_order_and_litter_is_ignored(tmp_path, pattern, start):
    save_all(tmp_path, ring(24), pattern, start)
    for litter in ("Thumbs.db", ".DS_Store", "._" + pattern.format(3), "notes.txt"):
        (tmp_path / litter).write_bytes(b"\0\1")
    views = jv.load_views(tmp_path, tilts=[15])
    assert names(views) == [pattern.format(i + start) for i in range(24)]
    assert angle_error(views.pan, 15 * np.arange(24)) < 1e-6


@pytest.mark.parametrize("sense", [1, -1])
def test_a_large_spin_turns_either_way(tmp_path, sense):
    pans = sense * 15 * np.arange(24)
    views = jv.load_views(save_all(tmp_path, [shot(p, size=600) for p in pans], "{}.jpg"))
    assert angle_error(views.pan, pans) < 1e-6
    assert views.tilt == pytest.approx(15, abs=4)


def test_a_last_picture_that_repeats_the_first_is_dropped(tmp_path):
    assert len(jv.load_views(save_all(tmp_path, [*ring(24), shot(0)]))) == 24


def test_degrees_give_part_of_a_turn(tmp_path):
    save_all(tmp_path, ring(72)[:19])
    views = jv.load_views(tmp_path, tilts=15, degrees=90)
    assert angle_error(views.pan, 5 * np.arange(19)) < 1e-6


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("v_13.png", "number 12 is missing"),
        ("cover.png", "cover.png is not numbered like"),
        ("v_03.jpg", "the same number"),
        ("v_3_mask.png", "v_0.png has no mask"),
    ],
)
def test_what_would_skew_the_pans_is_refused(tmp_path, name, cause):
    save(save_all(tmp_path, ring(12)) / name, shot(5))
    assert cause in refusal(tmp_path)


@pytest.mark.parametrize("pattern", ["v_{}_mask.png", "masks/v_{}.png"])
def test_masks_are_found_and_can_be_ignored(tmp_path, pattern):
    mask = np.tri(64, dtype=bool)
    save_all(save_all(tmp_path, ring(3)), [mask] * 3, pattern)
    np.testing.assert_array_equal(jv.load_views(tmp_path)[1].mask, mask)
    (tmp_path / pattern.format(2)).unlink()
    assert jv.load_views(tmp_path, masks=False)[1].mask[-1, 0] == 0


@pytest.mark.parametrize(
    "pattern", ["s_{row}_{column}.png", "s-{row:03}-{column:03}.png", "{n}.png"]
)
def test_rows_take_their_tilts_in_order(tmp_path, pattern):
    for row, tilt in enumerate([30, 15]):
        for column, picture in enumerate(ring(24, tilt=tilt)):
            save(tmp_path / pattern.format(row=row, column=column, n=24 * row + column), picture)
    views = jv.load_views(tmp_path, tilts=[30, 15])
    assert views.tilt.tolist() == [30] * 24 + [15] * 24
    assert angle_error(views.pan, 15 * np.arange(48)) < 1e-6


def test_rows_must_be_complete_and_have_tilts(tmp_path):
    for row in (1, 2):
        save_all(tmp_path, ring(12), f"s_{row}_{{}}.png")
    assert "give their 2 tilts" in refusal(tmp_path)
    (tmp_path / "s_2_11.png").unlink()
    assert "s_2_10.png has one picture fewer" in refusal(tmp_path, tilts=[0, 15])


def test_a_counter_must_divide_into_its_rows(tmp_path):
    assert "5 equal rows" in refusal(save_all(tmp_path, ring(12)), tilts=[0, 10, 20, 30, 40])


def touch_all(folder, files):
    for name in files:
        save(folder / name, shot(0))
    return folder


@pytest.mark.parametrize("numbers", [(0, 1, 20), (0, 5, 100)])
def test_coil_numbers_are_steps_or_degrees(tmp_path, numbers):
    touch_all(tmp_path, [f"obj{n}__{k}.png" for n in (1, 12) for k in numbers])
    assert "obj1, obj12" in refusal(tmp_path)
    assert "no object 3" in refusal(tmp_path, object=3)
    views = jv.load_views(tmp_path, object=1)
    assert views.pan.tolist() == [0, 5, 100]
    assert all(name.startswith("obj1__") for name in names(views))


def test_an_ambiguous_coil_subset_is_refused(tmp_path):
    assert "degrees or 5" in refusal(touch_all(tmp_path, [f"obj1__{k}.png" for k in (0, 5, 10)]))


def test_aloi_lighting_and_stereo_are_left_out(tmp_path):
    touch_all(tmp_path, [f"7_{end}.png" for end in ("r0", "r5", "r10", "r", "l", "l1c2", "i110")])
    assert jv.load_views(tmp_path).pan.tolist() == [0, 5, 10]


def test_eth_angles_run_from_the_pole_and_maps_are_masks(tmp_path):
    stems, mask = ["cow1-000-000", "cow1-068-090", "cow1-090-022"], np.tri(64, dtype=bool)
    for stem in stems:
        save(tmp_path / f"{stem}.png", shot(0))
        save(tmp_path / "maps" / f"{stem}-map.png", mask)
    views = jv.load_views(tmp_path)
    assert (views.pan.tolist(), views.tilt.tolist()) == ([0, 90, 22], [90, 22, 0])
    np.testing.assert_array_equal(views[1].mask, mask)
