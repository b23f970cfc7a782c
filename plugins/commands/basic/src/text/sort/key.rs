//! Keys: which part of a line is compared, and how.

use std::{
    borrow::Cow,
    cmp::Ordering,
    hash::{BuildHasher, RandomState},
    ops::Range,
    sync::LazyLock,
};

use toolcell_command::{Result, arguments::invalid, fail};

use super::numbers::{self, Decimal, is_blank};
use crate::util::version;

/// How much of a text its rank holds.
pub(super) const RANKED_BYTES: usize = size_of::<u64>();

static RANDOM: LazyLock<RandomState> = LazyLock::new(RandomState::new);

#[derive(Clone, Copy, Default, PartialEq)]
enum Method {
    #[default]
    Text,
    Decimal,
    Float,
    Size,
    Month,
    Version,
    Random,
}

/// The letters that follow a key, or that are given as options.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Modifiers {
    method: Method,
    folds_case: bool,
    keeps_only_words: bool,
    keeps_only_printable: bool,
    skips_blanks_at_start: bool,
    skips_blanks_at_end: bool,
    pub(super) is_reversed: bool,
}

impl Modifiers {
    pub(super) fn add(&mut self, letter: char) -> Result<()> {
        let earlier = self.method;
        match letter {
            'n' => self.method = Method::Decimal,
            'g' => self.method = Method::Float,
            'h' => self.method = Method::Size,
            'M' => self.method = Method::Month,
            'V' => self.method = Method::Version,
            'R' => self.method = Method::Random,
            'f' => self.folds_case = true,
            'd' => self.keeps_only_words = true,
            'i' => self.keeps_only_printable = true,
            'r' => self.is_reversed = true,
            'b' => {
                self.skips_blanks_at_start = true;
                self.skips_blanks_at_end = true;
            }
            _ => return Err(invalid("letter in a key", letter.to_string())),
        }
        let is_textual = matches!(self.method, Method::Text | Method::Version | Method::Random);
        let drops_bytes = self.keeps_only_words || self.keeps_only_printable;
        if earlier != Method::Text && earlier != self.method || drops_bytes && !is_textual {
            fail!("the option '{letter}' is incompatible with an earlier one");
        }
        Ok(())
    }
}

/// A place in a line, as the number of fields and then of bytes that come before it.
#[derive(Clone, Copy, Default)]
struct Position {
    fields: usize,
    bytes: usize,
}

/// By default it is the whole line.
#[derive(Default)]
pub(super) struct Key {
    start: Position,
    /// With no `bytes`, it is the end of the field that follows `fields`.
    end: Option<Position>,
    pub(super) modifiers: Modifiers,
}

