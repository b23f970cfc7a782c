//! diff's command line.

use std::ffi::OsString;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use lexopt::{Parser, prelude::*};
use toolcell_command::{Error, Result, fs};

use crate::quote;

pub(super) const HELP: &str = "\
Usage: diff [OPTION]... FILE1 FILE2

Compares files or directories. The exit code is 0 if they are the same, 1 if not, 2 after an error.
  -u, -U N, --unified[=N]    unified format, with 3 or N lines of context
  -c, -C N, --context[=N]    context format
  -p, --show-c-function      name the function that each hunk is in
  -L, --label=TEXT           show TEXT instead of a file's name and time (once for each file)
  -y, --side-by-side         two columns; with -W N (--width), -t (--expand-tabs), --left-column
                             and --suppress-common-lines
  --old-line-format=FORMAT, --new-line-format=FORMAT, --unchanged-line-format=FORMAT
                             print each line as FORMAT, in which are %L, %l, %dn and %%
  -q, --brief                only say whether files differ
  -s, --report-identical-files
  --normal, --color[=WHEN], -a (--text), -d (--minimal)
  -r, --recursive            compare subdirectories too
  -N, --new-file             take a missing file as empty
  -x, --exclude=PATTERN      leave out these names; -X FILE (--exclude-from) reads patterns
  --no-dereference           compare symlinks themselves
  -i, --ignore-case          -w, --ignore-all-space       -b, --ignore-space-change
  -B, --ignore-blank-lines   -Z, --ignore-trailing-space  --strip-trailing-cr
";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Format {
    #[default]
    Normal,
    Unified,
    Context,
    SideBySide,
    Lines,
}

/// Which white space is no difference. Each includes those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum IgnoredSpace {
    #[default]
    None,
    Trailing,
    Amount,
    All,
}

/// What does not count as a difference.
#[derive(Default, PartialEq)]
pub(super) struct Ignored {
    pub(super) case: bool,
    pub(super) space: IgnoredSpace,
    pub(super) blank_lines: bool,
    pub(super) trailing_cr: bool,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) operands: Vec<OsString>,
    /// The options as they were typed, each after a space.
    pub(super) typed: String,
    pub(super) format: Format,
    pub(super) context: usize,
    pub(super) show_function: bool,
    pub(super) labels: Vec<OsString>,
    pub(super) color: bool,
    pub(super) width: usize,
    pub(super) expand_tabs: bool,
    pub(super) left_column: bool,
    pub(super) suppress_common: bool,
    /// The formats of old, new and unchanged lines.
    pub(super) line_formats: [Option<OsString>; 3],
    pub(super) brief: bool,
    pub(super) report_identical: bool,
    pub(super) text: bool,
    pub(super) minimal: bool,
    pub(super) recursive: bool,
    pub(super) new_file: bool,
    pub(super) no_dereference: bool,
    pub(super) excluded: GlobSet,
    pub(super) ignored: Ignored,
}

