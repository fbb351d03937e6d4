"""What jetview is running on."""

import platform
import re
from pathlib import Path
from typing import Any

import numpy as np

from jetview import __version__, _core
from jetview.kernels import native  # noqa: F401 - applies JETVIEW_ISA
from jetview.threads import thread_count


def system_info() -> dict[str, Any]:
    """The version, the CPU, the instruction set in use and the default number of threads."""
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return {
        "version": __version__,
        "cpu": model[1] if model else platform.processor() or platform.machine(),
        "isa": _core.isa(),
        "supported_isas": _core.supported_isas(),
        "threads": thread_count(),
        "python": platform.python_version(),
        "numpy": np.__version__,
    }
