"""Runs tasks in worker processes on this machine.

ProcessPoolExecutor would fail every running task when one worker dies, could not stop its workers
on Ctrl-C, and would import the caller's script again in each of them.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Generator, Iterable
from contextlib import suppress
from multiprocessing.connection import Pipe, wait

from jetview.collection.job import Outcome, Task, failure

_ATTEMPTS = 2  # a worker may be killed for no fault of its object's
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class _Worker:
    def __init__(self, task: Task, attempt: int = 1) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "jetview.collection.worker", str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,  # Ctrl-C goes to the run alone, which then stops them
            )
        self.begin(task, attempt)

    def begin(self, task: Task, attempt: int = 1) -> None:
        self.task, self.attempt = task, attempt
        with suppress(ConnectionError):  # `answer` will find that it has died
            self.connection.send(task)

    def answer(self) -> Outcome | None:
        """None if the process has died."""
        try:
            outcome: Outcome = self.connection.recv()
        except (EOFError, OSError):
            return None
        return outcome

    def stop(self) -> str:
        """How the process ended."""
        self._process.kill()
        self._process.communicate()
        self.connection.close()
        code = self._process.returncode
        return f"exit code {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"


def run_locally(tasks: Iterable[Task], count: int) -> Generator[Outcome, None, None]:
    """Outcomes as they finish, from `count` processes. Closing the generator kills those."""
    waiting = iter(tasks)
    workers: list[_Worker] = []
    try:
        while True:
            while len(workers) < count and (task := next(waiting, None)):
                workers.append(_Worker(task))
            if not workers:
                return
            ready = wait([worker.connection for worker in workers])
            for worker in [worker for worker in workers if worker.connection in ready]:
                outcome = worker.answer()
                if outcome and (task := next(waiting, None)):
                    worker.begin(task)
                    yield outcome
                    continue
                ending = worker.stop()
                workers.remove(worker)
                if outcome:
                    yield outcome
                elif worker.attempt < _ATTEMPTS:
                    workers.append(_Worker(worker.task, worker.attempt + 1))
                else:
                    cause = f"its worker died twice ({ending}); is there enough memory?"
                    yield failure(worker.task.source, cause)
    finally:
        for worker in workers:
            worker.stop()
