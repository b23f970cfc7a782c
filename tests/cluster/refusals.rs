//! What can't work across machines is refused at the start, with the fix.

use super::*;

/// Why `toolcell ARGUMENTS` fails with a config that is the cluster's, but for a change.
fn refused(change: impl Fn(&str) -> String, arguments: &[&str], code: i32) -> String {
    let world = World::new();
    std::fs::write(world.home.join("config.toml"), change(&world.config(""))).unwrap();
    let mut command = world.command(arguments);
    Ran::of(
        command.env("OPENAI_API_KEY", "test-key-0123").env("OPENAI_BASE_URL", "http://127.0.0.1:1"),
        b"",
    )
    .fails(code)
}

#[test]
fn settings_of_one_machine_are_refused() {
    let with =
        |more: &str, arguments: &[&str]| refused(|config| format!("{config}{more}"), arguments, 2);
    assert_has!(with("[stores.notes]\nmax_entries = 5", &["worker"]), "[stores.notes]", "redis");
    assert_has!(
        with("[stores.notes]\nbackend = 'files'", &["serve"]),
        "[stores.notes]",
        "one machine"
    );
    assert_has!(
        with(&format!("[plugins.probe]\nsource = '{PROBE}'"), &["worker"]),
        "`probe`",
        "digest"
    );
    assert_has!(with("", &["run", "go", "--grant", "bash.files=read"]), "--grant would not reach");
    assert_has!(with("", &["serve", "--skills", "."]), "--skills would not reach");
    assert_has!(with("tidy_every = '1s'", &["worker"]), "`tidy_every`");
    assert_has!(with("", &["call", "tree", "--mount", "."]), "can't mount", "sandbox import");
    assert_has!(with("", &["run", "go", "--model", "openai/x", "--mount", ".:rw"]), "can't mount");
    assert_has!(with("", &["run", "go", "--replay", "../secret"]), "without [cluster]");
    assert_has!(with("", &["plugin", "add", HELLO, "--yes"]), "installed plugin", "digest");
    assert_has!(
        with("[telegram]\ntoken = '1:a'\nmodel = 'openai/x'", &["telegram"]),
        "without [cluster]"
    );
    assert_has!(
        refused(|config| config.replace("stores.'*'", "stores.notes"), &["worker"], 2),
        r#"[stores."*"]"#
    );
    assert_has!(refused(|config| config.into(), &["backup", "copy"], 1), "its bucket");
    assert_has!(refused(|_| String::new(), &["worker"], 2), "[cluster]", "no such table");

    let world = World::new();
    assert_has!(
        Ran::of(world.command(&["worker"]).env("TOOLCELL_PROVIDER_EVENTS", "1"), b"").fails(2),
        "unset TOOLCELL_PROVIDER_EVENTS"
    );
    assert_has!(
        Cell::wait(Host::builder().state_dir(&world.home).build()).unwrap_err(),
        "Clustered"
    );
    assert_has!(
        Cell::wait(Sessions::builder(&world.machine("").host).build()).unwrap_err(),
        "Clustered"
    );
}

#[test]
fn mistakes_in_the_table_and_servers_that_are_away_are_named() {
    let with = |old: &str, new: &str, code| {
        refused(|config| config.replacen(old, new, 1), &["worker"], code)
    };
    assert_has!(with("temporal =", "temporl =", 2), "did you mean `temporal`");
    assert_has!(with("temporal = '", "temporal = 'grpc://", 2), "Temporal's address");
    assert_has!(with("s3://", "", 2), "s3://NAME");
    assert_has!(with("access_key = 'toolcell'", "", 2), "access_key", "use_role");
    assert_has!(
        with("'toolcell-secret'", "'${TOOLCELL_NO_SUCH}'", 2),
        "secret_key",
        "TOOLCELL_NO_SUCH"
    );
    assert_has!(with("[cluster]", "[cluster]\nlost_after = '1ms'", 2), "at least a second");

    let wrong = with("toolcell-secret", "hunter2", 1);
    assert!(wrong.contains("refuses the credentials") && !wrong.contains("hunter2"), "{wrong}");
    assert_has!(
        refused(|config| config.replace("s3://toolcell/", "s3://nosuch/"), &["worker"], 1),
        "does not exist"
    );
    assert_has!(with(":pw@", ":wrong@", 1), "Redis says");
    assert_has!(with("[cluster]", "[cluster]\nnamespace = 'nosuch'", 1), "nosuch");
    let (temporal, s3) = ports();
    assert_has!(
        with(&format!(":{temporal}'"), ":1'", 1),
        "Temporal at 127.0.0.1:1",
        "failed: Connection refused"
    );
    assert_has!(with(&format!(":{s3}'"), ":1'", 1), "bucket failed", "refused");
}

#[test]
fn a_bucket_that_ignores_conditions_or_has_a_newer_format_is_not_written_to() {
    let lax = Web::new(|_, wire| wire.reply(200, "etag: \"1\"\r\n", b""));
    let at_lax = |config: &str| config.replace(&format!("127.0.0.1:{}", ports().1), &lax.address());
    assert_has!(refused(at_lax, &["worker"], 1), "If-Match");

    let world = World::new();
    let one = world.machine("");
    world.s3("sandboxes/local/shared", &["-X", "PUT", "--data-binary", "\u{3}later"]);
    assert_has!(Cell::wait(one.sandbox.write("a", "")).unwrap_err(), "format 3", "upgrade");
    assert_has!(Cell::wait(one.host.tidy()).unwrap_err(), "format 3");
    assert_eq!(world.s3("sandboxes/local/shared", &[]), "\u{3}later");
}
