//! Joining the sandbox's and the user's changes to one file.

mod hunks;
mod lines;

use std::ops::Range;

pub(crate) use self::{
    hunks::{excerpt, format_hunks},
    lines::{Lines, is_text, read_text},
};
use crate::{
    Result,
    tree::{Body, Content, Entry, Objects, same, same_body},
    util::now_ns,
};

/// Merges two changes to `base`, each of which may be a removal. The outer `None` means that the
/// changes overlap, and the inner one that nothing is left at the path.
pub(crate) async fn merge(
    objects: &mut Objects,
    base: Option<&Entry>,
    ours: Option<&Entry>,
    theirs: Option<&Entry>,
) -> Result<Option<Option<Entry>>> {
    if same(objects, base, theirs).await? || same(objects, ours, theirs).await? {
        return Ok(Some(ours.cloned()));
    }
    if same(objects, base, ours).await? {
        return Ok(Some(theirs.cloned()));
    }
    match (base, ours, theirs) {
        (Some(base), Some(ours), Some(theirs))
            if [base, ours, theirs].into_iter().all(Entry::is_file) =>
        {
            Ok(merge_files(objects, base, ours, theirs).await?.map(Some))
        }
        (_, Some(ours), Some(theirs)) if ours.is_dir() && theirs.is_dir() => {
            Ok(Some(Some(ours.clone())))
        }
        _ => Ok(None),
    }
}

async fn merge_files(
    objects: &mut Objects,
    base: &Entry,
    ours: &Entry,
    theirs: &Entry,
) -> Result<Option<Entry>> {
    let body =
        if same_body(objects, base, theirs).await? || same_body(objects, ours, theirs).await? {
            ours.body.clone()
        } else if same_body(objects, base, ours).await? {
            theirs.body.clone()
        } else if let Some(old) = base.mergeable(objects).await?
            && let Some(own) = ours.mergeable(objects).await?
            && let Some(other) = theirs.mergeable(objects).await?
            && let Some(merged) = merge_bytes(&old, &own, &other)
        {
            Body::File(Content::new(objects, merged.into()).await?)
        } else {
            return Ok(None);
        };
    // Each bit of the mode that either side has changed is changed.
    let mode = base.mode ^ ((base.mode ^ ours.mode) | (base.mode ^ theirs.mode));
    Ok(Some(Entry { mode, mtime: now_ns(), body }))
}

/// Returns `None` if the changes overlap, or if one of the three versions is not text.
pub(crate) fn merge_bytes(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    if [base, ours, theirs].into_iter().all(is_text) {
        merge_text(base, ours, theirs)
    } else {
        None
    }
}

/// As in git, changes overlap unless an unchanged line lies between them, or they are the same.
fn merge_text(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let sides = [ours, theirs].map(|side| Lines::compare(base, side));
    let mut edits: Vec<(Range<usize>, &[&[u8]])> = Vec::new();
    for Lines { new, hunks, .. } in &sides {
        edits.extend(hunks.iter().map(|(from, to)| (from.clone(), &new[to.clone()])));
    }
    edits.sort_by_key(|(lines, _)| (lines.start, lines.end));
    edits.dedup();
    if edits.array_windows().any(|[(one, _), (next, _)]| next.start <= one.end) {
        return None;
    }
    let old = &sides[0].old;
    let mut merged = Vec::<&[u8]>::new();
    let mut copied = 0;
    for (lines, replacement) in edits {
        merged.extend(old[copied..lines.start].iter().chain(replacement));
        copied = lines.end;
    }
    merged.extend(&old[copied..]);
    Some(merged.concat())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;

    use super::*;

    /// Keeps, drops, replaces or adds to each line. No line occurs twice, so there is one diff.
    fn edited(edits: &[u8], side: &str) -> String {
        let line = |(number, edit): (usize, &u8)| match edit {
            0 => String::new(),
            1 => format!("{side} {number}\n"),
            2 => format!("both {number}\n"),
            3 => format!("line {number}\n{side} after {number}\n"),
            _ => format!("line {number}\n"),
        };
        edits.iter().enumerate().map(line).collect()
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn merging_agrees_with_git(ours: [u8; 12], theirs: [u8; 12]) {
            let texts = [("ours", ours.map(|edit| edit % 24)), ("base", [9; 12]), ("theirs", theirs.map(|edit| edit % 24))];
            let dir = tempfile::tempdir().unwrap();
            let [ours, base, theirs] = texts.map(|(side, edits)| {
                let text = edited(&edits, side);
                std::fs::write(dir.path().join(side), &text).unwrap();
                text.into_bytes()
            });
            let git = Command::new("git").current_dir(&dir).args(["merge-file", "-p", "ours", "base", "theirs"]).output().unwrap();
            prop_assert_eq!(merge_text(&base, &ours, &theirs), git.status.success().then_some(git.stdout));
        }
    }
}
