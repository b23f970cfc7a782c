//! Tools and commands that a guest calls.

use crate::support::*;

fn granted(grants: &[&str]) -> Cell {
    World::new()
        .hosted(ReadWrite, |host| grants.iter().fold(host, |host, grant| host.grant(*grant)))
}

fn shell(line: &str) -> Value {
    json!(["exec", ["bash", "-c", line]])
}

#[test]
fn nothing_can_be_called_or_run_without_a_grant() {
    let cell = granted(&[]);
    assert_eq!(cell.run(json!([["tools"], ["commands"]])), json!([[], []]));
    assert_has!(cell.refused(json!(["call", "tree", {}]), "Denied"), "--grant probe.tools=tree");
    assert_has!(cell.refused(shell("ls"), "Denied"), "--grant probe.commands=bash");

    let cell = granted(&["probe.tools=tree", "probe.commands=bash"]);
    assert_eq!(cell.step(json!(["tools"])), json!(["tree"]));
    assert_has!(cell.step(json!(["commands"])), r#""bash""#, r#""sh""#, r#""ls""#);
    assert_eq!(
        cell.step(json!(["exec", ["sh", "-c", "rev; echo $0 $1 >&2; exit 4", "a", "b"], "in\n"])),
        json!([4, "ni\n", "a b\n"])
    );
    assert_eq!(cell.step(json!(["exec", ["bash"], "echo from stdin"]))[1], "from stdin\n");
    assert_eq!(cell.step(json!(["exec", ["seq", "2"]]))[1], "1\n2\n");
    cell.refused(json!(["exec", ["git"]]), "NotFound");
    cell.refused(json!(["exec", []]), "Invalid");
    cell.refused(json!(["call", "tree", { "depth": "deep" }]), "InvalidArguments");
}

#[test]
fn a_grant_of_one_bundled_command_includes_no_other() {
    let cell = granted(&["probe.commands=env"]);
    assert_eq!(cell.step(json!(["commands"])), json!(["env"]));
    assert_has!(cell.refused(json!(["exec", ["ls"]]), "Denied"), "--grant probe.commands=ls");
    for program in ["ls", "sh", "/bin/bash"] {
        let ran = cell.step(json!(["exec", ["env", program]]));
        assert_eq!(ran[0], 126, "{ran}");
    }
}

#[test]
fn the_bundled_commands_need_no_right_to_files() {
    let world = World::new();
    let host = world.builder().grant("probe.commands=bash");
    let cell = world.cell(host, |sandbox| sandbox);
    assert_eq!(cell.step(shell("echo a | wc -c 2> /dev/null")), json!([0, "2\n", ""]));
}

#[test]
fn an_inner_failure_is_taken_back_alone_and_an_outer_one_takes_all() {
    let cell = granted(&["probe.tools=*", "probe.commands=*"]);
    let inner = |last: Value| json!(["call", "run", { "steps": [["write", "f", "inner"], ["put", "notes", "k", "2"], ["put", "notes", "new", "2"], last] }]);
    let seen = cell.run(json!([
        ["write", "f", "outer"], ["put", "notes", "k", "1"], inner(json!(["fail", "no"])),
        ["call", "misbehave", { "how": "panic" }], ["exec", ["bash", "-c", r#"tool misbehave '{"how": "sleep"}'"#], "", 300],
        ["read", "f"], ["get", "notes", "k"], ["list", "notes", "", null, 9],
    ]));
    assert_has!(seen, r#"Failed(\"no\")"#, "the reason for the panic", "TimedOut");
    assert_eq!(
        (&seen[5], &seen[6]["value"], &seen[7][0]),
        (&json!("outer"), &json!("1"), &json!(["k"]))
    );
    assert_eq!(cell.listing(), "f");

    cell.err(
        "run",
        json!({ "steps": [inner(json!(["ids"])), shell("echo > g"), ["fail", "late"]] }),
    );
    assert_eq!((cell.listing().as_str(), cell.text("f").as_str()), ("f", "outer"));
    cell.all(json!([inner(json!(["ids"])), shell("echo > g; false")]));
    assert_eq!(
        (cell.listing().as_str(), &cell.step(json!(["get", "notes", "k"]))["value"]),
        ("f g", &json!("2"))
    );
}

#[test]
fn a_tool_has_its_own_grants_and_a_command_its_callers() {
    let cell = granted(&["probe.files=read", "probe.tools=write_file", "probe.commands=bash"]);
    assert_has!(cell.step(shell("echo > f"))[2], "the plugin `probe` may not write files");
    let write = json!(["call", "write_file", { "path": "f", "content": "" }]);
    assert_has!(
        cell.ok("look", json!({ "steps": [write] })),
        "the tool `look` is declared read-only"
    );
    assert_eq!(cell.listing(), "");
    cell.all(json!([write]));
    assert_eq!(cell.listing(), "f");
}

#[test]
fn the_shell_may_call_only_what_its_caller_may() {
    let cell = granted(&["probe.tools=bash,tree", "probe.commands=bash"]);
    let line = r#"tool tree > /dev/null; echo $?; tool store_list '{"store": "memory"}'; echo $?"#;
    assert_eq!(cell.step(shell(line))[1], "0\n126\n");
    assert_eq!(cell.step(json!(["call", "bash", { "command": line }])), "0\n126\n");
    assert_has!(cell.sh(line), "0\n", "entries");
}

#[test]
fn a_limit_passed_inside_ends_the_whole_call() {
    let config =
        "limits = { concurrent_calls = 1 }\nplugins.probe = { tools = ['*'], memory = '64MiB' }";
    let cell = World::new().configured(config, ReadWrite);
    let nest = |depth, innermost: Value| {
        (1..depth).fold(innermost, |step, _| json!(["call", "run", { "steps": [step] }]))
    };
    assert_has!(cell.step(nest(6, json!(["allocate", 7]))), "[[[[[7]]]]]");
    for (step, limit) in [
        (json!([["write", "f", ""], nest(7, json!(["ids"]))]), "nesting"),
        (
            json!([["write", "f", ""], ["hold", 40 << 20], nest(2, json!(["allocate", 40 << 20]))]),
            "the rest of the call",
        ),
    ] {
        let error = cell.send(steps(step)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert_has!(error, limit);
    }
    let spin = steps(json!([["write", "f", ""], nest(3, json!(["spin"]))]))
        .timeout(std::time::Duration::from_millis(200));
    assert_eq!(
        (cell.send(spin).unwrap_err().kind(), cell.listing().as_str()),
        (ErrorKind::Timeout, "")
    );
}
