//! Reading and running one complete command after another.

use crate::{
    state::{Flag, Shell, traps},
    syntax::{List, Parser, SyntaxError},
    text::{join, show},
    unwind::{Result, Unwind},
};

/// Where commands come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// `-c`
    Argument,
    File,
    Eval,
    Trap,
    Substitution,
}

impl Shell {
    pub(crate) fn run_script(&mut self, parser: &mut Parser<'_>, origin: Origin) -> Result<u8> {
        let mut status = 0;
        loop {
            let list = match self.read_command(parser, origin) {
                Ok(Some(list)) => list,
                Ok(None) => return Ok(status),
                Err(error) => return self.report_syntax_error(&error, origin),
            };
            let result = if origin == Origin::Argument && parser.is_finished() {
                self.run_last_list(&list)
            } else {
                self.run_list(&list)
            };
            status = match result {
                Err(Unwind::Abort(status)) if self.subshell_depth == 0 => status,
                other => other?,
            };
            self.status = status;
            if self.is(Flag::Onecmd) && origin == Origin::File {
                return Err(Unwind::Exit(status));
            }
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
        parser.extglob = self.is(Flag::Extglob);
        let has_aliases = self.is(Flag::ExpandAliases) && !self.aliases.is_empty();
        parser.aliases = has_aliases.then(|| self.aliases.clone());
        let start = parser.offset();
        let parsed = parser.complete_command();
        parser.aliases = None;
        for warning in std::mem::take(&mut parser.warnings) {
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
    fn report_syntax_error(&self, error: &SyntaxError, origin: Origin) -> Result<u8> {
        let label = match origin {
            Origin::Argument => "-c: ",
            Origin::File => "",
            Origin::Eval => "eval: ",
            Origin::Trap => "trap: ",
            Origin::Substitution => "command substitution: ",
        };
        let prefix = format!("{}: {label}line {}: ", show(self.source_name()), error.line);
        self.write_stderr(&join!(prefix, error.message, "\n"));
        if let Some(excerpt) = &error.excerpt {
            self.write_stderr(&join!(prefix, "`", excerpt, "'\n"));
        }
        if self.is(Flag::Posix) && origin == Origin::Eval { Err(Unwind::Exit(2)) } else { Ok(2) }
    }
}
