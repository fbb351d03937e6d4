"""Runs a job's tasks on Python threads; the kernels that they call release the GIL."""

import heapq
import threading
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from types import TracebackType
from typing import NamedTuple, TypeVar

from jetview.threads import thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")
# Called with the work done so far and the work in all.
Progress = Callable[[int, int], None]


_LEAD = 64  # tasks for each thread, by which the work may run ahead of one that is slow


class Task(NamedTuple):
    run: Callable[[], None]
    after: Collection[int]  # earlier places in the plan
    work: int = 0  # what it adds to the progress


class _Queue:
    def __init__(self, plan: list[Task | None], lead: int) -> None:
        self._plan, self._lead, self._changed = plan, lead, threading.Condition()
        self._waits = [len(task.after) if task else 0 for task in plan]
        self._followers: list[list[int]] = [[] for _ in plan]
        for place, task in enumerate(plan):
            for earlier in task.after if task else ():
                self._followers[earlier].append(place)
        self._ready = [place for place, count in enumerate(self._waits) if not count]
        self._oldest, self._failed = 0, False
        self.done, self.total = 0, sum(task.work for task in plan if task)

    def work(self, progress: Progress | None = None) -> None:
        reported = 0
        try:
            while (place := self._take()) is not None:
                self._run(place)
                if progress and self.done > reported + self.total // 200:
                    progress(reported := self.done, self.total)
        except BaseException:
            with self._changed:
                self._failed = True
                self._changed.notify_all()
            raise

    def _take(self) -> int | None:
        with self._changed:
            while not self._failed and self._oldest < len(self._plan):
                if self._ready and self._ready[0] < self._oldest + self._lead:
                    return heapq.heappop(self._ready)
                self._changed.wait()
            return None

    def _run(self, place: int) -> None:
        task = self._plan[place]
        assert task is not None
        task.run()
        with self._changed:
            self._plan[place], self.done = None, self.done + task.work
            for follower in self._followers[place]:
                self._waits[follower] -= 1
                if not self._waits[follower]:
                    heapq.heappush(self._ready, follower)
            while self._oldest < len(self._plan) and self._plan[self._oldest] is None:
                self._oldest += 1
            self._changed.notify_all()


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

    def run_plan(self, plan: list[Task | None], progress: Progress | None = None) -> None:
        """Runs each task after those that it waits for, the earliest first, and then drops it from
        the plan, which frees what only it refers to. `progress` is called on this thread."""
        queue = _Queue(plan, _LEAD * self.count)
        helpers = [self._pool.submit(queue.work) for _ in range(self.count - 1) if self._pool]
        queue.work(progress)
        for helper in helpers:
            helper.result()
        if progress:
            progress(queue.done, queue.total)

    def run(self, tasks: Iterable[Callable[[], None]]) -> None:
        self.map(lambda task: task(), tasks)
