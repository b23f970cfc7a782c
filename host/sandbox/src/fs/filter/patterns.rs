//! Patterns for names and paths, matched one name at a time.
//!
//! A pattern applies at any depth, unless it starts with `./`. Between its slashes are globs for
//! single names, and `**` for any number of directories.

use std::{borrow::Cow, collections::HashMap};

use globset::{Glob, GlobSet};
use unicode_normalization::UnicodeNormalization;

use super::prefilter::Prefilter;
use crate::Result;

/// The limit comes from keeping the states of a match in the bits of a `u64`.
const MAX_SEGMENTS: usize = 62;

/// Gives one spelling to all the names that some filesystem treats as the same. They may differ in
/// letter case, in Unicode form, and in the invisible characters that HFS+ ignores.
pub(in crate::fs) fn fold(name: &str) -> Cow<'_, str> {
    if name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return name.into();
    }
    if name.is_ascii() {
        return name.to_ascii_lowercase().into();
    }
    let ignorable = |c: &char| matches!(c, '\u{200C}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{206A}'..='\u{206F}' | '\u{FEFF}');
    name.nfkc().filter(|c| !ignorable(c)).flat_map(char::to_lowercase).collect()
}

/// The pattern that matches exactly one path of the mounted directory.
pub(super) fn pattern_for(path: &str) -> String {
    format!("./{}", globset::escape(&path.replace('\\', r"\\")))
}

#[derive(Clone, Copy)]
enum Segment {
    /// A glob for one name. `glob` is an index into the set of globs.
    Name {
        glob: usize,
        is_literal: bool,
    },
    AnyDepth,
}

/// A pattern, with whatever its list wants to know about it.
pub(super) struct Pattern<T> {
    pub(super) text: String,
    pub(super) tag: T,
    is_anchored: bool,
    segments: Vec<Segment>,
}

pub(super) struct Patterns<T> {
    patterns: Vec<Pattern<T>>,
    /// Each distinct segment of the patterns.
    globs: GlobSet,
    prefilter: Prefilter,
    /// For each glob, whether some pattern ends with it.
    is_last: Vec<bool>,
}

/// How a pattern matches a path.
#[derive(Default)]
pub(super) struct PatternMatch {
    /// The positions of the path's names at which a match ends.
    pub(super) ends: Vec<usize>,
    /// Whether a match that has begun could end further down.
    pub(super) continues: bool,
    /// Whether such a match spells out the path's last name.
    pub(super) names_last: bool,
}

impl<T> Patterns<T> {
    /// Compiles the patterns. The error has the tag of the pattern that is wrong, and the reason.
    pub(super) fn new<'a>(
        texts: impl IntoIterator<Item = (&'a str, T)>,
    ) -> Result<Self, (Option<T>, String)> {
        let mut builder = Builder::default();
        let mut patterns = Vec::new();
        for (text, tag) in texts {
            match builder.segments(text) {
                Ok(segments) => {
                    let is_anchored = text.starts_with("./");
                    patterns.push(Pattern { text: text.into(), tag, is_anchored, segments });
                }
                Err(why) => return Err((Some(tag), why)),
            }
        }
        let globs = GlobSet::new(&builder.globs).map_err(|error| (None, error.to_string()))?;
        Ok(Self { patterns, globs, prefilter: builder.prefilter, is_last: builder.is_last })
    }

    fn globs_matching(&self, name: &str) -> Vec<usize> {
        let name = fold(name);
        if self.prefilter.passes(&name) { self.globs.matches(&*name) } else { Vec::new() }
    }

    /// A quick test of one name: whether it is in any pattern.
    pub(super) fn mentions(&self, name: &str) -> bool {
        !self.globs_matching(name).is_empty()
    }

    /// A quick test of one name: whether any match could end with it.
    pub(super) fn may_end_with(&self, name: &str) -> bool {
        self.globs_matching(name).into_iter().any(|glob| self.is_last[glob])
    }

