//! Regular expressions.

use std::{cell::OnceCell, collections::HashMap, iter, ops::Range, rc::Rc};

use foldhash::fast::FixedState;
use toolcell_command::{Error, Result, warn};
use toolcell_regex::{Captures, Dialect, Regex, Syntax};

use crate::{locale, text::Text};

/// How many of the patterns that a program makes from strings stay compiled.
const CACHE_SIZE: usize = 256;

/// A regular expression, which can be matched with `IGNORECASE` or without.
pub(crate) struct Pattern {
    source: Text,
    exact: Matcher,
    caseless: OnceCell<Matcher>,
}

impl Pattern {
    pub(crate) fn new(source: Text) -> Result<Self> {
        warn_of_unknown_escapes(&source);
        Ok(Self { exact: Matcher::new(&source, false)?, caseless: OnceCell::new(), source })
    }

    pub(crate) fn source(&self) -> &Text {
        &self.source
    }

    #[inline]
    pub(crate) fn matcher(&self, ignore_case: bool) -> Result<&Matcher> {
        if !ignore_case {
            return Ok(&self.exact);
        }
        if let Some(matcher) = self.caseless.get() {
            return Ok(matcher);
        }
        let matcher = Matcher::new(&self.source, true)?;
        Ok(self.caseless.get_or_init(|| matcher))
    }
}

/// An escape such as `\d` means something in other dialects, and would fail to match in silence.
fn warn_of_unknown_escapes(source: &[u8]) {
    let mut bytes = source.iter();
    while bytes.any(|&byte| byte == b'\\') {
        if let Some(&letter) = bytes.next()
            && letter.is_ascii_alphabetic()
            && !b"abfnrtvxyBsSwW".contains(&letter)
        {
            warn(format_args!(
                "warning: `\\{}' is not a known regexp operator",
                char::from(letter)
            ));
        }
    }
}

#[derive(Default)]
pub(crate) struct PatternCache(HashMap<Text, Rc<Pattern>, FixedState>);

impl PatternCache {
    pub(crate) fn get(&mut self, source: &[u8]) -> Result<Rc<Pattern>> {
        if let Some(pattern) = self.0.get(source) {
            return Ok(pattern.clone());
        }
        if self.0.len() == CACHE_SIZE {
            self.0.clear();
        }
        let pattern = Rc::new(Pattern::new(source.into())?);
        self.0.insert(pattern.source.clone(), pattern.clone());
        Ok(pattern)
    }
}

#[derive(Clone)]
pub(crate) struct Matcher(Rc<Regex>);

impl Matcher {
    fn new(source: &Text, ignore_case: bool) -> Result<Self> {
        let syntax = Syntax { ignore_case, ..Syntax::new(Dialect::Awk, locale::is_utf8()) };
        match Regex::new(source, syntax) {
            Ok(regex) => Ok(Self(Rc::new(regex))),
            Err(error) => Err(Error::new(format_args!("invalid regexp: {error}: /{source}/"))),
        }
    }

    #[inline]
    pub(crate) fn is_match(&self, text: &[u8]) -> bool {
        self.0.is_match(text)
    }

    /// All matches. An empty one just after another does not count.
    pub(crate) fn find_all(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        let mut last_end = None;
        iter::from_fn(move || {
            while start <= text.len() {
                let found = self.0.find_at(text, start)?;
                start = found.end;
                if found.is_empty() {
                    start += locale::first_length(&text[start..]);
                }
                if last_end.replace(found.end) != Some(found.end) {
                    return Some(found);
                }
            }
            None
        })
    }

    /// Where each group of the first match from `start` on lies. The whole match is group 0.
    pub(crate) fn groups(&self, text: &[u8], start: usize) -> Vec<Option<Range<usize>>> {
        let mut captures = Captures::default();
        if self.0.captures_at(text, start, &mut captures).is_none() {
            return Vec::new();
        }
        (0..=self.0.groups()).map(|number| self.0.group(&captures, number)).collect()
    }
}
