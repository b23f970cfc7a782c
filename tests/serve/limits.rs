//! The server's limits, at them and just past them. Those on requests, sessions, connections and
//! uploads are tested with their subjects.

use std::{
    sync::{Mutex, mpsc},
    time::Duration,
};

use jsonwebtoken::{Algorithm, EncodingKey, Header, encode, get_current_timestamp, jwk::Jwk};

use super::*;

#[test]
fn a_json_body_may_have_the_limit_on_arguments_and_1_mib() {
    let world = World::new();
    let served = Served::new(&world, "[limits]\narguments = 1000").with_box();
    let headers = [
        JSON,
        ("accept", "application/json, text/event-stream"),
        ("mcp-protocol-version", "2025-11-25"),
    ];
    for (route, body) in [
        (CALL, r#"{"tool":"tree"}"#),
        ("POST /sandboxes/box/mcp", r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#),
    ] {
        let of_size =
            |size: usize| served.send(ACME, route, &headers, " ".repeat(size - body.len()) + body);
        of_size((1 << 20) + 1000).ok();
        let refused = of_size((1 << 20) + 1001);
        assert_eq!(refused.status, 413);
        assert_has!(refused.text(), "limits.arguments");
    }
}

#[test]
fn a_page_holds_1_to_1000_items() {
    let world = World::new();
    let served = Served::new(&world, "");
    let list = |limit: u32| served.bare(ACME, &format!("GET /v1/sandboxes?limit={limit}"));
    assert_eq!([0, 1, 1000, 1001].map(|limit| list(limit).status), [400, 200, 200, 400]);
}

#[test]
fn a_call_past_tenant_calls_waits_and_holds_up_no_other_tenant() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let web = Web::new(move |_, wire| {
        released.lock().unwrap().recv().unwrap_or_default();
        wire.reply(200, "", b"released")
    });
    let (world, hosts) = (World::new(), format!("hosts = ['{}']", web.address()));
    let served = Served::start(&world, &mut granting(&world, "[server]\ntenant_calls = 2", &hosts))
        .with_box();
    served.json(RIVAL, "POST /v1/sandboxes", json!({ "name": "box" })).ok();

    // Read-only, so that nothing else keeps them apart.
    let call = json!({ "tool": "look", "arguments": { "steps": [["http", web.url("/")]] } });
    let calls =
        [(); 3].map(|()| served.open(ACME, CALL, "connection: close\r\n", &call.to_string()));
    eventually("two run", || web.count() >= 2);
    served.json(RIVAL, CALL, probe(json!([]))).ok();
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!(web.count(), 2);
    release.send(()).unwrap();
    eventually("the third runs", || web.count() == 3);
    drop(release);
    for socket in calls {
        assert_has!(rest(socket), "200 OK", "released");
    }
}

#[test]
fn the_log_has_the_first_hundred_refusals_of_a_call() {
    let world = World::new();
    let served = Served::new(&world, "").with_box();
    let reads = (1..=101).map(|number| json!(["get", format!("store-{number}"), "k"]));
    assert_has!(served.json(ACME, CALL, probe(reads.collect())).ok(), "`store-101`");
    let log = served.log();
    assert_eq!((log.contains("`store-100`"), log.contains("`store-101`")), (true, false), "{log}");
}

#[test]
fn an_issuer_s_times_have_30_seconds_of_leeway() {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let key = EncodingKey::from_ec_der(&pair.serialize_der());
    let set = json!({ "keys": [Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap()] });
    let issuer = Web::new(move |_, wire| wire.reply(200, "", set.to_string().as_bytes()));
    let config = format!(
        "[server.oidc]\nissuer = 'https://issuer.example'\naudience = 'toolcell'\ntenant_claim = 'org'\njwks_url = '{}'",
        issuer.url("/keys")
    );
    let world = World::new();
    let served = Served::new(&world, &config);
    for (claim, seconds, expected) in
        [("exp", -30, 200), ("exp", -31, 401), ("nbf", 30, 200), ("nbf", 31, 401)]
    {
        let mut status = 0;
        eventually("a request begins and ends in the same second", || {
            let now = get_current_timestamp();
            let mut claims = json!({ "iss": "https://issuer.example", "aud": "toolcell", "exp": now + 600, "org": "acme" });
            claims[claim] = now.saturating_add_signed(seconds).into();
            let token = encode(&Header::new(Algorithm::ES256), &claims, &key).unwrap();
            status = served.bare(&token, "GET /v1/sandboxes").status;
            get_current_timestamp() == now
        });
        assert_eq!(status, expected, "{claim} {seconds}");
    }
}

#[test]
fn calls_that_wait_for_one_sandbox_leave_the_tenants_slots_to_others() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let web = Web::new(move |_, wire| {
        released.lock().unwrap().recv().unwrap_or_default();
        wire.reply(200, "", b"released")
    });
    let (world, hosts) = (World::new(), format!("hosts = ['{}']", web.address()));
    let served = Served::start(&world, &mut granting(&world, "[server]\ntenant_calls = 2", &hosts))
        .with_box();
    served.json(ACME, "POST /v1/sandboxes", json!({ "name": "other" })).ok();
    let open = |route: &str, body: Value| {
        let headers = "connection: close\r\naccept: application/json, text/event-stream\r\n";
        served.open(ACME, route, headers, &body.to_string())
    };
    served.json(ACME, "POST /v1/sandboxes/box/exec", json!({ "command": "true" })).ok();
    let holder = open(CALL, probe(json!([["http", web.url("/")]])));
    eventually("one call holds the sandbox", || web.count() == 1);
    let params = json!({ "name": "run", "arguments": { "steps": [] } });
    let waiting = [
        open(CALL, probe(json!([]))),
        open("POST /v1/sandboxes/box/exec", json!({ "command": "true" })),
        open(
            "POST /sandboxes/box/mcp",
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }),
        ),
    ];
    std::thread::sleep(Duration::from_millis(300));

    served.json(ACME, "POST /v1/sandboxes/other/calls", probe(json!([]))).ok();
    drop(release);
    assert_has!(rest(holder), "200 OK", "released");
    for socket in waiting {
        assert_has!(rest(socket), "200 OK");
    }
}

