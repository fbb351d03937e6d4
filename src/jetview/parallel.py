"""Runs a job's tasks on Python threads; the kernels that they call release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType
from typing import TypeVar

from jetview.threads import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with the work done so far and the work in all.
Progress = Callable[[int, int], None]


class Workers:
    """A pool for one `with` block. Leaving it, by Ctrl-C too, drops the tasks that have not begun."""

    def __init__(self, threads: int | None) -> None:
        self.count = thread_count(threads)
        self._pool = ThreadPoolExecutor(self.count) if self.count > 1 else None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return list((self._pool.map if self._pool else map)(function, items))

    def prepare(self, task: Callable[[], None]) -> None:
        """Starts optional work if there is a second thread, and does not wait for it."""
        if self._pool:
            self._pool.submit(task)

    def run(self, tasks: Iterable[Callable[[], None]]) -> None:
        self.map(lambda task: task(), tasks)
