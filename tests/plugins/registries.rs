//! Pushing to and pulling from a real registry.

use std::fs;

use super::*;

/// `author:open sesame`, as bcrypt and as Docker stores it.
const HTPASSWD: &str = "author:$2b$04$myzxtxIK0XqtzXWiB1IMlu/Hb3aT4VKhmcYr3fOQazG0au.9aTLBq";
const STORED: &str = "YXV0aG9yOm9wZW4gc2VzYW1l";

pub(crate) fn registry(storage: &std::path::Path, with_password: bool) -> Server {
    Server::new("docker-registry", |command, port, dir| {
        let auth =
            if with_password { "auth: { htpasswd: { realm: test, path: htpasswd } }" } else { "" };
        let config = format!(
            "version: 0.1\nstorage: {{ filesystem: {{ rootdirectory: {} }} }}\nhttp: {{ addr: '127.0.0.1:{port}' }}\n{auth}",
            storage.display()
        );
        fs::write(dir.join("config.yml"), config)
            .and_then(|()| fs::write(dir.join("htpasswd"), HTPASSWD))
            .unwrap();
        command.args(["serve", "config.yml"]);
    })
}

fn blob(world: &World, digest: &str) -> std::path::PathBuf {
    let hex = digest.trim().rsplit(':').next().unwrap();
    world.beside(&format!("registry/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
}

#[test]
fn a_pushed_plugin_is_a_wasm_artifact_that_installs_pinned_and_works_offline() {
    let world = World::new();
    let mut server = registry(&world.beside("registry"), false);
    let tag = format!("oci://127.0.0.1:{}/acme/greeter:1", server.port);
    let pinned = world.cli(&["plugin", "push", HELLO, &tag]).ok();
    let json = |digest: &str| {
        serde_json::from_slice::<Value>(&fs::read(blob(&world, digest)).unwrap()).unwrap()
    };
    let (manifest, pinned) = (json(&pinned), pinned.trim());
    assert_eq!(
        [&manifest["config"]["mediaType"], &manifest["layers"][0]["mediaType"]],
        ["application/vnd.wasm.config.v0+json", "application/wasm"]
    );
    let config = json(manifest["config"]["digest"].as_str().unwrap());
    assert_eq!([&config["architecture"], &config["os"]], ["wasm", "wasip2"]);
    assert_eq!(
        (&config["layerDigests"][0], &config["component"]["exports"]),
        (&manifest["layers"][0]["digest"], &json!(["toolcell:plugin/handler@0.1.0"]))
    );

    world.cli(&["plugin", "add", &tag]).ok();
    assert_has!(world.cli(&["plugin", "list"]).ok(), "greeter", pinned);
    let other = World::new()
        .file("pinned.toml", format!("plugins.own.source = '{pinned}'"))
        .file("tag.toml", format!("plugins.own.source = '{tag}'"));
    assert_has!(other.cli(&["tools", "--config", "tag.toml"]).stderr, "a tag can change");
    other.cli(&["tools", "--config", "pinned.toml"]).ok();
    assert_has!(
        world.cli(&["plugin", "add", &tag.replace("greeter", "absent")]).fails(1),
        "acme/absent",
        "the registry failed"
    );

    server.stop();
    assert_eq!(world.cli(&["call", "hello", r#"{"name": "you"}"#]).ok(), "Hello, you!");
    assert_eq!(
        other.cli(&["call", "hello", r#"{"name": "you"}"#, "--config", "pinned.toml"]).ok(),
        "Hello, you!"
    );
}

#[test]
fn what_does_not_match_its_digest_or_is_too_large_is_refused() {
    let world = World::new().file("small.toml", "limits.component = 1000");
    let server = registry(&world.beside("registry"), false);
    let pinned = world
        .cli(&["plugin", "push", HELLO, &format!("oci://localhost:{}/hello:1", server.port)])
        .ok();
    let add =
        |more: &[&str]| world.cli(&[&["plugin", "add", pinned.trim()], more].concat()).fails(1);
    assert_has!(add(&["--config", "small.toml"]), "limits.component");

    let manifest = fs::read_to_string(blob(&world, &pinned)).unwrap();
    let layer = blob(
        &world,
        serde_json::from_str::<Value>(&manifest).unwrap()["layers"][0]["digest"].as_str().unwrap(),
    );
    let mut wasm = fs::read(&layer).unwrap();
    *wasm.last_mut().unwrap() ^= 1;
    fs::write(layer, wasm).unwrap();
    assert_has!(add(&[]), "digest mismatch: the component");
    fs::write(blob(&world, &pinned), manifest.replace("application/wasm", "application/warm"))
        .unwrap();
    assert_has!(add(&[]).to_lowercase(), "digest");
    assert_eq!(world.cli(&["plugin", "list"]).ok(), "");
}

#[test]
fn docker_s_stored_credentials_and_helpers_are_used() {
    let world = World::new();
    let server = registry(&world.beside("registry"), true);
    let host = format!("127.0.0.1:{}", server.port);
    let with_docker = |config: Value, arguments: &[&str]| {
        world.write("config.json", config.to_string());
        let path = format!("{}:{}", world.dir.display(), std::env::var("PATH").unwrap());
        let mut command =
            world.command(&[&["plugin"], arguments, &[&format!("oci://{host}/hello:1")]].concat());
        Ran::of(command.env("DOCKER_CONFIG", &world.dir).env("PATH", path), b"")
    };
    assert_has!(
        with_docker(json!({}), &["push", HELLO]).fails(1),
        format!("`docker login {host}`")
    );
    with_docker(json!({ "auths": { &host: { "auth": STORED } } }), &["push", HELLO]).ok();
    assert_has!(with_docker(json!({}), &["add"]).fails(1), "docker login");

    world.write(
        "docker-credential-own",
        "#!/bin/sh\ncat >/dev/null\necho '{\"Username\": \"author\", \"Secret\": \"open sesame\"}'",
    );
    world.chmod("docker-credential-own", 0o755);
    with_docker(json!({ "credsStore": "own" }), &["add"]).ok();
}
