//! `wc` against GNU's.

use crate::support::{Dir, assert_none_differ, difference};

#[test]
fn counts_are_those_of_gnu_wc() {
    let dir = Dir::new();
    dir.write("text", "one two\n\tthree  日本\r\nlast\u{2003}word");
    dir.write("latin", b"caf\xe9 a\x01b\n");
    dir.write("long", "日本語 ".repeat(30_000));
    dir.write("sub/empty", "");
    let lines = [
        "wc",
        "wc -l",
        "wc -w < text",
        "wc -m < long",
        "wc text",
        "wc -l text",
        "wc -cl text sub/empty",
        "wc -Lmw text latin long",
        "wc --lines --bytes text -",
        "wc missing text",
        "wc -l sub text",
        "wc -x text",
    ];
    let differences = lines.into_iter().filter_map(|line| {
        let found = difference((&dir, dir.ours(line)), (&dir, dir.real(line)))?;
        Some(format!("$ {line}\n{found}"))
    });
    assert_none_differ(&differences.collect::<Vec<_>>());
}
