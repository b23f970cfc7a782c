//! Export and import.

use std::{fs, io::Cursor};

use toolcell::{Error, Sandbox};

use crate::support::*;

fn import(cell: &Cell, archive: impl Into<Vec<u8>>) -> Result<Sandbox, Error> {
    Cell::wait(cell.host.sandbox().import(Cursor::new(archive.into())))
}

fn export(cell: &Cell) -> Vec<u8> {
    Cell::wait(cell.sandbox.export(Vec::new())).unwrap()
}

/// A tar of members given as type, name and content or target, however wrong they are.
fn tar_of(members: &[(u8, &str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(kind, name, text) in members {
        let (mut header, is_link) = (tar::Header::new_gnu(), b"12".contains(&kind));
        let (content, target) = if is_link { ("", text) } else { (text, "") };
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(tar::EntryType::new(kind));
        header.set_mode(0o644);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

fn varied() -> World {
    let world = World::new()
        .file("d/f", "text")
        .file(&["long name ü"; 20].join("/"), "deep")
        .file("empty", "");
    world.chmod("d/f", 0o755);
    world.file("large", "0123456789".repeat(300_000)).link("link", ["x"; 80].join("/"))
}

#[test]
fn an_export_restores_elsewhere_without_its_directory() {
    let world = varied().file(".env", "KEY=1").file("gone", "").file(".git/HEAD", "ref");
    let (dir, host) = (world.dir.canonicalize().unwrap(), world.granted());
    let cell = world
        .link("absolute", dir.join("d/f"))
        .cell(host, |new| new.mount(&dir, Held).env("MODE", "test"));
    cell.all(json!([
        ["rm", "gone"],
        ["write", "caf\u{EFE9}", "held"],
        ["set_times", "caf\u{EFE9}", -1_500_000_001],
        ["mkdir", "hollow"],
        ["write", "/tmp/t", "t"],
    ]));
    let look = |cell: &Cell| {
        let mut tree = view(cell);
        tree.remove("absolute").unwrap();
        (
            tree,
            cell.run(json!([
                ["stat", "d/f"],
                ["stat", "caf\u{EFE9}"],
                ["read", "/tmp/t"],
                ["read", "absolute"],
                ["env"]
            ])),
        )
    };
    let (expected, archive) = (look(&cell), export(&cell));
    drop(cell);

    let elsewhere = World::new().mount(Held);
    let restored = elsewhere.with(import(&elsewhere, archive.clone()).unwrap());
    assert!(look(&restored) == expected);
    assert_eq!((restored.sandbox.mount(), restored.sandbox.project()), (None, "default"));

    Ran::of(elsewhere.program("tar").arg("-x"), &archive).ok();
    assert_eq!(elsewhere.text(&format!("workspace/{}", ["long name ü"; 20].join("/"))), "deep");
    assert!(!elsewhere.dir.join("workspace/.env").exists());
}

#[test]
fn a_directory_and_the_tars_of_other_programs_import() {
    let cell = varied().mount(Held);
    fs::hard_link(cell.dir.join("d/f"), cell.dir.join("hard")).unwrap();
    fs::File::create(cell.dir.join("sparse")).unwrap().set_len(1 << 16).unwrap();
    let expected = cell.on_disk();
    cell.program("mkfifo").arg("pipe").status().unwrap();
    for (name, flags) in [("gnu", "-cSf"), ("pax", "-cf"), ("oldgnu", "-czf"), ("dir", "")] {
        let source = if name == "dir" { "." } else { "../packed" };
        if name != "dir" {
            Ran::of(
                cell.program("tar").args([&format!("--format={name}"), flags, source, "."]),
                b"",
            )
            .ok();
        }
        let imported = cell.cli(&["sandbox", "import", name, source]);
        assert_has!(imported.stderr, r#""pipe" is left out"#);
        assert!(
            view(&cell.with(Cell::wait(cell.host.sandbox().name(name).get()).unwrap())) == expected,
            "{name}"
        );
    }
    assert_has!(cell.cli(&["sandbox", "import", "dir", "."]).fails(1), "already exists");
    Ran::of(cell.program("tar").args(["--format=pax", "-cSf", "../packed", "sparse"]), b"").ok();
    assert_has!(cell.cli(&["sandbox", "import", "new", "../packed"]).fails(1), "sparse file");
}

#[test]
fn an_export_into_the_mounted_directory_leaves_itself_out() {
    let cell = World::new().file("f", "x".repeat(100_000)).mount(Held);
    for (name, command) in
        [("named", r#""$0" sandbox export z.tar"#), ("piped", r#""$0" sandbox export > z.tar"#)]
    {
        Ran::of(cell.program("sh").args(["-c", command, World::BINARY]), b"").ok();
        Ran::of(&mut cell.command(&["sandbox", "import", name]), &cell.bytes("z.tar")).ok();
        assert_eq!(
            cell.cli(&["call", "glob", r#"{"pattern":"**"}"#, "--sandbox", name]).ok(),
            "f\n"
        );
    }
}

#[test]
fn damage_to_any_byte_or_a_cut_anywhere_is_found_or_harmless() {
    let cell = World::new().file("d/named", "the content").link("l", "d").mount(Held);
    let archive = export(&cell);
    let look = |sandbox| {
        let cell = cell.with(sandbox);
        (view(&cell), cell.run(json!([["stat", "d/named"], ["stat", "d"], ["env"]])))
    };
    let (expected, mut refused) = (look(cell.sandbox.clone()), 0);
    let flipped = |at: usize| [&archive[..at], &[archive[at] ^ 1], &archive[at + 1..]].concat();
    let flips = (0..archive.len()).filter(|&at| archive[at] != 0).map(flipped);
    for damaged in flips.chain((0..archive.len()).step_by(256).map(|len| archive[..len].to_vec())) {
        match import(&cell, damaged) {
            Ok(sandbox) => assert_eq!(look(sandbox), expected),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1000, "{refused}");

    let at = archive.windows(11).position(|window| window == b"the content").unwrap();
    let error = import(&cell, flipped(at)).unwrap_err();
    assert_has!(error, "archive is damaged", "`workspace/d/named` does not match its checksum");
}

#[test]
fn a_tar_that_leads_out_or_is_too_much_makes_nothing() {
    let cell =
        World::new().configured("limits = { sandbox_size = 100, sandbox_entries = 3 }", Held);
    let (full, half) = ("x".repeat(100), "x".repeat(51));
    let mut claims_much = tar_of(&[(b'0', "f", "")]);
    let mut header = tar::Header::from_byte_slice(&claims_much[..512]).clone();
    header.set_size(1 << 50);
    header.set_cksum();
    claims_much[..512].copy_from_slice(header.as_bytes());
    for (archive, named) in [
        (tar_of(&[(b'0', "ok", ""), (b'0', "../secret", "")]), "`../secret`"),
        (tar_of(&[(b'5', "a/../../tmp", "")]), "outside"),
        (tar_of(&[(b'0', "/tmp/f", "")]), "outside"),
        (tar_of(&[(b'1', "hard", "../secret")]), "outside"),
        (tar_of(&[(b'2', "l", "/tmp"), (b'0', "l/f", "")]), "`l` is not a directory"),
        (tar_of(&[(b'0', "d/f", ""), (b'2', "d", "/tmp")]), "`d` is a directory"),
        (tar_of(&[(b'0', "f", &half), (b'0', "g", &half)]), "limits.sandbox_size"),
        (tar_of(&[(b'0', "f", &half), (b'1', "g", "f")]), "limits.sandbox_size"),
        (claims_much, "limits.sandbox_size"),
        (tar_of(&[(b'0', "a/b/c/d", "")]), "limits.sandbox_entries"),
        (tar_of(&[(b'5', "d", ""); 9]), "limits.sandbox_entries"),
        (tar_of(&[(b'5', "d", ""), (b'L', "name", &"n".repeat(2 << 20))]), "belongs to no file"),
        (tar_of(&[(b'0', "f", &full)])[..600].to_vec(), "`f` is cut short"),
        (tar_of(&[(b'0', "toolcell-export.json", r#"{"format":2,"env":7}"#)]), "upgrade toolcell"),
        (b"PK\x03\x04".repeat(200), "not a tar"),
        (Vec::new(), "empty"),
    ] {
        assert_has!(import(&cell, archive).unwrap_err(), named);
    }
    assert_eq!(Cell::wait(cell.host.sandboxes()).unwrap().len(), 1);
    import(&cell, tar_of(&[(b'0', "a/b/c", &full)])).unwrap();
}
