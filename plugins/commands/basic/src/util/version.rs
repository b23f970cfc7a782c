//! The order of `sort -V` and `ls -v`, which the coreutils manual describes under "Version sort
//! ordering".

use std::cmp::Ordering;

pub(crate) fn compare(a: &[u8], b: &[u8]) -> Ordering {
    rank(a)
        .cmp(&rank(b))
        .then_with(|| compare_parts(without_extensions(a), without_extensions(b)))
        .then_with(|| compare_parts(a, b))
}

fn rank(name: &[u8]) -> u8 {
    match name {
        b"" => 0,
        b"." => 1,
        b".." => 2,
        [b'.', ..] => 3,
        _ => 4,
    }
}

/// Removes endings such as `.tar.gz`.
fn without_extensions(mut name: &[u8]) -> &[u8] {
    while let Some(dot) = memchr::memrchr(b'.', name) {
        let extension = &name[dot + 1..];
        let is_extension = extension.first().is_some_and(|first| !first.is_ascii_digit())
            && extension.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'~');
        if !is_extension {
            break;
        }
        name = &name[..dot];
    }
    name
}

/// Compares runs of text and runs of digits, in turn.
fn compare_parts(mut a: &[u8], mut b: &[u8]) -> Ordering {
    while !a.is_empty() || !b.is_empty() {
        let order = take_text(&mut a)
            .cmp(take_text(&mut b))
            .then_with(|| take_number(&mut a).cmp(&take_number(&mut b)));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// The weights of the text's bytes. A tilde comes before even the end, and letters come before
/// other bytes.
fn take_text<'a>(rest: &mut &'a [u8]) -> impl Iterator<Item = i16> + use<'a> {
    let weight = |byte: &u8| match *byte {
        b'~' => -1,
        letter if letter.is_ascii_alphabetic() => i16::from(letter),
        other => i16::from(other) + 256,
    };
    take_while(rest, |byte| !byte.is_ascii_digit()).iter().map(weight).chain([0])
}

/// A number as its length and its digits, which compare as its value does.
fn take_number<'a>(rest: &mut &'a [u8]) -> (usize, &'a [u8]) {
    take_while(rest, |byte| byte == b'0');
    let digits = take_while(rest, |byte| byte.is_ascii_digit());
    (digits.len(), digits)
}

/// Splits off the bytes at the start of `rest` that are `wanted`.
pub(crate) fn take_while<'a>(rest: &mut &'a [u8], wanted: impl Fn(u8) -> bool) -> &'a [u8] {
    let (taken, left) = rest.split_at(rest.iter().take_while(|byte| wanted(**byte)).count());
    *rest = left;
    taken
}
