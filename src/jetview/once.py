"""Values that are built on first use, and only once however many threads ask for them."""

import os
import threading
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

# A lock exists only while its value is being built, so the owners still pickle.
_locks: dict[tuple[int, Hashable], threading.RLock] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)  # their holders do not exist in the child


def built_once(store: dict[Key, Value], key: Key, build: Callable[[], Value]) -> Value:
    """`store[key]`, from `build` if it is not there yet. Other threads wait for that result."""
    if key not in store:
        with _locks.setdefault((id(store), key), threading.RLock()):
            try:
                if key not in store:
                    store.setdefault(key, build())
            finally:
                _locks.pop((id(store), key), None)
    return store[key]


class once(cached_property[Value]):
    """`cached_property`, which has no lock of its own since Python 3.12."""

    def __get__(self, instance: Any, owner: type[Any] | None = None) -> Value:  # type: ignore[override]
        if instance is None:
            return self  # type: ignore[return-value]
        value: Value = built_once(vars(instance), self.attrname, lambda: self.func(instance))
        return value
