//! Components that do not export our world.

use super::*;

const GEOMETRY: &str = "acme_shapes-and-other-things_geometry_1_2_3";

#[test]
fn each_function_is_a_tool_but_those_with_resources() {
    let cell = with_stock(World::new(), &[]);
    let tools = Vec::from_iter(
        cell.host.tools().unwrap().into_iter().filter(|tool| tool.plugin() == "stock"),
    );
    // The longest name has to lose its package.
    assert_eq!(
        Vec::from_iter(tools.iter().map(toolcell::Tool::name)),
        ["act", "geometry_mirror", "geometry_shift"]
    );
    assert_eq!(tools[2].input_schema()["required"], json!(["point"]));
    let warnings = format!("{:?}", cell.host.load_errors());
    assert_has!(
        warnings,
        "`stock`",
        "`paint` uses a resource",
        "`[constructor]canvas` uses a resource"
    );
    assert_eq!(
        cell.ok(&format!("{GEOMETRY}_shift"), json!({ "point": { "x": 1 } })),
        r#"{"x":2,"label":null}"#
    );
}

#[test]
fn every_type_goes_in_and_out_in_wassette_s_form() {
    let cell = with_stock(World::new(), &[]);
    let line =
        json!({ "tag": "line", "val": [{ "x": -1, "label": "a" }, { "x": 2, "label": null }] });
    let shapes = [json!({ "tag": "dot" }), line, json!({ "tag": "blob", "val": [0, 255] })];
    let all = |shape, outcome| json!({ "shape": shape, "color": "deep-blue", "marks": ["boxed"], "outcome": outcome, "wide": u64::MAX, "ratio": 0.1, "on": true });
    for (shape, outcome) in
        shapes.into_iter().zip([json!({ "ok": null }), json!({ "err": "é" })].into_iter().cycle())
    {
        let all = all(shape, outcome);
        assert_eq!(cell.ok("geometry_mirror", json!({ "all": all })), all.to_string());
    }

    for (field, value, why) in [
        ("wide", "18446744073709551616", "`wide`: 1.8446744073709552e+19 is out of range for u64"),
        ("wide", "-1", "`all.wide`"),
        ("ratio", "1e39", "out of range for f32"),
        ("color", r#""green""#, "`all.color`"),
        ("marks", r#"["italic"]"#, "`all.marks[0]`"),
        ("shape", r#"{"tag": "blob", "val": [256]}"#, "`all.shape.val[0]`"),
    ] {
        let mut all = all(json!({ "tag": "dot" }), json!({ "ok": null }));
        all[field] = "VALUE".into();
        let arguments = json!({ "all": all }).to_string().replace(r#""VALUE""#, value);
        let error = cell.send(Call::from_json("geometry_mirror", arguments)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidArguments);
        assert_has!(error, why);
    }
    assert_has!(
        cell.err("geometry_shift", json!({ "point": { "x": 1 }, "by": 256 })),
        "`by`",
        "255"
    );
    let overflow = cell.err("geometry_shift", json!({ "point": { "x": i32::MAX }, "by": "2" }));
    assert_eq!(
        (overflow.kind(), overflow.to_string()),
        (ErrorKind::Tool, r#"{"x":2147483647,"label":null}"#.into())
    );
}

#[test]
fn descriptions_come_from_the_package_s_docs() {
    let docs = json!({
        "worlds": { "stock": { "func_exports": { "act": { "docs": "Do as told." } } } },
        "interfaces": { "geometry": { "funcs": { "mirror": "Give it back." } } },
    });
    let mut wasm = std::fs::read(STOCK).unwrap();
    let section = format!("\x0cpackage-docs\x01{docs}");
    wasm.extend(
        [0, section.len() as u8 | 0x80, (section.len() >> 7) as u8]
            .into_iter()
            .chain(section.bytes()),
    );
    let cell = World::new().hosted(Held, |host| host.plugin_bytes("stock", wasm));
    let described = cell
        .host
        .tools()
        .unwrap()
        .into_iter()
        .filter(|tool| tool.plugin() == "stock")
        .map(|tool| tool.description().to_owned());
    assert_eq!(
        Vec::from_iter(described),
        ["Do as told.", "Give it back.", "Call the function `shift`."]
    );
}

#[test]
fn it_has_the_same_grants_transactions_limits_and_spill() {
    assert_has!(
        with_stock(World::new(), &[]).err("act", act("write", "f")),
        "--grant stock.files=write"
    );
    let cell = with_stock(
        World::new(),
        &[
            "files=write",
            "memory=16MiB",
            "config.region=eu",
            "config.tries=3",
            "env=CARGO_PKG_NAME",
        ],
    );
    assert_eq!(cell.err("act", act("spoil", "f")).to_string(), "it thought better of it");
    assert_eq!(cell.held(), 0);
    cell.ok("act", act("write", "f"));
    assert_eq!(cell.read("f"), "written");
    assert_has!(cell.err("act", act("allocate", 20_000_000)), "plugins.stock.memory");
    assert!(
        cell.send(Call::new("act", act("allocate", 100_000)).for_model()).unwrap().spill.is_some()
    );

    let found = ["region", "tries", "CARGO_PKG_NAME"].map(|key| cell.ok("act", act("config", key)));
    assert_eq!(
        (found, cell.ok("act", act("env", "CARGO_PKG_NAME"))),
        (["eu", "3", "toolcell-cli"].map(Into::into), "toolcell-cli".into())
    );
    assert_has!(cell.err("act", act("env", "PATH")), "not found");
}

#[test]
fn a_trap_shows_its_message_and_functions_and_output_reaches_the_log() {
    let stderr = World::new()
        .cli(&["call", "act", &act("panic", "out of paint").to_string(), "--plugin", STOCK])
        .fails(1);
    assert_has!(
        stderr,
        "the plugin `stock` crashed",
        "out of paint\n  at stock::give_up\n",
        r#""about to give up" plugin="stock" stream="stdout""#
    );
}

#[test]
fn a_bundled_tool_is_replaced_only_if_the_config_says_so() {
    let description = json!({ "tools": [{ "name": "bash", "input_schema": {} }] }).to_string();
    let with = |grant: &str| {
        World::new()
            .hosted(Held, |host| host.plugin_bytes("raw", raw_guest(&description)).grant(grant))
    };
    assert_has!(
        with("raw.replaces=grep").host.load_errors()[0],
        r#"`replaces = ["bash"]` under [plugins.raw]"#
    );
    let cell = with("raw.replaces=bash");
    assert_eq!(cell.ok("bash", json!({})), "bash {}");
    assert_eq!(cell.sh("echo own"), r#"bash {"command":"echo own"}"#);
    let with_input = Cell::wait(cell.sandbox.exec(toolcell::Exec::new("cat").stdin("text")));
    assert_eq!(with_input.unwrap_err().kind(), ErrorKind::NotSupported);
    assert_eq!(
        cell.host.tools().unwrap().into_iter().filter(|tool| tool.name() == "bash").count(),
        1
    );
}
