//! Reads hunks.

use bstr::ByteSlice;
use toolcell_command::{Error, Result};

use super::{
    hunk::{Format, Hunk, Line, Side},
    reader::Reader,
};

/// Editors and mailers drop blank lines at the end of a text, so this many may be missing there.
const MOST_DROPPED_LINES: usize = 3;

/// Reads the next hunk of a file, if one follows.
pub(super) fn next_hunk(reader: &mut Reader<'_>, format: Format) -> Result<Option<Hunk>> {
    match format {
        Format::Unified => unified(reader),
        Format::Context => context(reader),
        Format::Normal => normal(reader),
    }
}

/// One or two numbers with a comma between them.
type Numbers = (i64, Option<i64>);

/// Reads `N` or `N,M`, and returns the text after it too.
fn numbers(text: &[u8]) -> Option<(Numbers, &[u8])> {
    fn number(text: &[u8]) -> Option<(i64, &[u8])> {
        let (digits, rest) =
            text.split_at(text.iter().take_while(|it| it.is_ascii_digit()).count());
        Some((digits.to_str().ok()?.parse::<u32>().ok()?.into(), rest))
    }
    let (first, rest) = number(text)?;
    match rest.strip_prefix(b",") {
        Some(rest) => number(rest).map(|(second, rest)| ((first, Some(second)), rest)),
        None => Some(((first, None), rest)),
    }
}

/// Reads `-1,2 +3,4 @@ HEADING`.
fn unified_ranges(text: &[u8]) -> Option<([Numbers; 2], &[u8])> {
    let (old, rest) = numbers(text)?;
    let (new, rest) = numbers(rest.strip_prefix(b" ").unwrap_or(rest).strip_prefix(b"+")?)?;
    let rest = rest.strip_prefix(b" ").unwrap_or(rest).strip_prefix(b"@")?;
    Some(([old, new], if rest.starts_with(b"@ ") { &rest[1..] } else { b"\n" }))
}

fn unified(reader: &mut Reader<'_>) -> Result<Option<Hunk>> {
    let Some(first) = reader.next_if(|line| line.strip_prefix(b"@@ -").map(Vec::from)) else {
        return Ok(None);
    };
    let (ranges, heading) = unified_ranges(&first).ok_or_else(|| reader.malformed())?;
    let [mut old_left, mut new_left] = ranges.map(|(_, count)| count.unwrap_or(1) as usize);
    let [mut old, mut new] = ranges
        .map(|(start, count)| Side { start: start + i64::from(count == Some(0)), lines: vec![] });
    while old_left > 0 || new_left > 0 {
        let mut text = match reader.next() {
            Some(line) => line,
            None if new_left <= MOST_DROPPED_LINES => b"\n".to_vec(),
            None => return Err(Error::new("**** unexpected end of file in patch")),
        };
        let mark = match text[0] {
            // The space in front of it has been lost.
            b'\t' | b'\n' => b' ',
            _ => text.remove(0),
        };
        let (is_old, is_new) = (matches!(mark, b' ' | b'-'), matches!(mark, b' ' | b'+'));
        if !is_old && !is_new || is_old && old_left == 0 || is_new && new_left == 0 {
            return Err(reader.malformed());
        }
        old_left -= usize::from(is_old);
        new_left -= usize::from(is_new);
        if is_old && old_left == 0 || is_new && new_left == 0 {
            reader.apply_no_newline(&mut text);
        }
        if is_old {
            old.lines.push(Line { mark, text: text.clone() });
        }
        if is_new {
            new.lines.push(Line { mark, text });
        }
    }
    if old.lines.iter().chain(&new.lines).all(Line::is_context) {
        return Err(reader.malformed());
    }
    Ok(Some(Hunk { old, new, heading: heading.to_vec() }))
}

