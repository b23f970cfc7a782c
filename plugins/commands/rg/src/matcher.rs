//! The pattern: ripgrep's own engine, or with `-P` one that has look-around and back-references.

use fancy_regex::{BytesMode, RegexBuilder};
use grep_matcher::{ByteSet, Captures, LineMatchKind, LineTerminator, Match, Matcher};
use grep_regex::{ErrorKind, RegexCaptures, RegexMatcher, RegexMatcherBuilder};
use toolcell_regex::{PerlClasses, pcre_to_fancy};

use crate::options::{Binary, Boundary, Case, Options};

/// ASCII's character for one that can't be shown.
const SUBSTITUTE: u8 = 0x1A;

pub(crate) enum AnyMatcher {
    Plain(Box<RegexMatcher>),
    Lookaround(Box<fancy_regex::Regex>),
}

pub(crate) enum AnyCaptures {
    Plain(RegexCaptures),
    Lookaround(Vec<Option<Match>>),
}

impl AnyMatcher {
    pub(crate) fn new(options: &Options) -> Result<Self, String> {
        if options.lookaround && !options.fixed_strings && !options.patterns.is_empty() {
            let regex = lookaround(options).map_err(|error| error.to_string())?;
            return Ok(Self::Lookaround(Box::new(regex)));
        }
        let matcher = plain(options).map_err(|error| match error.kind() {
            ErrorKind::NotAllowed(_) => format!("{error}; -U lets a match span lines"),
            ErrorKind::Banned(_) => format!("{error}; -a searches binary files as text"),
            _ => format!("{error}\n-F takes a pattern as it is, and -P allows look-around."),
        });
        Ok(Self::Plain(Box::new(matcher?)))
    }
}

fn plain(options: &Options) -> Result<RegexMatcher, grep_regex::Error> {
    let mut builder = RegexMatcherBuilder::new();
    builder
        .multi_line(true)
        .unicode(!options.no_unicode)
        .fixed_strings(options.fixed_strings)
        .case_insensitive(options.case == Case::Insensitive)
        .case_smart(options.case == Case::Smart)
        .word(options.boundary == Some(Boundary::Word))
        .whole_line(options.boundary == Some(Boundary::Line))
        .dot_matches_new_line(options.multiline && options.dotall)
        .crlf(options.crlf);
    if options.multiline {
        builder.line_terminator(None);
    } else if options.null_data {
        builder.line_terminator(Some(0));
    } else if !options.crlf {
        builder.line_terminator(Some(b'\n'));
    }
    if options.binary != Binary::AsText && !options.null_data {
        builder.ban_byte(Some(0));
    }
    builder.build_many(&options.patterns)
}

fn lookaround(options: &Options) -> fancy_regex::Result<fancy_regex::Regex> {
    let any = format!("(?:{})", options.patterns.join(")|(?:"));
    let ignore_case =
        options.case == Case::Insensitive || options.case == Case::Smart && !has_capital(&any);
    let pattern = match options.boundary {
        None => any,
        Some(Boundary::Word) => format!(r"(?<!\w)(?:{any})(?!\w)"),
        Some(Boundary::Line) => format!("^(?:{any})$"),
    };
    RegexBuilder::new(&pcre_to_fancy(&pattern, PerlClasses::Unchanged))
        .bytes_mode(if options.no_unicode { BytesMode::Ascii } else { BytesMode::UnicodeBytes })
        .multi_line(true)
        .case_insensitive(ignore_case)
        .dot_matches_new_line(options.multiline && options.dotall)
        .crlf(options.crlf)
        // The call's time limit governs.
        .backtrack_limit(usize::MAX)
        .build()
}

/// Whether a pattern has a capital letter that is not part of an escape such as `\S`.
fn has_capital(pattern: &str) -> bool {
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        if character == '\\' {
            characters.next();
        } else if character.is_uppercase() {
            return true;
        }
    }
    false
}

impl Matcher for AnyMatcher {
    type Captures = AnyCaptures;
    type Error = String;

