//! Traps, and what signals do to the process because of them.

use std::{cell::Cell, rc::Rc};

use serde::{Deserialize, Serialize};
use toolcell_os::{self as os, SignalAction, signal};

use crate::text::{self, Text};

/// The conditions that are no signals. The others have the numbers of their signals.
pub(crate) const EXIT: u8 = 0;
pub(crate) const DEBUG: u8 = 32;
pub(crate) const ERR: u8 = 33;
pub(crate) const RETURN: u8 = 34;

const SIGNALS: std::ops::RangeInclusive<u8> = 1..=31;

/// The signals after which the `EXIT` trap runs: HUP, INT, USR1, USR2, ALRM and TERM.
pub(crate) const TERMINATING: u32 = 1 << 1 | 1 << 2 | 1 << 10 | 1 << 12 | 1 << 14 | 1 << 15;

/// Reads a condition's name, with or without `SIG`, or its number.
pub(crate) fn parse(text: &[u8]) -> Option<u8> {
    if let Some(number) = text::integer(text) {
        return u8::try_from(number).ok().filter(|number| number <= SIGNALS.end());
    }
    let text = text.to_ascii_uppercase();
    (0..=RETURN).find(|condition| {
        let name = name(*condition).as_bytes();
        text == name || (is_signal(*condition) && text.strip_prefix(b"SIG") == Some(name))
    })
}

/// The name of a condition, without `SIG`.
pub(crate) fn name(condition: u8) -> &'static str {
    match condition {
        EXIT => "EXIT",
        DEBUG => "DEBUG",
        ERR => "ERR",
        RETURN => "RETURN",
        signal => signal::NAMES[usize::from(signal) - 1],
    }
}

/// What bash says of a process that a signal has ended.
pub(crate) fn describe(signal: u8) -> &'static str {
    match name(signal.clamp(1, 31)) {
        "HUP" => "Hangup",
        "INT" => "Interrupt",
        "QUIT" => "Quit",
        "ABRT" => "Aborted",
        "KILL" => "Killed",
        "USR1" => "User defined signal 1",
        "SEGV" => "Segmentation fault",
        "USR2" => "User defined signal 2",
        "PIPE" => "Broken pipe",
        "ALRM" => "Alarm clock",
        "TERM" => "Terminated",
        other => other,
    }
}

pub(crate) fn is_signal(condition: u8) -> bool {
    SIGNALS.contains(&condition)
}

#[derive(Clone, Serialize, Deserialize)]
struct Trap {
    condition: u8,
    action: Text,
    /// It is the parent shell's, and is only there for `trap` to print.
    is_inherited: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Traps {
    traps: Vec<Trap>,
    /// A bit for each condition whose action is running.
    pub running: u64,
    /// `$?` from before the running action, which a bare `exit` in the action uses.
    pub interrupted_status: Option<u8>,
}

impl Traps {
    pub(crate) fn action(&self, condition: u8) -> Option<&Text> {
        let trap = self.traps.iter().find(|trap| trap.condition == condition)?;
        (!trap.is_inherited).then_some(&trap.action)
    }

    /// As [`Self::action`], but a subshell shows its parent's traps until it sets one.
    pub(crate) fn shown(&self, condition: u8) -> Option<&Text> {
        self.traps.iter().find(|trap| trap.condition == condition).map(|trap| &trap.action)
    }

    pub(crate) fn take(&mut self, condition: u8) -> Option<Text> {
        let action = self.action(condition).cloned();
        self.traps.retain(|trap| trap.condition != condition);
        action
    }

    pub(crate) fn set(&mut self, condition: u8, action: Option<Text>) {
        self.traps.retain(|trap| trap.condition != condition && !trap.is_inherited);
        self.traps.extend(action.map(|action| Trap { condition, action, is_inherited: false }));
    }

    /// A subshell keeps ignored signals, and the traps that `keeps` names.
    pub(crate) fn enter_subshell(&mut self, keeps: impl Fn(u8) -> bool) {
        for trap in &mut self.traps {
            trap.is_inherited |= !trap.action.is_empty() && !keeps(trap.condition);
        }
        self.interrupted_status = None;
    }

    /// A bit for each signal that has an action, or else for each that is ignored.
    fn signals(&self, is_ignored: bool) -> u32 {
        let own = self.traps.iter().filter(|trap| is_signal(trap.condition) && !trap.is_inherited);
        own.filter(|trap| trap.action.is_empty() == is_ignored)
            .map(|trap| 1 << trap.condition)
            .sum()
    }

    pub(crate) fn has_actions(&self) -> bool {
        self.traps.iter().any(|trap| !trap.is_inherited && !trap.action.is_empty())
    }
}

/// The signals of the process, each a bit, which the shell shares with the subshells in it.
#[derive(Default)]
struct Process {
    caught: Cell<u32>,
    ignored: Cell<u32>,
    pending: Cell<u32>,
}

#[derive(Clone, Default)]
pub(crate) struct Signals {
    process: Rc<Process>,
    /// What the shells around this subshell have actions for. These wait until it has ended.
    deferred: u32,
    /// What the shells around this subshell catch, for an action or for their `EXIT` traps.
    caught_outside: u32,
    is_in_subshell: bool,
}

impl Signals {
    pub(crate) fn enter_subshell(&mut self, parent: &Traps) {
        self.deferred |= parent.signals(false);
        self.caught_outside = self.process.caught.get();
        self.is_in_subshell = true;
    }

    /// True in a subshell that shares its parent's process.
    pub(crate) fn is_in_subshell(&self) -> bool {
        self.is_in_subshell
    }

    /// Makes signals do what `traps` asks for. SIGPIPE is always caught, because it must end only
    /// the subshell that has written.
    pub(crate) fn apply(&self, traps: &Traps) {
        let at_exit = if traps.action(EXIT).is_some() { TERMINATING } else { 0 };
        self.catch(traps, at_exit);
    }

    /// As [`Self::apply`], and catches the signals in `more` too.
    pub(crate) fn catch(&self, traps: &Traps, more: u32) {
        let ignored = traps.signals(true);
        let caught =
            (traps.signals(false) | more | self.caught_outside | 1 << signal::PIPE) & !ignored;
        let changed = (self.process.caught.replace(caught) ^ caught)
            | (self.process.ignored.replace(ignored) ^ ignored);
        for signal in SIGNALS.filter(|signal| changed & 1 << signal != 0) {
            let action = if ignored & 1 << signal != 0 {
                SignalAction::Ignore
            } else if caught & 1 << signal != 0 {
                SignalAction::Catch
            } else {
                SignalAction::Default
            };
            os::set_signal_action(signal, action);
        }
    }

    /// The lowest signal that has arrived and that this shell must act on.
    pub(crate) fn pending(&self, traps: &Traps) -> Option<u8> {
        let mut pending = self.process.pending.get();
        if (self.process.caught.get() & !(1 << signal::PIPE)) | traps.signals(false) | pending == 0
        {
            return None;
        }
        while let Some(signal) = os::take_signal() {
            if signal != signal::PIPE || traps.action(signal).is_some() {
                pending |= 1_u32.checked_shl(signal.into()).unwrap_or(0);
            }
        }
        self.process.pending.set(pending);
        let waiting = self.deferred | traps.running as u32;
        SIGNALS.into_iter().find(|signal| pending & !waiting & 1 << signal != 0)
    }

    pub(crate) fn acknowledge(&self, signal: u8) {
        self.process.pending.update(|pending| pending & !(1 << signal));
    }
}