fn context(reader: &mut Reader<'_>) -> Result<Option<Hunk>> {
    let heading = |line: &[u8]| {
        let rest = line.strip_prefix(b"********")?.trim_start_with(|c| c == '*');
        Some(if rest.starts_with(b" ") { rest } else { b"\n" }.to_vec())
    };
    let Some(heading) = reader.next_if(heading) else { return Ok(None) };
    let (mut old, old_range) = context_side(reader, b"*** ", b'-')?;
    let (mut new, new_range) = context_side(reader, b"--- ", b'+')?;

    // A side that has only context is left out.
    let context_of = |side: &Side| -> Vec<Line> {
        side.lines.iter().filter(|line| line.is_context()).cloned().collect()
    };
    if old.lines.is_empty() {
        old.lines = context_of(&new);
    } else if new.lines.is_empty() {
        new.lines = context_of(&old);
    }
    let mut is_sound = context_of(&old).len() == context_of(&new).len();
    for (side, (first, last)) in [(&mut old, old_range), (&mut new, new_range)] {
        let count = side.lines.len() as i64;
        is_sound &= last.map_or(count <= 1, |last| count == last - first + 1);
        side.start += i64::from(count == 0);
    }
    if !is_sound || old.lines.iter().chain(&new.lines).all(Line::is_context) {
        return Err(reader.malformed());
    }
    Ok(Some(Hunk { old, new, heading }))
}

/// Reads the line that starts with `opening`, and the lines that it announces.
fn context_side(reader: &mut Reader<'_>, opening: &[u8], change: u8) -> Result<(Side, Numbers)> {
    let line = reader.next().ok_or_else(|| Error::new("**** unexpected end of file in patch"))?;
    let (range, _) =
        line.strip_prefix(opening).and_then(numbers).ok_or_else(|| reader.malformed())?;
    let (start, last) = range;
    let parse = |line: &[u8]| match *line {
        [mark, b' ' | b'\t', ..] if [b' ', b'!', change].contains(&mark) => {
            Some(Line { mark, text: line[2..].to_vec() })
        }
        [mark, b'\n'] if [b' ', b'!', change].contains(&mark) => {
            Some(Line { mark, text: b"\n".to_vec() })
        }
        [b'\n'] => Some(Line { mark: b' ', text: line.to_vec() }),
        _ => None,
    };
    let mut lines = Vec::new();
    for _ in start.max(1)..=last.unwrap_or(start) {
        let Some(mut line) = reader.next_if(parse) else { break };
        reader.apply_no_newline(&mut line.text);
        lines.push(line);
    }
    Ok((Side { start, lines }, range))
}

/// Reads a line such as `3,4c5`.
pub(super) fn normal_command(line: &[u8]) -> Option<(Numbers, u8, Numbers)> {
    let (old, rest) = numbers(line)?;
    let (letter, rest) = rest.split_first()?;
    let (new, rest) = numbers(rest)?;
    (b"acd".contains(letter) && rest.trim_ascii().is_empty()).then_some((old, *letter, new))
}

fn normal(reader: &mut Reader<'_>) -> Result<Option<Hunk>> {
    let Some((old, letter, new)) = reader.next_if(normal_command) else { return Ok(None) };
    let old = normal_side(reader, old, letter == b'a', (b'<', b'-'))?;
    if letter == b'c' && !reader.next().is_some_and(|line| line.starts_with(b"-")) {
        return Err(reader.malformed());
    }
    let new = normal_side(reader, new, letter == b'd', (b'>', b'+'))?;
    Ok(Some(Hunk { old, new, heading: b"\n".to_vec() }))
}

fn normal_side(
    reader: &mut Reader<'_>,
    (start, last): Numbers,
    is_empty: bool,
    (arrow, mark): (u8, u8),
) -> Result<Side> {
    if is_empty {
        return Ok(Side { start: start + 1, lines: Vec::new() });
    }
    let mut lines = Vec::new();
    for _ in start..=last.unwrap_or(start) {
        let line =
            reader.next().ok_or_else(|| Error::new("**** unexpected end of file in patch"))?;
        let mut text =
            line.strip_prefix(&[arrow, b' ']).ok_or_else(|| reader.malformed())?.to_vec();
        reader.apply_no_newline(&mut text);
        lines.push(Line { mark, text });
    }
    Ok(Side { start, lines })
}
