"""Checks traffic with the Bot API against aiogram's types.

Each line of stdin is a JSON object with `updates` and `calls`, and each call has a `method`, its
`parameters` and, unless it failed, its `result`. For each, a line of stdout lists what is wrong.
"""

import json
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from aiogram import methods
from aiogram.types import Update
from pydantic import BaseModel, TypeAdapter, ValidationError


def stray_fields(value: Any, path: str) -> Iterator[str]:
    """aiogram lets unknown and deprecated fields through."""
    if isinstance(value, list):
        for item in value:
            yield from stray_fields(item, path)
    elif isinstance(value, BaseModel):
        fields = type(value).model_fields
        for name in value.model_fields_set:
            if name not in fields:
                yield f"{path}.{name} is unknown"
            elif fields[name].json_schema_extra == {"deprecated": True}:
                yield f"{path}.{name} is deprecated"
            else:
                yield from stray_fields(getattr(value, name), f"{path}.{name}")


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def faults(kind: Any, value: Any, path: str, strict: bool = False) -> Iterator[str]:
    try:
        parsed = adapter(kind).validate_json(json.dumps(value), strict=strict)
    except ValidationError as error:
        yield f"{path}: {str(error)[:1000]}"
    else:
        yield from stray_fields(parsed, path)


def faults_of_call(call: dict[str, Any]) -> Iterator[str]:
    name = call["method"]
    method = getattr(methods, name[0].upper() + name[1:], None)
    if method is None or method.__api_method__ != name:
        yield f"{name} is no method"
        return
    yield from faults(method, call["parameters"], name, strict=True)
    for kind in call["parameters"].get("allowed_updates", []):
        if kind not in Update.model_fields:
            yield f"{kind} is no kind of update"
    if "result" in call:
        yield from faults(method.__returning__, call["result"], f"the result of {name}")


for line in sys.stdin:
    traffic = json.loads(line)
    found = {
        fault
        for update in traffic["updates"]
        for fault in faults(Update, update, "update")
    }
    found |= {fault for call in traffic["calls"] for fault in faults_of_call(call)}
    print(json.dumps(sorted(found)), flush=True)
