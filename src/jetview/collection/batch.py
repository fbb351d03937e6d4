"""`batch`: from paths to a folder of results."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jetview.collection.cluster import connected, run_on_cluster
from jetview.collection.job import Job, Outcome, Row, Task
from jetview.collection.local import run_locally
from jetview.collection.names import ModelNames
from jetview.collection.results import LOCK, RECORD, Results, open_results, read_rows
from jetview.collection.sources import Source, continuing, find_sources
from jetview.errors import InputError
from jetview.kernels.bank import GaborBank, job_bank
from jetview.parallel import Progress
from jetview.threads import thread_count

PathName = str | os.PathLike[str]


@dataclass(frozen=True)
class BatchSummary:
    """How many of one run's objects were done now, were already finished, and failed."""

    output: Path
    done: int
    skipped: int
    failed: int
    seconds: float

    @property
    def objects(self) -> int:
        return self.done + self.skipped + self.failed

    def rows(self) -> Iterator[Row]:
        """Reads the output folder's rows one by one, those of earlier runs included."""
        return read_rows(self.output)

    def to_dict(self) -> dict[str, Any]:
        names = ("objects", "done", "skipped", "failed", "seconds")
        return {name: getattr(self, name) for name in names} | {"output": str(self.output)}

    def __str__(self) -> str:
        return (
            f"{self.done:,} done, {self.skipped:,} already finished, {self.failed:,} failed, "
            f"in {self.seconds:.1f} s: {self.output / RECORD}"
        )


def batch(
    paths: PathName | Iterable[PathName],
    output: PathName,
    *,
    build: bool = False,
    threads: int | None = None,
    scheduler: Any = None,
    bank: GaborBank | None = None,
    tilts: Sequence[float] | None = None,
    degrees: float | None = None,
    masks: bool = True,
    progress: Progress | None = None,
    on_row: Callable[[Row], None] | None = None,
    **settings: Any,
) -> BatchSummary:
    """Evaluates every object in `paths`, or with `build` saves a model of each, into `output`.

    A path is a capture, a folder of captures, a folder or table that names several objects, or a
    text file of such paths. `settings` are those of `evaluate` or `build_model`; `tilts`, `degrees`
    and `masks` are those of `load_views`. Finished objects are skipped, and a bad one gets a row
    with its `error` unless it has a result already. `on_row` is called with each new row once it is on disk.

    `threads` is the number of cores to use in all. With `scheduler`, a Dask address or client, it
    is the number for each object instead, and defaults to 1.
    """
    started, folder = time.perf_counter(), Path(output).expanduser()
    cores, bank = thread_count(threads), job_bank(bank)
    sources = _sources(paths, folder)
    processes = min(cores, len(sources))
    each = cores // processes if scheduler is None else (threads or 1)
    layout = {"tilts": tilts, "degrees": degrees, "masks": masks}
    job = Job(bool(build), settings, layout, bank, each)
    counts = Counter[str]()
    with ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(connected(scheduler))
        results = stack.enter_context(open_results(folder))
        results.check_job(job.build)
        recorded = results.sources
        named = continuing(sources, recorded)
        models = ModelNames({*recorded, *(source.name for source in named)})

        def task(source: Source, namesake: str) -> Task:
            # A collection that has been moved is the same one if its files are.
            has_moved = source.name not in recorded and not os.path.lexists(
                recorded.get(namesake, "/")
            )
            return Task(job, source, results.finished(namesake if has_moved else source.name))

        tasks = map(task, named, (source.name for source in sources))
        outcomes = run_on_cluster(tasks, client) if client else run_locally(tasks, processes)
        if progress:
            progress(0, len(sources))
        for outcome in stack.enter_context(closing(outcomes)):
            row = _record(outcome, results, models)
            counts["skipped" if row is None else "failed" if row["error"] else "done"] += 1
            if row and on_row:
                on_row(row)
            if progress:
                progress(counts.total(), len(sources))
    seconds = time.perf_counter() - started
    return BatchSummary(folder, counts["done"], counts["skipped"], counts["failed"], seconds)


def _sources(paths: PathName | Iterable[PathName], output: Path) -> list[Source]:
    names = [paths] if isinstance(paths, str | os.PathLike) else paths
    given = [Path(name).expanduser() for name in names]
    if len(given) == 1 and not given[0].exists():
        raise InputError(f"{given[0]} does not exist")
    own = os.path.normpath(output.absolute())
    sources = find_sources(given, lambda path: str(path) == own or os.path.lexists(path / LOCK))
    if not sources:
        raise InputError(f"{given[0]} lists no captures" if given else "paths is empty")
    return sources


def _record(outcome: Outcome, results: Results, models: ModelNames) -> Row | None:
    if outcome.refusal:
        raise outcome.refusal
    if (row := outcome.row) is None:
        return None
    if outcome.model is not None:
        row = row | {"model": results.model_file(row["object"], models)}
    results.add(row, outcome.model)
    return row
