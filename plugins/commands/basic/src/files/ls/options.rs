//! The command line of `ls`.

use std::{
    env,
    ffi::{OsStr, OsString},
};

use glob::Pattern;
use lexopt::{Parser, prelude::*};
use toolcell_command::{
    Result,
    arguments::{invalid, number, optional_text, refuse_variables, text},
    fail,
};

use crate::util::{pattern::pattern, size::SizeFormat, time::FULL_ISO};

pub(super) const HELP: &str = "\
Usage: ls [OPTION]... [FILE]...

What is listed:
  -a, --all                  names that start with a dot too; -A leaves out . and ..
  -d, --directory            directories themselves, not what is in them
  -R, --recursive            subdirectories too
  -I, --ignore PATTERN       not the names that match; -B is *~, and --hide yields to -a
  -L, --dereference          what symlinks lead to; -H does so for operands

In what order, if not by name:
  -t, -S, -X, -v, -U         by time, size, extension, version, or none; also --sort WORD
  -r, --reverse              in reverse
  --group-directories-first  directories first

How:
  -l                         with mode, owner, size and time; -g has no owner, -o or -G no group,
                             and -n has their ids
  -1, -C, -x, -m             one a line, in columns, in rows, or with commas; -w N is the width
  -h, --human-readable       sizes as 1.5K and 23M; also --si, -k and --block-size SIZE
  -s, --size                 with the space that each file would take on a disk
  --time-style STYLE         full-iso (or --full-time), long-iso, iso, locale or +FORMAT
  -F, --classify             with / after a directory, * after a program and @ after a symlink;
                             --file-type has no *, and -p only /
  -Q, --quote-name           names in double quotes; -b has escapes, and -N neither
  --color[=WHEN]             without colors; it is refused if TERM, COLORTERM or LS_COLORS asks for them";

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Hidden {
    #[default]
    None,
    AlmostAll,
    All,
}

