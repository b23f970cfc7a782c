//! The shell as a tool, from Rust and from the command line; its limits; and tool chains.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    time::Duration,
};

use toolcell::{Access, Exec, Member};

use crate::support::*;

#[test]
fn the_tool_gives_both_streams_and_the_exit_code_and_keeps_its_writes() {
    let cell = World::new().file("sub/f", "").mount(ReadWrite);
    let command = "pwd; echo $WHO > out; echo oops >&2; exit 3";
    for timeout in [json!(null), json!(60)] {
        let output = cell.output("bash", json!({ "command": command, "cwd": "sub", "env": { "WHO": "a b;$(x)" }, "timeout": timeout }));
        assert_eq!(output.text(), "/workspace/sub\nstderr:\noops\n");
        assert_eq!(Vec::from_iter(output.notes()), ["Exit code 3."]);
        assert_eq!(cell.text("sub/out"), "a b;$(x)\n");
        cell.sh("rm sub/out");
    }
    assert_has!(cell.err("bash", json!({ "command": "ls", "cwd": "sub/f" })), "not a directory");
    assert_has!(cell.note("bash", json!({ "command": r"printf '\xff'" })), "not UTF-8");
}

#[test]
fn what_is_random_differs_between_calls_and_the_clocks_are_the_call_s() {
    let cell = World::new().file("sub/f", "").file("dice.sh", "echo $RANDOM$RANDOM").mount(Held);
    let lines = ["echo $RANDOM$RANDOM", "bash /workspace/dice.sh", "mktemp -u", "seq 20 | sort -R"];
    for cwd in ["/workspace", "/workspace/sub"] {
        let sh = |line: &str| cell.sh(Exec::new(line).cwd(cwd).env("PWD", "/elsewhere"));
        for line in lines {
            assert_ne!(sh(line), sh(line), "{line}");
        }
        assert_eq!(sh("echo $PWD; printenv PWD"), format!("{cwd}\n{cwd}\n"));
        assert_eq!(sh("sleep 1.1; echo $((SECONDS > 0 && SECONDS < 100))"), "1\n");
    }
}

#[test]
fn exec_takes_a_directory_an_environment_and_bytes() {
    let world = World::new();
    let host = world.granted();
    let cell = world.cell(host, |sandbox| sandbox.file("d/f", "").env("A", "1").env("B", "2"));
    assert_eq!(cell.sh(Exec::new("echo $A $B $PWD").env("B", "3").cwd("d")), "1 3 /workspace/d\n");
    let bytes = Vec::from_iter((0..=255).cycle().take(300_000));
    let ran =
        Cell::wait(cell.sandbox.exec(Exec::new("tee copy | cat").stdin(bytes.clone()))).unwrap();
    assert!(ran.stdout == bytes && Cell::wait(cell.sandbox.read("copy")).unwrap() == bytes);
    let nowhere = Cell::wait(cell.sandbox.exec(Exec::new("ls").cwd("missing"))).unwrap_err();
    assert_eq!(nowhere.kind(), ErrorKind::Invalid);
    assert_eq!(Cell::wait(cell.sandbox.log(None, 1)).unwrap()[0].arguments, "tee copy | cat");
}

#[test]
fn the_command_passes_on_streams_and_the_exit_code() {
    let world = World::new().file("f", "file\n");
    let arguments =
        ["exec", "cat - f; echo $X >&2; echo new > g; exit 9", "--env", "X=y=z", "--mount", ".:rw"];
    let ran = Ran::of(&mut world.command(&arguments), b"piped\n");
    assert_eq!(
        (ran.code, &*ran.stdout, &*ran.stderr, &*world.text("g")),
        (9, "piped\nfile\n", "y=z\n", "new\n")
    );
    assert_has!(
        world.cli(&["exec", "sleep 5", "--timeout", "0.1"]).fails(1),
        "the caller's timeout"
    );
}

#[test]
fn the_command_streams_and_reads_no_input_that_is_not_asked_for() {
    let world = World::new();
    let mut command = world.command(&["exec", "read x; echo got $x; read y; echo got $y"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    for word in ["one", "two"] {
        writeln!(stdin, "{word}").unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), format!("got {word}"));
    }
    // Its stdin is still open.
    assert!(child.wait().unwrap().success());

    let stopped = world.cli(&["exec", "echo so far; sleep 30", "--timeout", "1"]);
    assert_eq!((stopped.code, stopped.stdout.as_str()), (1, "so far\n"));
    assert_has!(stopped.stderr, "changed nothing");
}

