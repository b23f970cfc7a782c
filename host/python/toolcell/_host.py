"""Hosts."""

import copy
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from os import fspath
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from . import _native
from ._functions import Function
from ._sandbox import AsyncSandbox, Path, Sandbox
from ._store import AsyncStore, Store
from ._types import Skill, skills_of, to_bytes
from ._waiting import Functions, Handle, Step, awaitable, blocking, same, wait

if TYPE_CHECKING:
    from typing_extensions import Self

S = TypeVar("S")


class _Host(Handle, Generic[S]):
    _sandbox_class: Callable[[_native.Sandbox, Functions, Hashable], S]

    def __init__(
        self,
        *,
        in_memory: bool = False,
        state_dir: Path | None = None,
        cache_dir: Path | None = None,
        config_file: Path | None = None,
        config: str | None = None,
        plugins: Sequence[Path] = (),
        commands: Mapping[str, Path] | None = None,
        skills: Sequence[Path] = (),
        grants: Sequence[str] = (),
        tools: Sequence[Callable[..., Any]] = (),
    ) -> None:
        """Opens the state and loads the plugins. One that can't be loaded is left out, with a warning.

        As it comes, it has the bundled tools, and the state and config of the `toolcell` command.

        Args:
            in_memory: Keep sandboxes and stores in memory only, and look for no config file.
            state_dir: In place of TOOLCELL_HOME.
            cache_dir: For compiled code, in place of TOOLCELL_CACHE.
            config_file: In place of config.toml in the state directory.
            config: The same as TOML text.
            plugins: Components, each named after its file. They may only read files until granted more.
            commands: WASI programs for the shell, by name.
            skills: Directories of skills.
            grants: As `--grant` takes them, such as "fetch.hosts=example.com:443".
            tools: Functions. They are not isolated.
        """
        if config is not None and config_file is not None:
            raise ValueError("give `config` or `config_file`, and not both")
        for name, items in (
            ("plugins", plugins),
            ("skills", skills),
            ("grants", grants),
        ):
            if isinstance(items, str):
                raise TypeError(f"`{name}` is a list; write [{items!r}]")
        functions = [Function(one) for one in tools]
        for function in functions:
            if function.is_async and isinstance(self, Host):
                raise TypeError(f"`{function.name}` is an `async def`, which takes an AsyncHost")
        setup = {
            "in_memory": in_memory,
            "state_dir": state_dir,
            "cache_dir": cache_dir,
            "config_file": config_file,
            "config": config,
            "plugins": list(plugins),
            "commands": dict(commands or {}),
            "skills": list(skills),
            "grants": list(grants),
            "tools": functions,
        }
        self._native: _native.Host = wait(self, Step(_native.Host.build(setup), same))
        self._functions = {function.name: function for function in functions}
        self._owner = (object(), "local")
        for warning in self._native.warnings():
            warnings.warn(warning, RuntimeWarning, stacklevel=2)

    def tenant(self, name: str) -> "Self":
        """The same host, for another tenant. None can reach another's sandboxes or stores."""
        other = copy.copy(self)
        other._native, other._owner = self._native.tenant(name), (self._owner[0], name)
        return other

    def skills(self) -> list[Skill]:
        """The skills of its directories, as they were when it was made."""
        return skills_of(self._native.skills())

    def _wrap(self, native: _native.Sandbox) -> S:
        return self._sandbox_class(native, self._functions, self._owner)

    def _sandbox(
        self,
        name: str | None = None,
        *,
        mount: Path | None = None,
        mode: Literal["held", "rw", "ro"] = "held",
        project: str | None = None,
        files: Mapping[str, str | bytes] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Step[S]:
        """Opens the sandbox of a name, making it if need be. Without a name, it makes a new one.

        Args:
            mount: A directory to show at /workspace.
            mode: Whether writes to that are held until `apply`, go through, or are refused.
            project: Whose stores it shares. Default: its directory's, else those of "default".
            files: What a new one starts with.
            env: A new one's environment.
        """
        if mount is None and mode != "held":
            raise ValueError("`mode` is that of a `mount`; give one")
        contents = [(fspath(path), to_bytes(content)) for path, content in (files or {}).items()]
        op = self._native.open(
            name,
            None if mount is None else (mount, mode),
            project,
            contents,
            dict(env or {}),
        )
        return Step(op, self._wrap)

    def _get_sandbox(self, name: str) -> Step[S]:
        """Finds a sandbox, or raises `NotFoundError`."""
        return Step(self._native.get(name), self._wrap)

    def _sandboxes(self) -> Step[list[S]]:
        """The tenant's sandboxes, in name order."""
        return Step(
            self._native.sandboxes(),
            lambda found: [self._wrap(native) for native in found],
        )

    def _warm(self) -> Step[int]:
        """Compiles what is not in the cache yet, so that no call has to. Returns how many components it has."""
        return Step(self._native.warm(), same)


class Host(_Host[Sandbox]):
    """Holds the plugins and the state. Make one, and share it among threads."""

    _sandbox_class = Sandbox
    sandbox = blocking(_Host[Sandbox]._sandbox)
    get_sandbox = blocking(_Host[Sandbox]._get_sandbox)
    sandboxes = blocking(_Host[Sandbox]._sandboxes)
    warm = blocking(_Host[Sandbox]._warm)

    def store(self, name: str, *, project: str = "default") -> Store:
        """A store of a project."""
        return Store(self._native.store(name, project))


class AsyncHost(_Host[AsyncSandbox]):
    """As `Host`, for asyncio. Making one blocks, so do that at the start."""

    _sandbox_class = AsyncSandbox
    sandbox = awaitable(_Host[AsyncSandbox]._sandbox)
    get_sandbox = awaitable(_Host[AsyncSandbox]._get_sandbox)
    sandboxes = awaitable(_Host[AsyncSandbox]._sandboxes)
    warm = awaitable(_Host[AsyncSandbox]._warm)

    def store(self, name: str, *, project: str = "default") -> AsyncStore:
        """A store of a project."""
        return AsyncStore(self._native.store(name, project))
