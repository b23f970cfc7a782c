//! Running lists, and deciding what a failure leads to.

use std::{mem, rc::Rc, time::Instant};

use super::Launch;
use crate::{
    stack::{Level, TOO_DEEP},
    state::{Flag, Shell, traps},
    syntax::{AndOr, Command, Kind, List, Pipeline},
    unwind::{Result, Unwind, error},
};

impl Shell {
    pub(crate) fn run_list(&mut self, list: &[Rc<AndOr>]) -> Result<u8> {
        let mut status = 0;
        for and_or in list {
            if self.is(Flag::Noexec) {
                break;
            }
            status = if and_or.is_background {
                self.start_job(and_or)?
            } else {
                self.run_and_or(and_or)?
            };
            self.status = status;
        }
        Ok(status)
    }

    /// Runs the last list of a process.
    pub(crate) fn run_last_list(&mut self, list: &List) -> Result<u8> {
        if let Some((last, others)) = list.split_last()
            && let [Pipeline { is_negated: false, time: None, commands, .. }] = &last.pipelines[..]
            && let [command] = &commands[..]
            && matches!(command.kind, Kind::Simple(_))
            && !last.is_background
        {
            self.run_list(others)?;
            if self.traps.has_actions() || self.is(Flag::Noexec) {
                return self.run_list(&list[others.len()..]);
            }
            let status = self.run_command(command, Launch::Replace)?;
            return self.run_pending_traps().map(|()| status);
        }
        self.run_list(list)
    }

    pub(crate) fn run_and_or(&mut self, and_or: &AndOr) -> Result<u8> {
        for (index, pipeline) in and_or.pipelines.iter().enumerate() {
            if index > 0 && (self.status == 0) == pipeline.follows_or {
                continue;
            }
            let is_tested = index + 1 < and_or.pipelines.len()
                || (pipeline.is_negated && self.is(Flag::Errexit));
            let is_in_condition = self.is_in_condition || is_tested;
            let outer = mem::replace(&mut self.is_in_condition, is_in_condition);
            let result = self.run_pipeline(pipeline);
            self.is_in_condition = outer;
            self.status = result?;
            self.run_pending_traps()?;
        }
        Ok(self.status)
    }

    /// Returns true if the list succeeds.
    pub(crate) fn run_condition(&mut self, list: &List) -> Result<bool> {
        let outer = mem::replace(&mut self.is_in_condition, true);
        let result = self.run_list(list);
        self.is_in_condition = outer;
        Ok(result? == 0)
    }

    fn run_pipeline(&mut self, pipeline: &Pipeline) -> Result<u8> {
        let started = pipeline.time.map(|format| (format, Instant::now()));
        let had_trap = self.traps.action(traps::ERR).is_some();
        // A compound command fails only through a command in it, which has been dealt with.
        let (status, is_own_status) = match &pipeline.commands[..] {
            [] => (0, false),
            [command] => {
                let status = self.run_command(command, Launch::Return)?;
                let is_leaf = matches!(
                    command.kind,
                    Kind::Simple(_)
                        | Kind::Subshell(_)
                        | Kind::Arithmetic(_)
                        | Kind::Conditional(_)
                );
                if is_leaf {
                    self.pipe_status.clear();
                    self.pipe_status.push(status);
                    self.line = command.line;
                }
                (status, is_leaf)
            }
            commands => (self.run_stages(commands)?, true),
        };
        if let Some((format, started)) = started {
            self.report_time(format, started.elapsed());
        }
        if pipeline.is_negated {
            return Ok((status == 0).into());
        }
        if is_own_status && status != 0 {
            self.handle_failure(status, had_trap)?;
        }
        Ok(status)
    }

    /// Runs the `ERR` trap, and obeys `set -e`.
    fn handle_failure(&mut self, status: u8, runs_trap: bool) -> Result<()> {
        if self.is_in_condition {
            return Ok(());
        }
        self.status = status;
        if runs_trap {
            self.run_trap(traps::ERR)?;
        }
        if !self.is(Flag::Errexit) {
            return Ok(());
        }
        // Only in a subshell does the `EXIT` trap see the local variables of the failed function.
        if !self.is_in_text && (self.subshell_depth > 0 || !self.is_in_function()) {
            return Err(Unwind::Exit(self.run_exit_trap(status)));
        }
        self.failed_call = Some((self.frames.clone(), self.positional.clone()));
        Err(Unwind::Exit(status))
    }

    pub(crate) fn run_command(&mut self, command: &Rc<Command>, launch: Launch) -> Result<u8> {
        let Some(_level) = Level::enter() else { return Err(self.too_deep()) };
        self.line = command.line;
        let substitutions = self.descriptors.substitution_count();
        let result = match &command.kind {
            Kind::Simple(simple) => self.run_simple(command, simple, launch),
            _ if command.redirects.is_empty() => self.run_compound(command, launch),
            _ => self.run_redirected(command, launch),
        };
        self.descriptors.close_substitutions(substitutions);
        result.map_err(|unwind| self.abort(unwind))
    }

    #[cold]
    pub(super) fn too_deep(&self) -> Unwind {
        let name = self.frames.last().map_or(&self.name, |frame| &frame.name);
        self.abort(error!("{}: {TOO_DEEP}", crate::text::show(name)))
    }

    #[inline(never)]
    fn run_redirected(&mut self, command: &Rc<Command>, launch: Launch) -> Result<u8> {
        let Some(saved) = self.redirect(&command.redirects, launch)? else {
            if !matches!(
                command.kind,
                Kind::Subshell(_) | Kind::Arithmetic(_) | Kind::Conditional(_)
            ) {
                self.handle_failure(1, true)?;
            }
            return Ok(1);
        };
        let result = self.run_compound(command, launch);
        self.restore(saved);
        result
    }
}
