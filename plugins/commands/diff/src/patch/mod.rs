//! `patch`, as GNU's behaves when it has no terminal to ask questions on.
//!
//! A patch is a series of diffs with any text between them. A diff is for one file, and has a
//! header and hunks.

mod apply;
mod editor;
mod files;
mod header;
mod hunk;
mod options;
mod parse;
mod reader;
mod target;

use std::{
    env,
    io::{Read, Write},
    path::Path,
};

use lexopt::Parser;
use toolcell_command::{Error, Input, Result, Stdout};
use toolcell_os::FileKind;

use self::{
    apply::{Diff, Outcome},
    files::{File, Files},
    header::{Header, Move, Presence},
    hunk::Format,
    options::{HELP, Options},
    reader::Reader,
    target::{Choice, Target},
};
use crate::quote;

pub(crate) fn main(parser: Parser) -> Result<u8> {
    let Some(options) = Options::parse(parser)? else {
        return Ok(Stdout.write_all(HELP.as_bytes()).map(|()| 0)?);
    };
    if let Some(dir) = &options.directory {
        let subject = format!("**** Can't change to directory {} ", quote::shell(dir));
        env::set_current_dir(dir).map_err(|error| Error::io(subject, &error))?;
    }
    let path = options.input.as_deref().unwrap_or("-".as_ref());
    let mut text = Vec::new();
    Input::open(path).and_then(|mut input| input.read_to_end(&mut text)).map_err(|error| {
        Error::io(format_args!("**** Can't open patch file {} ", quote::shell(path)), &error)
    })?;

    let mut patch = Patch { options: &options, files: Files::new(&options), has_failed: false };
    patch.run(&mut Reader::new(&text))?;
    Ok(patch.has_failed.into())
}

struct Patch<'a> {
    options: &'a Options,
    files: Files<'a>,
    has_failed: bool,
}

