"""Makes an object's name, which may be any text, safe as a file name and as a spreadsheet cell."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Any

_LONGEST_STEM = 200  # bytes
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n]")


class ModelNames:
    """A plain name is kept. Any other is cleaned, and ends in a hash that keeps it distinct."""

    def __init__(self, names: Collection[str]) -> None:
        counts = Counter(map(_folded, names))
        self._alike = {name for name, count in counts.items() if count > 1}

    def file_of(self, name: str, plain_is_taken: bool = False) -> str:
        stem = re.sub(r"[^\w .-]", "_", name).lstrip(" .-")
        stem = stem.encode()[:_LONGEST_STEM].decode(errors="ignore")
        if stem and stem == name and _folded(name) not in self._alike and not plain_is_taken:
            return f"{name}.jv"
        return f"{stem or 'object'}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:12]}.jv"


def _folded(name: str) -> str:
    """What the most forgiving file systems take as the same name."""
    return unicodedata.normalize("NFD", name).casefold()


def cell(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return "" if value is None else json.dumps(value)
