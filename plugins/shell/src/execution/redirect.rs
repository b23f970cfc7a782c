//! Applying redirections to the shell's table of descriptors, and undoing them.

use std::io::{self, ErrorKind, Read, Write};

use toolcell_os::{Descriptor, FileKind, Open};

use super::Launch;
use crate::{
    expansion::Purpose,
    state::{Descriptors, Flag, Shell},
    syntax::{Context, Redirect, RedirectOperator, Source, Word},
    text::{self, Bytes, decimal, show},
    unwind::{Result, Unwind, error, io_error},
};

const PIPE_CAPACITY: usize = 64 << 10;

/// What redirections have replaced.
pub(super) struct Saved {
    descriptors: Vec<(u32, Option<Descriptor>)>,
    was_stdin_redirected: bool,
}

/// A descriptor from which `bytes` can be read. As in bash, it is a pipe if they fit into one.
pub(super) fn readable(bytes: &[u8]) -> io::Result<Descriptor> {
    if bytes.len() > PIPE_CAPACITY {
        return Descriptor::from_bytes(bytes);
    }
    let (reader, mut writer) = Descriptor::pipe()?;
    writer.write_all(bytes).map(|()| reader)
}

impl Shell {
    pub(crate) fn open(&self, path: &[u8], how: Open) -> io::Result<Descriptor> {
        let Some(number) = Descriptors::number_of_path(path) else {
            return Descriptor::open(self.absolute(path), how);
        };
        let missing = || io::Error::new(ErrorKind::NotFound, "No such file or directory");
        let descriptor = self.descriptors.get(number).ok_or_else(missing)?;
        // As on Linux, a regular file is opened anew, and so has an offset of its own.
        let is_file = descriptor.metadata().is_ok_and(|found| found.kind == FileKind::File);
        match if is_file { descriptor.path() } else { None } {
            Some(path) => Descriptor::open(path, how),
            None => Ok(descriptor.clone()),
        }
    }

    pub(crate) fn read_file(&self, path: &[u8]) -> io::Result<Bytes> {
        let mut bytes = Bytes::new();
        self.open(path, Open::read())?.read_to_end(&mut bytes).map(|_| bytes)
    }

    /// Returns `None`, with nothing changed, if a redirection has failed and been reported.
    pub(super) fn redirect(
        &mut self,
        redirects: &[Redirect],
        launch: Launch,
    ) -> Result<Option<Saved>> {
        let mut saved =
            Saved { descriptors: Vec::new(), was_stdin_redirected: self.is_stdin_redirected };
        for redirect in redirects {
            if let Err(unwind) = self.apply(redirect, &mut saved) {
                let reported = self.recover("", Err(unwind));
                self.restore(saved);
                return reported.map(|_| None);
            }
        }
        // A saved descriptor would keep a pipe open for as long as the command runs.
        if launch == Launch::Replace {
            saved.descriptors.clear();
        }
        Ok(Some(saved))
    }

    pub(super) fn restore(&mut self, saved: Saved) {
        for (number, descriptor) in saved.descriptors.into_iter().rev() {
            self.descriptors.replace(number, descriptor);
        }
        self.is_stdin_redirected = saved.was_stdin_redirected;
    }

    fn point(&mut self, number: u32, descriptor: Option<Descriptor>, saved: &mut Saved) {
        saved.descriptors.push((number, self.descriptors.replace(number, descriptor)));
        self.is_stdin_redirected |= number == 0;
    }

