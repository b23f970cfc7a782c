"""The manual's examples, through the vendors' own SDKs and a model on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import anthropic
import openai
import pytest
from pydantic import TypeAdapter

import toolcell

EXAMPLES = re.findall(
    r"```python\n(.*?)```",
    (Path(__file__).parents[3] / "docs/python.md").read_text(),
    re.DOTALL,
)
PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
ARGUMENTS = {"command": "echo fixed > notes.txt; cat notes.txt"}


def reply(path, is_first):
    if path.endswith("/messages"):
        call = {"type": "tool_use", "id": "c1", "name": "bash", "input": ARGUMENTS}
        return {
            "role": "assistant",
            "content": [{"type": "text", "text": "Well."}] + [call] * is_first,
        }
    call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "bash", "arguments": json.dumps(ARGUMENTS)},
    }
    return {
        "choices": [
            {
                "message": {
                    "role": "assistant",
                    "content": "Well.",
                    "tool_calls": [call] if is_first else None,
                }
            }
        ]
    }


@pytest.fixture
def requests(monkeypatch, tmp_path):
    seen = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            seen.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply(self.path, len(seen) == 1)).encode())

    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for vendor in ["OPENAI", "ANTHROPIC"]:
            monkeypatch.setenv(f"{vendor}_BASE_URL", f"http://127.0.0.1:{server.server_port}")
            monkeypatch.setenv(f"{vendor}_API_KEY", "test")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        yield seen
        server.shutdown()


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manual(example, requests, capsys):
    exec(example, {"MODEL": "test", "__name__": "__main__"})  # noqa: S102
    printed = capsys.readouterr().out
    for expected in re.findall(r"print\(.*# (.*)", example):
        assert expected in printed
    if ".create(" in example:
        assert (
            len(requests) == 2
            and "fixed" in json.dumps(requests[1]["messages"][-1])
            and "+fixed" in printed
        )
    assert printed


def test_the_readme(requests):
    readme = (Path(__file__).parents[3] / "README.md").read_text()
    call = {"type": "tool_use", "id": "c1", "name": "bash", "input": ARGUMENTS}
    names = {"toolcell": toolcell, "tool_call": call}
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], names)  # noqa: S102
    assert "fixed" in json.dumps(names["result"]) and names["tools"]


def check(kind, value):
    """The SDKs' types check their lists lazily."""
    adapter = TypeAdapter(kind)
    assert adapter.dump_python(adapter.validate_python(value), mode="json", warnings=False) == value


@pytest.mark.parametrize(
    ("api", "definition", "result", "ask"),
    [
        (
            "anthropic",
            anthropic.types.ToolParam,
            anthropic.types.ToolResultBlockParam,
            lambda text: {
                "type": "tool_use",
                "id": "c",
                "name": "read_file",
                "input": json.loads(text),
            },
        ),
        (
            "openai",
            openai.types.chat.ChatCompletionFunctionToolParam,
            openai.types.chat.ChatCompletionToolMessageParam,
            lambda text: {
                "id": "c",
                "function": {"name": "read_file", "arguments": text},
            },
        ),
        (
            "openai-responses",
            openai.types.responses.FunctionToolParam,
            openai.types.responses.response_input_param.FunctionCallOutput,
            lambda text: {
                "type": "function_call",
                "call_id": "c",
                "name": "read_file",
                "arguments": text,
            },
        ),
    ],
)
def test_the_shapes_are_the_sdks(box, api, definition, result, ask):
    box.write("a.png", PNG)
    for tool in box.tool_definitions(api):
        check(definition, tool)
    image = "can't be shown" if api == "openai" else "iVBOR"
    for path, words in [
        ("a.txt", "hello"),
        ("a.png", image),
        ("none", "is_error" if api == "anthropic" else "Error: "),
    ]:
        answer = box.answer(ask(json.dumps({"path": path})))
        check(result, answer)
        assert words in str(answer)


def test_broken_arguments_go_back_to_the_model_and_a_mistake_of_the_programs_does_not(
    box,
):
    assert (
        "JSON"
        in box.answer({"id": "c", "function": {"name": "grep", "arguments": '{"pat'}})["content"]
    )
    assert (
        "a.txt" in box.answer({"id": "c", "function": {"name": "tree", "arguments": ""}})["content"]
    )
    for odd in ["\ud800", float("inf")]:
        assert box.answer(
            {"type": "tool_use", "id": "c", "name": "grep", "input": {"pattern": odd}}
        )["is_error"]
    with pytest.raises(TypeError, match="'text'"):
        box.answer({"type": "text", "text": "hi"})
