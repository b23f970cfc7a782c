"""Python functions as tools."""

import asyncio
import functools
import inspect
import json
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, TypeVar, get_type_hints, overload

from . import _schema
from ._errors import Error
from ._native import Invocation
from ._types import File, Output, output_of, to_json
from ._waiting import Functions, Handle, Step, awaitable, blocking

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = "__toolcell__"


class _NativeCall(Handle):
    def __init__(self, invocation: Invocation, functions: Functions) -> None:
        self._invocation, self._functions = invocation, functions

    @property
    def member(self) -> str | None:
        """The name of the member that it is made for."""
        return self._invocation.member

    def _call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> Step[Output]:
        """Calls another tool, inside this call's transaction."""
        return Step(self._invocation.call(tool, to_json(arguments or {})), output_of)


class NativeCall(_NativeCall):
    """A function's way into the sandbox. It gets one by annotating a parameter with this."""

    call = blocking(_NativeCall._call)


class AsyncNativeCall(_NativeCall):
    """As `NativeCall`, for an `async def`."""

    call = awaitable(_NativeCall._call)


def _unwrap(function: Callable[..., Any]) -> tuple[Callable[..., Any], set[str]]:
    """The function that has the annotations, and the keywords that are bound on the way to it."""
    function = inspect.unwrap(function)
    if isinstance(function, functools.partial):
        inner, bound = _unwrap(function.func)
        return inner, bound | set(function.keywords)
    return function if inspect.isroutine(function) else type(function).__call__, set()


class Function:
    """A function as a tool."""

    def __init__(self, function: Callable[..., Any]) -> None:
        options, (inner, self._bound) = getattr(function, _OPTIONS, {}), _unwrap(function)
        self._function, schema = function, options.get("schema")
        self.read_only, self.timeout = options.get("read_only", False), options.get("timeout")
        self.name: str = options.get("name") or inner.__name__
        if not options.get("name") and self.name in ("<lambda>", "__call__"):
            raise TypeError(f"{function!r} has no name; give it one with `toolcell.tool`")
        self.description = options.get("description") or inspect.getdoc(inner) or ""
        self.is_async = inspect.iscoroutinefunction(inner) or inspect.iscoroutinefunction(function)
        hints = get_type_hints(inner, include_extras=True)
        self._handles = {
            key: hint for key, hint in hints.items() if hint in (NativeCall, AsyncNativeCall)
        }
        if (NativeCall if self.is_async else AsyncNativeCall) in self._handles.values():
            raise TypeError(
                f"`{self.name}`: a `def` takes a NativeCall, and an `async def` an AsyncNativeCall"
            )
        try:
            self.schema_json = to_json(self._derive(hints) if schema is None else schema)
        except TypeError as error:
            raise TypeError(f"`{self.name}`: {error}") from None

    def _derive(self, hints: Mapping[str, Any]) -> dict[str, Any]:
        own = [
            one
            for one in inspect.signature(self._function).parameters.values()
            if one.name not in self._handles and one.name not in self._bound
        ]
        if any(one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY) for one in own):
            raise TypeError("arguments come by name; name each, or give `toolcell.tool` a `schema`")
        fields = {one.name: hints.get(one.name, Any) for one in own}
        return _schema.of_fields(fields, [one.name for one in own if one.default is one.empty])

    def _start(self, invocation: Invocation, functions: Functions) -> Any:
        handles = {key: kind(invocation, functions) for key, kind in self._handles.items()}
        given = json.loads(invocation.arguments).items()
        # A caller must not replace a keyword bound by `partial`, even if the `schema` allows it.
        return self._function(
            **{key: value for key, value in given if key not in self._bound} | handles
        )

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
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    schema: Mapping[str, Any] | None = None,
    read_only: bool = False,
    timeout: float | None = None,
) -> Callable[[F], F]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Sets what a function's name, docstring and annotations don't say.

    `read_only` says that it changes no file and no store, so that it runs beside other calls.
    `timeout` is in seconds.
    """
    if unknown := set(options) - {"name", "description", "schema", "read_only", "timeout"}:
        raise TypeError(f"`tool` has no option {unknown.pop()!r}")
    if function is None:
        return functools.partial(tool, **options)

    def marked(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    async def marked_async(*args: Any, **kwargs: Any) -> Any:
        return await function(*args, **kwargs)

    is_async = inspect.iscoroutinefunction(function)
    wrapper = functools.wraps(function)(marked_async if is_async else marked)
    setattr(wrapper, _OPTIONS, options)
    return wrapper
