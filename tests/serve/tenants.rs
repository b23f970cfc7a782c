//! Tenants, managed while the server runs.

use super::*;
use crate::sessions::provider::{Api, Provider, Reply};

/// `toolcell tenant …`, with the server's config.
fn tenant(world: &World, words: &str, stdin: &str) -> Ran {
    let mut command = world.command(&["tenant"]);
    Ran::of(command.args(words.split(' ')).args(["--config", "../config.toml"]), stdin.as_bytes())
}

fn token_of(served: &Served, tenant: &str, new: Value) -> (String, String) {
    let made = served.json(ADMIN, &format!("POST /v1/tenants/{tenant}/tokens"), new).ok();
    (made["id"].as_str().unwrap().into(), made["token"].as_str().unwrap().into())
}

fn fetch(url: &str) -> Value {
    json!({ "tool": "fetch", "arguments": { "url": url } })
}

#[test]
fn tokens_work_from_when_they_are_made_until_they_are_revoked_or_expire() {
    let world = World::new();
    let served = Served::new(&world, "");
    served.json(ADMIN, "POST /v1/tenants", json!({ "name": "new" })).ok();
    served.json(ADMIN, "POST /v1/tenants", json!({ "name": "new" })).fails(409, "already_exists");
    served.json(ADMIN, "POST /v1/tenants", json!({ "name": "local" })).fails(400, "invalid");
    served.json(ADMIN, "POST /v1/tenants/nobody/tokens", json!({})).fails(404, "not_found");
    assert_has!(
        served
            .json(ADMIN, "POST /v1/tenants/new/tokens", json!({ "member": "raeder" }))
            .fails(400, "invalid"),
        "`reader`"
    );

    let (id, token) = token_of(&served, "new", json!({}));
    let reader = tenant(&world, "token new --member reader --expires-in 1h", "").ok();
    served.json(&token, "POST /v1/sandboxes", json!({ "name": "box" })).ok();
    served.bare(reader.trim(), "GET /v1/sandboxes/box").ok();
    served.bare(reader.trim(), "DELETE /v1/sandboxes/box").fails(403, "denied");
    served.bare(ACME, "GET /v1/sandboxes/box").fails(404, "not_found");
    let shown = [
        tenant(&world, "show new", "").ok(),
        served.bare(ADMIN, "GET /v1/tenants/new/tokens").text(),
    ];
    assert!(shown.iter().all(|shown| shown.contains(&id) && !shown.contains(&token)));

    served.bare(ADMIN, &format!("DELETE /v1/tenants/acme/tokens/{id}")).fails(404, "not_found");
    tenant(&world, &format!("revoke new {id}"), "").ok();
    served.bare(&token, "GET /v1/sandboxes").fails(401, "unauthenticated");
    let brief = tenant(&world, "token new --expires-in 1ms", "").ok();
    eventually("it has expired", || {
        served.bare(brief.trim(), "GET /v1/sandboxes").text().contains("has expired")
    });

    assert_eq!(tenant(&world, "list", "").ok(), "acme\nnew\n");
    let page = served.bare(ADMIN, "GET /v1/tenants?limit=1").ok();
    assert_eq!((&page["items"][0]["name"], &page["next"]), (&json!("acme"), &json!("acme")));
}

#[test]
fn grants_narrow_every_way_in_at_once_and_widen_nothing() {
    let (world, web) = (World::new(), Web::new(|_, wire| wire.reply(200, "", b"reached")));
    let served = Served::new(&world, "[plugins.fetch]\nhosts = ['example.com:443']").with_box();
    tenant(&world, "grant acme files=read tools=bash,read_file,fetch stores=", "").ok();
    for (route, body) in [
        ("PUT /v1/sandboxes/box/file?path=a", json!({})),
        ("GET /v1/stores/memory/entries", json!({})),
        (CALL, json!({ "tool": "tree" })),
    ] {
        assert_has!(
            served.json(ACME, route, body).fails(403, "denied"),
            "the tenant `acme` may not"
        );
    }
    let exec = |command: &str| {
        served.json(ACME, "POST /v1/sandboxes/box/exec", json!({ "command": command })).text()
    };
    assert_has!(exec("cat a; echo > a; tool tree '{}'"), "private", "the tenant `acme` may not");
    assert_eq!(served.bare(ACME, "GET /v1/sandboxes/box").ok()["revision"], 0);
    assert_eq!(
        served.bare(ACME, "GET /v1/sandboxes/box/tools").ok()["items"].as_array().unwrap().len(),
        3
    );
    served.json(RIVAL, "POST /v1/sandboxes", json!({})).ok();

    served
        .json(
            ADMIN,
            "PUT /v1/tenants/acme/grants",
            json!({ "hosts": [format!("127.0.0.1:{}", web.port)] }),
        )
        .ok();
    served.json(ACME, CALL, json!({ "tool": "tree" })).ok();
    let refused = served.json(ACME, CALL, fetch(&format!("http://127.0.0.1:{}/", web.port)));
    assert_has!(refused.fails(422, "tool"), "the operator can allow it");
    served
        .json(ADMIN, "PUT /v1/tenants/acme/grants", json!({ "connections": ["nothing"] }))
        .fails(400, "invalid");
    assert_has!(tenant(&world, "grant acme flies=read", "").fails(2), "flies", "files");
}

