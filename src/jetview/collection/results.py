"""The output folder. results.jsonl is the record of what is finished; results.csv mirrors it."""

import csv
import fcntl
import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from jetview.collection import journal
from jetview.collection.job import Row
from jetview.collection.names import ModelNames, cell
from jetview.errors import InputError
from jetview.files import replacing
from jetview.views.layouts.common import natural_order

RECORD, TABLE, LOCK = "results.jsonl", "results.csv", ".jetview-batch"
_DRAFTS = f".{'[0-9a-f]' * 12}.part.*"  # what `replacing` leaves when it is killed
_FIRST_COLUMNS, _LAST_COLUMNS = ("object", "error"), ("source", "fingerprint")


@dataclass(slots=True)
class _Entry:
    """Where an object's latest row is. Rows themselves stay on disk."""

    source: str | None
    fingerprint: str | None  # None if it failed
    model: str | None
    model_bytes: int | None
    in_record: journal.Span
    in_table: journal.Span = (0, 0)


class Results:
    def __init__(self, folder: Path) -> None:
        self._folder, self._record, self._table = folder, folder / RECORD, folder / TABLE
        self._entries: dict[str, _Entry] = {}
        self._columns: dict[str, None] = {}
        self.has_old_rows = False  # which later rows of the same objects have replaced
        self._read_record()
        self._write_table()

    @property
    def sources(self) -> dict[str, str]:
        """Of the finished objects, by name."""
        return {name: e.source for name, e in self._entries.items() if e.fingerprint and e.source}

    def check_job(self, build: bool) -> None:
        if any(e.fingerprint and bool(e.model) != build for e in self._entries.values()):
            held = "evaluations" if build else "models"
            raise InputError(
                f"{self._folder} holds {held}, whose rows would be lost; choose another folder"
            )

    def finished(self, name: str) -> str | None:
        """The fingerprint of this object's result, if that is whole."""
        if not (entry := self._entries.get(name)):
            return None
        if entry.model:
            path = self._folder / entry.model
            if not path.is_file() or path.stat().st_size != entry.model_bytes:
                return None
        return entry.fingerprint

    def model_file(self, name: str, names: ModelNames) -> str:
        """Its own from an earlier run, or else one that is not someone else's."""
        own = names.file_of(name), names.file_of(name, plain_is_taken=True)
        if (entry := self._entries.get(name)) and entry.model in (*own, f"{name}.jv"):
            return own[0] if entry.model != Path(entry.model).name else entry.model
        return own[os.path.lexists(self._folder / own[0])]

    def add(self, row: Row, model: bytes | None) -> None:
        """The model goes first, so that no row names a file that is not there.

        A failure never replaces a result: its cause may pass, and the result would be gone.
        """
        if row["error"] and (earlier := self._entries.get(row["object"])) and earlier.fingerprint:
            return
        if model is not None:
            with replacing(self._folder / row["model"]) as draft:
                draft.write_bytes(model)
        known = len(self._columns)
        span = journal.append(self._record, json.dumps(row).encode() + b"\n", durable=True)
        entry = self._note(row, span)
        if len(self._columns) > known:  # once or twice in a run, at its first success
            self._write_table()
        else:
            entry.in_table = journal.append(self._table, self._table_line(row), durable=False)

    def tidy(self) -> None:
        """Leaves one row per object in both files, in the order of the names."""
        entries = [self._entries[name] for name in sorted(self._entries, key=natural_order)]
        journal.rewrite(self._record, journal.read(self._record, (e.in_record for e in entries)))
        if all(entry.in_table[1] for entry in entries):  # or else the next run remakes it
            lines = journal.read(self._table, (entry.in_table for entry in entries))
            journal.rewrite(self._table, chain([_csv_line(self._header)], lines))

    def _note(self, row: Row, span: journal.Span) -> _Entry:
        self.has_old_rows |= row["object"] in self._entries
        self._columns |= dict.fromkeys(row)
        entry = _Entry(
            row.get("source"), row.get("fingerprint"), row.get("model"), row.get("bytes"), span
        )
        self._entries[row["object"]] = entry
        return entry

    def _read_record(self) -> None:
        self._record.touch()
        with self._record.open("rb+") as file:
            offset = 0
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):  # the power failed within this row
                    file.truncate(offset)
                    break
                if line.strip():
                    self._note(_parsed(line, f"{self._record}, line {number}"), (offset, len(line)))
                offset += len(line)

    @property
    def _header(self) -> list[str]:
        ends = (*_FIRST_COLUMNS, *_LAST_COLUMNS)
        return [*_FIRST_COLUMNS, *(c for c in self._columns if c not in ends), *_LAST_COLUMNS]

    def _table_line(self, row: Row) -> bytes:
        return _csv_line(cell(row.get(column)) for column in self._header)

    def _write_table(self) -> None:
        entries = self._entries.values()
        rows = map(json.loads, journal.read(self._record, (entry.in_record for entry in entries)))
        lines = chain([_csv_line(self._header)], map(self._table_line, rows))
        for entry, span in zip(entries, journal.rewrite(self._table, lines)[1:], strict=True):
            entry.in_table = span


@contextmanager
def open_results(folder: Path) -> Iterator[Results]:
    """Holds the folder for one run. The lock is the kernel's, so a killed run leaves none."""
    _check_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LOCK).open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is writing to {folder}") from None
        for draft in folder.glob(_DRAFTS):
            draft.unlink()
        results = Results(folder)
        try:
            yield results
        except BaseException:
            if results.has_old_rows:
                with suppress(OSError):  # a full disk has no room for the copy
                    results.tidy()
            raise
        results.tidy()


def read_rows(folder: Path) -> Iterator[Row]:
    with (folder / RECORD).open("rb") as file:
        yield from map(json.loads, file)


def _check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder for the results")
    if (folder / LOCK).exists():
        return
    if (folder / RECORD).exists():  # copied without the hidden file, or someone else's
        with (folder / RECORD).open("rb") as file:
            _parsed(file.readline(), f"{folder / RECORD}, line 1")
    elif (folder / TABLE).exists():
        raise InputError(f"{folder / TABLE} was not written by jetview; choose another folder")


def _parsed(line: bytes, where: str) -> Row:
    with suppress(ValueError):
        row = json.loads(line)
        if isinstance(row, dict) and isinstance(row.get("object"), str) and "error" in row:
            return row
    raise InputError(f"{where} is not a row of jetview's; remove it, or choose another folder")


def _csv_line(cells: Iterable[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().encode(errors="backslashreplace")