#[test]
fn runaways_end_with_a_named_limit_and_roll_back() {
    let cell = World::new().configured(
        "plugins.bash = { timeout = 5, memory = '48MiB' }\nlimits.result = '1MiB'",
        ReadWrite,
    );
    for (runaway, limit) in [
        ("yes", "limits.result"),
        ("x=$(yes)", "plugins.bash.memory"),
        ("x=a; while :; do x=$x$x; done", "plugins.bash.memory"),
        ("while true; do :; done", "plugins.bash.timeout"),
        ("sleep 30", "plugins.bash.timeout"),
        (":(){ :|:& };:", "limit of"),
    ] {
        let command = format!("echo > evidence; {runaway}");
        assert_has!(cell.err("bash", json!({ "command": command })), limit, "changed nothing");
        assert_has!(Cell::wait(cell.sandbox.exec(command)).unwrap_err(), limit, "changed nothing");
        assert_eq!(cell.listing(), "");
    }
    let own = json!({ "command": "echo > evidence; while :; do :; done", "timeout": 0.1 });
    assert_has!(cell.err("bash", own), "the argument `timeout`");
    let own = Exec::new("echo > evidence; sleep 5").timeout(Duration::from_millis(100));
    assert_eq!(Cell::wait(cell.sandbox.exec(own)).unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!(cell.sh("ls; yes | head -3"), "y\ny\ny\n");
}

#[test]
fn the_shell_keeps_to_the_sandbox() {
    let cell = World::new()
        .file(".env", "secret")
        .file(".git/config", "")
        .link("out", "../secret")
        .mount(ReadWrite);
    let secret = cell.beside("secret");
    for line in [
        "cat .env",
        "cat out",
        "cat ../secret",
        &format!("cat {}", secret.display()),
        "echo > .git/hook",
        "ln -s /etc/passwd l",
    ] {
        let (code, stdout, stderr) = cell.exec(line);
        assert!(code != 0 && stdout.is_empty() && !stderr.is_empty(), "{line}");
    }
    assert_eq!(cell.sh("ls -A; grep -r secret . 2>/dev/null || true"), ".git\nout\n");
    assert_has!(World::new().mount(ReadOnly).exec("echo > f").2, ":ro");
}

#[test]
fn what_is_missing_says_what_there_is() {
    let cell = World::new().mount(Held);
    let (code, _, stderr) = cell.exec("git status");
    assert_eq!(code, 127);
    assert_has!(stderr, "git: command not found", "no git", "ls /usr/bin");
    assert_has!(cell.exec("python3 -V").2, "toolcell plugin add python");
    assert_has!(cell.exec("touch a; ln a b").2, "no hard links");
    for line in ["tar --zstd -cf a b", "head --bogus"] {
        assert_has!(cell.exec(line).2, "not supported");
    }
}

#[test]
fn a_pipeline_filters_a_result_that_would_be_spilled() {
    let cell = World::new().mount(Held);
    let chain = r#"tool emit '{"kind": "json", "text": "a row of some length", "times": 100000}' | jq '.rows | length'"#;
    let output = cell.send(Call::new("bash", json!({ "command": chain })).for_model()).unwrap();
    assert_eq!((output.text().as_str(), output.spill), ("100000\n", None));
    assert!(!cell.home.join("spills").exists());

    let large = Call::new("emit", json!({ "kind": "json", "text": "needle", "times": 9000 }));
    let spill = cell.send(large.for_model()).unwrap().spill.unwrap();
    assert_eq!(
        cell.sh(format!("cd /tmp; jq .total {spill}; grep -o needle {spill} | wc -l")),
        "9000\n9000\n"
    );
    let counts = format!(
        "cd /tmp; rg --count-matches needle {spill}; sed 's/needle/\\n&\\n/g' {spill} | rg -c needle"
    );
    assert_eq!(cell.sh(counts), "9000\n9000\n");
}

#[test]
fn tool_reports_failures_by_exit_code() {
    let cell = World::new().mount(ReadWrite);
    let script = r#"
        echo '{"path": "f", "content": "x"}' | tool write_file - > /dev/null; cat f
        tool nothing; echo $?; tool grep; echo $?; tool misbehave '{"how": "fail"}'; echo $?
        tool grep --help | grep -c ripgrep"#;
    assert_eq!((cell.sh(script).as_str(), cell.listing().as_str()), ("x127\n2\n1\n1\n", "f"));
}

#[test]
fn a_member_narrows_the_shell_and_its_chains() {
    let cell = World::new().file("f", "text").mount(Held);
    let reader = Member::new("reader").tools(["bash", "write_file"]).files(Access::Read);
    let script = r#"cat f; echo > g; tool grep '{"pattern": "t"}'; tool write_file '{"path": "g", "content": ""}'"#;
    let (_, stdout, stderr) = cell.exec(Exec::new(script).member(reader));
    assert_eq!(
        (stdout.as_str(), stderr.matches("the member `reader` may not").count(), cell.held()),
        ("text", 3, 0)
    );
    let refused = Cell::wait(cell.sandbox.exec(Exec::new("true").member(Member::new("nobody"))));
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Denied);
}
