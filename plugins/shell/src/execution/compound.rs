//! Running compound commands.

use std::{ops::ControlFlow, rc::Rc};

use super::Launch;
use crate::{
    expansion::Purpose,
    state::{Flag, Shell},
    syntax::{self, CaseEnd, CaseItem, Command, Context, Iteration, Kind, List, Word},
    text::{self, join, show},
    unwind::{Result, Unwind, error},
};

/// Whether a loop goes on, and the status that it has so far.
type Round = ControlFlow<u8, u8>;

impl Shell {
    pub(super) fn run_compound(&mut self, command: &Rc<Command>, launch: Launch) -> Result<u8> {
        match &command.kind {
            Kind::Simple(simple) => self.run_simple(command, simple, launch),
            Kind::Group(list) => self.run_list(list),
            Kind::Subshell(list) => self.run_subshell(command, list, launch),
            Kind::If(branches, otherwise) => {
                for (condition, body) in branches {
                    if self.run_condition(condition)? {
                        return self.run_list(body);
                    }
                }
                self.run_list(otherwise.as_deref().unwrap_or_default())
            }
            Kind::While { is_until, condition, body } => {
                self.run_loop(body, &mut |shell| Ok(shell.run_condition(condition)? != *is_until))
            }
            Kind::For(iteration) => self.run_for(command, iteration),
            Kind::Select(iteration) => self.run_select(command, iteration),
            Kind::ArithmeticFor(expressions, body) => {
                self.run_arithmetic_for(command, expressions, body)
            }
            Kind::Case(subject, items) => self.run_case(command, subject, items),
            Kind::Arithmetic(expression) => {
                let result = self.test_arithmetic(command, expression);
                self.recover("((", result.map(|holds| (!holds).into()))
            }
            Kind::Conditional(condition) => self.run_conditional(command, condition),
            Kind::Function { name, body } => {
                let result = self.define_function(name, body, command.line);
                self.recover("", result)
            }
            Kind::Coprocess { name, body } => self.start_coprocess(command, name, body),
        }
    }

    /// Runs `body` for as long as `advance` returns true.
    pub(super) fn run_loop(
        &mut self,
        body: &List,
        advance: &mut dyn FnMut(&mut Self) -> Result<bool>,
    ) -> Result<u8> {
        self.loop_depth += 1;
        let mut status = 0;
        let result = loop {
            let round = match advance(self) {
                Ok(true) if !self.is(Flag::Noexec) => self.run_list(body).map(Round::Continue),
                other => other.map(|_| Round::Break(status)),
            };
            match round {
                Ok(Round::Continue(latest)) => status = latest,
                Ok(Round::Break(status)) | Err(Unwind::Break(1, status)) => break Ok(status),
                Err(Unwind::Continue(1)) => {
                    status = 0;
                    self.status = 0;
                }
                Err(Unwind::Break(levels, status)) => break Err(Unwind::Break(levels - 1, status)),
                Err(Unwind::Continue(levels)) => break Err(Unwind::Continue(levels - 1)),
                Err(other) => break Err(other),
            }
        };
        self.loop_depth -= 1;
        result
    }

    pub(super) fn announce_heading(&mut self, command: &Rc<Command>) -> Result<()> {
        self.announce(command)?;
        self.trace(|| syntax::heading(command).trim_ascii_end().to_vec());
        Ok(())
    }

    #[inline(never)]
    fn run_for(&mut self, command: &Rc<Command>, iteration: &Iteration) -> Result<u8> {
        let result = self.loop_variable(iteration).and_then(|name| {
            let mut values = self.expand_words(&iteration.words)?.into_iter();
            self.run_loop(&iteration.body, &mut |shell| {
                let Some(value) = values.next() else { return Ok(false) };
                shell.announce_heading(command)?;
                shell.set_loop_variable(name, value).map(|()| true)
            })
        });
        if self.is(Flag::Posix) { result } else { self.recover("", result) }
    }

    #[inline(never)]
    fn run_arithmetic_for(
        &mut self,
        command: &Rc<Command>,
        expressions: &[Word; 3],
        body: &List,
    ) -> Result<u8> {
        let [start, condition, step] = expressions;
        let mut next = start;
        let result = self.run_loop(body, &mut |shell| {
            shell.test_arithmetic(command, std::mem::replace(&mut next, step))?;
            shell.test_arithmetic(command, condition)
        });
        self.recover("((", result)
    }

    #[inline(never)]
    fn test_arithmetic(&mut self, command: &Rc<Command>, expression: &Word) -> Result<bool> {
        self.announce(command)?;
        let text = self.expand_string(expression.parts(Context::Arithmetic))?;
        self.trace(|| join!("(( ", text, " ))"));
        Ok(self.evaluate(&text)? != 0)
    }

    #[inline(never)]
    fn run_case(
        &mut self,
        command: &Rc<Command>,
        subject: &Word,
        items: &[CaseItem],
    ) -> Result<u8> {
        self.announce_heading(command)?;
        let subject = self.expand_for(subject.parts(Context::Word), Purpose::Comparison)?;
        let mut status = 0;
        let mut falls_through = false;
        for item in items {
            if falls_through || self.matches_any(&item.patterns, &subject)? {
                status = self.run_list(&item.body)?;
                falls_through = item.end == CaseEnd::FallThrough;
                if item.end == CaseEnd::Stop {
                    break;
                }
            }
        }
        Ok(status)
    }

    fn matches_any(&mut self, patterns: &[Word], subject: &[u8]) -> Result<bool> {
        for pattern in patterns {
            if self.compile(pattern.parts(Context::Word), Some(Flag::Nocasematch))?.matches(subject)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn loop_variable<'a>(&self, iteration: &'a Iteration) -> Result<&'a str> {
        let name = &iteration.name;
        text::name(name).ok_or_else(|| {
            let error = error!("`{}': not a valid identifier", show(name));
            if self.is(Flag::Posix) { self.report(error, Unwind::Exit(2)) } else { error }
        })
    }
}
