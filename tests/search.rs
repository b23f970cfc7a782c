//! `grep`, `glob` and `tree`.

use std::{collections::BTreeSet, io::Write};

use crate::support::*;

fn glob(cell: &Cell, pattern: &str) -> String {
    cell.ok("glob", json!({ "pattern": pattern }))
}

#[test]
fn globs_find_their_files() {
    let cell = World::new()
        .file("top.md", "")
        .file("docs/a.md", "")
        .file("docs/deep/c.rs", "")
        .file(".cfg/b.md", "")
        .mount(Held);
    assert_eq!(glob(&cell, "docs/*.md"), "docs/a.md\n");
    assert_eq!(glob(&cell, "**/*.md"), "top.md\n.cfg/b.md\ndocs/a.md\n");
    assert_eq!(glob(&cell, ".cfg/*"), ".cfg/b.md\n");
    assert_eq!(glob(&cell, "./{docs/deep,.cfg}/*"), ".cfg/b.md\ndocs/deep/c.rs\n");
    assert_eq!(
        glob(&cell, &format!("{}/docs/**", cell.dir.display())),
        "docs/a.md\ndocs/deep/c.rs\n"
    );
    assert_eq!(cell.ok("glob", json!({ "pattern": "*", "path": "docs" })), "docs/a.md\n");
    assert_has!(cell.note("glob", json!({ "pattern": "*.rs" })), "No files", "**/*.rs");
    assert_has!(cell.note("glob", json!({ "pattern": "**", "limit": 3 })), "first 3");
    assert_eq!(cell.note("glob", json!({ "pattern": "**", "limit": 4 })), "");
    assert_has!(cell.err("glob", json!({ "pattern": "[a" })), "unclosed");
}

#[test]
fn a_name_with_brackets_needs_no_escaping() {
    let world = World::new().file("a.js", "").file("a.ts", "").file("1.md", "");
    let dirs = ["[id]", "[user-id]", "[...slug]", "[[...all]]", "(shop)", "{{name}}", "{id}"];
    for dir in dirs {
        world.write(&format!("app/{dir}/page.ts"), "needle\n");
    }
    let cell = world.mount(Held);
    for dir in dirs {
        let file = format!("app/{dir}/page.ts");
        for pattern in ["app/D/**", "**/D/*.[jt]s", "/workspace/app/D/*", "{app/D,b}/page.ts"] {
            assert_eq!(glob(&cell, &pattern.replace('D', dir)), format!("{file}\n"), "{pattern}");
        }
        let found =
            cell.ok("grep", json!({ "pattern": "needle", "glob": format!("app/{dir}/**") }));
        assert_eq!(found, format!("{file}:1:needle\n"));
    }
    assert_eq!(glob(&cell, r"app/\[id\]/*"), "app/[id]/page.ts\n");
    assert_eq!(glob(&cell, "a.[!j]s"), "a.ts\n");
    assert_eq!(glob(&cell, "[[:digit:]_].md"), "1.md\n");
}

#[test]
fn grep_names_the_files_that_it_skips_as_binary() {
    let cell = World::new().file("text", "needle\n").file("0.log", "needle\0").mount(Held);
    let note = |pattern| cell.note("grep", json!({ "pattern": pattern }));
    assert_eq!(note("needle"), "Not searched, being binary: 0.log.");
    for number in 1..8 {
        cell.write(&format!("{number}.log"), "\0");
    }
    assert_has!(note("absent"), "No matches.", "3.log, 4.log and 3 more.");
}

#[test]
fn what_is_ignored_is_what_git_ignores() {
    let world = World::new()
        .file(
            ".gitignore",
            "\u{FEFF}*.log\r\n!keep.log\r\n/build/\r\ndocs/*.tmp\r\n# comment\r\n**/cache\r\n",
        )
        .file("src/.gitignore", "gen\n!debug.log\n/local\n");
    for path in "a.log keep.log build/x src/build/x src/a.log src/debug.log src/gen/x src/local src/sub/local docs/a.tmp docs/sub/a.tmp x/cache/y mine".split(' ') {
        world.write(path, "needle\n");
    }
    let git = |arguments: &[&str]| {
        Ran::of(
            world.program("git").args(["-c", "core.excludesFile=/dev/null"]).args(arguments),
            b"",
        )
        .ok()
    };
    git(&["init", "--quiet"]);
    world.write(".git/info/exclude", "mine\n");
    let expected = git(&["ls-files", "--others", "--exclude-standard"]);
    let cell = world.mount(Held);
    assert_eq!(BTreeSet::from_iter(glob(&cell, "**").lines()), expected.lines().collect());

    let found = |arguments| cell.ok("grep", arguments).lines().count();
    assert_eq!(found(json!({ "pattern": "needle" })), 5);
    assert_eq!(found(json!({ "pattern": "needle", "path": "src" })), 3);
    assert_eq!(found(json!({ "pattern": "needle", "path": "build" })), 1);
    assert_eq!(found(json!({ "pattern": "needle", "include_ignored": true })), 13);
    assert!(!cell.ok("tree", json!({})).contains("gen"));
    assert_has!(cell.note("glob", json!({ "pattern": "**/y" })), "include_ignored");
}

