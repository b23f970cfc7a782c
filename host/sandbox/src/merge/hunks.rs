//! The hunks of a unified diff.
//!
//! The diff library's own printer writes `str`, while a patch must keep bytes that are not UTF-8.

use super::lines::Lines;

/// The unchanged lines shown around a change.
const CONTEXT: usize = 3;

/// The start of the hunks between two texts, for a message.
pub(crate) fn excerpt(old: &[u8], new: &[u8]) -> String {
    const LENGTH: usize = 2000;
    let (text, ..) = format_hunks(&Lines::compare(old, new));
    let more = if text.len() > LENGTH { "…" } else { "" };
    format!("{}{more}", String::from_utf8_lossy(&text[..text.len().min(LENGTH)]).trim_end())
}

/// The hunks as text, and the lines that they add and remove.
pub(crate) fn format_hunks(Lines { old, new, hunks }: &Lines<'_>) -> (Vec<u8>, u64, u64) {
    let mut text = Vec::new();
    let mut added = 0;
    let mut removed = 0;
    let write = |text: &mut Vec<u8>, mark: u8, lines: &[&[u8]]| {
        for line in lines {
            text.push(mark);
            text.extend_from_slice(line);
            if !line.ends_with(b"\n") {
                text.extend(b"\n\\ No newline at end of file\n");
            }
        }
        lines.len() as u64
    };
    for group in hunks.chunk_by(|(one, _), (next, _)| next.start - one.end <= 2 * CONTEXT) {
        let first = &group[0];
        let last = &group[group.len() - 1];
        let before = first.0.start.min(CONTEXT);
        let after = (old.len() - last.0.end).min(CONTEXT);
        let span = |start: usize, end: usize| match end + after - (start - before) {
            0 => format!("{start},0"),
            1 => format!("{}", start - before + 1),
            count => format!("{},{count}", start - before + 1),
        };
        let from = span(first.0.start, last.0.end);
        let to = span(first.1.start, last.1.end);
        text.extend(format!("@@ -{from} +{to} @@\n").bytes());
        let mut shown = first.0.start - before;
        for (gone, come) in group {
            write(&mut text, b' ', &old[shown..gone.start]);
            removed += write(&mut text, b'-', &old[gone.clone()]);
            added += write(&mut text, b'+', &new[come.clone()]);
            shown = gone.end;
        }
        write(&mut text, b' ', &old[shown..shown + after]);
    }
    (text, added, removed)
}
