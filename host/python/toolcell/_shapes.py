"""Tools, calls and results as the OpenAI and Anthropic APIs write them."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ._errors import (
    ConfigError,
    Error,
    ForkedError,
    InvalidError,
    NotFoundError,
    StorageError,
)
from ._types import File, Output, Tool

Api = Literal["openai", "openai-responses", "anthropic"]

_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_PDF = "application/pdf"


def definition(api: Api, tool: Tool) -> dict[str, Any]:
    about = {"name": tool.name, "description": tool.description}
    if api == "anthropic":
        return about | {"input_schema": tool.input_schema}
    if api == "openai":
        return {
            "type": "function",
            "function": about | {"parameters": tool.input_schema},
        }
    if api == "openai-responses":
        return {
            "type": "function",
            **about,
            "parameters": tool.input_schema,
            "strict": False,
        }
    raise ValueError(f'the API is "openai", "openai-responses" or "anthropic", not {api!r}')


def _field(item: Any, name: str) -> Any:
    return item.get(name) if isinstance(item, Mapping) else getattr(item, name, None)


@dataclass
class ToolCall:
    """A model's call of a tool."""

    api: Api
    id: str
    tool: str
    arguments: Any

    @staticmethod
    def parse(call: Any) -> "ToolCall":
        if function := _field(call, "function"):
            return ToolCall(
                "openai",
                _field(call, "id"),
                _field(function, "name"),
                _field(function, "arguments"),
            )
        if _field(call, "type") == "function_call":
            return ToolCall(
                "openai-responses",
                _field(call, "call_id"),
                _field(call, "name"),
                _field(call, "arguments"),
            )
        if _field(call, "type") == "tool_use":
            return ToolCall(
                "anthropic",
                _field(call, "id"),
                _field(call, "name"),
                _field(call, "input"),
            )
        raise TypeError(
            f"this is no call of a tool, but of the type {_field(call, 'type')!r}; "
            "give one of OpenAI's `tool_calls`, a `function_call` item or a `tool_use` block"
        )

    def arguments_json(self) -> str:
        """Passes on even malformed arguments, so that the host can say what is wrong with them."""
        if isinstance(self.arguments, str):
            return self.arguments.encode(errors="backslashreplace").decode().strip() or "{}"
        return json.dumps({} if self.arguments is None else self.arguments)

    def result(self, output: Output) -> dict[str, Any]:
        blocks = [(file, self._block(file)) for file in output.files]
        unshown = [
            f"[{file.name!r}, of the type {file.media_type}, can't be shown]"
            for file, block in blocks
            if not block
        ]
        text = "\n\n".join(part for part in (output.text, *output.notes, *unshown) if part.strip())
        return self._message(text, [block for _, block in blocks if block])

    def failure(self, error: Error) -> dict[str, Any]:
        """Returns the error as a message for the model, or raises it if no model could fix it."""
        if isinstance(error, (ConfigError, ForkedError, InvalidError, NotFoundError, StorageError)):
            raise error
        if self.api == "anthropic":
            return self._message(str(error), []) | {"is_error": True}
        return self._message(f"Error: {error}", [])

    def _message(self, text: str, files: list[dict[str, Any]]) -> dict[str, Any]:
        kind = "text" if self.api == "anthropic" else "input_text"
        content = (
            [{"type": kind, "text": text}] * bool(text) + files if files else text or "(no output)"
        )
        if self.api == "anthropic":
            return {"type": "tool_result", "tool_use_id": self.id, "content": content}
        if self.api == "openai":
            return {"role": "tool", "tool_call_id": self.id, "content": content}
        return {"type": "function_call_output", "call_id": self.id, "output": content}

    def _block(self, file: File) -> dict[str, Any] | None:
        if self.api == "openai" or file.media_type not in (*_IMAGES, _PDF):
            return None
        data, is_pdf = base64.b64encode(file.data).decode(), file.media_type == _PDF
        if self.api == "anthropic":
            source = {"type": "base64", "media_type": file.media_type, "data": data}
            return {"type": "document" if is_pdf else "image", "source": source}
        url = f"data:{file.media_type};base64,{data}"
        if is_pdf:
            return {"type": "input_file", "filename": file.name, "file_data": url}
        return {"type": "input_image", "image_url": url}
