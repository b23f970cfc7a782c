//! Diffs are patches that `git apply` takes.

use std::collections::BTreeMap;

use proptest::prelude::*;

use crate::{
    fs_model::{operation, populated},
    support::*,
};

/// What git can tell of a tree: no directories, and of a mode only whether it executes.
fn for_git(tree: BTreeMap<String, String>) -> BTreeMap<String, String> {
    let files = tree.into_iter().filter(|(_, what)| what != "dir");
    files.map(|(path, what)| (path, what.replace("file 700", "file 755"))).collect()
}

#[test]
fn every_kind_of_change_goes_through_git_apply() {
    let lines = |marked: &[usize]| -> String {
        (0..40)
            .map(|line| format!("{}{line}\n", if marked.contains(&line) { "*" } else { "" }))
            .collect()
    };
    let noise = |seed: u32, len: u32| Vec::from_iter((0..len).map(|at| ((at * seed) >> 3) as u8));
    type Bytes = Vec<u8>;
    let files: [(_, Option<Bytes>, Bytes); _] = [
        ("hunks", Some(lines(&[]).into()), lines(&[0, 7, 15, 39]).into()),
        ("gains an ending", Some("a\nb".into()), "a\nb\n".into()),
        ("loses its ending", Some("a\nb\n".into()), "a\nc".into()),
        ("has no ending", Some("a\nb".into()), "A\nb".into()),
        ("crlf", Some("a\r\nb\r\n".into()), "a\r\nc\r\n\rd".into()),
        ("latin", Some(b"M\xfcnchen\n".into()), b"K\xf6ln\n".into()),
        ("emptied", Some("a\n".into()), Vec::new()),
        ("filled", Some(Vec::new()), "-- a\n++ b\n".into()),
        ("new and empty", None, Vec::new()),
        ("binary", Some(noise(7, 300_000)), noise(11, 1001)),
        ("turns binary", Some("text\n".into()), "\0".into()),
        ("new/binary", None, noise(13, 53)),
        ("huge", None, "text\n".repeat(3_400_000).into()),
        ("a \"b\"\\\n\tc\u{1b}", None, "odd\n".into()),
        ("ünï ", Some("a\n".into()), "b\n".into()),
        ("--- a", None, "a\n".into()),
    ];
    let world = || {
        let world =
            World::new().file("gone", "g\n").file("gone binary", "\0").file("gone empty", "");
        let world = world
            .file("script", "s")
            .file("becomes link", "f")
            .file("becomes file/f", "f")
            .link("link", "a");
        files
            .iter()
            .flat_map(|(path, old, _)| Some((path, old.as_ref()?)))
            .fold(world, |world, (path, old)| world.file(path, old))
    };
    let (copy, cell) = (world(), world().mount(Held));
    for (path, _, new) in &files {
        Cell::wait(cell.sandbox.write(path, new.clone())).unwrap();
    }
    cell.all(json!([
        ["rm", "gone"],
        ["rm", "gone binary"],
        ["rm", "gone empty"],
        ["chmod", "script", 0o755],
        ["rm", "link"],
        ["symlink", "b", "link"],
        ["rm", "becomes link"],
        ["symlink", "b", "becomes link"],
        ["rm", "becomes file", true],
        ["write", "becomes file", "f"],
        ["write", "caf\u{EFE9}", "c"],
        ["write", "/tmp/t", ""],
    ]));
    let (before, patch) = (copy.on_disk(), cell.diff());
    assert_has!(
        String::from_utf8_lossy(&patch),
        "@@ -1,11 +1,11 @@\n-0\n+*0\n 1\n",
        "@@ -13,7 +13,7 @@\n 12\n"
    );
    copy.git_apply(&patch);
    cell.apply(Apply::new()).unwrap();
    assert!(copy.on_disk() == cell.on_disk());
    assert_eq!(cell.diff(), b"");

    let applied = cell.snapshot();
    copy.git_apply(&Cell::patch(cell.sandbox.diff_between(applied, Some(0))));
    assert!(copy.on_disk() == before);
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_two_revisions_differ_by_their_patch(
        calls in prop::collection::vec((prop::collection::vec(operation(), 1..12), any::<bool>()), 1..6),
        jumps: [prop::sample::Index; 3],
    ) {
        let (copy, cell) = (populated(), populated().mount(Held));
        let mut revisions = vec![(0, view(&cell))];
        for (operations, apply) in calls {
            cell.run(operations.into());
            if apply {
                cell.apply(Apply::new()).unwrap();
            }
            revisions.push((cell.snapshot(), view(&cell)));
        }
        let mut at = 0;
        for (id, tree) in jumps.iter().map(|jump| jump.get(&revisions)) {
            copy.git_apply(&Cell::patch(cell.sandbox.diff_between(at, Some(*id))));
            prop_assert_eq!(for_git(copy.on_disk()), for_git(tree.clone()));
            at = *id;
        }
    }
}
