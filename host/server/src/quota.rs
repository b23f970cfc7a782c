//! Each tenant's share of the server. A tenant's calls queue among themselves, so that they can't
//! fill the host's queue.

use std::{
    collections::HashMap,
    num::NonZeroU16,
    sync::{Arc, Weak},
};

use axum::http::StatusCode;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::{
    config::Settings,
    error::{HttpError, Result},
};

pub(crate) struct Quota {
    requests: Arc<Semaphore>,
    pub(crate) calls: Arc<Semaphore>,
    /// Uploads of attachments are counted, since each is held in memory while it arrives.
    pub(crate) attachments: Arc<Semaphore>,
    sessions: Arc<Semaphore>,
}

/// Counts one request or session against a quota, and keeps that quota alive, until it is dropped.
pub(crate) struct QuotaPermit {
    _permit: OwnedSemaphorePermit,
    _quota: Arc<Quota>,
}

/// The quotas of the tenants that have something under way.
pub(crate) struct Quotas {
    settings: Arc<Settings>,
    by_tenant: Mutex<HashMap<Arc<str>, Weak<Quota>>>,
}

impl Quotas {
    pub(crate) fn new(settings: Arc<Settings>) -> Self {
        Self { settings, by_tenant: Mutex::default() }
    }

    pub(crate) fn of(&self, tenant: &Arc<str>) -> Arc<Quota> {
        let mut by_tenant = self.by_tenant.lock();
        if let Some(quota) = by_tenant.get(tenant).and_then(Weak::upgrade) {
            return quota;
        }
        // Dead entries are dropped only when the map would otherwise grow.
        if by_tenant.len() == by_tenant.capacity() {
            by_tenant.retain(|_, quota| quota.strong_count() > 0);
        }
        let quota = Arc::new(Quota::new(&self.settings));
        by_tenant.insert(Arc::clone(tenant), Arc::downgrade(&quota));
        quota
    }
}

impl Quota {
    fn new(settings: &Settings) -> Self {
        let semaphore = |permits: NonZeroU16| Arc::new(Semaphore::new(permits.get().into()));
        Self {
            requests: semaphore(settings.tenant_requests),
            calls: semaphore(settings.tenant_calls),
            attachments: semaphore(settings.tenant_calls),
            sessions: semaphore(settings.tenant_sessions),
        }
    }

    pub(crate) fn try_request(self: &Arc<Self>) -> Result<QuotaPermit> {
        self.try_acquire(&self.requests, "requests", "tenant_requests")
    }

    pub(crate) fn try_session(self: &Arc<Self>) -> Result<QuotaPermit> {
        self.try_acquire(&self.sessions, "sessions", "tenant_sessions")
    }

    /// Waits for room, for a run that has no client who could be told to try again.
    pub(crate) async fn wait_for_session(self: &Arc<Self>) -> QuotaPermit {
        let permit = Arc::clone(&self.sessions).acquire_owned().await;
        let permit = permit.expect("the semaphore is never closed");
        QuotaPermit { _permit: permit, _quota: Arc::clone(self) }
    }

    fn try_acquire(
        self: &Arc<Self>,
        semaphore: &Arc<Semaphore>,
        what: &str,
        config_key: &str,
    ) -> Result<QuotaPermit> {
        match Arc::clone(semaphore).try_acquire_owned() {
            Ok(permit) => Ok(QuotaPermit { _permit: permit, _quota: Arc::clone(self) }),
            Err(_) => Err(HttpError::new(
                StatusCode::TOO_MANY_REQUESTS,
                format!(
                    "the tenant has too many {what} under way (`{config_key}` under [server]); try again shortly"
                ),
            )),
        }
    }
}
