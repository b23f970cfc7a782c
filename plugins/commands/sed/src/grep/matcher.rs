//! The patterns, compiled.

use std::ops::Range;

use toolcell_command::{Error, Result, warn};
use toolcell_regex::{Dialect, LineFinder, Regex, Syntax, first_character};

use super::{
    options::{Language, Options},
    perl::Perl,
};

pub(super) enum Matcher {
    Posix(Box<Posix>),
    Perl(Box<Perl>),
}

pub(super) struct Posix {
    lines: LineFinder,
    /// Only compiled if the output shows where in a line the matches are.
    parts: Option<Regex>,
    utf8: bool,
}

impl Matcher {
    pub(super) fn new(options: &Options) -> Result<Self> {
        let Options { patterns, ignore_case, utf8, line_end, .. } = options;
        let dialect = match options.language {
            Some(Language::Perl) if !patterns.is_empty() => {
                return Ok(Self::Perl(Box::new(Perl::new(options)?)));
            }
            Some(Language::Posix(dialect)) => dialect,
            _ => Dialect::Grep,
        };
        let syntax = Syntax {
            ignore_case: *ignore_case,
            extent: options.extent(),
            ..Syntax::new(dialect, *utf8)
        };
        let lines = LineFinder::new(patterns, syntax, *line_end).map_err(Error::new)?;
        if let Some(operator) = lines.idle_operator() {
            warn(format_args!("warning: {operator} at start of expression"));
        }
        let shows_parts = options.only_matching || options.color;
        let parts = shows_parts.then(|| Regex::any_of(patterns, syntax));
        let parts = parts.transpose().map_err(Error::new)?;
        Ok(Self::Posix(Box::new(Posix { lines, parts, utf8: *utf8 })))
    }

    /// The first of `lines` that matches at or after `start`, without its end. Every line has one.
    #[inline]
    pub(super) fn find_line(&self, lines: &[u8], start: usize) -> Result<Option<Range<usize>>> {
        match self {
            Self::Posix(posix) => Ok(posix.lines.find_at(lines, start)),
            Self::Perl(perl) => perl.find_line(lines, start),
        }
    }

    /// Calls `each` for the matches in `line` that are not empty.
    pub(super) fn for_each_part(
        &self,
        line: &[u8],
        mut each: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let posix = match self {
            Self::Posix(posix) => posix,
            Self::Perl(perl) => return perl.for_each_part(line, each),
        };
        let regex = posix.parts.as_ref().expect("only -o and --color ask for parts");
        let mut start = 0;
        while start < line.len()
            && let Some(found) = regex.find_at(line, start)
        {
            start = found.end;
            if found.is_empty() {
                start += first_character(&line[start..], posix.utf8).len();
            } else {
                each(found)?;
            }
        }
        Ok(())
    }
}
