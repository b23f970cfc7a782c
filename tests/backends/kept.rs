//! How `files` and `redis` keep what they are given.

use super::*;

#[test]
fn files_are_readable_and_editable_but_not_by_tools() {
    let world = World::new();
    let config = format!("[stores.notes]\nbackend = 'files'\ndir = '{}/kept'", world.dir.display());
    let (host, dir) = (world.granted().config(config), world.dir.clone());
    let cell = world.cell(host, |sandbox| sandbox.mount(dir, Held).project("shop"));
    let long = "é".repeat(512);
    cell.all(json!([
        ["put", "notes", "plans/Q1", r#"{"done": false}"#],
        ["put", "notes", long, "1"],
        ["put", "notes", "nul\0", "1"]
    ]));
    let (path, text) = ("kept/shop/plans%2f%511.json", cell.text("kept/shop/plans%2f%511.json"));
    assert_has!(text, "\n  \"key\": \"plans/Q1\",\n", "\n  \"value\": {\"done\": false}\n");
    assert_has!(cell.err("read_file", json!({ "path": path })), "off limits");

    let version = cell.step(json!(["get", "notes", "plans/Q1"]))["version"].take();
    cell.write("kept/shop/copy.json", &text);
    cell.write(path, format!("\u{feff}{}", text.replace("false", "true").replace('\n', "\r\n")));
    cell.write("kept/shop/README.md", "not an entry");
    assert_eq!(cell.stored("plans/Q1").unwrap().unwrap(), r#"{"done": true}"#);
    assert_eq!(cell.keys(), json!(["copy", "nul\0", "plans/Q1", long]));
    cell.refused(json!(["put", "notes", "plans/Q1", "1", version]), "Conflict");

    for (content, why) in [
        (text.replace("\"format\": 1", "\"format\": 2"), "upgrade toolcell"),
        ("{".into(), "mend or remove"),
    ] {
        cell.write(path, &content);
        assert_has!(
            cell.store("plans/Q1", "1").unwrap_err(),
            "the store `notes`",
            "plans%2f%511.json",
            why
        );
        assert_eq!(cell.text(path), content);
    }
}

fn redis_cli(server: &Server, words: &[&str]) -> String {
    let mut cli = std::process::Command::new("redis-cli");
    Ran::of(
        cli.env("REDISCLI_AUTH", PASSWORD).args(["-p", &server.port.to_string()]).args(words),
        b"",
    )
    .ok()
}

const PASSWORD: &str = "p@ss/w0rd";

#[test]
fn redis_takes_a_password_and_a_database_and_keeps_its_connection() {
    let redis = Server::redis(PASSWORD);
    let store = |rest: &str| {
        with_store(&format!(
            "backend = 'redis'\n{}",
            rest.replace("HOST", &format!("localhost:{}", redis.port))
        ))
    };
    assert_has!(store("url = 'redis://HOST'").stored("k").unwrap_err(), "set `password`");
    let wrong =
        store("url = 'redis://:not-the-password@HOST'").stored("k").unwrap_err().to_string();
    assert!(wrong.contains("WRONGPASS") && !wrong.contains("not-the-password"), "{wrong}");
    assert_has!(store("url = 'https://HOST'").stored("k").unwrap_err(), "for TLS rediss://");

    store("url = 'redis://:p%40ss%2Fw0rd@HOST/3'").store("k", "1").unwrap();
    let cell = store(&format!("url = 'redis://HOST'\npassword = '{PASSWORD}'\ndatabase = 4"));
    redis_cli(&redis, &["CONFIG", "RESETSTAT"]);
    (0..20).for_each(|number| drop(cell.store("k", &number.to_string()).unwrap()));
    assert_has!(
        redis_cli(&redis, &["INFO"]),
        "db3:keys=3",
        "db4:keys=3",
        "total_connections_received:2\r"
    );

    let entries = format!("toolcell:{{notes:{}}}:entries", cell.sandbox.project());
    redis_cli(&redis, &["-n", "4", "HSET", &entries, "k", "2 from the future"]);
    assert_has!(cell.store("k", "1").unwrap_err(), "a newer toolcell");
    assert_eq!(redis_cli(&redis, &["-n", "4", "HGET", &entries, "k"]), "2 from the future\n");
}

#[test]
fn a_forbidden_command_writes_nothing_and_a_new_password_is_used_at_once() {
    let (redis, world) = (Server::redis(PASSWORD), World::new().file("password", "first"));
    let user = |rules: &str| {
        redis_cli(
            &redis,
            &Vec::from_iter(["ACL", "SETUSER", "app"].into_iter().chain(rules.split(' '))),
        )
    };
    user("on >first ~* +@all -zadd");
    let secret = format!("${{file:{}/password}}", world.dir.display());
    let cell = with_store(&format!(
        "backend = 'redis'\nurl = 'redis://app@127.0.0.1:{}'\npassword = '{secret}'",
        redis.port
    ));
    assert_eq!(
        (cell.store("k", "1").unwrap_err().kind(), cell.stored("k").unwrap()),
        (ErrorKind::Backend, None)
    );

    user("resetpass >second +zadd");
    redis_cli(&redis, &["CLIENT", "KILL", "USER", "app"]);
    world.write("password", "second");
    cell.store("k", "1").unwrap();
}

#[test]
fn a_lost_server_fails_the_call_and_is_used_again_when_it_is_back() {
    let mut redis = Server::redis(PASSWORD);
    let cell = with_store(&format!(
        "backend = 'redis'\nurl = 'redis://127.0.0.1:{}'\npassword = '{PASSWORD}'",
        redis.port
    ));
    let restart = |redis: &mut Server| {
        redis.stop();
        redis.start();
        eventually("Redis has loaded", || redis_cli(redis, &["PING"]) == "PONG\n");
    };
    let write = || steps(json!([["write", "f", ""], ["put", "notes", "k", "2"]])).named("once");
    cell.store("k", "1").unwrap();
    restart(&mut redis);
    assert_eq!(cell.stored("k").unwrap().unwrap(), "1");
    restart(&mut redis);
    cell.store("k", "1").unwrap();

    redis.stop();
    for error in [
        cell.send(write()).unwrap_err(),
        cell.err("store_get", json!({ "store": "notes", "key": "k" })),
    ] {
        assert_eq!(error.kind(), ErrorKind::Backend);
        assert_has!(error, "changed nothing", "the store `notes`", "can't reach Redis");
    }
    assert_eq!(cell.listing(), "");
    restart(&mut redis);
    cell.send(write()).unwrap();
    assert_eq!((cell.stored("k").unwrap().unwrap(), cell.listing()), ("2".into(), "f".into()));
}

#[test]
fn a_lost_reply_is_an_unknown_outcome_and_is_not_sent_again() {
    let redis = Server::redis(PASSWORD);
    let config = format!(
        "backend = 'redis'\nurl = 'redis://127.0.0.1:{}'\npassword = '{PASSWORD}'\ntimeout = 1",
        redis.port
    );
    let cell = with_store(&config);
    cell.store("k", "1").unwrap();
    redis_cli(&redis, &["CLIENT", "PAUSE", "60000", "WRITE"]);
    let write = || {
        cell.send(steps(json!([["write", "f", ""], ["put", "notes", "k", "2"]])).named("once"))
            .unwrap_err()
    };
    let error = write();
    assert_eq!((error.kind(), cell.listing()), (ErrorKind::OutcomeUnknown, "".into()));
    assert_has!(error, "`notes` may have taken", "stores.notes.timeout");
    assert_eq!(write().kind(), ErrorKind::Interrupted);
}

#[test]
fn a_missing_secret_disables_the_store_and_nothing_else() {
    let cell = with_store("backend = 'redis'\nurl = '${TOOLCELL_TEST_UNSET}'");
    assert_has!(cell.host.load_errors()[0], "`notes`", "TOOLCELL_TEST_UNSET is not set");
    assert_has!(cell.store("k", "1").unwrap_err(), "TOOLCELL_TEST_UNSET");
    cell.ok("store_put", json!({ "store": "memory", "key": "k", "value": 1 }));
}