#[test]
fn grep_prints_lines_as_grep_does() {
    let cell = World::new()
        .file("a.rs", "one\r\nTwo\r\nthree\r\nfour\r\nfive\r\ntwo")
        .file("sub/b.md", "two\n\n")
        .mount(Held);
    let grep = |arguments| cell.ok("grep", arguments);
    assert_eq!(grep(json!({ "pattern": "^two$" })), "a.rs:6:two\nsub/b.md:1:two\n");
    assert_eq!(
        grep(json!({ "pattern": "^two$", "ignore_case": true, "glob": "*.rs" })),
        "a.rs:2:Two\na.rs:6:two\n"
    );
    assert_eq!(grep(json!({ "pattern": "two", "glob": "!*.rs" })), "sub/b.md:1:two\n");
    assert_eq!(
        grep(json!({ "pattern": "two", "glob": "sub/*.md", "path": "sub" })),
        "sub/b.md:1:two\n"
    );
    assert_eq!(grep(json!({ "pattern": "^$" })), "sub/b.md:2:\n");
    assert_eq!(grep(json!({ "pattern": r"one\s+Two" })), "");
    assert_eq!(
        grep(json!({ "pattern": "[tT]wo", "context": 1 })),
        "a.rs-1-one\na.rs:2:Two\na.rs-3-three\n--\na.rs-5-five\na.rs:6:two\n--\nsub/b.md:1:two\nsub/b.md-2-\n"
    );
    assert_has!(cell.note("grep", json!({ "pattern": "two", "limit": 1 })), "first 1");
    assert_eq!(cell.note("grep", json!({ "pattern": "two", "limit": 2 })), "");
    assert_has!(cell.err("grep", json!({ "pattern": "call(" })), "unclosed group", "backslash");
    assert_has!(cell.err("grep", json!({ "pattern": "a", "path": "nope" })), "does not exist");
}

#[test]
fn grep_agrees_with_the_system_s_across_blocks() {
    let text: String =
        (0..120_000u64).map(|number| format!("{}\n", number * number % 99_991)).collect();
    let cell = World::new().file("f", text).mount(Held);
    for (pattern, context) in [("^123", 0), ("77$", 2), ("^(5|9)[0-9]?$", 7)] {
        let separator = if context == 0 { "--no-group-separator" } else { "--group-separator=--" };
        let expected = Ran::of(
            cell.program("grep").args(["-HnE", &format!("-C{context}"), separator, pattern, "f"]),
            b"",
        )
        .ok();
        assert!(
            cell.ok("grep", json!({ "pattern": pattern, "context": context, "limit": 99_999 }))
                == expected,
            "{pattern}"
        );
    }
}

#[test]
fn a_long_line_is_clipped_around_its_match() {
    let cell = World::new()
        .file("f", format!("{}NEEDLE{}", "a".repeat(500_000), "b".repeat(500_000)))
        .mount(Held);
    let found = cell.ok("grep", json!({ "pattern": "NEEDLE" }));
    assert_has!(found, "f:1:…a", "aNEEDLEb", "b… [clipped]");
    assert!(found.len() < 400);
}

