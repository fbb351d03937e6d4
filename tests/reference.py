"""The float64 definitions, written as the formulas read."""

import numpy as np

PAD_MODES = {"reflect": "symmetric", "mirror": "reflect", "nearest": "edge"}


def extended(image, pad, mode):
    y, x = (PAD_MODES.get(own, own) for own in np.broadcast_to(mode, 2).tolist())
    return np.pad(
        np.pad(np.asarray(image, float), ((pad, pad), (0, 0)), y), ((0, 0), (pad, pad)), x
    )


def wave_vectors(bank):
    angles = [np.pi * m / bank.orientations for m in range(bank.orientations)]
    frequencies = [bank.k_max * bank.ratio**v for v in range(bank.scales)]
    return np.array([(k * np.cos(a), k * np.sin(a)) for k in frequencies for a in angles])


def psi(bank, x, y):
    kx, ky = wave_vectors(bank).T.reshape(2, -1, *[1] * np.ndim(x))
    k2, s2 = kx**2 + ky**2, bank.sigma**2
    wave = np.exp(1j * (kx * x + ky * y)) - bank.dc_free * np.exp(-s2 / 2)
    return k2 / (2 * np.pi * s2) * np.exp(-k2 * (x**2 + y**2) / (2 * s2)) * wave


def support(bank):
    return int(6.5 * bank.sigma / (bank.k_max * bank.ratio ** (bank.scales - 1))) + 1


def jets(bank, image, points, mode):
    r = support(bank)
    pad = r + int(np.abs(points).max(initial=0)) + 2
    padded = extended(image, pad, mode)
    rows = []
    for x, y in np.asarray(points, float):
        v, u = np.mgrid[round(y) - r : round(y) + r + 1, round(x) - r : round(x) + r + 1]
        rows.append((padded[v + pad, u + pad] * psi(bank, x - u, y - v)).sum((1, 2)))
    return np.array(rows)


def transform(bank, image, mode):
    r = support(bank)
    padded = extended(image, r, mode)
    y, x = np.mgrid[-r : r + 1, -r : r + 1]
    spectra = np.fft.fft2(psi(bank, x, y), padded.shape) * np.fft.fft2(padded)
    return np.fft.ifft2(spectra)[:, 2 * r :, 2 * r :].transpose(1, 2, 0)


def reconstruct(bank, points, values, shape, radius):
    def real_wavelets(x, y):
        w = psi(bank, -x, -y)
        return np.stack([w.real, w.imag], 1).reshape(2 * len(w), -1)

    r = support(bank)
    y, x = np.mgrid[-r : r + 1, -r : r + 1]
    full = real_wavelets(x, y)
    pixels = np.floor(points + 0.5)
    moved = values * np.exp(1j * (pixels - points) @ wave_vectors(bank).T)
    coefficients = np.linalg.solve(full @ full.T, moved.view(float).T)
    grid = np.indices(shape)[::-1].reshape(2, -1).T
    distance = np.linalg.norm(grid[:, None] - points, axis=2)
    owner = distance.argmin(1)
    image = (real_wavelets(*(grid - pixels[owner]).T) * coefficients[:, owner]).sum(0)
    return np.where(distance.min(1) <= radius, image, 0).reshape(shape)


def relative_error(a, b, max_shift):
    a, b = np.asarray(a, float), np.asarray(b, float)
    span = max(a.max(), b.max()) - min(a.min(), b.min())
    a, b = np.pad(a, max_shift), np.pad(b, max_shift)
    steps = range(-max_shift, max_shift + 1)
    shifted = [np.roll(b, (dy, dx), (0, 1)) for dy in steps for dx in steps]
    return min(np.abs(a - s)[(a != 0) | (s != 0)].mean() for s in shifted) / span


def error(values, truth):
    return np.linalg.norm(values - truth) / np.linalg.norm(truth)
