"""The `python` command: CPython's command line, over an interpreter that has started.

All that is at the top level runs once, when the component is built.
"""

import atexit
import builtins
import contextlib
import gc
import importlib
import io
import linecache
import os
import random
import runpy
import sys
import traceback
import warnings
from types import ModuleType

import toolcell_modes
import toolcell_stdlib
import toolcell_system
from wit_world import exports  # type: ignore[import-not-found]
from wit_world.imports import environment, exit  # type: ignore[import-not-found]

# What scripts import most is in the snapshot, and costs a run nothing.
PRELOADED = """
    argparse base64 collections csv dataclasses datetime decimal functools glob hashlib
    itertools json logging math pathlib pkgutil random re shutil statistics string tempfile
    textwrap typing
"""

USAGE = "usage: python [-BEIPbqsu] [-c COMMAND | -m MODULE | SCRIPT | -] [ARGUMENT]..."


class Run(exports.Run):  # type: ignore[misc]
    def run(self) -> None:
        os.chdir(environment.initial_cwd() or "/")
        os.environ.clear()
        os.environ.update(environment.get_environment())
        random.seed()
        toolcell_system.start_clock()
        try:
            main(environment.get_arguments()[1:])
            code = 0
        except SystemExit as stop:
            code = exit_code(stop)
        except BaseException as error:  # noqa: BLE001
            report(error)
            code = 1
        atexit._run_exitfuncs()
        flush_files()
        exit.exit_with_code(code)


def main(words: list[str]) -> None:
    flags, mode, subject, arguments = parse(words)
    if "u" in flags or os.environ.get("PYTHONUNBUFFERED"):
        toolcell_system.stop_buffering()
    if os.path.isdir("/packages"):
        sys.path.append("/packages")
    if not flags & {"E", "I"}:
        paths = os.environ.get("PYTHONPATH", "").split(":")
        sys.path[:0] = [os.path.abspath(path) for path in paths if path]
    if not flags & {"I", "P"}:
        first = os.path.dirname(os.path.realpath(subject)) if mode == "script" else ""
        sys.path.insert(0, os.getcwd() if mode == "-m" else first)
        forget_shadowed(first or ".")
    sys.argv = [subject if mode == "script" else mode, *arguments]
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module)["__builtins__"] = builtins

    if mode == "-m":
        runpy._run_module_as_main(subject)  # type: ignore[attr-defined]
    elif mode == "script" and (os.path.isdir(subject) or subject.endswith(".pyz")):
        sys.path.insert(0, os.path.abspath(subject))
        runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
    else:
        source, name = load(mode, subject)
        if mode != "-c":
            module.__file__ = name
        exec(compile(source, name, "exec", dont_inherit=True), vars(module))  # noqa: S102


def forget_shadowed(directory: str) -> None:
    """A script's own `random.py` comes before the one in the snapshot."""
    with contextlib.suppress(OSError):
        for name in os.listdir(directory):
            if name.endswith(".py") and name[:-3] in PRELOADED.split():
                sys.modules.pop(name[:-3], None)


def parse(words: list[str]) -> tuple[set[str], str, str, list[str]]:
    """The flags, what kind of thing to run, that thing, and its arguments."""
    flags: set[str] = set()
    while words and words[0].startswith("-") and words[0] != "-":
        word = words.pop(0)
        if word == "--":
            break
        if word in ("-V", "--version", "-h", "--help"):
            print(USAGE if "h" in word else f"Python {sys.version.split()[0]}")
            sys.exit(0)
        for at, flag in enumerate(word[1:], start=2):
            if flag in "cm" and (word[at:] or words):
                return flags, f"-{flag}", word[at:] or words.pop(0), words
            if flag == "W" and (word[at:] or words):
                warnings._setoption(word[at:] or words.pop(0))  # type: ignore[attr-defined]
                break
            # The others ask for what is so anyway.
            if flag not in "BEIPbqsu":
                misused(f"the option {word} is incomplete, or not supported\n{USAGE}")
            flags.add(flag)
    if words and words[0] != "-":
        return flags, "script", words[0], words[1:]
    return flags, "-" if words else "", "", words[1:]


def misused(why: str) -> None:
    print(f"python: {why}", file=sys.stderr)
    sys.exit(2)


def load(mode: str, subject: str) -> tuple[str | bytes, str]:
    """The source, and its name in tracebacks."""
    if mode == "-c":
        lines = [f"{line}\n" for line in subject.split("\n")]
        linecache.cache["<string>"] = (len(subject), None, lines, "<string>")
        return subject, "<string>"
    if mode != "script":
        return sys.stdin.buffer.read(), "<stdin>"
    path = os.path.abspath(subject)
    try:
        with open(path, "rb") as file:
            return file.read(), path
    except OSError as error:
        misused(f"can't open file {path!r}: [Errno {error.errno}] {error.strerror}")
        raise


def exit_code(stop: SystemExit) -> int:
    if stop.code is None or isinstance(stop.code, int):
        return (stop.code or 0) & 0xFF
    print(stop.code, file=sys.stderr)
    return 1


def report(error: BaseException) -> None:
    """Prints a traceback that starts in the user's code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    if sys.excepthook is sys.__excepthook__:
        traceback.print_exception(type(error), error, frames)
    else:
        sys.excepthook(type(error), error.with_traceback(frames), frames)


def flush_files() -> None:
    """The interpreter is never shut down, which is what would close those left open."""
    opened = [each for each in gc.get_objects() if isinstance(each, io.IOBase)]
    for file in (*reversed(opened), sys.stdout, sys.stderr, *STREAMS):
        try:
            file.flush()
        except (AttributeError, OSError, ValueError):
            continue


for preloaded in PRELOADED.split():
    importlib.import_module(preloaded)
toolcell_stdlib.embed()
toolcell_modes.install()
sys.dont_write_bytecode = True
# Those that componentize-py leaves are unbuffered, and cut a large write short.
# As in CPython, stderr is flushed after each line.
STREAMS = [
    open(fd, "w", buffering, errors=errors, closefd=False)  # noqa: SIM115
    for fd, buffering, errors in (
        (1, -1, "surrogateescape"),
        (2, 1, "backslashreplace"),
    )
]
sys.stdout, sys.stderr = vars(sys)["__stdout__"], vars(sys)["__stderr__"] = STREAMS
# No collection then touches the snapshot's pages, which a run would have to copy.
gc.collect()
gc.freeze()