#[test]
fn max_connections_and_the_limit_on_open_files_are_made_to_agree() {
    let under = |world: &World, ulimit: &str| {
        let serve = command(world, "[server]\nmax_connections = 300");
        let mut shell = world.program("sh");
        shell.args(["-c", &format!(r#"ulimit {ulimit} && exec "$0" "$@""#)]);
        shell.arg(serve.get_program()).args(serve.get_args());
        shell.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell
    };
    let world = World::new();
    let served = Served::start(&world, &mut under(&world, "-Sn 128"));
    let mut sockets = Vec::from_iter((0..300).map(|_| served.open(ACME, "GET /healthz", "", "")));
    for socket in &mut sockets {
        socket.read_exact(&mut [0]).unwrap();
    }
    assert!(!served.log().contains("can't accept"), "{}", served.log());
    drop(served);

    let served = Served::start(&world, &mut under(&world, "-n 128"));
    assert_has!(served.log(), "accepts 64 connections", "ulimit -Hn");
}

#[test]
fn mcp_over_http_keeps_every_digit_and_refuses_too_many_values() {
    let world = World::new();
    let served = Served::new(&world, "").with_box();
    let headers = [JSON, ("accept", "application/json, text/event-stream")];
    let call = |tool: &str, rest: &str| {
        let body = format!(
            r#"{{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{{"name":"{tool}",{rest}}}}}"#
        );
        served.send(ACME, "POST /sandboxes/box/mcp", &headers, body).text()
    };
    let put = |value: &str| {
        call("store_put", &format!(r#""arguments":{{"store":"memory","key":"k","value":{value}}}"#))
    };
    let long = "123456789012345678901234567890";
    put(long);
    assert_has!(call("store_get", r#""arguments":{"store":"memory","key":"k"}"#), long);

    let zeros = format!("[{}0]", "0,".repeat(200_000));
    assert_has!(put(&zeros), "limits.argument_values");
    assert_has!(call("tree", &format!(r#""_meta":{{"x":{zeros}}}"#)), r#""id":7"#, "10000 values");
    let session =
        served.send(ACME, "POST /v1/sessions", &[JSON], format!(r#"{{"metadata":{zeros}}}"#));
    assert_has!(session.fails(400, "invalid"), "10000 values");
}
