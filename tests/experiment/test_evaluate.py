import json

import numpy as np
import pytest
from PIL import Image

import jetview as jv
from jetview.experiment import sweep

TOY = jv.Toy(1)


@pytest.fixture(scope="module")
def patch():
    """A part of the paper's grid that holds a few whole cells."""
    views = TOY.views()
    return views[(views.pan < 55) & (views.tilt > 10) & (views.tilt < 45)]


def beats_controls(report):
    return report.mean < min(report.controls.values())


def test_the_whole_hemisphere():
    report = jv.evaluate(TOY.views(), threshold=0, controls=False)
    assert (report.entries, report.defined, report.covering_views) == (73500, 1, 36)
    assert report.mean < report.mean_novel < 0.07 and report.controls == {}
    assert report.matrix[0, 0] < 1e-6 and report.matrix.argmax() == 34


def test_entries_equal_the_public_steps(patch):
    report = jv.evaluate(patch, threshold=0)
    entry = report.errors[(report.errors["start"] == 0) & (report.errors["novel"] == 4 * 16 + 6)][0]
    start = jv.grid_graph(patch[0])
    samples = [
        start,
        jv.track_graph(start, patch[1:13])[-1],
        jv.track_graph(start, patch[16:129:16])[-1],
    ]
    truth = jv.grid_graph(patch[70]).reconstruct()
    assert (entry["pan_offset"], entry["tilt_offset"]) == pytest.approx((21.6, 14.4))
    assert entry["E"] == pytest.approx(
        jv.relative_error(truth, jv.interpolate(samples, patch.cameras[70]).reconstruct()), rel=0.05
    )
    assert entry["blank"] == pytest.approx(jv.relative_error(truth, 0 * truth), rel=1e-4)
    assert beats_controls(report)


def test_backends_and_thread_counts_agree(patch):
    few = patch[patch.tilt < 20]
    one, three = (jv.evaluate(few, threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one.errors, three.errors)
    twin = jv.evaluate(few, bank=jv.GaborBank(tolerance=1e-3, backend="numpy"))
    assert twin.entries == pytest.approx(one.entries, rel=0.02) and twin.mean == pytest.approx(
        one.mean, rel=0.01
    )


def test_a_threshold_leaves_entries_undefined(patch):
    loose, strict = (jv.evaluate(patch, threshold=t) for t in (0, 0.9))
    assert strict.defined < 0.8 * loose.defined and strict.mean < loose.mean
    assert strict.covering_views > loose.covering_views


def test_the_papers_equations_beat_the_blank(patch):
    report = jv.evaluate(patch, method="paper")
    assert report.mean < report.controls["blank"]
    assert report.mean != jv.evaluate(patch).mean


def test_roll_perspective_and_a_spiral():
    pan, random = np.arange(0, 720, 7.2), np.random.default_rng(0)
    rotations = jv.Camera.from_angles(
        pan, 10 + pan / 30, (1, 1), random.uniform(-180, 180, 100)
    ).rotation
    cameras = jv.Camera.from_opencv(
        [[420, 0, 110], [0, 420, 90], [0, 0, 1]], rotations, np.tile([3, -4, 300.0], (100, 1))
    )
    report = jv.evaluate(
        jv.load_views([TOY.render(c, (190, 220)) for c in cameras], cameras=cameras)
    )
    assert report.defined > 0.7 and report.mean < 0.8 * min(report.controls.values())


def test_large_pictures_in_wide_steps_score_like_small_ones():
    small, large = (jv.evaluate(TOY.views(24, 1, size)) for size in (128, 700))
    assert large.mean == pytest.approx(small.mean, rel=0.12) and beats_controls(large)
    assert large.defined > 0.7


def test_views_too_far_apart_are_never_scored():
    with pytest.raises(jv.InputError, match="too far apart"):
        jv.evaluate(TOY.views(12, 1))
    pictures = [view.image for view in TOY.views(72, 1)]
    pictures[30] = jv.Toy(2).render(TOY.camera(70, 60), (128, 128), alpha=True)
    report = jv.evaluate(jv.load_views(pictures, pan=np.arange(72) * 5, tilt=0), threshold=0)
    assert report.untrackable >= 10 and 30 not in report.errors["novel"]


def test_the_command(command, patch, tmp_path):
    rows = ["file,pan,tilt"]
    for i, view in enumerate(patch[:48]):
        Image.fromarray(view.image).save(tmp_path / f"{i}.png")
        rows.append(f"{i}.png,{patch.pan[i]},{patch.tilt[i]}")
    (tmp_path / "views.csv").write_text("\n".join(rows))
    result = json.loads(
        command("evaluate", tmp_path, "--json", "--figure", tmp_path / "figure.png").out
    )
    expected = jv.evaluate(patch[:48])
    assert result["mean"] == pytest.approx(expected.mean) and result["entries"] == expected.entries
    assert Image.open(tmp_path / "figure.png").width > 1000
    assert f"{expected.controls['nearest']:.4f}" in command("evaluate", tmp_path).out
    refused = command("evaluate", tmp_path, "--figure", tmp_path / "0.png")
    assert refused.code == 1 and "one of the inputs" in refused.err


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("coil-20", "obj4"),
        ("coil-100", "obj14"),
        ("coil-20-uncropped", None),
        ("middlebury-dino", None),
        ("nerf-chair", None),
    ],
)
def test_real_captures_beat_both_controls(data, folder, name):
    report = jv.evaluate(jv.load_views(data / folder, name))
    assert beats_controls(report) and report.defined >= 0.5


def test_the_views_needed_meet_the_papers_limits():
    views = jv.Toy().views(100, 1)
    plain, covered = (jv.evaluate(views, cover=cover) for cover in (False, True))
    assert not plain.meets_paper and plain.views_needed is None and "miss" in str(plain)
    assert covered.mean == plain.mean and covered.views_needed > plain.covering_views


def test_a_real_ring_threaded(data, command):
    lines = [
        command("evaluate", data / "coil-20", "--object", "obj4", "--threads", n) for n in (4, 1)
    ]
    assert lines[0] == lines[1] and lines[0].code == 0


def test_sectors_change_nothing(monkeypatch):
    views, seen = jv.Toy().views(40, 6, 96), []
    whole = jv.evaluate(views)
    monkeypatch.setattr(sweep, "_HELD_BYTES", 5 << 20)
    in_sectors = jv.evaluate(views, progress=lambda *work: seen.append(work))
    assert seen[-1][0] == seen[-1][1] > 2 * len(views)
    assert in_sectors.entries == pytest.approx(whole.entries, rel=0.01)
    assert in_sectors.mean == pytest.approx(whole.mean, rel=2e-3)