#[test]
fn a_tenants_own_connection_is_its_alone_and_its_secret_is_never_shown() {
    let echo = || {
        Web::new(|request, wire| {
            wire.reply(200, "", format!("{} {}", request.target, request.headers).as_bytes())
        })
    };
    let (world, shared, own) = (World::new(), echo(), echo());
    let config = format!(
        "[plugins.fetch]\nconnections = ['api']\n[connections.api]\nurl = 'http://127.0.0.1:{}/shared'",
        shared.port
    );
    let served = Served::new(&world, &config).with_box();
    served.json(RIVAL, "POST /v1/sandboxes", json!({ "name": "box" })).ok();
    let url = format!("http://127.0.0.1:{}/own", own.port);
    tenant(
        &world,
        &format!("connect acme api {url} -H -"),
        "Authorization: Bearer secret-of-acme\r\nX-Home: ${HOME}\r\n",
    )
    .ok();

    let answer = served.json(ACME, CALL, fetch("connection://api/x")).ok().to_string();
    assert_has!(answer, "/own/x", "x-home: ${HOME}");
    assert_has!(own.last().headers, "Bearer secret-of-acme");
    let shown = [
        answer,
        served.bare(ADMIN, "GET /v1/tenants/acme").text(),
        served.bare(ADMIN, "GET /v1/tenants/acme/export").text(),
        served.log(),
    ];
    assert!(shown.iter().all(|shown| !shown.contains("secret-of-acme")));
    assert_has!(served.json(RIVAL, CALL, fetch("connection://api/x")).text(), "/shared/x");
    served.json(RIVAL, CALL, fetch(&url)).fails(422, "tool");
    let is_told = |token| served.bare(token, "GET /v1/sandboxes/box/tools").text().contains(&url);
    assert_eq!((is_told(ACME), is_told(RIVAL)), (true, false));

    let put = |name: &str, body| {
        served
            .json(ADMIN, &format!("PUT /v1/tenants/acme/connections/{name}"), body)
            .fails(400, "invalid")
    };
    assert_has!(put("other", json!({ "url": url })), "nothing could use");
    assert_has!(put("api", json!({ "url": "file:///etc" })), "`url`");
    assert_has!(
        put("api", json!({ "url": url, "headers": { "a": "b\r\nc: d" } })),
        "control character"
    );
    tenant(&world, "disconnect acme api", "").ok();
    assert_has!(served.json(ACME, CALL, fetch("connection://api/x")).text(), "/shared/x");
}