impl Patch<'_> {
    fn run(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        let options = self.options;
        while !reader.is_at_end() {
            let start = reader.position;
            let header = Header::find(reader, options);
            if reader.take_cut() {
                options.say("patch unexpectedly ends in middle of line")?;
            }
            match header {
                Some(header) => self.handle_diff(header, reader, start)?,
                None if start == 0 => {
                    return Err(Error::new("**** Only garbage was found in the patch input."));
                }
                None => {
                    options.detail("Hmm...  Ignoring the trailing garbage.")?;
                    break;
                }
            }
        }
        Ok(options.detail("done")?)
    }

    /// `start` is the index of the line after the previous diff.
    fn handle_diff(
        &mut self,
        mut header: Header,
        reader: &mut Reader<'_>,
        start: usize,
    ) -> Result<()> {
        let options = self.options;
        if options.reverse {
            header.reverse();
        }
        let choice = target::choose(&mut header, options)?;
        self.introduce(&header, reader, start)?;
        if let Choice::NotFound = choice {
            target::report_missing(&header, reader.position + 1, reader.since(start), options)?;
        } else if options.verbose {
            target::show_preamble(reader.since(start), options)?;
        }

        let mut diff = Diff { header: &mut header, reader, options };
        match choice {
            Choice::Patch(target) if diff.header.is_binary => {
                let name = quote::shell(target.destination);
                self.has_failed = true;
                Ok(options.say(format_args!("File {name}: git binary diffs are not supported."))?)
            }
            Choice::Patch(target) => self.patch_file(&mut diff, &target),
            Choice::Refuse => {
                self.has_failed = true;
                diff.skip().map(drop)
            }
            Choice::Skip | Choice::NotFound => self.conclude(&diff.skip()?, None),
        }
    }

    fn introduce(&self, header: &Header, reader: &Reader<'_>, start: usize) -> Result<()> {
        let options = self.options;
        let opening = if start == 0 { "Looks" } else { "The next patch looks" };
        let format = match header.format {
            Format::Unified => "unified",
            Format::Context => "new-style context",
            Format::Normal => "normal",
        };
        options.detail(format_args!("Hmm...  {opening} like a {format} diff to me..."))?;
        match reader.wrapping.indent {
            0 => {}
            1 => options.note("(Patch is indented 1 space.)")?,
            width => options.note(format_args!("(Patch is indented {width} spaces.)"))?,
        }
        if reader.wrapping.has_crs {
            options.note("(Stripping trailing CRs from patch; use --binary to disable.)")?;
        }
        Ok(())
    }

    fn patch_file(&mut self, diff: &mut Diff<'_, '_>, target: &Target) -> Result<()> {
        let options = self.options;
        let (kind, noun) = if diff.header.is_symlink() {
            (FileKind::Symlink, "symbolic link")
        } else {
            (FileKind::File, "regular file")
        };
        let shown = options.output.as_ref().unwrap_or(&target.destination);
        let original = self.files.read_source(&target.source, diff.header.moved)?;
        let is_missing = original.is_none() && diff.header.old.presence == Presence::Present;
        let original = original.unwrap_or_else(|| File::empty(kind));
        if original.kind != kind {
            let name = quote::shell(&target.source);
            options.say(format_args!("File {name} is not a {noun} -- refusing to patch"))?;
            return self.conclude(&diff.skip()?, Some(shown));
        }

        self.announce(diff.header, target)?;
        let (outcome, content) = diff.apply(&original.content)?;
        if is_missing && outcome.failed > 0 {
            let name = quote::shell(&target.source);
            return Err(Error::new(format_args!("**** Can't find file {name}")));
        }
        if let Some(output) = &options.output {
            self.files.append(output, if outcome.is_skipped { b"" } else { &content })?;
        } else if !outcome.is_skipped {
            self.store(diff.header, target, &outcome, original, content)?;
        }
        self.conclude(&outcome, Some(shown))
    }

    fn announce(&self, header: &Header, Target { source, destination }: &Target) -> Result<()> {
        let options = self.options;
        let verb = if options.dry_run { "checking" } else { "patching" };
        let noun = if header.is_symlink() { "symbolic link" } else { "file" };
        let written = options.output.as_ref().unwrap_or(destination);
        let origin = match (header.moved, &header.old.name) {
            (Some(Move::Rename), Some(old)) if source == written => Some(("already renamed", old)),
            _ if source == written => None,
            (Some(Move::Rename), _) => Some(("renamed", source)),
            (Some(Move::Copy), _) => Some(("copied", source)),
            (None, _) => Some(("read", source)),
        };
        let origin = origin.map(|(how, name)| format!(" ({how} from {})", name.display()));
        let name = quote::shell(written);
        Ok(options.note(format_args!("{verb} {noun} {name}{}", origin.unwrap_or_default()))?)
    }

    /// Puts the patched `content` in its place.
    fn store(
        &mut self,
        header: &Header,
        Target { source, destination }: &Target,
        outcome: &Outcome,
        original: File,
        content: Vec<u8>,
    ) -> Result<()> {
        let options = self.options;
        if options.backup || options.backup_if_mismatch && outcome.is_mismatch {
            self.files.back_up(source, &original)?;
        }
        let is_deletion = header.new.presence == Presence::Missing;
        if content.is_empty() && (is_deletion || options.remove_empty) {
            options.detail(format_args!("Removing file {}", quote::shell(destination)))?;
            return self.files.remove(destination);
        }
        if is_deletion {
            self.has_failed = true;
            let name = quote::shell(destination);
            options.note(format_args!("Not deleting file {name} as content differs from patch"))?;
        }

        let new_mode = header.new.mode.filter(|mode| header.old.mode != Some(*mode));
        let is_moved = source != destination;
        if outcome.failed == outcome.hunks && outcome.hunks > 0 && !is_moved && new_mode.is_none() {
            return Ok(());
        }
        if header.is_git {
            self.files.keep_original(destination)?;
        }
        let mode = new_mode.map_or(original.mode, |mode| mode & 0o777);
        self.files.replace(destination, &File { content, mode, kind: original.kind })?;
        if is_moved && header.moved == Some(Move::Rename) {
            self.files.finish_rename(source, destination)?;
        }
        Ok(())
    }

    /// Saves and counts the hunks that were not applied to the file `patched`.
    fn conclude(&mut self, outcome: &Outcome, patched: Option<&Path>) -> Result<()> {
        let Outcome { hunks, failed, is_skipped, .. } = *outcome;
        self.has_failed |= is_skipped || failed > 0;
        if failed == 0 {
            return Ok(());
        }
        let plural = if hunks == 1 { "" } else { "s" };
        let verdict = if is_skipped { "ignored" } else { "FAILED" };
        let mut message = format!("{failed} out of {hunks} hunk{plural} {verdict}");
        if let Some(patched) = patched
            && let Some(path) = self.files.reject(patched, &outcome.rejects)?
        {
            message += &format!(" -- saving rejects to file {}", quote::shell(path));
        }
        Ok(self.options.say(message)?)
    }
}
