"""The generated bindings, which exist only inside the component."""

import importlib
import re
from collections.abc import Callable
from typing import Any

Err: Any = importlib.import_module("componentize_py_types").Err


def interface(name: str) -> Any:
    return importlib.import_module(f"wit_world.{name}")


class ToolError(Exception):
    """A failure whose message goes to the model as it is.

    For one of the host's, `kind` is the case of the WIT's error, such as "not-found".
    """

    def __init__(self, message: str, kind: str = "other") -> None:
        super().__init__(message)
        self.kind = kind


def host(operation: Callable[..., Any], *parameters: object) -> Any:
    try:
        return operation(*parameters)
    except Err as error:
        words = re.findall("[A-Z][a-z]*", type(error.value).__name__)[1:]
        raise ToolError(error.value.value, "-".join(words).lower()) from None


def to_bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data
