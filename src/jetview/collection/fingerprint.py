"""A short text that changes when an object's pictures, its poses or the job's settings do."""

import dataclasses
import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from jetview import __version__
from jetview.views.viewset import ViewSet


def fingerprint(views: ViewSet, settings: dict[str, Any]) -> str:
    """Files count by name, size and time. Poses count by value, not by the table that states
    them, so that editing one object's rows leaves the others finished."""
    files = [
        (Path(name).name, *_size_and_time(name)) for name in views.picture_files or views.files[-1:]
    ]  # or the video
    facts = [__version__, _plain(settings), _plain(views.stated), files]
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:20]


def _size_and_time(name: str) -> tuple[int, int]:
    status = os.stat(name)  # noqa: PTH116 - thousands
    return status.st_size, status.st_mtime_ns


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, int | float | np.generic | np.ndarray):
        # 7 is 7.0, and a cluster's machines may differ in the last digits of a camera.
        return (np.round(np.asarray(value, np.float64), 8) + 0.0).tolist()
    return None if value is None else str(value)