    /// The patterns that match `path`, or could match beneath it. Only matches that start at or
    /// before the name at position `last_start` count.
    pub(super) fn outcomes(
        &self,
        path: &str,
        last_start: usize,
    ) -> impl Iterator<Item = (&Pattern<T>, PatternMatch)> + use<'_, T> {
        let names: Vec<_> = path.split('/').map(|name| self.globs_matching(name)).collect();
        let outcomes =
            self.patterns.iter().map(move |pattern| (pattern, pattern.run(&names, last_start)));
        outcomes.filter(|(_, outcome)| outcome.continues || !outcome.ends.is_empty())
    }
}

impl<T> Pattern<T> {
    /// `names` has the globs that each name of the path matches. Bit `n` of the state is set while
    /// some match has consumed `n` segments.
    fn run(&self, names: &[Vec<usize>], last_start: usize) -> PatternMatch {
        let last_start = if self.is_anchored { 0 } else { last_start };
        let complete = 1u64 << self.segments.len();
        let mut outcome = PatternMatch::default();
        let mut state = 0u64;
        for (position, globs) in names.iter().enumerate() {
            state |= u64::from(position <= last_start);
            let mut next = 0;
            outcome.names_last = false;
            for (index, segment) in self.segments.iter().enumerate() {
                let bit = 1u64 << index;
                match *segment {
                    _ if state & bit == 0 => {}
                    Segment::AnyDepth => {
                        state |= bit << 1;
                        next |= bit;
                    }
                    Segment::Name { glob, is_literal } if globs.contains(&glob) => {
                        next |= bit << 1;
                        outcome.names_last |= is_literal && bit << 1 != complete;
                    }
                    Segment::Name { .. } => {}
                }
            }
            if next & complete != 0 {
                outcome.ends.push(position);
            }
            state = next & !complete;
        }
        outcome.continues = state != 0;
        outcome
    }
}

#[derive(Default)]
struct Builder {
    globs: Vec<Glob>,
    prefilter: Prefilter,
    is_last: Vec<bool>,
    indexes: HashMap<String, usize>,
}

impl Builder {
    fn segments(&mut self, text: &str) -> Result<Vec<Segment>, String> {
        let mut names: Vec<_> = text.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        if text.starts_with('/') || text.starts_with("~/") || names.contains(&"..") {
            return Err(format!(
                "`{text}` is not a path within the mounted directory; write `./app/secrets` for one place in it, or `secrets` for any depth"
            ));
        }
        // A match covers all that is beneath it, and may start at any depth.
        while names.len() > 1 && names.last() == Some(&"**") {
            names.pop();
        }
        while names.len() > 1 && names[0] == "**" && !text.starts_with("./") {
            names.remove(0);
        }
        if names.is_empty() || names.len() > MAX_SEGMENTS {
            return Err(format!("`{text}` must have from 1 to {MAX_SEGMENTS} names"));
        }
        let mut segments = Vec::with_capacity(names.len());
        for (position, name) in names.iter().enumerate() {
            let is_last = position + 1 == names.len();
            if *name == "**" && !is_last {
                segments.push(Segment::AnyDepth);
                continue;
            }
            let glob = self.glob(name).map_err(|error| error.to_string())?;
            self.is_last[glob] |= is_last;
            // A name with brackets still counts as literal, because brackets are how special
            // characters are escaped.
            segments.push(Segment::Name { glob, is_literal: !name.contains(['*', '?']) });
        }
        Ok(segments)
    }

    fn glob(&mut self, name: &str) -> Result<usize, globset::Error> {
        let name = fold(name);
        if let Some(&index) = self.indexes.get(&*name) {
            return Ok(index);
        }
        self.globs.push(Glob::new(&name)?);
        self.prefilter.add(&name);
        self.is_last.push(false);
        self.indexes.insert(name.into_owned(), self.globs.len() - 1);
        Ok(self.globs.len() - 1)
    }
}
