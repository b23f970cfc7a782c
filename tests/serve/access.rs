//! Tokens, tenants, members, and where a request comes from.

use super::*;

/// Every route of the document and those beside it, with these values for its parameters.
pub(crate) fn routes(served: &Served, values: &[(&str, &str)]) -> Vec<String> {
    let document = served.bare("", "GET /v1/openapi.json").ok();
    let listed = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods
            .as_object()
            .unwrap()
            .keys()
            .map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let all = listed
        .chain(["POST /mcp", "POST /sandboxes/{sandbox}/mcp", "GET /metrics"].map(String::from));
    all.map(|route| values.iter().fold(route, |route, (name, value)| route.replace(name, value)))
        .collect()
}

#[test]
fn every_route_needs_a_token() {
    let world = World::new();
    let served = Served::new(&world, "");
    let routes = routes(&served, &[("{", ""), ("}", "")]);
    assert!(routes.len() > 30);
    for (route, token) in
        routes.iter().flat_map(|route| ["", "wrong", &ACME[1..]].map(|token| (route, token)))
    {
        let got = served.bare(token, route);
        assert_eq!(got.headers["www-authenticate"], "Bearer");
        got.fails(401, "unauthenticated");
    }
    assert_eq!(served.bare("", "GET /healthz").text(), "ok\n");
    assert_eq!(served.log().matches("unauthenticated").count(), routes.len() * 3);
}

#[test]
fn the_admin_token_and_a_tenants_open_different_routes() {
    let world = World::new();
    let served = Served::new(&world, "").with_box();
    for route in routes(&served, &[("{tenant}", "acme"), ("{", ""), ("}", "")]) {
        let refused: &[&str] = match route.split_once(' ').unwrap().1 {
            "/metrics" => &[ACME],
            path if path.starts_with("/v1/tenants") => &[ACME, READER, LOCAL],
            _ => &[ADMIN],
        };
        for token in refused {
            served.json(token, &route, json!({})).fails(403, "denied");
        }
    }
    served.bare(ADMIN, "GET /metrics").ok();
    assert_has!(
        Ran::of(command(&world, "").env("TOOLCELL_ADMIN_TOKEN", ACME), b"").fails(2),
        "same token"
    );
}

#[test]
fn another_tenant_finds_nothing_on_any_route() {
    let world = World::new();
    let served = Served::new(&world, "").with_box();
    let seq = json!({ "tool": "bash", "arguments": { "command": "seq 20000" }, "for_model": true });
    let spill = served.json(ACME, CALL, seq).ok()["spill"]
        .as_str()
        .unwrap()
        .split_once('/')
        .unwrap()
        .1
        .to_owned();
    let attachment =
        served.send(ACME, "POST /v1/attachments?file_name=a", &[], "private").ok()["id"]
            .as_str()
            .unwrap()
            .to_owned();
    served.json(ACME, "POST /v1/sessions", json!({ "id": "talk", "sandbox": "box" })).ok();
    served.json(ACME, "PUT /v1/stores/memory/entry?key=k", json!({ "value": "private" })).ok();

    let values = [
        ("{sandbox}", "box"),
        ("{spill}", &spill),
        ("{attachment}", &attachment),
        ("{session}", "talk"),
        ("{store}", "memory"),
    ];
    for route in routes(&served, &values)
        .into_iter()
        .filter(|route| values.iter().any(|(_, value)| route.contains(&format!("/{value}"))))
    {
        let (query, body) = match route.rsplit('/').next().unwrap() {
            "entries" => continue,
            "entry" if route.starts_with("PUT") => continue,
            "entry" => ("?key=k", json!({})),
            "file" => ("?path=a", json!({})),
            "fork" if route.contains("sandboxes") => ("", json!({ "name": "copy" })),
            "rewind" => ("", json!({ "revision": 0 })),
            "calls" => ("", json!({ "tool": "tree" })),
            "exec" => ("", json!({ "command": "ls" })),
            "approvals" => ("", json!({ "call_id": "x", "approved": true })),
            _ => ("", json!({})),
        };
        served.json(RIVAL, &format!("{route}{query}"), body).fails(404, "not_found");
    }
    for list in ["sandboxes", "sessions", "stores/memory/entries"] {
        let count = |token| {
            served.bare(token, &format!("GET /v1/{list}")).ok()["items"].as_array().unwrap().len()
        };
        assert_eq!((count(RIVAL), count(ACME)), (0, 1));
    }
    served.json(RIVAL, "POST /v1/sessions", json!({ "sandbox": "box" })).fails(404, "not_found");
    served.json(RIVAL, "POST /v1/sandboxes", json!({ "name": "box" })).ok();
    assert_has!(
        served.json(RIVAL, "POST /v1/sandboxes", json!({ "mount": "/" })).fails(400, "invalid"),
        "unknown field `mount`"
    );
    served.bare(RIVAL, "GET /metrics").fails(403, "denied");
}

