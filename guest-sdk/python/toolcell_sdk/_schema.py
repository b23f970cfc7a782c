"""Type annotations as JSON Schema, and values of those types from and to JSON."""

import dataclasses
import enum
import inspect
import json
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

Schema = dict[str, Any]

SCALARS = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}


def hints(owner: object) -> dict[str, Any]:
    return typing.get_type_hints(owner, include_extras=True)


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (typing.Union, types.UnionType)


def of_parameters(function: Callable[..., object]) -> Schema:
    """The schema of a function's or a dataclass's parameters."""
    properties, required, annotated = {}, [], hints(function)
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise TypeError(f"`{name}` of `{function.__name__}` can't have a star")
        if name not in annotated:
            raise TypeError(f"`{name}` of `{function.__name__}` needs a type")
        properties[name] = of(annotated[name])
        if parameter.default is parameter.empty:
            required.append(name)
    return closed(properties, required)


def is_required(typed_dict: Any, name: str) -> bool:
    """`__required_keys__` alone is wrong where annotations are postponed."""
    hint = hints(typed_dict)[name]
    marker = get_origin(get_args(hint)[0] if get_origin(hint) is Annotated else hint)
    if marker in (typing.Required, typing.NotRequired):
        return marker is typing.Required
    return name in typed_dict.__required_keys__


def closed(properties: Schema, required: list[str]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def of(hint: Any) -> Schema:
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if origin is Annotated:
        texts = [{"description": text} for text in inner[1:] if isinstance(text, str)]
        return of(inner[0]) | next(iter(texts), {})
    if origin in (typing.Required, typing.NotRequired):
        return of(inner[0])
    if hint is Any:
        return {}
    if origin in SCALARS:
        return {"type": SCALARS[origin]}
    if origin is Literal:
        return {"enum": list(inner)}
    if is_union(hint):
        return {"anyOf": [of(one) for one in inner]}
    if origin is list:
        return {"type": "array", "items": of(inner[0] if inner else Any)}
    if origin is dict:
        if inner and inner[0] is not str:
            raise TypeError(f"{hint} has no JSON form: JSON's keys are str")
        values = of(inner[1] if inner else Any)
        return {"type": "object", "additionalProperties": values}
    if typing.is_typeddict(hint):
        fields = {name: of(field) for name, field in hints(hint).items()}
        return closed(fields, [name for name in fields if is_required(hint, name)])
    if isinstance(hint, enum.EnumMeta):
        members: list[enum.Enum] = list(hint)
        return {"enum": [member.value for member in members]}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return of_parameters(hint)
    raise TypeError(
        f"{hint} has no JSON form; use str, int, float, bool, list, dict, None, "
        "a union, a Literal, an Enum, a TypedDict or a dataclass"
    )


def parse_fields(owner: object, values: dict[str, Any]) -> dict[str, Any]:
    annotated = hints(owner)
    return {name: parse(annotated[name], value) for name, value in values.items()}


def parse(hint: Any, value: Any) -> Any:
    """A value that has passed the type's schema, with its dataclasses and enums."""
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if origin in (Annotated, typing.Required, typing.NotRequired):
        return parse(inner[0], value)
    if is_union(hint):
        return parse(next((one for one in inner if fits(of(one), value)), Any), value)
    if origin is list and inner:
        return [parse(inner[0], item) for item in value]
    if origin is dict and inner:
        return {key: parse(inner[1], item) for key, item in value.items()}
    if typing.is_typeddict(hint):
        return parse_fields(hint, value)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return hint(**parse_fields(hint, value))
    return hint(value) if isinstance(hint, enum.EnumMeta) else value


def fits(schema: Schema, value: Any) -> bool:
    """Whether a value looks like this one of a union's types."""
    if "enum" in schema:
        return value in schema["enum"]
    if "anyOf" in schema:
        return any(fits(one, value) for one in schema["anyOf"])
    kind = schema.get("type")
    if kind == "array":
        return isinstance(value, list) and all(fits(schema["items"], v) for v in value)
    if kind == "object" and isinstance(value, dict):
        fields, others = schema.get("properties", {}), schema["additionalProperties"]
        return set(schema.get("required", ())) <= value.keys() and all(
            (own := fields.get(name, others)) is not False and fits(own, item)
            for name, item in value.items()
        )
    found = SCALARS.get(type(value))
    return kind in (None, found) or (kind, found) == ("number", "integer")


def to_json(value: object) -> str:
    def plain(other: object) -> object:
        if isinstance(other, enum.Enum):
            return other.value
        if dataclasses.is_dataclass(other) and not isinstance(other, type):
            return dataclasses.asdict(other)
        raise TypeError(f"{type(other).__name__} has no JSON form")

    return json.dumps(
        value, default=plain, ensure_ascii=False, allow_nan=False, separators=(",", ":")
    )
