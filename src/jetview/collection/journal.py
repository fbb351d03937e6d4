"""A file of records that grows by whole records only."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from jetview.errors import first_line
from jetview.files import replacing

Span = tuple[int, int]  # a record's offset and length


def append(path: Path, record: bytes, durable: bool) -> Span:
    """A write that fails or is interrupted is taken back. `durable` waits for the disk."""
    with path.open("ab", buffering=0) as file:
        start, written = file.tell(), 0
        try:
            while written < len(record):
                written += os.write(file.fileno(), record[written:])
            if durable:
                os.fsync(file.fileno())
        except OSError as error:
            message = f"{path} could not be written: {first_line(error)}"
            raise OSError(error.errno, message) from None
        finally:
            if file.tell() < start + len(record):
                file.truncate(start)
    return start, len(record)


def read(path: Path, spans: Iterable[Span]) -> Iterator[bytes]:
    with path.open("rb", buffering=0) as file:
        for offset, length in spans:
            yield os.pread(file.fileno(), length, offset)


def rewrite(path: Path, records: Iterable[bytes]) -> list[Span]:
    """Replaces the file in one step, so `records` may be read from it."""
    spans, offset = [], 0
    with replacing(path) as draft, draft.open("wb") as file:
        for record in records:
            spans.append((offset, file.write(record)))
            offset += len(record)
    return spans
