"""Dask's workers make glibc hand back all freed memory at once, so that every array that a job
makes faults its pages in afresh. That nearly doubles the job's time."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's parameters
_INITIAL_MMAP, _HIGHEST_MMAP = 128 << 10, 32 << 20  # the range in which glibc adapts by itself


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Suspends that policy, and afterwards hands the memory back as the worker expects."""
    policy = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not policy.isdecimal() or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_MMAP_THRESHOLD, _HIGHEST_MMAP)
    libc.mallopt(_TRIM_THRESHOLD, 2 * _HIGHEST_MMAP)
    try:
        yield
    finally:
        libc.mallopt(_MMAP_THRESHOLD, _INITIAL_MMAP)
        libc.mallopt(_TRIM_THRESHOLD, int(policy))
        libc.malloc_trim(0)
