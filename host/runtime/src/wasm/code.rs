//! A plugin's code, which is loaded once, in the background.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock},
    thread,
};

use parking_lot::Mutex;
use tokio::sync::SetOnce;

use crate::{Error, Result};

/// An attempt to load code. It is set when the attempt has ended.
pub(crate) type Attempt = Arc<SetOnce<Result<()>>>;

/// Holds a plugin's linked code, so that the code is freed with the plugin.
///
/// The type of linked code names the state of a running call, which in turn holds plugins. It is
/// erased here so that plugins need not know of calls.
#[derive(Default)]
pub(crate) struct Code {
    linked: OnceLock<Box<dyn Any + Send + Sync>>,
    latest_attempt: Mutex<Option<Attempt>>,
}

impl Code {
    pub(crate) fn get<T: Any>(&self) -> Option<&T> {
        self.linked.get()?.downcast_ref()
    }

    pub(crate) fn set(&self, linked: impl Any + Send + Sync) {
        self.linked.get_or_init(|| Box::new(linked));
    }

    /// Returns the attempt that is under way or has ended, or else starts `load`. An attempt that
    /// has failed is repeated only if `retry` is set.
    ///
    /// `load` gets a thread of its own, which goes on if the caller gives up and does not hold up
    /// the exit of the process.
    pub(crate) fn start(
        &self,
        retry: bool,
        load: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Attempt {
        let mut latest = self.latest_attempt.lock();
        if let Some(attempt) = &*latest
            && !(retry && attempt.get().is_some_and(Result::is_err))
        {
            return Arc::clone(attempt);
        }
        let attempt = Arc::clone(latest.insert(Attempt::default()));
        let ended = Arc::clone(&attempt);
        let run = move || {
            let outcome = catch_unwind(AssertUnwindSafe(load));
            // Nothing else sets it once this thread has started.
            let _ =
                ended.set(outcome.unwrap_or_else(|_| Err(Error::plugin("the compiler crashed"))));
        };
        let compiler = thread::Builder::new().name("toolcell-compile".into()).stack_size(8 << 20);
        if let Err(error) = compiler.spawn(run) {
            let error =
                Error::plugin(format!("can't start the compiler: {error}")).with_source(error);
            // No thread has started that could have set it.
            let _ = attempt.set(Err(error));
        }
        attempt
    }
}
