//! `write_file`.

use std::{borrow::Cow, ops::ControlFlow};

use memchr::memmem;
use toolcell_sdk::{Output, Result, fs, tool};
use toolcell_text::GIVE_ENCODING;

use crate::{
    lines, paths,
    text::{Encoding, Format, plural},
};

const BOM: char = '\u{FEFF}';

/// What is read of the old file before it is known to be text.
const FIRST_READ: u64 = 64 << 10;

/// Create a file, or replace all of its content. Missing directories are made.
/// To change part of a file, use edit_file instead.
///
/// A file that is replaced keeps its byte order mark, encoding and CRLF line endings: write `\n`.
#[tool(files = "write")]
fn write_file(
    /// The file, relative to the workspace or absolute. /tmp is scratch space.
    path: String,
    /// The whole new content.
    content: String,
    /// The encoding to write, such as windows-1252 or gbk. Default: what the file's byte order mark
    /// says, or else UTF-8.
    encoding: Option<String>,
    /// Write the content exactly as given, whatever format the file had.
    verbatim: Option<bool>,
) -> Result<Output> {
    paths::check(&path)?;
    let given = Encoding::given(encoding.as_deref())?;
    let path = if paths::may_have_twin(&path) { paths::respell(&path)? } else { path };
    let mut report = Report::default();
    let old = if verbatim == Some(true) { None } else { Old::read(&path, given, &mut report) };
    let refused = |why| format!("`{path}`: {why}.\nNothing was changed.");

    let encoding = given.or(old.as_ref().map(|old| old.format.encoding));
    let encoding = encoding.unwrap_or(Encoding::utf8());
    let mut text = Cow::from(content);
    if let Some(old) = &old {
        old.check_encoding(&text, encoding, given.is_some(), &mut report).map_err(refused)?;
        text = old.keep_bom(text, encoding, &mut report);
        text = old.keep_line_ends(text, &mut report);
    }
    let was_utf16 = old.is_some_and(|old| old.format.encoding.is_utf16());
    if encoding.is_utf16() && !was_utf16 && verbatim != Some(true) && !text.starts_with(BOM) {
        // Without the mark, it could not be told from a binary file.
        text.to_mut().insert(0, BOM);
    }
    let bytes = encoding.encode(&text).map_err(refused)?;

    match (fs::write(&path, &bytes), path.rsplit_once('/')) {
        (Err(fs::Error::NotFound(_)), Some((dir, _))) if !dir.is_empty() => {
            fs::mkdir(dir, true)?;
            fs::write(&path, &bytes)?;
        }
        (written, _) => written?,
    }
    Ok(report.finish(&path, bytes.len()))
}

/// What became of the old file's format.
#[derive(Default)]
struct Report {
    kept: Vec<String>,
    notes: Vec<String>,
}

impl Report {
    fn finish(self, path: &str, size: usize) -> Output {
        let mut text = format!("Wrote {} to {path}", plural(size as u64, "byte"));
        if !self.kept.is_empty() {
            text += &format!(", keeping its {}", self.kept.join(" and "));
        }
        let mut output = Output::new().text(text + ".\n");
        for note in self.notes {
            output = output.note(note);
        }
        output
    }
}

/// The format of the text file that is being replaced.
struct Old {
    format: Format,
    is_malformed: bool,
    /// How many of its lines end in LF alone, and how many in CRLF.
    lf: usize,
    crlf: usize,
    has_cr: bool,
}

impl Old {
    /// None if there is no text file whose format could be kept.
    fn read(path: &str, given: Option<Encoding>, report: &mut Report) -> Option<Self> {
        match Self::scan(path, given) {
            Ok(old) => old,
            Err(error) if matches!(error.downcast_ref(), Some(fs::Error::NotFound(_))) => None,
            // If the path can't be written either, the write says why.
            Err(error) => {
                report.notes.push(format!("The format of any old content was not kept: {error}"));
                None
            }
        }
    }

    fn scan(path: &str, given: Option<Encoding>) -> Result<Option<Self>> {
        let first = fs::read_range(path, 0, FIRST_READ)?;
        // UTF-16 is asked for to convert a file, unless the file has its NULs already.
        let given = given.filter(|encoding| !encoding.is_utf16() || first.bytes.contains(&0));
        let Some(format) = Format::of(&first.bytes, given)?.filter(|_| first.size > 0) else {
            return Ok(None);
        };
        let mut old = Self { format, is_malformed: false, lf: 0, crlf: 0, has_cr: false };
        let _never_breaks = lines::for_each_block(path, first, format, |bytes, _| {
            let (text, is_malformed) = format.encoding.decode(bytes);
            let crlf = memmem::find_iter(text.as_bytes(), b"\r\n").count();
            old.lf += memchr::memchr_iter(b'\n', text.as_bytes()).count() - crlf;
            old.crlf += crlf;
            old.has_cr |= memchr::memchr(b'\r', text.as_bytes()).is_some();
            old.is_malformed |= is_malformed;
            ControlFlow::Continue(())
        })?;
        Ok(Some(old))
    }

    fn check_encoding(
        &self,
        text: &str,
        encoding: Encoding,
        is_given: bool,
        report: &mut Report,
    ) -> Result<(), String> {
        let (was, now) = (self.format.encoding.name(), encoding.name());
        if self.is_malformed && !is_given && text.contains('\u{FFFD}') {
            return Err(format!(
                "the file is not {was}, and the content has `\u{FFFD}` in place of its characters, \
                 which would be lost. To read it and to write it, {GIVE_ENCODING}"
            ));
        }
        if self.is_malformed {
            report.notes.push(format!(
                "The file was not {was}, and is now {now}. To keep another encoding, give it as \
                 `encoding`."
            ));
        } else if self.format.encoding != encoding {
            report.notes.push(format!("The file was {was}, and is now {now}."));
        } else if !encoding.is_utf8() && !is_given {
            report.kept.push(format!("encoding ({now})"));
        }
        Ok(())
    }

    fn keep_bom<'a>(
        &self,
        mut text: Cow<'a, str>,
        encoding: Encoding,
        report: &mut Report,
    ) -> Cow<'a, str> {
        if self.format.bom == 0 || text.starts_with(BOM) {
            return text;
        }
        if encoding == self.format.encoding || encoding.is_utf16() {
            report.kept.push("byte order mark".into());
            text.to_mut().insert(0, BOM);
        } else {
            report.notes.push("It no longer has a byte order mark.".into());
        }
        text
    }

    fn keep_line_ends<'a>(&self, text: Cow<'a, str>, report: &mut Report) -> Cow<'a, str> {
        if self.lf == 0 && self.crlf > 0 && text.contains('\n') {
            report.kept.push("CRLF line endings".into());
            return text.replace("\r\n", "\n").replace('\n', "\r\n").into();
        }
        // A CRLF in the content is there on purpose, and a mixture has no rule to follow.
        if self.crlf == 0 && self.lf > 0 && has_crlf(&text) {
            report.notes.push("The file had LF line endings, and now has CRLF as given.".into());
        } else if self.has_cr && self.crlf + self.lf == 0 && text.contains('\n') {
            report.notes.push("The file had CR line endings, and now has the content's.".into());
        } else if self.crlf > 0 && self.lf > 0 {
            report.notes.push(format!(
                "The file had mixed line endings ({} LF, {} CRLF), and now has those of the \
                 content. edit_file keeps each line's own.",
                self.lf, self.crlf
            ));
        }
        text
    }
}

fn has_crlf(text: &str) -> bool {
    memmem::find(text.as_bytes(), b"\r\n").is_some()
}
