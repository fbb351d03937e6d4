"""jetview bench"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import jetview as jv
from jetview.cli import options as shared

_LEAST_CALLS = 2
_SECONDS = 0.4  # for each operation and backend, beyond one call to warm up


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=int, default=1, help="of the native backend (default: 1, like NumPy)"
    )
    shared.add_json(parser)


def _operations(threads: int) -> dict[str, Callable[["jv.GaborBank"], Any]]:
    toy, random, native = jv.Toy(), np.random.default_rng(0), jv.GaborBank()
    small, large = (jv.to_grey(toy.render(toy.camera(30, 20, n), (n, n))) for n in (128, 768))
    few, many = random.uniform(40, 88, (150, 2)), random.uniform(0, 767, (5000, 2))
    jets, moved = (native.jets(small, np.tile(few, (20, 1)) + shift) for shift in (0, 0.7))
    graphs = [jv.grid_graph(view) for view in toy.views(50, 1)[:2]]
    sketches = [graph.reconstruct() for graph in graphs]
    every = toy.views()
    part = every[(every.pan < 60) & (every.tilt < 30)]
    # Drawn beforehand, so that the job does only its own work.
    patch = jv.ViewSet.from_arrays([part[i].image for i in range(len(part))], part.pan, part.tilt)
    ring = patch[patch.tilt == 0]
    return {
        "transform, 128 x 128": lambda bank: bank.transform(small, threads=threads),
        "transform, 768 x 768": lambda bank: bank.transform(large, threads=threads),
        "150 jets, 128 x 128": lambda bank: bank.jets(small, few, threads=threads),
        "5000 jets, 768 x 768": lambda bank: bank.jets(large, many, threads=threads),
        "3000 displacements": lambda bank: bank.displacement(jets, moved, threads),
        "track a graph, 10 views": lambda bank: (
            jv.track_graph(replace(graphs[0], bank=bank), ring[1:11], threads=threads)[-1].points
        ),
        "reconstruct a graph": lambda bank: bank.reconstruct(
            graphs[0].points, graphs[0].jets, (128, 128)
        ),
        "error E": lambda bank: jv.relative_error(sketches[0], sketches[1], bank=bank),
        f"the experiment, {len(patch)} views": lambda bank: (
            jv.evaluate(patch, threshold=0, controls=False, threads=threads, bank=bank).mean
        ),
    }


def _timed(call: Callable[[], Any]) -> tuple[Any, float]:
    """The result, and the least milliseconds of several calls.

    Other programs only ever add time. A call's CPU time bounds what it would take on an idle machine.
    """
    result, times, started = call(), list[float](), time.process_time()
    while len(times) < _LEAST_CALLS or time.process_time() - started < _SECONDS:
        clock, cpu = time.perf_counter(), time.process_time()
        call()
        times.append(min(time.perf_counter() - clock, time.process_time() - cpu))
    return result, 1e3 * min(times)


def run(options: argparse.Namespace) -> None:
    rows: list[dict[str, Any]] = []
    system, operations = (
        jv.system_info() | {"threads": options.threads},
        _operations(options.threads),
    )
    with shared.progress_bar("timing") as progress:
        for number, (name, operation) in enumerate(operations.items(), 1):
            (ours, native), (twin, numpy) = (
                _timed(partial(operation, jv.GaborBank(backend=b))) for b in ("native", "numpy")
            )
            difference = float(np.linalg.norm(ours - twin) / np.linalg.norm(twin))
            rows.append(
                {
                    "operation": name,
                    "native_ms": native,
                    "numpy_ms": numpy,
                    "difference": difference,
                }
            )
            if progress:
                progress(number, len(operations))
    lines = [
        f"{system['cpu']}, {system['isa']}, threads: {options.threads}",
        f"{'':30}{'native ms':>10}{'NumPy ms':>10}{'ratio':>8}{'difference':>12}",
    ]
    layout = "{operation:30}{native_ms:10.3f}{numpy_ms:10.3f}{ratio:7.1f}x{difference:12.1e}"
    lines += [layout.format(**row, ratio=row["numpy_ms"] / row["native_ms"]) for row in rows]
    shared.emit(options, system | {"operations": rows}, "\n".join(lines))
