"""The shell and other commands, run inside this call's transaction."""

from collections.abc import Sequence
from dataclasses import dataclass

from ._host import host, interface, to_bytes

_exec = interface("imports.exec")


@dataclass
class Output:
    exit_code: int
    stdout: bytes
    stderr: bytes


def run(argv: Sequence[str], stdin: str | bytes = b"") -> Output:
    """Runs a command, such as ["bash", "-c", "ls"]."""
    ran = host(_exec.run, _exec.Command(list(argv), None, None, to_bytes(stdin), None))
    return Output(ran.exit_code, ran.stdout, ran.stderr)
