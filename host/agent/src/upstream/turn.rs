//! The servers of a session's turn.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use futures_util::future::join_all;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use toolcell::{
    ErrorKind, Member, Result,
    layers::{Endpoint, TenantExt},
};

use super::{
    Listing, Offer,
    pool::{Pool, Program},
    server::{Pause, Server},
};
use crate::{Sessions, tap::Tap};

/// Of how many servers something is remembered.
const MOST_REMEMBERED: usize = 1024;

/// Whose server it is. No two members ever share a client, a process or a listing.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    tenant: String,
    /// A tenant of the same name after a removal has another.
    tenant_id: Option<i64>,
    member: Option<String>,
    pub(super) connection: String,
    url: Option<String>,
}

/// What all sessions of a process share.
#[derive(Default)]
pub(crate) struct SharedUpstreams {
    programs: Pool,
    remembered: Mutex<HashMap<Key, Remembered>>,
}

/// What is kept of a server from one run to the next.
#[derive(Default)]
struct Remembered {
    /// A server that fails keeps its tools, so that the requests to a model keep their prefix.
    listing: Option<Arc<Listing>>,
    pause: Pause,
}

/// What one run has for itself.
#[derive(Default)]
pub(crate) struct Upstreams {
    over_http: Mutex<HashMap<Key, Arc<Server>>>,
    programs: Mutex<HashMap<Key, Arc<Program>>>,
    told: Mutex<HashSet<String>>,
}

impl Upstreams {
    /// What each server that the member may use offers now, or else has last offered.
    pub(crate) async fn offers(
        &self,
        sessions: &Sessions,
        connections: &[String],
        member: Option<&Arc<Member>>,
        tap: &Tap,
    ) -> Vec<Offer> {
        let each = connections.iter().map(|name| self.offer(sessions, name, member, tap));
        join_all(each).await.into_iter().flatten().collect()
    }

    async fn offer(
        &self,
        sessions: &Sessions,
        connection: &str,
        member: Option<&Arc<Member>>,
        tap: &Tap,
    ) -> Option<Offer> {
        let tell = |what: &str, why: &str| {
            self.tell_once(tap, format!("the MCP server `{connection}` {what}: {why}"));
        };
        let (key, server) = match self.server(sessions, connection, member) {
            Ok(found) => found,
            Err(error) if error.kind() == ErrorKind::Denied => return None,
            Err(error) => {
                tell("is left out", &error.to_string());
                return None;
            }
        };
        let shared = &sessions.shared.upstreams;
        let listing = match server.list().await {
            Ok(listing) => Arc::clone(shared.remembered(&key).listing.insert(listing)),
            Err(why) => {
                let Some(last) = shared.remembered(&key).listing.clone() else {
                    tell("is left out of this turn", &why);
                    return None;
                };
                tell("keeps the tools that it last listed, though it fails", &why);
                last
            }
        };
        Some(server.offer(&sessions.host, &listing))
    }

    /// Checks the member's rights anew.
    fn server(
        &self,
        sessions: &Sessions,
        connection: &str,
        member: Option<&Arc<Member>>,
    ) -> Result<(Key, Arc<Server>)> {
        let endpoint = Endpoint::new(&sessions.host, connection, member.cloned())?;
        let mut key = Key {
            tenant: sessions.tenant_name().into(),
            tenant_id: sessions.host.tenancy()?.map(|tenancy| tenancy.id()),
            member: member.map(|member| member.name().into()),
            connection: connection.into(),
            url: None,
        };
        let shared = &sessions.shared.upstreams;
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

    /// For a notice about the tools that would otherwise come with every turn.
    pub(crate) fn tell_once(&self, tap: &Tap, notice: String) {
        let is_new = self.told.lock().insert(notice.clone());
        if is_new {
            tap.notice(notice);
        }
    }

    pub(crate) async fn close(&self) {
        self.programs.lock().clear();
        let servers = std::mem::take(&mut *self.over_http.lock());
        join_all(servers.values().map(|server| server.disconnect())).await;
    }
}

impl SharedUpstreams {
    fn remembered(&self, key: &Key) -> MappedMutexGuard<'_, Remembered> {
        let mut all = self.remembered.lock();
        if all.len() >= MOST_REMEMBERED && !all.contains_key(key) {
            all.clear();
        }
        MutexGuard::map(all, |all| all.entry(key.clone()).or_default())
    }
}
