"""JSON values by store name and key."""

import json
from collections.abc import Iterator
from typing import Any

from ._host import host, interface
from ._schema import to_json

_store = interface("imports.store")


def get(store: str, key: str, default: object = None) -> Any:
    entry = host(_store.get, store, key)
    return default if entry is None else json.loads(entry.value)


def put(store: str, key: str, value: object) -> None:
    host(_store.put, store, key, to_json(value), _store.Condition_Always())


def delete(store: str, key: str) -> bool:
    """Returns whether the key was there."""
    return bool(host(_store.delete, store, key))


def entries(store: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """In key order."""
    cursor = None
    while True:
        page = host(_store.list, store, prefix, cursor, 1000)
        yield from ((entry.key, json.loads(entry.value)) for entry in page.entries)
        if (cursor := page.cursor) is None:
            return
