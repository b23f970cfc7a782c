//! Where the commands are stricter than the real ones: damaged and hostile archives, and refusals.

use std::{fs, path::Path};

use tempfile::TempDir;
use toolcell_compare::{Outcome, native_group};

/// A directory in which command lines run with our commands.
struct Dir(TempDir);

impl Dir {
    /// It starts with what `script` makes.
    fn new(script: &str) -> Self {
        let dir = Self(tempfile::tempdir().unwrap());
        dir.print(&format!("set -e\n{script}"));
        dir
    }

    fn run(&self, script: &str) -> Outcome {
        let program = Path::new(env!("CARGO_BIN_EXE_toolcell-archive"));
        native_group(Path::new(env!("CARGO_MANIFEST_DIR")), program)(script, self.0.path())
    }

    fn print(&self, script: &str) -> String {
        let outcome = self.run(script);
        assert_eq!(outcome.code, 0, "{script}: {outcome}");
        outcome.stdout.to_string()
    }

    fn python(&self, program: &str) {
        fs::write(self.0.path().join("make.py"), program).unwrap();
        self.print("python3 make.py");
    }

    /// The name, kind, mode, time and content of everything beneath `top`.
    fn tree(&self, top: &str) -> String {
        self.print(&format!(
            "find {top} -mindepth 1 -printf '%p %M %T@\\n' -type f -exec cksum {{}} + | sort"
        ))
    }
}

/// `out` has symlinks that lead outside it, and one that does not.
const WITH_SYMLINKS: &str = "mkdir -p outside/dir out/inside; echo kept > outside/kept
    ln -s ../outside out/old; ln -s ../outside/kept out/file; ln -s inside out/alias";

#[test]
fn unzip_extracts_nothing_outside_the_target() {
    let dir = Dir::new(WITH_SYMLINKS);
    dir.python(
        "import os, zipfile
with zipfile.ZipFile('made.zip', 'w') as z:
    for name, target in [('new', '../outside'), ('two', '../outside'), ('two/link', 'x')]:
        link = zipfile.ZipInfo(name)
        link.external_attr = 0o120777 << 16
        z.writestr(link, target)
    for name in ['../outside/up', 'a/../../outside/deep', os.path.abspath('outside/absolute'),
                 'new/through', 'old/through', 'old/dir/', 'file', 'alias/g']:
        z.writestr(name, '')",
    );
    let before = dir.tree("outside");
    assert_eq!(dir.run("unzip -o made.zip -d out").code, 2);
    assert_eq!(dir.tree("outside"), before);
    assert_eq!(dir.print("cat out/outside/up out/a/outside/deep out/file out/inside/g"), "");
}

#[test]
fn tar_extracts_nothing_outside_the_target() {
    let dir = Dir::new(WITH_SYMLINKS);
    dir.python(
        "import os, tarfile
from tarfile import DIRTYPE, LNKTYPE, SYMTYPE
with tarfile.open('made.tar', 'w') as t:
    def add(name, kind=tarfile.REGTYPE, link=''):
        member = tarfile.TarInfo(name)
        member.type, member.linkname, member.mode = kind, link, 0o700
        t.addfile(member)
    add('.', SYMTYPE, 'outside')
    add('new', SYMTYPE, '../outside')
    for name in ['../outside/up', 'a/../../outside/deep', os.path.abspath('outside/absolute'),
                 'new/through', 'old/through', 'file', 'alias/g']:
        add(name)
    add('stolen', LNKTYPE, 'old/kept')
    add('taken', LNKTYPE, '../outside/kept')
    add('alias/dir', DIRTYPE)
    add('alias', SYMTYPE, '../outside')
    add('alias/late')
    add('swapped', DIRTYPE)
    add('swapped', SYMTYPE, '../outside/dir')",
    );
    let before = dir.tree("outside");
    assert_eq!(dir.run("tar xf made.tar -C out").code, 2);
    assert_eq!(dir.tree("outside"), before);
    assert_eq!(dir.print("find out -type f -size +0; cat out/file out/inside/g"), "");
}

#[test]
fn a_damaged_zip_entry_is_reported_and_replaces_nothing() {
    let dir = Dir::new(
        "echo 'echo hi' > run.sh; command -p zip -q0 a.zip run.sh
        sed -i 's/echo hi/echo no/' a.zip; head -c 60 a.zip > cut.zip",
    );
    let before = dir.tree(".");
    for (line, code) in [
        ("unzip -t a", 2),
        ("unzip -o a", 2),
        ("zip -T a", 8),
        ("unzip cut", 9),
        ("zip cut run.sh", 3),
    ] {
        let outcome = dir.run(line);
        assert_eq!((outcome.code, outcome.stderr.is_empty()), (code, false), "{line}");
    }
    assert_eq!(dir.tree("."), before);
}

#[test]
fn what_is_not_supported_is_refused() {
    let dir = Dir::new(
        "echo text > f; command -p zip -qP secret locked.zip f
        truncate -s 1M holes; command -p tar --format=pax -Scf sparse.tar holes; rm holes",
    );
    dir.python(
        "import zipfile
with zipfile.ZipFile('made.zip', 'w') as z:
    z.writestr('g', 'text', zipfile.ZIP_LZMA)",
    );
    let before = dir.tree(".");
    for (line, code) in [
        ("unzip -o locked", 81),
        ("unzip made", 81),
        ("unzip -a made", 10),
        ("zip -e a f", 16),
        ("zip -s 1m a f", 16),
        ("tar xf sparse.tar", 2),
        ("tar -cf a.tar --transform s/f/g/ f", 2),
        ("tar -cf a.tar --format=pax f", 2),
        ("xz -l f", 1),
    ] {
        let outcome = dir.run(line);
        assert_eq!(outcome.code, code, "{line}: {outcome}");
        assert!(outcome.stderr.to_string().contains("supported"), "{line}: {outcome}");
    }
    assert_eq!(dir.tree("."), before);
}

#[test]
fn zip_leaves_out_a_symlink_loop_and_says_so() {
    let outcome = Dir::new("mkdir -p src/deep; ln -s .. src/deep/up").run("zip -qr a src");
    assert_eq!(outcome.code, 18);
    assert!(outcome.stderr.to_string().contains("src/deep/up"), "{outcome}");
}

#[test]
fn unzip_takes_a_name_with_brackets_as_it_is() {
    let dir = Dir::new("echo '<Types/>' > '[Content_Types].xml'; zip -q a.docx ./*.xml");
    assert_eq!(dir.print("unzip -p a.docx '[Content_Types].xml'"), "<Types/>\n");
}
