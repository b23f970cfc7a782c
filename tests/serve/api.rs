//! Sandboxes, files, calls and stores over REST.

use super::*;

#[test]
fn a_sandbox_is_made_worked_in_rewound_forked_and_removed() {
    let world = World::new();
    let served = Served::new(&world, "").with_box();
    served.json(ACME, "POST /v1/sandboxes", json!({ "name": "box" })).fails(409, "already_exists");
    let ran = served.json(ACME, "POST /v1/sandboxes/box/exec", json!({ "command": "cat - > b; echo $X; exit 3", "stdin": "in\n", "env": { "X": "1" } })).ok();
    assert_eq!(ran, json!({ "exit_code": 3, "stdout": "1\n", "stderr": "" }));
    let read = json!({ "tool": "read_file", "arguments": { "path": "b" } });
    assert_eq!(
        served.json(ACME, CALL, read.clone()).ok()["content"],
        json!([{ "type": "text", "text": "in\n" }])
    );
    assert_has!(served.bare(ACME, "GET /v1/sandboxes/box/diff?from=0").text(), "+++ b/b", "+in");
    assert_eq!(served.bare(ACME, "POST /v1/sandboxes/box/snapshot").ok()["revision"], 1);
    served.json(ACME, "POST /v1/sandboxes/box/fork", json!({ "name": "copy" })).ok();
    served.json(ACME, "POST /v1/sandboxes/box/rewind", json!({ "revision": 0 })).ok();
    served.json(ACME, CALL, read).fails(422, "tool");
    assert_eq!(served.bare(ACME, "GET /v1/sandboxes/copy/file?path=b").text(), "in\n");

    let pages = |list: &str, field: &str| {
        let (mut seen, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(query) = cursor {
            let page = served.bare(ACME, &format!("GET /v1/{list}?limit=1{query}")).ok();
            seen.extend(page["items"].as_array().unwrap().iter().map(|item| item[field].clone()));
            cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
        }
        json!(seen)
    };
    assert_eq!(
        (pages("sandboxes", "name"), pages("sandboxes/box/revisions", "id")),
        (json!(["box", "copy"]), json!([2, 1, 0]))
    );
    served.bare(ACME, "DELETE /v1/sandboxes/box").ok();
    served.bare(ACME, "GET /v1/sandboxes/box").fails(404, "not_found");
}

#[test]
fn every_mistake_has_the_one_shape() {
    let world = World::new();
    let served = Served::new(&world, "[limits]\narguments = 1000").with_box();
    served.bare(ACME, "GET /v1/nothing").fails(404, "not_found");
    served.bare(ACME, "PATCH /v1/sandboxes").fails(405, "invalid");
    served.bare(ACME, "GET /v1/sessions?cursor=gone").fails(400, "invalid");
    served.send(ACME, "POST /mcp", &[("mcp-session-id", "old")], "").fails(404, "not_found");
    served
        .send(
            ACME,
            "POST /v1/sandboxes/box/exec",
            &[JSON, ("idempotency-key", &"k".repeat(256))],
            r#"{"command":""}"#,
        )
        .fails(400, "invalid");
    served.bare(ACME, CALL).fails(415, "invalid");
    served.send(ACME, CALL, &[JSON], "{").fails(400, "invalid");
    assert_has!(served.bare(ACME, "GET /v1/sandboxes?limit=0").fails(400, "invalid"), "1 to 1000");
    assert_has!(served.bare(ACME, "GET /v1/sandboxes/box/file").fails(400, "invalid"), "path");
    assert_has!(
        served.json(ACME, CALL, json!({ "tool": "gerp" })).fails(404, "unknown_tool"),
        "grep"
    );
    served.json(ACME, CALL, json!({ "tool": "grep" })).fails(400, "invalid_arguments");
    served.send(ACME, CALL, &[JSON], vec![b' '; (1 << 20) + 1001]).fails(413, "limit");
}

#[test]
fn files_and_spills_stream_with_ranges() {
    let world = World::new();
    let served = Served::new(&world, "[server]\nupload_size = 3000000").with_box();
    let (content, route) = (
        Vec::from_iter((0..3_000_000_u32).map(|at| (at % 251) as u8)),
        "/v1/sandboxes/box/file?path=deep/%C3%A9%20f",
    );
    served.send(ACME, &format!("PUT {route}"), &[], content.clone()).ok();
    assert!(served.bare(ACME, &format!("GET {route}")).body == content);
    let range =
        |route: &str, range| served.send(ACME, &format!("GET {route}"), &[("range", range)], "");
    let part = range(route, "bytes=262000-1100000");
    assert!((part.status, &part.body[..]) == (206, &content[262_000..=1_100_000]));
    assert_eq!(part.headers["content-range"], "bytes 262000-1100000/3000000");
    range(route, "bytes=3000000-").fails(416, "invalid");
    assert_eq!(range(route, "lines=1").status, 200);

    let upload = |headers: &str, body: &str| {
        let mut socket = TcpStream::connect(&served.url["http://".len()..]).unwrap();
        drop(write!(
            socket,
            "PUT {route} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {ACME}\r\n{headers}\r\n\r\n{body}"
        ));
        socket
    };
    assert_has!(rest(upload("content-length: 3000001", "")), "413", "upload_size");
    rest(upload(
        "transfer-encoding: chunked",
        &format!("{:x}\r\n{}", 3_000_001, "x".repeat(3_000_001)),
    ));
    drop(upload("content-length: 10", "half"));
    eventually("the uploads have failed", || {
        served
            .log()
            .lines()
            .filter(|line| line.contains("PUT") && line.contains("\"kind\""))
            .count()
            >= 2
    });
    assert!(served.bare(ACME, &format!("GET {route}")).body == content);

    let accents = json!({ "tool": "bash", "arguments": { "command": "seq 20000 | sed s/$/é/" }, "for_model": true });
    let spill = served.json(ACME, CALL, accents).ok()["spill"]
        .as_str()
        .unwrap()
        .replace("__tool_chain_spill__", "/v1/spills");
    assert_eq!(range(&spill, "bytes=0-1").body, b"1\xc3");
    assert_eq!(range(&spill, "bytes=-8").text(), "20000é\n");
}

#[test]
fn a_key_makes_a_call_happen_once_for_its_own_member() {
    let world = World::new();
    let served = Served::new(&world, "").with_box();
    let keyed = |token, body: Value| {
        served.send(token, CALL, &[JSON, ("idempotency-key", "k")], body.to_string())
    };
    let append = probe(json!([["append", "a", "!"], ["ids"]]));
    assert_eq!(keyed(ACME, append.clone()).ok(), keyed(ACME, append).ok());
    assert_has!(
        keyed(ACME, probe(json!([]))).fails(400, "invalid"),
        "another sandbox, tool or arguments"
    );
    assert_eq!(
        keyed(READER, json!({ "tool": "read_file", "arguments": { "path": "a" } })).ok()["content"]
            [0]["text"],
        "private!"
    );
}

#[test]
fn a_store_keeps_values_verbatim_under_conditions() {
    let world = World::new();
    let (served, entry) = (Served::new(&world, "").with_box(), "/v1/stores/memory/entry?key=a/b");
    let put = |body: String| served.send(ACME, &format!("PUT {entry}"), &[JSON], body);
    let version =
        put(r#"{"value": 12345678901234567890123, "if_absent": true}"#.into()).ok()["version"]
            .take();
    put(json!({ "value": 1, "if_absent": true }).to_string()).fails(409, "conflict");
    assert_has!(
        served.bare(ACME, &format!("GET {entry}")).text(),
        r#""value":12345678901234567890123"#
    );
    put(json!({ "value": null, "if_version": version }).to_string()).ok();
    put(json!({ "value": 3, "if_version": version }).to_string()).fails(409, "conflict");
    let got = served
        .json(
            ACME,
            CALL,
            json!({ "tool": "store_get", "arguments": { "store": "memory", "key": "a/b" } }),
        )
        .ok();
    assert_eq!(got["content"][0]["value"]["found"], true);
    served.bare(ACME, &format!("GET {entry}&project=other")).fails(404, "not_found");
    served.bare(ACME, &format!("DELETE {entry}")).ok();
    served.bare(ACME, &format!("DELETE {entry}")).fails(404, "not_found");
}

#[test]
fn schemathesis_finds_no_server_error_and_no_response_unlike_the_document() {
    let known = "[parameters]\nsandbox = 'box'\nsession = 'talk'\nstore = 'memory'\nfollow = false\ntenant = 'rival'";
    let world = World::new().file("schemathesis.toml", known);
    let served = Served::new(&world, "").with_box();
    served.json(ACME, "POST /v1/sessions", json!({ "id": "talk", "sandbox": "box" })).ok();
    served.bare(RIVAL, "GET /v1/sandboxes").ok();
    // What removes things goes last.
    for (token, filters) in [
        (ACME, "--exclude-path-regex ^/v1/tenants --exclude-method DELETE"),
        (ACME, "--exclude-path-regex ^/v1/tenants --include-method DELETE"),
        (ADMIN, "--include-path-regex ^/v1/tenants --exclude-method DELETE"),
        (ADMIN, "--include-name-regex ^DELETE./v1/tenants"),
    ] {
        let mut command = world.program(target_dir().join("clients/python/bin/schemathesis"));
        command.args([
            "run",
            &format!("{}/v1/openapi.json", served.url),
            "-H",
            &format!("Authorization: Bearer {token}"),
        ]);
        command.args(filters.split(' '));
        command.args("--seed 1 --max-examples 5 --phases coverage,fuzzing --no-color --checks not_a_server_error,response_schema_conformance".split(' '));
        assert_has!(Ran::of(&mut command, b"").ok(), "generated");
    }
    assert!(!served.log().contains("ERROR"), "{}", served.log());
}
