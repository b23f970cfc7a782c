//! `-P`: Perl's expressions, through `fancy-regex`.

use std::{cell::OnceCell, ops::Range};

use fancy_regex::{BytesMode, Expr, LookAround, Regex, RegexBuilder, RegexInput};
use memchr::{memchr, memmem, memrchr};
use toolcell_command::{Error, Result};
use toolcell_regex::{Extent, PerlClasses, first_character, pcre_to_fancy};

use super::options::Options;

pub(super) struct Perl {
    pattern: String,
    ignore_case: bool,
    utf8: bool,
    line_end: u8,
    /// A text, which may be empty, that is in every line that matches.
    required: memmem::Finder<'static>,
    /// Its `\w` and `\b` are Unicode's, which makes no difference in a line of ASCII.
    fast: Regex,
    /// For other lines in UTF-8. Its `\w` and `\b` are ASCII's, as in GNU grep.
    exact: OnceCell<Regex>,
}

impl Perl {
    pub(super) fn new(options: &Options) -> Result<Self> {
        let Options { ignore_case, utf8, line_end, .. } = *options;
        let [pattern] = &options.patterns[..] else {
            return Err(Error::new("the -P option only supports a single pattern"));
        };
        let pattern = if utf8 {
            str::from_utf8(pattern).map_err(|_| Error::new("the pattern is not UTF-8"))?.into()
        } else {
            let show = |&byte: &u8| match byte {
                0x80.. => format!(r"\x{byte:02X}"),
                _ => char::from(byte).into(),
            };
            pattern.iter().map(show).collect::<String>()
        };
        let pattern = match options.extent() {
            Extent::Any => pattern,
            Extent::Word => format!(r"(?<!\w)(?:{pattern})(?!\w)"),
            Extent::Whole => format!("^(?:{pattern})$"),
        };
        let fast = compile(&pattern, PerlClasses::Unchanged, ignore_case, utf8)?;
        let tree = if ignore_case { None } else { Expr::parse_tree(fast.as_str()).ok() };
        let required = tree.map(|tree| required_text(&tree.expr)).unwrap_or_default();
        let required = memmem::Finder::new(&required).into_owned();
        Ok(Self { pattern, ignore_case, utf8, line_end, required, fast, exact: OnceCell::new() })
    }

    pub(super) fn find_line(&self, lines: &[u8], mut start: usize) -> Result<Option<Range<usize>>> {
        while let Some(hit) = self.required.find(&lines[start..]).map(|at| start + at)
            && let Some(end) = memchr(self.line_end, &lines[hit..]).map(|at| hit + at)
        {
            start += memrchr(self.line_end, &lines[start..hit]).map_or(0, |at| at + 1);
            let line = &lines[start..end];
            if self
                .any_stretch(line, |regex, input| regex.is_match_input(input).map_err(Error::new))?
            {
                return Ok(Some(start..end));
            }
            start = end + 1;
        }
        Ok(None)
    }

    pub(super) fn for_each_part(
        &self,
        line: &[u8],
        mut each: impl FnMut(Range<usize>) -> Result<()>,
    ) -> Result<()> {
        self.any_stretch(line, |regex, input| {
            let Range { mut start, end } = input.get_range();
            while start < end {
                let input = RegexInput::new(line).range(start..end).from_pos(start);
                let Some(found) = regex.find_input(input).map_err(Error::new)? else { break };
                start = found.end();
                if found.range().is_empty() {
                    start += first_character(&line[start..], self.utf8).len();
                } else {
                    each(found.range())?;
                }
            }
            Ok(false)
        })?;
        Ok(())
    }

    /// Calls `search` for each stretch of valid text in `line`, until it returns true. As in PCRE,
    /// no match includes a stray byte.
    fn any_stretch(
        &self,
        line: &[u8],
        mut search: impl FnMut(&Regex, RegexInput<'_, [u8]>) -> Result<bool>,
    ) -> Result<bool> {
        if !self.utf8 || line.is_ascii() {
            return search(&self.fast, RegexInput::new(line));
        }
        let exact = match self.exact.get() {
            Some(exact) => exact,
            None => {
                let exact = compile(&self.pattern, PerlClasses::Ascii, self.ignore_case, true)?;
                self.exact.get_or_init(|| exact)
            }
        };
        let mut start = 0;
        for chunk in line.utf8_chunks() {
            let end = start + chunk.valid().len();
            if search(exact, RegexInput::new(line).range(start..end).from_pos(start))? {
                return Ok(true);
            }
            start = end + chunk.invalid().len();
        }
        Ok(false)
    }
}

/// The longest run of ASCII that is plainly in any line that `expression` matches.
fn required_text(expression: &Expr) -> String {
    match expression {
        Expr::Group(inner) => required_text(inner),
        Expr::LookAround(inner, LookAround::LookAhead | LookAround::LookBehind) => {
            required_text(inner)
        }
        Expr::Concat(parts) => {
            let runs = parts.chunk_by(|one, next| ascii(one).is_some() && ascii(next).is_some());
            let texts = runs.map(|run| run.iter().map(required_text).collect::<String>());
            texts.max_by_key(String::len).unwrap_or_default()
        }
        other => ascii(other).unwrap_or_default().into(),
    }
}

fn ascii(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Literal { val, casei: false } if val.is_ascii() => Some(val),
        _ => None,
    }
}

fn compile(pattern: &str, classes: PerlClasses, ignore_case: bool, utf8: bool) -> Result<Regex> {
    RegexBuilder::new(&pcre_to_fancy(pattern, classes))
        .bytes_mode(if utf8 { BytesMode::UnicodeBytes } else { BytesMode::Ascii })
        .case_insensitive(ignore_case)
        // The call's time limit governs.
        .backtrack_limit(usize::MAX)
        .build()
        .map_err(Error::new)
}
