//! Searches one file at a time, and prints what the options ask for.

use std::{
    io::{self, Read, Write},
    path::Path,
    time::Duration,
};

use grep_matcher::LineTerminator;
use grep_printer::{
    JSON, JSONBuilder, Standard, StandardBuilder, Stats, Summary, SummaryBuilder, SummaryKind,
};
use grep_searcher::{BinaryDetection, Encoding, Searcher, SearcherBuilder, Sink};
use serde_json::json;
use termcolor::{Ansi, NoColor, WriteColor};
use toolcell_command::{Error, Result, Stdout};

use crate::{
    matcher::AnyMatcher,
    options::{Binary, Mode, Options},
    walk::Haystack,
};

type Writer = Box<dyn WriteColor>;

enum Printer {
    Standard(Standard<Writer>),
    Summary(Summary<Writer>),
    Json(JSON<Writer>),
}

pub(crate) struct Search<'a> {
    options: &'a Options,
    matcher: AnyMatcher,
    searcher: Searcher,
    printer: Printer,
    stats: Stats,
}

impl<'a> Search<'a> {
    pub(crate) fn new(options: &'a Options, names_files: bool) -> Result<Self> {
        Ok(Self {
            options,
            matcher: AnyMatcher::new(options).map_err(Error::new)?,
            searcher: searcher(options)?,
            printer: printer(options, names_files, stdout(options)),
            stats: Stats::new(),
        })
    }

    /// Whether the file counts as a match.
    pub(crate) fn run(&mut self, haystack: &Haystack) -> io::Result<bool> {
        self.searcher.set_binary_detection(match self.options.binary {
            _ if self.options.null_data => BinaryDetection::none(),
            Binary::AsText => BinaryDetection::none(),
            Binary::Skip if !haystack.is_explicit => BinaryDetection::quit(0),
            Binary::Skip | Binary::Report => BinaryDetection::convert(0),
        });
        let name = haystack.name();
        let (matched, stats) =
            self.printer.search(&mut self.searcher, &self.matcher, name, &mut haystack.open()?)?;
        if let Some(stats) = stats {
            self.stats += stats;
        }
        Ok(matched)
    }

    pub(crate) fn print_stats(&mut self, elapsed: Duration) -> io::Result<()> {
        if !self.options.stats {
            return Ok(());
        }
        let stats = &self.stats;
        let writer = match &mut self.printer {
            Printer::Standard(printer) => printer.get_mut(),
            Printer::Summary(printer) => printer.get_mut(),
            Printer::Json(printer) => printer.get_mut(),
        };
        let seconds = elapsed.as_secs_f64();
        if self.options.mode == Mode::Json {
            let human = format!("{seconds:.6}s");
            let total =
                json!({"secs": elapsed.as_secs(), "nanos": elapsed.subsec_nanos(), "human": human});
            let data = json!({"elapsed_total": total, "stats": stats});
            return writeln!(writer, "{}", json!({"data": data, "type": "summary"}));
        }
        writeln!(writer, "\n{} matches", stats.matches())?;
        writeln!(writer, "{} matched lines", stats.matched_lines())?;
        writeln!(writer, "{} files contained matches", stats.searches_with_match())?;
        writeln!(writer, "{} files searched", stats.searches())?;
        writeln!(writer, "{} bytes printed", stats.bytes_printed())?;
        writeln!(writer, "{} bytes searched", stats.bytes_searched())?;
        writeln!(writer, "{:.6} seconds spent searching", stats.elapsed().as_secs_f64())?;
        writeln!(writer, "{seconds:.6} seconds total")
    }
}

impl Printer {
    fn search(
        &mut self,
        searcher: &mut Searcher,
        matcher: &AnyMatcher,
        name: &Path,
        content: &mut dyn Read,
    ) -> io::Result<(bool, Option<Stats>)> {
        // The searcher is compiled once for all three printers.
        let mut search = |sink: Box<dyn Sink<Error = io::Error> + '_>| {
            searcher.search_reader(matcher, &mut *content, sink)
        };
        Ok(match self {
            Self::Standard(printer) => {
                let mut sink = printer.sink_with_path(matcher, name);
                search(Box::new(&mut sink))?;
                (sink.has_match(), sink.stats().cloned())
            }
            Self::Summary(printer) => {
                let mut sink = printer.sink_with_path(matcher, name);
                search(Box::new(&mut sink))?;
                (sink.has_match(), sink.stats().cloned())
            }
            Self::Json(printer) => {
                let mut sink = printer.sink_with_path(matcher, name);
                search(Box::new(&mut sink))?;
                (sink.has_match(), Some(sink.stats().clone()))
            }
        })
    }
}

