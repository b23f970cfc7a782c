//! `zip` and `unzip` against Info-ZIP's, each reading what the other wrote.

use bstr::ByteSlice;
use toolcell_commands::System;

use crate::support::{Dir, Ran, assert_none_differ, difference};

/// An odd second, which the format's own time can't hold.
const TIME: i64 = 1_700_000_001_000_000_000;

fn files() -> Dir {
    let dir = Dir::new();
    let numbers: String = (0..30_000).map(|number| format!("{number}\n")).collect();
    dir.write("src/numbers.txt", numbers);
    dir.write("src/all.bin", (0..=255).collect::<Vec<u8>>());
    dir.write("src/empty", "");
    dir.write("src/run.sh", "echo hi\n");
    dir.write("src/.hidden", "dot\n");
    dir.write("src/deep/é 日.md", "unicode\n");
    dir.write("src/deep/x.pyc", "cache\n");
    dir.write("list", "src/run.sh\nsrc/deep\n");
    let system = dir.system();
    system.create_dir_all("src/nothing").unwrap();
    system.symlink("run.sh", "src/link").unwrap();
    system.set_mode("src/run.sh", 0o750).unwrap();
    system.set_mode("src/deep", 0o700).unwrap();
    for path in dir.tree("src").keys().map(String::as_str).chain([""]) {
        system.set_modified(&format!("src/{path}"), TIME).unwrap();
    }
    dir
}

/// When each file beneath `top` was modified.
fn times(dir: &Dir, top: &str) -> Vec<(String, i64)> {
    let files = dir.tree(top).into_keys().filter_map(|path| {
        let found = dir.system().symlink_metadata(&format!("{top}/{path}")).unwrap();
        (found.kind == toolcell_commands::FileKind::File).then_some((path, found.modified))
    });
    files.collect()
}

fn succeeds(ran: Ran) {
    assert_eq!(ran.code, 0, "{ran:?}");
}

/// Makes `made.zip` with Python's `zipfile`. `z` is the open archive.
fn python_archive(dir: &Dir, statements: &str) {
    let script = format!(
        "import zipfile\nz = zipfile.ZipFile('made.zip', 'w', zipfile.ZIP_DEFLATED)\n\
         def link(name, target):\n  i = zipfile.ZipInfo(name); i.external_attr = 0o120777 << 16; z.writestr(i, target)\n\
         {statements}\nz.close()"
    );
    dir.write("make.py", script);
    succeeds(dir.real("python3 make.py"));
}

#[test]
fn info_zip_finds_in_our_archives_what_it_finds_in_its_own() {
    let histories: &[&[&str]] = &[
        &["zip -r a.zip src"],
        &["zip -ry a src"],
        &["zip -qr9 a.zip ./src/"],
        &["zip -r -0 -X -D a.zip src"],
        &["zip -r a.zip ."],
        &["zip a.zip src src/run.sh src/run.sh"],
        &["zip -rj a.zip src"],
        &["zip -r a.zip src -x '*.pyc' '*/.*' -q"],
        &["zip -r a.zip src -x 'src/deep/*' -x ./src/empty"],
        &["zip -r a.zip src --exclude='*.txt'"],
        &["zip -r a.zip src -i '*.md' '*.sh'"],
        &["zip -@ a.zip < list"],
        &["zip a.zip src/run.sh missing"],
        &["zip -rT a.zip src", "zip -T a.zip"],
        &["zip -rmy a.zip src -x '*.pyc'"],
        &["zip a.zip src/run.sh src/empty", "touch", "zip a.zip src/run.sh src/all.bin"],
        &["zip -r a.zip src/deep", "zip -r a.zip ."],
        &["zip a.zip src/run.sh", "zip -u a.zip src/run.sh"],
        &["zip a.zip src/run.sh", "touch", "zip -u a.zip src/run.sh src/empty"],
        &["zip a.zip src/run.sh", "touch", "zip -f a.zip src/run.sh src/empty"],
        &["zip a.zip src/run.sh src/empty", "touch", "zip -u a.zip"],
        &[
            "zip -r a.zip src",
            "touch",
            "zip -FS a.zip src/run.sh src/empty",
            "zip -FS a.zip src/empty",
        ],
        &["zip -r a.zip src", "zip -d a.zip 'src/deep/*' src/empty", "zip -d a.zip missing"],
        &["zip a.zip list", "zip a.zip missing", "zip list src/empty", "zip src/run.sh list"],
        &["zip a.zip list", "zip missing/a.zip list", "zip -j a.zip list src/../src/run.sh"],
    ];
    for history in histories {
        let outcome = |zip: fn(&Dir, &str) -> Ran| {
            let dir = files();
            dir.system().set_modified("list", TIME).unwrap();
            let mut codes = Vec::new();
            for line in *history {
                if *line == "touch" {
                    dir.write("src/run.sh", "changed\n");
                    dir.system().set_modified("src/run.sh", TIME + 10_000_000_000).unwrap();
                } else {
                    codes.push(zip(&dir, line).code);
                }
            }
            succeeds(dir.real("unzip -q a.zip -d out"));
            succeeds(dir.real("python3 -m zipfile -t a.zip"));
            let mut names: Vec<_> =
                dir.real("unzip -Z1 a.zip").stdout.lines().map(Vec::from).collect();
            names.sort();
            let names = names.join(&b' ').as_bstr().to_string();
            (codes, names, times(&dir, "out"), dir.tree("out"), dir.tree("src"))
        };
        let (ours, real) = (outcome(Dir::ours), outcome(Dir::real));
        assert_eq!((&ours.0, &ours.1, &ours.2), (&real.0, &real.1, &real.2), "{history:?}");
        assert!(ours == real, "{history:?}");
    }
}

