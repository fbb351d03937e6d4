"""Starts `jetview batch` as a user would, and reads what it leaves."""

import csv
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil


def rows(out):
    """By object, after checking that both files hold one whole row for each."""
    recorded = [json.loads(line) for line in (out / "results.jsonl").read_text().splitlines()]
    assert len({row["object"] for row in recorded}) == len(recorded) == len(table(out))
    assert not list(out.glob(".*.part.*"))
    return {row["object"]: row for row in recorded}


def table(out):
    with (out / "results.csv").open(newline="", encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    assert not any(None in line or None in line.values() for line in lines)
    return lines


def row_count(out):
    path = out / "results.csv"
    return path.read_bytes().count(b"\n") - 1 if path.exists() else 0


def counts(summary):
    return summary.done, summary.skipped, summary.failed


def until(condition):
    """The limit only keeps a broken run from hanging the tests."""
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def started(*arguments, **options):
    line = [sys.executable, "-m", "jetview", "batch", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(line, **pipes, start_new_session=True, **options) as run:
        try:
            yield run
        finally:
            with suppress(psutil.NoSuchProcess):
                run.kill()


class Gate:
    """Makes a capture's table a named pipe, so that a worker waits there until it is opened."""

    def __init__(self, folder):
        self._path, self._text = folder / "views.csv", (folder / "views.csv").read_text()
        self._block()

    def _block(self):
        self._path.unlink()
        os.mkfifo(self._path)

    def holder(self, workers):
        """Waits until one of `workers()` is reading the table, and returns it."""

        def writing_end():
            with suppress(OSError):
                return os.fdopen(os.open(self._path, os.O_WRONLY | os.O_NONBLOCK), "wb")

        def reader():
            return next((w for w in workers() if self._is_open_in(w)), None)

        self._end = until(writing_end)
        return until(reader)

    def _is_open_in(self, process):
        with suppress(OSError), os.scandir(f"/proc/{process.pid}/fd") as entries:
            return any(os.path.samefile(entry, self._path) for entry in entries)  # noqa: PTH121

    def kill_holder(self, workers, then_open):
        worker = self.holder(workers)
        if then_open:
            self.open()
        else:
            self._block()
        worker.kill()
        until(lambda: is_gone(worker))
        self._end.close()

    def open(self):
        self._path.unlink()
        self._path.write_text(self._text)
