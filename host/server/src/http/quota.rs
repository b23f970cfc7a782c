//! Each tenant's share. Its calls queue among themselves, so that they can't fill the host's queue.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{
    config::{Settings, count},
    error::{Failure, Result},
};

pub(super) struct Quota {
    requests: Arc<Semaphore>,
    pub(super) calls: Arc<Semaphore>,
    /// An attachment is held in memory while it arrives.
    pub(super) attachments: Arc<Semaphore>,
    sessions: Arc<Semaphore>,
}

/// A place in one of a quota's counts. It keeps the quota alive.
pub(super) struct Place {
    _permit: OwnedSemaphorePermit,
    _quota: Arc<Quota>,
}

/// Those of the tenants that have something under way.
#[derive(Default)]
pub(super) struct Quotas(Mutex<HashMap<Arc<str>, Weak<Quota>>>);

impl Quotas {
    pub(super) fn of(&self, tenant: &Arc<str>, settings: &Settings) -> Arc<Quota> {
        let mut all = self.0.lock();
        all.get(tenant).and_then(Weak::upgrade).unwrap_or_else(|| {
            let [requests, calls, attachments, sessions] = [
                settings.tenant_requests,
                settings.tenant_calls,
                settings.tenant_calls,
                settings.tenant_sessions,
            ]
            .map(|most| Arc::new(Semaphore::new(count(most))));
            let quota = Arc::new(Quota { requests, calls, attachments, sessions });
            if all.len() == all.capacity() {
                all.retain(|_, quota| quota.strong_count() > 0);
            }
            all.insert(Arc::clone(tenant), Arc::downgrade(&quota));
            quota
        })
    }
}

impl Quota {
    pub(super) fn request(self: &Arc<Self>) -> Result<Place> {
        self.take(&self.requests, "requests", "tenant_requests")
    }

    pub(super) fn session(self: &Arc<Self>) -> Result<Place> {
        self.take(&self.sessions, "sessions", "tenant_sessions")
    }

    /// As [`Self::session`], for a run that has no client to be told to try again.
    pub(super) async fn wait_for_session(self: &Arc<Self>) -> Place {
        let permit = Arc::clone(&self.sessions).acquire_owned().await;
        Place { _permit: permit.expect("it is never closed"), _quota: Arc::clone(self) }
    }

    fn take(self: &Arc<Self>, permits: &Arc<Semaphore>, what: &str, key: &str) -> Result<Place> {
        let full = |_| {
            Failure::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!(
                    "the tenant has too many {what} under way (`{key}` under [server]); try again shortly"
                ),
            )
        };
        Ok(Place {
            _permit: Arc::clone(permits).try_acquire_owned().map_err(full)?,
            _quota: Arc::clone(self),
        })
    }
}
