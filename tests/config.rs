//! The config file and `--grant`.

use std::fs;

use crate::support::*;

#[test]
fn mistakes_are_named_with_their_line_and_the_fix() {
    let world = World::new();
    for (config, named) in [
        ("[plugins.files]\nfile = 'read'", "line 2: unknown key `file`; did you mean `files`?"),
        ("[limit]", "did you mean `limits`?"),
        ("[limits]\nTimeout = 1", "did you mean `timeout`?"),
        ("[sandbox]\nzzz = 1", "the keys here are protected, hidden"),
        ("[plugins.files]\nfiles = 'all'", r#""none", "read" or "write""#),
        ("\n\nlimits.memory = 'lots'", "line 3"),
        ("limits.timeout = '10'", "such as \"10s\""),
        ("limits.timeout = 0", "above zero"),
        ("limits.spill_threshold = 10", "from 1024"),
        ("durability = 'some'", r#""normal" or "full""#),
        ("sandbox.hidden = ['/home/me/app/secrets']", "write `./app/secrets`"),
        (
            "sandbox.also_protected = ['../x']",
            "sandbox.also_protected: `../x` is not a path within",
        ),
        ("sandbox.not_hidden = ['[a']", "sandbox.not_hidden: error parsing glob"),
        ("plugins.files.source = 'x.wasm'", "bundled plugin"),
        ("plugins.files.hosts = ['no port']", "a host and a port"),
        ("[plugins", "line 1"),
    ] {
        fs::write(world.beside("config.toml"), config).unwrap();
        assert_has!(world.cli(&["tools", "--config", "../config.toml"]).fails(2), named);
    }
    for (grant, named) in [
        ("files", "PLUGIN.KEY=VALUE"),
        ("file.files=read", "did you mean `files`?"),
        ("files.store=x", "did you mean `stores`?"),
        ("files.files=yes", "\"write\""),
    ] {
        assert_has!(world.cli(&["tools", "--grant", grant]).fails(2), named);
    }
    assert_has!(world.cli(&["tools", "--config", "missing.toml"]).fails(2), "missing.toml");
}

#[test]
fn a_config_works_however_an_editor_saved_it() {
    let world = World::new();
    fs::create_dir(&world.home).unwrap();
    fs::copy(PROBE, world.home.join("büro.wasm")).unwrap();
    let config = "[plugins.mine]\nsource = \"büro.wasm\"\nfiles = \"Write\"\nmemory = \"64 mib\"\ntimeout = \"10S\"\n";
    let marked = format!("\u{FEFF}{config}");
    for bytes in [
        config.replace('\n', "\r\n").into_bytes(),
        marked.clone().into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        fs::write(world.home.join("config.toml"), bytes).unwrap();
        assert_eq!(world.cli(&["call", "run", r#"{"steps":[["write","f",""]]}"#]).ok(), "[null]\n");
    }
}

#[test]
fn a_repository_cannot_grant_itself_anything() {
    let world = World::new();
    for name in ["config.toml", "toolcell.toml", ".toolcell/config.toml"] {
        world.write(name, "[plugins.probe]\nfiles = 'write'");
    }
    assert_has!(
        world
            .cli(&[
                "call",
                "run",
                r#"{"steps":[["write","f",""]]}"#,
                "--plugin",
                PROBE,
                "--mount",
                "."
            ])
            .ok(),
        "Denied"
    );
}

#[test]
fn a_section_for_no_plugin_is_pointed_out() {
    let world = World::new().file("c.toml", "[plugins.stor]\nstores = []");
    assert_has!(
        world.cli(&["tools", "--config", "c.toml"]).stderr,
        "[plugins.stor] has no effect",
        "did you mean `store`?"
    );
}

#[test]
fn every_command_refuses_a_mistake_in_a_table_that_it_does_not_use() {
    let world = World::new();
    for (config, named) in [
        ("[telegramm]", "did you mean `telegram`?"),
        ("[app]", "line 1: unknown key `app`"),
        ("[server]\ndrian = 1", "line 2: unknown key `drian`"),
        ("[providers.own]\napi = 'openai'\nkey = 'x'", "line 3: unknown key `key`"),
        ("[members.ada]\ntool = []", "did you mean `tools`?"),
    ] {
        fs::write(world.beside("config.toml"), config).unwrap();
        assert_has!(world.cli(&["sandbox", "list", "--config", "../config.toml"]).fails(2), named);
    }
}

#[test]
fn a_named_command_or_call_runs_once() {
    let world = World::new();
    let line = ["exec", "echo x >> log; wc -l < log", "--sandbox", "own", "--name"];
    for (name, lines) in [("first", "1"), ("first", "1"), ("second", "2")] {
        assert_eq!(world.cli(&[&line[..], &[name]].concat()).ok().trim(), lines);
    }
    let append = r#"{"command":"echo x >> log; wc -l < log"}"#;
    for _ in 0..2 {
        let call = ["call", "bash", append, "--sandbox", "own", "--name", "third"];
        assert_has!(world.cli(&call).ok(), "3");
    }
}
