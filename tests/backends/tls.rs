//! `rediss://`, against a Redis that speaks nothing but TLS.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::*;

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// A Redis with a certificate of this authority's, and the password `pw`.
    fn redis(&self, certificate: &CertificateParams, more: &[&str]) -> Server {
        let key = KeyPair::generate().unwrap();
        let certificate = certificate.signed_by(&key, &self.0).unwrap();
        Server::new("redis-server", |command, port, dir| {
            std::fs::write(dir.join("own.pem"), certificate.pem()).unwrap();
            std::fs::write(dir.join("key.pem"), key.serialize_pem()).unwrap();
            std::fs::write(dir.join("ca.pem"), self.0.pem()).unwrap();
            command.args(["--bind", "127.0.0.1", "--save", "", "--requirepass", "pw"]);
            command.args(["--port", "0", "--tls-port", &port.to_string()]);
            command.args(["--tls-cert-file", "own.pem", "--tls-key-file", "key.pem"]);
            command.args(["--tls-ca-cert-file", "ca.pem", "--tls-auth-clients", "no"]).args(more);
        })
    }

    /// A world that has this authority's certificate as `ca.pem`, beside `config.toml`.
    fn world(&self, url: &str, more: &str) -> World {
        let config = format!("[stores.notes]\nbackend = 'redis'\nurl = '{url}'\n{more}");
        World::new().file("ca.pem", self.0.pem()).file("config.toml", config)
    }
}

const TRUSTING: &str = "ca_file = 'ca.pem'";

fn for_name(name: &str) -> CertificateParams {
    CertificateParams::new([name.into()]).unwrap()
}

fn url(host: &str, redis: &Server) -> String {
    format!("rediss://:pw@{host}:{}", redis.port)
}

fn put(world: &World) -> Ran {
    world.cli(&["store", "put", "notes", "k", "1", "--config", "config.toml"])
}

#[test]
fn the_conformance_suite_passes_over_tls() {
    let authority = Authority::new("ours");
    let redis = authority.redis(&for_name("localhost"), &[]);
    let world = authority.world(&url("localhost", &redis), TRUSTING);
    let report = world.cli(&["store", "check", "notes", "--config", "config.toml"]).ok();
    assert_eq!(report.matches("ok  ").count(), 11, "{report}");
}

#[test]
fn the_stores_authority_is_trusted_and_so_are_the_networks_and_the_systems() {
    let authority = Authority::new("ours");
    let redis = authority.redis(&for_name("127.0.0.1"), &["--tls-protocols", "TLSv1.2"]);
    let url = url("127.0.0.1", &redis);
    put(&authority.world(&url, TRUSTING)).ok();
    put(&authority.world(&url, &format!("[network]\n{TRUSTING}"))).ok();
    let world = authority.world(&url, "");
    let mut get = world.command(&["store", "get", "notes", "k", "--config", "config.toml"]);
    assert_eq!(Ran::of(get.env("SSL_CERT_FILE", "ca.pem"), b"").ok(), "1\n");
}

#[test]
fn a_certificate_that_is_untrusted_expired_or_for_another_name_is_refused() {
    let authority = Authority::new("ours");
    let mut expired = for_name("localhost");
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    let other = Authority::new("theirs");
    for (issuer, certificate, config, why) in [
        (&authority, for_name("localhost"), "", "give the store a `ca_file`"),
        (&other, for_name("localhost"), TRUSTING, "unknown authority"),
        (&authority, for_name("redis.example"), TRUSTING, "not valid for name"),
        (&authority, expired, TRUSTING, "expired"),
    ] {
        let redis = issuer.redis(&certificate, &[]);
        let world = authority.world(&url("localhost", &redis), config);
        assert_has!(put(&world).fails(1), "can't reach Redis", "TLS failed", why);
    }
}

#[test]
fn a_mismatch_of_settings_is_an_error_and_never_falls_back_to_plain_text() {
    let authority = Authority::new("ours");
    let redis = authority.redis(&for_name("localhost"), &["--tls-auth-clients", "yes"]);
    let tls = url("localhost", &redis);
    let refused = |url: &str, config| put(&authority.world(url, config)).fails(1);
    assert_has!(refused(&tls, TRUSTING), "can't reach Redis");
    assert_has!(refused(&tls, "ca_file = 'config.toml'"), "holds no certificate");
    assert_has!(refused(&tls.replace("rediss", "redis"), TRUSTING), "`ca_file` is for TLS");
    assert_has!(refused(&tls.replace("rediss", "redis"), ""), "can't reach Redis");
    let plain = Server::redis("pw");
    assert_has!(refused(&url("localhost", &plain), "timeout = 2"), "the store `notes`");
}

#[test]
fn a_connection_is_kept_and_made_again_after_a_restart() {
    let authority = Authority::new("ours");
    let mut redis = authority.redis(&for_name("localhost"), &[]);
    let files = authority.world("", "");
    let ca_file = files.dir.join("ca.pem").display().to_string();
    let cell = with_store(&format!(
        "backend = 'redis'\nurl = '{}'\nca_file = '{ca_file}'",
        url("localhost", &redis)
    ));
    let large = json!("x".repeat(500_000)).to_string();
    for _ in 0..2 {
        cell.store("k", "1").unwrap();
        let mut cli = std::process::Command::new("redis-cli");
        cli.args(["--tls", "--cacert", &ca_file, "-p", &redis.port.to_string()]);
        cli.env("REDISCLI_AUTH", "pw");
        Ran::of(&mut cli, b"CONFIG RESETSTAT\n").ok();
        for _ in 0..5 {
            cell.store("k", &large).unwrap();
            assert!(cell.stored("k").unwrap().unwrap() == large);
        }
        assert_has!(Ran::of(cli.arg("INFO"), b"").ok(), "total_connections_received:1\r");
        redis.stop();
        assert_has!(cell.stored("k").unwrap_err(), "can't reach Redis", "connection refused");
        redis.start();
    }
}

#[test]
fn a_tool_is_not_given_tls() {
    let component = r#"(component
        (import "wasi:tls/types@0.2.0-draft" (instance (export "client-connection" (type (sub resource)))))
        (core module $m (func (export "f") (result i32) i32.const 7))
        (core instance $i (instantiate $m))
        (func (export "seven") (result u32) (canon lift (core func $i "f"))))"#;
    let world = World::new().file("tool.wasm", wat::parse_str(component).unwrap());
    let ran = world.cli(&["call", "seven", "--plugin", "tool.wasm"]);
    assert_ne!(ran.code, 0);
    assert_has!(ran.stderr, "only store backends");
}
