//! Commands.

use super::*;

#[test]
fn a_command_s_two_streams_share_the_limit_on_results() {
    let cell = limited("result = 1000");
    let printing = |bytes: usize| format!("printf %600s; printf %{bytes}s >&2");
    let (_, stdout, stderr) = cell.exec(printing(400));
    assert_eq!((stdout.len(), stderr.len()), (600, 400));
    assert_limit(
        Cell::wait(cell.sandbox.exec(printing(401))).unwrap_err(),
        "1000 bytes (limits.result)",
    );
}

#[test]
fn a_command_may_be_the_sixth_of_a_chain() {
    let cell = World::new().configured("plugins.probe = { tools = ['*'], commands = ['*'] }", Held);
    let beneath = |tools: usize| {
        let command = json!(["exec", ["bash", "-c", "echo reached"]]);
        (1..tools).fold(command, |step, _| json!(["call", "run", { "steps": [step] }]))
    };
    assert_has!(cell.step(beneath(5)), "reached");
    assert_limit(cell.send(steps(json!([beneath(6)]))).unwrap_err(), "6 (fixed)");
}

#[test]
fn functions_nest_a_thousand_deep_and_endless_recursion_is_an_error() {
    let cell = limited("");
    let countdown = "f() { if [ $1 -gt 1 ]; then f $(($1 - 1)); else echo reached; fi; }; f 1000";
    assert_eq!(cell.sh(countdown), "reached\n");
    for endless in ["f() { f; }; f", "f() { eval f; }; f", "x=x; echo $((x))"] {
        let (code, _, stderr) = cell.exec(endless);
        assert_eq!(code, 1, "{endless}");
        assert_has!(stderr, "level exceeded");
    }
}

#[test]
fn commands_have_no_caps_of_their_own() {
    let cell = limited("");
    for (line, printed) in [
        ("awk 'function f(n) { return n > 1 ? f(n - 1) + 1 : 1 } BEGIN { print f(500) }'", "500"),
        (r#"awk 'BEGIN { for (n = 0; n < 20000; n++) printf "%1000s", "" }' | wc -c"#, "20000000"),
        ("head -c 3000000 /dev/zero | expand | wc -c", "3000000"),
        ("seq 3000 | numfmt --padding=1023 | wc -c", "3072000"),
        ("dd if=/dev/zero bs=1M count=100 status=none | wc -c", "104857600"),
        ("cat /dev/zero | head -c 3000000 | wc -c", "3000000"),
        ("echo {1..400}{1..400} | wc -w", "160000"),
    ] {
        assert_eq!(cell.sh(line).trim_end(), printed, "{line}");
    }
}
