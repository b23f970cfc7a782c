"""The sandbox's files. Relative paths start at /workspace. `open` sees the same ones."""

from ._host import ToolError, host, interface, to_bytes
from ._text import decode

_fs = interface("imports.fs")


def read(path: str) -> bytes:
    return bytes(host(_fs.read, path))


def read_text(path: str, encoding: str = "utf-8") -> str:
    """As its byte order mark says, or else in `encoding`. Malformed bytes are an error."""
    try:
        return decode(read(path), encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise ToolError(
            f"line {line} of `{path}` is not {error.encoding.upper()}"
        ) from None


def write(path: str, data: str | bytes) -> None:
    host(_fs.write, path, to_bytes(data))


def append(path: str, data: str | bytes) -> None:
    host(_fs.append, path, to_bytes(data))


def exists(path: str) -> bool:
    return bool(host(_fs.exists, path))


def readdir(path: str = ".") -> list[str]:
    return [entry.name for entry in host(_fs.readdir, path)]


def mkdir(path: str) -> None:
    """With its parents."""
    host(_fs.mkdir, path, True)


def move(source: str, target: str) -> None:
    host(_fs.mv, source, target)


def remove(path: str, *, recursive: bool = False) -> None:
    host(_fs.rm, path, recursive, False)
