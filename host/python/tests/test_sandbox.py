import doctest
import inspect
import json
import pickle
import re
from pathlib import Path

import pytest

import toolcell
from toolcell import Change, Host, Member


def test_it_is_the_installed_wheel_and_its_example_holds():
    assert "site-packages" in toolcell.__file__
    assert toolcell._native.__file__.endswith(".abi3.so")
    assert str(inspect.signature(toolcell.Sandbox.exec)).endswith(".ExecOutput")
    assert doctest.testmod(toolcell) == (0, 2)


def test_files_commands_and_calls(box):
    box.write(Path("dir/b.bin"), b"\xff\x00")
    ran = box.exec("cat - b.bin; echo $WHO >&2; exit 3", cwd="dir", stdin="é", env={"WHO": "me"})
    assert (ran.exit_code, ran.stdout_bytes, ran.stderr) == (
        3,
        "é".encode() + b"\xff\x00",
        "me\n",
    )
    assert box.call("grep", {"pattern": "hel"}).text == "a.txt:1:hello\n"
    assert box.call("read_file", '{"path": "a.txt"}').text == box.read_text("a.txt") == "hello\n"
    large = box.call("bash", {"command": "seq 20000"}, for_model=True)
    assert len(large.text) < 33_000 < len(box.read_bytes(large.spill))
    for _ in range(2):
        box.call("bash", {"command": "echo once >> log"}, name="once")
    assert box.read_text("log") == "once\n"


def test_a_command_streams_its_output_and_its_input(box):
    heard = []

    def lines():
        for word in (b"one", b"two"):
            yield word + b"\n"
            assert heard[-1] == ("stdout", word + b"!\n")

    ran = box.exec(
        "while read x; do echo $x!; done; echo end >&2",
        stdin=lines(),
        on_output=lambda *printed: heard.append(printed),
    )
    assert heard == [("stdout", b"one!\n"), ("stdout", b"two!\n"), ("stderr", b"end\n")]
    assert ran.stdout == "one!\ntwo!\n"
    assert box.exec("head -n 1", stdin=iter(lambda: b"y\n", None)).stdout == "y\n"


def test_a_command_that_is_stopped_keeps_its_output(box):
    with pytest.raises(toolcell.CallTimeoutError) as stopped:
        box.exec("echo so far; sleep 99", timeout=1)
    assert (stopped.value.stdout, stopped.value.stderr) == (b"so far\n", b"")


def test_a_named_command_runs_once(box):
    for _ in range(2):
        ran = box.exec("echo once >> log; wc -l < log; exit 3", name="command")
        assert (ran.exit_code, ran.stdout) == (3, "1\n")
    assert box.read_text("log") == "once\n"


def test_errors_have_types_and_change_nothing(box):
    reader = Member("reader", files="read", tools=["write_file"])
    for error, words, attempt in [
        (toolcell.UnknownToolError, "did you mean `grep`", lambda: box.call("grpe")),
        (toolcell.InvalidArgumentsError, "pattern", lambda: box.call("grep")),
        (
            toolcell.ToolError,
            "`reader` may not",
            lambda: box.call("write_file", {"path": "b", "content": ""}, member=reader),
        ),
        (toolcell.DeniedError, "`bash`", lambda: box.exec("ls", member=reader)),
        (toolcell.NotFoundError, "nowhere", lambda: box.read_text("nowhere")),
        (toolcell.NotSupportedError, "mount", box.apply),
        (toolcell.AlreadyExistsError, box.name, lambda: box.fork(box.name)),
        (toolcell.ConfigError, "did you mean `limits`", lambda: Host(config="[limit]")),
        (
            toolcell.CallTimeoutError,
            "ms",
            lambda: box.exec("echo > b; sleep 99", timeout=0.2),
        ),
        (ValueError, "above zero", lambda: box.exec("ls", timeout=-1)),
        (ValueError, '"held"', lambda: Host().sandbox(mount=".", mode="w")),
        (ValueError, "JSON", lambda: box.call("grep", {"pattern": float("nan")})),
        (TypeError, "is a list", lambda: Host(skills="dir")),
    ]:
        with pytest.raises(error, match=re.escape(words)) as raised:
            attempt()
        assert type(pickle.loads(pickle.dumps(raised.value))) is error
    assert len(box.log()) == 1
    with pytest.warns(RuntimeWarning, match="nothing.wasm"):
        Host(plugins=["nothing.wasm"])


