"""Runs tasks on a Dask cluster, whose scheduler places them and retries those of lost workers."""

import logging
import time
import uuid
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from jetview.collection.job import Outcome, Task, failure, process
from jetview.collection.sources import Source
from jetview.errors import first_line, optional_import

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 1  # clusters grow and shrink
_TASKS_PER_THREAD = 3  # so that none idles, while the scheduler never holds the whole collection


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for this address. A client that the caller made is used, and left open."""
    distributed = _distributed()
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    if not isinstance(scheduler, str) or not scheduler:
        raise ValueError(f"scheduler must be an address or a Dask client, got {scheduler!r}")
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"no Dask scheduler at {scheduler}: {first_line(error)}") from None
    with client:
        yield client


def run_on_cluster(tasks: Iterable[Task], client: Any) -> Generator[Outcome, None, None]:
    """Outcomes as they finish. Closing the generator cancels the tasks that are left."""
    waiting, finished = iter(tasks), _distributed().as_completed(loop=client.loop)
    running: dict[Any, Source] = {}
    threads, counted = _thread_total(client), time.monotonic()
    if not threads:
        logging.getLogger("jetview").warning("the Dask cluster has no workers yet; waiting for one")
    try:
        while True:
            if time.monotonic() - counted > _RECOUNT_SECONDS:
                threads, counted = _thread_total(client), time.monotonic()
            room = _TASKS_PER_THREAD * max(threads, 1)
            while len(running) < room and (task := next(waiting, None)):
                future = client.submit(partial(process, task), key=f"jetview-{uuid.uuid4().hex}")
                running[future] = task.source
                finished.add(future)
            if not running:
                return
            future = next(finished)
            yield _outcome(future, running.pop(future))
            future.release()
    except (CancelledError, ImportError, OSError, RuntimeError) as error:
        raise ConnectionError(f"the Dask cluster dropped the run: {first_line(error)}") from None
    finally:
        for future in running:
            future.release()


def _outcome(future: Any, source: Source) -> Outcome:
    try:
        outcome: Outcome = future.result()
    except _distributed().KilledWorker:
        return failure(source, "every Dask worker that tried it died; is there enough memory?")
    return outcome


def _thread_total(client: Any) -> int:
    return int(sum(client.nthreads().values()))


def _distributed() -> Any:
    return optional_import("distributed", "dask", "running on a cluster")
