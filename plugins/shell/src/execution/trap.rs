//! Running the actions of traps.

use std::{mem, rc::Rc};

use toolcell_os::{self as os, signal};

use super::Origin;
use crate::{
    state::{Flag, Shell, traps},
    syntax::Command,
    unwind::{Result, Unwind, io_error},
};

impl Shell {
    /// Notes which command is next, and runs the `DEBUG` trap. Returns false if the command is to
    /// be skipped, which the trap can ask for under `extdebug`.
    pub(super) fn announce(&mut self, command: &Rc<Command>) -> Result<bool> {
        self.line = command.line;
        if self.traps.running == 0 {
            self.current_command = Some(command.clone());
        }
        Ok(self.run_trap(traps::DEBUG)? == 0 || !self.is(Flag::Extdebug))
    }

    /// Runs the action for a condition, if there is one, and returns its status. `$?` stays.
    #[inline]
    pub(super) fn run_trap(&mut self, condition: u8) -> Result<u8> {
        match self.traps.action(condition) {
            Some(action) if self.traps.running & 1 << condition == 0 => {
                self.run_action(condition, &action.clone())
            }
            _ => Ok(0),
        }
    }

    #[inline(never)]
    fn run_action(&mut self, condition: u8, action: &[u8]) -> Result<u8> {
        let status = self.status;
        let line = self.line;
        let pipe_status = self.pipe_status.clone();
        let last_argument = self.last_argument.clone();
        let outer_status = self.traps.interrupted_status.replace(status);
        let was_in_condition = mem::take(&mut self.is_in_condition);
        if condition < traps::DEBUG {
            self.line = 1;
        }
        self.traps.running |= 1 << condition;
        let result = self.run_text(action, Origin::Trap);
        self.traps.running &= !(1 << condition);
        self.is_in_condition = was_in_condition;
        self.traps.interrupted_status = outer_status;
        self.last_argument = last_argument;
        self.pipe_status = pipe_status;
        self.line = line;
        self.status = status;
        result
    }

    /// Returns the status with which the shell ends, which only `exit` in the action changes.
    pub(crate) fn run_exit_trap(&mut self, status: u8) -> u8 {
        let Some(action) = self.traps.take(traps::EXIT) else { return status };
        self.status = status;
        if let Some((frames, positional)) = self.failed_call.take() {
            self.frames = frames;
            self.positional = positional;
        }
        let result = self.run_action(traps::EXIT, &action);
        self.traps.take(traps::EXIT);
        if let Err(Unwind::Exit(status) | Unwind::Fatal(status)) = result { status } else { status }
    }

    pub(crate) fn run_pending_traps(&mut self) -> Result<()> {
        while let Some(signal) = self.signals.pending(&self.traps) {
            // A signal that ends a subshell stays pending, to end the shells around it too.
            if self.traps.action(signal).is_none() {
                return Err(Unwind::Signal(signal));
            }
            self.signals.acknowledge(signal);
            self.run_trap(signal)?;
        }
        Ok(())
    }

    /// Acts on a signal that the shell has sent to itself.
    pub(crate) fn raise(&mut self, number: u8) -> Result<()> {
        if number == 0 {
            return Ok(());
        }
        if number == signal::KILL {
            self.traps.take(traps::EXIT);
        } else if self.traps.action(number).is_some() {
            self.status = 0;
            return self.run_trap(number).map(|_| ());
        }
        match traps::name(number) {
            "CHLD" | "CONT" | "QUIT" | "URG" | "WINCH" => Ok(()),
            _ if self.signals.is_in_subshell() || number == signal::PIPE => {
                Err(Unwind::Signal(number))
            }
            // Only the system knows whether the process has been started with the signal ignored.
            _ => os::kill(os::id(), number).map_err(|cause| io_error(b"kill", &cause)),
        }
    }
}
