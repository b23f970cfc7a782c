//! Loading plugins: what is wrong with one is said, and the others work.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use toolcell::{Compilation, Host};

use crate::support::*;

fn tools(names: &[&str]) -> Value {
    json!({ "tools": Vec::from_iter(names.iter().map(|name| json!({ "name": name, "input_schema": {} }))) })
}

#[test]
fn a_plugin_that_cannot_load_is_named_and_the_others_work() {
    let hello = fs::read(HELLO).unwrap();
    let mut newer = hello.clone();
    for at in 0..newer.len() {
        if newer[at..].starts_with(b"handler@0.1.0") {
            newer[at + 12] = b'7';
        }
    }
    let schema = |schema: Value| {
        raw_guest(&json!({ "tools": [{ "name": "t", "input_schema": schema }] }).to_string())
    };
    let importing = |name: &str| {
        wat::parse_str(format!(r#"(component (import "{name}" (instance (export "f" (func)))))"#))
            .unwrap()
    };
    let cases = [
        ("a_core", wat::parse_str("(module)").unwrap(), "core module"),
        (
            "b_foreign",
            importing("acme:host/kv@9.0.0"),
            "imports acme:host/kv@9.0.0, and this host has toolcell:plugin@0.1.0",
        ),
        ("c_newer", importing("toolcell:plugin/fs@0.2.0"), "upgrade toolcell"),
        ("d_newer", newer, "exports toolcell:plugin/handler@0.1.7"),
        ("e_empty", wat::parse_str("(component)").unwrap(), "does not export"),
        ("f_text", b"(component)".to_vec(), "not WebAssembly"),
        ("g_cut", hello[..hello.len() / 2].to_vec(), "truncated"),
        ("h_nonsense", raw_guest("nonsense"), "did not return a list of tools"),
        ("i_spin", raw_guest("spin"), "plugins.i_spin.timeout"),
        ("j_prying", raw_guest("read"), "available only during a call"),
        ("k_schema", schema(json!({ "type": "array" })), "not that of an object"),
        (
            "l_remote",
            schema(json!({ "$ref": "file:///schema.json" })),
            "input_schema can't be used",
        ),
    ];
    let world = World::new();
    let host = cases
        .iter()
        .fold(world.builder(), |host, (name, wasm, _)| host.plugin_bytes(*name, wasm.clone()));
    let host =
        host.plugin(HELLO).plugin(world.beside("m_missing.wasm")).grant("i_spin.timeout=0.2");
    let cell = world.cell(host, |sandbox| sandbox);
    let errors = cell.host.load_errors();
    assert_eq!(errors.len(), cases.len() + 1, "{errors:?}");
    for ((name, _, why), error) in cases.iter().zip(&errors) {
        assert_has!(error, *name, *why);
    }
    assert_has!(errors[cases.len()], "m_missing.wasm", "can't read it");
    assert_eq!(cell.ok("hello", json!({ "name": "you" })), "Hello, you!");
}

#[test]
fn names_are_made_unique_stable_and_safe() {
    let (long, longer) = ("n".repeat(70), "n".repeat(71));
    let declared = ["kv.get", "kv_get", "acme:kv/get", "kv/get", &long, &longer, "ünï"];
    let names = |cell: &Cell| {
        cell.host
            .tools()
            .unwrap()
            .into_iter()
            .filter(|tool| tool.plugin() == "raw")
            .map(|tool| tool.name().to_owned())
            .collect::<Vec<_>>()
    };
    let cell = described(tools(&declared));
    assert_eq!(names(&cell).len(), declared.len());
    for (name, declared) in names(&cell).iter().zip(declared) {
        assert!(
            name.len() <= 48 && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
            "{name}"
        );
        assert_eq!(
            [cell.ok(name, json!({})), cell.ok(declared, json!({}))],
            [(); 2].map(|()| format!("{declared} {{}}"))
        );
    }
    assert_eq!(names(&described(tools(&["kv.get"])))[0], names(&cell)[0]);
}

#[test]
fn a_plugin_cannot_take_another_s_tool_or_break_the_result_s_contract() {
    let cell = described(tools(&["read_file", "bad_json", "bad_type", "many_notes"]));
    assert_has!(
        cell.host.load_errors()[0],
        "`read_file` of the plugin `raw` is left out",
        "`files`"
    );
    assert_has!(cell.err("read_file", json!({ "path": "f" })), "does not exist");
    assert_has!(cell.err("bad_json", json!({})), "does not parse");
    assert_has!(cell.err("bad_type", json!({})), "not like image/png");
    assert_eq!(cell.send(Call::new("many_notes", json!({})).for_model()).unwrap().content.len(), 2);
}

#[test]
fn nothing_compiles_twice_unless_the_cache_is_damaged_or_shared() {
    let world = World::new();
    let cache = world.beside("cache");
    let compilations = || {
        let count = Arc::new(AtomicUsize::new(0));
        let counter = Arc::clone(&count);
        let report = move |event: Compilation<'_>| {
            if matches!(event, Compilation::Started { plugin: "hello", .. }) {
                counter.fetch_add(1, Ordering::SeqCst);
            }
        };
        Cell::wait(async {
            let host = Host::builder()
                .in_memory()
                .cache_dir(&cache)
                .plugin(HELLO)
                .on_compile(report)
                .build()
                .await
                .unwrap();
            let greeting = host
                .call(
                    &host.sandbox().open().await.unwrap(),
                    Call::new("hello", json!({ "name": "x" })),
                )
                .await;
            assert_eq!(greeting.unwrap().text(), "Hello, x!");
        });
        count.load(Ordering::SeqCst)
    };
    assert_eq!([compilations(), compilations()], [1, 0]);

    for entry in fs::read_dir(cache.join("v1")).unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes.iter_mut().skip(middle).take(1).for_each(|byte| *byte ^= 1);
        fs::remove_file(&path).and_then(|()| fs::write(&path, bytes)).unwrap();
    }
    assert_eq!([compilations(), compilations()], [1, 0]);

    fs::set_permissions(&cache, fs::Permissions::from_mode(0o777)).unwrap();
    assert_eq!(compilations(), 1);
}
