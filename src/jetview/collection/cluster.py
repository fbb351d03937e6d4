"""Runs tasks on a Dask cluster, whose scheduler places them and retries those of lost workers."""

import logging
import math
import time
import uuid
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any

from jetview.collection.job import Outcome, Task, failure, process
from jetview.errors import first_line, optional_import

_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 1  # clusters grow and shrink
_TASKS_PER_THREAD = 3  # so that none idles, while the scheduler never holds the whole collection
_SUSPECTS_PER_THREAD = 0.5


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
    try:
        if not _thread_total(client):
            logging.getLogger("jetview").warning("the Dask cluster has no workers yet; waiting")
        # Dask blames a worker's death also on the tasks that were only queued there, so those
        # that it gives up on are tried again with room between them.
        suspects = yield from _run(tasks, client, _TASKS_PER_THREAD)
        fatal = yield from _run(suspects, client, _SUSPECTS_PER_THREAD)
    except (CancelledError, ImportError, OSError, RuntimeError) as error:
        raise ConnectionError(f"the Dask cluster dropped the run: {first_line(error)}") from None
    for task in fatal:
        yield failure(task.source, "every Dask worker that tried it died; is there enough memory?")


def _run(
    tasks: Iterable[Task], client: Any, per_thread: float
) -> Generator[Outcome, None, list[Task]]:
    """Returns the tasks that Dask gave up on because their workers died."""
    distributed = _distributed()
    waiting, finished = iter(tasks), distributed.as_completed(loop=client.loop)
    running: dict[Any, Task] = {}
    killed: list[Task] = []
    counted = -math.inf
    try:
        while True:
            if time.monotonic() - counted > _RECOUNT_SECONDS:
                room, counted = per_thread * max(_thread_total(client), 1), time.monotonic()
            while len(running) < room and (task := next(waiting, None)):
                future = client.submit(partial(process, task), key=f"jetview-{uuid.uuid4().hex}")
                running[future] = task
                finished.add(future)
            if not running:
                return killed
            future = next(finished)
            try:
                yield future.result()
            except distributed.KilledWorker:
                killed.append(running[future])
            del running[future]
            future.release()
    finally:
        for future in running:
            future.release()


def _thread_total(client: Any) -> int:
    return int(sum(client.nthreads().values()))


def _distributed() -> Any:
    return optional_import("distributed", "dask", "running on a cluster")
