//! CPython, as `toolcell plugin add python` builds it.

use toolcell::Exec;

use crate::support::*;

fn with_python(world: World, config: &str) -> Cell {
    world.hosted(ReadWrite, |host| host.command("python", python()).config(config))
}

#[test]
fn once_added_it_is_there_for_every_command() {
    let (world, home) = (World::new(), python().ancestors().nth(2).unwrap());
    let mut exec = world.command(&["exec", "python3 -c 'print(6 * 7)'"]);
    assert_eq!(Ran::of(exec.env("TOOLCELL_HOME", home), b"").ok(), "42\n");
    let mut add = world.command(&["plugin", "add", "python"]);
    assert_has!(Ran::of(add.env("PATH", ""), b"").fails(1), "needs `python3`");
}

#[test]
fn it_runs_scripts_commands_modules_and_stdin() {
    let script = "#!/usr/bin/env python3\r\nimport sys, os, helper\r\nprint(sys.argv, __name__, __file__, os.getcwd(), helper.X)\r\n";
    let world = World::new()
        .file("s/main.py", script)
        .file("s/helper.py", "X = 'sibling'")
        .file("d/pkg/__main__.py", "print('module')");
    let cell = with_python(world, "");
    for (line, expected) in [
        (
            "cd d; python ../s/main.py a 'b c'",
            "['../s/main.py', 'a', 'b c'] __main__ /workspace/s/main.py /workspace/d sibling\n",
        ),
        (
            "V=ü python -uc 'import os, sys; print(os.environ[\"V\"], sys.argv)' x",
            "ü ['-c', 'x']\n",
        ),
        ("cd d; python -m pkg; python pkg", "module\nmodule\n"),
        ("echo '{\"a\":1}' | python -m json.tool", "{\n    \"a\": 1\n}\n"),
        ("python - x <<'E'\nimport sys\nprint(sys.argv)\nE", "['-', 'x']\n"),
        ("PYTHONPATH=s python -c 'import helper; print(helper.X)'", "sibling\n"),
        ("echo 'print(1)' > t.py; find . -name t.py -exec python {} \\; ; rm t.py", "1\n"),
    ] {
        assert_eq!(cell.sh(line), expected, "{line}");
    }
    let bytes = Vec::from_iter((0..=255).cycle().take(200_000));
    let copy =
        Exec::new("python -c 'import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())'");
    assert!(Cell::wait(cell.sandbox.exec(copy.stdin(bytes.clone()))).unwrap().stdout == bytes);
    assert!(!cell.listing().contains("__pycache__"));
}

#[test]
fn it_is_a_process_like_any_other() {
    let cell = with_python(World::new(), "");
    for (line, expected) in [
        ("yes | python -c 'print(input())'", "y\n"),
        ("python -c 'while True: print(1)' | head -n 1", "1\n"),
        ("python -c 'import sys; print(open(sys.argv[1]).read())' <(echo -n piped)", "piped\n"),
        (
            "python -uc 'import sys; print(1, end=\"\"); print(2, file=sys.stderr); print(3)' 2>&1",
            "12\n3\n",
        ),
        ("python -c 'print(len(open(\"/dev/urandom\", \"rb\").read(5)))'", "5\n"),
        ("python -c 'import sys; print(1, file=open(\"/dev/null\", \"w\"))'", ""),
    ] {
        assert_eq!(cell.sh(line), expected, "{line}");
    }
}

#[test]
fn failures_have_tracebacks_and_exit_codes() {
    let cell = with_python(
        World::new().file("bad.py", "import json\ndef f():\n    json.loads('{')\nf()\n"),
        "",
    );
    let (code, _, stderr) = cell.exec("python bad.py");
    assert_eq!(code, 1);
    assert!(
        stderr.starts_with(
            "Traceback (most recent call last):\n  File \"/workspace/bad.py\", line 4"
        ),
        "{stderr}"
    );
    assert_has!(stderr, "json.loads('{')", "return _default_decoder.decode(s)", "JSONDecodeError");
    for (line, code, said) in [
        ("python -c 'import sys; sys.exit(42)'", 42, ""),
        ("python -c 'exit(\"why\")'", 1, "why"),
        ("python -c 'if'", 1, "SyntaxError"),
        ("python -c 'f = lambda: f(); f()'", 1, "RecursionError"),
        (
            "python -c 'import subprocess; subprocess.run([\"ls\"])'",
            1,
            "does not support processes",
        ),
        ("python -m pip", 1, "No module named pip"),
        ("python missing.py", 2, "can't open file"),
        ("python -O bad.py", 2, "not supported"),
    ] {
        let ran = cell.exec(line);
        assert!(ran.0 == code && ran.2.contains(said), "{line}: {ran:?}");
    }
}

