//! toolcell on many machines: sessions on Temporal, state in S3.
//!
//! ```no_run
//! use toolcell::Host;
//! use toolcell_agent::Sessions;
//! use toolcell_cluster::{Clustered, Worker};
//!
//! # async fn example() -> toolcell::Result<()> {
//! let host = Host::builder().clustered().build().await?;
//! let sessions = Sessions::builder(&host).clustered().build().await?;
//! // On the machines that do the work. The others use `sessions` as on one machine.
//! Worker::connect(&sessions).await?.run(std::future::pending()).await
//! # }
//! ```

mod activities;
mod attachments;
mod bucket;
mod config;
mod executor;
mod open;
mod requirements;
mod run;

mod temporal;
mod tidying;
mod time;
mod worker;
mod workflow;

use toolcell::HostBuilder;
use toolcell_agent::SessionsBuilder;

pub use self::worker::Worker;

/// Lets a builder take the config's `[cluster]`. Without that table, it changes nothing.
pub trait Clustered: sealed::Sealed {
    /// A host then keeps its state in the bucket, and sessions are run by the [`Worker`]s.
    #[must_use]
    fn clustered(self) -> Self;
}

impl Clustered for HostBuilder {
    fn clustered(self) -> Self {
        self.storage(config::TABLE, open::state)
    }
}

impl Clustered for SessionsBuilder {
    fn clustered(self) -> Self {
        executor::join_cluster(self)
    }
}

/// Stops at an error of ours, whose message already includes its source and says more.
fn root_cause<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> &'a (dyn std::error::Error + 'static) {
    match error.source() {
        Some(source) if !error.is::<toolcell::Error>() => root_cause(source),
        _ => error,
    }
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::HostBuilder {}
    impl Sealed for super::SessionsBuilder {}
}
