//! Finding a match and its groups.
//!
//! POSIX wants the longest of the matches that start first, where `regex-automata` prefers the
//! earlier alternative. So a match is found its way, and then a second search from the same start
//! looks for a longer one. Back-references, which no automaton can match, are left to a backtracker.

use std::{cell::OnceCell, ops::Range};

use regex_automata::{Anchored, Input, MatchKind, meta, util::primitives::NonMaxUsize};

use crate::{
    Error, Syntax,
    backtrack::{Backtracker, span},
    first_character,
    translate::translate,
    translation::Translation,
};

/// A compiled pattern.
pub struct Regex {
    translation: Box<Translation>,
    /// It takes a back-reference for any text, so then it only finds where a match may start.
    first: meta::Regex,
    /// Built when it is first needed.
    longest: OnceCell<Option<meta::Regex>>,
    backtracker: Option<Box<Backtracker>>,
}

/// Where a match and its groups lie. Keep it from one search to the next to save allocations.
#[derive(Debug, Default)]
pub struct Captures {
    slots: Vec<Option<NonMaxUsize>>,
}

impl Regex {
    /// Compiles one pattern.
    pub fn new(pattern: &[u8], syntax: Syntax) -> Result<Self, Error> {
        Self::any_of(&[pattern], syntax)
    }

    /// Matches wherever one of `patterns` does. Back-references count groups within their pattern.
    pub fn any_of(patterns: &[impl AsRef<[u8]>], syntax: Syntax) -> Result<Self, Error> {
        Self::from_translation(translate(patterns, syntax)?)
    }

    pub(crate) fn from_translation(translation: Translation) -> Result<Self, Error> {
        let first = translation.build(MatchKind::LeftmostFirst)?;
        let backtracker = translation
            .has_references()
            .then(|| Backtracker::new(&translation).map(Box::new))
            .transpose()?;
        Ok(Self {
            translation: Box::new(translation),
            first,
            longest: OnceCell::new(),
            backtracker,
        })
    }

    /// The number of groups in parentheses.
    pub fn groups(&self) -> usize {
        self.translation.groups.len() - 1
    }

    /// Whether there is a match anywhere in `text`.
    #[inline]
    pub fn is_match(&self, text: &[u8]) -> bool {
        match self.backtracker {
            None => self.first.is_match(text),
            Some(_) => self.find_at(text, 0).is_some(),
        }
    }

    /// The first match at or after `start`. Anchors still see the text before `start`.
    #[inline]
    pub fn find_at(&self, text: &[u8], start: usize) -> Option<Range<usize>> {
        if self.backtracker.is_some() {
            return self.captures_at(text, start, &mut Captures::default());
        }
        let found = self.first.search(&Input::new(text).range(start..))?.range();
        Some(found.start..self.longer(text, &found).map_or(found.end, |(_, end)| end))
    }

    /// Like [`Self::find_at`], but slower, and records the groups for [`Self::group`].
    pub fn captures_at(
        &self,
        text: &[u8],
        mut start: usize,
        captures: &mut Captures,
    ) -> Option<Range<usize>> {
        let slots = &mut captures.slots;
        slots.clear();
        slots.resize(2 * self.translation.references.len(), None);

        if let Some(backtracker) = &self.backtracker {
            // Searching for each next start would cost a pass over the text every time.
            start = self.first.find(Input::new(text).range(start..))?.start();
            while !backtracker.longest_at(text, start, slots) {
                if start == text.len() {
                    return None;
                }
                start += first_character(&text[start..], self.translation.syntax.utf8).len();
            }
            return span(slots, 0);
        }

        self.first.search_slots(&Input::new(text).range(start..), slots)?;
        let found = span(slots, 0)?;
        if let Some((longest, _)) = self.longer(text, &found) {
            let input = Input::new(text).range(found.start..).anchored(Anchored::Yes);
            longest.search_slots(&input, slots);
        }
        span(slots, 0)
    }

    /// Where the group `number` of a match lies, if it took part. The whole match is group 0.
    pub fn group(&self, captures: &Captures, number: usize) -> Option<Range<usize>> {
        span(&captures.slots, *self.translation.groups.get(number)?)
    }

    /// If a longer match starts where `found` does, the automaton that finds it, and its end.
    #[inline]
    fn longer(&self, text: &[u8], found: &Range<usize>) -> Option<(&meta::Regex, usize)> {
        if found.end == text.len() || self.translation.greedy_is_longest {
            return None;
        }
        // It can't fail where the same pattern has been built before.
        let longest = self.longest.get_or_init(|| self.translation.build(MatchKind::All).ok());
        let longest = longest.as_ref()?;
        let input = Input::new(text).range(found.start..).anchored(Anchored::Yes);
        let end = longest.search_half(&input)?.offset();
        (end > found.end).then_some((longest, end))
    }
}
