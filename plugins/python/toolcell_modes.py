"""Permission bits, which WASI lacks.

Without them, `shutil.copy` loses a script's `x`, and archives get files of mode 000.
"""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable
from typing import Any

from componentize_py_types import Err  # type: ignore[import-not-found]
from wit_world.imports import fs  # type: ignore[import-not-found]


def _absolute(path: Any, options: dict[str, Any]) -> str | None:
    """None for what is given by a descriptor."""
    if isinstance(path, int) or options.get("dir_fd") is not None:
        return None
    return os.path.join(os.getcwd(), os.fsdecode(path))


def _with_mode(plain: Callable[..., os.stat_result]) -> Callable[..., os.stat_result]:
    def wrapper(path: Any, **options: Any) -> os.stat_result:
        found = plain(path, **options)
        mode = 0o644 if stat.S_ISREG(found.st_mode) else 0o755
        if (name := _absolute(path, options)) and not stat.S_ISLNK(found.st_mode):
            with contextlib.suppress(Err):
                mode = fs.stat(name).mode
        by_name: Any = found.__reduce__()[1][1]
        return os.stat_result((found.st_mode | mode, *found[1:]), by_name)

    for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        if plain in able:
            able.add(wrapper)
    return wrapper


def _chmod(path: Any, mode: int, **options: Any) -> None:
    os.stat(path, **options)
    # No bits at all are what `DirEntry.stat` still reports, and nobody means to set.
    if (name := _absolute(path, options)) and mode & 0o777:
        try:
            fs.chmod(name, mode & 0o777)
        except Err as error:
            raise PermissionError(error.value.value) from None


def _access(path: Any, wanted: int, **options: Any) -> bool:
    try:
        return os.stat(path).st_mode >> 6 & wanted == wanted
    except OSError:
        return False


def install() -> None:
    """Run once, when the build has done with the filesystem."""
    copystat = shutil.copystat
    patches: list[tuple[object, str, object]] = [
        *(
            (os, name, _with_mode(getattr(os, name)))
            for name in ("stat", "lstat", "fstat")
        ),
        (os, "access", _access),
        (os, "chmod", _chmod),
        (
            shutil,
            "copystat",
            lambda src, dst, **how: copystat(os.fspath(src), dst, **how),
        ),
    ]
    for module, name, replacement in patches:
        setattr(module, name, replacement)
