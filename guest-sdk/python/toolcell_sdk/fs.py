"""The sandbox's files. Relative paths start at /workspace. `open` sees the same ones."""

from ._host import host, interface, to_bytes

_fs = interface("imports.fs")


def read(path: str) -> bytes:
    return bytes(host(_fs.read, path))


def read_text(path: str) -> str:
    """As UTF-8, without its byte order mark."""
    return read(path).decode().removeprefix("\ufeff")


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
