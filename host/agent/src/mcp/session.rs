//! The MCP servers that sessions use.

use std::{collections::HashMap, num::NonZeroUsize, sync::Arc};

use futures_util::future::join_all;
use lru::LruCache;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use toolcell::{Endpoint, ErrorKind, Host, Member, Result};

use super::{
    Listing, ServerTools,
    pool::{Pool, Program},
    server::{Pause, Server},
};
use crate::event::EventSink;

/// For how many servers the last listing is remembered.
const MAX_REMEMBERED: NonZeroUsize = NonZeroUsize::new(1024).unwrap();

/// Identifies one member's use of a server. No two members ever share a client, a process or a listing.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    tenant: String,
    /// A tenant that is removed and made again has a different id.
    tenant_id: Option<i64>,
    member: Option<String>,
    pub(super) connection: String,
    url: Option<String>,
}

/// What all sessions of a process share.
pub(crate) struct SharedServers {
    programs: Pool,
    remembered: Mutex<LruCache<Key, Remembered>>,
}

/// What is kept of a server from one run to the next.
#[derive(Default)]
struct Remembered {
    /// A server that fails keeps its tools, so that the requests to a model keep their prefix.
    listing: Option<Arc<Listing>>,
    pause: Pause,
}

/// The servers that one run is using.
pub(crate) struct RunServers {
    shared: Arc<SharedServers>,
    over_http: Mutex<HashMap<Key, Arc<Server>>>,
    programs: Mutex<HashMap<Key, Arc<Program>>>,
}

impl RunServers {
    pub(crate) fn new(shared: Arc<SharedServers>) -> Self {
        Self { shared, over_http: Mutex::default(), programs: Mutex::default() }
    }

    /// Lists the tools of each server that the member may use. A server that fails keeps the tools
    /// that it last listed.
    pub(crate) async fn offers(
        &self,
        host: &Host,
        connections: &[String],
        member: Option<&Arc<Member>>,
        events: &EventSink,
    ) -> Vec<ServerTools> {
        let each = connections.iter().map(|name| self.offer(host, name, member, events));
        join_all(each).await.into_iter().flatten().collect()
    }

    async fn offer(
        &self,
        host: &Host,
        connection: &str,
        member: Option<&Arc<Member>>,
        events: &EventSink,
    ) -> Option<ServerTools> {
        let notice = |what: &str, why: &str| {
            events.notice_once(format!("the MCP server `{connection}` {what}: {why}"));
        };
        let (key, server) = match self.server(host, connection, member) {
            Ok(found) => found,
            Err(error) if error.kind() == ErrorKind::Denied => return None,
            Err(error) => {
                notice("is left out", &error.to_string());
                return None;
            }
        };
        let shared = &self.shared;
        let listing = match server.list().await {
            Ok(listing) => Arc::clone(shared.remembered(&key).listing.insert(listing)),
            Err(why) => {
                let Some(last) = shared.remembered(&key).listing.clone() else {
                    notice("is left out of this turn", &why);
                    return None;
                };
                notice("keeps the tools that it last listed, though it fails", &why);
                last
            }
        };
        Some(server.offer(host, &listing))
    }

    /// Finds or sets up the member's connection to a server. It checks their rights each time.
    fn server(
        &self,
        host: &Host,
        connection: &str,
        member: Option<&Arc<Member>>,
    ) -> Result<(Key, Arc<Server>)> {
        let endpoint = Endpoint::open(host, connection, member.cloned())?;
        let mut key = Key {
            tenant: host.tenant_name().into(),
            tenant_id: host.tenant_id()?,
            member: member.map(|member| member.name().into()),
            connection: connection.into(),
            url: None,
        };
        let shared = &self.shared;
        if let Endpoint::Http(link) = &endpoint {
            key.url = Some(link.url().into());
        }
        let pause = Arc::clone(&shared.remembered(&key).pause);
        let server = match endpoint {
            Endpoint::Http(_) => {
                let mut servers = self.over_http.lock();
                let entry = servers.entry(key.clone());
                Arc::clone(entry.or_insert_with(|| Server::new(connection, endpoint, pause)))
            }
            Endpoint::Program(launcher) => {
                let program = shared.programs.get(&key, launcher, pause)?;
                self.programs.lock().insert(key.clone(), Arc::clone(&program));
                Arc::clone(&program.server)
            }
        };
        Ok((key, server))
    }

    pub(crate) async fn close(&self) {
        self.programs.lock().clear();
        let servers = std::mem::take(&mut *self.over_http.lock());
        join_all(servers.values().map(|server| server.disconnect())).await;
    }
}

impl SharedServers {
    pub(crate) fn new() -> Self {
        Self { programs: Pool::default(), remembered: LruCache::new(MAX_REMEMBERED).into() }
    }

    fn remembered(&self, key: &Key) -> MappedMutexGuard<'_, Remembered> {
        let all = self.remembered.lock();
        MutexGuard::map(all, |all| all.get_or_insert_mut(key.clone(), Remembered::default))
    }
}
