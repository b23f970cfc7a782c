//! grep's command line.

use std::{ffi::OsString, io::Read, mem, num::IntErrorKind, path::PathBuf};

use lexopt::{Arg, Parser, prelude::*};
use toolcell_command::{Error, Input, Result};
use toolcell_regex::{Dialect, Extent, locale_is_utf8};

use super::filter::Filter;

pub(super) const HELP: &str = include_str!("help.txt");

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Language {
    Posix(Dialect),
    Perl,
}

/// What is printed for a file.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Report {
    #[default]
    Lines,
    Count,
    FilesWithMatch,
    FilesWithoutMatch,
    Nothing,
}

/// What to do with a file that has a NUL byte.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Binary {
    /// Say whether it matches.
    #[default]
    Summarize,
    AsText,
    WithoutMatch,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Directories {
    /// Which fails.
    #[default]
    Read,
    Recurse,
    Skip,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) patterns: Vec<Vec<u8>>,
    pub(super) language: Option<Language>,
    pub(super) ignore_case: bool,
    pub(super) invert: bool,
    pub(super) utf8: bool,
    pub(super) line_end: u8,
    whole_words: bool,
    whole_lines: bool,

    /// `-` is stdin.
    pub(super) operands: Vec<PathBuf>,
    pub(super) directories: Directories,
    pub(super) follow_symlinks: bool,
    /// Without `-D`, only the devices and pipes that the command line names are read.
    pub(super) read_devices: Option<bool>,
    pub(super) files: Filter,
    pub(super) dirs: Filter,
    pub(super) binary: Binary,
    pub(super) label: Option<OsString>,

    pub(super) report: Report,
    pub(super) max_count: Option<u64>,
    pub(super) only_matching: bool,
    pub(super) with_filename: Option<bool>,
    pub(super) line_number: bool,
    pub(super) byte_offset: bool,
    pub(super) initial_tab: bool,
    pub(super) null_after_name: bool,
    pub(super) color: bool,
    pub(super) line_buffered: bool,
    pub(super) no_messages: bool,
    pub(super) before: Option<u64>,
    pub(super) after: Option<u64>,
    pub(super) group_separator: Option<Vec<u8>>,

    has_patterns: bool,
    context: Option<u64>,
    count: bool,
    quiet: bool,
}

impl Options {
    /// None if help is asked for.
    pub(super) fn parse(mut parser: Parser, dialect: Option<Dialect>) -> Result<Option<Self>> {
        let mut options = Self {
            language: dialect.map(Language::Posix),
            utf8: locale_is_utf8(),
            line_end: b'\n',
            group_separator: Some(b"--".into()),
            ..Self::default()
        };
        // The digits of `-NUM` come as separate options.
        let mut digits = String::new();
        while let Some(argument) = parser.next()? {
            let earlier_digits = mem::take(&mut digits);
            match argument {
                Value(operand) => options.operands.push(operand.into()),
                Long("help") => return Ok(None),
                Short(digit @ '0'..='9') => {
                    let number = format!("{earlier_digits}{digit}");
                    options.context = Some(context_length(number.as_str().into())?);
                    if parser.try_raw_args().is_none() {
                        digits = number;
                    }
                }
                Short(letter) => options.read_search_option(Short(letter), &mut parser)?,
                Long(name) => {
                    let name = name.to_owned();
                    options.read_search_option(Long(&name), &mut parser)?;
                }
            }
        }

        if !options.has_patterns {
            if options.operands.is_empty() {
                return Err(Error::new(format_args!("no pattern was given\n{HELP}")));
            }
            let patterns = options.operands.remove(0);
            options.add_patterns(patterns.as_os_str().as_encoded_bytes());
        }
        options.before = options.before.or(options.context);
        options.after = options.after.or(options.context);
        if options.quiet {
            options.report = Report::Nothing;
        } else if options.count && options.report == Report::Lines {
            options.report = Report::Count;
        }
        Ok(Some(options))
    }

    pub(super) fn extent(&self) -> Extent {
        if self.whole_lines {
            Extent::Whole
        } else if self.whole_words {
            Extent::Word
        } else {
            Extent::Any
        }
    }

    /// Whether it is plain that no line can be selected. GNU grep then opens no file.
    pub(super) fn selects_nothing(&self) -> bool {
        let matches_all = matches!(&self.patterns[..], [pattern] if pattern.is_empty())
            && self.extent() == Extent::Any;
        self.max_count == Some(0)
            || if self.invert { matches_all } else { self.patterns.is_empty() }
    }

    /// Each of these three functions passes what it does not know to the next.
    fn read_search_option(&mut self, option: Arg<'_>, parser: &mut Parser) -> Result<()> {
        match option {
            Short('G') | Long("basic-regexp") => self.choose(Language::Posix(Dialect::Grep))?,
            Short('E') | Long("extended-regexp") => self.choose(Language::Posix(Dialect::Egrep))?,
            Short('F') | Long("fixed-strings") => self.choose(Language::Posix(Dialect::Literal))?,
            Short('P') | Long("perl-regexp") => self.choose(Language::Perl)?,
            Short('e') | Long("regexp") => self.add_patterns(parser.value()?.as_encoded_bytes()),
            Short('f') | Long("file") => {
                self.patterns.extend(read_lines(parser.value()?)?);
                self.has_patterns = true;
            }
            Short('i' | 'y') | Long("ignore-case") => self.ignore_case = true,
            Long("no-ignore-case") => self.ignore_case = false,
            Short('w') | Long("word-regexp") => self.whole_words = true,
            Short('x') | Long("line-regexp") => self.whole_lines = true,
            Short('v') | Long("invert-match") => self.invert = true,
            Short('z') | Long("null-data") => self.line_end = 0,
            other => return self.read_file_option(other, parser),
        }
        Ok(())
    }

