//! A call's running time, which the calls inside it share and compiling does not count toward.

use std::{pin::pin, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

#[derive(Default)]
pub(crate) struct Clock(Mutex<Pauses>);

#[derive(Default)]
struct Pauses {
    ended: Duration,
    since: Option<Instant>,
}

/// Keeps the clock stopped while it lives.
pub(crate) struct Pause<'a>(&'a Clock);

impl Clock {
    fn now(&self) -> Instant {
        let pauses = self.0.lock();
        pauses.since.unwrap_or_else(Instant::now) - pauses.ended
    }

    pub(crate) fn pause(&self) -> Pause<'_> {
        self.0.lock().since = Some(Instant::now());
        Pause(self)
    }

    /// Drops `work` once it has run for `limit`.
    pub(super) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let (start, mut left, mut work) = (self.now(), limit, pin!(work));
        while !left.is_zero() {
            match timeout(left, &mut work).await {
                Ok(done) => return Some(done),
                Err(_) => left = limit.saturating_sub(self.now() - start),
            }
        }
        None
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut pauses = self.0.0.lock();
        let lasted = pauses.since.take().map(|since| since.elapsed());
        pauses.ended += lasted.unwrap_or_default();
    }
}
