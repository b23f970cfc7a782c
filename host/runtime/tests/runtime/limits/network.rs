//! Responses, and the secrets in them.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use super::*;

#[test]
fn a_response_is_counted_as_it_arrives_and_once_decompressed() {
    let web = Web::new(|request, wire| {
        let (how, size) = request.target.split_once('?').unwrap();
        let body = vec![b'x'; size.parse().unwrap()];
        match how {
            "/declared" => wire.reply(200, "", &body),
            "/undeclared" => wire.start(200, "").and_then(|()| wire.write_all(&body)),
            _ => {
                let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
                gzip.write_all(&body)?;
                wire.reply(200, "content-encoding: gzip\r\n", &gzip.finish()?)
            }
        }
    });
    let cell =
        limited(&format!("http_response = 5000\n[plugins.fetch]\nhosts = ['{}']", web.address()));
    for how in ["declared", "undeclared", "gzipped"] {
        let of_size = |size: usize| json!({ "url": web.url(&format!("/{how}?{size}")) });
        assert_eq!(cell.ok("fetch", of_size(5000)).len(), 5000, "{how}");
        assert_has!(cell.err("fetch", of_size(5001)), "5000 bytes (limits.http_response)");
    }
}

#[test]
fn a_case_holds_16_mib_of_bodies() {
    let web = Web::new(|request, wire| {
        wire.reply(200, "", &vec![b'x'; request.target[1..].parse().unwrap()])
    });
    let cell = limited(&format!("[plugins.fetch]\nhosts = ['{}']", web.address()));
    let record = |size: usize| {
        let call = Call::new("fetch", json!({ "url": web.url(&format!("/{size}")) }));
        let toolcell::Recorded { result, case, .. } =
            Cell::wait(cell.host.record(&cell.sandbox, call));
        result.unwrap();
        case.map(drop)
    };
    record(16 << 20).unwrap();
    assert_limit(record((16 << 20) + 1).unwrap_err(), "its HTTP bodies");
}

/// What a guest sees of a header that its connection sends and the server echoes.
fn echoed(world: World, value: &str) -> String {
    let web = Web::new(echo);
    let config = format!(
        "[plugins.fetch]\nconnections = ['api']\n[connections.api]\nurl = '{}'\nheaders = {{ X-Api-Key = '{value}' }}",
        web.url("/")
    );
    let headers =
        world.configured(&config, Held).ok("fetch", json!({ "url": "connection://api/" }));
    headers.lines().find_map(|line| line.strip_prefix("x-api-key: ")).unwrap().into()
}

#[test]
fn a_secret_is_masked_from_4_bytes_on() {
    let from_a_file = |secret: &str| {
        let world = World::new().file("../key", secret);
        let value = format!("${{file:{}}}", world.beside("key").display());
        echoed(world, &value)
    };
    assert_eq!(["Q7Z", "Q7ZW"].map(from_a_file), ["Q7Z", "****"]);
}

#[test]
fn a_key_that_is_written_into_the_config_is_masked_from_4_bytes_on() {
    assert_eq!(["Q7Z", "Q7ZW"].map(|key| echoed(World::new(), key)), ["Q7Z", "****"]);
}