impl Options {
    /// Returns `None` for `--help`.
    pub(super) fn parse(mut parser: Parser) -> Result<Option<Self>> {
        let mut words: Vec<_> = parser.raw_args()?.as_slice().iter().map(quote::shell).collect();
        let mut options = Self { width: 130, ..Self::default() };
        let mut excluded = Vec::new();
        while let Some(argument) = parser.next()? {
            let space = &mut options.ignored.space;
            match argument {
                Long("normal") => options.set_format(Format::Normal)?,
                Short('u') => options.set_context(Format::Unified, None)?,
                Short('U') => options.set_context(Format::Unified, Some(parser.value()?))?,
                Long("unified") => options.set_context(Format::Unified, parser.optional_value())?,
                Short('c') => options.set_context(Format::Context, None)?,
                Short('C') => options.set_context(Format::Context, Some(parser.value()?))?,
                Long("context") => options.set_context(Format::Context, parser.optional_value())?,
                Short('p') | Long("show-c-function") => options.show_function = true,
                Short('L') | Long("label") => options.labels.push(parser.value()?),
                Short('y') | Long("side-by-side") => options.set_format(Format::SideBySide)?,
                Short('W') | Long("width") => {
                    options.width = parser.value()?.parse::<u16>()?.into()
                }
                Short('t') | Long("expand-tabs") => options.expand_tabs = true,
                Long("left-column") => options.left_column = true,
                Long("suppress-common-lines") => options.suppress_common = true,
                Long("old-line-format") => options.set_line_format(0, parser.value()?)?,
                Long("new-line-format") => options.set_line_format(1, parser.value()?)?,
                Long("unchanged-line-format") => options.set_line_format(2, parser.value()?)?,
                Long("color") => options.color = wants_color(parser.optional_value())?,
                Short('q') | Long("brief") => options.brief = true,
                Short('s') | Long("report-identical-files") => options.report_identical = true,
                Short('a') | Long("text") => options.text = true,
                Short('d') | Long("minimal") => options.minimal = true,
                Short('r') | Long("recursive") => options.recursive = true,
                Short('N') | Long("new-file") => options.new_file = true,
                Long("no-dereference") => options.no_dereference = true,
                Short('x') | Long("exclude") => excluded.push(parser.value()?.string()?),
                Short('X') | Long("exclude-from") => {
                    let path = parser.value()?;
                    let text = fs::read(&path);
                    let text = text.map_err(|error| Error::io(path.display(), &error))?;
                    excluded.extend(String::from_utf8_lossy(&text).lines().map(String::from));
                }
                Short('i') | Long("ignore-case") => options.ignored.case = true,
                Short('Z') | Long("ignore-trailing-space") => {
                    *space = IgnoredSpace::Trailing.max(*space);
                }
                Short('b') | Long("ignore-space-change") => {
                    *space = IgnoredSpace::Amount.max(*space);
                }
                Short('w') | Long("ignore-all-space") => *space = IgnoredSpace::All,
                Short('B') | Long("ignore-blank-lines") => options.ignored.blank_lines = true,
                Long("strip-trailing-cr") => options.ignored.trailing_cr = true,
                Long("help") => return Ok(None),
                Value(operand) => {
                    words.remove(words.len() - parser.raw_args()?.as_slice().len() - 1);
                    options.operands.push(operand);
                }
                other => return Err(other.unexpected().into()),
            }
        }
        options.typed = words.iter().flat_map(|word| [" ", word]).collect();
        options.excluded = patterns(&excluded).map_err(Error::new)?;
        if options.show_function && options.format == Format::Normal {
            options.set_context(Format::Context, None)?;
        }
        options.check()?;
        Ok(Some(options))
    }

    /// Whether the lines that the files share are printed too.
    pub(super) fn prints_all_lines(&self) -> bool {
        matches!(self.format, Format::SideBySide | Format::Lines)
    }

    fn set_format(&mut self, format: Format) -> Result<()> {
        if self.format != Format::Normal && self.format != format {
            return Err(Error::new("conflicting output style options"));
        }
        self.format = format;
        Ok(())
    }

    fn set_context(&mut self, format: Format, lines: Option<OsString>) -> Result<()> {
        self.context = self.context.max(lines.map_or(Ok(3), |lines| lines.parse())?);
        self.set_format(format)
    }

    fn set_line_format(&mut self, index: usize, format: OsString) -> Result<()> {
        self.line_formats[index] = Some(format);
        self.set_format(Format::Lines)
    }

    fn check(&self) -> Result<()> {
        let problem = match self.operands.len() {
            0 | 1 => "missing operand",
            3.. => "extra operand",
            _ if self.labels.len() > 2 => "too many file label options",
            _ if self.expand_tabs && self.format != Format::SideBySide => {
                "-t is only supported with -y"
            }
            _ if self.ignored.blank_lines && self.prints_all_lines() => {
                "-B is not supported with -y or with line formats"
            }
            _ => return Ok(()),
        };
        Err(Error::new(problem))
    }
}

/// Stdout is never a terminal, so `auto` means no.
fn wants_color(when: Option<OsString>) -> Result<bool> {
    match when.unwrap_or("auto".into()).string()?.as_str() {
        "always" => Ok(true),
        "auto" | "never" => Ok(false),
        other => Err(Error::new(format_args!("invalid color '{other}'"))),
    }
}

fn patterns(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        // Braces mean nothing here.
        let plain = pattern.replace('{', "[{]").replace('}', "[}]");
        set.add(
            GlobBuilder::new(&plain).backslash_escape(true).allow_unclosed_class(true).build()?,
        );
    }
    set.build()
}
