//! Commands, and the caps that bashkit has.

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
fn functions_nest_16_deep() {
    let cell = limited("");
    let of_depth = |depth: usize| {
        format!("f() {{ if [ $1 -gt 1 ]; then f $(($1 - 1)); else echo reached; fi; }}; f {depth}")
    };
    assert_eq!(cell.sh(of_depth(16)), "reached\n");
    assert_has!(
        cell.err("bash", json!({ "command": of_depth(17) })),
        "function depth exceeded (16)",
        "a fixed limit"
    );
}

/// Runs `line` with `$N` at the limit, and one more. Returns its stdout at the limit.
#[track_caller]
fn capped(line: &str, limit: usize, refusal: &str) -> String {
    let cell = limited("");
    let with = |n: usize| cell.exec(format!("set -o pipefail; N={n}; {line}"));
    let ((code, stdout, stderr), past) = (with(limit), with(limit + 1));
    assert_eq!((code, &*stderr), (0, ""));
    assert_has!(past.2, refusal);
    stdout
}

#[test]
fn awk_nests_calls_64_deep() {
    let line =
        "awk -v n=$N 'function f(n) { return n > 1 ? f(n - 1) + 1 : 1 } BEGIN { print f(n) }'";
    assert_eq!(capped(line, 64, "depth limit (64)"), "64\n");
}

#[test]
fn awk_prints_10_mb() {
    let line = r#"awk -v n=$N 'BEGIN { s = sprintf("%1000s", ""); for (; n >= 1000; n -= 1000) printf "%s", s; printf "%s", substr(s, 1, n) }' | wc -c"#;
    assert_eq!(capped(line, 10_000_000, "10MB"), "10000000\n");
}

#[test]
fn expand_prints_1_mib() {
    assert_eq!(capped("head -c $N /dev/zero | expand | wc -c", 1 << 20, "1048576"), "1048576\n");
}

#[test]
fn numfmt_stops_at_the_first_line_past_1_mib() {
    let line = "seq $N | numfmt --padding=1023 | wc -c";
    assert_eq!(capped(line, 1025, "1048576"), "1049600\n");
}

#[test]
fn dd_copies_64_mib() {
    let line = "dd if=/dev/zero of=/dev/null bs=1M count=$N status=none";
    capped(line, 64, "stopped after 67108864 bytes");
}

#[test]
fn dev_zero_ends_after_1_mib_except_for_head() {
    let line = "cat /dev/zero | wc -c; head -c 1048577 /dev/zero | wc -c";
    assert_eq!(limited("").sh(line), "1048576\n1048577\n");
}
