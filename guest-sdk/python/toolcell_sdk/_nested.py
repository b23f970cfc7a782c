"""Other tools and commands, inside this call's transaction."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._host import host, interface, to_bytes
from ._schema import to_json

_tools, _exec = interface("imports.tools"), interface("imports.exec")
_types = interface("imports.types")


def call_tool(name: str, /, **arguments: object) -> Any:
    """Returns the tool's JSON, parsed, or else its text."""
    blocks = host(_tools.call, name, to_json(arguments))
    for block in blocks:
        if isinstance(block, _types.Content_Json):
            return json.loads(block.value)
    return "\n".join(b.value for b in blocks if isinstance(b, _types.Content_Text))


@dataclass
class Ran:
    exit_code: int
    stdout: bytes
    stderr: bytes


def run(argv: Sequence[str], stdin: str | bytes = b"") -> Ran:
    """Runs a command, such as ["bash", "-c", "ls"]."""
    ran = host(_exec.run, _exec.Command(list(argv), None, None, to_bytes(stdin), None))
    return Ran(ran.exit_code, ran.stdout, ran.stderr)
