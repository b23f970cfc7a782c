//! One instance's way out. Every lookup, socket and request passes here.

use std::{
    collections::{HashMap, HashSet},
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use toolcell_sandbox::{CallName, Tenant};
use url::Url;

use super::{Connection, HttpRecorder, Network};
use crate::policy::{Destination, Grant, LOCALHOST, Limits, Permission};

/// How many lookups and redirects are remembered. Forgetting the first denies more, and the second
/// only what the guest could have asked for outright.
pub(super) const REMEMBERED: usize = 1024;

const NO_SOCKETS: &str = "a case is replayed offline, and holds HTTP exchanges but no sockets";

pub(crate) struct Egress {
    pub(super) network: Arc<Network>,
    pub(super) limits: Arc<Limits>,
    pub(super) grant: Grant,
    pub(super) tenant: Tenant,
    name: Option<CallName>,
    pub(super) tenant_connections: Option<Arc<[Connection]>>,
    pub(super) recorder: Option<Arc<dyn HttpRecorder>>,
    /// The addresses that the guest has been told of, with their names.
    looked_up: Mutex<HashMap<IpAddr, HashSet<String>>>,
    /// Where the redirects that it has been given lead.
    pub(super) hops: Mutex<HashSet<Url>>,
    /// A permit for each KiB of request bodies that the host may hold for it.
    pub(super) uploads: Semaphore,
}

impl Egress {
    pub(crate) fn new(
        network: Arc<Network>,
        limits: Arc<Limits>,
        grant: Grant,
        tenant: Tenant,
        tenant_connections: Option<Arc<[Connection]>>,
    ) -> Self {
        Self {
            network,
            uploads: Semaphore::new(
                limits.http_request.0.div_ceil(1024).min(u32::MAX.into()) as usize
            ),
            limits,
            grant,
            tenant,
            tenant_connections,
            name: None,
            recorder: None,
            looked_up: Mutex::default(),
            hops: Mutex::default(),
        }
    }

    /// Ties it to a call, which may be named and may be recorded.
    pub(crate) fn for_call(
        self,
        name: Option<CallName>,
        recorder: Option<Arc<dyn HttpRecorder>>,
    ) -> Self {
        Self { name, recorder, ..self }
    }

    /// Whether a name may be looked up. `localhost` is answered without asking anyone.
    pub(crate) fn check_name(&self, name: &str, port: Option<u16>) -> Result<(), String> {
        match name {
            LOCALHOST => Ok(()),
            _ if self.grant.is_replay => Err(NO_SOCKETS.into()),
            _ => self.grant.check(Permission::Connect(Destination {
                name: Some(name),
                ip: None,
                port,
            })),
        }
    }

    /// The addresses of a name that has passed [`Self::check_name`].
    pub(crate) async fn look_up(&self, name: &str) -> Result<Vec<IpAddr>, String> {
        let addresses = self.network.resolve(name).await?;
        let mut looked_up = self.looked_up.lock();
        if looked_up.values().map(HashSet::len).sum::<usize>() > REMEMBERED {
            looked_up.clear();
        }
        for ip in &addresses {
            looked_up.entry(*ip).or_default().insert(name.into());
        }
        Ok(addresses)
    }

    /// Whether a socket may connect: to a granted address, or to one of a granted name.
    pub(crate) async fn open(&self, address: SocketAddr) -> Result<(), String> {
        if self.grant.is_replay {
            return Err(NO_SOCKETS.into());
        }
        let (ip, port) = (address.ip().to_canonical(), Some(address.port()));
        let names = self.looked_up.lock().get(&ip).cloned().unwrap_or_default();
        let check = |name| {
            self.grant.check_quietly(Permission::Connect(Destination { name, ip: Some(ip), port }))
        };
        names
            .iter()
            .fold(check(None), |so_far, name| so_far.or_else(|_| check(Some(name))))
            .inspect_err(|why| self.grant.log(why))?;
        self.mark_side_effect().await
    }

    /// The network can't be rolled back, so a named call must never get here twice.
    pub(super) async fn mark_side_effect(&self) -> Result<(), String> {
        let Some(name) = self.name.clone() else { return Ok(()) };
        // A task, because sockets need this future to be `Sync`.
        match tokio::spawn(async move { name.start().await }).await {
            Ok(started) => started.map(drop).map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        }
    }
}
