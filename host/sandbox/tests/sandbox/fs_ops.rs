//! The parts of `fs` that have no counterpart on a real directory. fs_model.rs has the rest.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

use crate::support::*;

#[test]
fn ranges_batches_walks_and_times() {
    for cell in Cell::every_kind() {
        cell.all(json!([
            ["mkdir", "d/e", true],
            ["write", "d/e/f", "abcdef"],
            ["write", "d/g", ""],
            ["symlink", "d/e", "l"],
            ["set_times", "l/f", 1_500_000_000_123_456_789_i64]
        ]));
        assert_eq!(cell.step(json!(["read_range", "l/f", 4, 99])), json!(["ef", 6]));
        assert_eq!(cell.step(json!(["read_range", "l/f", u64::MAX, u64::MAX])), json!(["", 6]));
        let batch = cell.step(json!(["read_batch", ["d/e/f", "nope", "d/g"], 2]));
        assert_eq!((&batch[0], &batch[2]), (&json!("ab"), &json!("")));
        assert_has!(batch[1], "NotFound");
        assert_eq!(cell.step(json!(["walk", "."])), json!(["d", "d/e", "d/e/f", "d/g", "l"]));
        assert_eq!(
            cell.step(json!(["walk", "/", 2])),
            json!(["tmp", "workspace", "workspace/d", "workspace/l"])
        );
        assert_eq!(cell.step(json!(["stat", "d/e/f"]))[3], 1_500_000_000_123_456_789_i64);
        assert_eq!(cell.step(json!(["resolve", "l/../new/name"])), "/workspace/d/new/name");
    }
}

#[test]
fn errors_are_typed() {
    for cell in Cell::every_kind() {
        cell.all(json!([["mkdir", "d"], ["write", "d/f", ""], ["symlink", "loop", "loop"]]));
        for (step, case) in [
            (json!(["read", "x"]), "NotFound"),
            (json!(["mkdir", "d"]), "AlreadyExists"),
            (json!(["readdir", "d/f"]), "NotADirectory"),
            (json!(["read", "d/f/"]), "NotADirectory"),
            (json!(["read", "d"]), "IsADirectory"),
            (json!(["rm", "d"]), "NotEmpty"),
            (json!(["rm", "/tmp", true]), "ReadOnly"),
            (json!(["rm", "d/.", true]), "Invalid"),
            (json!(["cp", "d", "d/inside", true]), "Invalid"),
            (json!(["read", ""]), "Invalid"),
            (json!(["read", "a\0b"]), "Invalid"),
            (json!(["write", "n".repeat(256), ""]), "Invalid"),
            (json!(["read", "loop"]), "SymlinkLoop"),
        ] {
            cell.refused(step, case);
        }
        cell.all(json!([["rm", "x/y", false, true], ["write", "n".repeat(255), ""]]));
    }
}

#[test]
fn copies_merge_and_are_independent() {
    for cell in Cell::every_kind() {
        cell.all(json!([
            ["mkdir", "/tmp/a/b", true],
            ["write", "/tmp/a/b/f", "one"],
            ["chmod", "/tmp/a/b/f", 0o755],
            ["symlink", "b/f", "/tmp/a/l"]
        ]));
        cell.all(json!([
            ["mkdir", "b"],
            ["write", "b/own", ""],
            ["cp", "/tmp/a", ".", true],
            ["append", "/tmp/a/b/f", "!"]
        ]));
        assert_eq!(
            cell.run(json!([["walk", "."], ["read", "l"], ["readlink", "l"]])),
            json!([["b", "b/f", "b/own", "l"], "one", "b/f"])
        );
        assert_eq!(cell.step(json!(["stat", "b/f"]))[2], 0o755);
    }
}

#[test]
fn large_files_and_directories_survive_a_commit() {
    let text = "0123456789abcdef".repeat(1 << 16);
    for cell in Cell::every_kind() {
        let appends = (0..12).map(|_| json!(["append", "big", text]));
        cell.all(
            appends
                .chain(
                    (0..1500)
                        .map(|number| json!(["write", format!("f{number}"), number.to_string()])),
                )
                .collect(),
        );
        cell.all(json!([["write_at", "big", (1 << 20) - 1, "XY"], ["mv", "f1499", "last"]]));
        assert_eq!(
            cell.step(json!(["read_range", "big", (1 << 20) - 2, 4])),
            json!(["eXY1", 12 << 20])
        );
        assert_eq!(
            (cell.read("last"), cell.step(json!(["readdir", "."])).as_array().unwrap().len()),
            ("1499".into(), 1501)
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_can_be_listed_read_and_moved() {
    let cell = World::new().file("d/plain", "").mount(ReadWrite);
    std::fs::write(cell.dir.join(OsStr::from_bytes(b"d/caf\xe9")), "latin").unwrap();
    assert_eq!(cell.step(json!(["readdir", "d"])), json!(["caf\u{EFE9}", "plain"]));
    assert_eq!(cell.read("d/caf\u{EFE9}"), "latin");
    cell.all(json!([["mv", "d", "e"]]));
    assert_eq!(std::fs::read(cell.dir.join(OsStr::from_bytes(b"e/caf\xe9"))).unwrap(), b"latin");
}
