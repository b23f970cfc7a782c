//! What rg's command line asks for.

mod flags;

use std::{io::Read, path::PathBuf};

use grep_printer::{ColorSpecs, default_color_specs};
use ignore::types::TypesBuilder;
use toolcell_command::{Error, Input, Result, arguments::refuse_variables, inherited};
use toolcell_os::FileKind;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Mode {
    #[default]
    Lines,
    Json,
    Count,
    CountMatches,
    FilesWithMatches,
    FilesWithoutMatch,
    ListFiles,
    ListTypes,
    Print(&'static str),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Case {
    #[default]
    Sensitive,
    Insensitive,
    Smart,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Boundary {
    Word,
    Line,
}

/// What to do with a file that has a NUL byte.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Binary {
    /// Pass over it, unless it is named on the command line.
    #[default]
    Skip,
    /// Say whether it matches.
    Report,
    AsText,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum SortKey {
    #[default]
    None,
    Path,
    Modified,
}

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) mode: Mode,
    pub(crate) patterns: Vec<String>,
    /// `-` is stdin. Empty stands for the working directory.
    pub(crate) paths: Vec<PathBuf>,

    pub(crate) case: Case,
    pub(crate) boundary: Option<Boundary>,
    pub(crate) fixed_strings: bool,
    pub(crate) lookaround: bool,
    pub(crate) invert: bool,
    pub(crate) multiline: bool,
    pub(crate) dotall: bool,
    pub(crate) crlf: bool,
    pub(crate) null_data: bool,
    pub(crate) no_unicode: bool,
    pub(crate) stop_on_nonmatch: bool,
    pub(crate) max_count: Option<u64>,
    pub(crate) binary: Binary,
    pub(crate) encoding: Option<String>,

    pub(crate) globs: Vec<String>,
    pub(crate) caseless_globs: Vec<String>,
    pub(crate) all_globs_caseless: bool,
    pub(crate) types: Option<TypesBuilder>,
    pub(crate) ignore_files: Vec<PathBuf>,
    pub(crate) hidden: bool,
    pub(crate) follow: bool,
    pub(crate) no_ignore_dot: bool,
    pub(crate) no_ignore_vcs: bool,
    pub(crate) no_ignore_exclude: bool,
    pub(crate) no_ignore_parent: bool,
    pub(crate) no_require_git: bool,
    pub(crate) max_depth: Option<usize>,
    pub(crate) max_filesize: Option<u64>,
    /// The key, and whether the order is reversed.
    pub(crate) sort: (SortKey, bool),

    pub(crate) line_number: Option<bool>,
    pub(crate) with_filename: Option<bool>,
    pub(crate) column: Option<bool>,
    pub(crate) heading: bool,
    pub(crate) vimgrep: bool,
    pub(crate) color: bool,
    pub(crate) byte_offset: bool,
    pub(crate) only_matching: bool,
    pub(crate) replacement: Option<Vec<u8>>,
    pub(crate) before: Option<usize>,
    pub(crate) after: Option<usize>,
    pub(crate) context: usize,
    pub(crate) passthru: bool,
    pub(crate) context_separator: Option<Vec<u8>>,
    pub(crate) match_field_separator: Vec<u8>,
    pub(crate) context_field_separator: Vec<u8>,
    pub(crate) path_terminator: Option<u8>,
    pub(crate) max_columns: Option<u64>,
    pub(crate) max_columns_preview: bool,
    pub(crate) trim: bool,
    pub(crate) include_zero: bool,
    pub(crate) quiet: bool,
    pub(crate) stats: bool,
    pub(crate) no_messages: bool,

    /// How many times `-u` was given.
    unrestricted: u8,
    pattern_files: Vec<PathBuf>,
}

impl Options {
    pub(crate) fn parse(mut parser: lexopt::Parser) -> Result<Self> {
        refuse_variables(&["RIPGREP_CONFIG_PATH"])?;
        let mut options = Self {
            context_separator: Some(b"--".into()),
            match_field_separator: b":".into(),
            context_field_separator: b"-".into(),
            ..Self::default()
        };
        // ripgrep reads `-A=2` as `-A2`.
        parser.set_short_equals(true);
        options.read_all(&mut parser)?;
        if matches!(options.mode, Mode::ListFiles | Mode::ListTypes | Mode::Print(_)) {
            return Ok(options);
        }

        if options.patterns.is_empty() && options.pattern_files.is_empty() {
            if options.paths.is_empty() {
                return Err(Error::new("a pattern is needed: rg PATTERN [PATH]..."));
            }
            let pattern = options.paths.remove(0).into_os_string().into_string();
            options.patterns.push(pattern.map_err(lexopt::Error::NonUnicodeValue)?);
        }
        for path in &options.pattern_files {
            let mut text = String::new();
            Input::open(path)
                .and_then(|mut file| file.read_to_string(&mut text))
                .map_err(|error| Error::io(path.display(), &error))?;
            options.patterns.extend(text.lines().map(String::from));
        }
        let stdin_is_used = options.pattern_files.iter().any(|path| path.as_os_str() == "-");
        if options.paths.is_empty() && !stdin_is_used && stdin_has_data() {
            options.paths.push("-".into());
        }
        options.mode = match options.mode {
            Mode::CountMatches if options.invert => Mode::Count,
            Mode::Count if options.only_matching => Mode::CountMatches,
            mode => mode,
        };
        options.stats |= options.mode == Mode::Json;
        Ok(options)
    }

    pub(crate) fn color_specs(&self) -> ColorSpecs {
        if !self.color {
            return ColorSpecs::default();
        }
        // The library's defaults have a colour for paths only on Unix and Windows.
        let mut specs = default_color_specs();
        specs.push("path:fg:magenta".parse().expect("the specification is valid"));
        ColorSpecs::new(&specs)
    }
}

/// False for `/dev/null`, which is what `xargs` and a call without input give to a command.
fn stdin_has_data() -> bool {
    let stdin = inherited(0).and_then(|stdin| stdin.metadata());
    stdin.is_ok_and(|stdin| matches!(stdin.kind, FileKind::File | FileKind::Pipe))
}
