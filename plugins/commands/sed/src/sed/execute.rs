//! Runs a script over its input.

use std::mem;

use toolcell_command::Result;
use toolcell_regex::{Captures, characters};

use super::{
    address::Addresses,
    input::{Input, Space},
    options::Options,
    script::{Action, Script},
    streams::{Queued, Streams},
    substitute::Substitution,
};

/// What follows a command.
enum Flow {
    Next,
    Jump(usize),
    EndCycle { print: bool },
    Quit(u8),
}

pub(super) struct Machine<'a> {
    script: &'a Script,
    options: &'a Options,
    pub(super) streams: Streams<'a>,
    addresses: Addresses<'a>,
    quiet: bool,
    pattern: Space,
    hold: Space,
    /// Whether `s` has replaced anything since the last line was read, or since `t` or `T`.
    replaced: bool,
    scratch: Vec<u8>,
    captures: Captures,
}

impl<'a> Machine<'a> {
    pub(super) fn new(script: &'a Script, options: &'a Options, streams: Streams<'a>) -> Self {
        Self {
            script,
            options,
            streams,
            addresses: Addresses::default(),
            quiet: options.quiet || script.quiet,
            pattern: Space::default(),
            hold: Space::default(),
            replaced: false,
            scratch: Vec::new(),
            captures: Captures::default(),
        }
    }

    /// Edits all of `input`. Returns the exit code if the script quits.
    pub(super) fn run(&mut self, input: &mut Input<'_>) -> Result<Option<u8>> {
        self.addresses.reset(self.script);
        self.streams.rewind();
        self.hold.text.clear();
        while !input.is_at_end()? {
            self.pattern.text.clear();
            self.read_line(input)?;
            if let Some(code) = self.cycle(input)? {
                return Ok(Some(code));
            }
            self.streams.print_queue()?;
        }
        Ok(None)
    }

    fn cycle(&mut self, input: &mut Input<'_>) -> Result<Option<u8>> {
        let mut index = 0;
        while let Some(command) = self.script.commands.get(index) {
            let selected =
                self.addresses.selects(index, &command.selector, input, &self.pattern.text)?;
            let flow = match &command.action {
                action if selected != command.negated => self.perform(action, index, input)?,
                Action::Block { end } => Flow::Jump(*end),
                _ => Flow::Next,
            };
            match flow {
                Flow::Next => index += 1,
                Flow::Jump(target) => index = target,
                Flow::EndCycle { print: true } => break,
                Flow::EndCycle { print: false } => return Ok(None),
                Flow::Quit(code) => return Ok(Some(code)),
            }
        }
        self.print_unless_quiet()?;
        Ok(None)
    }

