"""Sandboxes."""

import json
import os
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping
from datetime import datetime, timezone
from typing import Any, Generic, TypeVar, cast

from . import _native
from ._shapes import Api, ToolCall, definition
from ._store import AsyncStore, Store
from ._types import (
    Change,
    Diff,
    ExecOutput,
    Member,
    Output,
    Revision,
    Skill,
    Tool,
    output_of,
    skills_of,
    to_bytes,
)
from ._waiting import Functions, Handle, OnOutput, Step, awaitable, blocking, nothing, same

Path = str | os.PathLike[str]
S = TypeVar("S")


def _tools(rows: list[tuple[str, str, str, bool]], member: Member | None) -> list[Tool]:
    tools = [Tool(name, about, json.loads(schema), reads) for name, about, schema, reads in rows]
    return [
        tool for tool in tools if not member or "*" in member.tools or tool.name in member.tools
    ]


def _revision(row: tuple[int, float, str, str, bool, list[str]]) -> Revision:
    return Revision(row[0], datetime.fromtimestamp(row[1], timezone.utc), *row[2:])


def _changes(rows: list[Any]) -> list[Change]:
    return [Change(*row) for row in rows]


def _applied(row: Any) -> list[Change]:
    changes, notes = row
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return _changes(changes)


class _Sandbox(Handle, Generic[S]):
    def __init__(self, native: _native.Sandbox, functions: Functions, owner: Hashable) -> None:
        self._native, self._functions, self._owner = native, functions, owner
        self._sandbox_key = (owner, native.name)

    @property
    def name(self) -> str:
        """Unique within its tenant."""
        return self._native.name

    @property
    def project(self) -> str:
        """The project whose stores it shares."""
        return self._native.project

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"

    def _call(
        self,
        tool: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        timeout: float | None = None,
        member: Member | None = None,
        name: str | None = None,
        for_model: bool = False,
    ) -> Step[Output]:
        """Runs a tool in a fresh instance, as one transaction.

        `arguments` may be JSON text, and `timeout` is in seconds. A call with a `name` happens once:
        the same name again returns its result. With `for_model`, a large result is spilled.
        """
        return Step(self._native.call(tool, arguments, timeout, member, name, for_model), output_of)

    def _exec(
        self,
        command: str,
        *,
        cwd: Path = "",
        env: Mapping[str, str] | None = None,
        stdin: str | bytes | Iterable[bytes] = b"",
        on_output: OnOutput | None = None,
        timeout: float | None = None,
        member: Member | None = None,
        name: str | None = None,
    ) -> Step[ExecOutput]:
        """Runs a line in the sandboxed shell, as one transaction. Any exit code is a result.

        `stdin` may be a binary file or another iterable, which is read as the line asks for input.
        `on_output` is called with "stdout" or "stderr" and the bytes, as they are printed.
        A line with a `name` runs once: the same name again returns its exit code and output.
        """
        chunks: Iterator[bytes] | None = None
        if isinstance(stdin, str | bytes | bytearray):
            whole = to_bytes(stdin)
        else:
            whole, chunks = None, iter(stdin)
        op = self._native.exec(
            command,
            os.fspath(cwd),
            dict(env or {}),
            whole,
            on_output is not None,
            timeout,
            member,
            name,
        )
        return Step(op, lambda row: ExecOutput(*row), stdin=chunks, on_output=on_output)

    def _read_bytes(self, path: Path) -> Step[bytes]:
        """Reads a file or a spill, as a tool would see it."""
        return Step(self._native.read(os.fspath(path)), same)

    def _read_text(self, path: Path, encoding: str = "utf-8") -> Step[str]:
        """Reads a file or a spill, and decodes it."""
        return Step(self._native.read(os.fspath(path)), lambda data: str(data, encoding))

    def _write(self, path: Path, content: str | bytes) -> Step[None]:
        """Writes a file and makes its directories, as one transaction."""
        return Step(self._native.write(os.fspath(path), to_bytes(content)), nothing)

    def _tools(self, *, member: Member | None = None) -> Step[list[Tool]]:
        """The tools that can be called."""
        return Step(self._native.tools(), lambda rows: _tools(rows, member))

    def _tool_definitions(self, api: Api, *, member: Member | None = None) -> Step[list[Any]]:
        """The tools, as the `tools` of a request to a model. "openai" is Chat Completions."""
        return Step(
            self._native.tools(),
            lambda rows: [definition(api, tool) for tool in _tools(rows, member)],
        )

    def _answer(
        self,
        tool_call: Any,
        *,
        timeout: float | None = None,
        member: Member | None = None,
    ) -> Step[Any]:
        """Runs a model's call, and returns the message or block that answers it in the same API.

        A large result is spilled. A failure that the model can act on is in the answer.
        """
        parsed = ToolCall.parse(tool_call)
        op = self._call(
            parsed.tool,
            parsed.arguments_json(),
            timeout=timeout,
            member=member,
            for_model=True,
        ).op
        return Step(op, lambda row: parsed.result(output_of(row)), parsed.failure)

    def _skills(self) -> Step[list[Skill]]:
        """The host's skills, and those inside this sandbox."""
        return Step(self._native.skills(), skills_of)

    def _log(self, *, limit: int = 100, before: int | None = None) -> Step[list[Revision]]:
        """Its revisions, newest first."""
        return Step(
            self._native.log(before, limit),
            lambda rows: [_revision(row) for row in rows],
        )

    def _snapshot(self) -> Step[int]:
        """Pins the newest revision, so that retention spares it, and returns its id."""
        return Step(self._native.snapshot(), same)

    def _rewind(self, revision: int, *, force: bool = False) -> Step[int]:
        """Brings back a revision's files, as a new one. Returns the id to rewind to, to undo that.

        Only with `force` does it take back edits that were made in the mounted directory.
        """
        return Step(self._native.rewind(revision, force), same)

    def _fork(self, name: str | None = None, *, revision: int | None = None) -> Step[S]:
        """Makes an independent copy, at a cost that does not depend on its size."""
        op = self._native.fork(f"sandbox-{os.urandom(8).hex()}" if name is None else name, revision)
        return Step(op, lambda native: cast(S, type(self)(native, self._functions, self._owner)))

    def _diff(self, since: int | None = None, until: int | None = None) -> Step[Diff]:
        """What `apply` would do, or what leads from one revision to another, by default the newest."""
        return Step(self._native.diff(since, until), lambda row: Diff(_changes(row[0]), row[1]))

    def _apply(
        self, *paths: Path, force: bool = False, dry_run: bool = False
    ) -> Step[list[Change]]:
        """Writes the held changes, or those beneath `paths`, to the mounted directory.

        If they overlap with edits made there, nothing is written without `force`: `ConflictError`.
        What else the user should know, such as that a hard link was split, comes as a warning.
        """
        return Step(
            self._native.apply([os.fspath(path) for path in paths], force, dry_run),
            _applied,
        )

    def _discard(self, *paths: Path) -> Step[int]:
        """Drops the held changes, or those beneath `paths`. Returns the id to rewind to, to undo that."""
        return Step(self._native.discard([os.fspath(path) for path in paths or ["."]]), same)

    def _remove(self) -> Step[None]:
        """Removes it, with all that it holds. Its directory and its project's stores stay."""
        return Step(self._native.remove(), nothing)