#[test]
fn files_and_lines_larger_than_the_guest_s_memory_stream() {
    let cell = World::new().configured("[plugins.files]\nmemory = '32MiB'", Held);
    let (mut log, mut line) = (
        std::fs::File::create(cell.dir.join("log")).unwrap(),
        std::fs::File::create(cell.dir.join("line")).unwrap(),
    );
    for _ in 0..40 {
        log.write_all("fifteen letters\n".repeat(1 << 16).as_bytes()).unwrap();
        line.write_all("x".repeat(1 << 20).as_bytes()).unwrap();
    }
    log.write_all(b"NEEDLE\n").unwrap();
    line.write_all(b"NEEDLE\nNEEDLE").unwrap();
    assert_has!(
        cell.ok("grep", json!({ "pattern": "NEEDLE" })),
        "xNEEDLE [clipped]\nline:2:NEEDLE\nlog:2621441:NEEDLE\n"
    );
    assert_eq!(cell.ok("grep", json!({ "pattern": "x$", "path": "line" })), "");
    assert_eq!(cell.ok("read_file", json!({ "path": "log", "start_line": 2_621_441 })), "NEEDLE\n");
    assert_has!(
        cell.err("edit_file", json!({ "path": "log", "edits": [{ "old": "NEEDLE", "new": "" }] })),
        "plugins.files.memory"
    );
}

#[test]
fn tree_draws_directories_first_and_marks_the_cut() {
    let cell = World::new()
        .file("a.txt", "")
        .file("z/deep/er/f", "")
        .file("z/g", "")
        .file("line\nbreak", "")
        .link("to", "z")
        .mount(Held);
    cell.all(json!([["mkdir", "z/empty"]]));
    let expected = "./\n├─ z/\n│  ├─ deep/ … (1 entry)\n│  ├─ empty/\n│  └─ g\n├─ a.txt\n├─ \"line\\nbreak\"\n└─ to -> z\n";
    assert_eq!(cell.ok("tree", json!({ "depth": 2 })), expected);
    assert_eq!(cell.ok("tree", json!({ "path": "z/deep" })), "z/deep/\n└─ er/\n   └─ f\n");
    assert_eq!(
        cell.ok("tree", json!({ "path": "/", "depth": 1 })),
        "/\n├─ tmp/\n└─ workspace/ … (4 entries)\n"
    );
}

#[test]
fn searches_see_held_changes() {
    let cell = World::new()
        .file("kept", "old\n")
        .file("edited", "old\n")
        .file("gone/f", "old\n")
        .mount(Held);
    cell.all(json!([
        ["write", "edited", "new\n"],
        ["rm", "gone", true],
        ["write", "added", "new\n"]
    ]));
    assert_eq!(
        cell.ok("grep", json!({ "pattern": "." })),
        "added:1:new\nedited:1:new\nkept:1:old\n"
    );
}

#[test]
fn alternatives_are_found_at_every_offset_and_among_stray_bytes() {
    let cell = World::new().mount(Held);
    // At the very end of a file, and across every boundary of a vector.
    for length in 0..200 {
        cell.write(&format!("{length:03}"), format!("{}bar(\u{e9}", "-".repeat(length)));
    }
    // After blocks that are only counted, and after enough false alarms to build the automaton.
    let filler = "bar()\n".repeat(100_000);
    cell.write("legacy", [filler.as_bytes(), b"bar(\xE9\n"].concat());
    let found = cell.ok("grep", json!({ "pattern": r"(foo|bar)\([^)]", "limit": 999 }));
    assert_eq!(found.lines().count(), 201);
    assert!(found.ends_with("legacy:100001:bar(\u{FFFD}\n"), "{found}");
}

#[test]
fn alternatives_and_any_case_find_what_gnu_grep_finds() {
    use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
    let words =
        ["foo", "Foo", "FOOD", "bar", "barn", "baz(", "fo", "ba", "x1", " ", " ", "é", "\n"];
    let texts = prop::collection::vec(prop::sample::select(words.to_vec()), 0..3000);
    let (cell, mut runner) = (World::new().mount(Held), TestRunner::new(seeded(1)));
    for _ in 0..8 {
        cell.write("f", texts.new_tree(&mut runner).unwrap().current().concat());
        for pattern in [
            r"foo|bar",
            r"(foo|bar)x1|baz\(é",
            r"[a-z]+(FOOD|barn) ",
            r"^(foo|barn)$",
            r"food",
            r"(foo|bar).*x1 é",
        ] {
            for ignore_case in [false, true] {
                let flags = if ignore_case { "-HnEi" } else { "-HnE" };
                let theirs = Ran::of(cell.program("grep").args([flags, pattern, "f"]), b"").stdout;
                let ours = cell.ok(
                    "grep",
                    json!({ "pattern": pattern, "ignore_case": ignore_case, "limit": 9999 }),
                );
                assert_eq!(ours, theirs, "{pattern} {flags}");
            }
        }
    }
}
