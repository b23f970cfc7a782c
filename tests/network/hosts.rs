//! Where a guest may go.

use std::{
    io,
    net::{Shutdown, TcpStream},
    time::Duration,
};

use toolcell::Member;

use super::*;

#[test]
fn fetch_is_listed_only_with_a_grant_and_says_where_it_reaches() {
    let cell = fetching("");
    assert!(cell.host.tools().unwrap().into_iter().all(|tool| tool.name() != "fetch"));
    assert_has!(cell.get("http://api.test").unwrap_err(), "--grant fetch.hosts=");

    let cell = fetching(
        "hosts = ['*.cdn.test:443']\nconnections = ['*']\n[connections.issues]\nurl = 'https://api.test/v1'",
    );
    let fetch = cell.host.tools().unwrap().into_iter().find(|tool| tool.name() == "fetch").unwrap();
    assert!(fetch.uses_network());
    assert_has!(
        fetch.description(),
        "- *.cdn.test:443",
        "https://api.test/v1",
        "connection://issues"
    );
}

#[test]
fn only_the_granted_server_sees_a_request_or_a_redirect() {
    let other = Web::new(echo);
    let elsewhere = format!("location: {}\r\n", other.url("/"));
    let granted = Web::new(move |request, wire| match request.target.as_str() {
        "/away" => wire.reply(302, &elsewhere, b""),
        _ => wire.reply(200, "", b"here"),
    });
    let cell = fetching(&format!("hosts = ['{}']", granted.address()));
    assert_eq!(cell.get(&granted.url("/")).unwrap(), "here");
    assert_eq!(cell.get(&format!("http://localhost:{}", granted.port)).unwrap(), "here");
    for url in [other.url("/"), granted.url("/away"), format!("http://0x7f.1:{}", other.port)] {
        assert_has!(
            cell.get(&url).unwrap_err(),
            format!("--grant fetch.hosts={}", other.address())
        );
    }
    let disguised = format!("http://{}@{}/", granted.address(), other.address());
    assert_has!(cell.get(&disguised).unwrap_err(), "user or a password");
    assert!(other.seen().is_empty());
}

#[test]
fn a_name_that_leads_to_a_private_address_needs_that_address_granted_too() {
    let web = Web::new(|_, wire| wire.reply(200, "", b"inside"));
    let port = web.port;
    let socket =
        |name: &str| json!([["exchange", format!("{name}:{port}"), "GET / HTTP/1.1\r\n\r\n"]]);
    let both =
        |hosts: &str| fetching(&format!("hosts = {hosts}\n[plugins.probe]\nhosts = {hosts}"));

    for hosts in
        [format!("['api.test:{port}']"), "['*']".into(), "['api.test:*', '10.0.0.0/8']".into()]
    {
        let cell = both(&hosts);
        let why = format!("api.test:{port}, whose address 127.0.0.1 is not public");
        assert_has!(
            cell.get(&format!("http://api.test:{port}")).unwrap_err(),
            why,
            format!("hosts=127.0.0.1:{port}")
        );
        assert_has!(cell.send(steps(socket("api.test"))).unwrap_err(), why);
    }
    // A range alone lets no name be looked up.
    let cell = both(&format!("['*.cdn.test:{port}', '127.0.0.0/8']"));
    assert_has!(
        cell.get(&format!("http://api.test:{port}")).unwrap_err(),
        format!("hosts=api.test:{port}")
    );
    assert_has!(cell.send(steps(socket("api.test"))).unwrap_err(), "hosts=api.test:PORT");
    assert!(web.seen().is_empty());

    assert_eq!(cell.get(&format!("http://A.cdn.test.:{port}")).unwrap(), "inside");
    assert_has!(cell.run(socket("a.cdn.test")), "inside");
}

#[test]
fn a_member_and_a_tool_s_own_request_narrow_the_grant() {
    let web = Web::new(echo);
    let cell =
        fetching(&format!("hosts = ['{0}']\n[plugins.probe]\nhosts = ['{0}']", web.address()));
    let member = |hosts: &str| Member::new("guest").tools(["*"]).hosts([hosts]);
    let call = || Call::new("fetch", json!({ "url": web.url("/") }));
    assert_has!(
        cell.send(call().member(member("api.test:443"))).unwrap_err(),
        "the member `guest` may not"
    );
    assert_has!(cell.err("bare", json!({ "steps": [["http", web.url("/")]] })), "does not request");
    assert!(web.seen().is_empty());
    cell.send(call().member(member("*"))).unwrap();
}