class Sandbox(_Sandbox["Sandbox"]):
    """A filesystem that tools work in, alone or over a directory. Threads may share it."""

    call = blocking(_Sandbox["Sandbox"]._call)
    exec = blocking(_Sandbox["Sandbox"]._exec)
    read_bytes = blocking(_Sandbox["Sandbox"]._read_bytes)
    read_text = blocking(_Sandbox["Sandbox"]._read_text)
    write = blocking(_Sandbox["Sandbox"]._write)
    tools = blocking(_Sandbox["Sandbox"]._tools)
    tool_definitions = blocking(_Sandbox["Sandbox"]._tool_definitions)
    answer = blocking(_Sandbox["Sandbox"]._answer)
    skills = blocking(_Sandbox["Sandbox"]._skills)
    log = blocking(_Sandbox["Sandbox"]._log)
    snapshot = blocking(_Sandbox["Sandbox"]._snapshot)
    rewind = blocking(_Sandbox["Sandbox"]._rewind)
    fork = blocking(_Sandbox["Sandbox"]._fork)
    diff = blocking(_Sandbox["Sandbox"]._diff)
    apply = blocking(_Sandbox["Sandbox"]._apply)
    discard = blocking(_Sandbox["Sandbox"]._discard)
    remove = blocking(_Sandbox["Sandbox"]._remove)

    def store(self, name: str) -> Store:
        """A store of its project."""
        return Store(self._native.store(name))


class AsyncSandbox(_Sandbox["AsyncSandbox"]):
    """As `Sandbox`, for asyncio. Cancelling a task stops its guest."""

    call = awaitable(_Sandbox["AsyncSandbox"]._call)
    exec = awaitable(_Sandbox["AsyncSandbox"]._exec)
    read_bytes = awaitable(_Sandbox["AsyncSandbox"]._read_bytes)
    read_text = awaitable(_Sandbox["AsyncSandbox"]._read_text)
    write = awaitable(_Sandbox["AsyncSandbox"]._write)
    tools = awaitable(_Sandbox["AsyncSandbox"]._tools)
    tool_definitions = awaitable(_Sandbox["AsyncSandbox"]._tool_definitions)
    answer = awaitable(_Sandbox["AsyncSandbox"]._answer)
    skills = awaitable(_Sandbox["AsyncSandbox"]._skills)
    log = awaitable(_Sandbox["AsyncSandbox"]._log)
    snapshot = awaitable(_Sandbox["AsyncSandbox"]._snapshot)
    rewind = awaitable(_Sandbox["AsyncSandbox"]._rewind)
    fork = awaitable(_Sandbox["AsyncSandbox"]._fork)
    diff = awaitable(_Sandbox["AsyncSandbox"]._diff)
    apply = awaitable(_Sandbox["AsyncSandbox"]._apply)
    discard = awaitable(_Sandbox["AsyncSandbox"]._discard)
    remove = awaitable(_Sandbox["AsyncSandbox"]._remove)

    def store(self, name: str) -> AsyncStore:
        """A store of its project."""
        return AsyncStore(self._native.store(name))
