"""Every benchmark runs on one thread, and records its error beside its time."""

import os

# A BLAS library reads these when it loads; a forced old core type would handicap the peers.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import cv2
import pytest

import jetview as jv

cv2.setNumThreads(1)


def pytest_benchmark_update_machine_info(machine_info):
    machine_info["jetview"] = jv.system_info() | {"threads": 1}


@pytest.fixture
def measure(benchmark):
    """measure(work, who, call, error): `error` takes the call's result."""

    def run(work, who, call, error):
        benchmark.group = work
        call()  # plans, caches and pages are ready before the clock starts
        benchmark.extra_info.update(who=who, error=float(error(benchmark(call))))

    return run
