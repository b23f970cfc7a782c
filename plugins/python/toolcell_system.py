"""What scripts expect of a system, and a snapshot under WASI lacks."""

import io
import sys
import time


class _Unbuffered(io.TextIOWrapper):
    def write(self, text: str) -> int:
        written = super().write(text)
        self.flush()
        return written


def start_clock() -> None:
    """The C library counts from a moment of the build."""
    start = time.monotonic()
    vars(time)["process_time"] = lambda: time.monotonic() - start


def stop_buffering() -> None:
    """Does what `-u` asks for."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        setattr(sys, name, _Unbuffered(stream.buffer, stream.encoding, stream.errors))
