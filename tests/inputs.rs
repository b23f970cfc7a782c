//! Paths, numbers and times that do not mean what they seem to are refused.

use std::fs;

use crate::support::*;

#[test]
fn a_path_that_a_shell_would_expand_makes_no_directory() {
    let config = "plugins.fetch.hosts = ['api.test:443']";
    let cell = World::new().configured(config, ReadWrite);
    for (path, why) in [
        ("~/notes.txt", "home directory"),
        ("~", "home directory"),
        ("~ada/notes.txt", "home directory"),
        ("$HOME/notes.txt", "variables"),
        ("${TMPDIR}/notes.txt", "variables"),
        (r"%USERPROFILE%\notes.txt", "variables"),
        ("file:///workspace/notes.txt", "URL"),
        (r"C:\Users\notes.txt", "drive"),
    ] {
        for (tool, arguments) in [
            ("write_file", json!({ "path": path, "content": "" })),
            ("read_file", json!({ "path": path })),
            ("edit_file", json!({ "path": path, "edits": [{ "old": "a", "new": "b" }] })),
            ("grep", json!({ "pattern": "a", "path": path })),
            ("glob", json!({ "pattern": path })),
            ("tree", json!({ "path": path })),
            ("fetch", json!({ "url": "no URL", "save_to": path })),
        ] {
            assert_has!(cell.err(tool, arguments), why, "relative to the workspace");
        }
    }
    assert_eq!(cell.listing(), "");

    for path in ["~$report.docx", "$id/route.tsx", "a/~/b", "./~/meant", "~/there now"] {
        cell.ok("write_file", json!({ "path": path, "content": "text" }));
        assert_eq!(cell.text(path), "text");
    }
}

#[test]
fn a_number_out_of_range_is_refused_by_name() {
    let cell = World::new().file("f", "text").mount(Held);
    let required = json!({
        "read_file": { "path": "f" },
        "glob": { "pattern": "*" },
        "grep": { "pattern": "t" },
        "tree": {},
        "store_list": { "store": "memory" },
        "bash": { "command": "true" },
    });
    let mut checked = 0;
    for tool in cell.host.tools().unwrap().into_iter().filter(|tool| tool.plugin() != "probe") {
        for (name, schema) in tool.input_schema()["properties"].as_object().unwrap() {
            let numbers = match schema["type"].as_str() {
                Some("integer") if name == "offset" || name == "context" => json!([-1, 0.5, 1e30]),
                Some("integer") => json!([-1, 0, 1.5, 1e30]),
                Some("number") => json!([-1]),
                _ => continue,
            };
            for number in numbers.as_array().unwrap() {
                let mut arguments = required[tool.name()].clone();
                arguments[name] = number.clone();
                assert_has!(cell.err(tool.name(), arguments), name.as_str());
            }
            checked += 1;
        }
    }
    assert_eq!(checked, 11);
}

#[test]
fn a_capital_m_is_neither_months_nor_minutes() {
    let world = World::new().file("c.toml", "sandbox.keep_for = '5M'");
    for arguments in [
        &["call", "tree", "--timeout", "5M"][..],
        &["tenant", "token", "acme", "--expires-in", "5M"],
        &["telegram", "pair", "ada", "--expires-in", "5M"],
        &["tools", "--config", "c.toml"],
        &["tools", "--grant", "files.timeout=5M"],
    ] {
        assert_has!(world.cli(arguments).fails(2), r#""5min" or "5months""#);
    }
    for time in ["5m", "5 MIN", "1H 30Min", "9000MS", "20.5"] {
        world.cli(&["call", "tree", "--timeout", time]).ok();
    }
    for time in ["1e18", "500000000000y"] {
        assert_has!(world.cli(&["call", "tree", "--timeout", time]).fails(2), "over 1,000 years");
    }
}

#[test]
fn a_command_runs_once_its_file_is_there() {
    for is_there_at_the_start in [true, false] {
        let world = World::new();
        let file = world.beside("prog.wasm");
        if is_there_at_the_start {
            fs::copy(PROGRAM, &file).unwrap();
        }
        let cell = world.hosted(Held, |host| host.command("prog", &file));
        if is_there_at_the_start {
            fs::remove_file(&file).unwrap();
        }
        assert_has!(cell.exec("prog args").2, "can't read it");
        fs::write(&file, "half written").unwrap();
        assert_has!(cell.exec("prog args").2, "not WebAssembly");
        fs::copy(PROGRAM, &file).unwrap();
        assert_eq!(cell.sh("prog args"), "prog|args\n");
    }
}
