"""From a function's annotations to a JSON Schema."""

import types
from collections.abc import Mapping, Sequence
from typing import (
    Annotated,
    Any,
    Literal,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

_SCALARS = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


def of_fields(
    hints: Mapping[str, Any], required: Sequence[str], within: tuple[Any, ...] = ()
) -> dict[str, Any]:
    properties = {name: of_type(hint, within) for name, hint in hints.items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def _mark(hint: Any) -> str | None:
    if get_origin(hint) is Annotated:
        return _mark(get_args(hint)[0])
    name = getattr(get_origin(hint), "_name", None)
    return name if name in ("Required", "NotRequired") else None


def of_type(hint: Any, within: tuple[Any, ...]) -> dict[str, Any]:
    """Only types whose values are what JSON parses to, so that a function gets what it declares."""
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if hint is Any or hint is object:
        return {}
    if origin is Annotated:
        described = [{"description": note} for note in inner[1:] if isinstance(note, str)]
        return of_type(inner[0], within) | (described[0] if described else {})
    if _mark(hint):
        return of_type(inner[0], within)
    if origin is Literal:
        kinds = {_SCALARS.get(type(value)) for value in inner}
        return ({"type": kinds.pop()} if len(kinds) == 1 else {}) | {"enum": list(inner)}
    if origin is Union or origin is types.UnionType:
        return {"anyOf": [of_type(case, within) for case in inner]}
    if origin in (list, Sequence):
        return {"type": "array", "items": of_type(inner[0], within) if inner else {}}
    if origin in (dict, Mapping) and inner[:1] in ((), (str,)):
        return {"type": "object"} | (
            {"additionalProperties": of_type(inner[1], within)} if inner else {}
        )
    if is_typeddict(hint) and hint not in within:
        hints = get_type_hints(hint, include_extras=True)
        # `__required_keys__` does not see into annotations that are strings.
        marks = {name: _mark(field) for name, field in hints.items()}
        required = [
            name
            for name, mark in marks.items()
            if mark == "Required" or (not mark and name in hint.__required_keys__)
        ]
        return of_fields(hints, required, (*within, hint))
    if isinstance(hint, type) and hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    raise TypeError(
        f"{hint!r} is not a type of JSON: use str, int, float, bool, None, list, dict, Literal, "
        "a union or a TypedDict that does not contain itself, or give `toolcell.tool` a `schema`"
    )
