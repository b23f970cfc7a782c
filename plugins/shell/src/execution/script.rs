//! Reading and running one complete command after another.

use std::io::ErrorKind;

use toolcell_os::Descriptor;

use crate::{
    stack::Level,
    state::{Flag, Input, Shell, traps},
    syntax::{Construct, List, Parser, SyntaxError},
    text::{Bytes, join, show},
    unwind::{Result, Unwind},
};

/// Where commands come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// `-c`
    Argument,
    /// The shell's own script, from a file or from stdin.
    File,
    Source,
    Eval,
    Trap,
    Substitution,
}

impl Shell {
    pub(crate) fn run_script(&mut self, parser: &mut Parser<'_>, origin: Origin) -> Result<u8> {
        let Some(_level) = Level::enter() else { return Err(self.too_deep()) };
        let was_in_text = std::mem::replace(&mut self.is_in_text, origin != Origin::File);
        let result = self.run_commands(parser, origin);
        self.is_in_text = was_in_text;
        result
    }

    fn run_commands(&mut self, parser: &mut Parser<'_>, origin: Origin) -> Result<u8> {
        let mut status = 0;
        loop {
            let list = match self.read_command(parser, origin) {
                Ok(Some(list)) => list,
                Ok(None) => return Ok(status),
                Err(error) => {
                    self.report_syntax_error(&error, origin);
                    if error.within != Some(Construct::Array) || self.is(Flag::Noexec) {
                        return self.end_after(&error, origin);
                    }
                    parser.skip_line();
                    status = self.resume_after(Err(self.fail()))?;
                    continue;
                }
            };
            let result = if origin == Origin::Argument && parser.is_finished() {
                self.run_last_list(&list)
            } else {
                self.run_list(&list)
            };
            status = self.resume_after(result)?;
            if self.is(Flag::Onecmd) && origin == Origin::File {
                return Err(Unwind::Exit(status));
            }
        }
    }

    /// After a command that has been aborted, the script goes on, but a subshell ends.
    fn resume_after(&mut self, result: Result<u8>) -> Result<u8> {
        self.status = match result {
            Err(Unwind::Abort(status)) if self.subshell_depth == 0 => status,
            other => other?,
        };
        Ok(self.status)
    }

    /// The status of a script that ends in a syntax error.
    fn end_after(&self, error: &SyntaxError, origin: Origin) -> Result<u8> {
        let is_script = matches!(origin, Origin::Argument | Origin::File | Origin::Source)
            && !self.is(Flag::Noexec);
        match error.within {
            // Bash 5.2 reports the error, but keeps the status of the command before.
            Some(Construct::Conditional) if is_script => Ok(self.status),
            Some(Construct::Substitution) if origin == Origin::Argument => Err(self.fatal()),
            _ if matches!(origin, Origin::Eval | Origin::Source) && self.is(Flag::Posix) => {
                Err(Unwind::Fatal(2))
            }
            _ => Ok(2),
        }
    }

    /// Runs text that stands on the current line, as `eval` does.
    pub(crate) fn run_text(&mut self, text: &[u8], origin: Origin) -> Result<u8> {
        let line = self.line;
        // The commands of the `EXIT` trap are traced as the script's own.
        let levels = usize::from(origin != Origin::Trap || self.traps.running != 1 << traps::EXIT);
        self.trace_depth += levels;
        let result = self.run_script(&mut Box::new(Parser::new(text, line)), origin);
        self.trace_depth -= levels;
        self.line = line;
        result
    }

    #[inline(never)]
    fn read_command(
        &mut self,
        parser: &mut Parser<'_>,
        origin: Origin,
    ) -> std::result::Result<Option<List>, Box<SyntaxError>> {
        if origin == Origin::File && self.input == Input::Stdin {
            // It may have been changed by `exec < file`.
            let Some(stdin) = self.descriptors.get(0).cloned() else { return Ok(None) };
            parser.set_feed(move |text| append_line(&stdin, text));
        }
        parser.extglob = self.is(Flag::Extglob);
        parser.is_posix = self.is(Flag::Posix);
        let has_aliases = self.is(Flag::ExpandAliases) && !self.aliases.is_empty();
        parser.aliases = has_aliases.then(|| self.aliases.clone());
        let start = parser.offset();
        let parsed = parser.complete_command();
        parser.aliases = None;
        for warning in std::mem::take(&mut parser.warnings) {
            self.line = parser.line();
            self.warn(&warning);
        }
        if self.is(Flag::Verbose) && origin != Origin::Substitution {
            match parser.text_since(start) {
                text @ ([] | [.., b'\n']) => self.write_stderr(text),
                text => self.write_stderr(&join!(text, "\n")),
            }
        }
        parsed
    }

    #[cold]
    fn report_syntax_error(&self, error: &SyntaxError, origin: Origin) {
        let label = match origin {
            Origin::Argument => "-c: ",
            Origin::File | Origin::Source => "",
            Origin::Eval => "eval: ",
            Origin::Trap => "trap: ",
            Origin::Substitution => "command substitution: ",
        };
        let prefix = format!("{}: {label}line {}: ", show(self.source_name()), error.line);
        self.write_stderr(&join!(prefix, error.message, "\n"));
        if let Some(excerpt) = &error.excerpt {
            self.write_stderr(&join!(prefix, "`", excerpt, "'\n"));
        }
    }
}

fn append_line(input: &Descriptor, text: &mut Bytes) {
    let mut line = Bytes::new();
    while !line.ends_with(b"\n") {
        match input.read_until(b'\n', 4096, &mut line) {
            Ok(1..) => {}
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            _ => break,
        }
    }
    text.extend(line.into_iter().filter(|byte| *byte != 0));
}
