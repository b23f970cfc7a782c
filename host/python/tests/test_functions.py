import asyncio
import functools
import threading
import time
from typing import Annotated, Literal, TypedDict

import pytest
from typing_extensions import NotRequired

import toolcell
from toolcell import AsyncHost, AsyncNativeCall, Host, NativeCall


class Point(TypedDict):
    x: float
    y: "NotRequired[float]"


def prices(
    items: Annotated[list[str], "Their names"],
    unit: Literal["eur", "usd"] = "eur",
    at: Point | None = None,
):
    """Look prices up."""
    return [{"item": item, "price": len(item), "unit": unit} for item in items]


def test_a_function_is_described_checked_and_chained():
    box = Host(tools=[prices]).sandbox()
    (tool,) = (tool for tool in box.tools() if tool.name == "prices")
    assert (tool.description, tool.input_schema["required"]) == (
        "Look prices up.",
        ["items"],
    )
    assert tool.input_schema["properties"]["items"] == {
        "type": "array",
        "items": {"type": "string"},
        "description": "Their names",
    }
    assert (
        box.exec("""tool prices '{"items": ["tea", "milk"]}' | jq 'map(.price) | add'""").stdout
        == "7\n"
    )
    for arguments, field in [
        ({"items": [], "unit": "yen"}, "unit"),
        ({"items": [], "at": {"x": "far"}}, "at"),
        ({"items": [], "more": 1}, "more"),
    ]:
        with pytest.raises(toolcell.InvalidArgumentsError, match=field):
            box.call("prices", arguments)


def test_methods_partials_and_objects_are_tools_too():
    class Shop:
        @toolcell.tool(read_only=True)
        def locate(self, at: Point, user: str = ""):
            """Find it."""
            return f"{user}@{at['x']}"

        async def __call__(self, count: int):
            return count + 1

    async def main():
        mine = toolcell.tool(name="mine")(functools.partial(Shop().locate, user="ada"))
        box = await AsyncHost(
            tools=[Shop().locate, mine, toolcell.tool(name="more")(Shop())]
        ).sandbox()
        assert (await box.call("locate", {"at": {"x": 1}})).text == "@1"
        assert (await box.call("mine", {"at": {"x": 1}})).text == "ada@1"
        assert (await box.call("more", {"count": "2"})).json() == 3
        with pytest.raises(toolcell.InvalidArgumentsError, match="user"):
            await box.call("mine", {"at": {"x": 1}, "user": "eve"})
        assert [tool.description for tool in await box.tools() if tool.name == "mine"] == [
            "Find it."
        ]

    asyncio.run(main())


def test_a_task_that_a_function_starts_may_use_the_sandbox_afterwards():
    async def main():
        tasks, is_over = [], asyncio.Event()

        async def afterwards():
            await is_over.wait()
            return await box.read_text("a")

        async def start():
            tasks.append(asyncio.create_task(afterwards()))

        box = await AsyncHost(tools=[start]).sandbox(files={"a": "read"})
        await box.call("start")
        is_over.set()
        assert await tasks[0] == "read"

    asyncio.run(main())


def test_what_cannot_be_a_tool_says_why():
    def of_path(path: threading.Thread): ...
    def of_any(*words): ...
    async def later(): ...
    async def mixed(call: NativeCall): ...

    for function, words in [
        (of_path, "`schema`"),
        (of_any, "by name"),
        (later, "AsyncHost"),
        (mixed, "AsyncNativeCall"),
        (lambda: 1, "no name"),
    ]:
        with pytest.raises(TypeError, match=words):
            Host(tools=[function])


def test_it_runs_on_the_callers_thread_inside_the_transaction():
    threads = []

    def note(text: str, call: NativeCall):
        threads.append(threading.current_thread())
        call.call("write_file", {"path": "note", "content": text})
        return {"fine": 1, "odd": object()}[text]

    def intrude():
        box.write("note", "intruder")

    box = Host(tools=[note, intrude]).sandbox()
    assert box.call("note", {"text": "fine"}).json() == 1
    for text, cause in [("bad", KeyError), ("odd", TypeError)]:
        with pytest.raises(toolcell.ToolError, match=cause.__name__) as raised:
            box.call("note", {"text": text})
        assert isinstance(raised.value.__cause__, cause)
    with pytest.raises(toolcell.ToolError, match="from inside"):
        box.call("intrude")
    assert box.read_text("note") == "fine" and set(threads) == {threading.current_thread()}


def test_its_time_limit_holds_while_it_runs():
    @toolcell.tool(timeout=0.2)
    def spin(call: NativeCall):
        call.call("bash", {"command": "echo > spun; sleep 99"})

    @toolcell.tool(timeout=0.05)
    def late(call: NativeCall):
        call.call("write_file", {"path": "late", "content": ""})
        time.sleep(0.5)

    box = Host(tools=[spin, late]).sandbox()
    for name in ["spin", "late"]:
        with pytest.raises(toolcell.CallTimeoutError):
            box.call(name)
    assert box.exec("ls").stdout == ""


def test_coroutines_run_on_the_loop_and_are_cancelled_with_their_call():
    async def main():
        started, ended = asyncio.Event(), asyncio.Event()

        async def total(call: AsyncNativeCall):
            return sum(
                row["price"] for row in (await call.call("prices", {"items": ["tea"]})).json()
            )

        async def stall():
            started.set()
            try:
                await asyncio.sleep(999)
            finally:
                ended.set()

        box = await AsyncHost(tools=[prices, total, stall]).sandbox()
        assert (await box.exec("tool total '{}'")).stdout.strip() == "3"
        task = asyncio.create_task(box.exec("echo > a; tool stall '{}'"))
        await started.wait()
        task.cancel()
        await ended.wait()
        assert (await box.exec("ls")).stdout == ""

    asyncio.run(main())


def test_integers_keep_their_digits_and_none_stays_none():
    def inner(n: int, limit: int | None = 5):
        return [n, limit]

    def outer(n: int, call: NativeCall):
        return call.call("inner", {"n": n + 1, "limit": None}).json()

    box = Host(tools=[inner, outer]).sandbox()
    assert box.call("outer", {"n": 10**30}).json() == [10**30 + 1, None]
    assert box.call("inner", {"n": str(10**30 + 1)}).json() == [10**30 + 1, 5]
    with pytest.raises(toolcell.Error, match="argument_values"):
        box.call("inner", {"n": [0] * 200_000})
