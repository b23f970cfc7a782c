//! Spills: automatic and explicit.

use crate::support::*;

fn emit(kind: &str, text: &str, times: usize) -> Call {
    Call::new("emit", json!({ "kind": kind, "text": text, "times": times }))
}

fn ref_in(text: &str) -> &str {
    &text[text.find("__tool_chain_spill__").unwrap()..][..57]
}

fn files_in(cell: &Cell) -> usize {
    let shards = std::fs::read_dir(cell.home.join("spills")).unwrap();
    shards.map(|shard| std::fs::read_dir(shard.unwrap().path()).unwrap().count()).sum()
}

#[test]
fn only_what_is_bound_for_a_model_and_over_the_threshold_is_spilled() {
    let cell = World::new().mount(Held);
    assert_eq!(cell.send(emit("text", "x", 1 << 20)).unwrap().text().len(), 1 << 20);
    assert_eq!(cell.send(emit("text", "x", 32 << 10).for_model()).unwrap().spill, None);
    let output = cell.send(emit("text", "x", (32 << 10) + 1).for_model()).unwrap();
    let spill = output.spill.as_ref().unwrap();
    assert_has!(output.notes().collect::<String>(), "32769 bytes", "read_file", spill.as_str());
    assert!(output.text().len() < 4000);
    assert_eq!(Cell::wait(cell.sandbox.read(spill)).unwrap().len(), 32769);
}

#[test]
fn a_preview_is_head_and_tail_or_the_shape_of_json() {
    let cell = World::new()
        .file("f", (1..=9000).map(|number| format!("{number}\n")).collect::<String>())
        .mount(Held);
    let found =
        cell.send(Call::new("grep", json!({ "pattern": ".", "limit": 8999 })).for_model()).unwrap();
    assert!(found.text().starts_with("f:1:1\nf:2:2\n") && found.text().ends_with("f:8999:8999\n"));
    assert_has!(found.notes().collect::<String>(), "Only the first 8999");

    let json = cell.send(emit("json", "row", 5000).for_model()).unwrap();
    assert_eq!(json.text(), r#"{"rows": [{"text":"row"}, … 5000 items in all], "total": 5000}"#);
    let whole = Cell::wait(
        cell.sandbox.read(json.spill.as_ref().filter(|spill| spill.ends_with(".json")).unwrap()),
    )
    .unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&whole).unwrap()["rows"][4999]["text"], "row");

    for prefix in ["", "x", "xx"] {
        let preview = cell
            .send(emit("text", &format!("{prefix}{}", "€".repeat(40_000)), 1).for_model())
            .unwrap()
            .text();
        assert!(preview.starts_with(&format!("{prefix}€")) && preview.ends_with('€'));
    }
}

#[test]
fn a_huge_error_on_one_line_is_spilled_and_every_page_advances() {
    let cell = World::new().mount(Held);
    let error = cell.send(emit("error", "\0é", 100_000).for_model()).unwrap_err();
    let (message, mut all) = (error.to_string(), String::new());
    assert!(error.kind() == ErrorKind::Tool && message.len() < 4000);
    while all.len() < 300_000 {
        let page = cell
            .send(
                Call::new("read_file", json!({ "path": ref_in(&message), "offset": all.len() }))
                    .for_model(),
            )
            .unwrap();
        assert!(page.spill.is_none() && !page.text().is_empty());
        all += &page.text();
    }
    assert!(all == "\0é".repeat(100_000));
}

#[test]
fn windows_move_forward_to_character_boundaries() {
    for cell in Cell::every_kind() {
        let spill = cell.step(json!(["spill", "a€", 3]))[0].take();
        let window = |offset: i64, limit: i64| cell.step(json!(["window", spill, offset, limit]));
        assert_eq!(
            [
                window(0, 2),
                window(2, 1),
                window(2, 3),
                window(-4, 1),
                window(2, 0),
                window(0, -1),
                window(99, 9)
            ],
            ["a€", "", "a", "a", "", "", ""]
        );
        assert_eq!(window(i64::MIN, i64::MAX), "a€a€a€");
        for size in 1..6 {
            assert_eq!(
                (0..12)
                    .step_by(size)
                    .map(|offset| window(offset, size as i64).as_str().unwrap().to_owned())
                    .collect::<String>(),
                "a€a€a€"
            );
        }
    }
}

#[test]
fn a_malformed_ref_and_an_expired_one_have_their_own_errors() {
    let cell = World::new().configured("[limits]\nspill_ttl = '50ms'", Held);
    for bad in [
        "__tool_chain_spill__/123.txt",
        "__tool_chain_spill__/../../state.db",
        "__tool_chain_spill__",
    ] {
        cell.refused(json!(["read", bad]), "MalformedRef");
        cell.refused(json!(["window", bad, 0, 1]), "MalformedRef");
    }
    let spill = cell.step(json!(["spill", "brief", 1]))[0].take();
    eventually("the spill is swept", || files_in(&cell) == 0);
    cell.refused(json!(["window", spill, 0, 1]), "ExpiredRef");
    assert_has!(cell.err("read_file", json!({ "path": spill })), "expired");
}

#[test]
fn the_oldest_go_first_and_a_result_survives_a_spill_that_fails() {
    let cell = World::new().configured("[limits]\nspill_size = 100000", Held);
    let spills =
        [50_000, 50_000, 1].map(|size| cell.step(json!(["spill", "x".repeat(size), 1]))[0].take());
    assert_eq!(spills.map(|spill| cell.step(json!(["exists", spill]))), [false, true, true]);
    assert_eq!(files_in(&cell), 2);
    assert_has!(
        cell.send(steps(json!([["spill", "x".repeat(1000), 101]]))).unwrap_err(),
        "limits.spill_size"
    );
    assert_eq!(files_in(&cell), 2);

    let output = cell.send(emit("text", "x", 100_001).for_model()).unwrap();
    assert_has!(output.notes().collect::<String>(), "could not be saved", "limits.spill_size");
}

#[test]
fn the_threshold_can_be_set_and_read_file_follows_it() {
    let cell = World::new()
        .file("f", "x".repeat(5000))
        .configured("[limits]\nspill_threshold = 1024", Held);
    let spilled = cell.send(emit("text", "x", 1025).for_model()).unwrap();
    assert!(
        spilled.spill.is_some()
            && spilled.text().len() + spilled.notes().collect::<String>().len() < 1024
    );
    assert_eq!(
        cell.send(Call::new("read_file", json!({ "path": "f" })).for_model()).unwrap().spill,
        None
    );
}
