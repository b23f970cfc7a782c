//! The part of the instance pool that calls share, once they have used up their own.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::Notify;
use toolcell_sandbox::Tenant;

/// A tenant gets a slot only while it has fewer than are free. So one tenant takes at most half of
/// them, the next half of the rest, and a newcomer still finds some. The operator's may take all.
pub(super) struct SharedSlots {
    counts: Mutex<Counts>,
    freed: Notify,
}

struct Counts {
    free: u32,
    taken: HashMap<Tenant, u32>,
}

/// Room for one instance, until it is dropped.
pub(crate) struct SharedSlot<'a> {
    slots: &'a SharedSlots,
    tenant: &'a Tenant,
}

impl SharedSlots {
    pub(super) fn new(count: u32) -> Self {
        let counts = Counts { free: count, taken: HashMap::new() };
        Self { counts: Mutex::new(counts), freed: Notify::new() }
    }

    pub(super) async fn take<'a>(&'a self, tenant: &'a Tenant) -> SharedSlot<'a> {
        loop {
            let freed = self.freed.notified();
            if let Some(slot) = self.try_take(tenant) {
                return slot;
            }
            freed.await;
        }
    }

    fn try_take<'a>(&'a self, tenant: &'a Tenant) -> Option<SharedSlot<'a>> {
        let mut counts = self.counts.lock();
        let taken = counts.taken.get(tenant).copied().unwrap_or(0);
        let must_leave = if tenant.is_local() { 0 } else { taken };
        if counts.free <= must_leave {
            return None;
        }
        counts.free -= 1;
        counts.taken.insert(tenant.clone(), taken + 1);
        Some(SharedSlot { slots: self, tenant })
    }
}

impl Drop for SharedSlot<'_> {
    fn drop(&mut self) {
        let mut counts = self.slots.counts.lock();
        counts.free += 1;
        if let Some((tenant, taken @ 2..)) = counts.taken.remove_entry(self.tenant) {
            counts.taken.insert(tenant, taken - 1);
        }
        drop(counts);
        self.slots.freed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use std::{iter, pin::pin};

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn each_tenant_leaves_half_of_what_it_finds() {
        let slots = SharedSlots::new(256);
        let tenants = ["a", "b", "c", "local"].map(|name| Tenant::new(name).unwrap());
        let take_all = |tenant| iter::from_fn(|| slots.try_take(tenant)).collect::<Vec<_>>();
        let [a, b, c, local] = tenants.each_ref().map(take_all);
        assert_eq!([a.len(), b.len(), c.len(), local.len()], [128, 64, 32, 32]);

        let mut waiting = pin!(slots.take(&tenants[2]));
        drop(local);
        assert!(waiting.as_mut().now_or_never().is_none());
        drop(b);
        assert!(waiting.now_or_never().is_some());
        drop((a, c));
        assert_eq!(take_all(&tenants[0]).len(), 128);
    }
}
