//! Temporary credentials, which the S3 server issues and checks.

use std::sync::{Arc, Mutex};

use super::*;
use crate::serve::Served;

const KEYS: &str = "access_key = 'toolcell'\nsecret_key = 'toolcell-secret'\n";
const TOKEN: &str = "TOOLCELL_TOKEN_0123";

/// An access key, its secret key and its session token.
fn assume_role() -> [String; 3] {
    let mut curl = Command::new("curl");
    curl.args(["-fsS", "--noproxy", "*", "--aws-sigv4", "aws:amz:us-east-1:sts"]);
    curl.args(["--user", "toolcell:toolcell-secret", "--data"]);
    curl.arg("Action=AssumeRole&Version=2011-06-15&RoleArn=arn:aws:iam::role/worker&RoleSessionName=test");
    let xml = Ran::of(curl.arg(format!("http://127.0.0.1:{}/", ports().1)), b"").ok();
    ["<AccessKeyId>", "<SecretAccessKey>", "<SessionToken>"]
        .map(|tag| xml.split_once(tag).unwrap().1.split_once('<').unwrap().0.into())
}

/// With `credentials` in place of the test cluster's, and none of the machine's `AWS_*` variables.
fn command(world: &World, credentials: &str, arguments: &[&str]) -> Command {
    let config = world.config("").replace(KEYS, credentials);
    std::fs::write(world.beside("config.toml"), config).unwrap();
    let mut command = world.command(arguments);
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
        command.env_remove(name);
    }
    // So that no mistake leads to the machine's real metadata service.
    command.env("AWS_METADATA_ENDPOINT", "http://127.0.0.1:1").env("TOOLCELL_TOKEN", TOKEN);
    command.args(["--config", "../config.toml"]);
    command
}

#[test]
fn a_session_token_is_sent_with_the_key_that_it_belongs_to() {
    let world = World::new();
    let [key, secret, token] = assume_role();
    let list = |credentials: &str, token: &str| {
        let mut command = command(&world, credentials, &["session", "list"]);
        command.env("AWS_ACCESS_KEY_ID", &key).env("AWS_SECRET_ACCESS_KEY", &secret);
        Ran::of(command.env("AWS_SESSION_TOKEN", token), b"")
    };
    let of_variables =
        "access_key = '${AWS_ACCESS_KEY_ID}'\nsecret_key = '${AWS_SECRET_ACCESS_KEY}'\n";
    list(of_variables, &token).ok();
    list("use_role = true\n", &token).ok();
    list(&format!("{of_variables}session_token = '{token}'\n"), "another").ok();
    list(KEYS, &token).ok();
    for wrong in ["", "hunter2"] {
        let error = list(of_variables, wrong).fails(1);
        assert!(error.contains("refuses the credentials") && !error.contains("hunter2"), "{error}");
    }
    assert_has!(list(of_variables, "wrapped\ntoken").fails(1), "one line of text");
    assert_has!(list("use_role = true\nsession_token = 'x'\n", &token).fails(2), "session_token");
}

#[test]
fn credentials_in_files_are_replaced_while_a_server_runs() {
    let world = World::new();
    let names = ["access_key", "secret_key", "session_token"];
    let replace = |values: [String; 3]| {
        for (name, value) in names.iter().zip(values) {
            std::fs::write(world.beside(name), value + "\n").unwrap();
        }
    };
    replace(assume_role());
    let in_files = names.map(|name| format!("{name} = '${{file:{name}}}'\n")).concat();
    let served = Served::start(&world, &mut command(&world, &in_files, &["serve"]));
    let write = || served.json(TOKEN, "POST /v1/sandboxes", json!({ "files": { "a": "b" } }));
    write().ok();

    std::fs::write(world.beside("session_token"), "revoked").unwrap();
    write().fails(503, "unavailable");
    assert_has!(served.log(), "refuses the credentials");
    std::fs::remove_file(world.beside("session_token")).unwrap();
    write().fails(503, "unavailable");
    assert_has!(served.log(), "`session_token`: can't read");
    replace(assume_role());
    write().ok();
}

#[test]
fn a_roles_credentials_are_renewed_before_they_expire() {
    let issued = Arc::new(Mutex::new(Value::Null));
    let own = Arc::clone(&issued);
    let agent = Web::new(move |request, wire| {
        if !request.headers.contains("authorization: pod-identity\n") {
            return wire.reply(401, "", b"");
        }
        wire.reply(200, "", own.lock().unwrap().to_string().as_bytes())
    });
    let issue = |[key, secret, token]: [String; 3], lifetime| {
        let end = std::time::SystemTime::now() + std::time::Duration::from_mins(lifetime);
        let end = humantime::format_rfc3339_seconds(end).to_string();
        *issued.lock().unwrap() = json!({ "AccessKeyId": key, "SecretAccessKey": secret, "Token": token, "Expiration": end });
    };
    issue(assume_role(), 4);
    let world = World::new().file("identity", "pod-identity");
    let mut serve = command(&world, "use_role = true\n", &["serve"]);
    serve.env("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent.url("/"));
    let served =
        Served::start(&world, serve.env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "identity"));
    let write =
        || served.json(TOKEN, "POST /v1/sandboxes", json!({ "files": { "a": "b" } })).status;
    assert_eq!(write(), 201);

    let [key, secret, _] = assume_role();
    issue([key, secret, "revoked".into()], 4);
    eventually("the next ones are used", || write() == 503);
    issue(assume_role(), 60);
    eventually("the next ones are used", || write() == 201);
}