#[test]
fn a_named_call_that_sent_a_request_is_not_repeated() {
    let web = Web::new(|_, wire| wire.read(&mut [0]).map(drop));
    let cell = fetching(&format!("hosts = ['{}']", web.address()));
    let call =
        || Call::new("fetch", json!({ "url": web.url("/"), "body": "pay" })).named("payment");
    assert_eq!(
        cell.send(call().timeout(Duration::from_secs(1))).unwrap_err().kind(),
        ErrorKind::Timeout
    );
    assert_eq!(cell.send(call()).unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(web.seen().len(), 1);
}

#[test]
fn https_trusts_the_system_and_a_ca_file() {
    let (web, authority) = Web::tls("api.test", |_, wire| wire.reply(200, "", b"secure"));
    let world = World::new()
        .file("system.pem", &authority)
        .file("ca.pem", format!("\u{feff}{}", authority.replace('\n', "\r\n")));
    let (url, ca) = (format!("https://api.test:{}", web.port), world.dir.join("system.pem"));
    let fetch = |config: &str, url: &str, system: Option<&std::path::Path>| {
        world.write("config.toml", with_names(&format!("hosts = ['*', '127.0.0.1:*']\n{config}")));
        let mut call = world.command(&[
            "call",
            "fetch",
            &json!({ "url": url }).to_string(),
            "--config",
            "config.toml",
        ]);
        Ran::of(call.envs(system.map(|file| ("SSL_CERT_FILE", file))), b"")
    };
    assert_has!(fetch("", &url, None).fails(1), "certificate", "`ca_file`");
    assert_eq!(fetch("", &url, Some(&ca)).ok(), "secure");
    let connection =
        format!("connections = ['api']\n[connections.api]\nurl = '{url}'\nca_file = 'ca.pem'");
    assert_eq!(fetch(&connection, &url, None).ok(), "secure");
    assert_has!(
        fetch("", &url.replace("api.test", "a.cdn.test"), Some(&ca)).fails(1),
        "not valid for name"
    );
    assert_has!(
        fetch(&connection.replace("ca.pem", "config.toml"), &url, None).fails(2),
        "no certificate"
    );
}

#[test]
fn https_goes_through_the_proxy_and_is_checked_first() {
    let (web, authority) = Web::tls("api.test", echo);
    let address = web.address();
    let proxy = Web::new(move |_, client| {
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        tunnel(client.socket(), &address)
    });
    let world = World::new().file("ca.pem", authority);
    let url = format!("https://api.test:{}", web.port);
    let fetch = |hosts: &str, no_proxy: &str| {
        let config = with_names(&format!("hosts = {hosts}"))
            .replace("network.names", "network.ca_file = 'ca.pem'\nnetwork.names");
        world.write("config.toml", config);
        let mut call = world.command(&[
            "call",
            "fetch",
            &json!({ "url": url }).to_string(),
            "--config",
            "config.toml",
        ]);
        Ran::of(
            call.env("HTTPS_PROXY", format!("http://user:pw@{}", proxy.address()))
                .env("NO_PROXY", no_proxy),
            b"",
        )
    };
    assert_has!(fetch("['*']", "").fails(1), "not public");
    assert_has!(fetch("['*', '127.0.0.1:*']", "api.test").ok(), "host: api.test");
    assert!(proxy.seen().is_empty());

    assert!(!fetch("['*', '127.0.0.1:*']", "").ok().contains("proxy-authorization"));
    let asked = proxy.last();
    assert_eq!(
        (asked.method.as_str(), asked.target),
        ("CONNECT", format!("api.test:{}", web.port))
    );
    assert_has!(asked.headers, "proxy-authorization: Basic dXNlcjpwdw==");
}

fn tunnel(client: &TcpStream, address: &str) -> io::Result<()> {
    let server = TcpStream::connect(address)?;
    std::thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut { client }, &mut &server));
        io::copy(&mut &server, &mut { client }).and_then(|_| client.shutdown(Shutdown::Both))
    })
}
