"""Blocking on an operation, and awaiting it.

Each operation is written once, as a method that returns a `Step`. `blocking` and `awaitable` make
the public methods from it.
"""

import asyncio
import inspect
from collections.abc import Callable, Coroutine, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Protocol, TypeVar, get_args
from weakref import WeakKeyDictionary

from ._errors import Error, InvalidError, ToolError
from ._native import InputRequest, Invocation, Op, Printed, WakeupSocket

T = TypeVar("T")
P = ParamSpec("P")

_INSIDE: ContextVar[tuple[list[Hashable], ...]] = ContextVar("inside", default=())
"""The sandboxes whose calls the running code is inside. Each list is emptied when its function
ends, because a task that the function has started keeps a copy of the context."""


class Answerer(Protocol):
    """A function that is a tool. Both methods return the exception that it raised, if any."""

    def answer(self, invocation: Invocation, functions: "Functions") -> Exception | None: ...

    async def answer_async(
        self, invocation: Invocation, functions: "Functions"
    ) -> Exception | None: ...


Functions = Mapping[str, Answerer]
OnOutput = Callable[[Literal["stdout", "stderr"], bytes], object]


class Handle:
    """Something that has operations."""

    _functions: Functions = MappingProxyType({})
    _sandbox_key: Hashable = None
    """Identifies the sandbox that it belongs to, if any."""


H = TypeVar("H", bound=Handle)


@dataclass(slots=True)
class Step(Generic[T]):
    op: Op
    convert: Callable[[Any], T]
    recover: Callable[[Error], T] | None = None
    stdin: Iterator[bytes] | None = None
    on_output: OnOutput | None = None

    def show(self, printed: Printed) -> None:
        for stream, data in printed.take():
            if self.on_output:
                self.on_output(stream, data)

    def next_input(self) -> bytes | None:
        return None if self.stdin is None else next(self.stdin, None)

    def failed(self, error: Error, cause: Exception | None) -> T:
        if self.recover:
            return self.recover(error)
        raise error from (cause if isinstance(error, ToolError) else None)


def same(value: T) -> T:
    return value


def nothing(_: object) -> None:
    return None


def _check_outside(handle: Handle) -> None:
    if handle._sandbox_key is not None and [handle._sandbox_key] in _INSIDE.get():
        raise InvalidError(
            "a sandbox can't be entered from inside one of its calls; "
            "give the function a `toolcell.NativeCall` parameter, and use its `call`"
        )


@contextmanager
def _inside(handle: Handle) -> Iterator[None]:
    entered = [handle._sandbox_key]
    outer = _INSIDE.set((*_INSIDE.get(), entered))
    try:
        yield
    finally:
        entered.clear()
        _INSIDE.reset(outer)


def wait(handle: Handle, step: Step[T]) -> T:
    """Blocks until the step ends. It runs Python tools on this thread, and notices Ctrl-C."""
    if _INSIDE.get():
        _check_outside(handle)
    op, cause = step.op, None
    try:
        while True:
            event = op.wait()
            if isinstance(event, Invocation):
                with _inside(handle):
                    cause = handle._functions[event.tool].answer(event, handle._functions)
            elif isinstance(event, Printed):
                step.show(event)
            elif isinstance(event, InputRequest):
                event.reply(step.next_input())
            elif event is not ...:
                return step.convert(event)
    except Error as error:
        return step.failed(error, cause)
    except BaseException:
        op.cancel()
        raise


class _Listener:
    """Wakes the tasks of one event loop."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.wakeups = WakeupSocket()
        self.waiting: dict[int, asyncio.Future[None]] = {}
        loop.add_reader(self.wakeups.fileno(), self._wake)

    def _wake(self) -> None:
        for key in self.wakeups.take():
            if (waiter := self.waiting.pop(key, None)) and not waiter.done():
                waiter.set_result(None)


_LISTENERS: WeakKeyDictionary[asyncio.AbstractEventLoop, _Listener] = WeakKeyDictionary()


async def wait_async(handle: Handle, step: Step[T]) -> T:
    if _INSIDE.get():
        _check_outside(handle)
    loop, op = asyncio.get_running_loop(), step.op
    listener = _LISTENERS.get(loop) or _LISTENERS.setdefault(loop, _Listener(loop))
    tasks: set[asyncio.Task[None]] = set()
    cause = None

    async def answer(invocation: Invocation) -> None:
        nonlocal cause
        with _inside(handle):
            cause = await handle._functions[invocation.tool].answer_async(
                invocation, handle._functions
            )

    try:
        while True:
            event = op.poll(listener.wakeups, id(op))
            if isinstance(event, Invocation):
                tasks.add(task := loop.create_task(answer(event)))
                task.add_done_callback(tasks.discard)
            elif isinstance(event, Printed):
                step.show(event)
            elif isinstance(event, InputRequest):
                event.reply(await asyncio.to_thread(step.next_input))
            elif event is not ...:
                return step.convert(event)
            else:
                listener.waiting[id(op)] = waiter = loop.create_future()
                await waiter
    except Error as error:
        return step.failed(error, cause)
    finally:
        op.cancel()
        listener.waiting.pop(id(op), None)
        for task in tasks:
            task.cancel()


def _describe(method: Any, start: Callable[..., Any]) -> None:
    """Gives `method` the name and signature of `start`, for `help` and for error messages."""
    signature, name = inspect.signature(start), start.__name__.lstrip("_")
    (result,) = get_args(signature.return_annotation)
    method.__name__ = method.__qualname__ = start.__qualname__ = name
    method.__doc__ = start.__doc__
    method.__signature__ = signature.replace(
        return_annotation=signature.empty if isinstance(result, TypeVar) else result
    )


def blocking(
    start: Callable[Concatenate[H, P], Step[T]],
) -> Callable[Concatenate[H, P], T]:
    def method(self: H, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return wait(self, start(self, *args, **kwargs))

    _describe(method, start)
    return method


def awaitable(
    start: Callable[Concatenate[H, P], Step[T]],
) -> Callable[Concatenate[H, P], Coroutine[Any, Any, T]]:
    async def method(self: H, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await wait_async(self, start(self, *args, **kwargs))

    _describe(method, start)
    return method
