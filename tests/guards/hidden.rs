//! What is hidden by default.

use std::{fs, os::unix::fs::PermissionsExt};

use super::*;
use crate::serve::Served;

const SECRETS: &str = "
    .env .env.production .env.development.local .envrc .ENV.Test api/.env.staging deploy/prod.env
    .dev.vars .dev.vars.production .npmrc web/.yarnrc.yml .pypirc .netrc .git-credentials
    .aws/credentials .azure/msal_token_cache.json .config/gcloud/credentials.db .config/gh/hosts.yml
    .ssh/config .gnupg/secring.gpg .kube/config kubeconfig .docker/config.json ci/.docker/config.json
    id_rsa keys/id_ed25519 id_ecdsa id_dsa cert.p12 cert.PFX release.jks putty.ppk
    terraform.tfstate terraform.tfstate.backup terraform.tfstate.1700000000.backup infra/prod.tfstate
    terraform.tfvars .terraformrc .vault-token .pgpass .my.cnf .s3cfg .cargo/credentials.toml
    .gem/credentials .m2/settings.xml config/master.key config/credentials/production.key
    credentials.json service-account.json .streamlit/secrets.toml .claude/.credentials.json
";

const ORDINARY: &str = "
    .env.example .env.sample .env.template .env.local.example example.env .dev.vars.example
    id_generator.py id_rsa.pub environment.yml src/env.rs src/credentials.rs config.json
    .docker/Dockerfile .cargo/config.toml main.tf slides.key public.pem
";

fn sorted(lines: &str) -> Vec<&str> {
    let mut lines = Vec::from_iter(lines.split_whitespace());
    lines.sort_unstable();
    lines
}

#[test]
fn the_usual_places_for_credentials_are_hidden_from_every_tool() {
    let world = with_files(with_files(World::new(), SECRETS, "LEAK\n"), ORDINARY, "fine\n");
    let cell = world.hosted(ReadWrite, |host| host.command("prog", PROGRAM));
    let before = cell.on_disk();
    for path in SECRETS.split_whitespace() {
        assert_has!(cell.err("read_file", json!({ "path": path })), "hidden");
        assert_has!(write(&cell, path).unwrap_err(), "hidden");
        assert_has!(Cell::wait(cell.sandbox.read(path)).unwrap_err(), "hidden");
        let (_, stdout, _) = cell.exec(format!("cat {path}; prog cat {path}; rm -f {path}"));
        assert_eq!(stdout, "", "{path}");
    }
    assert_eq!(cell.on_disk(), before);

    let found = cell.ok("glob", json!({ "pattern": "**", "include_ignored": true }));
    assert_eq!(sorted(&found), sorted(ORDINARY));
    let found = cell.ok("grep", json!({ "pattern": "LEAK|fine", "include_ignored": true }));
    assert_eq!(sorted(&found.replace(":1:fine", "")), sorted(ORDINARY));
    assert_eq!(sorted(&cell.sh("find . -type f").replace("./", "")), sorted(ORDINARY));
    assert_eq!(cell.sh("prog ls .docker"), "Dockerfile 5\n");

    cell.sh("cp -r . /tmp/copy");
    let export = exported(&cell);
    assert!(export.contains("fine") && !export.contains("LEAK"));
}

#[test]
fn rest_serves_no_secret() {
    let world = World::new()
        .file(".npmrc", "LEAK")
        .file(".git/config", "[remote \"origin\"]\nurl = https://me:LEAK@example.com/app\n");
    world.cli(&["exec", "true", "--mount", ".", "--sandbox", "box"]).ok();
    let token = "TOOLCELL_TOKEN_0123";
    let served = Served::start(&world, world.command(&["serve"]).env("TOOLCELL_TOKEN", token));
    let file = |method: &str, path: &str| {
        served.bare(token, &format!("{method} /v1/sandboxes/box/file?path={path}")).text()
    };
    assert_has!(file("GET", ".npmrc"), "not_hidden");
    assert_has!(file("PUT", ".vscode/tasks.json"), "not_protected");
    assert_eq!(file("GET", ".git/config"), "[remote \"origin\"]\nurl = https://example.com/app\n");
}

