//! `sed` against GNU sed.

use std::io::{self, BufReader, Write};

use toolcell_commands::{Process, System};

use crate::support::{Dir, assert_none_differ, cases, difference};

const PYTHON: &str = r#"import os
import sys


class Parser(Base):
    """Reads a/b.txt."""

    def parse(self, text, strict=False):
        if text is None:  
            raise ValueError("no text: %s\n" % self.name)
        items = [x.strip() for x in text.split(',')]
        return items[0] * 2 + len(items)

    def close(self):
        pass  # TODO: café
"#;

fn files() -> Dir {
    let dir = Dir::new();
    dir.write("app.py", PYTHON);
    dir.write("n", "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n");
    dir.write("w", "foo bar baz\nFoo foo FOO\n\nabab aab\n\ta|b+c? {x} [y] (z) ^$ \\ & /\n");
    dir.write(
        "conf",
        "[main]\nname = demo\nport=8080\n\n[extra]\n# off\nurl=http://a.b/c?d=1&e=2\n",
    );
    dir.write("crlf", "one\r\ntwo\r\n\r\nthree\r\n");
    dir.write("bom", "\u{FEFF}one\ntwo\n");
    dir.write("nonl", "start\nend");
    dir.write("empty", "");
    dir.write("latin", b"caf\xe9 x\nplain\n\xff\xfe\x00z\n");
    dir.write("utf", "héllo wörld ÉÀ ß\n日本語 text\n");
    dir.write("nul", "a\nb\0c\0d");
    dir.write("script", "#n\n# a comment\n/2/,/4/{\n  s/$/!/\n  p\n}\n$a\\\n  last\\\nlines\n");
    dir.write("sub/f", "x\n");
    dir.system().symlink("n", "link").unwrap();
    dir.system().set_mode("app.py", 0o750).unwrap();
    dir
}

fn compare(table: &str) {
    let differences = cases(table).filter_map(|line| {
        let (ours, real) = (files(), files());
        let found = difference((&ours, ours.ours(line)), (&real, real.real(line)))?;
        Some(format!("$ {line}\n{found}"))
    });
    assert_none_differ(&differences.collect::<Vec<_>>());
}

#[test]
fn in_place_edits_give_what_gnu_sed_gives() {
    compare(include_str!("sed_edits.sh"));
}

#[test]
fn commands_addresses_options_and_errors_are_those_of_gnu_sed() {
    compare(include_str!("sed_language.sh"));
}

/// GNU sed 4.9 puts the replacement between the bytes of a character.
#[test]
fn an_empty_match_never_splits_a_character() {
    let dir = Dir::new();
    dir.write("f", "é日\n");
    assert_eq!(dir.ours("sed s/x*/-/g f").stdout, "-é-日-\n");
}

/// In the locale C.UTF-8, glibc refuses these.
#[test]
fn a_range_goes_by_code_points() {
    assert_eq!(files().ours("sed s/[à-ü一-龥]/_/g utf").stdout, "h_llo w_rld ÉÀ ß\n___ text\n");
}

#[test]
fn what_is_not_supported_is_refused() {
    for line in ["sed --posix p n", "sed --debug p n"] {
        let ran = files().ours(line);
        assert_eq!((ran.code, ran.stdout.len()), (1, 0), "{line}");
        assert!(ran.stderr.to_string().contains("not supported"), "{line}");
    }
}

#[test]
fn a_failure_leaves_the_file_and_no_other() {
    let dir = files();
    let before = dir.tree(".");
    assert_eq!(dir.ours("sed -i 3s//x/ n").code, 1);
    assert_eq!(dir.ours("sed -i '3r sub' n").code, 4);
    assert_eq!(dir.tree("."), before);
}

#[test]
fn endless_input_is_streamed_until_the_reader_goes() {
    struct Head(usize);
    impl Write for Head {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::BrokenPipe)?;
            Ok(bytes.len())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let code = toolcell_commands::sed(Process {
        arguments: vec!["$!s/^/x/".into()],
        stdin: &mut BufReader::new(io::repeat(b'\n')),
        stdin_is_redirected: true,
        stdout: &mut Head(10_000),
        stderr: &mut io::sink(),
        system: &Dir::new().system(),
    });
    assert_eq!(code, 141);
}
