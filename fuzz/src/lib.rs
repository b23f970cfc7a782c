//! What must hold of each parser, whatever its input. `make fuzz` searches for inputs that break it.
//!
//! Each check panics on a fault, and otherwise returns whether its input was accepted. `seeds/` has
//! the inputs that the search starts from, and every one that has ever found a fault.

mod archives;
mod paths;
mod texts;

use std::sync::LazyLock;

pub use archives::archives;
pub use paths::paths;
pub use texts::{arguments, front_matter, policies, spill_refs, streams};
use tokio::runtime::{Builder, Runtime};
use toolcell_sandbox::{Settings, State};

fn wait<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    RUNTIME.block_on(work)
}

/// In memory, with quotas that a short input can reach.
fn small_state() -> State {
    let mut settings = Settings::default();
    (settings.limits.sandbox_size, settings.limits.sandbox_entries) = (1 << 20, 300);
    State::open(None, settings).unwrap()
}
