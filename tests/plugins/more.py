# Added to a new plugin.py, which has imported the rest.
import enum
import random
from dataclasses import dataclass

import toolcell_sdk as sdk


class Color(enum.Enum):
    RED = "red"


@dataclass
class Point:
    x: int
    color: Color | None = None


@sdk.tool
def unused() -> None:
    """Takes nothing."""


@sdk.tool(files="write", stores=["*"], hosts=["*"], tools=["*"], commands=["*"])
def more(url: str, points: list[Point]):
    """Uses everything."""
    assert points[0].color is Color.RED
    print("printed")
    sdk.fs.mkdir("/tmp/dir")
    with open("/tmp/dir/made", "w") as file:
        file.write("hi\n")
    try:
        sdk.fs.read("absent")
    except sdk.ToolError as error:
        kind = error.kind
    try:
        sdk.http.get("nowhere")
    except sdk.ToolError as error:
        assert error.kind == "invalid", error
    else:
        raise AssertionError("that is no URL")
    sdk.fs.write("/tmp/wide", "\ufeffé".encode("utf-16-be"))
    sdk.fs.write("/tmp/gbk", b"\xd6\xd0")
    assert sdk.fs.read_text("/tmp/wide") + sdk.fs.read_text("/tmp/gbk", "gbk") == "é中"
    try:
        sdk.fs.read_text("/tmp/gbk")
    except sdk.ToolError as error:
        assert "is not UTF-8" in str(error), error
    else:
        raise AssertionError("that is no UTF-8")
    assert sdk.http.get(f"{url}cyrillic").text == "да"
    return {
        "x": points[0].x,
        "echo": sdk.http.post(url, json={"é": 1}).check().json(),
        "followed": sdk.http.get(f"{url}old", download=True).body.decode("cp1252"),
        "keys": [key for key, _ in sdk.store.entries("memory")],
        "files": sdk.fs.readdir("/tmp/dir"),
        "shell": sdk.exec.run(["bash", "-c", "cat /tmp/dir/made"]).stdout.decode(),
        "tree": "made" in sdk.tools.call("tree", {"path": "/tmp"}),
        "unit": sdk.context.config()["unit"],
        "kind": kind,
        "random": random.random(),
    }
