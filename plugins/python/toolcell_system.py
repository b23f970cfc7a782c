"""What scripts expect of a system, and a snapshot under WASI lacks."""

import builtins
import io
import sys
import time
from typing import Any

_open = io.open
_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}


class _Null(io.RawIOBase):
    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return 0

    def write(self, data: Any) -> int:
        return len(data)


def _open_device(file: Any, mode: str = "r", *more: Any, **options: Any) -> Any:
    if file == "/dev/null":
        return (
            _Null()
            if "b" in mode
            else io.TextIOWrapper(io.BufferedRWPair(_Null(), _Null()))
        )
    if isinstance(file, str) and file in _STREAMS:
        sys.stdout.flush()
        file, mode = _STREAMS[file], mode.replace("a", "w")
        options["closefd"] = False
    return _open(file, mode, *more, **options)


def start_clock() -> None:
    """The C library counts from a moment of the build."""
    start = time.monotonic()
    vars(time)["process_time"] = lambda: time.monotonic() - start


def install() -> None:
    vars(builtins)["open"] = vars(io)["open"] = _open_device
