//! POSIX regular expressions with GNU's extensions, on top of `regex-automata`.
//!
//! POSIX wants the longest of the matches that start first, where `regex-automata` prefers the
//! earlier alternative. So a match is found its way, and then a second search from the same start
//! looks for a longer one. Back-references, which no automaton can match, are left to [`backtrack`].

mod backtrack;
mod bracket;
mod translate;

use std::{cell::OnceCell, ops::Range};

use regex_automata::{
    Anchored, Input, MatchKind, meta,
    nfa::thompson,
    util::{look::LookMatcher, primitives::NonMaxUsize, syntax},
};

use self::{backtrack::Backtracker, translate::Translation};
use super::{first_character, options::Options};

#[derive(Clone, Copy)]
pub(super) struct Syntax {
    pub(super) ignore_case: bool,
    /// The flag `M`: `^` and `$` match at every line of the pattern space.
    pub(super) multiline: bool,
    extended: bool,
    utf8: bool,
    line_end: u8,
}

impl Syntax {
    pub(super) fn new(options: &Options) -> Self {
        let Options { extended, utf8, line_end, .. } = *options;
        Self { ignore_case: false, multiline: false, extended, utf8, line_end }
    }

    fn config(self) -> syntax::Config {
        syntax::Config::new()
            .utf8(false)
            .unicode(self.utf8)
            .case_insensitive(self.ignore_case)
            .multi_line(self.multiline)
            .line_terminator(self.line_end)
            .dot_matches_new_line(!self.multiline)
    }
}

/// The start and end of each group, in pairs.
type Slots = [Option<NonMaxUsize>];

pub(super) struct Regex {
    translation: Translation,
    syntax: Syntax,
    /// It takes a back-reference for any text, so then it only finds where a match may start.
    first: meta::Regex,
    /// Built when it is first needed. None if all matches have the same length.
    longest: OnceCell<Option<meta::Regex>>,
    backtracker: Option<Backtracker>,
}

/// Where a match and its groups lie. It is kept from one search to the next to save allocations.
#[derive(Default)]
pub(super) struct Captures {
    slots: Vec<Option<NonMaxUsize>>,
}

impl Regex {
    pub(super) fn new(pattern: &[u8], syntax: Syntax) -> Result<Self, String> {
        let translation = translate::translate(pattern, syntax)?;
        let first = build(&translation.pattern, syntax, MatchKind::LeftmostFirst)?;
        let backtracker = if translation.references.iter().any(Option::is_some) {
            let mut looks = LookMatcher::new();
            looks.set_line_terminator(syntax.line_end);
            let nfa = thompson::Compiler::new()
                .syntax(syntax.config())
                .configure(thompson::Config::new().utf8(false).look_matcher(looks))
                .build(&translation.pattern)
                .map_err(|_| TOO_BIG)?;
            Some(Backtracker::new(nfa, translation.references.clone(), syntax))
        } else {
            None
        };
        Ok(Self { translation, syntax, first, longest: OnceCell::new(), backtracker })
    }

    /// The number of groups in parentheses.
    pub(super) fn groups(&self) -> usize {
        self.translation.groups.len() - 1
    }

    pub(super) fn is_match(&self, text: &[u8]) -> bool {
        match self.backtracker {
            None => self.first.is_match(text),
            Some(_) => self.find(text, 0, false, &mut Captures::default()).is_some(),
        }
    }

    /// The first match at or after `start`. Its groups are only recorded `with_groups`.
    pub(super) fn find(
        &self,
        text: &[u8],
        mut start: usize,
        with_groups: bool,
        captures: &mut Captures,
    ) -> Option<Range<usize>> {
        let all_groups = with_groups || self.backtracker.is_some();
        let slots = &mut captures.slots;
        slots.clear();
        slots.resize(if all_groups { 2 * self.translation.references.len() } else { 2 }, None);

        if let Some(backtracker) = &self.backtracker {
            // Searching for each next start would cost a pass over the text every time.
            start = self.first.find(Input::new(text).range(start..))?.start();
            while !backtracker.longest_at(text, start, slots) {
                if start == text.len() {
                    return None;
                }
                start += first_character(&text[start..], self.syntax.utf8).len();
            }
            return span(slots, 0);
        }

        self.first.search_slots(&Input::new(text).range(start..), slots)?;
        let found = span(slots, 0)?;
        if found.end < text.len()
            && let Some(longest) = self.longest()
        {
            let input = Input::new(text).range(found.start..).anchored(Anchored::Yes);
            if longest.search_half(&input).is_some_and(|end| end.offset() > found.end) {
                longest.search_slots(&input, slots);
            }
        }
        span(slots, 0)
    }

    /// Where the group `number` of the last match lies.
    pub(super) fn group(&self, captures: &Captures, number: usize) -> Option<Range<usize>> {
        span(&captures.slots, *self.translation.groups.get(number)?)
    }

    fn longest(&self) -> Option<&meta::Regex> {
        let build = || {
            let Translation { pattern, varies, .. } = &self.translation;
            // It can't fail where the same pattern has been built before.
            if *varies { build(pattern, self.syntax, MatchKind::All).ok() } else { None }
        };
        self.longest.get_or_init(build).as_ref()
    }
}

const TOO_BIG: &str = "Regular expression too big";

fn build(pattern: &str, syntax: Syntax, kind: MatchKind) -> Result<meta::Regex, &'static str> {
    let config =
        meta::Config::new().match_kind(kind).utf8_empty(false).line_terminator(syntax.line_end);
    meta::Builder::new()
        .syntax(syntax.config())
        .configure(config)
        .build(pattern)
        .map_err(|_| TOO_BIG)
}

fn span(slots: &Slots, group: usize) -> Option<Range<usize>> {
    Some((*slots.get(2 * group)?)?.get()..(*slots.get(2 * group + 1)?)?.get())
}
