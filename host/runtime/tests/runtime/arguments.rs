//! Arguments are mended where the schema leaves no doubt, and schemas are published plainly.

use crate::support::*;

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

#[test]
fn null_stays_where_the_schema_allows_it() {
    let properties = json!({
        "either": { "type": ["string", "null"] },
        "branch": { "anyOf": [{ "type": "integer" }, { "type": "null" }] },
        "any": {},
        "text": { "type": "string" },
        "listed": { "type": ["string", "null"], "enum": ["a"] },
        "both": { "allOf": [{ "type": "string" }, { "description": "A name." }] },
    });
    let cell = described(
        json!({ "tools": [{ "name": "set", "input_schema": { "properties": properties } }] }),
    );
    let nulls = properties.as_object().unwrap().keys().map(|name| (name.clone(), Value::Null));
    assert_eq!(cell.ok("set", nulls.collect()), r#"set {"either":null,"branch":null,"any":null}"#);
}

#[test]
fn mending_rounds_no_integer() {
    let integer = json!({ "type": "integer" });
    let properties =
        json!({ "a": integer, "b": integer, "list": { "type": "array", "items": integer } });
    let cell = described(
        json!({ "tools": [{ "name": "add", "input_schema": { "properties": properties } }] }),
    );
    let long = "123456789012345678901234567890";
    let given = format!(r#" {{ "a": {long}, "b": "-{long}", "list": "[ {long}, \"2\" ]" }} "#);
    assert_eq!(
        cell.send(Call::from_json("add", given)).unwrap().text(),
        format!(r#"add {{"a":{long},"b":-{long},"list":[{long},2]}}"#)
    );
}

#[test]
fn arguments_may_hold_200_000_values() {
    let schema = json!({ "properties": { "list": { "type": "array" } } });
    let cell = described(json!({ "tools": [{ "name": "take", "input_schema": schema }] }));
    // The object and its list are two of them. Commas and brackets in text are none.
    let list = |values: usize| format!(r#"[{}[ ], {{}}, "\",[a"]"#, "0,".repeat(values - 5));
    let forms = |values| {
        [
            Call::from_json("take", format!(r#"{{"list":{}}}"#, list(values))),
            Call::new("take", json!({ "list": list(values) })),
            Call::new("take", json!({ "list": vec![0; values - 2] })),
        ]
    };
    for (fits, over) in forms(200_000).into_iter().zip(forms(200_001)) {
        cell.send(fits).unwrap();
        let error = cell.send(over).unwrap_err();
        assert_has!(error, "200000 (limits.argument_values)");
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
}
