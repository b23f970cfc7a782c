//! What an instance may hold. These components are written by hand, to take exactly so much.

use super::*;

/// `pages` and `elements` grow its memory and its table to a size, and return the size.
const GROWER: &str = r#"(component
    (core module $m
        (memory 1)
        (table 0 funcref)
        (func (export "pages") (param i32) (result i32)
            (drop (memory.grow (i32.sub (local.get 0) (memory.size))))
            (memory.size))
        (func (export "elements") (param i32) (result i32)
            (drop (table.grow (ref.null func) (local.get 0)))
            (table.size)))
    (core instance $i (instantiate $m))
    (func (export "pages") (param "n" u32) (result u32) (canon lift (core func $i "pages")))
    (func (export "elements") (param "n" u32) (result u32) (canon lift (core func $i "elements"))))"#;

/// A memory with a `realloc` that can be used once.
const MEMORY: &str = r#"
    (core module $memory
        (memory (export "memory") 70)
        (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 1024)))
    (core instance $heap (instantiate $memory))
    (alias core export $heap "memory" (core memory $memory))
    (alias core export $heap "realloc" (core func $realloc))"#;

/// Its tool `hold` calls a function `n` times, and keeps the resources that it returns. The
/// result is the first error's text, or empty. `arguments` are those of the lowered function.
fn holder(interface: &str, errors: &str, items: &str, function: &str, arguments: &[u8]) -> String {
    let cases =
        String::from_iter(errors.split(' ').map(|case| format!(r#"(case "{case}" string)"#)));
    let types = "i32 ".repeat(arguments.len() + 1);
    let arguments = String::from_iter(arguments.iter().map(|value| format!("(i32.const {value})")));
    format!(
        r#"(component
        (import "toolcell:plugin/{interface}@0.1.0" (instance $host
            (type $cases (variant {cases}))
            (export "error" (type $error (eq $cases)))
            {items}))
        {MEMORY}
        (core func $open (canon lower (func $host "{function}") (memory $memory) (realloc $realloc)))
        (core module $m
            (import "" "memory" (memory 1))
            (import "" "open" (func $open (param {types})))
            (data (i32.const 64) ".")
            (func (export "hold") (param $n i32) (result i32)
                (loop $more
                    (call $open {arguments} (i32.const 0))
                    (if (i32.load8_u (i32.const 0)) (then (return (i32.const 8))))
                    (br_if $more (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
                (i32.const 32)))
        (core instance $i (instantiate $m
            (with "" (instance (export "memory" (memory $memory)) (export "open" (func $open))))))
        (func (export "hold") (param "n" u32) (result string)
            (canon lift (core func $i "hold") (memory $memory))))"#
    )
}

fn writers() -> String {
    let items = r#"(export "writer" (type $writer (sub resource)))
        (type $formats (enum "text" "json"))
        (export "format" (type $format (eq $formats)))
        (export "create" (func (param "format" $format) (result (result (own $writer) (error $error)))))"#;
    holder("spill", "malformed-ref expired-ref limit other", items, "create", &[0])
}

fn walkers() -> String {
    let errors = "not-found already-exists not-a-directory is-a-directory not-empty read-only \
                  denied invalid symlink-loop limit malformed-ref expired-ref other";
    let items = r#"(export "walker" (type $walker (sub resource)))
        (export "walk" (func (param "path" string) (param "depth" (option u32)) (result (result (own $walker) (error $error)))))"#;
    holder("fs", errors, items, "walk", &[64, 1, 0, 0])
}

/// A plugin whose `describe` returns this many bytes, for the one tool `wordy`.
fn wordy(bytes: usize) -> String {
    let (start, end) =
        (r#"{"tools":[{"name":"wordy","input_schema":{},"description":""#, r#""}]}"#);
    let (words, count, end_at) =
        (64 + start.len(), bytes - start.len() - end.len(), 64 + bytes - end.len());
    format!(
        r#"(component
        {MEMORY}
        (core module $m
            (import "" "memory" (memory 1))
            (data (i32.const 64) {start:?})
            (data (i32.const {end_at}) {end:?})
            (func (export "describe") (result i32)
                (memory.fill (i32.const {words}) (i32.const 120) (i32.const {count}))
                (i32.store (i32.const 0) (i32.const 64))
                (i32.store (i32.const 4) (i32.const {bytes}))
                (i32.const 0))
            (func (export "call") (param i32 i32 i32 i32) (result i32) unreachable))
        (core instance $i (instantiate $m (with "" (instance $heap))))
        (type $file (record (field "name" string) (field "media-type" string) (field "bytes" (list u8))))
        (type $content (variant (case "text" string) (case "json" string) (case "file" $file) (case "note" string)))
        (type $failure (variant (case "invalid-arguments" string) (case "other" string)))
        (func $describe (result string) (canon lift (core func $i "describe") (memory $memory)))
        (func $call (param "name" string) (param "arguments" string) (result (result (list $content) (error $failure)))
            (canon lift (core func $i "call") (memory $memory) (realloc $realloc)))
        (instance $handler
            (export "file" (type $file))
            (export "content" (type $content))
            (export "failure" (type $failure))
            (export "describe" (func $describe))
            (export "call" (func $call)))
        (export "toolcell:plugin/handler@0.1.0" (instance $handler)))"#
    )
}

/// With the component as the plugin `own`, which may read files.
fn with(wat: &str, limits: &str) -> Cell {
    let wasm = wat::parse_str(wat).unwrap();
    let config = format!("[limits]\n{limits}");
    World::new()
        .hosted(Held, |host| host.plugin_bytes("own", wasm).grant("own.files=read").config(config))
}

fn n(count: u32) -> Value {
    json!({ "n": count })
}

#[test]
fn memory_grows_to_256_mib() {
    let cell = with(GROWER, "");
    assert_eq!(cell.ok("pages", n(4096)), "4096");
    assert_limit(cell.err("pages", n(4097)), "256 MiB (limits.memory)");
}

#[test]
fn a_table_grows_to_100_000_elements() {
    let cell = with(GROWER, "");
    assert_eq!(cell.ok("elements", n(100_000)), "100000");
    assert_limit(cell.err("elements", n(100_001)), "100000 (fixed)");
}

#[test]
fn a_call_holds_16_walkers_and_16_spill_writers() {
    for (wat, what) in [(walkers(), "open walkers"), (writers(), "open spill writers")] {
        let cell = with(&wat, "");
        assert_eq!(cell.ok("hold", n(16)), "");
        assert_has!(cell.ok("hold", n(17)), what, "16 (fixed)");
    }
}

#[test]
fn a_guest_holds_as_many_resources_as_it_has_handles() {
    let cell = with(&walkers(), "handles = 8");
    assert_eq!(cell.ok("hold", n(8)), "");
    assert_limit(cell.err("hold", n(9)), "8 (limits.handles)");
}

#[test]
fn a_description_holds_4_mib() {
    let errors = |bytes: usize| {
        let errors = with(&wordy(bytes), "").host.load_errors();
        String::from_iter(errors.iter().map(ToString::to_string))
    };
    assert_has!(errors((4 << 20) + 1), "its description", "4 MiB (fixed)");
    assert_eq!(errors(4 << 20), "");
}

#[test]
fn a_tool_with_a_long_description_can_be_listed() {
    let world = World::new().file("own.wasm", wat::parse_str(wordy(100_000)).unwrap());
    assert_has!(world.cli(&["tools", "--plugin", "own.wasm"]).ok(), "wordy");
}

#[test]
fn a_tool_s_name_is_published_as_it_is_up_to_48_characters() {
    let (fits, over) = ("a".repeat(48), "b".repeat(49));
    let tools = [&fits, &over].map(|name| json!({ "name": name, "input_schema": {} }));
    let cell = described(json!({ "tools": tools }));
    let own = cell.host.tools().unwrap().into_iter().filter(|tool| tool.plugin() == "raw");
    let names = Vec::from_iter(own.map(|tool| tool.name().to_owned()));
    assert_eq!((&names[0], names[1].len()), (&fits, 48));
    assert_has!(names[1], "bbb_");
}
