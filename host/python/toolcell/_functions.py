"""Python functions as tools."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, Generic, ParamSpec, TypeVar, get_type_hints, overload

from . import _schema
from ._errors import Error
from ._native import Invocation
from ._types import File, Output, output_of, to_json
from ._waiting import Functions, Handle, Step, awaitable, blocking

P = ParamSpec("P")
T = TypeVar("T")


class _ToolCall(Handle):
    def __init__(self, invocation: Invocation, functions: Functions) -> None:
        self._invocation, self._functions = invocation, functions

    @property
    def member(self) -> str | None:
        """The name of the member that it is made for."""
        return self._invocation.member

    def _call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Step[Output]:
        """Calls another tool, inside this call's transaction."""
        return Step(self._invocation.call(tool, to_json(arguments or {})), output_of)


class ToolCall(_ToolCall):
    """A function's way into the sandbox. It gets one by annotating a parameter with this."""

    call = blocking(_ToolCall._call)


class AsyncToolCall(_ToolCall):
    """As `ToolCall`, for an `async def`."""

    call = awaitable(_ToolCall._call)


class Function(Generic[P, T]):
    """A function that is a tool, as `tool` makes it. It can still be called as it was."""

    def __init__(
        self,
        function: Callable[P, T],
        name: str | None = None,
        description: str | None = None,
        schema: Mapping[str, Any] | None = None,
        read_only: bool = False,
        timeout: float | None = None,
    ) -> None:
        self._function, self.read_only, self.timeout = function, read_only, timeout
        self.name: str = name or getattr(function, "__name__", "")
        if not name and not self.name.isidentifier():
            raise TypeError(f"{function!r} has no name; give it one with `toolcell.tool`")
        self.description = description or inspect.getdoc(function) or ""
        self.is_async = inspect.iscoroutinefunction(function)
        hints = get_type_hints(function, include_extras=True) if inspect.isroutine(function) else {}
        self._handles = {
            key: hint for key, hint in hints.items() if hint in (ToolCall, AsyncToolCall)
        }
        if (ToolCall if self.is_async else AsyncToolCall) in self._handles.values():
            raise TypeError(
                f"`{self.name}`: a `def` takes a ToolCall, and an `async def` an AsyncToolCall"
            )
        try:
            self.schema_json = to_json(self._derive(hints) if schema is None else schema)
        except TypeError as error:
            raise TypeError(f"`{self.name}`: {error}") from None

    def _derive(self, hints: Mapping[str, Any]) -> dict[str, Any]:
        own = [
            one
            for one in inspect.signature(self._function).parameters.values()
            if one.name not in self._handles
        ]
        if any(one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY) for one in own):
            raise TypeError("arguments come by name; name each, or give `toolcell.tool` a `schema`")
        fields = {one.name: hints.get(one.name, Any) for one in own}
        return _schema.of_fields(fields, [one.name for one in own if one.default is one.empty])

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._function(*args, **kwargs)

    def _start(self, invocation: Invocation, functions: Functions) -> Any:
        handles = {key: kind(invocation, functions) for key, kind in self._handles.items()}
        function: Callable[..., Any] = self._function
        return function(**json.loads(invocation.arguments) | handles)

    def answer(self, invocation: Invocation, functions: Functions) -> Exception | None:
        try:
            invocation.succeed(_blocks(self._start(invocation, functions)))
        except Exception as error:  # noqa: BLE001
            return _fail(invocation, error)
        return None

    async def answer_async(self, invocation: Invocation, functions: Functions) -> Exception | None:
        if not self.is_async:
            return await asyncio.to_thread(self.answer, invocation, functions)
        try:
            invocation.succeed(_blocks(await self._start(invocation, functions)))
        except Exception as error:  # noqa: BLE001
            return _fail(invocation, error)
        except asyncio.CancelledError:
            invocation.fail("its function was cancelled")
            raise
        return None


def _blocks(value: Any) -> list[object]:
    if value is None:
        return []
    if isinstance(value, (str, File)):
        return [value]
    if isinstance(value, Output):
        return [value.text, *value.files]
    if isinstance(value, (list, tuple)) and any(isinstance(item, File) for item in value):
        return [block for item in value for block in _blocks(item)]
    return [SimpleNamespace(json=to_json(value))]


def _fail(invocation: Invocation, error: Exception) -> Exception:
    message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    invocation.fail(message.encode(errors="replace").decode())
    return error


@overload
def tool(function: Callable[P, T], /) -> Function[P, T]: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    schema: Mapping[str, Any] | None = None,
    read_only: bool = False,
    timeout: float | None = None,
) -> Callable[[Callable[P, T]], Function[P, T]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Sets what a function's name, docstring and annotations don't say.

    `read_only` says that it changes no file and no store, so that it runs beside other calls.
    `timeout` is in seconds.
    """
    return (
        Function(function, **options)
        if function
        else lambda function: Function(function, **options)
    )