/// Which symlinks are followed.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Follow {
    None,
    #[default]
    OperandsToDirectories,
    Operands,
    All,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum SortBy {
    #[default]
    Name,
    Time,
    Size,
    Extension,
    Version,
    Nothing,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Layout {
    #[default]
    Lines,
    Long,
    Columns,
    Rows,
    Commas,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Quoting {
    #[default]
    None,
    Escapes,
    Quotes,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) operands: Vec<OsString>,
    pub(super) hidden: Hidden,
    pub(super) lists_directories_themselves: bool,
    pub(super) is_recursive: bool,
    ignored: Vec<Pattern>,
    hidden_patterns: Vec<Pattern>,
    ignores_backups: bool,
    pub(super) follow: Follow,
    pub(super) sort_by: SortBy,
    pub(super) is_reversed: bool,
    pub(super) puts_directories_first: bool,
    pub(super) layout: Layout,
    pub(super) width: usize,
    pub(super) hides_owner: bool,
    pub(super) hides_group: bool,
    pub(super) shows_ids: bool,
    pub(super) shows_usage: bool,
    pub(super) size_format: Option<SizeFormat>,
    /// The formats for old and for recent times.
    pub(super) time_formats: [String; 2],
    /// The marks that may follow a name.
    pub(super) indicators: &'static str,
    pub(super) quoting: Quoting,
}

impl Options {
    /// Returns `None` for `--help`.
    pub(super) fn parse(mut parser: Parser) -> Result<Option<Self>> {
        let width = env::var("COLUMNS").ok().and_then(|width| width.parse().ok()).unwrap_or(80);
        let style = env::var("TIME_STYLE").unwrap_or("locale".into());
        refuse_variables(&[
            "BLOCK_SIZE",
            "BLOCKSIZE",
            "LS_BLOCK_SIZE",
            "QUOTING_STYLE",
            "TABSIZE",
        ])?;
        let mut options = Self { width, time_formats: time_formats(&style)?, ..Self::default() };
        let mut forces_color = false;
        while let Some(argument) = parser.next()? {
            if matches!(
                argument,
                Short('l' | 'g' | 'o' | 'n') | Long("numeric-uid-gid" | "full-time")
            ) {
                options.layout = Layout::Long;
            }
            match argument {
                Short('a') | Long("all") => options.hidden = Hidden::All,
                Short('A') | Long("almost-all") => options.hidden = Hidden::AlmostAll,
                Short('d') | Long("directory") => options.lists_directories_themselves = true,
                Short('R') | Long("recursive") => options.is_recursive = true,
                Short('I') | Long("ignore") => options.ignored.push(pattern(&mut parser)?),
                Long("hide") => options.hidden_patterns.push(pattern(&mut parser)?),
                Short('B') | Long("ignore-backups") => options.ignores_backups = true,
                Short('L') | Long("dereference") => options.follow = Follow::All,
                Short('H') | Long("dereference-command-line") => options.follow = Follow::Operands,
                Short('t') => options.sort_by = SortBy::Time,
                Short('S') => options.sort_by = SortBy::Size,
                Short('X') => options.sort_by = SortBy::Extension,
                Short('v') => options.sort_by = SortBy::Version,
                Short('U') => options.sort_by = SortBy::Nothing,
                Long("sort") => options.sort_by = sort_by(&text(&mut parser)?)?,
                Short('r') | Long("reverse") => options.is_reversed = true,
                Long("group-directories-first") => options.puts_directories_first = true,
                Short('l') => {}
                Short('g') => options.hides_owner = true,
                Short('o' | 'G') | Long("no-group") => options.hides_group = true,
                Short('n') | Long("numeric-uid-gid") => options.shows_ids = true,
                Short('1') if options.layout == Layout::Long => {}
                Short('1') => options.layout = Layout::Lines,
                Short('C') => options.layout = Layout::Columns,
                Short('x') => options.layout = Layout::Rows,
                Short('m') => options.layout = Layout::Commas,
                Short('w') | Long("width") => options.width = number(&mut parser)?,
                Short('h') | Long("human-readable") => {
                    options.size_format = Some(SizeFormat::Human(1024))
                }
                Long("si") => options.size_format = Some(SizeFormat::Human(1000)),
                Long("block-size") => {
                    options.size_format = Some(SizeFormat::parse(&text(&mut parser)?)?)
                }
                // Disk usage is in kibibytes already.
                Short('k') | Long("kibibytes") => {}
                Short('s') | Long("size") => options.shows_usage = true,
                Long("time-style") => options.time_formats = time_formats(&text(&mut parser)?)?,
                Long("full-time") => options.time_formats = time_formats("full-iso")?,
                Short('F') | Long("classify") => options.indicators = "/@|*",
                Long("file-type") => options.indicators = "/@|",
                Short('p') => options.indicators = "/",
                Short('Q') | Long("quote-name") => options.quoting = Quoting::Quotes,
                Short('b') | Long("escape") => options.quoting = Quoting::Escapes,
                Short('N') | Long("literal") => options.quoting = Quoting::None,
                Long("color") => match optional_text(&mut parser)?.as_deref() {
                    None | Some("always" | "yes") => forces_color = true,
                    Some("auto" | "never" | "no" | "none" | "tty") => forces_color = false,
                    Some(other) => return Err(invalid("value for --color", other).with_code(1)),
                },
                Long("help") => return Ok(None),
                Value(operand) => options.operands.push(operand),
                other => return Err(other.unexpected().into()),
            }
        }

        let is_set =
            |name| env::var_os(name).is_some_and(|value| !value.is_empty() && value != "dumb");
        if forces_color && ["TERM", "COLORTERM", "LS_COLORS"].into_iter().any(is_set) {
            fail!("colors are not supported here; use --color=never");
        }
        let shows_symlinks = options.lists_directories_themselves
            || options.layout == Layout::Long
            || options.indicators.contains('*');
        if options.follow == Follow::OperandsToDirectories && shows_symlinks {
            options.follow = Follow::None;
        }
        if options.width == 0 {
            options.width = usize::MAX;
        }
        if options.operands.is_empty() {
            options.operands.push(".".into());
        }
        Ok(Some(options))
    }

    /// Whether a name in a directory is listed.
    pub(super) fn shows(&self, name: &OsStr) -> bool {
        let name = name.to_string_lossy();
        // As in the shell, only a dot matches the dot at the start of a name.
        let may_match =
            |pattern: &&Pattern| !name.starts_with('.') || pattern.as_str().starts_with('.');
        let matches = |patterns: &[Pattern]| {
            patterns.iter().filter(may_match).any(|pattern| pattern.matches(&name))
        };
        let is_hidden = self.hidden == Hidden::None
            && (name.starts_with('.') || matches(&self.hidden_patterns));
        !(is_hidden || matches(&self.ignored) || self.ignores_backups && name.ends_with('~'))
    }

    pub(super) fn needs_metadata(&self) -> bool {
        self.layout == Layout::Long
            || matches!(self.sort_by, SortBy::Time | SortBy::Size)
            || self.is_recursive
            || self.puts_directories_first
            || self.shows_usage
            || !self.indicators.is_empty()
    }
}

fn sort_by(word: &str) -> Result<SortBy> {
    match word {
        "name" => Ok(SortBy::Name),
        "time" => Ok(SortBy::Time),
        "size" => Ok(SortBy::Size),
        "extension" => Ok(SortBy::Extension),
        "version" => Ok(SortBy::Version),
        "none" => Ok(SortBy::Nothing),
        _ => Err(invalid("value for --sort", word).with_code(1)),
    }
}

fn time_formats(style: &str) -> Result<[String; 2]> {
    let formats = match (style, style.strip_prefix('+')) {
        ("locale", _) => ["%b %e  %Y", "%b %e %H:%M"],
        ("iso", _) => ["%F ", "%m-%d %H:%M"],
        ("long-iso", _) => ["%F %H:%M"; 2],
        ("full-iso", _) => [FULL_ISO; 2],
        (_, Some(formats)) => formats.split_once('\n').map_or([formats; 2], Into::into),
        _ => return Err(invalid("time style", style)),
    };
    Ok(formats.map(String::from))
}
