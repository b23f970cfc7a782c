//! The lines of a list of digests: `DIGEST  FILE`, or `TAG (FILE) = DIGEST`.

use super::algorithm::Algorithm;

/// What follows a backslash in a name, and the byte that it stands for. A line with such a name
/// starts with a backslash.
const ESCAPES: [(u8, u8); 3] = [(b'\\', b'\\'), (b'n', b'\n'), (b'r', b'\r')];

pub(super) struct Entry {
    pub(super) algorithm: Algorithm,
    pub(super) digest: Vec<u8>,
    pub(super) name: Vec<u8>,
}

pub(super) fn escape(name: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::new();
    for byte in name {
        match ESCAPES.iter().find(|(_, raw)| raw == byte) {
            Some((letter, _)) => escaped.extend([b'\\', *letter]),
            None => escaped.push(*byte),
        }
    }
    escaped
}

fn unescape(escaped: &[u8]) -> Option<Vec<u8>> {
    let mut name = Vec::new();
    let mut bytes = escaped.iter();
    while let Some(&byte) = bytes.next() {
        if byte == b'\\' {
            let next = bytes.next()?;
            name.push(ESCAPES.iter().find(|(letter, _)| letter == next)?.1);
        } else {
            name.push(byte);
        }
    }
    Some(name)
}

impl Entry {
    /// Without an `algorithm`, the line's tag names it. `has_marks` is whether a space or a star
    /// precedes each name, which the first line without a tag settles.
    pub(super) fn parse(
        line: &[u8],
        algorithm: Option<Algorithm>,
        has_marks: &mut Option<bool>,
    ) -> Option<Self> {
        let line = line.trim_ascii_start();
        let is_escaped = line.starts_with(b"\\");
        let line = &line[usize::from(is_escaped)..];
        let mut allowed = Algorithm::ALL
            .into_iter()
            .filter(|other| algorithm.is_none_or(|algorithm| algorithm == *other));
        let (algorithm, (digest, name)) =
            match allowed.find(|other| line.starts_with(other.tag().as_bytes())) {
                Some(algorithm) => {
                    (algorithm, split_tagged(&line[algorithm.tag().len()..], algorithm)?)
                }
                None => (algorithm?, split_plain(line, algorithm?, has_marks)?),
            };
        let name = if is_escaped { unescape(name)? } else { name.into() };
        Some(Self { algorithm, digest: digest.to_ascii_lowercase(), name })
    }
}

fn is_digest(text: &[u8], algorithm: Algorithm) -> bool {
    algorithm.allows(text.len() * 4) && text.iter().all(u8::is_ascii_hexdigit)
}

/// Splits what follows the tag into the digest and the name.
fn split_tagged(text: &[u8], algorithm: Algorithm) -> Option<(&[u8], &[u8])> {
    let open = text.iter().position(|byte| *byte == b'(')?;
    let close = text.iter().rposition(|byte| *byte == b')')?;
    let bits = match str::from_utf8(&text[..open]).ok()?.trim_end_matches(' ') {
        "" => algorithm.bits(),
        length => length.strip_prefix('-')?.parse().ok()?,
    };
    let digest = text[close + 1..].trim_ascii_start().strip_prefix(b"=")?.trim_ascii_start();
    (is_digest(digest, algorithm) && digest.len() * 4 == bits)
        .then_some((digest, text.get(open + 1..close)?))
}

fn split_plain<'a>(
    line: &'a [u8],
    algorithm: Algorithm,
    has_marks: &mut Option<bool>,
) -> Option<(&'a [u8], &'a [u8])> {
    let blank = line.iter().position(|byte| matches!(byte, b' ' | b'\t'))?;
    let (digest, rest) = (&line[..blank], &line[blank + 1..]);
    if !is_digest(digest, algorithm) || rest.is_empty() {
        return None;
    }
    let is_marked = matches!(rest, [b' ' | b'*', _, ..]);
    if *has_marks.get_or_insert(is_marked) {
        is_marked.then_some((digest, &rest[1..]))
    } else {
        Some((digest, rest))
    }
}
