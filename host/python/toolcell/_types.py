"""The classes of arguments and results."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True)
class Member:
    """Someone on whose behalf a call is made. Their rights narrow it, and never widen it.

    What is left out is not allowed. In each list, "*" stands for everything.
    """

    name: str
    _: dataclasses.KW_ONLY
    files: Literal["none", "read", "write"] = "none"
    tools: Sequence[str] = ()
    stores: Sequence[str] = ()
    hosts: Sequence[str] = ()
    connections: Sequence[str] = ()

    def __post_init__(self) -> None:
        for key in ("tools", "stores", "hosts", "connections"):
            if isinstance(items := getattr(self, key), str):
                raise TypeError(f"`{key}` is a list; write [{items!r}]")


@dataclass
class File:
    """An image, a PDF or other bytes in a result. Don't use its name as a path."""

    name: str
    media_type: str
    data: bytes = dataclasses.field(repr=False)


@dataclass(slots=True)
class Output:
    """The result of a call that has committed."""

    text: str
    """Its text and JSON."""
    notes: list[str]
    """Remarks about the data, such as where to read on."""
    files: list[File]
    spill: str | None
    """The path that has the whole text, if that was too large for a model."""

    def json(self) -> Any:
        """Its text, parsed."""
        return json.loads(self.text)


@dataclass(slots=True)
class ExecOutput:
    """What a command left. Its writes are committed, whatever its exit code."""

    exit_code: int
    stdout_bytes: bytes
    stderr_bytes: bytes

    @property
    def stdout(self) -> str:
        """Decoded as UTF-8, with malformed bytes replaced."""
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        """Decoded as UTF-8, with malformed bytes replaced."""
        return self.stderr_bytes.decode(errors="replace")


@dataclass
class Tool:
    """A tool, as a model is told of it."""

    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool


@dataclass
class Skill:
    """A skill, whose files a sandbox shows at /skills/NAME."""

    name: str
    description: str
    instructions: str
    front_matter: dict[str, Any]


@dataclass
class Revision:
    """One committed change to a sandbox."""

    id: int
    time: datetime
    action: str
    """A tool's name, or what else made it."""
    arguments: str
    """A shortened form of the arguments."""
    is_snapshot: bool
    changed: list[str]


@dataclass
class Change:
    """One changed path, relative to the workspace."""

    path: str
    kind: Literal["added", "modified", "deleted"]
    merged: bool
    """Whether it has changed on the host too, and the two changes are merged."""
    conflicts: bool
    """Whether it has changed on the host too, and the two changes overlap."""


@dataclass
class Diff:
    """The changes between two states of a workspace. It is false if there are none."""

    changes: list[Change]
    patch: bytes
    """As `git apply` takes it."""

    def __bool__(self) -> bool:
        return bool(self.changes)

    def __str__(self) -> str:
        return self.patch.decode(errors="replace")


@dataclass
class StoreEntry:
    """A stored value."""

    key: str
    value: Any
    version: str
    """Opaque, for `if_version`."""
    updated_at: datetime | None
    """None if the store's backend does not say."""


def output_of(
    row: tuple[str, list[str], list[tuple[str, str, bytes]], str | None],
) -> Output:
    text, notes, files, spill = row
    return Output(text, notes, [File(*file) for file in files] if files else [], spill)


def skills_of(rows: list[tuple[str, str, str, str]]) -> list[Skill]:
    return [Skill(name, about, text, json.loads(fields)) for name, about, text, fields in rows]


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    raise TypeError(f"a {type(value).__name__} can't be written as JSON")


to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain).encode


def to_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
