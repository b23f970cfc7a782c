//! Brace expansion: `{a,b}` and `{1..9}`.

use bstr::ByteSlice;

use crate::{
    stack::{Level, TOO_DEEP},
    syntax::construct_end,
    text::{Bytes, join},
    unwind::{Result, Unwind, error},
};

/// More words would not fit in memory.
const MAX_WORDS: usize = 1 << 24;

pub(crate) fn expand(text: &[u8]) -> Result<Vec<Bytes>> {
    let _level = Level::enter().ok_or_else(|| error!("{TOO_DEEP}"))?;
    let mut words = vec![Bytes::new()];
    let mut start = 0;
    let mut at = 0;
    while at < text.len() {
        if text[at] == b'{'
            && let Some((choices, length)) = choices(&text[at..])?
        {
            if words.len().saturating_mul(choices.len()) > MAX_WORDS {
                return Err(too_many());
            }
            let between = &text[start..at];
            let extend = |word| choices.iter().map(move |choice| join!(word, between, choice));
            words = words.iter().flat_map(extend).collect();
            at += length;
            start = at;
        } else {
            at = construct_end(text, at).unwrap_or(text.len());
        }
    }
    for word in &mut words {
        word.extend(&text[start..]);
    }
    Ok(words)
}

fn too_many() -> Unwind {
    error!("brace expansion: more than {MAX_WORDS} words")
}

/// What the braces at the start of `text` stand for, and their length.
fn choices(text: &[u8]) -> Result<Option<(Vec<Bytes>, usize)>> {
    let mut pieces = Vec::new();
    let mut depth = 0;
    let mut start = 1;
    let mut at = 1;
    loop {
        match text.get(at) {
            None => return Ok(None),
            Some(b'{') => depth += 1,
            Some(b'}') if depth > 0 => depth -= 1,
            Some(b'}') if !pieces.is_empty() => break,
            Some(b'}') if at == 1 || text[..at].contains_str("..") => {
                return Ok(sequence(&text[1..at])?.map(|words| (words, at + 1)));
            }
            Some(b',') if depth == 0 => {
                pieces.push(&text[start..at]);
                start = at + 1;
            }
            Some(_) => {}
        }
        at = construct_end(text, at).unwrap_or(text.len());
    }
    pieces.push(&text[start..at]);
    let mut choices = Vec::new();
    for piece in pieces {
        choices.extend(expand(piece)?);
    }
    Ok(Some((choices, at + 1)))
}

fn sequence(text: &[u8]) -> Result<Option<Vec<Bytes>>> {
    let number = |text: &[u8]| str::from_utf8(text).ok()?.parse::<i64>().ok();
    let pieces: Vec<_> = text.split_str("..").collect();
    let (first, last, step) = match pieces[..] {
        [first, last] => (first, last, 1),
        [first, last, step] if let Some(step) = number(step) => (first, last, step),
        _ => return Ok(None),
    };
    let (from, to, is_letters) = match (first, last, number(first), number(last)) {
        (.., Some(from), Some(to)) => (from, to, false),
        ([from], [to], ..) if from.is_ascii_alphabetic() && to.is_ascii_alphabetic() => {
            (i64::from(*from), i64::from(*to), true)
        }
        _ => return Ok(None),
    };
    let step = step.unsigned_abs().max(1);
    let steps = from.abs_diff(to) / step;
    if steps >= MAX_WORDS as u64 {
        return Err(too_many());
    }
    let is_padded = |text: &[u8]| matches!(text, [b'0', _, ..] | [b'-', b'0', _, ..]);
    let width = if is_padded(first) || is_padded(last) { first.len().max(last.len()) } else { 0 };
    let word = |index: u64| {
        let distance = (index * step) as i64;
        let value =
            if from < to { from.wrapping_add(distance) } else { from.wrapping_sub(distance) };
        match value as u8 {
            _ if !is_letters => format!("{value:0width$}").into_bytes(),
            b'\\' => b"''".to_vec(),
            b'`' => b"\\`".to_vec(),
            letter => vec![letter],
        }
    };
    Ok(Some((0..=steps).map(word).collect()))
}
