//! Credentials, which the host adds and no guest sees.

use toolcell::{Access, Member};

use super::*;

const SECRET: &str = "s3cr3t/t0ken+value";

fn connection(url: &str, secret: &str) -> String {
    format!(
        "connections = ['api']\n[connections.api]\nurl = '{url}'\nheaders = {{ Authorization = 'Bearer {secret}' }}"
    )
}

fn is_authorized(web: &Web) -> bool {
    web.last().headers.contains(&format!("authorization: Bearer {SECRET}\n"))
}

#[test]
fn credentials_go_only_beneath_the_url() {
    let web = Web::new(echo);
    let base = format!("http://api.test:{}", web.port);
    let api = connection(&format!("{base}/v1"), SECRET);

    let cell = fetching(&api);
    for url in [format!("{base}/v1"), format!("{base}/x/../v1/a?b"), "connection://api/a?b".into()]
    {
        let own = json!({ "url": url, "headers": { "Authorization": "the guest's" } });
        assert!(!cell.ok("fetch", own).contains("the guest's") && is_authorized(&web));
    }
    assert_eq!(web.last().target, "/v1/a?b");
    let outside = ["/v10", "/v1/../admin", "/v1/%2e%2e/admin", "/v1/..%2Fadmin"];
    for path in outside {
        assert_has!(cell.get(&format!("{base}{path}")).unwrap_err(), "may not connect");
    }
    assert_has!(cell.get("connection://api/../admin").unwrap_err(), "leads out of the connection");
    assert_has!(cell.get("connection://apii/").unwrap_err(), "did you mean `api`");
    assert_has!(
        cell.send(steps(json!([["http", "connection://api"]]))).unwrap_err(),
        "--grant probe.connections=api"
    );
    assert_eq!(web.seen().len(), 3);

    let cell = fetching(&format!("hosts = ['*', '127.0.0.1:*']\n{api}"));
    for path in outside {
        cell.get(&format!("{base}{path}")).unwrap();
        assert!(!web.last().headers.contains("authorization"), "{path}");
    }
}

#[test]
fn an_echoed_secret_is_masked_however_it_comes_back() {
    let web = Web::new(|request, wire| match request.target.as_str() {
        "/error" => wire.reply(401, "", format!("bad token {SECRET}").as_bytes()),
        "/header" => {
            wire.reply(200, &format!("x-seen: {SECRET}\r\nset-cookie: session=abcdef\r\n"), b"")
        }
        "/json" => wire.reply(200, "", SECRET.replace('/', "\\/").as_bytes()),
        "/gzip" => wire.reply(200, "content-encoding: gzip\r\n", &gzip(SECRET.as_bytes())),
        "/brotli" => wire.reply(200, "content-encoding: br\r\n", b"whatever"),
        _ => {
            wire.start(200, "")?;
            SECRET.bytes().try_for_each(|byte| {
                std::thread::sleep(std::time::Duration::from_millis(2));
                wire.write_all(&[byte])
            })
        }
    });
    let (cell, stars) = (fetching(&connection(&web.url(""), SECRET)), "*".repeat(SECRET.len()));
    for path in ["/bytewise", "/json", "/gzip"] {
        assert_eq!(
            cell.get(&web.url(path)).unwrap().replacen(&stars, "", 1).replace('*', ""),
            "",
            "{path}"
        );
    }
    assert_has!(
        cell.get(&web.url("/error")).unwrap_err(),
        "HTTP 401",
        format!("bad token {stars}")
    );
    let headers = cell.ok("fetch", json!({ "url": web.url("/header"), "method": "HEAD" }));
    assert!(
        headers.contains(&format!("x-seen: {stars}")) && !headers.contains("cookie"),
        "{headers}"
    );
    assert_has!(cell.get(&web.url("/brotli")).unwrap_err(), "could hide a secret");
    cell.ok("fetch", json!({ "url": web.url("/bytewise"), "save_to": "saved" }));
    assert_eq!(cell.text("saved"), stars);
}

#[test]
fn no_redirect_is_followed_with_credentials() {
    let web = Web::new(|request, wire| match request.target.split_once("?to=") {
        Some((_, to)) => wire.reply(307, &format!("location: {to}\r\n"), b""),
        None => echo(request, wire),
    });
    let cell = fetching(&format!(
        "hosts = ['{}']\n{}",
        web.address(),
        connection(&web.url("/v1"), SECRET)
    ));
    for url in [
        "connection://api/a?to=b".into(),
        web.url("/v1/a?to=/open"),
        web.url("/open?to=/v1/delete"),
    ] {
        let output = cell.output("fetch", json!({ "url": url, "headers": { "X-Api-Key": "own" } }));
        assert!(
            !web.last().headers.contains("authorization") && !web.last().headers.contains("own"),
            "{url}"
        );
        assert_has!(output.notes().collect::<String>(), "redirected without credentials");
    }
    assert_eq!(web.seen()[1].target, "/v1/b");
}

