//! A pattern that has been parsed, and the automata that are built from it.

use regex_automata::{MatchKind, meta};
use regex_syntax::hir::Hir;

use crate::{Error, Syntax};

const LARGEST_AUTOMATON: usize = 48 << 20;

pub(crate) struct Translation {
    /// A back-reference appears in it as a group that matches any text.
    pub(crate) hir: Hir,
    pub(crate) syntax: Syntax,
    /// For each group of the original, its number in `hir`. The whole match is group 0.
    pub(crate) groups: Vec<usize>,
    /// For each group of `hir` that is a back-reference, the group that it repeats.
    pub(crate) references: Vec<Option<usize>>,
    /// True if there is no alternative, and at most one repetition.
    pub(crate) greedy_is_longest: bool,
    /// An operator of repetition that has nothing to repeat, and is not refused.
    pub(crate) idle_operator: Option<u8>,
}

impl Translation {
    pub(crate) fn has_references(&self) -> bool {
        self.references.iter().any(Option::is_some)
    }

    pub(crate) fn build(&self, kind: MatchKind) -> Result<meta::Regex, Error> {
        let config = config(kind, self.syntax.multiline.unwrap_or(b'\n'));
        meta::Builder::new().configure(config).build_from_hir(&self.hir).map_err(|_| Error::TooBig)
    }
}

pub(crate) fn config(kind: MatchKind, line_end: u8) -> meta::Config {
    meta::Config::new()
        .match_kind(kind)
        .utf8_empty(false)
        .line_terminator(line_end)
        .nfa_size_limit(Some(LARGEST_AUTOMATON))
}
