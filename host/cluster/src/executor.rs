//! The executor that has a cluster's workers make the runs.

use std::{convert::Infallible, sync::Arc};

use async_trait::async_trait;
use futures::future::BoxFuture;
use toolcell::{Error, ErrorKind, Host, Result};
use toolcell_agent::{
    SessionsBuilder,
    backend::{Executor, RunCursor, RunEnd, Setup, Watch},
};

use crate::{
    attachments::BucketAttachments,
    bucket::{self, Bucket},
    run::follow::{Cluster, Follower, Waker},
    temporal::Temporal,
};

/// Returns the bucket of a host that has `[cluster]`.
pub(crate) fn bucket_of(host: &Host) -> Option<Arc<Bucket>> {
    bucket::beneath(&**host.storage()).cloned()
}

/// Has sessions run by the workers, with their attachments in the bucket, if the host has one.
pub(crate) fn join_cluster(builder: SessionsBuilder) -> SessionsBuilder {
    let Some(bucket) = bucket_of(builder.host()) else { return builder };
    let temporal = Temporal::new(builder.host()).expect("the bucket was opened with this config");
    let temporal = Arc::new(temporal);
    let cluster = Cluster { bucket: Arc::clone(&bucket), waker: temporal.clone() };
    builder
        .executor(ClusterExecutor { temporal, cluster })
        .attachment_storage(BucketAttachments(bucket))
        // The worker that tidies the bucket removes the sessions that have expired.
        .background_expiry(false)
}

/// Starts a workflow for each run, and follows the run through its thread.
struct ClusterExecutor {
    temporal: Arc<Temporal>,
    cluster: Cluster,
}

#[async_trait]
impl Executor for ClusterExecutor {
    fn runs_in_process(&self) -> bool {
        false
    }

    fn check(&self, setup: &Setup<'_>) -> Result<()> {
        let why = if setup.replays {
            "a cluster's workers can't read a recording here; replay it with a config without [cluster]"
        } else if setup.records {
            "a cluster would leave each worker a part of the recording; unset TOOLCELL_PROVIDER_EVENTS"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Config, why))
    }

    async fn execute(&self, run: &mut RunCursor) -> Result<RunEnd> {
        let assignment = run.assignment();
        let mut follower = Follower::new(self.cluster.clone(), run.clone());
        follower.subscribe().await?;
        let (is_new, workflow_end) = self.temporal.start_run(&assignment).await?;
        if !is_new {
            self.temporal.wake(&assignment.key(), run.length()).await?;
        }
        let (cursor, end) = follower.follow_to_end(is_new, workflow_end).await?;
        *run = cursor;
        Ok(end)
    }

    async fn is_running(&self, key: &str) -> Result<bool> {
        self.temporal.is_running(key).await
    }

    async fn wake(&self, key: &str, length: u64) -> Result<()> {
        self.temporal.wake(key, length).await
    }

    fn watch(&self, watch: Watch) -> BoxFuture<'static, Result<Infallible>> {
        let cluster = self.cluster.clone();
        Box::pin(async move { Follower::new(cluster, watch.open().await?).watch().await })
    }
}
