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
