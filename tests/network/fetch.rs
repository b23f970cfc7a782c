//! The tool `fetch`, and the limits on responses.

use std::{thread::sleep, time::Duration};

use toolcell::Content;

use super::*;

fn with_server(
    limits: &str,
    answer: fn(&Request, &mut dyn Wire) -> std::io::Result<()>,
) -> (Cell, Web) {
    let web = Web::new(answer);
    (fetching(&format!("hosts = ['{}']\n[limits]\n{limits}", web.address())), web)
}

#[test]
fn a_request_goes_out_as_it_was_written() {
    let (cell, web) = with_server("", |request, wire| match request.target.as_str() {
        "/see" => wire.reply(303, "location: /other\r\n", b""),
        "/loop" => wire.reply(302, "location: /loop\r\n", b""),
        _ => wire.reply(201, "link: </2>; rel=next\r\n", b"made"),
    });
    let output =
        cell.output("fetch", json!({ "url": web.url("/a b/ü?q=1#top"), "body": { "n": 1 } }));
    assert_eq!(
        (output.text(), output.notes().collect()),
        ("made".into(), "HTTP 201; link: </2>; rel=next".to_owned())
    );
    let Request { method, target, headers, body } = web.last();
    assert_eq!((&*method, &*target, &*body), ("POST", "/a%20b/%C3%BC?q=1", &br#"{"n":1}"#[..]));
    assert_has!(headers, "content-type: application/json", "user-agent: toolcell/");

    let large = "x".repeat(3 << 20);
    cell.ok("fetch", json!({ "url": web.url("/"), "method": "put", "body": large }));
    assert!(web.last().method == "PUT" && web.last().body == large.as_bytes());
    cell.ok("fetch", json!({ "url": web.url("/"), "method": "POST" }));
    assert_has!(web.last().headers, "content-length: 0");
    cell.ok("fetch", json!({ "url": web.url("/see"), "body": "once" }));
    assert!(web.last().method == "GET" && web.last().body.is_empty());
    assert_has!(cell.get(&web.url("/loop")).unwrap_err(), "more than 10 redirects");

    let sent = web.seen().len();
    for (arguments, why) in [
        (json!({ "url": "example.com" }), "is not a URL"),
        (json!({ "url": "file:///etc/passwd" }), "is not a URL"),
        (json!({ "url": web.url("/"), "headers": { "a": "b\r\nc: d" } }), "the header \"a\""),
        (json!({ "url": web.url("/"), "headers": { "Host": "other" } }), "the host's to set"),
        (json!({ "url": web.url("/"), "method": "TRACE" }), "not allowed"),
        (json!({ "url": web.url("/"), "save_to": ".git/hooks/x" }), "read-only"),
    ] {
        assert_has!(cell.err("fetch", arguments), why);
    }
    assert_eq!(web.seen().len(), sent);
}

#[test]
fn a_body_is_text_an_image_a_spill_or_a_file() {
    let (cell, web) = with_server("", |request, wire| match request.target.as_str() {
        "/latin" => {
            wire.reply(200, "content-type: text/html; Charset=\"ISO-8859-1\"\r\n", b"M\xfcnchen")
        }
        "/utf16" => wire.reply(200, "", b"\xff\xfeo\0k\0"),
        "/pic.png" => wire.reply(200, "content-type: image/png\r\n", b"\x89PNG\0"),
        "/binary" => wire.reply(200, "", b"\0\xff"),
        "/same" => wire.reply(304, "", b""),
        "/two.gz" => {
            wire.reply(200, "content-encoding: gzip\r\n", &[gzip(b"one "), gzip(b"two")].concat())
        }
        "/cut.gz" => wire.reply(200, "content-encoding: gzip\r\n", &gzip(b"one two")[..16]),
        "/missing" => wire.reply(404, "", b"no such page"),
        size => wire.reply(200, "", "€".repeat(size[1..].parse().unwrap()).as_bytes()),
    });
    assert_eq!(
        [cell.get(&web.url("/latin")).unwrap(), cell.get(&web.url("/utf16")).unwrap()],
        ["München", "ok"]
    );
    let image = cell.output("fetch", json!({ "url": web.url("/pic.png") }));
    assert!(matches!(&image.content[0], Content::File { name, .. } if name == "pic.png"));
    assert_has!(cell.note("fetch", json!({ "url": web.url("/binary") })), "save_to");

    let for_model =
        cell.send(Call::new("fetch", json!({ "url": web.url("/50000") })).for_model()).unwrap();
    assert_has!(cell.sh(format!("wc -c < {}", for_model.spill.unwrap())), "150");
    let note = cell.note("fetch", json!({ "url": web.url("/4000000") }));
    let spill = note.split([' ', ',']).find(|word| word.starts_with("__tool")).unwrap();
    assert!(Cell::wait(cell.sandbox.read(spill)).unwrap() == "€".repeat(4_000_000).as_bytes());

    cell.ok("fetch", json!({ "url": web.url("/1000000"), "save_to": "new/dir/file" }));
    assert_has!(
        cell.err("fetch", json!({ "url": web.url("/missing"), "save_to": "new/dir/file" })),
        "404",
        "no such page"
    );
    assert_has!(
        cell.err("fetch", json!({ "url": web.url("/same"), "save_to": "new/dir/file" })),
        "304",
        "is unchanged"
    );
    cell.ok("fetch", json!({ "url": web.url("/two.gz"), "save_to": "two.gz" }));
    assert_eq!(cell.bytes("two.gz"), [gzip(b"one "), gzip(b"two")].concat());
    assert_eq!(cell.get(&web.url("/two.gz")).unwrap(), "one two");
    assert_has!(cell.get(&web.url("/cut.gz")).unwrap_err(), "gzip is damaged");
    assert!(cell.text("new/dir/file") == "€".repeat(1_000_000));
    assert_eq!(
        cell.sh(format!(r#"tool fetch '{{"url": "{}"}}' | wc -c"#, web.url("/5"))).trim(),
        "15"
    );
}

#[test]
fn slow_and_endless_responses_end_at_their_limit() {
    let limits = "http_timeout = '500ms'\ndownload_timeout = '1500ms'";
    let (cell, web) = with_server(limits, |request, wire| {
        if request.target != "/silent" {
            wire.start(200, "")?;
        }
        if request.target == "/drip" {
            loop {
                wire.write_all(b".")?;
                sleep(Duration::from_millis(10));
            }
        }
        wire.read(&mut [0]).map(drop)
    });
    let download =
        |path| cell.err("fetch", json!({ "url": web.url(path), "save_to": "f" })).to_string();
    for path in ["/silent", "/stalls", "/drip"] {
        assert_has!(cell.get(&web.url(path)).unwrap_err(), "500ms (limits.http_timeout)");
    }
    assert_has!(download("/stalls"), "500ms (limits.http_timeout)");
    assert_has!(download("/drip"), "1.5s (limits.download_timeout)");
    assert_eq!(cell.listing(), "");
}

#[test]
fn large_and_broken_responses_end_and_save_nothing() {
    let (cell, web) =
        with_server("http_response = '1MiB'\nhttp_request = '1MiB'", |request, wire| match request
            .target
            .as_str()
        {
            "/fits" => wire.reply(200, "", &[b'x'; 1 << 20]),
            "/declared" => wire
                .start(200, "content-length: 1048577\r\n")
                .and_then(|()| wire.read(&mut [0]).map(drop)),
            "/cut" => {
                wire.start(200, "content-length: 10\r\n").and_then(|()| wire.write_all(b"half"))
            }
            "/bomb" => wire.reply(200, "content-encoding: gzip\r\n", &gzip(&vec![b'x'; 2 << 20])),
            _ => wire
                .start(200, "")
                .and_then(|()| (0..).try_for_each(|_| wire.write_all(&[b'x'; 4096]))),
        });
    let download =
        |path| cell.err("fetch", json!({ "url": web.url(path), "save_to": "f" })).to_string();
    assert_eq!(cell.get(&web.url("/fits")).unwrap().len(), 1 << 20);
    for path in ["/declared", "/endless"] {
        assert_has!(download(path), "1 MiB (limits.http_response)");
    }
    assert_has!(cell.get(&web.url("/bomb")).unwrap_err(), "1 MiB (limits.http_response)");
    assert!(download("/cut").starts_with("the response from"), "{}", download("/cut"));
    assert_eq!(cell.listing(), "");

    cell.ok("fetch", json!({ "url": web.url("/fits"), "body": "x".repeat(1 << 20) }));
    let over = json!({ "url": web.url("/fits"), "body": "x".repeat((1 << 20) + 1) });
    assert_has!(cell.err("fetch", over), "1 MiB (limits.http_request)");
}

#[test]
fn the_sdk_escapes_a_query_and_reports_a_bad_status() {
    let web = Web::new(|_, wire| wire.reply(500, "", b"oops"));
    let cell =
        World::new().configured(&format!("plugins.probe.hosts = ['{}']", web.address()), Held);
    assert_has!(
        cell.err("look", json!({ "steps": [["http", web.url("/?a=1"), "x&admin=1 #"]] })),
        "HTTP 500",
        "oops"
    );
    assert_eq!(web.last().target, "/?a=1&q=x%26admin%3D1%20%23");
}

#[test]
fn the_sdk_decodes_a_body_by_its_charset() {
    let web = Web::new(|_, wire| {
        wire.reply(200, "content-type: text/plain; Charset=\"KOI8-R\"\r\n", b"\xc4\xc1")
    });
    let cell =
        World::new().configured(&format!("plugins.probe.hosts = ['{}']", web.address()), Held);
    assert_eq!(cell.ok("look", json!({ "steps": [["http", web.url("/")]] })), r#"["да"]"#);
}
