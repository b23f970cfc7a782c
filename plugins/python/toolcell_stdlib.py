"""The whole standard library, kept in the component's memory.

componentize-py keeps only what has been imported when it takes its snapshot. So every
module is compiled before that, and an importer serves them from memory afterwards.
"""

import marshal
import os
import sys
import zlib
from collections.abc import Iterator
from importlib.abc import InspectLoader, PathEntryFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import CodeType, ModuleType

ROOT = "/python"
LEFT_OUT = {"__pycache__", "ensurepip", "idlelib", "test", "tkinter", "turtledemo"}

# What is added to a module's source. The loop's socket pair is only for threads and
# signals to wake it, and here are neither these nor socket pairs.
ADDED = {
    f"{ROOT}/asyncio/selector_events.py": b"""
for _name in ("_make_self_pipe", "_close_self_pipe", "_write_to_self"):
    setattr(BaseSelectorEventLoop, _name, lambda self: None)
"""
}

# By path: the source, for tracebacks, and the code. Both are compressed.
_modules: dict[str, tuple[bytes, bytes]] = {}


class Loader(InspectLoader):
    def __init__(self, path: str) -> None:
        self.path = path

    def get_source(self, fullname: str) -> str:
        return zlib.decompress(_modules[self.path][0]).decode(errors="replace")

    def get_code(self, fullname: str) -> CodeType:
        code: CodeType = marshal.loads(zlib.decompress(_modules[self.path][1]))
        return code

    def is_package(self, fullname: str) -> bool:
        return self.path.endswith("/__init__.py")


class Finder(PathEntryFinder):
    def __init__(self, directory: str) -> None:
        if not f"{directory}/".startswith(f"{ROOT}/"):
            raise ImportError("not in the standard library")
        self.directory = directory

    def find_spec(
        self, fullname: str, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        stem = f"{self.directory}/{fullname.rpartition('.')[2]}"
        for path, inside in ((f"{stem}/__init__.py", [stem]), (f"{stem}.py", None)):
            if path in _modules:
                spec = ModuleSpec(fullname, Loader(path), origin=path)
                spec.submodule_search_locations, spec.has_location = inside, True
                return spec
        return None


def _sources() -> Iterator[str]:
    for directory, inner, names in os.walk(ROOT):
        inner[:] = [name for name in inner if name not in LEFT_OUT]
        yield from (f"{directory}/{name}" for name in names if name.endswith(".py"))


def embed() -> None:
    """Run once, after the last import that is to be in the snapshot."""
    for path in _sources():
        with open(path, "rb") as file:
            source = file.read() + ADDED.get(path, b"")
        code = marshal.dumps(compile(source, path, "exec", dont_inherit=True))
        _modules[path] = zlib.compress(source), zlib.compress(code)
    for module in list(sys.modules.values()):
        spec = getattr(module, "__spec__", None)
        if (
            spec
            and isinstance(spec.loader, SourceFileLoader)
            and spec.origin in _modules
        ):
            module.__loader__ = spec.loader = Loader(spec.origin)
    sys.path[:] = [ROOT]
    sys.path_hooks.insert(0, Finder)
    sys.path_importer_cache.clear()
