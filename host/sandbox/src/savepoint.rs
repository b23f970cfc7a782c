//! Parts of a transaction that can be taken back alone.

use crate::{Transaction, revision::Head};

/// How a transaction stood at one moment. Ending a savepoint ends those made since.
#[must_use]
pub struct Savepoint {
    head: Head,
    changed_workspace: bool,
    mark: usize,
}

impl Transaction {
    /// Marks the files and stores as they are now.
    pub fn savepoint(&mut self) -> Savepoint {
        Savepoint {
            mark: self.stores.buffer.mark(),
            head: self.fs.head.clone(),
            changed_workspace: self.fs.changed_workspace,
        }
    }

    /// Keeps what was done since.
    pub fn release(&mut self, savepoint: Savepoint) {
        self.stores.buffer.keep(savepoint.mark);
    }

    /// Takes back what was done since.
    pub fn roll_back(&mut self, Savepoint { head, changed_workspace, mark }: Savepoint) {
        self.stores.buffer.undo(mark);
        (self.fs.head, self.fs.changed_workspace) = (head, changed_workspace);
        self.fs.open_file = None;
    }
}
