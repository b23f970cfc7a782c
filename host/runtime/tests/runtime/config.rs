//! The typed config, and the tables that belong to other programs.

use std::fs;

use serde::Deserialize;
use toolcell::{
    Access, Config, Grants, HostBuilder,
    config::{Secret, Size, Tables},
};

use crate::support::*;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Chat {
    login: Secret,
    rooms: Vec<u8>,
}

const CHAT: Tables = Tables::new(&["chat"], |config| config.table::<Chat>("chat").map(|_| ()));

#[test]
fn limits_grants_and_hidden_names_are_set_without_toml() {
    let world = World::new().file("plans.txt", "launch").file("open.txt", "hello");
    let cell = world.hosted(Held, |builder| {
        builder.config("limits.arguments = '1MiB'").configure(|config| {
            config.limits.arguments = Size::kib(1);
            config.sandbox.also_hidden.push("plans.*".into());
            config.plugins.entry("files".into()).or_default().files = Some(Access::Read);
        })
    });
    let call = |tool, arguments| Cell::wait(cell.sandbox.call(Call::new(tool, arguments)));
    assert_has!(call("read_file", json!({ "path": "open.txt" })).unwrap().text(), "hello");
    assert!(call("read_file", json!({ "path": "plans.txt" })).is_err());
    let written = call("write_file", json!({ "path": "new.txt", "content": "" }));
    assert_has!(written.unwrap_err(), "may not write files");
    let large = call("read_file", json!({ "path": "x".repeat(2000) })).unwrap_err();
    assert_eq!(large.kind(), ErrorKind::Limit);
    assert_has!(large, "limits.arguments");
}

#[test]
fn a_typed_config_is_checked_as_a_file_is() {
    let world = World::new();
    let mut config = Config::default();
    config.limits.concurrent_calls = 0;
    let error = Cell::wait(world.builder().with_config(config).build()).unwrap_err();
    assert_has!(error, "limits.concurrent_calls is 0");
}

#[test]
fn the_secret_files_of_any_table_are_hidden_and_read_beside_the_config() {
    let world = World::new()
        .file("conf/a.txt", "first-secret\n")
        .file("conf/b.txt", "second-secret")
        .file("conf/c.txt", "no secret")
        .file(
            "conf/host.toml",
            "[chat]\nlogin = 'bot:${file:a.txt}'\nrooms = [1]\n[other]\nall = [{ x = '${file:b.txt}' }]",
        );
    let config = Config::load(world.dir.join("conf/host.toml")).unwrap();
    let cell = world.hosted(Held, |builder| builder.with_config(config));
    let read = |name| Cell::wait(cell.sandbox.read(&format!("conf/{name}")));
    for name in ["a.txt", "b.txt", "host.toml"] {
        assert!(read(name).is_err(), "{name}");
    }
    assert_eq!(read("c.txt").unwrap(), b"no secret");

    let chat: Chat = cell.host.configuration().table("chat").unwrap().unwrap();
    assert_eq!(chat.rooms, [1]);
    let login = Cell::wait(cell.host.secret(&chat.login)).unwrap();
    assert_eq!((&*login.text, &*login.secrets), ("bot:first-secret", &["first-secret".into()][..]));
    assert!(!format!("{:?}", cell.host.configuration()).contains("bot:"));
}

#[test]
fn a_mistake_in_a_declared_table_stops_the_start_and_names_its_line() {
    let world = World::new();
    let build = |text: &str| Cell::wait(world.builder().config(text).config_tables(CHAT).build());
    assert_has!(
        build("[chat]\nlogin = 'x'\nroms = []").unwrap_err(),
        "line 3: unknown key `roms`; did you mean `rooms`?"
    );
    assert_has!(build("[chat]\nlogin = 'x'\nrooms = [\n1,\n300]").unwrap_err(), "line 5");
    assert_has!(build("[chat]\nlogin = '${'\nrooms = []").unwrap_err(), "line 2", "${VARIABLE}");
}

#[test]
fn an_unknown_table_is_another_programs_unless_it_is_a_typo() {
    let world = World::new();
    let build = |builder: HostBuilder| Cell::wait(builder.build());
    build(world.builder().config("[telegram]\ntoken = 'x'\n[app]")).unwrap();
    for (text, named) in [
        ("\n[sandbx]", "line 2: unknown key `sandbx`; did you mean `sandbox`?"),
        ("[Limits]", "did you mean `limits`?"),
        ("timeout = 5", "unknown key `timeout`"),
        ("[cluster]", "built without"),
    ] {
        assert_has!(build(world.builder().config(text)).unwrap_err(), named);
    }
    let strict = world.builder().config("[app]").config_tables(CHAT).deny_unknown_tables();
    assert_has!(build(strict).unwrap_err(), "unknown key `app`", "chat");
}

#[test]
fn a_saved_member_gets_the_rights_of_the_current_config() {
    let mut config = Config::parse("[members.ada]\nfiles = 'write'\ntools = ['*']").unwrap();
    let saved = config.member("ada").unwrap();
    assert!(saved.may_call("grep") && !saved.may_use_store("memory"));
    assert_has!(config.member("adda").unwrap_err(), "did you mean `ada`?");

    config.members.insert("ada".into(), Grants { files: Some(Access::Read), ..Grants::default() });
    let current = config.current_member(saved.clone());
    assert!(current.may_use_files(Access::Read) && !current.may_call("grep"));
    config.members.clear();
    assert!(!config.current_member(saved).may_use_files(Access::Read));
}

#[test]
fn a_required_plugin_that_cannot_be_loaded_stops_the_start() {
    let world = World::new();
    let broken = || world.builder().plugin_bytes("broken", b"text".to_vec());
    assert_eq!(Cell::wait(broken().build()).unwrap().load_errors().len(), 1);
    let error = Cell::wait(broken().require_plugins().build()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Plugin);
    assert_has!(error, "`broken`", "not WebAssembly");
}

#[test]
fn a_watcher_reloads_a_plugin_soon_after_its_file_is_replaced() {
    let with_tool = |name: &str| {
        raw_guest(&json!({ "tools": [{ "name": name, "input_schema": {} }] }).to_string())
    };
    let world = World::new().file("own.wasm", with_tool("first"));
    let file = world.dir.join("own.wasm");
    let host = Cell::wait(world.builder().plugin(&file).build()).unwrap();
    let mut watcher = host.watch_plugins();
    for name in ["second", "third"] {
        world.write("next", with_tool(name));
        Cell::wait(async {
            let replace = async {
                tokio::time::sleep(std::time::Duration::from_millis(200)).await;
                fs::rename(world.dir.join("next"), &file).unwrap();
            };
            // This is less than the interval at which the watcher checks without an event.
            let changed =
                tokio::time::timeout(std::time::Duration::from_secs(4), watcher.changed());
            tokio::join!(changed, replace).0.unwrap();
        });
        host.tool(name).unwrap();
    }
}