#[test]
fn a_key_file_is_hidden_only_if_it_holds_a_private_key() {
    let world = World::new();
    for command in [
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=x -keyout tls.key -out cert.pem",
        "ec -in tls.key -out traditional.pem",
        "pkey -in tls.key -outform DER -out binary.key",
        "pkcs8 -topk8 -in tls.key -passout pass:x -out encrypted.pem",
        "pkcs8 -topk8 -in tls.key -passout pass:x -outform DER -out encrypted.der",
        "pkey -in tls.key -pubout -out public.key",
        "pkey -in tls.key -pubout -outform DER -out public.der",
        "x509 -in cert.pem -outform DER -out cert.der",
    ] {
        run(&world, "openssl", &Vec::from_iter(command.split(' ')));
    }
    let key = world.text("tls.key");
    let bundle = world.text("cert.pem").repeat(400);
    let utf_16 = Vec::from_iter(format!("\u{FEFF}{key}").encode_utf16().flat_map(u16::to_le_bytes));
    let cell = world
        .file("bundle.pem", &bundle)
        .file("certs/Chain.PEM", bundle + &key)
        .file("crlf.pem", key.replace('\n', "\r\n"))
        .file("utf16.pem", utf_16)
        .file("id_ed25519_work", &key)
        .file("dir.key/notes", "")
        .link("peek", "tls.key")
        .mount(ReadWrite);
    let visible =
        "bundle.pem cert.der cert.pem certs dir.key dir.key/notes peek public.der public.key";
    assert_eq!(cell.step(json!(["walk", "."])), json!(sorted(visible)));
    for step in [
        json!(["read", "tls.key"]),
        json!(["read", "peek"]),
        json!(["stat", "certs/Chain.PEM"]),
        json!(["write", "tls.key", ""]),
        json!(["mv", "tls.key", "tls.txt"]),
        json!(["mv", "cert.pem", "tls.key"]),
        json!(["cp", "binary.key", "/tmp/copy"]),
    ] {
        assert_has!(cell.refused(step, "Denied"), "holds a private key", "not_hidden");
    }
    cell.refused(json!(["mv", "certs", "other"]), "ReadOnly");
    assert!(!exported(&cell).contains("PRIVATE KEY"));

    // The content of the moment decides.
    cell.write("cert.pem", &key);
    cell.refused(json!(["read", "cert.pem"]), "Denied");
    cell.write("tls.key", "revoked");
    assert_eq!(cell.read("tls.key"), "revoked");
}

#[test]
fn a_hidden_path_is_not_reached_by_renaming_or_linking_its_directory() {
    let cell = World::new()
        .file("ci/.docker/config.json", "LEAK")
        .file("dotfiles/gem/credentials", "")
        .link(".gem", "dotfiles/gem")
        .mount(Held);
    assert_has!(cell.refused(json!(["mv", "ci/.docker", "ci/docker"]), "ReadOnly"), "not_hidden");
    cell.refused(json!(["mv", "ci", "/tmp/ci"]), "ReadOnly");
    cell.all(json!([["symlink", "ci/.docker", "alias"], ["cp", "alias/", "copy", true]]));
    cell.refused(json!(["read", "alias/config.json"]), "Denied");
    cell.refused(json!(["read", "ci/.docker/../.docker/./config.json"]), "Denied");
    cell.refused(json!(["read", "copy/config.json"]), "NotFound");
    cell.refused(json!(["read", ".gem/credentials"]), "Denied");
}

#[test]
fn the_database_is_private_in_a_directory_that_is_not() {
    let world = World::new();
    fs::create_dir(&world.home).unwrap();
    let set_mode = |name: &str, mode| {
        fs::set_permissions(world.home.join(name), fs::Permissions::from_mode(mode)).unwrap();
    };
    let mode = |name: &str| world.home.join(name).metadata().unwrap().permissions().mode() & 0o777;
    set_mode(".", 0o755);
    for _ in 0..2 {
        let _open = Cell::wait(world.builder().build()).unwrap();
        assert_eq!(["state.db", "state.db-wal", "state.db-shm"].map(mode), [0o600; 3]);
        // As a copy of it, or an earlier release, would leave it.
        set_mode("state.db", 0o644);
    }
}
