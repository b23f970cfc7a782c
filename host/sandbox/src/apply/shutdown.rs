//! Letting a process end between landings, and not in the middle of one.

use parking_lot::{Condvar, Mutex};

use crate::{Error, Result};

struct Landings {
    running: usize,
    is_stopping: bool,
}

static LANDINGS: Mutex<Landings> = Mutex::new(Landings { running: 0, is_stopping: false });
static ENDED: Condvar = Condvar::new();

/// Blocks until no write to a mounted directory is under way in this process, and lets no more
/// begin. Those that have not committed remove their temporary files, and the others finish.
pub fn stop_landings() {
    let mut landings = LANDINGS.lock();
    landings.is_stopping = true;
    ENDED.wait_while(&mut landings, |landings| landings.running > 0);
}

/// Fails once the process wants to end.
pub(super) fn check_not_stopping() -> Result<()> {
    if LANDINGS.lock().is_stopping {
        let why = "toolcell is stopping, so nothing was written to the directory";
        return Err(Error::Unavailable(why.into()));
    }
    Ok(())
}

/// Keeps [`stop_landings`] waiting while it lives.
pub(super) struct Running(());

impl Running {
    pub(super) fn begin() -> Result<Self> {
        LANDINGS.lock().running += 1;
        let running = Self(());
        check_not_stopping()?;
        Ok(running)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        LANDINGS.lock().running -= 1;
        ENDED.notify_all();
    }
}
