"""The work for one object. It is the same in a local worker and on a cluster, and writes no
results: those go back to the run, which alone touches the output folder."""

import inspect
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jetview.collection.fingerprint import fingerprint
from jetview.collection.sources import Source
from jetview.errors import InputError, with_file_name
from jetview.kernels.bank import GaborBank
from jetview.views.loading import load_views
from jetview.views.viewset import ViewSet

Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    build: bool
    settings: dict[str, Any]  # for `build_model` or `evaluate`
    layout: dict[str, Any]  # for `load_views`
    bank: GaborBank
    threads: int


@dataclass(frozen=True)
class Task:
    job: Job
    source: Source
    finished: str | None  # the fingerprint of the result that the output folder holds


@dataclass(frozen=True)
class Outcome:
    row: Row | None = None  # None if the earlier result still holds
    model: bytes | None = None
    refusal: Exception | None = None  # of a setting, which would fail every object alike


def process(task: Task) -> Outcome:
    job, source = task.job, task.source
    function = _function(job.build)
    try:
        settings = _with_defaults(function, job.settings)
    except TypeError as error:
        return Outcome(refusal=error)
    try:
        views = load_views(source.path, source.member, **job.layout)
        current = fingerprint(views, {"build": job.build, "bank": job.bank, **settings})
        if current == task.finished:
            return Outcome()
        result = function(views, **settings, threads=job.threads, bank=job.bank)
        facts, model = _saved(result, views) if job.build else (result.to_dict(), None)
    except Exception as error:
        if _refuses_setting(error, job):
            return Outcome(refusal=error)
        return failure(source, _cause(error))
    row = {"object": source.name, "error": None, **facts}
    return Outcome(row | {"source": source.path, "fingerprint": current}, model)


def failure(source: Source, cause: str) -> Outcome:
    return Outcome({"object": source.name, "error": cause, "source": source.path})


def _function(build: bool) -> Callable[..., Any]:
    """Imported here, so that only workers pay for loading the job."""
    if build:
        from jetview.model.build import build_model

        return build_model
    from jetview.experiment.evaluate import evaluate

    return evaluate


def _with_defaults(function: Callable[..., Any], given: dict[str, Any]) -> dict[str, Any]:
    """So that spelling out a default does not count as a changed setting."""
    defaults = {
        name: parameter.default
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in ("views", "threads", "bank", "progress")
    }
    if unknown := given.keys() - defaults.keys():
        raise TypeError(
            f"{min(unknown)} is not a setting of {function.__name__}, "
            f"which has {', '.join(defaults)}"
        )
    return defaults | given


def _saved(model: Any, views: ViewSet) -> tuple[Row, bytes]:
    with tempfile.TemporaryDirectory(prefix="jetview-") as folder:
        path = Path(folder, "model.jv")
        model.save(path)
        data = path.read_bytes()
    return model.report.to_dict() | {"views": len(views), "bytes": len(data)}, data


def _refuses_setting(error: Exception, job: Job) -> bool:
    """jetview's argument errors begin with the argument's name; InputError is about the views."""
    return type(error) in (TypeError, ValueError) and str(error).startswith(
        tuple(f"{name} must " for name in (*job.settings, *job.layout))
    )


def _cause(error: Exception) -> str:
    if isinstance(error, InputError | MemoryError):
        return with_file_name(error)
    return f"{type(error).__name__}: {with_file_name(error)}"
