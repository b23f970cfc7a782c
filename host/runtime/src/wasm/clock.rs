//! A call's running time, which the calls inside it share and compiling does not count toward.

use std::{future::poll_fn, pin::pin, task::Poll, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

#[derive(Default)]
pub(crate) struct Clock(Mutex<Pauses>);

#[derive(Default)]
struct Pauses {
    ended: Duration,
    since: Option<Instant>,
    /// Several processes may be waiting at once.
    count: usize,
}

/// Keeps the clock stopped while it lives.
pub(crate) struct Pause<'a>(&'a Clock);

impl Clock {
    fn now(&self) -> Instant {
        let pauses = self.0.lock();
        pauses.since.unwrap_or_else(Instant::now) - pauses.ended
    }

    pub(crate) fn pause(&self) -> Pause<'_> {
        let mut pauses = self.0.lock();
        pauses.count += 1;
        pauses.since.get_or_insert_with(Instant::now);
        Pause(self)
    }

    /// Drops `work` once it has run for `limit`.
    pub(crate) async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let start = self.now();
        let mut work = pin!(work);
        // Poll once before setting a timer. Most calls never wait, and a timer takes a handle that
        // all the runtime's threads contend for.
        if !limit.is_zero()
            && let Poll::Ready(done) = poll_fn(|cx| Poll::Ready(work.as_mut().poll(cx))).await
        {
            return Some(done);
        }
        loop {
            let left = limit.checked_sub(self.now() - start).filter(|left| !left.is_zero())?;
            if let Ok(done) = timeout(left, &mut work).await {
                return Some(done);
            }
        }
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut pauses = self.0.0.lock();
        pauses.count -= 1;
        if pauses.count == 0
            && let Some(since) = pauses.since.take()
        {
            pauses.ended += since.elapsed();
        }
    }
}
