//! The sets of bytes that `tr` is given.

use std::{array, iter::repeat_n};

use toolcell_command::{Result, arguments::invalid, fail, warn};

/// A repeat is written out, so its count has a bound.
const MOST_REPEATS: usize = 1 << 24;

#[derive(Default)]
pub(super) struct Set {
    pub(super) bytes: Vec<u8>,
    /// Where in `bytes` a `[:lower:]` or `[:upper:]` starts.
    case_classes: Vec<usize>,
    has_other_class: bool,
    has_equivalence: bool,
    ends_with_class: bool,
    is_complement: bool,
}

/// A byte of the operand. One that has been escaped is no operator.
#[derive(Clone, Copy, PartialEq)]
enum Token {
    Plain(u8),
    Escaped(u8),
}
use Token::{Escaped, Plain};

impl Set {
    /// `[x*]` fills the set up to `length`, and is an error if there is none.
    pub(super) fn parse(text: &[u8], length: Option<usize>) -> Result<Self> {
        let tokens = unescape(text);
        let mut rest = tokens.as_slice();
        let mut set = Self::default();
        let mut filler = None;
        while let [first, after_first @ ..] = rest {
            set.ends_with_class = false;
            if let Some((name, after)) = bracketed(rest, b':') {
                set.add_class(&name)?;
                rest = after;
            } else if let Some((name, after)) = bracketed(rest, b'=') {
                let [byte] = name[..] else {
                    fail!("an equivalence class must be a single character")
                };
                set.bytes.push(byte);
                set.has_equivalence = true;
                rest = after;
            } else if let Some((byte, count, after)) = repeat(rest) {
                match repeat_count(&count)? {
                    0 if length.is_none() || filler.is_some() => {
                        fail!("[c*] may appear only once, in the set that is translated to")
                    }
                    0 => filler = Some((set.bytes.len(), byte, set.case_classes.len())),
                    count => set.bytes.extend(repeat_n(byte, count)),
                }
                rest = after;
            } else if let [Plain(b'-'), last, after @ ..] = after_first {
                if last.byte() < first.byte() {
                    fail!(
                        "the range {}-{} is in reverse order",
                        first.byte().escape_ascii(),
                        last.byte().escape_ascii()
                    );
                }
                set.bytes.extend(first.byte()..=last.byte());
                rest = after;
            } else {
                set.bytes.push(first.byte());
                rest = after_first;
            }
        }
        if let (Some((at, byte, classes_before)), Some(length)) = (filler, length) {
            let count = length.saturating_sub(set.bytes.len());
            set.bytes.splice(at..at, repeat_n(byte, count));
            set.case_classes[classes_before..].iter_mut().for_each(|start| *start += count);
        }
        Ok(set)
    }

    fn add_class(&mut self, name: &[u8]) -> Result<()> {
        let is_member: fn(&u8) -> bool = match name {
            b"alnum" => u8::is_ascii_alphanumeric,
            b"alpha" => u8::is_ascii_alphabetic,
            b"blank" => |byte| matches!(byte, b' ' | b'\t'),
            b"cntrl" => u8::is_ascii_control,
            b"digit" => u8::is_ascii_digit,
            b"graph" => u8::is_ascii_graphic,
            b"lower" => u8::is_ascii_lowercase,
            b"print" => |byte| matches!(byte, b' '..=b'~'),
            b"punct" => u8::is_ascii_punctuation,
            b"space" => |byte| matches!(byte, b' ' | b'\t'..=b'\r'),
            b"upper" => u8::is_ascii_uppercase,
            b"xdigit" => u8::is_ascii_hexdigit,
            _ => return Err(invalid("character class", toolcell_os::os_string(name))),
        };
        if matches!(name, b"lower" | b"upper") {
            self.case_classes.push(self.bytes.len());
        } else {
            self.has_other_class = true;
        }
        self.bytes.extend((0..=u8::MAX).filter(is_member));
        self.ends_with_class = true;
        Ok(())
    }

    pub(super) fn members(&self) -> [bool; 256] {
        array::from_fn(|byte| self.bytes.contains(&(byte as u8)))
    }

