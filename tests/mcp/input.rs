//! What the MCP server makes of bad and large input on stdio.

use std::io::Write;

use crate::support::*;

/// With its id last, where some clients write it.
fn call_frame(tool: &str, arguments: &str, id: &str) -> String {
    format!(
        r#"{{"method":"tools/call","params":{{"name":"{tool}","arguments":{arguments}}},"jsonrpc":"2.0","id":{id}}}"#
    )
}

/// Sends a frame and then a call, so that a missing answer fails the test and does not hang it.
fn answer_to(mcp: &mut Mcp, frame: impl AsRef<[u8]>) -> Value {
    let stdin = mcp.child.stdin.as_mut().unwrap();
    stdin.write_all(frame.as_ref()).and_then(|()| stdin.write_all(b"\n")).unwrap();
    let pause = json!({ "name": "look", "arguments": { "steps": [["sleep", 50]] } });
    let later = mcp.send("tools/call", pause);
    let answer = mcp.receive().unwrap();
    assert_ne!(answer["id"], later, "{:.200}", String::from_utf8_lossy(frame.as_ref()));
    assert_eq!(mcp.receive().unwrap()["id"], later);
    answer
}

#[test]
fn every_frame_that_cannot_be_parsed_is_answered() {
    let world = World::new().with_config("[limits]\narguments = '1MiB'");
    let mut mcp = Mcp::start(&mut world.command(&["mcp", "--plugin", PROBE]));
    let deep = ["[".repeat(5000), "]".repeat(5000)].concat();
    for (value, said) in [
        (r#""cut \ud83d""#, "not JSON"),
        ("1e999", "out of range"),
        (deep.as_str(), "limits.argument_depth"),
    ] {
        let frame = call_frame("tree", &format!(r#"{{"path":{value}}}"#), "71");
        let answer = answer_to(&mut mcp, frame);
        assert_eq!((&answer["id"], &answer["result"]["isError"]), (&json!(71), &json!(true)));
        assert_has!(answer, said);

        let frame =
            format!(r#"{{"method":"ping","params":{{"x":{value}}},"jsonrpc":"2.0","id":72}}"#);
        let answer = answer_to(&mut mcp, frame);
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(72), &json!(-32700)));
    }

    let too_long = format!(r#"{{"id":5,"path":"{}"}}"#, "x".repeat(7 << 20));
    let not_utf8 = b"{\"method\":\"p\xE9\",\"jsonrpc\":\"2.0\",\"id\":73}".to_vec();
    for (frame, id, code) in [
        (
            call_frame("tree", r#"{"id":5,"depth":NaN}"#, r#""a,\"}""#).into_bytes(),
            json!("a,\"}"),
            -32700,
        ),
        (call_frame("tree", "{\"path\":\"a\tb\"}", "74").into(), json!(74), -32700),
        (call_frame("tree", &too_long, "75").into(), json!(75), -32600),
        (call_frame("tree", "{}", "18446744073709551615").into(), json!(u64::MAX), -32600),
        (not_utf8, json!(73), -32700),
        (r#"{"jsonrpc":"2.0", "id" : 76, "method":"pi"#.into(), json!(76), -32700),
        (r#"{"id":77,"method":7}"#.into(), json!(77), -32600),
        (r#"{"jsonrpc":"2.0","id":78,"result":NaN}"#.into(), Value::Null, -32700),
        (r#"[{"jsonrpc":"2.0","id":79,"method":"ping"}]"#.into(), Value::Null, -32600),
        ("hello".into(), Value::Null, -32700),
    ] {
        let answer = answer_to(&mut mcp, frame);
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&id, &json!(code)), "{answer}");
    }

    let padded = "\r\n\u{feff}{\"jsonrpc\":\"2.0\",\"id\":80,\"method\":\"ping\"}\r";
    assert_eq!(answer_to(&mut mcp, padded), json!({ "jsonrpc": "2.0", "id": 80, "result": {} }));
}

#[test]
fn an_integer_keeps_all_its_digits() {
    let (world, long) = (World::new(), "-123456789012345678901234567890");
    let mut mcp = Mcp::start(&mut world.command(&["mcp"]));
    let arguments = format!(r#"{{"store":"memory","key":"k","value":[{long}]}}"#);
    mcp.write(&call_frame("store_put", &arguments, "70"));
    assert_eq!(mcp.receive().unwrap()["result"]["isError"], false);
    assert_has!(mcp.call("store_get", json!({ "store": "memory", "key": "k" })), long);
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_argument_takes_less_than_ten_times_its_size() {
    let peak = |mcp: &Mcp| {
        let status = std::fs::read_to_string(format!("/proc/{}/status", mcp.child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() << 10
    };
    let zeros = format!("[{}0]", "0,".repeat(3_000_000));
    for (tool, arguments, said) in [
        ("edit_file", format!(r#"{{"path":"f","edits":{zeros}}}"#), "limits.argument_values"),
        ("edit_file", format!(r#"{{"path":"f","edits":"{zeros}"}}"#), "limits.argument_values"),
        ("edit_file", zeros.clone(), "10000 values"),
        ("write_file", format!(r#"{{"path":"f","content":"{zeros}"}}"#), r#""isError":false"#),
    ] {
        let world = World::new();
        let mut mcp = Mcp::start(&mut world.command(&["mcp"]));
        mcp.call("tree", json!({}));
        let before = peak(&mcp);
        mcp.write(&call_frame(tool, &arguments, "70"));
        assert_has!(mcp.receive().unwrap(), said);
        let grown = peak(&mcp) - before;
        assert!(grown < 10 * zeros.len(), "{tool} {arguments:.40}: {grown} bytes");
    }
}

#[test]
fn the_instructions_say_that_a_command_keeps_its_writes_whatever_its_exit_code() {
    let world = World::new();
    let mut mcp = Mcp::start(&mut world.command(&["mcp"]));
    assert_has!(mcp.info["instructions"], "exit code", "what the command wrote stays");
    assert_eq!(mcp.call("bash", json!({ "command": "echo kept > f; exit 3" }))["isError"], false);
    assert_has!(mcp.call("read_file", json!({ "path": "f" })), "kept");
}