    fn find_at(&self, haystack: &[u8], at: usize) -> Result<Option<Match>, String> {
        match self {
            Self::Plain(matcher) => matcher.find_at(haystack, at).map_err(message),
            Self::Lookaround(regex) => Ok(groups(regex, haystack, at)?.first().copied().flatten()),
        }
    }

    fn new_captures(&self) -> Result<AnyCaptures, String> {
        match self {
            Self::Plain(matcher) => matcher.new_captures().map(AnyCaptures::Plain).map_err(message),
            Self::Lookaround(_) => Ok(AnyCaptures::Lookaround(Vec::new())),
        }
    }

    fn captures_at(
        &self,
        haystack: &[u8],
        at: usize,
        captures: &mut AnyCaptures,
    ) -> Result<bool, String> {
        match (self, captures) {
            (Self::Plain(matcher), AnyCaptures::Plain(captures)) => {
                matcher.captures_at(haystack, at, captures).map_err(message)
            }
            (Self::Lookaround(regex), AnyCaptures::Lookaround(found)) => {
                *found = groups(regex, haystack, at)?;
                Ok(!found.is_empty())
            }
            _ => unreachable!("captures come from their own matcher"),
        }
    }

    fn capture_count(&self) -> usize {
        match self {
            Self::Plain(matcher) => matcher.capture_count(),
            Self::Lookaround(regex) => regex.captures_len(),
        }
    }

    fn capture_index(&self, name: &str) -> Option<usize> {
        match self {
            Self::Plain(matcher) => matcher.capture_index(name),
            Self::Lookaround(regex) => regex.capture_names().position(|own| own == Some(name)),
        }
    }

    fn non_matching_bytes(&self) -> Option<&ByteSet> {
        match self {
            Self::Plain(matcher) => matcher.non_matching_bytes(),
            Self::Lookaround(_) => None,
        }
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        match self {
            Self::Plain(matcher) => matcher.line_terminator(),
            Self::Lookaround(_) => None,
        }
    }

    fn find_candidate_line(&self, haystack: &[u8]) -> Result<Option<LineMatchKind>, String> {
        match self {
            Self::Plain(matcher) => matcher.find_candidate_line(haystack).map_err(message),
            Self::Lookaround(_) => Ok(self.shortest_match(haystack)?.map(LineMatchKind::Confirmed)),
        }
    }
}

impl Captures for AnyCaptures {
    fn len(&self) -> usize {
        match self {
            Self::Plain(captures) => captures.len(),
            Self::Lookaround(groups) => groups.len(),
        }
    }

    fn get(&self, index: usize) -> Option<Match> {
        match self {
            Self::Plain(captures) => captures.get(index),
            Self::Lookaround(groups) => *groups.get(index)?,
        }
    }
}

/// The groups of the first match at or after `at`. Empty if there is none.
fn groups(
    regex: &fancy_regex::Regex,
    haystack: &[u8],
    at: usize,
) -> Result<Vec<Option<Match>>, String> {
    let search = |haystack: &[u8]| -> Result<Vec<_>, String> {
        let found = regex.captures_from_pos(haystack, at).map_err(message)?;
        let all = found.iter().flat_map(|found| found.iter());
        Ok(all.map(|group| group.map(|group| Match::new(group.start(), group.end()))).collect())
    };
    let found = search(haystack)?;
    let end = found.first().copied().flatten().map_or(haystack.len(), |whole| whole.end());
    if haystack.get(at..end).is_some_and(|passed| str::from_utf8(passed).is_ok()) {
        return Ok(found);
    }
    // `fancy_regex` takes a stray byte for the start of a character, and steps over what follows.
    let mut masked = Vec::with_capacity(haystack.len());
    for chunk in haystack.utf8_chunks() {
        masked.extend(chunk.valid().bytes().chain(chunk.invalid().iter().map(|_| SUBSTITUTE)));
    }
    search(&masked)
}

fn message(error: impl ToString) -> String {
    error.to_string()
}
