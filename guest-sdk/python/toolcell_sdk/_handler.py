"""`@tool`, and the exports that serve the functions which have it."""

import inspect
import json
import random
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar, overload

from . import _schema
from ._host import Err, ToolError, interface

Function = TypeVar("Function", bound=Callable[..., object])

_types, _exports = interface("imports.types"), interface("exports.handler")
_tools: dict[str, tuple[dict[str, Any], Callable[..., object]]] = {}


@overload
def tool(function: Function, /) -> Function: ...
@overload
def tool(
    *,
    name: str | None = None,
    read_only: bool = False,
    files: Literal["none", "read", "write"] = "none",
    stores: Sequence[str] = (),
    hosts: Sequence[str] = (),
    connections: Sequence[str] = (),
    tools: Sequence[str] = (),
    commands: Sequence[str] = (),
) -> Callable[[Function], Function]: ...
def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    read_only: bool = False,
    **requests: Any,
) -> Any:
    """Makes a function a tool, which gets what it requests here and the operator allows.

    Its docstring is the description, and its parameters are the arguments. Describe one
    with `Annotated[int, "…"]`; a default makes it optional. It returns text, None, or
    anything that JSON can hold. If it raises, its writes are dropped.
    """
    known = ["files", "stores", "hosts", "connections", "tools", "commands"]
    if unknown := requests.keys() - known:
        raise TypeError(f"a tool requests {', '.join(known)}, and not {unknown.pop()}")

    def register(function: Function) -> Function:
        own, description = name or function.__name__, inspect.getdoc(function)
        if not description:
            raise TypeError(f"`{own}` needs a docstring: a model has nothing else")
        if own in _tools or inspect.iscoroutinefunction(function):
            raise TypeError(
                f"`{own}` is there twice, or is async, which a tool can't be"
            )
        try:
            schema = _schema.of_parameters(function)
        except RecursionError:
            raise TypeError(
                f"a type of `{own}` contains itself; use Any there"
            ) from None
        declared = {
            "name": own,
            "description": description,
            "input_schema": schema,
            "read_only": read_only,
            "requests": requests,
        }
        _tools[own] = declared, function
        return function

    return register(function) if function else register


class Handler:
    def describe(self) -> str:
        return json.dumps({"tools": [declared for declared, _ in _tools.values()]})

    def call(self, name: str, arguments: str) -> list[object]:
        # Every instance starts from one snapshot, which has the generator's state too.
        random.seed()
        try:
            function = _tools[name][1]
            result = function(**_schema.parse_fields(function, json.loads(arguments)))
            if isinstance(result, str):
                return [_types.Content_Text(result)]
            return (
                [] if result is None else [_types.Content_Json(_schema.to_json(result))]
            )
        except (Exception, SystemExit) as error:  # noqa: BLE001
            raise Err(_exports.Failure_Other(_explain(error))) from None
        finally:
            sys.stdout.flush()
            sys.stderr.flush()


def _explain(error: BaseException) -> str:
    if isinstance(error, ToolError):
        return str(error)
    frames = list(traceback.walk_tb(error.__traceback__))[:0:-1]
    lines = (
        f"\n  at {frame.f_code.co_name} ({frame.f_code.co_filename.split('/')[-1]}:{line})"
        for frame, line in frames[:12]
    )
    return f"{type(error).__name__}: {error}{''.join(lines)}"