    fn read_file_option(&mut self, option: Arg<'_>, parser: &mut Parser) -> Result<()> {
        match option {
            Short('r') | Long("recursive") => self.directories = Directories::Recurse,
            Short('R') | Long("dereference-recursive") => {
                self.directories = Directories::Recurse;
                self.follow_symlinks = true;
            }
            Short('d') | Long("directories") => {
                use Directories::{Read, Recurse, Skip};
                let choices = [("read", Read), ("recurse", Recurse), ("skip", Skip)];
                self.directories = choice(parser.value()?, &choices)?;
            }
            Short('D') | Long("devices") => {
                let choices = [("read", true), ("skip", false)];
                self.read_devices = Some(choice(parser.value()?, &choices)?);
            }
            Long("include") => self.files.add(parser.value()?.as_encoded_bytes(), true)?,
            Long("exclude") => self.files.add(parser.value()?.as_encoded_bytes(), false)?,
            Long("exclude-from") => {
                for glob in read_lines(parser.value()?)? {
                    self.files.add(glob.trim_ascii_end(), false)?;
                }
            }
            Long("exclude-dir") => {
                let mut glob = parser.value()?.into_encoded_bytes();
                while glob.len() > 1 && glob.ends_with(b"/") {
                    glob.pop();
                }
                self.dirs.add(&glob, false)?;
            }
            Short('a') | Long("text") => self.binary = Binary::AsText,
            Short('I') => self.binary = Binary::WithoutMatch,
            Long("binary-files") => {
                use Binary::{AsText, Summarize, WithoutMatch};
                let choices =
                    [("binary", Summarize), ("text", AsText), ("without-match", WithoutMatch)];
                self.binary = choice(parser.value()?, &choices)?;
            }
            // Line ends are never translated.
            Short('U') | Long("binary") => {}
            other => return self.read_output_option(other, parser),
        }
        Ok(())
    }

    fn read_output_option(&mut self, option: Arg<'_>, parser: &mut Parser) -> Result<()> {
        match option {
            Short('c') | Long("count") => self.count = true,
            Short('l') | Long("files-with-matches") => self.report = Report::FilesWithMatch,
            Short('L') | Long("files-without-match") => self.report = Report::FilesWithoutMatch,
            Short('q') | Long("quiet" | "silent") => self.quiet = true,
            Short('s') | Long("no-messages") => self.no_messages = true,
            Short('o') | Long("only-matching") => self.only_matching = true,
            Short('m') | Long("max-count") => {
                let count = number(&parser.value()?).ok_or_else(|| Error::new("invalid max count"));
                // A negative count is no limit.
                self.max_count = count?.try_into().ok();
            }
            Short('n') | Long("line-number") => self.line_number = true,
            Short('b') | Long("byte-offset") => self.byte_offset = true,
            Short('H') | Long("with-filename") => self.with_filename = Some(true),
            Short('h') | Long("no-filename") => self.with_filename = Some(false),
            Long("label") => self.label = Some(parser.value()?),
            Short('T') | Long("initial-tab") => self.initial_tab = true,
            Short('Z') | Long("null") => self.null_after_name = true,
            Long("line-buffered") => self.line_buffered = true,
            Long("color" | "colour") => {
                // Output is never a terminal.
                let choices = [("always", true), ("never", false), ("auto", false)];
                self.color = choice(parser.optional_value().unwrap_or("auto".into()), &choices)?;
            }
            Short('A') | Long("after-context") => {
                self.after = Some(context_length(parser.value()?)?)
            }
            Short('B') | Long("before-context") => {
                self.before = Some(context_length(parser.value()?)?);
            }
            Short('C') | Long("context") => self.context = Some(context_length(parser.value()?)?),
            Long("group-separator") => {
                self.group_separator = Some(parser.value()?.into_encoded_bytes());
            }
            Long("no-group-separator") => self.group_separator = None,
            other => return Err(other.unexpected().into()),
        }
        Ok(())
    }

    fn choose(&mut self, language: Language) -> Result<()> {
        if self.language.replace(language).is_some_and(|earlier| earlier != language) {
            return Err(Error::new("conflicting matchers specified"));
        }
        Ok(())
    }

    fn add_patterns(&mut self, lines: &[u8]) {
        self.patterns.extend(lines.split(|&byte| byte == b'\n').map(Vec::from));
        self.has_patterns = true;
    }
}

fn read_lines(path: OsString) -> Result<Vec<Vec<u8>>> {
    let mut text = Vec::new();
    Input::open(&path)
        .and_then(|mut file| file.read_to_end(&mut text))
        .map_err(|error| Error::io(path.display(), &error))?;
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    Ok(lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line).into()).collect())
}

fn choice<T: Copy>(value: OsString, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| value == *name);
    found.map(|(_, meaning)| *meaning).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|(name, _)| *name).collect();
        Error::new(format_args!("'{}' is not one of {}", value.display(), names.join(", ")))
    })
}

/// A number that is too large counts as the largest.
fn number(text: &OsString) -> Option<i64> {
    match text.to_str()?.trim_start().parse::<i64>() {
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Some(i64::MAX),
        parsed => parsed.ok(),
    }
}

fn context_length(text: OsString) -> Result<u64> {
    let length = number(&text).and_then(|number| number.try_into().ok());
    length.ok_or_else(|| Error::new(format!("{}: invalid context length argument", text.display())))
}
