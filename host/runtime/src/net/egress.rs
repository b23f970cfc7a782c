//! One instance's access to the network. Every lookup, socket and request is checked here.

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroUsize,
    sync::Arc,
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use lru::LruCache;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;
use toolcell_sandbox::{CallName, Tenant};
use url::Url;
use wasmtime_wasi_http::{RequestOptions, WasiBody};

use super::{Connection, Failure, HttpRecorder, Incoming, Network, request};
use crate::policy::{Destination, Grant, LOCALHOST, Limits, Permission};

/// How many lookups and redirects an instance remembers. Forgetting a lookup only denies more.
/// Forgetting a redirect adds credentials to a request that the guest could have made outright.
const REMEMBERED: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

const NO_SOCKETS: &str = "a case is replayed offline, and holds HTTP exchanges but no sockets";

/// What a call must do before it uses the network.
pub(crate) type BeforeNetwork =
    Arc<dyn Fn() -> BoxFuture<'static, crate::Result<()>> + Send + Sync>;

pub(crate) struct Egress {
    pub(super) network: Arc<Network>,
    pub(super) limits: Arc<Limits>,
    pub(super) grant: Grant,
    pub(super) tenant: Tenant,
    name: Option<CallName>,
    before_network: Option<BeforeNetwork>,
    pub(super) tenant_connections: Option<Arc<[Connection]>>,
    pub(super) recorder: Option<Arc<dyn HttpRecorder>>,
    /// Each address that the guest has looked up, with the name that it was looked up by.
    looked_up: Mutex<LruCache<(IpAddr, String), ()>>,
    /// The targets of the redirects that the guest has received from connections' servers.
    pub(super) redirects: Mutex<LruCache<Url, ()>>,
    /// Has a permit for each KiB of request bodies that the host may buffer for the guest.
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
            before_network: None,
            recorder: None,
            looked_up: Mutex::new(LruCache::sparse(REMEMBERED)),
            redirects: Mutex::new(LruCache::sparse(REMEMBERED)),
        }
    }

    /// Ties it to a call, which may be named and may be recorded.
    pub(crate) fn for_call(
        self,
        name: Option<CallName>,
        recorder: Option<Arc<dyn HttpRecorder>>,
        before_network: Option<BeforeNetwork>,
    ) -> Self {
        Self { name, recorder, before_network, ..self }
    }

    /// Checks that a name may be looked up. `localhost` always may, since that sends no query.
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
        for ip in &addresses {
            looked_up.put((*ip, name.into()), ());
        }
        Ok(addresses)
    }

    /// Checks that a socket may connect. The address must be granted, or belong to a granted name
    /// that the guest has looked up.
    pub(crate) async fn open(&self, address: SocketAddr) -> Result<(), String> {
        if self.grant.is_replay {
            return Err(NO_SOCKETS.into());
        }
        let ip = address.ip().to_canonical();
        let port = Some(address.port());
        let check = |name: Option<&str>| {
            self.grant.check_quietly(Permission::Connect(Destination { name, ip: Some(ip), port }))
        };
        let mut allowed = check(None);
        for ((_, name), ()) in self.looked_up.lock().iter().filter(|((own, _), ())| *own == ip) {
            allowed = allowed.or_else(|_| check(Some(name)));
        }
        allowed.inspect_err(|why| self.grant.log(why))?;
        self.mark_side_effect().await
    }

    /// Sends one of the guest's HTTP requests.
    pub(crate) async fn send(
        &self,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<Incoming>, Failure> {
        request::send(self, request, options).await
    }

    /// As [`Self::send`], for a request of the host's own.
    pub(super) async fn send_whole(
        &self,
        request: Request<Bytes>,
    ) -> Result<Response<Incoming>, Failure> {
        request::send_whole(self, request).await
    }

    /// Prepares for a use of the network, which can't be rolled back. A call that does not have the
    /// sandbox's lock yet takes it, and a named call records that it must never start again.
    pub(super) async fn mark_side_effect(&self) -> Result<(), String> {
        // These run as tasks because the socket interface needs this future to be `Sync`.
        if let Some(before_network) = &self.before_network {
            let locking = AbortOnDropHandle::new(tokio::spawn(before_network()));
            locking.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
        }
        if let Some(name) = self.name.clone() {
            let starting = tokio::spawn(async move { name.start().await });
            starting
                .await
                .map_err(|error| error.to_string())?
                .map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}
