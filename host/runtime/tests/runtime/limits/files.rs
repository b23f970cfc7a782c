//! Paths, the tools that read and search, and diffs.

use super::*;

#[test]
fn a_path_passes_through_40_symlinks() {
    let cell = limited("");
    cell.all(json!([["write", "/tmp/0", "reached"]]));
    cell.all(
        (0..41).map(|to| json!(["symlink", to.to_string(), format!("/tmp/{}", to + 1)])).collect(),
    );
    assert_eq!(cell.step(json!(["read", "/tmp/40"])), "reached");
    cell.refused(json!(["read", "/tmp/41"]), "SymlinkLoop");
}

#[test]
fn a_page_of_a_walk_holds_4096_entries() {
    let cell = (0..4097).fold(World::new(), |world, name| world.file(&name.to_string(), ""));
    let cell = cell.mount(ReadOnly);
    let page = |limit: u32| cell.step(json!(["walk_page", ".", limit]));
    assert_eq!([4095, 4096, 4097].map(page), [4095, 4096, 4096]);
}

#[test]
fn read_file_shows_an_image_of_20_mib() {
    let cell = World::new().file("a.png", b"\x89PNG\r\n\x1a\n").mount(ReadOnly);
    let of_size = |size: u64| {
        let file = std::fs::File::options().write(true).open(cell.dir.join("a.png"));
        file.and_then(|file| file.set_len(size)).unwrap();
        cell.send(Call::new("read_file", json!({ "path": "a.png" })))
    };
    let shown = of_size(20 << 20).unwrap().content;
    assert!(
        matches!(&shown[..], [toolcell::Content::File { bytes, .. }] if bytes.len() == 20 << 20)
    );
    assert_has!(of_size((20 << 20) + 1).unwrap_err(), "at most 20971520");
}

#[test]
fn a_nul_makes_a_file_binary_only_in_its_first_8_kib() {
    let nul_at = |offset: usize| "x".repeat(offset) + "\0";
    let cell = World::new().file("inside", nul_at(8191)).file("past", nul_at(8192)).mount(Held);
    assert_has!(cell.err("read_file", json!({ "path": "inside" })), "binary");
    assert!(cell.read("past") == nul_at(8192));
}

#[test]
fn glob_and_grep_give_200_and_say_so_if_there_are_more() {
    let cell = (0..200).fold(World::new(), |world, name| world.file(&name.to_string(), "x\n"));
    let cell = cell.mount(Held);
    let found = || {
        [("glob", "*"), ("grep", "x")].map(|(tool, pattern)| {
            let output = cell.output(tool, json!({ "pattern": pattern }));
            let notes: String = output.notes().collect();
            (output.text().lines().count(), notes.contains("Only the first 200"))
        })
    };
    assert_eq!(found(), [(200, false); 2]);
    cell.write("200", "x\n");
    assert_eq!(found(), [(200, true); 2]);
}

#[test]
fn tree_shows_three_levels() {
    let cell = World::new().file("one/two/three/four", "").mount(Held);
    assert!(cell.ok("tree", json!({})).ends_with("three/ … (1 entry)\n"));
}

#[test]
fn a_diff_treats_text_over_16_mib_as_binary() {
    let cell = limited("");
    // Zeros this far in don't make it binary.
    cell.all(json!([["write", "f", "x".repeat(8192)]]));
    let lines = |size: u64| {
        cell.all(json!([["truncate", "f", size]]));
        let mut diff = Cell::wait(cell.sandbox.diff()).unwrap();
        Cell::wait(diff.next()).unwrap().unwrap().lines
    };
    assert_eq!([16 << 20, (16 << 20) + 1].map(lines), [Some((1, 0)), None]);
}
