//! Which processes of a group are running, and how the others have ended.

use std::{collections::BTreeMap, sync::Arc};

use super::{IoFault, Pid, Process, Status};

#[derive(Default)]
pub(super) struct ProcessTable {
    running: BTreeMap<Pid, Running>,
    /// By parent and child. A status is kept until the parent has waited for it, or has ended too.
    ended: BTreeMap<(Pid, Pid), Status>,
}

struct Running {
    process: Arc<Process>,
    /// Its parent, or after the parent's end its nearest ancestor that still runs.
    ancestor: Pid,
}

impl ProcessTable {
    pub(super) fn add(&mut self, process: &Arc<Process>) {
        let running = Running { process: Arc::clone(process), ancestor: process.parent };
        self.running.insert(process.id, running);
    }

    pub(super) fn note_end(&mut self, id: Pid, status: Status) {
        let Some(Running { process, ancestor }) = self.running.remove(&id) else { return };
        while self.take_ended(id, None).is_some() {}
        for orphan in self.running.values_mut().filter(|other| other.ancestor == id) {
            orphan.ancestor = ancestor;
        }
        if ancestor == process.parent {
            self.ended.insert((ancestor, id), status);
        }
    }

    /// Takes the status of one child of `parent`, or of any. Returns `None` if it is still running.
    pub(super) fn reap(
        &mut self,
        parent: Pid,
        child: Option<Pid>,
    ) -> Result<Option<(Pid, Status)>, IoFault> {
        let ended = self.take_ended(parent, child);
        let is_wanted = |process: &Arc<Process>| {
            process.parent == parent && child.is_none_or(|id| id == process.id)
        };
        if ended.is_none() && !self.running().any(is_wanted) {
            return Err(IoFault::NoSuchProcess);
        }
        Ok(ended)
    }

    pub(super) fn running(&self) -> impl Iterator<Item = &Arc<Process>> {
        self.running.values().map(|running| &running.process)
    }

    /// The process `id` and then its descendants, or nothing if it is not running.
    pub(super) fn family(&self, id: Pid) -> Vec<Arc<Process>> {
        let mut family: Vec<Arc<Process>> = Vec::new();
        // A process has a higher id than its ancestors.
        for (other, Running { process, ancestor }) in self.running.range(id..) {
            if *other == id || family.iter().any(|member| member.id == *ancestor) {
                family.push(Arc::clone(process));
            }
        }
        family
    }

    fn take_ended(&mut self, parent: Pid, child: Option<Pid>) -> Option<(Pid, Status)> {
        let candidates = (parent, child.unwrap_or(Pid::MIN))..=(parent, child.unwrap_or(Pid::MAX));
        let (&key, &status) = self.ended.range(candidates).next()?;
        self.ended.remove(&key);
        Some((key.1, status))
    }
}
