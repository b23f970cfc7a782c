"""Stores."""

import json
from datetime import datetime, timezone
from typing import Any

from . import _native
from ._types import StoreEntry, to_json
from ._waiting import Handle, Step, awaitable, blocking, same


def _entry(row: tuple[str, str, str, int]) -> StoreEntry:
    key, value, version, time = row
    return StoreEntry(
        key,
        json.loads(value),
        version,
        datetime.fromtimestamp(time / 1000, timezone.utc) if time else None,
    )


class _Store(Handle):
    def __init__(self, native: _native.Store) -> None:
        self._native = native

    def _get(self, key: str, default: Any = None) -> Step[Any]:
        """The value under a key."""
        return Step(self._native.get(key), lambda row: json.loads(row[1]) if row else default)

    def _entry(self, key: str) -> Step[StoreEntry | None]:
        """The value with its version and time."""
        return Step(self._native.get(key), lambda row: _entry(row) if row else None)

    def _put(
        self,
        key: str,
        value: Any,
        *,
        if_version: str | None = None,
        if_absent: bool = False,
    ) -> Step[str]:
        """Stores a value as JSON, and returns its version. A condition that fails is a `ConflictError`."""
        if if_absent and if_version is not None:
            raise ValueError("give `if_version` or `if_absent`, and not both")
        return Step(self._native.put(key, to_json(value), if_version, if_absent), same)

    def _delete(self, key: str) -> Step[bool]:
        """Deletes a key, and returns whether it was there."""
        return Step(self._native.delete(key), same)

    def _entries(self, prefix: str = "", *, limit: int | None = None) -> Step[list[StoreEntry]]:
        """The entries whose keys start with `prefix`, in key order."""
        return Step(self._native.list(prefix, limit), lambda rows: [_entry(row) for row in rows])


class Store(_Store):
    """JSON values by key, which a project's sandboxes share. Each write is a transaction."""

    get = blocking(_Store._get)
    entry = blocking(_Store._entry)
    put = blocking(_Store._put)
    delete = blocking(_Store._delete)
    entries = blocking(_Store._entries)


class AsyncStore(_Store):
    """As `Store`, for asyncio."""

    get = awaitable(_Store._get)
    entry = awaitable(_Store._entry)
    put = awaitable(_Store._put)
    delete = awaitable(_Store._delete)
    entries = awaitable(_Store._entries)