#[test]
fn a_members_rights_bind_every_way_in() {
    let world = World::new();
    let served = Served::new(&world, "").with_box();
    assert_eq!(served.bare(READER, "GET /v1/sandboxes/box/file?path=a").text(), "private");
    assert_eq!(
        served.bare(READER, "GET /v1/sandboxes/box/tools").ok()["items"].as_array().unwrap().len(),
        2
    );
    for (route, body) in [
        ("PUT /v1/sandboxes/box/file?path=a", json!({})),
        ("DELETE /v1/sandboxes/box", json!({})),
        ("POST /v1/sandboxes", json!({})),
        ("POST /v1/sandboxes/box/rewind", json!({ "revision": 0 })),
        ("POST /v1/sandboxes/box/exec", json!({ "command": "ls" })),
        ("GET /v1/stores/memory/entries", json!({})),
        (CALL, json!({ "tool": "tree" })),
    ] {
        assert_has!(served.json(READER, route, body).fails(403, "denied"), "`reader` may not");
    }
    let write = json!({ "name": "write_file", "arguments": { "path": "a", "content": "" } });
    let request =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": write }).to_string();
    let headers = [
        JSON,
        ("accept", "application/json, text/event-stream"),
        ("mcp-protocol-version", "2025-11-25"),
    ];
    assert_has!(
        served.send(READER, "POST /sandboxes/box/mcp", &headers, request).text(),
        "`reader` may not"
    );
    assert_has!(served.log(), "the plugin `files` may not write files");
    assert_eq!(served.bare(ACME, "GET /v1/sandboxes/box").ok()["revision"], 0);
    assert_eq!(
        served.bare(READER, "GET /v1/sandboxes/box/revisions").ok()["items"][0]["arguments"],
        Value::Null
    );
}

#[test]
fn host_and_origin_are_checked() {
    let world = World::new();
    let served = Served::new(
        &world,
        "[server]\nhost_names = ['tools.example']\norigins = ['https://app.example/']",
    );
    let with = |name, value| served.send(ACME, "GET /v1/sandboxes", &[(name, value)], "");
    for (name, value) in [
        ("host", "Tools.example:8443"),
        ("host", "[::1]:1"),
        ("origin", "https://app.example"),
        ("origin", &served.url),
    ] {
        with(name, value).ok();
    }
    for (name, value) in [
        ("host", "rebound.example"),
        ("host", "localhost.example"),
        ("origin", "null"),
        ("origin", "http://localhost:1"),
    ] {
        assert_has!(with(name, value).fails(403, "denied"), name, "[server]");
    }
}

#[test]
fn with_no_token_it_makes_one_and_mistakes_in_tokens_are_named() {
    let world = World::new();
    let (mut served, mut line) = (
        Served::start(&world, world.command(&["serve"]).env_remove("TOOLCELL_TOKEN")),
        String::new(),
    );
    served.stdout.read_line(&mut line).unwrap();
    let token = line.trim().strip_prefix("Authorization: Bearer ").unwrap();
    served.bare("", "GET /v1/sandboxes").fails(401, "unauthenticated");
    served.bare(token, "GET /v1/sandboxes").ok();
    assert!(!served.log().contains(token));

    let abc = "[[server.tokens]]\nsha256 = 'BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD'\ntenant = 'a'";
    Served::new(&world, abc).bare("abc", "GET /v1/sandboxes").ok();
    let refused = |config: &str| {
        Ran::of(command(&world, config).args(["--listen", "127.0.0.1:0"]), b"").fails(2)
    };
    assert_has!(refused(&format!("{abc}\nmember = 'raeder'")), "number 1", "did you mean `reader`");
    assert_has!(refused(&format!("{abc}\n{abc}")), "same token");
    assert_has!(refused("[[server.tokens]]\nenv = 'NO_SUCH'\ntenant = 'a'"), "NO_SUCH is not set");
    assert_has!(refused("[members.x]\nhosts = ['a b']"), "line 2");
    assert_has!(
        Ran::of(world.command(&["serve"]).env("TOOLCELL_TOKEN", "short"), b"").fails(2),
        "too short"
    );
}
