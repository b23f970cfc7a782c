//! `read_file` and `write_file`.

use proptest::prelude::*;
use toolcell::Content;

use crate::support::*;

/// Follows the notes of `read_file` to the end, as a model would.
fn page_through(cell: &Cell, path: &str, by: &str) -> String {
    let (mut all, mut arguments) = (String::new(), json!({ "path": path }));
    loop {
        let page = cell.send(Call::new("read_file", arguments).for_model()).unwrap();
        assert!(page.spill.is_none() && !page.text().is_empty());
        all += &page.text();
        let Some(note) = page.notes().find(|note| note.contains("Read on")) else { return all };
        let next = note.split(&format!("{by}=")).nth(1).unwrap().split([',', '.']).next().unwrap();
        arguments = json!({ "path": path, by: next.parse::<u64>().unwrap() });
    }
}

fn utf16(text: &str) -> Vec<u8> {
    "\u{FEFF}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}

#[test]
fn what_is_written_is_read_in_every_kind_of_sandbox() {
    for cell in Cell::every_kind() {
        assert_has!(
            cell.ok("write_file", json!({ "path": "a/b/c.txt", "content": "héllo" })),
            "6 bytes"
        );
        assert_eq!(cell.read("a/b/c.txt"), "héllo");
        assert_eq!(cell.read("/workspace/a/./b/../b//c.txt"), "héllo");
        assert_has!(
            cell.err("write_file", json!({ "path": "a/b/c.txt/d", "content": "" })),
            "not a directory"
        );
        assert_has!(
            cell.err("write_file", json!({ "path": "a", "content": "" })),
            "is a directory"
        );
        assert_has!(cell.err("read_file", json!({ "path": "a" })), "is a directory", "tree");
        assert_has!(cell.err("read_file", json!({ "path": "nope" })), "`nope` does not exist");
    }
}

#[test]
fn lines_count_from_one_and_include_the_last() {
    let cell =
        World::new().file("f", "a\r\nb\r\nc").file("empty", "").file("ends", "a\n").mount(Held);
    let lines =
        |start: Value, end: Value| json!({ "path": "f", "start_line": start, "end_line": end });
    assert_eq!(cell.ok("read_file", lines(json!(2), json!(2))), "b\r\n");
    assert_eq!(cell.ok("read_file", lines(json!(2), json!(99))), "b\r\nc");
    assert_eq!(cell.ok("read_file", lines(Value::Null, json!(1))), "a\r\n");
    assert_has!(cell.err("read_file", lines(json!(4), Value::Null)), "has 3 lines");
    assert_has!(cell.err("read_file", lines(json!(3), json!(2))), "before start_line");
    assert_has!(cell.err("read_file", lines(json!(0), Value::Null)), "`start_line`");
    assert_has!(cell.err("read_file", json!({ "path": "ends", "start_line": 2 })), "has 1 line");
    assert_has!(
        cell.err("read_file", json!({ "path": "f", "start_line": 1, "limit": 1 })),
        "not both"
    );
    assert_has!(cell.note("read_file", json!({ "path": "empty" })), "empty");
}

#[test]
fn byte_windows_end_with_the_file() {
    let cell = World::new().file("f", "0123456789").mount(Held);
    let window = |offset: u64, limit: u64| {
        cell.ok("read_file", json!({ "path": "f", "offset": offset, "limit": limit }))
    };
    assert_eq!([window(3, 2), window(99, 5), window(8, u64::MAX)], ["34", "", "89"]);
}

#[test]
fn pages_join_to_the_whole_file() {
    let lines: String = (0..40_000).map(|number| format!("line {number} é\n")).collect();
    let world = World::new()
        .file("lines", &lines)
        .file("wide", utf16(&lines))
        .file("latin", vec![0xFC; 100_000]);
    let cell = world.mount(Held);
    for (path, by) in
        [("lines", "start_line"), ("lines", "offset"), ("wide", "start_line"), ("wide", "offset")]
    {
        assert!(page_through(&cell, path, by) == lines, "{path} by {by}");
    }
    assert!(page_through(&cell, "latin", "offset") == "\u{FFFD}".repeat(100_000));
}

#[test]
fn no_cut_splits_a_character() {
    let cell = World::new().mount(Held);
    for prefix in ["", "x", "xx"] {
        let text = format!("{prefix}{}", "€".repeat(40_000));
        cell.write("f", &text);
        assert!(page_through(&cell, "f", "offset") == text);
        let windows = (0..text.len()).step_by(4096).map(|offset| {
            cell.ok("read_file", json!({ "path": "f", "offset": offset, "limit": 4096 }))
        });
        assert!(windows.collect::<String>() == text);
        let found = cell.ok("grep", json!({ "pattern": "€$" }));
        assert!(found.ends_with("€ [clipped]\n") && !found.contains(['â', '\u{FFFD}']), "{found}");
    }
}

#[test]
fn consecutive_windows_of_any_size_join_in_any_encoding() {
    let cell = World::new().mount(Held);
    proptest!(seeded(60), |(text in "[aé€😀\u{A0A}\n]{1,12}", size in 1..7usize, encoding in 0..4)| {
        let bytes = match encoding {
            0 => text.clone().into_bytes(),
            1 => format!("\u{FEFF}{text}").into_bytes(),
            2 => utf16(&text),
            _ => format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        };
        cell.write("f", &bytes);
        let windows = (0..bytes.len()).step_by(size).map(|offset| cell.ok("read_file", json!({ "path": "f", "offset": offset, "limit": size })));
        prop_assert_eq!(&windows.collect::<String>(), &text);
        let first = cell.ok("read_file", json!({ "path": "f", "end_line": 1 }));
        prop_assert_eq!(Some(first.as_str()), text.split_inclusive('\n').next());
    });
}

#[test]
fn every_tool_has_the_same_rule_for_text() {
    let cell = World::new()
        .file("wide", b"\xff\xfeo\x00k\x00\n\x00")
        .file("latin", b"M\xfcnchen ok\n")
        .file("binary", b"ok\0")
        .mount(Held);
    assert_eq!([cell.read("wide"), cell.read("latin")], ["ok\n", "M\u{FFFD}nchen ok\n"]);
    assert_eq!(
        cell.ok("grep", json!({ "pattern": "ok" })),
        "latin:1:M\u{FFFD}nchen ok\nwide:1:ok\n"
    );
    assert_eq!(
        cell.ok("grep", json!({ "pattern": "Mü", "encoding": "latin1" })),
        "latin:1:München ok\n"
    );
    assert_has!(cell.err("read_file", json!({ "path": "binary" })), "binary");
    assert_has!(cell.note("grep", json!({ "pattern": "ok", "path": "binary" })), "binary");
    assert_has!(
        cell.err("edit_file", json!({ "path": "binary", "edits": [{ "old": "ok", "new": "no" }] })),
        "binary"
    );
}

#[test]
fn an_image_is_known_by_its_bytes_and_never_spilled() {
    let png = [b"\x89PNG\r\n\x1a\n".as_slice(), &[0; 100_000]].concat();
    let cell = World::new().file("pic.jpg", &png).mount(Held);
    let output =
        cell.send(Call::new("read_file", json!({ "path": "pic.jpg" })).for_model()).unwrap();
    assert!(
        output.content
            == [Content::File {
                name: "pic.jpg".into(),
                media_type: "image/png".into(),
                bytes: png
            }]
    );
}

#[test]
fn a_name_that_looks_the_same_is_found() {
    let cell = World::new()
        .file("bu\u{308}ro/menu\u{308}.txt", "decomposed")
        .file("at 9\u{202F}AM", "shot")
        .mount(ReadWrite);
    assert_eq!([cell.read("büro/menü.txt"), cell.read("at 9 AM")], ["decomposed", "shot"]);
    cell.ok("write_file", json!({ "path": "büro/menü.txt", "content": "replaced" }));
    assert_eq!(cell.text("bu\u{308}ro/menu\u{308}.txt"), "replaced");

    cell.write("bu\u{308}ro/menü.txt", "exact");
    assert_eq!(cell.read("büro/menü.txt"), "exact");
    cell.write("at 9\u{A0}AM", "twin");
    assert_has!(cell.err("read_file", json!({ "path": "at 9 AM" })), "several names", "\\u{202f}");
}

#[test]
fn a_fifo_never_blocks() {
    let cell = World::new().file("plain", "needle\n").mount(Held);
    assert!(cell.program("mkfifo").arg("pipe").status().unwrap().success());
    assert_has!(cell.err("read_file", json!({ "path": "pipe" })), "FIFO");
    assert_has!(cell.err("write_file", json!({ "path": "pipe", "content": "" })), "FIFO");
    assert_eq!(cell.ok("grep", json!({ "pattern": "needle" })), "plain:1:needle\n");
    assert_has!(cell.note("grep", json!({ "pattern": "needle", "path": "pipe" })), "FIFO");
}