    fn perform(&mut self, action: &'a Action, index: usize, input: &mut Input<'_>) -> Result<Flow> {
        let line_end = self.options.line_end;
        match action {
            Action::Block { .. } => {}
            Action::Jump { target, if_replaced } => {
                if if_replaced.is_none_or(|wanted| mem::take(&mut self.replaced) == wanted) {
                    return Ok(Flow::Jump(*target));
                }
            }
            Action::Append(text) => self.streams.queue.push(Queued::Text(text)),
            Action::Insert(text) => self.print_text(text)?,
            Action::Change(text) => {
                if !self.addresses.is_open(index) {
                    self.print_text(text)?;
                }
                return Ok(Flow::EndCycle { print: false });
            }
            Action::Substitute(substitution) => self.substitute(substitution)?,
            Action::Translate(table) => {
                self.scratch.clear();
                for character in characters(&self.pattern.text, self.options.utf8) {
                    self.scratch.extend(table.get(character).map_or(character, Vec::as_slice));
                }
                mem::swap(&mut self.pattern.text, &mut self.scratch);
            }
            Action::Quit { code, print } => {
                if *print {
                    self.print_unless_quiet()?;
                    self.streams.output().start_line()?;
                    self.streams.print_queue()?;
                }
                return Ok(Flow::Quit(*code));
            }
            Action::List { width } => {
                let width = width.unwrap_or(self.options.line_length);
                self.streams.output().list(&self.pattern.text, width)?;
            }
            Action::AppendFile(name) => self.streams.queue.push(Queued::File(name)),
            Action::InsertFile(name) => self.streams.print_file(name)?,
            Action::AppendLine(file) => self.streams.queue_line(*file, input)?,
            Action::Write { file, first_line } => {
                let (text, terminated) = match self.first_line_length() {
                    Some(length) if *first_line => (&self.pattern.text[..length], true),
                    _ => (&self.pattern.text[..], self.pattern.terminated),
                };
                self.streams.write(*file, text, terminated)?;
            }
            Action::Execute(command) if command.is_empty() => self.execute_pattern_space()?,
            Action::Execute(command) => {
                let printed = self.streams.shell(command)?;
                self.streams.output().text(&printed)?;
            }
            Action::PrintLineNumber => {
                self.streams.output().line(input.line_number.to_string().as_bytes(), true)?;
            }
            Action::PrintFileName => {
                self.streams.output().line(input.file_name.as_os_str().as_encoded_bytes(), true)?;
            }
            Action::Print => self.print()?,
            Action::PrintFirstLine => match self.first_line_length() {
                Some(length) => self.streams.output().line(&self.pattern.text[..length], true)?,
                None => self.print()?,
            },
            Action::Delete => return Ok(Flow::EndCycle { print: false }),
            Action::DeleteFirstLine => {
                let Some(length) = self.first_line_length() else {
                    return Ok(Flow::EndCycle { print: false });
                };
                self.pattern.text.drain(..=length);
                return Ok(Flow::Jump(0));
            }
            Action::Next | Action::AppendNext if input.is_at_end()? => {
                return Ok(Flow::EndCycle { print: true });
            }
            Action::Next => {
                self.print_unless_quiet()?;
                self.pattern.text.clear();
                self.read_line(input)?;
            }
            Action::AppendNext => {
                self.pattern.text.push(line_end);
                self.read_line(input)?;
            }
            Action::Get => self.pattern.clone_from(&self.hold),
            Action::Hold => self.hold.clone_from(&self.pattern),
            Action::AppendFromHold => {
                self.pattern.text.push(line_end);
                self.pattern.text.extend(&self.hold.text);
                self.pattern.terminated = self.hold.terminated;
            }
            Action::AppendToHold => {
                self.hold.text.push(line_end);
                self.hold.text.extend(&self.pattern.text);
                self.hold.terminated = self.pattern.terminated;
            }
            Action::Exchange => mem::swap(&mut self.pattern, &mut self.hold),
            Action::Clear => self.pattern.text.clear(),
        }
        Ok(Flow::Next)
    }

    fn substitute(&mut self, substitution: &'a Substitution) -> Result<()> {
        let regex = self.addresses.resolve(substitution.regex.as_ref())?;
        let utf8 = self.options.utf8;
        let text = &mut self.pattern.text;
        if !substitution.apply(regex, text, utf8, &mut self.captures, &mut self.scratch) {
            return Ok(());
        }
        mem::swap(text, &mut self.scratch);
        self.replaced = true;
        if substitution.print_command {
            self.print()?;
        }
        if substitution.execute {
            self.execute_pattern_space()?;
        }
        if substitution.print {
            self.print()?;
        }
        if let Some(file) = substitution.file {
            self.streams.write(file, &self.pattern.text, self.pattern.terminated)?;
        }
        Ok(())
    }

    fn execute_pattern_space(&mut self) -> Result<()> {
        self.pattern.text = self.streams.shell(&self.pattern.text)?;
        self.pattern.text.pop_if(|byte| *byte == self.options.line_end);
        Ok(())
    }

    fn read_line(&mut self, input: &mut Input<'_>) -> Result<()> {
        self.streams.print_queue()?;
        self.replaced = false;
        input.append_line(&mut self.pattern)
    }

    fn first_line_length(&self) -> Option<usize> {
        memchr::memchr(self.options.line_end, &self.pattern.text)
    }

    fn print(&mut self) -> Result<()> {
        Ok(self.streams.output().line(&self.pattern.text, self.pattern.terminated)?)
    }

    fn print_unless_quiet(&mut self) -> Result<()> {
        if self.quiet { Ok(()) } else { self.print() }
    }

    /// Prints the text of `i` or `c`, whose final newline becomes a line end.
    fn print_text(&mut self, text: &[u8]) -> Result<()> {
        if let [line @ .., _] = text {
            self.streams.output().line(line, true)?;
        }
        Ok(())
    }
}
