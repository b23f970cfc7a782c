//! Parsing lists, pipelines, simple commands and function definitions.

use std::rc::Rc;

use super::{
    AndOr, Command, Kind, List, Parser, Pipeline, Redirect, RedirectOperator, Simple, Source,
    TimeFormat, Word, parser::Result, scan::Mode,
};
use crate::text::Bytes;

/// The commands whose arguments may be written `name=(…)`.
const TAKE_ARRAYS: [&[u8]; 8] =
    [b"alias", b"declare", b"eval", b"export", b"let", b"local", b"readonly", b"typeset"];

impl Parser<'_> {
    /// Reads up to the end of the next line on which a command ends.
    pub(crate) fn complete_command(&mut self) -> Result<Option<List>> {
        self.substitution_ends.clear();
        self.continuations.clear();
        self.skip_to_command();
        if self.peek().is_none() {
            return Ok(None);
        }
        let mut list = List::new();
        loop {
            let is_separated = self.list_item(&mut list)?;
            if is_separated {
                self.expand_aliases();
            }
            if self.eat("\n") {
                return Ok(Some(list));
            }
            if self.peek().is_none() {
                self.read_documents();
                return Ok(Some(list));
            }
            if !is_separated {
                return Err(self.unexpected());
            }
        }
    }

    fn skip_to_command(&mut self) {
        self.skip_newlines();
        while self.expand_aliases() {
            self.skip_newlines();
        }
    }

    pub(super) fn list(&mut self) -> Result<List> {
        let list = self.optional_list()?;
        if list.is_empty() { Err(self.unexpected()) } else { Ok(list) }
    }

    /// Reads commands up to a token that closes a compound command.
    pub(super) fn optional_list(&mut self) -> Result<List> {
        let mut list = List::new();
        loop {
            self.skip_to_command();
            let is_at_end = matches!(
                self.operator().or_else(|| self.reserved_word()),
                Some(")" | ";;" | ";&" | ";;&" | "}")
                    | Some("then" | "else" | "elif" | "fi" | "do" | "done" | "esac")
            );
            if is_at_end || self.peek().is_none() {
                return Ok(list);
            }
            if !self.list_item(&mut list)? && !self.eat("\n") {
                return Ok(list);
            }
        }
    }

    /// Adds pipelines that are joined by `&&` and `||`. Returns true if `;` or `&` has followed.
    fn list_item(&mut self, list: &mut List) -> Result<bool> {
        let mut pipelines = vec![self.pipeline()?];
        while let Some(operator @ ("&&" | "||")) = self.operator() {
            self.eat(operator);
            self.skip_to_command();
            pipelines.push(Pipeline { follows_or: operator == "||", ..self.pipeline()? });
        }
        let is_background = self.eat("&");
        list.push(Rc::new(AndOr { pipelines, is_background }));
        Ok(is_background || self.eat(";"))
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        let mut pipeline = Pipeline::default();
        loop {
            if self.eat("!") {
                pipeline.is_negated ^= true;
            } else if self.eat("time") {
                let format = if self.eat("-p") { TimeFormat::Posix } else { TimeFormat::Default };
                pipeline.time = Some(format);
                self.eat("--");
            } else {
                break;
            }
            self.expand_aliases();
            if matches!(self.operator(), Some(";" | "\n")) || self.peek().is_none() {
                return Ok(pipeline);
            }
        }
        loop {
            let mut command = self.command()?;
            let pipes_stderr = self.eat("|&");
            if pipes_stderr {
                command.redirects.push(Redirect {
                    source: Source::Number(2),
                    operator: RedirectOperator::DuplicateOutput,
                    target: Word::new(b"1".to_vec()),
                });
            }
            pipeline.commands.push(Rc::new(command));
            if !pipes_stderr && !self.eat("|") {
                return Ok(pipeline);
            }
            self.skip_to_command();
        }
    }

    fn command(&mut self) -> Result<Command> {
        let _level = self.nest()?;
        if let Some(command) = self.compound_command()? {
            return Ok(command);
        }
        match self.reserved_word() {
            Some("function") => {
                self.eat("function");
                let name = self.required_word(Mode::Plain)?.text;
                let before = self.at;
                if !(self.eat("(") && self.eat(")")) {
                    self.at = before;
                }
                self.function(name)
            }
            Some("coproc") => self.coprocess(),
            None | Some("time") => self.simple_command(),
            Some(_) => Err(self.unexpected()),
        }
    }

    fn function(&mut self, name: Bytes) -> Result<Command> {
        let line = self.line();
        self.skip_to_command();
        let body = Rc::new(self.compound_command()?.ok_or_else(|| self.unexpected())?);
        Ok(Command { kind: Kind::Function { name, body }, redirects: Vec::new(), line })
    }

    /// The first word is the coprocess's name only if a compound command follows it.
    fn coprocess(&mut self) -> Result<Command> {
        let line = self.line();
        self.eat("coproc");
        let mut name = b"COPROC".to_vec();
        let mut body = self.compound_command()?;
        let start = self.at;
        if body.is_none()
            && let Some(word) = self.word(Mode::Plain)?
        {
            body = self.compound_command()?;
            match body {
                Some(_) => name = word.text,
                None => self.at = start,
            }
        }
        let body = Rc::new(body.map_or_else(|| self.simple_command(), Ok)?);
        Ok(Command { kind: Kind::Coprocess { name, body }, redirects: Vec::new(), line })
    }

    fn simple_command(&mut self) -> Result<Command> {
        let mut simple = Simple::default();
        let mut redirects = Vec::new();
        let mut line = None;
        let mut mode = Mode::Assignment;
        loop {
            self.expand_after_blank_alias();
            if mode == Mode::Assignment {
                self.expand_aliases();
            }
            let start = self.at;
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if let Some(word) = self.word(mode)? {
                if mode == Mode::Assignment && self.value_start(start).is_some() {
                    simple.assignments.push(word);
                } else if line.is_none() && self.eat("(") {
                    if !self.eat(")") {
                        return Err(self.unexpected_token());
                    }
                    return self.function(word.text);
                } else {
                    if mode == Mode::Assignment {
                        let takes_arrays = TAKE_ARRAYS.contains(&&word.text[..]);
                        mode = if takes_arrays { Mode::Declaration } else { Mode::Plain };
                    }
                    simple.words.push(word);
                }
            } else {
                let line = line.ok_or_else(|| self.unexpected())?;
                return Ok(Command { kind: Kind::Simple(simple), redirects, line });
            }
            // Bash notes the line when it has looked past the first word.
            let count = simple.assignments.len() + redirects.len() + simple.words.len();
            if count == 1 || (count == 2 && simple.words.len() == 2) {
                line = Some(self.line());
            }
        }
    }
}