#[test]
fn zip_says_what_info_zip_says() {
    let (ours, real) = (files(), files());
    for line in [
        "zip a src/run.sh src/deep",
        "zip a src/run.sh src/empty",
        "zip -d a src/empty",
        "zip -sf a",
    ] {
        assert_eq!(ours.ours(line).stdout, real.real(line).stdout, "{line}");
    }
}

#[test]
fn unzip_does_with_info_zips_archives_what_info_zip_does() {
    let made = files();
    succeeds(made.real("zip -ry a.zip src"));
    succeeds(made.real("zip -r -fz -X big.zip src/deep src/numbers.txt"));
    made.write("streamed.zip", made.real("zip -q - src/numbers.txt src/run.sh").stdout);
    let lines = [
        "unzip -q a.zip -d out",
        "unzip a src/run.sh src/numbers.txt src/nothing/ -d out",
        "unzip -d out -qq a.zip '*.md' '*.sh'",
        "unzip -q a.zip -x '*.pyc' 'src/n*' -d out",
        "unzip -qj a.zip -d out",
        "unzip -qC a.zip '*.SH' -d out",
        "unzip -q big.zip -d out",
        "unzip -q streamed.zip -d out",
        "unzip -q a.zip",
        "unzip -qo a.zip",
        "unzip -qn a.zip",
        "unzip -qou a.zip",
        "unzip -qof a.zip src/run.sh src/empty",
        "unzip -l a.zip",
        "unzip -l a.zip '*.sh'",
        "unzip -ql a.zip",
        "unzip -qql a.zip",
        "unzip -v a.zip",
        "unzip -Z1 a.zip",
        "unzip -t a.zip -x '*.md'",
        "unzip -tq a.zip",
        "unzip -p a.zip src/all.bin",
        "unzip -p a.zip",
        "unzip -c a.zip src/run.sh",
        "unzip -p a.zip missing src/run.sh",
        "unzip a.zip missing",
        "unzip missing",
        "unzip list",
    ];
    let differences = lines.into_iter().filter_map(|line| {
        let prepare = || {
            let dir = files();
            for archive in ["a.zip", "big.zip", "streamed.zip"] {
                dir.write(archive, made.read(archive));
            }
            dir.write("src/run.sh", "newer\n");
            dir.system().remove("src/empty").unwrap();
            dir
        };
        let (ours, real) = (prepare(), prepare());
        let found = difference((&ours, ours.ours(line)), (&real, real.real(line)));
        if found.is_none() && line.contains("-d out") {
            assert_eq!(times(&ours, "out"), times(&real, "out"), "{line}");
        }
        Some(format!("$ {line}\n{}", found?))
    });
    assert_none_differ(&differences.collect::<Vec<_>>());
}

#[test]
fn a_tree_survives_our_zip_and_our_unzip() {
    let dir = files();
    dir.write("a.zip", dir.ours("zip -ry - src").stdout);
    succeeds(dir.ours("unzip '*.zip' -d new/out"));
    assert!(dir.tree("new/out/src") == dir.tree("src"));
    assert_eq!(times(&dir, "new/out/src"), times(&dir, "src"));
    assert_eq!(dir.system().metadata("new/out/src/deep").unwrap().modified, TIME);
}

