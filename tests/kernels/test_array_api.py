"""Arrays of other libraries. array-api-strict stands in for a GPU: it allows only the standard."""

import numpy as np
import pytest
import reference
from pictures import points_in, texture

import jetview as jv
from jetview.kernels import foreign

xp = pytest.importorskip("array_api_strict")
IMAGES = np.stack([texture((33, 46), seed) for seed in (0, 1)]).astype(np.float32)


@pytest.fixture
def as_gpu(monkeypatch):
    monkeypatch.setattr(foreign, "on_cpu", lambda array: False)
    return lambda array: xp.asarray(array, device=xp.Device("device1"))


def fetched(array):
    return np.from_dlpack(array.to_device(xp.Device("CPU_DEVICE")))


@pytest.mark.parametrize("mode", ["reflect", "constant", "wrap"])
@pytest.mark.parametrize("sigma", [np.pi, 2 * np.pi])
@pytest.mark.parametrize("count", [0, 5, 1500])
def test_device_arrays_stay_on_their_device(as_gpu, mode, sigma, count):
    bank, points, images = jv.GaborBank(sigma=sigma), points_in((33, 46), count), as_gpu(IMAGES)
    dense, jets = bank.transform(images, mode), bank.jets(images, as_gpu(points), mode)
    assert dense.device == jets.device == images.device and jets.dtype == xp.complex64
    assert reference.error(fetched(dense), bank.transform(IMAGES, mode)) < 1e-4
    assert jets.shape == (2, count, 32)
    assert not count or reference.error(fetched(jets), bank.jets(IMAGES, points, mode)) < 1e-4


def test_device_bytes_magnitudes_and_errors(as_gpu):
    bank, levels = jv.GaborBank(), (255 * IMAGES[0]).astype(np.uint8)
    magnitudes = fetched(bank.transform(as_gpu(levels), magnitude=True))
    assert reference.error(magnitudes, np.abs(bank.transform(levels))) < 1e-4
    with pytest.raises(ValueError, match="NaN"):
        bank.transform(as_gpu(IMAGES * np.nan))
    with pytest.raises(ValueError, match="colour"):
        bank.jets(as_gpu(IMAGES[..., :3]), [[1, 1]])


def test_cpu_arrays_use_the_native_kernels_and_come_back_as_their_kind():
    bank, out = jv.GaborBank(), xp.empty((2, 33, 46, 32), dtype=xp.complex64)
    assert bank.transform(xp.asarray(IMAGES), out=out) is out
    np.testing.assert_array_equal(np.from_dlpack(out), bank.transform(IMAGES))
    jets = bank.jets(xp.asarray(IMAGES), xp.asarray([[3.5, 4.0]]))
    assert type(jets) is type(out)
    np.testing.assert_array_equal(np.from_dlpack(jets), bank.jets(IMAGES, [[3.5, 4]]))


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    bank = jv.GaborBank()
    for device in ["cpu"] + ["cuda"] * torch.cuda.is_available():
        images = torch.from_numpy(IMAGES).to(device)
        dense, jets = bank.transform(images), bank.jets(images, [[3.5, 4]])
        assert dense.device == jets.device == images.device
        assert reference.error(dense.cpu().numpy(), bank.transform(IMAGES)) < 1e-4
        assert reference.error(jets.cpu().numpy(), bank.jets(IMAGES, [[3.5, 4]])) < 1e-4
        with pytest.raises(ValueError, match="detach"):
            bank.transform(images.clone().requires_grad_())


@pytest.mark.parametrize("on_gpu", [False, True])
def test_every_method_answers_in_kind(monkeypatch, on_gpu):
    if on_gpu:
        monkeypatch.setattr(foreign, "on_gpu", foreign.is_foreign)
    bank, points = jv.GaborBank.from_skimage([0.1, 0.2], theta=[[0], [1]]), points_in((33, 46), 5)
    jets = bank.jets(IMAGES, points)
    calls = [
        lambda to: bank.transform(to(IMAGES), ("mirror", "nearest"), real=True),
        lambda to: bank.jets(to(IMAGES), to(points)),
        lambda to: bank.responses(to(IMAGES[0])).jets(points),
        lambda to: bank.features(to(IMAGES), to(IMAGES > 0.5), 20).variance,
        lambda to: bank.features(to(IMAGES[0]), maxima=True).maxima,
        lambda to: bank.displacement(to(jets[0]), jets[1], return_confidence=True)[1],
        lambda to: bank.similarity(jets[0], b=to(jets[1]), kind="phase_diff"),
        lambda to: bank.reconstruct(to(points), to(jets[0]), (33, 46)),
        lambda to: jv.relative_error(to(IMAGES), to(IMAGES[::-1].copy())),
        lambda to: jv.to_grey(to(IMAGES[0])),
        lambda to: jv.track([to(IMAGES[0]), to(IMAGES[0])], to(points)).points,
        lambda to: jv.Tracker(to(IMAGES[0]), points).update(to(IMAGES[0]), to(points)).confidence,
    ]
    for call in calls:
        result = call(xp.asarray)
        assert type(result) is type(xp.asarray(0))
        np.testing.assert_allclose(np.from_dlpack(result), call(np.asarray), atol=1e-5)
