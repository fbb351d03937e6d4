"""Batches on a CUDA GPU, beside plain torch.fft and the CPU path. Prints one JSON object per work."""

import json
import time

import fft_peers
import numpy as np
import torch

import jetview as jv

BANK = jv.GaborBank()


def timed(call):
    times = []
    for _ in range(7):
        started = time.perf_counter()
        result = call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return result, round(1e3 * float(np.median(times[2:])), 2)


def compare(work, calls):
    row, truth = {"work": work}, None
    for who, call in calls.items():
        result, milliseconds = timed(call)
        first = torch.from_dlpack(result[0]).cpu()
        truth = first if truth is None else truth
        row[who] = {
            "ms": milliseconds,
            "difference": float(f"{(first - truth).norm() / truth.norm():.1e}"),
        }
    print(json.dumps(row), flush=True)


def batch(count, side):
    import cupy

    images = torch.rand(count, side, side)
    on_gpu, out = (
        images.cuda(),
        torch.empty(count, side, side, BANK.channels, dtype=torch.complex64),
    )
    filters = torch.from_numpy(np.array(list(fft_peers.filters(BANK, (side, side))))).cuda()
    in_cupy, points = (
        cupy.from_dlpack(on_gpu),
        np.random.default_rng(0).uniform(0, side - 1, (150, 2)),
    )
    dense = {
        "CPU": lambda: BANK.transform(images, "wrap", out),
        "PyTorch": lambda: BANK.transform(on_gpu, "wrap"),
        "CuPy": lambda: BANK.transform(in_cupy, "wrap"),
        "torch.fft": lambda: torch.fft.ifft2(
            torch.fft.fft2(on_gpu)[:, None] * filters, norm="forward"
        ).permute(0, 2, 3, 1),
    }
    compare(f"transform, {count} x {side} x {side}", dense)
    kinds = {"CPU": images, "PyTorch": on_gpu, "CuPy": in_cupy}
    compare(
        f"150 jets, {count} x {side} x {side}",
        {who: lambda own=own: BANK.jets(own, points) for who, own in kinds.items()},
    )


if __name__ == "__main__":
    print(json.dumps(jv.system_info() | {"gpu": torch.cuda.get_device_name()}))
    batch(256, 128)
    batch(16, 1024)
