//! Applies the hunks of one diff to a text, and reports on each.

use toolcell_command::Result;

use super::{
    editor::Editor,
    header::{Header, Presence},
    hunk::{Format, Hunk},
    options::{Decision, Options},
    parse,
    reader::Reader,
};

/// What has become of a diff's hunks.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) hunks: usize,
    pub(super) failed: usize,
    /// The failed hunks, as the text of a reject file.
    pub(super) rejects: Vec<u8>,
    /// Whether a hunk has failed, or has needed an offset or fuzz.
    pub(super) is_mismatch: bool,
    /// Whether no hunk has been tried.
    pub(super) is_skipped: bool,
}

/// The hunks that follow a header.
pub(super) struct Diff<'a, 'text> {
    pub(super) header: &'a mut Header,
    pub(super) reader: &'a mut Reader<'text>,
    pub(super) options: &'a Options,
}

impl Diff<'_, '_> {
    /// Rejects all the hunks.
    pub(super) fn skip(&mut self) -> Result<Outcome> {
        let outcome = Outcome { is_skipped: true, ..Outcome::default() };
        Ok(self.run(b"", outcome)?.0)
    }

    /// Returns the patched text too.
    pub(super) fn apply(&mut self, text: &[u8]) -> Result<(Outcome, Vec<u8>)> {
        self.run(text, Outcome::default())
    }

    fn run(&mut self, text: &[u8], mut outcome: Outcome) -> Result<(Outcome, Vec<u8>)> {
        let options = self.options;
        let mut editor = Editor::new(text, options.ignore_whitespace);
        while let Some(mut hunk) = self.next_hunk()? {
            outcome.hunks += 1;
            let number = outcome.hunks;
            let place = self.locate(&editor, &mut hunk, &mut outcome)?;
            let start = place.map_or(hunk.old.start, |(start, _)| start);
            let shown = start + editor.growth;
            if outcome.is_skipped {
                options.detail(format_args!("Hunk #{number} ignored at {shown}."))?;
                self.reject(&hunk, &editor, &mut outcome);
                continue;
            }

            if let Some((start, fuzz)) = place {
                editor.offset = start - hunk.old.start;
                outcome.is_mismatch |= fuzz > 0 || editor.offset != 0;
                let is_new = self.header.old.presence == Presence::Missing;
                if !(is_new && start == 1 && !text.is_empty()) {
                    if editor.apply(&hunk, start) {
                        self.report_success(number, shown, fuzz, editor.offset)?;
                        continue;
                    }
                    options.say("misordered hunks! output would be garbled")?;
                }
            }
            let has_other_endings = editor.has_other_line_endings(&hunk, shown);
            let hint = if has_other_endings { " (different line endings)" } else { "" };
            options.note(format_args!("Hunk #{number} FAILED at {shown}{hint}."))?;
            outcome.is_mismatch = true;
            self.reject(&hunk, &editor, &mut outcome);
        }
        Ok((outcome, editor.finish()))
    }

    fn next_hunk(&mut self) -> Result<Option<Hunk>> {
        let hunk = parse::next_hunk(self.reader, self.header.format);
        if self.reader.take_cut() {
            self.options.say("patch unexpectedly ends in middle of line")?;
        }
        let mut hunk = hunk?;
        if let Some(hunk) = &mut hunk
            && self.header.is_reversed
        {
            hunk.reverse();
        }
        Ok(hunk)
    }

    /// Returns the line at which the hunk fits with the least fuzz, and that fuzz. If the first
    /// hunk fits better in reverse, the diff is skipped or turned round.
    fn locate(
        &mut self,
        editor: &Editor<'_>,
        hunk: &mut Hunk,
        outcome: &mut Outcome,
    ) -> Result<Option<(i64, usize)>> {
        if outcome.is_skipped {
            return Ok(None);
        }
        let options = self.options;
        let is_reversed = self.header.is_reversed;
        let may_turn = outcome.hunks == 1 && !options.force && is_reversed == options.reverse;
        let (before, after) = hunk.context();
        for fuzz in 0..=options.fuzz.min(before.max(after)) {
            if let Some(start) = editor.locate(hunk, fuzz) {
                return Ok(Some((start, fuzz)));
            }
            outcome.is_mismatch = true;
            if !may_turn {
                continue;
            }
            let mut turned = hunk.clone();
            turned.reverse();
            if let Some(start) = editor.locate(&turned, fuzz) {
                let kind =
                    if is_reversed { "Unreversed" } else { "Reversed (or previously applied)" };
                let sign = format!("{kind} patch detected!");
                if options.on_wrong_direction(&sign, is_reversed)? != Decision::Turn {
                    outcome.is_skipped = true;
                    return Ok(None);
                }
                self.header.reverse();
                *hunk = turned;
                return Ok(Some((start, fuzz)));
            }
        }
        Ok(None)
    }

    fn report_success(&self, number: usize, line: i64, fuzz: usize, offset: i64) -> Result<()> {
        let mut message = format!("Hunk #{number} succeeded at {line}");
        if fuzz > 0 {
            message += &format!(" with fuzz {fuzz}");
        }
        if offset != 0 {
            message += &format!(" (offset {offset} line{})", if offset == 1 { "" } else { "s" });
        }
        if fuzz > 0 || offset != 0 || self.options.verbose {
            self.options.note(message + ".")?;
        }
        Ok(())
    }

    fn reject(&self, hunk: &Hunk, editor: &Editor<'_>, outcome: &mut Outcome) {
        let Header { format, old, new, .. } = &*self.header;
        if outcome.failed == 0 {
            let marks =
                if *format == Format::Unified { ["--- ", "+++ "] } else { ["*** ", "--- "] };
            for (mark, version) in marks.into_iter().zip([old, new]) {
                let name = version.name.as_deref().unwrap_or("/dev/null".as_ref());
                let name = name.as_os_str().as_encoded_bytes();
                outcome.rejects.extend([mark.as_bytes(), name, &version.time, b"\n"].concat());
            }
        }
        hunk.write_reject(*format, editor.growth, &mut outcome.rejects);
        outcome.failed += 1;
    }
}
