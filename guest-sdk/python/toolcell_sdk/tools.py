"""Other tools, called inside this call's transaction."""

import json
from collections.abc import Mapping
from typing import Any

from ._host import host, interface
from ._schema import to_json

_tools, _types = interface("imports.tools"), interface("imports.types")


def call(name: str, arguments: Mapping[str, object] | None = None) -> Any:
    """Returns the tool's JSON, parsed, or else its text."""
    blocks = host(_tools.call, name, to_json(dict(arguments or {})))
    for block in blocks:
        if isinstance(block, _types.Content_Json):
            return json.loads(block.value)
    return "\n".join(b.value for b in blocks if isinstance(b, _types.Content_Text))
