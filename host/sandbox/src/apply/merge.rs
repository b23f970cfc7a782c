//! Joining the sandbox's and the user's changes to one file.

use std::ops::Range;

use crate::{
    Fs, Result,
    diff::{Lines, read_text},
    time::now_ns,
    tree::{Body, Content, Entry, same_body},
};

/// None if the changes overlap.
pub(super) async fn merge(
    fs: &mut Fs,
    base: &Entry,
    ours: &Entry,
    theirs: &Entry,
) -> Result<Option<Entry>> {
    let objects = &mut fs.objects;
    let [Some(old), Some(own), Some(other)] = [base, ours, theirs].map(Entry::content) else {
        return Ok(None);
    };
    let content =
        if same_body(objects, base, theirs).await? || same_body(objects, ours, theirs).await? {
            own.clone()
        } else if same_body(objects, base, ours).await? {
            other.clone()
        } else if let Some(old) = read_text(objects, old).await?
            && let Some(own) = read_text(objects, own).await?
            && let Some(other) = read_text(objects, other).await?
            && let Some(merged) = merge_text(&old, &own, &other)
        {
            Content::new(objects, merged.into()).await?
        } else {
            return Ok(None);
        };
    // Each bit of the mode is as whoever changed it left it.
    let mode = base.mode ^ ((base.mode ^ ours.mode) | (base.mode ^ theirs.mode));
    Ok(Some(Entry { mode, mtime: now_ns(), body: Body::File(content) }))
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
    let (old, mut merged, mut copied) = (&sides[0].old, Vec::<&[u8]>::new(), 0);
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
