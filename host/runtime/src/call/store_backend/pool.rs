//! The backends' instances that are kept for their connections.

use std::{collections::VecDeque, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use toolcell_sandbox::Tenant;

use super::{BackendConfig, instance::BackendInstance};
use crate::wasm::{MAX_IDLE_BACKENDS, MAX_RUNNING_BACKENDS};

struct Idle {
    tenant: Tenant,
    store: String,
    instance: BackendInstance,
    config: Arc<BackendConfig>,
}

pub(super) struct Pool {
    pub(super) running: Semaphore,
    idle: Mutex<VecDeque<Idle>>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { running: Semaphore::new(MAX_RUNNING_BACKENDS as usize), idle: Mutex::default() }
    }
}

impl Pool {
    pub(super) fn take(
        &self,
        tenant: &Tenant,
        store: &str,
    ) -> Option<(BackendInstance, Arc<BackendConfig>)> {
        let mut idle = self.idle.lock();
        let newest = idle.iter().rposition(|idle| idle.tenant == *tenant && idle.store == store)?;
        idle.remove(newest).map(|Idle { instance, config, .. }| (instance, config))
    }

    /// If the pool is full, the instance that has waited longest makes room.
    pub(super) fn keep(
        &self,
        tenant: &Tenant,
        store: &str,
        instance: BackendInstance,
        config: Arc<BackendConfig>,
    ) {
        let mut idle = self.idle.lock();
        if idle.len() >= MAX_IDLE_BACKENDS as usize {
            idle.pop_front();
        }
        idle.push_back(Idle { tenant: tenant.clone(), store: store.into(), instance, config });
    }

    pub(super) fn drop_all(&self, tenant: &Tenant, store: &str) {
        self.idle.lock().retain(|idle| idle.tenant != *tenant || idle.store != store);
    }
}
