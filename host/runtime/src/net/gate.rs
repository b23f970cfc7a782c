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

use super::{Destination, Network, pattern::LOCALHOST};
use crate::{
    Host,
    case::Tape,
    config::Limits,
    grant::{Grant, Need},
    lent::Lent,
};

/// How many lookups and redirects are remembered. Forgetting the first denies more, and the second
/// only what the guest could have asked for outright.
pub(super) const REMEMBERED: usize = 1024;

const NO_SOCKETS: &str = "a case is replayed offline, and holds HTTP exchanges but no sockets";

pub(crate) struct Gate {
    pub(super) network: Arc<Network>,
    pub(super) limits: Arc<Limits>,
    pub(super) grant: Grant,
    pub(super) tenant: Tenant,
    name: Option<CallName>,
    pub(super) tape: Option<Arc<Tape>>,
    /// The addresses that the guest has been told of, with their names.
    looked_up: Mutex<HashMap<IpAddr, HashSet<String>>>,
    /// Where the redirects that it has been given lead.
    pub(super) hops: Mutex<HashSet<Url>>,
    /// A permit for each KiB of request bodies that the host may hold for it.
    pub(super) uploads: Semaphore,
}

impl Gate {
    pub(crate) fn new(lent: &Lent, limits: Arc<Limits>) -> Self {
        let (name, tape) = (lent.name.clone(), lent.origin.tape.clone());
        Self { name, tape, ..Self::of(&lent.sandbox.host, lent.grant.clone(), limits) }
    }

    /// One that belongs to no call.
    pub(crate) fn of(host: &Host, grant: Grant, limits: Arc<Limits>) -> Self {
        Self {
            network: Arc::clone(&host.shared.network),
            uploads: Semaphore::new(
                limits.http_request.0.div_ceil(1024).min(u32::MAX.into()) as usize
            ),
            limits,
            grant,
            tenant: host.tenant.clone(),
            name: None,
            tape: None,
            looked_up: Mutex::default(),
            hops: Mutex::default(),
        }
    }

    /// Whether a name may be looked up. `localhost` is answered without asking anyone.
    pub(crate) fn check_name(&self, name: &str, port: Option<u16>) -> Result<(), String> {
        match name {
            LOCALHOST => Ok(()),
            _ if self.grant.is_replay => Err(NO_SOCKETS.into()),
            _ => self.grant.check(Need::Connect(Destination { name: Some(name), ip: None, port })),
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
        let check =
            |name| self.grant.judge(Need::Connect(Destination { name, ip: Some(ip), port }));
        names
            .iter()
            .fold(check(None), |so_far, name| so_far.or_else(|_| check(Some(name))))
            .inspect_err(|why| self.grant.log(why))?;
        self.leave().await
    }

    /// The network can't be rolled back, so a named call must never get here twice.
    pub(super) async fn leave(&self) -> Result<(), String> {
        let Some(name) = self.name.clone() else { return Ok(()) };
        // A task, because sockets need this future to be `Sync`.
        match tokio::spawn(async move { name.start().await }).await {
            Ok(started) => started.map(drop).map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        }
    }
}