#[test]
fn the_standard_library_works_on_the_sandbox() {
    let script = r#"
import csv, gzip, os, pathlib, shutil, sqlite3, tarfile, tempfile, unittest, uuid, zipfile, xml.etree.ElementTree
pathlib.Path("d/e").mkdir(parents=True)
pathlib.Path("d/e/f.txt").write_text("grüße", encoding="cp1252")
shutil.copytree("d", "copy")
shutil.copy("run.sh", "copy")
shutil.move("copy", "moved")
with zipfile.ZipFile("/tmp/z.zip", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.write("d/e/f.txt")
with tarfile.open("/tmp/t.tgz", "w:gz") as archive:
    archive.add("d")
shutil.rmtree("d")
with tempfile.TemporaryFile() as scratch, tempfile.TemporaryDirectory():
    scratch.write(zipfile.ZipFile("/tmp/z.zip").read("d/e/f.txt"))
    scratch.seek(0)
    print(scratch.read().decode("cp1252"))
with sqlite3.connect("/tmp/db") as db:
    db.execute("create table t as select 5 as n")
print(sqlite3.connect("/tmp/db").execute("select n from t").fetchone(), [row for row in os.walk("moved")])
os.chmod("moved/e/f.txt", 0o600)
unclosed = open("left", "w")
unclosed.write("open")
"#;
    let world = World::new().file("tmp/db", "the workspace's").file("run.sh", "");
    world.chmod("run.sh", 0o755);
    let cell = with_python(world, "");
    assert_eq!(
        cell.sh(Exec::new("python").stdin(script)),
        "grüße\n(5,) [('moved', ['e'], ['run.sh']), ('moved/e', [], ['f.txt'])]\n"
    );
    assert_eq!(
        cell.sh("cat left; tar tf /tmp/t.tgz; stat -c %a moved/run.sh moved/e/f.txt; ls -A /tmp"),
        "opend/\nd/e/\nd/e/f.txt\n755\n600\ndb\nt.tgz\nz.zip\n"
    );
    let random = "python -c 'import random, uuid; print(random.random(), uuid.uuid4())'";
    assert!(
        cell.sh(random).split(' ').zip(cell.sh(random).split(' ')).all(|(one, other)| one != other)
    );
}

#[test]
fn packages_come_from_a_read_only_directory() {
    let world = World::new().file("site/greeting/__init__.py", "TEXT = 'hello'");
    let config = format!("python.packages = {:?}", world.dir.join("site"));
    let cell = with_python(world, &config);
    assert_eq!(
        cell.sh("python -c 'import greeting; print(greeting.TEXT, greeting.__file__)'"),
        "hello /packages/greeting/__init__.py\n"
    );
    for dir in ["/packages", "site"] {
        assert_has!(
            cell.exec(format!("python -c 'open(\"{dir}/x.py\", \"w\")'")).2,
            "PermissionError",
            "read-only"
        );
    }
}

#[test]
fn a_hog_ends_with_a_named_limit_and_rolls_back() {
    let cell = with_python(World::new(), "");
    let hog = "echo > evidence; python -c 'x = []\nwhile True: x.append(bytes(1 << 20))'; true";
    assert_has!(cell.err("bash", json!({ "command": hog })), "`python`", "limits.memory");
    let spin = "python -c 'open(\"evidence\", \"w\")\nwhile True: pass'";
    assert_has!(cell.err("bash", json!({ "command": spin, "timeout": 0.5 })), "`timeout`");
    assert_eq!(cell.listing(), "");
    assert_eq!(cell.sh(format!("timeout 0.5 {spin}; echo $?")), "124\n");
}

#[test]
fn what_scripts_take_for_granted_is_there() {
    let script = r#"
import asyncio, getpass, os, random, time
async def twice():
    return await asyncio.gather(asyncio.sleep(0.01, 1), asyncio.sleep(0, 2))
print("lost", file=open(os.devnull, "w"))
print(asyncio.run(twice()), random.OWN, open("/dev/stdin").read(), os.access("random.py", os.X_OK), flush=True)
print(getpass.getuser(), 0 <= time.process_time() < 60, file=open("/dev/stdout", "w"))
"#;
    let cell = with_python(World::new().file("s.py", script).file("random.py", "OWN = 'own'"), "");
    assert_eq!(
        cell.sh("echo -n in | python -W ignore s.py"),
        "[1, 2] own in False\nsandbox True\n"
    );
}
