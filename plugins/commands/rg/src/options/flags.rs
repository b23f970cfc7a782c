//! The flags, and what each one sets.

use std::ffi::OsString;

use bstr::ByteVec;
use ignore::types::TypesBuilder;
use lexopt::{Arg, Parser, prelude::*};

use super::{Binary, Boundary, Case, Mode, Options, SortKey};

const VERSION: &str = "ripgrep 15 (toolcell's rg, built on ripgrep's libraries)\n";

type Parsed = Result<(), lexopt::Error>;

impl Options {
    pub(super) fn read_all(&mut self, parser: &mut Parser) -> Parsed {
        while let Some(argument) = parser.next()? {
            match argument {
                Value(operand) => self.paths.push(operand.into()),
                Short(letter) => self.read_search_option(Short(letter), parser)?,
                Long(name) => {
                    let name = name.to_owned();
                    self.read_search_option(Long(&name), parser)?;
                }
            }
        }
        Ok(())
    }

    /// Each of these three functions passes what it does not know to the next.
    fn read_search_option(&mut self, option: Arg<'_>, parser: &mut Parser) -> Parsed {
        match option {
            Short('e') | Long("regexp") => self.patterns.push(parser.value()?.string()?),
            Short('f') | Long("file") => self.pattern_files.push(parser.value()?.into()),
            Short('s') | Long("case-sensitive") => self.case = Case::Sensitive,
            Short('i') | Long("ignore-case") => self.case = Case::Insensitive,
            Short('S') | Long("smart-case") => self.case = Case::Smart,
            Short('w') | Long("word-regexp") => self.boundary = Some(Boundary::Word),
            Short('x') | Long("line-regexp") => self.boundary = Some(Boundary::Line),
            Short('F') | Long("fixed-strings") => self.fixed_strings = true,
            Short('P') | Long("pcre2") => self.lookaround = true,
            Short('v') | Long("invert-match") => self.invert = true,
            Short('U') | Long("multiline") => self.multiline = true,
            Long("multiline-dotall") => self.dotall = true,
            Long("crlf") => self.crlf = true,
            Long("null-data") => self.null_data = true,
            Long("no-unicode") => self.no_unicode = true,
            Long("stop-on-nonmatch") => self.stop_on_nonmatch = true,
            Short('m') | Long("max-count") => self.max_count = Some(parser.value()?.parse()?),
            Short('a') | Long("text") => self.binary = Binary::AsText,
            Long("binary") => self.binary = Binary::Report,
            Short('E') | Long("encoding") => self.encoding = Some(parser.value()?.string()?),
            // These can't change a result: there is one thread, and no configuration is read.
            Short('j') | Long("threads") => _ = parser.value()?.parse::<usize>()?,
            Long("no-config" | "no-ignore-global" | "no-mmap" | "line-buffered") => {}
            Short('h') | Long("help") => self.mode = Mode::Print(include_str!("help.txt")),
            Short('V') | Long("version") => self.mode = Mode::Print(VERSION),
            other => return self.read_file_option(other, parser),
        }
        Ok(())
    }

    fn read_file_option(&mut self, option: Arg<'_>, parser: &mut Parser) -> Parsed {
        match option {
            Long("files") => self.mode = Mode::ListFiles,
            Long("type-list") => {
                self.mode = Mode::ListTypes;
                self.types();
            }
            Short('g') | Long("glob") => self.globs.push(parser.value()?.string()?),
            Long("iglob") => self.caseless_globs.push(parser.value()?.string()?),
            Long("glob-case-insensitive") => self.all_globs_caseless = true,
            Short('t') | Long("type") => _ = self.types().select(&parser.value()?.string()?),
            Short('T') | Long("type-not") => _ = self.types().negate(&parser.value()?.string()?),
            Long("type-clear") => _ = self.types().clear(&parser.value()?.string()?),
            Long("type-add") => {
                self.types().add_def(&parser.value()?.string()?).map_err(|why| why.to_string())?;
            }
            Long("ignore-file") => self.ignore_files.push(parser.value()?.into()),
            Short('.') | Long("hidden") => self.hidden = true,
            Long("no-hidden") => self.hidden = false,
            Short('L') | Long("follow") => self.follow = true,
            Long("no-follow") => self.follow = false,
            Long("no-ignore") => self.set_no_ignore(true),
            Long("ignore") => self.set_no_ignore(false),
            Long("no-ignore-dot") => self.no_ignore_dot = true,
            Long("no-ignore-vcs") => self.no_ignore_vcs = true,
            Long("no-ignore-exclude") => self.no_ignore_exclude = true,
            Long("no-ignore-parent") => self.no_ignore_parent = true,
            Long("no-require-git") => self.no_require_git = true,
            Short('u') | Long("unrestricted") => {
                self.unrestricted += 1;
                match self.unrestricted {
                    1 => self.set_no_ignore(true),
                    2 => self.hidden = true,
                    3 => self.binary = Binary::Report,
                    _ => return Err("-u can be given three times at most".into()),
                }
            }
            Short('d') | Long("max-depth" | "maxdepth") => {
                self.max_depth = Some(parser.value()?.parse()?);
            }
            Long("max-filesize") => self.max_filesize = Some(parser.value()?.parse_with(size)?),
            Long("sort") => self.sort = (parser.value()?.parse_with(sort_key)?, false),
            Long("sortr") => self.sort = (parser.value()?.parse_with(sort_key)?, true),
            Long("sort-files") => self.sort = (SortKey::Path, false),
            other => return self.read_output_option(other, parser),
        }
        Ok(())
    }