    fn apply(&mut self, redirect: &Redirect, saved: &mut Saved) -> Result<()> {
        use RedirectOperator::{
            AppendBoth, DuplicateInput, DuplicateOutput, HereDocument, HereString, WriteBoth,
        };

        let Redirect { source, operator, target } = redirect;
        let number =
            if let Source::Number(number) = source { *number } else { operator.default_number() };
        let mut takes_stderr = matches!(operator, WriteBoth | AppendBoth);
        let mut moved = None;
        let descriptor = match operator {
            HereDocument(document) if document.is_quoted => {
                document_of(&document.body.borrow().text)?
            }
            HereDocument(document) => {
                let body = document.body.borrow();
                document_of(
                    &self.expand_for(body.parts(Context::HereDocument), Purpose::HereDocument)?,
                )?
            }
            HereString => {
                document_of(&text::join!(self.expand_string(target.parts(Context::Word))?, "\n"))?
            }
            DuplicateInput | DuplicateOutput => {
                let word = self.expand_target(target)?;
                if word == b"-" {
                    let number = self.number_to_close(source)?.unwrap_or(number);
                    self.point(number, None, saved);
                    if matches!(source, Source::Variable(_)) {
                        saved.descriptors.pop();
                    }
                    return Ok(());
                }
                match text::digits(word.strip_suffix(b"-").unwrap_or(&word)) {
                    Some(other) if other == number && !matches!(source, Source::Variable(_)) => {
                        return Ok(());
                    }
                    Some(other) => {
                        moved = word.ends_with(b"-").then_some(other);
                        let open = self.descriptors.get(other).cloned();
                        open.ok_or_else(|| error!("{}: Bad file descriptor", show(&target.text)))?
                    }
                    None if matches!(operator, DuplicateOutput) && number == 1 => {
                        takes_stderr = true;
                        self.open_target(&word, &WriteBoth)?
                    }
                    None => return Err(ambiguous(target)),
                }
            }
            _ => {
                let path = self.expand_target(target)?;
                self.open_target(&path, operator)?
            }
        };
        if takes_stderr {
            self.point(2, Some(descriptor.clone()), saved);
        }
        if let Source::Variable(name) = source {
            let number = self.descriptors.add(descriptor);
            if self.is(Flag::VarredirClose) {
                saved.descriptors.push((number, None));
            }
            self.assign(self.operand_reference(name)?, decimal(number), false)?;
        } else {
            self.point(number, Some(descriptor), saved);
        }
        if let Some(other) = moved {
            self.descriptors.replace(other, None);
        }
        Ok(())
    }

    /// The number that the variable of `{name}>&-` holds.
    fn number_to_close(&mut self, source: &Source) -> Result<Option<u32>> {
        let Source::Variable(name) = source else { return Ok(None) };
        let reference = self.resolve(self.operand_reference(name)?)?;
        let number = self.value_of(&reference)?.and_then(|value| text::digits(&value));
        number.map(Some).ok_or_else(|| error!("{}: ambiguous redirect", show(name)))
    }

    fn expand_target(&mut self, target: &Word) -> Result<Bytes> {
        if self.is(Flag::Posix) && self.expand_braces(target, Context::Argument)?.is_none() {
            return self.expand_string(target.parts(Context::Argument));
        }
        let mut fields = Vec::new();
        self.expand_word(target, &mut fields)?;
        let [field] = fields.try_into().map_err(|_| ambiguous(target))?;
        Ok(field)
    }

    fn open_target(&self, path: &[u8], operator: &RedirectOperator) -> Result<Descriptor> {
        let write = Open { write: true, create: Some(0o666 & !self.umask), ..Open::default() };
        let how = match operator {
            RedirectOperator::Read => Open::read(),
            RedirectOperator::ReadWrite => Open { read: true, ..write },
            RedirectOperator::Append | RedirectOperator::AppendBoth => {
                Open { append: true, ..write }
            }
            RedirectOperator::Write | RedirectOperator::WriteBoth if self.is(Flag::Noclobber) => {
                match self.file_metadata(path) {
                    Some(file) if file.kind == FileKind::File => {
                        return Err(error!("{}: cannot overwrite existing file", show(path)));
                    }
                    found => Open { exclusive: found.is_none(), ..write },
                }
            }
            _ => Open { truncate: true, ..write },
        };
        self.open(path, how).map_err(|cause| io_error(path, &cause))
    }
}

fn document_of(text: &[u8]) -> Result<Descriptor> {
    readable(text).map_err(|cause| io_error(b"here-document", &cause))
}

fn ambiguous(target: &Word) -> Unwind {
    error!("{}: ambiguous redirect", show(&target.text))
}