def test_every_kind_of_error_has_its_exception():
    source = (Path(__file__).parents[2] / "runtime/src/error.rs").read_text()
    kinds = re.findall(r'Self::\w+ => "(\w+)"', source)
    untyped = [kind for kind in kinds if type(toolcell._errors.of_kind(kind, "")) is toolcell.Error]
    # Only clusters and sessions have these.
    assert len(kinds) > 15 and untyped == ["unavailable", "model", "context_full"]


def test_a_stale_write_is_merged_and_a_split_link_is_a_warning(tmp_path):
    (tmp_path / "a").write_text("one\n\ntwo\n")
    (tmp_path / "link").hardlink_to(tmp_path / "a")
    box = Host().sandbox(mount=tmp_path)
    text = box.read_text("a")
    (tmp_path / "a").write_text("one\n\nuser\n")
    box.write("a", text.replace("one", "agent"))
    with pytest.warns(UserWarning, match="hard links"):
        box.apply()
    assert (tmp_path / "a").read_text() == "agent\n\nuser\n"


def test_history_and_review(tmp_path):
    (tmp_path / "a").write_text("one\n")
    box = Host().sandbox("work", mount=tmp_path)
    start = box.snapshot()
    box.exec("echo two > a; echo new > b")
    fork = box.fork()
    assert "-one\n+two\n" in str(box.diff()) and (tmp_path / "a").read_text() == "one\n"
    assert box.diff(start).changes == box.apply(dry_run=True)
    assert box.apply("b") == [Change("b", "added", False, False)]
    (tmp_path / "a").write_text("three\n")
    with pytest.raises(toolcell.ConflictError):
        box.apply()
    undo = box.discard()
    assert not box.diff() and (tmp_path / "b").read_text() == "new\n"
    box.rewind(undo)
    assert box.read_text("a") == fork.read_text("a") == "two\n"
    assert [(one.action, one.is_snapshot) for one in box.log(before=2)] == [
        ("exec", False),
        ("create", True),
    ]
    fork.remove()
    assert [found.name for found in Host().sandboxes()] == ["work"]
    with pytest.raises(toolcell.NotFoundError):
        Host().tenant("other").get_sandbox("work")


def test_stores_are_shared_with_tools():
    host = Host(in_memory=True)
    box, store = host.sandbox(), host.store("memory")
    version = store.put("k", {"big": 2**80})
    assert box.call("store_get", {"store": "memory", "key": "k"}).json()["value"] == {"big": 2**80}
    for value in [[1, -2, True, None, "é", {"a": []}], 2**80, 0.5, (1,), {1: 2}]:
        box.call("store_put", {"store": "memory", "key": "any", "value": value})
        assert store.get("any") == json.loads(json.dumps(value))
    box.store("memory").put("k", None, if_version=version)
    with pytest.raises(toolcell.ConflictError):
        store.put("k", 1, if_version=version)
    assert (store.get("k", 0), store.get("other", 0), store.entry("other")) == (
        None,
        0,
        None,
    )
    for number in range(1100):
        store.put(f"n/{number:04}", number, if_absent=True)
    assert [entry.value for entry in store.entries("n/")] == list(range(1100))
    assert len(store.entries(limit=3)) == 3 and store.delete("k") and not store.delete("k")


def test_skills(tmp_path):
    (tmp_path / "greet").mkdir()
    (tmp_path / "greet/SKILL.md").write_text(
        "---\nname: greet\ndescription: Greets.\n---\nSay hi.\n"
    )
    host = Host(skills=[tmp_path])
    box = host.sandbox()
    assert (
        box.skills() == host.skills() and box.skills()[0].front_matter["description"] == "Greets."
    )
    assert "Say hi." in box.call("read_skill", {"skill_name": "greet"}).text
