"""The call in progress. `print` goes to the operator's log."""

import json
from typing import Any

from ._host import interface

_context = interface("imports.context")


def config() -> dict[str, Any]:
    """The plugin's `config` table."""
    return dict(json.loads(_context.config()))


def task_id() -> str:
    return str(_context.task_id())


def progress(
    done: float, total: float | None = None, message: str | None = None
) -> None:
    _context.progress(float(done), None if total is None else float(total), message)
