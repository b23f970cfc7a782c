"""Threads, event loops, signals and fork()."""

import asyncio
import os
import signal
import subprocess
import sys
import threading

import pytest

import toolcell

FOREVER = "echo > a; tool started '{}'; while :; do sleep 0.01; done"


@pytest.fixture
def ctrl_c():
    """A shell's background jobs start with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_the_gil_is_released_and_ctrl_c_stops_the_guest(ctrl_c):
    def started():
        # The timer's thread can only run while this one has let go of the GIL.
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()

    box = toolcell.Host(tools=[started], config="limits.queue_wait = '5s'").sandbox()
    with pytest.raises(KeyboardInterrupt):
        box.exec(FOREVER)
    assert box.exec("ls").stdout == ""


def test_cancelling_a_task_stops_the_guest_and_the_loop_goes_on_meanwhile():
    async def main():
        running = asyncio.Event()

        async def started():
            running.set()

        box = await toolcell.AsyncHost(tools=[started], config="limits.queue_wait = '5s'").sandbox()
        task = asyncio.create_task(box.exec(FOREVER))
        await running.wait()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(task, 0.2)
        assert (await box.exec("ls")).stdout == ""

    asyncio.run(main())


def test_many_tasks_threads_and_loops_share_a_host():
    host = toolcell.AsyncHost()

    async def main(number):
        box = await host.sandbox("shared")
        await asyncio.gather(*(box.write(f"{number}/{index}", str(index)) for index in range(50)))
        texts = await asyncio.gather(
            *(box.read_text(f"{number}/{index % 50}") for index in range(1500))
        )
        await box.store("memory").put(str(number), sum(map(int, texts)))

    threads = [threading.Thread(target=asyncio.run, args=[main(number)]) for number in range(3)]
    for step in [threading.Thread.start, threading.Thread.join]:
        for thread in threads:
            step(thread)
    assert [entry.value for entry in asyncio.run(host.store("memory").entries())] == [36750] * 3


def run(script):
    ran = subprocess.run(
        [sys.executable, "-Wignore", "-c", script],
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    return ran.stdout


def test_a_forked_child_gets_a_clear_error_and_harms_nothing():
    script = """
import os, sys, toolcell

def in_child(work):
    if (child := os.fork()) == 0:
        try:
            print(work())
        except toolcell.ForkedError as error:
            print("spawn" in str(error))
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0

in_child(lambda: toolcell.Host().sandbox("early").name)
box = toolcell.Host().sandbox(files={"a": "kept"})
in_child(lambda: box.read_text("a"))
in_child(toolcell.Host)
box.write("b", box.read_text("a"))
print(toolcell.Host().get_sandbox(box.name).read_text("b"))
"""
    assert run(script) == "early\nTrue\nTrue\nkept\n"


def test_the_interpreter_exits_while_a_call_is_running():
    script = f"""
import threading, toolcell
running = threading.Event()
def started():
    running.set()
box = toolcell.Host(tools=[started]).sandbox()
threading.Thread(target=box.exec, args=[{FOREVER!r}], daemon=True).start()
running.wait()
print("done")
"""
    assert run(script) == "done\n"
