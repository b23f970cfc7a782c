//! Passes a tool's progress on to the client, without letting it flood the connection.

use std::time::{Duration, Instant};

use rmcp::{
    Peer, RoleServer,
    model::{ProgressNotificationParam, ProgressToken},
};
use tokio::sync::mpsc;
use toolcell::Progress;

/// This many reports go out as they come; after that, one in each interval.
const BURST: usize = 100;
const INTERVAL: Duration = Duration::from_millis(50);

/// A callback for the call, and a future that forwards its reports until it is dropped.
pub(super) fn channel(
    peer: Peer<RoleServer>,
    token: ProgressToken,
) -> (impl Fn(Progress) + Send + Sync, impl Future<Output = ()>) {
    let (sender, mut reports) = mpsc::channel::<Progress>(BURST);
    let forward = async move {
        let mut sent = 0;
        let mut last_at = Instant::now();
        let mut last_done = f64::NEG_INFINITY;
        while let Some(report) = reports.recv().await {
            // The protocol requires progress to grow.
            if report.done <= last_done || (sent >= BURST && last_at.elapsed() < INTERVAL) {
                continue;
            }
            sent += 1;
            last_at = Instant::now();
            last_done = report.done;
            let mut notification = ProgressNotificationParam::new(token.clone(), report.done);
            notification.total = report.total;
            notification.message = report.message;
            if peer.notify_progress(notification).await.is_err() {
                return;
            }
        }
    };
    let report = move |report| {
        // A report that finds the channel full is dropped, so that the call never waits for the client.
        let _ = sender.try_send(report);
    };
    (report, forward)
}