pub(crate) fn stdout(options: &Options) -> Writer {
    if options.color { Box::new(Ansi::new(Stdout)) } else { Box::new(NoColor::new(Stdout)) }
}

/// The lines before and after a match. `-B` and `-A` win over `-C` in any order.
fn context(options: &Options) -> (usize, usize) {
    (options.before.unwrap_or(options.context), options.after.unwrap_or(options.context))
}

fn column(options: &Options) -> bool {
    options.column.unwrap_or(options.vimgrep)
}

fn searcher(options: &Options) -> Result<Searcher> {
    let (before, after) = context(options);
    let numbered = options.mode == Mode::Json || column(options) || options.vimgrep;
    let mut builder = SearcherBuilder::new();
    builder
        .line_number(options.line_number.unwrap_or(numbered))
        .invert_match(options.invert)
        .multi_line(options.multiline)
        .max_matches(options.max_count)
        .stop_on_nonmatch(options.stop_on_nonmatch)
        .before_context(before)
        .after_context(after)
        .passthru(options.passthru);
    if options.null_data {
        builder.line_terminator(LineTerminator::byte(0));
    } else if options.crlf {
        builder.line_terminator(LineTerminator::crlf());
    }
    match options.encoding.as_deref() {
        None | Some("auto") => &mut builder,
        Some("none") => builder.bom_sniffing(false),
        Some(label) => builder.encoding(Some(Encoding::new(label).map_err(Error::new)?)),
    };
    Ok(builder.build())
}

fn printer(options: &Options, names_files: bool, writer: Writer) -> Printer {
    let kind = match options.mode {
        Mode::FilesWithoutMatch if options.quiet => SummaryKind::QuietWithoutMatch,
        _ if options.quiet => SummaryKind::QuietWithMatch,
        Mode::Count => SummaryKind::Count,
        Mode::CountMatches => SummaryKind::CountMatches,
        Mode::FilesWithMatches => SummaryKind::PathWithMatch,
        Mode::FilesWithoutMatch => SummaryKind::PathWithoutMatch,
        Mode::Json => {
            let replacement = options.replacement.clone();
            return Printer::Json(JSONBuilder::new().replacement(replacement).build(writer));
        }
        _ => return Printer::Standard(standard_printer(options, names_files, writer)),
    };
    let summary = SummaryBuilder::new()
        .kind(kind)
        .path(names_files)
        .path_terminator(options.path_terminator)
        .color_specs(options.color_specs())
        .exclude_zero(!options.include_zero)
        .stats(options.stats)
        .build(writer);
    Printer::Summary(summary)
}

fn standard_printer(options: &Options, names_files: bool, writer: Writer) -> Standard<Writer> {
    let heading = options.heading && !options.vimgrep;
    let between_files = match context(options) {
        _ if heading => Some(Vec::new()),
        (0, 0) => None,
        _ => options.context_separator.clone(),
    };
    StandardBuilder::new()
        .path(names_files)
        .path_terminator(options.path_terminator)
        .heading(heading)
        .color_specs(options.color_specs())
        .column(column(options))
        .byte_offset(options.byte_offset)
        .only_matching(options.only_matching)
        .per_match(options.vimgrep)
        .per_match_one_line(true)
        .replacement(options.replacement.clone())
        .max_columns(options.max_columns)
        .max_columns_preview(options.max_columns_preview)
        .trim_ascii(options.trim)
        .separator_search(between_files)
        .separator_context(options.context_separator.clone())
        .separator_field_match(options.match_field_separator.clone())
        .separator_field_context(options.context_field_separator.clone())
        .stats(options.stats)
        .build(writer)
}
