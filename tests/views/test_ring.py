"""Cameras fitted to plain rings, against the toy's true ones."""

from dataclasses import replace

import numpy as np
import pytest

import jetview as jv

TOY = jv.Toy(5)


def pictures(cameras, size=128):
    return [TOY.render(camera, (size, size)) for camera in cameras]


@pytest.mark.parametrize(
    ("count", "tilt", "roll", "sense"),
    [(72, 20, 0, 1), (36, 35, 6, -1), (24, 0, -4, -1), (48, 15, 90, 1)],
)
def test_elevation_axis_and_direction(count, tilt, roll, sense):
    pan = sense * np.arange(count) * 360 / count
    truth = TOY.camera(pan, tilt, roll=roll)
    truth = replace(truth, principal=truth.principal + np.array([4, 0]))
    views = jv.load_views(pictures(truth))
    np.testing.assert_allclose(views.pan, pan % 360, atol=1e-9)
    assert views.tilt[0] == pytest.approx(tilt, abs=2) and views.cameras.roll[0] == pytest.approx(
        roll, abs=1
    )
    assert (
        np.abs(
            (views.cameras.centre - truth.centre)
            @ [np.cos(np.radians(roll)), -np.sin(np.radians(roll))]
        ).max()
        < 0.7
    )


def test_shift_and_scale_of_each_frame():
    random, truth = np.random.default_rng(0), TOY.camera(np.arange(72) * 5, 25)
    zoom, shifts = np.exp(0.06 * np.sin(np.arange(72) * np.pi / 18)), random.normal(0, 1, (72, 2))
    truth = replace(
        truth, principal=truth.principal + shifts, scale=0.9 * truth.scale * zoom[:, None]
    )
    fitted = jv.load_views(pictures(truth)).cameras
    assert np.std(fitted.scale[:, 0] / zoom) < 0.012
    assert np.std(np.diff(fitted.centre - truth.centre, axis=0)) < 0.15


def test_stated_pans_are_kept_when_the_object_turns_against_them():
    tilt, pan = np.mgrid[10:31:10, :360:10].reshape(2, -1)
    views = jv.load_views(pictures(TOY.camera(-pan, tilt)), pan=pan, tilt=tilt)
    np.testing.assert_array_equal(views.pan, pan)
    np.testing.assert_allclose(views.cameras.pan, -pan % 360, atol=1e-6)
    report = jv.evaluate(views)
    assert report.mean < 0.8 * min(report.controls.values())