impl Key {
    /// Reads a key such as `2`, `3,3nr` or `1.2b,1.5`.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let mut key = Self::default();
        let (start, end) =
            text.split_once(',').map_or((text, None), |(start, end)| (start, Some(end)));
        let (field, byte, letters) = split_position(start).ok_or_else(|| invalid("key", text))?;
        let bytes = byte.unwrap_or(1).checked_sub(1).ok_or_else(|| invalid("key", text))?;
        key.start = Position { fields: field - 1, bytes };
        key.modifiers.skips_blanks_at_start = key.add_letters(letters)?;
        if let Some(end) = end {
            let (field, byte, letters) = split_position(end).ok_or_else(|| invalid("key", text))?;
            key.end = Some(Position { fields: field - 1, bytes: byte.unwrap_or(0) });
            key.modifiers.skips_blanks_at_end = key.add_letters(letters)?;
        }
        Ok(key)
    }

    /// Returns whether there is a `b`, which concerns only the position that it follows.
    fn add_letters(&mut self, letters: &str) -> Result<bool> {
        for letter in letters.chars().filter(|letter| *letter != 'b') {
            self.modifiers.add(letter)?;
        }
        Ok(letters.contains('b'))
    }

    /// Where the key is in `line`.
    pub(super) fn find(&self, line: &[u8], separator: Option<u8>) -> Range<usize> {
        let skip_blanks =
            |at: usize| at + line[at..].iter().take_while(|byte| is_blank(**byte)).count();
        let end_of_field = |start: usize| match separator {
            Some(separator) => {
                start + line[start..].iter().take_while(|byte| **byte != separator).count()
            }
            None => {
                let word = skip_blanks(start);
                word + line[word..].iter().take_while(|byte| !is_blank(**byte)).count()
            }
        };
        let start_of_field = |fields: usize| {
            let step = usize::from(separator.is_some());
            (0..fields.min(line.len())).fold(0, |at, _| line.len().min(end_of_field(at) + step))
        };
        let locate = |position: Position, skips_blanks: bool| {
            let field = start_of_field(position.fields);
            let field = if skips_blanks { skip_blanks(field) } else { field };
            field.saturating_add(position.bytes).min(line.len())
        };

        let start = locate(self.start, self.modifiers.skips_blanks_at_start);
        let end = match self.end {
            None => line.len(),
            Some(Position { fields, bytes: 0 }) => end_of_field(start_of_field(fields)),
            Some(position) => locate(position, self.modifiers.skips_blanks_at_end),
        };
        start..end.max(start)
    }

    /// Compares the text of two keys.
    pub(super) fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let order = match self.modifiers.method {
            Method::Text if self.is_verbatim() => compare_bytes(a, b),
            Method::Text | Method::Random => self.significant(a).cmp(self.significant(b)),
            Method::Decimal => Decimal::parse(a).compare(&Decimal::parse(b)),
            Method::Size => numbers::compare_sizes(&self.normalize(a), &self.normalize(b)),
            Method::Float => numbers::float_rank(a).cmp(&numbers::float_rank(b)),
            Method::Month => numbers::month(a).cmp(&numbers::month(b)),
            Method::Version => version::compare(&self.normalize(a), &self.normalize(b)),
        };
        let order = if self.modifiers.method == Method::Random {
            self.hash(a).cmp(&self.hash(b)).then(order)
        } else {
            order
        };
        if self.modifiers.is_reversed { order.reverse() } else { order }
    }

    /// A number that is quick to compare. Where those of two keys differ, they give their order.
    pub(super) fn rank(&self, text: &[u8]) -> u64 {
        let rank = match self.modifiers.method {
            Method::Text
                if self.is_verbatim()
                    && let Some(start) = text.first_chunk() =>
            {
                u64::from_be_bytes(*start)
            }
            Method::Text => {
                let mut start = [0; RANKED_BYTES];
                start.iter_mut().zip(self.significant(text)).for_each(|(slot, byte)| *slot = byte);
                u64::from_be_bytes(start)
            }
            Method::Decimal => Decimal::parse(text).rank(),
            Method::Float => numbers::float_rank(text),
            Method::Month => numbers::month(text),
            Method::Random => self.hash(text),
            Method::Size | Method::Version => 0,
        };
        if self.modifiers.is_reversed { !rank } else { rank }
    }

    pub(super) fn is_ranked_by_first_bytes(&self) -> bool {
        let Modifiers { method, keeps_only_words, keeps_only_printable, .. } = self.modifiers;
        method == Method::Text && !keeps_only_words && !keeps_only_printable
    }

    fn is_verbatim(&self) -> bool {
        let Modifiers { folds_case, keeps_only_words, keeps_only_printable, .. } = self.modifiers;
        !(folds_case || keeps_only_words || keeps_only_printable)
    }

    /// The bytes that count, after `-d`, `-i` and `-f`.
    fn significant(&self, text: &[u8]) -> impl Iterator<Item = u8> {
        let Modifiers { folds_case, keeps_only_words, keeps_only_printable, .. } = self.modifiers;
        let is_kept = move |byte: &u8| {
            if keeps_only_words {
                byte.is_ascii_alphanumeric() || is_blank(*byte)
            } else {
                !keeps_only_printable || (b' '..=b'~').contains(byte)
            }
        };
        let fold = move |byte: u8| if folds_case { byte.to_ascii_uppercase() } else { byte };
        text.iter().copied().filter(is_kept).map(fold)
    }

    fn normalize<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        if self.is_verbatim() { text.into() } else { self.significant(text).collect() }
    }

    fn hash(&self, text: &[u8]) -> u64 {
        RANDOM.hash_one(self.normalize(text))
    }
}

/// Splits `2.3nr` into the field, which is not 0, the byte and the letters.
fn split_position(text: &str) -> Option<(usize, Option<usize>, &str)> {
    let (numbers, letters) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (field, byte) = match numbers.split_once('.') {
        Some((field, byte)) => (field, Some(byte.parse().ok()?)),
        None => (numbers, None),
    };
    Some((field.parse().ok().filter(|field| *field > 0)?, byte, letters))
}

/// As `a.cmp(b)`, but eight bytes at a time, which WASI's `memcmp` does not manage.
pub(super) fn compare_bytes(mut a: &[u8], mut b: &[u8]) -> Ordering {
    while let (Some((a_word, a_rest)), Some((b_word, b_rest))) =
        (a.split_first_chunk::<8>(), b.split_first_chunk::<8>())
        && u64::from_ne_bytes(*a_word) == u64::from_ne_bytes(*b_word)
    {
        a = a_rest;
        b = b_rest;
    }
    a.iter().cmp(b)
}