#[test]
fn a_variable_s_secret_is_in_no_output_log_or_state() {
    let web = Web::new(echo);
    let world =
        World::new().file("config.toml", with_names(&connection(&web.url("/"), "${API_TOKEN}")));
    let call = |tool: &str, arguments: Value| {
        world.command(&["call", tool, &arguments.to_string(), "--config", "config.toml", "--json"])
    };
    let fetch = || call("fetch", json!({ "url": "connection://api", "save_to": "echo" }));
    let ran = Ran::of(fetch().env("API_TOKEN", SECRET).env("TOOLCELL_LOG", "trace"), b"");
    assert!(
        ran.code == 0 && is_authorized(&web) && !format!("{ran:?}").contains(SECRET),
        "{ran:?}"
    );
    assert!(snapshot(&world.home).values().all(|file| !file.contains(SECRET)));

    let missing = Ran::of(&mut fetch(), b"");
    assert_has!(
        missing.stderr,
        "warning: the plugin `fetch` is not loaded",
        "API_TOKEN is not set"
    );
    assert_eq!(missing.code, 2);
    assert_has!(
        Ran::of(&mut call("read_file", json!({ "path": "echo" })), b"").ok(),
        "Bearer ****"
    );
}

#[test]
fn a_file_s_secret_is_read_again_and_is_out_of_sight() {
    let (web, world) = (Web::new(echo), World::new().file("token", "first-token\n"));
    let from_file = format!("${{file:{}/token}}", world.dir.display());
    let cell = world.configured(&with_names(&connection(&web.url("/"), &from_file)), Held);
    cell.get("connection://api").unwrap();
    assert_has!(web.last().headers, "Bearer first-token\n");
    cell.write("token", format!("\u{feff}{SECRET}\r\n"));
    cell.get("connection://api").unwrap();
    assert!(is_authorized(&web));
    assert_has!(cell.err("read_file", json!({ "path": "token" })), "off limits");

    cell.write("token", "two\nx-injected: lines");
    assert_has!(cell.get("connection://api").unwrap_err(), "control character");
    cell.remove("token");
    assert_has!(cell.get("connection://api").unwrap_err(), "`api` lacks a secret", "token");
    assert_eq!(web.seen().len(), 2);
}

#[test]
fn a_callback_gives_each_tenant_and_member_their_own() {
    let web = Web::new(echo);
    let config = with_names(&connection(&web.url("/"), "${callback:github}"));
    assert_has!(
        fetching(&connection(&web.url("/"), "${callback:github}")).host.load_errors()[0],
        "callback:github"
    );
    let cell = World::new().hosted(Held, |host| {
        host.config(config).secrets(async |wanted| {
            Some(format!("{}-{}-{}", wanted.name, wanted.tenant, wanted.member?))
        })
    });
    let host = cell.host.tenant("acme").unwrap();
    let sandbox = Cell::wait(host.sandbox().create()).unwrap();
    let fetch = |member: Option<Member>| {
        let call = member
            .into_iter()
            .fold(Call::new("fetch", json!({ "url": "connection://api" })), Call::member);
        Cell::wait(host.call(&sandbox, call))
    };
    let member = Member::new("lead").tools(["*"]).files(Access::Write);
    assert_has!(fetch(Some(member.clone().connections(["api"]))).unwrap().text(), "Bearer ****");
    assert_has!(web.last().headers, "Bearer github-acme-lead");
    assert_has!(fetch(Some(member)).unwrap_err(), "the member `lead` may not");
    assert_has!(fetch(None).unwrap_err(), "no secret `github` for `acme`");
    assert_eq!(web.seen().len(), 1);
}

#[test]
fn a_guest_cannot_say_whom_its_request_is_for() {
    let web = Web::new(|request, wire| match request.target.as_str() {
        "/moved" => wire.reply(307, "location: /here\r\n", b""),
        _ => wire.reply(200, "", b""),
    });
    let api = connection(&web.url(""), SECRET);
    let cell = fetching(&format!("{api}\ntenant_header = 'x-tenant'\nmember_header = 'x-member'"));
    let claims = json!({ "x-tenant": "other", "x-member": "other" });
    let fetch = || Call::new("fetch", json!({ "url": web.url("/moved"), "headers": claims }));
    cell.send(fetch()).unwrap();
    let ada = Member::new("ada").tools(["*"]).connections(["api"]);
    cell.send(fetch().member(ada)).unwrap();
    let said = Vec::from_iter(web.seen().into_iter().map(|request| {
        let mut lines =
            Vec::from_iter(request.headers.lines().filter(|line| line.starts_with("x-")));
        lines.sort_unstable();
        lines.join(", ")
    }));
    let for_ada = "x-member: ada, x-tenant: local";
    assert_eq!(said, ["x-tenant: local", "x-tenant: local", for_ada, for_ada]);
}
