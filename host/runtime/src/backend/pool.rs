//! The backends' instances that are kept for their connections.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use toolcell_sandbox::Tenant;

use super::Loan;
use crate::engine::BackendInstance;

/// How many operations run at once: in all, and for one tenant's store, so that a backend that
/// hangs holds up no other.
pub(crate) const RUNNING: u32 = 32;
pub(super) const PER_STORE: usize = 4;

/// How many idle instances there are at most. The one that has waited longest makes room.
pub(crate) const KEPT: u32 = 64;

struct Idle {
    tenant: Tenant,
    store: String,
    instance: BackendInstance,
    loan: Arc<Loan>,
}

pub(super) struct Pool {
    pub(super) running: Semaphore,
    idle: Mutex<VecDeque<Idle>>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { running: Semaphore::new(RUNNING as usize), idle: Mutex::default() }
    }
}

impl Pool {
    pub(super) fn take(
        &self,
        tenant: &Tenant,
        store: &str,
    ) -> Option<(BackendInstance, Arc<Loan>)> {
        let mut idle = self.idle.lock();
        let newest = idle.iter().rposition(|idle| idle.tenant == *tenant && idle.store == store)?;
        idle.remove(newest).map(|Idle { instance, loan, .. }| (instance, loan))
    }

    pub(super) fn keep(
        &self,
        tenant: &Tenant,
        store: &str,
        instance: BackendInstance,
        loan: Arc<Loan>,
    ) {
        let mut idle = self.idle.lock();
        if idle.len() >= KEPT as usize {
            idle.pop_front();
        }
        idle.push_back(Idle { tenant: tenant.clone(), store: store.into(), instance, loan });
    }

    pub(super) fn drop_all(&self, tenant: &Tenant, store: &str) {
        self.idle.lock().retain(|idle| idle.tenant != *tenant || idle.store != store);
    }
}