    fn read_output_option(&mut self, option: Arg<'_>, parser: &mut Parser) -> Parsed {
        match option {
            Short('c') | Long("count") => self.mode = Mode::Count,
            Long("count-matches") => self.mode = Mode::CountMatches,
            Short('l') | Long("files-with-matches") => self.mode = Mode::FilesWithMatches,
            Long("files-without-match") => self.mode = Mode::FilesWithoutMatch,
            Long("json") => self.mode = Mode::Json,
            Short('n') | Long("line-number") => self.line_number = Some(true),
            Short('N') | Long("no-line-number") => self.line_number = Some(false),
            Short('H') | Long("with-filename") => self.with_filename = Some(true),
            Short('I') | Long("no-filename") => self.with_filename = Some(false),
            Long("column") => self.column = Some(true),
            Long("no-column") => self.column = Some(false),
            Long("heading") => self.heading = true,
            Long("no-heading") => self.heading = false,
            Long("vimgrep") => self.vimgrep = true,
            Long("color") => self.color = parser.value()?.parse_with(color)?,
            Short('p') | Long("pretty") => {
                self.color = true;
                self.heading = true;
                self.line_number = Some(true);
            }
            Short('b') | Long("byte-offset") => self.byte_offset = true,
            Short('o') | Long("only-matching") => self.only_matching = true,
            Short('r') | Long("replace") => {
                self.replacement = Some(parser.value()?.into_encoded_bytes());
            }
            Short('A') | Long("after-context") => self.after = Some(self.context_lines(parser)?),
            Short('B') | Long("before-context") => self.before = Some(self.context_lines(parser)?),
            Short('C') | Long("context") => self.context = self.context_lines(parser)?,
            Long("passthru" | "passthrough") => {
                self.passthru = true;
                self.before = None;
                self.after = None;
                self.context = 0;
            }
            Long("context-separator") => self.context_separator = Some(unescape(parser.value()?)?),
            Long("no-context-separator") => self.context_separator = None,
            Long("field-match-separator") => {
                self.match_field_separator = unescape(parser.value()?)?
            }
            Long("field-context-separator") => {
                self.context_field_separator = unescape(parser.value()?)?;
            }
            Short('0') | Long("null") => self.path_terminator = Some(0),
            Short('M') | Long("max-columns") => {
                self.max_columns = Some(parser.value()?.parse()?).filter(|&columns| columns > 0);
            }
            Long("max-columns-preview") => self.max_columns_preview = true,
            Long("trim") => self.trim = true,
            Long("include-zero") => self.include_zero = true,
            Short('q') | Long("quiet") => self.quiet = true,
            Long("stats") => self.stats = true,
            Long("no-messages") => self.no_messages = true,
            other => return Err(other.unexpected()),
        }
        Ok(())
    }

    /// The file types, which are only set up if an option needs them.
    fn types(&mut self) -> &mut TypesBuilder {
        self.types.get_or_insert_with(|| {
            let mut types = TypesBuilder::new();
            types.add_defaults();
            types
        })
    }

    fn set_no_ignore(&mut self, value: bool) {
        self.no_ignore_dot = value;
        self.no_ignore_vcs = value;
        self.no_ignore_exclude = value;
        self.no_ignore_parent = value;
    }

    fn context_lines(&mut self, parser: &mut Parser) -> Result<usize, lexopt::Error> {
        self.passthru = false;
        parser.value()?.parse()
    }
}

fn unescape(text: OsString) -> Result<Vec<u8>, lexopt::Error> {
    Ok(Vec::unescape_bytes(text.string()?))
}

fn size(text: &str) -> Result<u64, &'static str> {
    let units = [('K', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)];
    let scaled = units.iter().find_map(|(unit, bytes)| Some((text.strip_suffix(*unit)?, *bytes)));
    let (digits, unit) = scaled.unwrap_or((text, 1));
    let bytes = digits.parse::<u64>().ok().and_then(|number| number.checked_mul(unit));
    bytes.ok_or("a size is a number, with K, M or G after it if you like")
}

fn sort_key(text: &str) -> Result<SortKey, &'static str> {
    match text {
        "none" => Ok(SortKey::None),
        "path" => Ok(SortKey::Path),
        "modified" => Ok(SortKey::Modified),
        _ => Err("files can be sorted by path, modified or none"),
    }
}

/// Output is never a terminal.
fn color(text: &str) -> Result<bool, &'static str> {
    match text {
        "never" | "auto" => Ok(false),
        "always" | "ansi" => Ok(true),
        _ => Err("the choices are never, auto, always and ansi"),
    }
}
