//! Background jobs, and the children of the process.

use std::{cell::RefCell, io, rc::Rc, time::Duration};

use rustc_hash::FxHashMap;
use toolcell_os::{self as os, Pid, Status};

use crate::text::{Bytes, Text};

/// Above the id of every real process.
const FIRST_MADE_UP_PID: Pid = 1 << 22;

#[derive(Clone)]
pub(crate) struct Job {
    pub number: u32,
    /// A process for each stage of the pipeline.
    pub pids: Vec<Pid>,
    pub text: Text,
    /// It is the parent shell's, so this subshell may list it but not wait for it.
    pub is_inherited: bool,
}

#[derive(Clone)]
pub(crate) struct Coprocess {
    pub pid: Pid,
    pub name: String,
    /// The numbers of the shell's ends of its pipes.
    pub ends: Vec<u32>,
}

/// What the shell shares with the subshells that run in its process.
#[derive(Default)]
struct Children {
    ended: FxHashMap<Pid, Status>,
    made_up_pids: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Jobs {
    pub table: Vec<Job>,
    /// The latest process substitution.
    pub substitution: Option<Pid>,
    /// The processes of jobs that have left the table. `wait` still knows their statuses.
    pub waited_for: Rc<Vec<Pid>>,
    pub coprocesses: Vec<Coprocess>,
    children: Rc<RefCell<Children>>,
}

impl Jobs {
    pub(crate) fn add(&mut self, pids: Vec<Pid>, text: Bytes) {
        let number = self.table.last().map_or(1, |job| job.number + 1);
        self.table.push(Job { number, pids, text: text.into(), is_inherited: false });
    }

    pub(crate) fn enter_subshell(&mut self) {
        self.substitution = None;
        self.waited_for = Rc::default();
        for job in &mut self.table {
            job.is_inherited = true;
        }
    }

    /// An id for a subshell that has no process of its own.
    pub(crate) fn make_up_pid(&self) -> Pid {
        let count = &mut self.children.borrow_mut().made_up_pids;
        *count = count.wrapping_add(1);
        FIRST_MADE_UP_PID + os::id() % (1 << 16) * (1 << 14) + *count % (1 << 14)
    }

    /// An id for a command that has ended without a process of its own.
    pub(crate) fn record_ended(&self, status: u8) -> Pid {
        let pid = self.make_up_pid();
        self.children.borrow_mut().ended.insert(pid, Status::Exited(status));
        pid
    }

    /// Forgets how a child has ended. Its id may be used again.
    pub(crate) fn forget(&self, pid: Pid) {
        self.children.borrow_mut().ended.remove(&pid);
    }

    /// How a child has ended, as far as is known.
    pub(crate) fn status(&self, pid: Pid) -> Option<Status> {
        self.children.borrow().ended.get(&pid).copied()
    }

    pub(crate) fn has_ended(&self, job: &Job) -> bool {
        job.pids.iter().all(|pid| self.status(*pid).is_some())
    }

    /// As [`os::wait`], but the status is remembered.
    pub(crate) fn wait(
        &self,
        child: Option<Pid>,
        timeout: Option<Duration>,
    ) -> io::Result<Option<Status>> {
        if let Some(status) = child.and_then(|pid| self.status(pid)) {
            return Ok(Some(status));
        }
        let Some((pid, status)) = os::wait(child, timeout)? else { return Ok(None) };
        self.children.borrow_mut().ended.insert(pid, status);
        Ok(Some(status))
    }

    /// Notes the children that have ended by now.
    pub(crate) fn poll(&self) {
        while let Ok(Some(_)) = self.wait(None, Some(Duration::ZERO)) {}
    }
}