#[test]
fn all_that_a_tenant_has_is_counted_exported_and_removed() {
    let (world, redis) = (World::new(), Server::redis(""));
    let provider =
        Provider::new(Api::OpenAi, [Reply::call("tree", "{}"), Reply::Stall(String::new())]);
    let (notes, records) =
        if in_cluster() { ("", "0") } else { ("[stores.notes]\nbackend = 'files'", "1") };
    let config = format!(
        "[agents.default]\nmodel = 'openai/test'\n{notes}\n[stores.far]\nbackend = 'redis'\nurl = 'redis://127.0.0.1:{}'",
        redis.port
    );
    let variables = [
        ("OPENAI_BASE_URL", &*provider.base_url()),
        ("OPENAI_API_KEY", "test-key-0123"),
        ("TOOLCELL_PROVIDER_EVENTS", records),
    ];
    let served = Served::start(&world, command(&world, &config).envs(variables)).with_box();
    tenant(&world, "add gone", "").ok();
    let (_, token) = token_of(&served, "gone", json!({}));
    let entries =
        ["memory", "notes", "far"].map(|store| format!("/v1/stores/{store}/entry?key=k&project=p"));
    for (token, entry) in [&*token, ACME]
        .into_iter()
        .flat_map(|token| entries.iter().map(move |entry| (token, entry)))
    {
        served.json(token, &format!("PUT {entry}"), json!({ "value": "kept" })).ok();
    }
    served.json(&token, "POST /v1/sandboxes", json!({ "name": "box" })).ok();
    served
        .send(&token, "PUT /v1/sandboxes/box/file?path=big", &[], "private ".repeat(100_000))
        .ok();
    let cat = json!({ "tool": "bash", "arguments": { "command": "cat big" }, "for_model": true });
    served.json(&token, CALL, cat).ok();
    served.send(&token, "POST /v1/attachments?file_name=a", &[], "private").ok();
    served.json(&token, "POST /v1/sessions", json!({ "id": "talk", "sandbox": "box" })).ok();
    served.json(&token, "POST /v1/sessions/talk/messages", json!({ "text": "private" })).ok();

    let usage = || serde_json::from_str::<Value>(&tenant(&world, "usage gone", "").ok()).unwrap();
    eventually("another process sees both calls", || {
        usage()["calls"] == 2 && usage()["input_tokens"] == 10
    });
    let counted = served.bare(ADMIN, "GET /v1/tenants/gone/usage").ok();
    assert_eq!((&counted["input_tokens"], &counted["output_tokens"]), (&json!(10), &json!(2)));
    for (key, least) in [("bytes_in", 800_000), ("bytes_out", 800_000), ("stored_bytes", 1_600_000)]
    {
        assert!(
            (least..least + 1000).contains(&counted[key].as_u64().unwrap()),
            "{key} of {counted}"
        );
    }

    tenant(&world, "export gone gone.tar", "").ok();
    let tar = |words: &str| Ran::of(world.program("tar").args(words.split(' ')), b"").ok();
    assert_has!(
        tar("-tf gone.tar"),
        "tenant.json",
        "spills/",
        "sessions/talk.jsonl",
        if in_cluster() { "" } else { "provider-events/talk.jsonl" },
        ".bin"
    );
    assert_eq!(tar("-xOf gone.tar stores.jsonl").matches(r#""key":"k","value":"kept""#).count(), 3);
    tar("-xf gone.tar sandboxes/box.tar");
    Ran::of(&mut world.command(&["sandbox", "import", "copy", "sandboxes/box.tar"]), b"").ok();
    assert_has!(
        Ran::of(&mut world.command(&["exec", "--sandbox", "copy", "wc -c big"]), b"").ok(),
        "800000"
    );
    Ran::of(&mut world.command(&["sandbox", "rm", "copy"]), b"").ok();

    std::fs::write(world.beside("empty.toml"), "").unwrap();
    if !in_cluster() {
        assert_has!(
            world.cli(&["tenant", "remove", "gone", "--config", "../empty.toml"]).fails(2),
            "[stores.far]"
        );
    }
    let mut slow = TcpStream::connect(&served.url["http://".len()..]).unwrap();
    let head = "POST /v1/sandboxes HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-type: application/json\r\nexpect: 100-continue";
    write!(slow, "{head}\r\nauthorization: Bearer {token}\r\ncontent-length: 2\r\n\r\n").unwrap();
    slow.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();

    // Its session is still waiting for the model, in the server.
    tenant(&world, "remove gone", "").ok();
    served.bare(&token, "GET /v1/sandboxes").fails(401, "unauthenticated");
    served.bare(ADMIN, "GET /v1/tenants/gone").fails(404, "not_found");
    let files = Ran::of(
        world.program("find").arg(&world.home).args(["-type", "f", "-o", "-name", "@*"]),
        b"",
    )
    .ok();
    let is_left = |file: &&str| {
        ["@gone", "/objects/", "/spills/", "/attachments/", "/provider-events/"]
            .iter()
            .any(|part| file.contains(part))
    };
    if in_cluster() {
        let keys = world.s3("?list-type=2&prefix=PREFIX%2F", &[]);
        assert!(
            keys.contains("/acme") && !keys.contains("/gone") && !keys.contains("/attachment"),
            "{keys}"
        );
    } else {
        assert_eq!(Vec::from_iter(files.lines().filter(is_left)), [""; 0]);
    }

    served.json(ADMIN, "POST /v1/tenants", json!({ "name": "gone" })).ok();
    let (_, heir) = token_of(&served, "gone", json!({}));
    slow.write_all(b"{}").unwrap();
    assert_has!(rest(slow), "400", "has been removed");
    assert!(usage().as_object().unwrap().values().all(|count| count == 0));
    for list in ["sandboxes", "sessions"] {
        assert_eq!(served.bare(&heir, &format!("GET /v1/{list}")).ok()["items"], json!([]));
    }
    for entry in entries {
        served.bare(&heir, &format!("GET {entry}")).fails(404, "not_found");
        served.json(&heir, &format!("PUT {entry}"), json!({ "value": 1 })).ok();
        assert_eq!(served.bare(ACME, &format!("GET {entry}")).ok()["value"], "kept");
    }
    assert_eq!(served.bare(ADMIN, "DELETE /v1/tenants/gone").ok()["left"], json!([]));
}
