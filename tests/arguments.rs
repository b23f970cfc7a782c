//! Arguments are mended where the schema leaves no doubt, and schemas are published plainly.

use crate::support::*;

/// A host with the tools of `description`, each of which returns its name and arguments.
pub(crate) fn described(description: Value) -> Cell {
    let world = World::new();
    let host = world.builder().plugin_bytes("raw", raw_guest(&description.to_string()));
    world.cell(host, |sandbox| sandbox)
}

fn published(cell: &Cell, name: &str) -> Value {
    cell.host
        .tools()
        .unwrap()
        .into_iter()
        .find(|tool| tool.name() == name)
        .unwrap()
        .input_schema()
        .clone()
        .into()
}

#[test]
fn what_models_get_wrong_is_mended() {
    let cell = World::new().file("f", "turn on").mount(Held);
    cell.ok(
        "edit_file",
        json!({ "path": "f", "edits": r#"[{"old":"on","new":"off","replace_all":"true"}]"# }),
    );
    assert_eq!(
        cell.ok(
            "read_file",
            json!({ "path": "f", "offset": "3", "limit": 4.0, "start_line": null })
        ),
        "n of"
    );
    cell.ok("write_file", json!({ "path": "3", "content": "[1]" }));
    assert_eq!(cell.read("3"), "[1]");
    assert_eq!(
        cell.ok("tree", Value::Null),
        cell.ok("tree", json!({ "path": null, "depth": "null" }))
    );
}

#[test]
fn a_failure_names_the_field() {
    let cell = World::new().mount(Held);
    for (tool, arguments, named) in [
        ("read_file", json!({}), r#""path" is a required"#),
        ("read_file", json!({ "path": "f", "offset": "three" }), "`offset`"),
        ("read_file", json!({ "path": 7 }), "`path`"),
        ("read_file", json!({ "path": "f", "lines": 1 }), "It takes: path, start_line"),
        (
            "edit_file",
            json!({ "path": "f", "edits": [{ "old": "a", "new": null }] }),
            "`edits[0].new`",
        ),
        ("tree", json!({ "depth": 1u64 << 40 }), "`depth`"),
        ("tree", json!([1]), "JSON object"),
    ] {
        let error = cell.err(tool, arguments);
        assert_has!(error, named, tool);
        assert_eq!(error.kind(), ErrorKind::InvalidArguments);
    }
    assert!(cell.err("tree", json!({ "depth": "x".repeat(1 << 20) })).to_string().len() < 300);
    assert_has!(cell.err("readfile", json!({})), "did you mean `read_file`?");
}

#[test]
fn awkward_schemas_are_published_plainly_and_still_enforced() {
    let node = json!({ "type": "object", "properties": { "size": { "type": "integer" }, "next": { "$ref": "#/$defs/node" } } });
    let shape = |kind: &str, field: &str| json!({ "properties": { "kind": { "const": kind }, field: { "type": "number" } }, "required": ["kind", field] });
    let cell = described(json!({ "tools": [
        { "name": "any", "input_schema": { "properties": { "value": true, "never": false, "list": { "type": "array" }, "map": { "type": "object", "additionalProperties": true } } } },
        { "name": "recursive", "input_schema": { "$ref": "#/$defs/node", "$defs": { "node": node } } },
        { "name": "either", "input_schema": { "anyOf": [shape("circle", "radius"), shape("square", "side")] } },
        { "name": "optional", "input_schema": { "properties": { "n": { "anyOf": [{ "$ref": "#/$defs/n" }, { "type": "null" }] } }, "$defs": { "n": { "type": "integer", "format": "uint8" } } } },
    ] }));
    let object = |properties: Value| json!({ "type": "object", "properties": properties });
    assert_eq!(
        published(&cell, "any"),
        object(
            json!({ "value": {}, "list": { "type": "array", "items": {} }, "map": { "type": "object" } })
        )
    );
    assert_eq!(
        published(&cell, "recursive"),
        object(json!({ "size": { "type": "integer" }, "next": { "type": "object" } }))
    );
    assert_eq!(published(&cell, "optional"), object(json!({ "n": { "type": "integer" } })));
    let either = published(&cell, "either");
    assert_eq!(
        (either.get("anyOf"), &either["required"], &either["properties"]["side"]),
        (None, &json!(["kind"]), &json!({ "type": "number" }))
    );

    assert_eq!(
        cell.ok("either", json!({ "kind": "square", "side": "2" })),
        r#"either {"kind":"square","side":2}"#
    );
    cell.err("either", json!({ "kind": "square", "radius": 2 }));
    assert_eq!(cell.ok("any", json!({ "value": "3" })), r#"any {"value":"3"}"#);
    assert_has!(
        cell.err("recursive", json!({ "next": { "next": { "size": [] } } })),
        "`next.next.size`"
    );
}

#[test]
fn references_that_multiply_stay_small() {
    let level = |next: usize| json!({ "properties": { "a": { "$ref": format!("#/$defs/{next}") }, "b": { "$ref": format!("#/$defs/{next}") } } });
    let definitions: serde_json::Map<_, _> = (0..30)
        .map(|index| (index.to_string(), level(index + 1)))
        .chain([("30".into(), json!({}))])
        .collect();
    let cell = described(
        json!({ "tools": [{ "name": "bomb", "input_schema": { "$ref": "#/$defs/0", "$defs": definitions } }] }),
    );
    assert!(published(&cell, "bomb").to_string().len() < 100_000);
}
