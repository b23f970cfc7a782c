//! Searching many lines at once, which is much faster than trying them one by one.

use std::ops::Range;

use memchr::{memchr, memmem, memrchr};
use regex_automata::{Input, MatchKind, meta, nfa::thompson::WhichCaptures};
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look,
    Repetition,
};

use crate::{Error, Regex, Syntax, translate::translate, translation::config};

/// A shorter text is in too many lines to be worth looking for.
const SHORTEST_LITERAL: usize = 3;

/// What finds a place in every line that the pattern matches, and maybe in other lines.
enum Candidates {
    /// A text that is a part of every match.
    Literal(Box<memmem::Finder<'static>>),
    Automaton(meta::Regex),
}

/// Finds the lines in which a pattern matches.
pub struct LineFinder {
    candidates: Candidates,
    /// The pattern itself, if `candidates` can also match other lines.
    exact: Option<Regex>,
    line_end: u8,
    idle_operator: Option<u8>,
}

impl LineFinder {
    /// Finds lines that end in the ASCII byte `line_end`, and that one of `patterns` matches.
    pub fn new(patterns: &[impl AsRef<[u8]>], syntax: Syntax, line_end: u8) -> Result<Self, Error> {
        let translation = translate(patterns, syntax)?;
        let relaxed = within_line(&translation.hir, line_end);
        let (candidates, is_exact) = match required_literal(&relaxed) {
            Some(literal) if literal.len() >= SHORTEST_LITERAL => {
                let finder = Box::new(memmem::Finder::new(literal).into_owned());
                (Candidates::Literal(finder), translation.hir.properties().is_literal())
            }
            _ => {
                let config = config(MatchKind::LeftmostFirst, line_end)
                    .which_captures(WhichCaptures::Implicit);
                let built = meta::Builder::new().configure(config).build_from_hir(&relaxed);
                let is_exact = !translation.has_references()
                    && !translation.hir.properties().look_set().contains_word_unicode();
                (Candidates::Automaton(built.map_err(|_| Error::TooBig)?), is_exact)
            }
        };
        let idle_operator = translation.idle_operator;
        let exact = if is_exact { None } else { Some(Regex::from_translation(translation)?) };
        Ok(Self { candidates, exact, line_end, idle_operator })
    }

    /// A `*`, `+`, `?` or `{` at the start of an expression of `egrep`. It has no effect there, so
    /// it is likely to be a mistake.
    pub fn idle_operator(&self) -> Option<char> {
        self.idle_operator.map(char::from)
    }

    /// The first line that matches at or after `start`, without the byte that ends it. A line must
    /// begin at `start`.
    #[inline]
    pub fn find_at(&self, lines: &[u8], mut start: usize) -> Option<Range<usize>> {
        // No line begins after the last line end, so `^$` must not match there.
        let text = lines.strip_suffix(&[self.line_end]).unwrap_or(lines);
        while start < lines.len() {
            let hit = match &self.candidates {
                Candidates::Literal(finder) => start + finder.find(&text[start..])?,
                Candidates::Automaton(regex) => {
                    regex.search_half(&Input::new(text).range(start..).earliest(true))?.offset()
                }
            };
            let before = memrchr(self.line_end, &text[start..hit]);
            let after = memchr(self.line_end, &text[hit..]);
            let line =
                before.map_or(start, |at| start + at + 1)..after.map_or(text.len(), |at| hit + at);
            if self.exact.as_ref().is_none_or(|exact| exact.is_match(&text[line.clone()])) {
                return Some(line);
            }
            start = line.end + 1;
        }
        None
    }
}

/// The longest text that is plainly a part of every match.
fn required_literal(hir: &Hir) -> Option<&[u8]> {
    match hir.kind() {
        HirKind::Literal(literal) => Some(&literal.0),
        HirKind::Repetition(repetition) if repetition.min > 0 => required_literal(&repetition.sub),
        HirKind::Concat(parts) => {
            parts.iter().filter_map(required_literal).max_by_key(|literal| literal.len())
        }
        _ => None,
    }
}

/// Rewrites an expression for a single line into one for a buffer of lines.
///
/// Unicode's word boundaries are left out, because the fast automaton gives up on them at the first
/// byte that is not ASCII.
fn within_line(hir: &Hir, line_end: u8) -> Hir {
    let each = |parts: &[Hir]| parts.iter().map(|part| within_line(part, line_end)).collect();
    match hir.kind() {
        HirKind::Literal(literal) if literal.0.contains(&line_end) => Hir::fail(),
        HirKind::Class(Class::Unicode(class)) => {
            let end = char::from(line_end);
            let mut class = class.clone();
            class.difference(&ClassUnicode::new([ClassUnicodeRange::new(end, end)]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(class)) => {
            let mut class = class.clone();
            class.difference(&ClassBytes::new([ClassBytesRange::new(line_end, line_end)]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndLF),
        HirKind::Look(_) if hir.properties().look_set().contains_word_unicode() => Hir::empty(),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Look(_) => hir.clone(),
        HirKind::Repetition(repetition) => {
            let sub = Box::new(within_line(&repetition.sub, line_end));
            Hir::repetition(Repetition { sub, ..*repetition })
        }
        HirKind::Capture(capture) => within_line(&capture.sub, line_end),
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
    }
}