#[test]
fn a_document_of_another_program_can_be_read_and_edited() {
    let dir = Dir::new();
    python_archive(
        &dir,
        "z.comment = b'kept'\nz.writestr('[Content_Types].xml', '<Types/>')\n\
         z.writestr('word/document.xml', '<w:t>old</w:t>' * 50)\n\
         i = zipfile.ZipInfo('word/media/a.png'); i.create_system = 0; z.writestr(i, bytes(range(256)))",
    );
    dir.system().rename("made.zip", "a.docx").unwrap();
    assert_eq!(dir.ours("unzip -p a.docx [Content_Types].xml").stdout, "<Types/>");
    succeeds(dir.ours("unzip a.docx word/document.xml"));
    succeeds(dir.ours("sed -i s/old/new/g word/document.xml"));
    succeeds(dir.ours("zip a.docx word/document.xml"));

    succeeds(dir.real("python3 -m zipfile -e a.docx out"));
    assert_eq!(dir.read("out/word/document.xml"), "<w:t>new</w:t>".repeat(50));
    assert_eq!(dir.read("out/word/media/a.png"), (0..=255).collect::<Vec<u8>>());
    let names = "[Content_Types].xml\nword/document.xml\nword/media/a.png\n";
    assert_eq!(dir.real("unzip -Z1 a.docx").stdout, names);
    assert_eq!(dir.ours("unzip -z a.docx").stdout, dir.real("unzip -z a.docx").stdout);
}

#[test]
fn nothing_is_extracted_outside_the_target() {
    let dir = Dir::new();
    dir.write("outside/kept", "kept");
    dir.write("out/inside/f", "");
    dir.system().symlink("../outside", "out/old").unwrap();
    dir.system().symlink("../outside/kept", "out/file").unwrap();
    dir.system().symlink("inside", "out/alias").unwrap();
    let absolute = dir.path().join("outside/absolute");
    python_archive(
        &dir,
        &format!(
            "link('new', '../outside'); link('two', '../outside'); link('two/link', 'x')\n\
             for name in ['../outside/up', 'a/../../outside/deep', {absolute:?}, 'new/through', \
             'old/through', 'old/dir/', 'file', 'alias/g']: z.writestr(name, '')"
        ),
    );
    let before = dir.tree("outside");
    assert_eq!(dir.ours("unzip -o made.zip -d out").code, 2);
    assert_eq!(dir.tree("outside"), before);
    for path in ["out/outside/up", "out/a/outside/deep", "out/file", "out/inside/g"] {
        assert_eq!(dir.read(path), "");
    }
}

#[test]
fn a_damaged_entry_is_reported_and_replaces_nothing() {
    let dir = files();
    succeeds(dir.real("zip -0 a.zip src/run.sh"));
    dir.write("a.zip", dir.read("a.zip").replace("echo hi", "echo no"));
    dir.write("cut.zip", &dir.read("a.zip")[..60]);
    let before = dir.tree(".");
    for (line, code) in [
        ("unzip -t a", 2),
        ("unzip -o a", 2),
        ("zip -T a", 8),
        ("unzip cut", 9),
        ("zip cut list", 3),
    ] {
        let ran = dir.ours(line);
        assert_eq!((ran.code, ran.stderr.is_empty()), (code, false), "{line}");
    }
    assert!(dir.tree(".") == before);
}

#[test]
fn what_is_not_supported_is_refused() {
    let dir = files();
    succeeds(dir.real("zip -P secret locked.zip src/run.sh"));
    python_archive(&dir, "z.writestr('f', 'text', zipfile.ZIP_LZMA)");
    let before = dir.tree(".");
    let lines = [
        ("unzip -o locked", 81),
        ("unzip made", 81),
        ("unzip -a made", 10),
        ("zip -e a list", 16),
        ("zip -s 1m a list", 16),
    ];
    for (line, code) in lines {
        let ran = dir.ours(line);
        assert_eq!(ran.code, code, "{line}: {ran:?}");
        assert!(ran.stderr.contains_str("supported"), "{line}: {ran:?}");
    }
    assert!(dir.tree(".") == before);
}

#[test]
fn zip_leaves_out_a_symlink_loop_and_says_so() {
    let dir = files();
    dir.system().symlink("..", "src/deep/up").unwrap();
    let ran = dir.ours("zip -qr a src");
    assert_eq!(ran.code, 18);
    assert!(ran.stderr.contains_str("src/deep/up"), "{ran:?}");
}
