//! What is done when toolcell is built, and is in every instance's memory from the start.
//! host/runtime/build/snapshot.rs calls the exports.

#![allow(unsafe_code, reason = "exports by name")]

use std::{hash::RandomState, hint::black_box, mem, sync::Mutex};

use bashkit::Bash;

use crate::shell::Setup;

/// Building a shell takes longer than most command lines do.
static READY: Mutex<Vec<(Setup, Bash)>> = Mutex::new(Vec::new());

/// `mktemp`, `sort -R` and a new shell's `$RANDOM` come from the keys that this draws.
#[unsafe(no_mangle)]
extern "C" fn seed() {
    black_box(RandomState::new());
}

/// Any other shell gains too, since bashkit makes /etc, /proc and /usr/bin only once.
#[unsafe(no_mangle)]
extern "C" fn prepare() {
    for external in [vec![], vec!["python".into(), "python3".into()]] {
        let setup = Setup { cwd: "/workspace".into(), external, side_by_side: false };
        let shell = setup.build();
        READY.lock().expect("there is one thread").push((setup, shell));
    }
}

/// A shell that is built already, if `setup` is a usual one. Its `$RANDOM` is the same every time.
pub(crate) fn take(setup: &Setup) -> Option<Bash> {
    let mut ready = mem::ManuallyDrop::new(mem::take(&mut *READY.lock().ok()?));
    let found = ready.iter().position(|(own, _)| own == setup)?;
    Some(ready.swap_remove(found).1)
}