    pub(super) fn complement(&mut self) {
        self.bytes = (0..=u8::MAX).filter(|byte| !self.bytes.contains(byte)).collect();
        self.is_complement = true;
    }

    /// What each byte becomes. The last byte of `to` is repeated as needed, unless `truncates` is set.
    pub(super) fn translation(&self, to: &Self, truncates: bool) -> Result<[u8; 256]> {
        if to.has_other_class || to.has_equivalence {
            fail!(
                "when translating, the only classes of the second set are [:upper:] and [:lower:]"
            );
        }
        let is_aligned =
            |start: &usize| *start > self.bytes.len() || self.case_classes.contains(start);
        if !self.is_complement && !to.case_classes.iter().all(is_aligned) {
            fail!("misaligned [:upper:] or [:lower:]");
        }
        let mut targets = to.bytes.clone();
        if !truncates && targets.len() < self.bytes.len() {
            match targets.last() {
                Some(last) if !to.ends_with_class => targets.resize(self.bytes.len(), *last),
                _ => fail!("the second set is shorter, so it must end with a character"),
            }
        }
        let has_class = self.has_other_class || !self.case_classes.is_empty();
        let is_uniform =
            targets.len() == self.bytes.len() && targets.iter().all(|byte| *byte == targets[0]);
        if self.is_complement && has_class && !is_uniform {
            fail!("the complement of a class can only be translated to a single character");
        }
        let mut table = array::from_fn(|byte| byte as u8);
        for (from, to) in self.bytes.iter().zip(targets) {
            table[usize::from(*from)] = to;
        }
        Ok(table)
    }
}

impl Token {
    fn byte(&self) -> u8 {
        let (Plain(byte) | Escaped(byte)) = self;
        *byte
    }
}

fn unescape(mut text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::new();
    loop {
        let (token, length) = match text {
            [] => return tokens,
            [b'\\', b'0'..=b'7', ..] => {
                let most = if text[1] <= b'3' { 3 } else { 2 };
                let digits =
                    text[1..].iter().take(most).take_while(|digit| matches!(digit, b'0'..=b'7'));
                let value = digits.clone().fold(0, |value, digit| value * 8 + (digit - b'0'));
                (Escaped(value), 1 + digits.count())
            }
            [b'\\', letter, ..] => {
                let control = b"abtnvfr".iter().position(|known| known == letter);
                (Escaped(control.map_or(*letter, |index| 7 + index as u8)), 2)
            }
            [b'\\'] => {
                warn("warning: an unescaped backslash at end of string is not portable");
                (Plain(b'\\'), 1)
            }
            [byte, ..] => (Plain(*byte), 1),
        };
        tokens.push(token);
        text = &text[length..];
    }
}

/// Reads `[:NAME:]`, with `mark` for the colons. Returns the name and what follows.
fn bracketed(tokens: &[Token], mark: u8) -> Option<(Vec<u8>, &[Token])> {
    let inside = tokens.strip_prefix(&[Plain(b'['), Plain(mark)])?;
    let end = inside.windows(2).position(|pair| pair == [Plain(mark), Plain(b']')])?;
    let is_repeat = repeat(tokens)
        .is_some_and(|(_, count, _)| count.bytes().all(|digit| digit.is_ascii_digit()));
    (!is_repeat).then(|| (inside[..end].iter().map(Token::byte).collect(), &inside[end + 2..]))
}

/// Reads `[x*COUNT]`. Returns the byte, the count and what follows.
fn repeat(tokens: &[Token]) -> Option<(u8, String, &[Token])> {
    let [Plain(b'['), repeated, Plain(b'*'), rest @ ..] = tokens else { return None };
    let end = rest.iter().position(|token| matches!(token, Plain(b']') | Escaped(_)))?;
    let count = rest[..end].iter().map(|token| char::from(token.byte())).collect();
    (rest[end] == Plain(b']')).then(|| (repeated.byte(), count, &rest[end + 1..]))
}

fn repeat_count(text: &str) -> Result<usize> {
    if text.is_empty() {
        return Ok(0);
    }
    let count = usize::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }).ok();
    count.filter(|count| *count <= MOST_REPEATS).ok_or_else(|| invalid("repeat count", text))
}
