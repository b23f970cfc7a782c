//! `rg` against ripgrep.

use toolcell_commands::System;

use crate::support::{Call, Dir, Ran, assert_none_differ, cases, difference};

const FILES: [(&str, &[u8]); 27] = [
    (".env.sample", b"foo=hidden\n"),
    (".git/HEAD", b"foo\n"),
    (".git/info/exclude", b"local.txt\n"),
    (".github/ci.yml", b"run: foo\n"),
    (".gitignore", b"/target\r\n*.log\n!keep.log\nsrc/gen/\n!.github\n"),
    (".ignore", b"vendor/\n!forced.log\n"),
    ("README.md", b"# Foo\n\nfoo bar foobar\na.b axb\n-v\n  indented foo\ncaf\xc3\xa9\n"),
    ("crlf.txt", b"foo\r\nbar\r\n"),
    ("data.bin", b"foo\0bar\nfoo\n"),
    ("empty", b""),
    ("forced.log", b"foo\n"),
    ("keep.log", b"foo\n"),
    ("latin.txt", b"caf\xe9 foo foo \xe9\n\xf0"),
    ("local.txt", b"foo\n"),
    ("nested/.git/HEAD", b"\n"),
    ("nested/inner.log", b"foo\n"),
    ("patterns", b"beta\nbar$\n"),
    ("run.log", b"foo\n"),
    ("src/.rgignore", b"/skip.py\n"),
    ("src/app.py", b"import os\n\ndef alpha():\n    return foo(1)\n\n\n\ndef beta(x):\n    return foo(x) + foo(2)"),
    ("src/debug.log", b"foo\n"),
    ("src/gen/out.py", b"foo\n"),
    ("src/skip.py", b"foo\n"),
    ("src/util/Lib.RS", b"fn foo() {}\n"),
    ("target/a.rs", b"foo\n"),
    ("utf16.txt", b"\xff\xfef\0o\0o\0\n\0"),
    ("vendor/v.js", b"foo\n"),
];

fn files() -> Dir {
    let dir = Dir::new();
    for (path, content) in FILES {
        dir.write(path, content);
    }
    dir.write("src/main.rs", "fn main() {\n    // TODO: Foo\n}\n");
    dir.system().symlink("README.md", "link.md").unwrap();
    dir.system().symlink("src/util", "linked").unwrap();
    for (second, path) in ["latin.txt", "README.md", "crlf.txt"].into_iter().enumerate() {
        dir.system().set_modified(path, second as i64 * 1_000_000_000).unwrap();
    }
    dir
}

/// ripgrep's own order is left to its threads, unless it is asked for one.
fn real_in_order(dir: &Dir, line: &str) -> Ran {
    let mut call = Call::parse(line);
    call.words.insert(1, "--sort=path".into());
    dir.call_real(&call)
}

fn compare<'a>(dir: &Dir, lines: impl Iterator<Item = &'a str>) {
    let differences = lines.filter_map(|line| {
        let found = difference((dir, dir.ours(line)), (dir, real_in_order(dir, line)))?;
        Some(format!("$ {line}\n{found}"))
    });
    assert_none_differ(&differences.collect::<Vec<_>>());
}

#[test]
fn searches_give_what_ripgrep_gives() {
    compare(&files(), cases(include_str!("rg.sh")));
}

#[test]
fn outside_a_repository_gitignore_counts_only_on_request() {
    let dir = files();
    std::fs::remove_dir_all(dir.path().join(".git")).unwrap();
    compare(&dir, ["rg --files", "rg --files --no-require-git", "rg -l foo src"].into_iter());
}

#[test]
fn symlink_loops_and_dangling_symlinks_are_reported() {
    let dir = files();
    dir.system().symlink("..", "src/up").unwrap();
    dir.system().symlink("nowhere", "dangling").unwrap();
    compare(&dir, ["rg -l foo", "rg -lL foo", "rg foo dangling"].into_iter());
}

#[test]
fn statistics_and_json_differ_only_in_their_times() {
    let dir = files();
    let without_times = |ran: Ran| {
        let lines = ran.stdout.to_string();
        let lines = lines.lines().filter(|line| !line.contains(" seconds "));
        let values = lines.map(|line| {
            let mut value =
                serde_json::from_str(line).unwrap_or_else(|_| serde_json::json!([line]));
            for time in ["/data/stats/elapsed", "/data/elapsed_total"] {
                value.pointer_mut(time).map(serde_json::Value::take);
            }
            value
        });
        (ran.code, values.collect::<Vec<_>>())
    };
    for line in ["rg --stats foo src", "rg --json -C1 foo src latin.txt", "rg --json nothing src"] {
        assert_eq!(
            without_times(dir.ours(line)),
            without_times(real_in_order(&dir, line)),
            "{line}"
        );
    }
}

#[test]
fn an_option_that_is_not_supported_is_refused() {
    for option in ["-z", "--pre=cat", "--one-file-system", "--colors=path:none"] {
        let ran = files().ours(&format!("rg {option} foo"));
        assert_eq!((ran.code, ran.stdout.len()), (2, 0), "{option}");
        assert!(ran.stderr.to_string().contains("not supported"), "{option}");
    }
}
