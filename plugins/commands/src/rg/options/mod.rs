//! What rg's command line asks for.

mod flags;

use grep_printer::ColorSpecs;
use ignore::types::TypesBuilder;

use super::ERROR;
use crate::{Process, process::Failure};

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Mode {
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
pub(super) enum Case {
    #[default]
    Sensitive,
    Insensitive,
    Smart,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Boundary {
    Word,
    Line,
}

/// What to do with a file that has a NUL byte.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Binary {
    /// Pass over it, unless it is named on the command line.
    #[default]
    Skip,
    /// Say whether it matches.
    Report,
    AsText,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum SortKey {
    #[default]
    None,
    Path,
    Modified,
}

#[derive(Default)]
pub(super) struct Options {
    pub(super) mode: Mode,
    pub(super) patterns: Vec<String>,
    /// `-` is stdin. Empty stands for the working directory.
    pub(super) paths: Vec<String>,

    pub(super) case: Case,
    pub(super) boundary: Option<Boundary>,
    pub(super) fixed_strings: bool,
    pub(super) lookaround: bool,
    pub(super) invert: bool,
    pub(super) multiline: bool,
    pub(super) dotall: bool,
    pub(super) crlf: bool,
    pub(super) null_data: bool,
    pub(super) no_unicode: bool,
    pub(super) stop_on_nonmatch: bool,
    pub(super) max_count: Option<u64>,
    pub(super) binary: Binary,
    pub(super) encoding: Option<String>,

    pub(super) globs: Vec<String>,
    pub(super) caseless_globs: Vec<String>,
    pub(super) all_globs_caseless: bool,
    pub(super) types: Option<TypesBuilder>,
    pub(super) ignore_files: Vec<String>,
    pub(super) hidden: bool,
    pub(super) follow: bool,
    pub(super) no_ignore_dot: bool,
    pub(super) no_ignore_vcs: bool,
    pub(super) no_ignore_exclude: bool,
    pub(super) no_ignore_parent: bool,
    pub(super) no_require_git: bool,
    pub(super) max_depth: Option<usize>,
    pub(super) max_filesize: Option<u64>,
    /// The key, and whether the order is reversed.
    pub(super) sort: (SortKey, bool),

    pub(super) line_number: Option<bool>,
    pub(super) with_filename: Option<bool>,
    pub(super) column: Option<bool>,
    pub(super) heading: bool,
    pub(super) vimgrep: bool,
    pub(super) color: bool,
    pub(super) byte_offset: bool,
    pub(super) only_matching: bool,
    pub(super) replacement: Option<Vec<u8>>,
    pub(super) before: Option<usize>,
    pub(super) after: Option<usize>,
    pub(super) context: usize,
    pub(super) passthru: bool,
    pub(super) context_separator: Option<Vec<u8>>,
    pub(super) match_field_separator: Vec<u8>,
    pub(super) context_field_separator: Vec<u8>,
    pub(super) path_terminator: Option<u8>,
    pub(super) max_columns: Option<u64>,
    pub(super) max_columns_preview: bool,
    pub(super) trim: bool,
    pub(super) include_zero: bool,
    pub(super) quiet: bool,
    pub(super) stats: bool,
    pub(super) no_messages: bool,

    /// How many times `-u` was given.
    unrestricted: u8,
    pattern_files: Vec<String>,
}

impl Options {
    pub(super) fn parse(process: &mut Process<'_>) -> Result<Self, Failure> {
        let mut options = Self {
            context_separator: Some(b"--".into()),
            match_field_separator: b":".into(),
            context_field_separator: b"-".into(),
            ..Self::default()
        };
        options.read_all(&mut process.options()).map_err(|error| Failure::usage(ERROR, error))?;
        if matches!(options.mode, Mode::ListFiles | Mode::ListTypes | Mode::Print(_)) {
            return Ok(options);
        }

        if options.patterns.is_empty() && options.pattern_files.is_empty() {
            if options.paths.is_empty() {
                return Err(Failure::new(ERROR, "a pattern is needed: rg PATTERN [PATH]..."));
            }
            options.patterns.push(options.paths.remove(0));
        }
        for path in &options.pattern_files {
            let failed = |why: String| Failure::new(ERROR, format!("{path}: {why}"));
            let bytes = process.read(path).map_err(|error| failed(error.to_string()))?;
            let text = String::from_utf8(bytes).map_err(|error| failed(error.to_string()))?;
            options.patterns.extend(text.lines().map(String::from));
        }
        let stdin_is_used = options.pattern_files.iter().any(|path| path == "-");
        if options.paths.is_empty() && process.stdin_is_redirected && !stdin_is_used {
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

    pub(super) fn color_specs(&self) -> ColorSpecs {
        if self.color { ColorSpecs::default_with_color() } else { ColorSpecs::default() }
    }
}
