//! `edit_file`.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

fn edit(old: &str, new: &str) -> Value {
    json!({ "path": "f", "edits": [{ "old": old, "new": new }] })
}

#[test]
fn bytes_outside_a_match_never_change() {
    let cases: [(&[u8], &str, &str, &[u8]); 11] = [
        (b"red\r\ngreen\r\nblue\r\n", "red\ngreen", "red\nteal", b"red\r\nteal\r\nblue\r\n"),
        (b"red\r\ngreen\r\n", "red\r\ngreen", "red\r\nteal", b"red\r\nteal\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "A\nb\nc", b"A\r\nb\nc\r\n"),
        (b"a\r\nb\r\nc\r\n", "b\n", "", b"a\r\nc\r\n"),
        (b"port=80\n# M\xfcnchen\n", "80", "81", b"port=81\n# M\xfcnchen\n"),
        (b"\xc3\xa9 \xfc x", " x", " y", b"\xc3\xa9 \xfc y"),
        (b"\xef\xbb\xbfa=1", "a", "é", b"\xef\xbb\xbf\xc3\xa9=1"),
        (
            b"\xff\xfeo\x00k\x00\r\x00\n\x00",
            "ok",
            "n\no",
            b"\xff\xfen\x00\r\x00\n\x00o\x00\r\x00\n\x00",
        ),
        (b"\xfe\xff\xd8\x3d\xde\x00\x00a", "a", "b", b"\xfe\xff\xd8\x3d\xde\x00\x00b"),
        (b"run CMD", "CMD", "echo $$ $& $1", b"run echo $$ $& $1"),
    ];
    let cell = World::new().mount(ReadWrite);
    for (before, old, new, after) in cases {
        cell.write("f", before);
        cell.ok("edit_file", edit(old, new));
        assert_eq!(cell.bytes("f").escape_ascii().to_string(), after.escape_ascii().to_string());
    }
}

#[test]
fn an_unclear_edit_says_where_to_look_and_changes_nothing() {
    let before = "let total = 1;\nlet count = 2;\nlet total = 3;\naaa\n";
    let cell = World::new().file("f", before).mount(ReadWrite);
    assert_has!(
        cell.err("edit_file", edit("total", "sum")),
        "2 times",
        "lines 1, 3",
        "replace_all"
    );
    assert_has!(cell.err("edit_file", edit("aa", "b")), "2 times");
    assert_has!(
        cell.err("edit_file", edit("let cuont = 2;", "")),
        "not found",
        "line 2",
        "let count = 2;"
    );
    assert_has!(cell.err("edit_file", edit("", "x")), "empty");
    assert_has!(cell.err("edit_file", edit("aaa", "aaa")), "the same");
    let second_fails = json!({ "path": "f", "edits": [{ "old": "count", "new": "n" }, { "old": "zzz", "new": "" }] });
    assert_has!(cell.err("edit_file", second_fails), "edit 2");
    assert_eq!(cell.text("f"), before);
}

#[test]
fn edits_build_on_one_another() {
    let cell = World::new().file("f", "a\na\n").mount(ReadWrite);
    let edits =
        json!([{ "old": "a", "new": "ab", "replace_all": true }, { "old": "b\na", "new": "-" }]);
    assert_has!(cell.ok("edit_file", json!({ "path": "f", "edits": edits })), "3 replacements");
    assert_eq!(cell.text("f"), "a-b\n");
}

#[test]
fn editing_through_a_symlink_keeps_the_link_and_the_mode() {
    let cell = World::new().file("run.sh", "old").link("f", "run.sh").mount(ReadWrite);
    cell.chmod("run.sh", 0o755);
    cell.ok("edit_file", edit("old", "new"));
    assert_eq!(
        cell.on_disk(),
        [("f".into(), "link run.sh".into()), ("run.sh".into(), "file 755 new".into())].into()
    );

    cell.chmod("run.sh", 0o444);
    assert_has!(cell.err("edit_file", edit("new", "newer")), "read-only", "mode");
    assert_eq!(fs::metadata(cell.dir.join("run.sh")).unwrap().permissions().mode() & 0o777, 0o444);
}
