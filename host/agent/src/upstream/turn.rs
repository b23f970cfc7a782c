//! The servers of a session's turn.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
    time::Duration,
};

use futures_util::future::join_all;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use tokio::time::{Instant, sleep_until};
use toolcell::{
    ErrorKind, Member, Result,
    layers::{Endpoint, TenantExt},
};

use super::{
    Listing, Offer,
    server::{Pause, Server},
};
use crate::{Sessions, tap::Tap};

/// Of how many servers something is remembered.
const MOST_REMEMBERED: usize = 1024;

/// Whose server it is. No two members ever share a client, a process or a listing.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    tenant: String,
    /// A tenant of the same name after a removal has another.
    tenant_id: Option<i64>,
    member: Option<String>,
    connection: String,
    url: Option<String>,
}

type Programs = Mutex<HashMap<Key, Arc<Program>>>;

/// A server that is a program. Each run that uses it holds a reference, which keeps it from idling.
struct Program {
    server: Arc<Server>,
}

/// What all sessions of a process share.
#[derive(Default)]
pub(crate) struct SharedUpstreams {
    /// Programs take long to start and may hold state, such as a browser, so they outlast a run.
    programs: Arc<Programs>,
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
    programs: Programs,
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
        let pause = |key: &Key| Arc::clone(&sessions.shared.upstreams.remembered(key).pause);
        let server = match &endpoint {
            Endpoint::Http(link) => {
                key.url = Some(link.url().into());
                let mut servers = self.over_http.lock();
                let entry = servers.entry(key.clone());
                Arc::clone(entry.or_insert_with(|| Server::new(connection, endpoint, pause(&key))))
            }
            Endpoint::Program(launcher) => {
                let idle_timeout = launcher.idle_timeout();
                let shared = &sessions.shared.upstreams.programs;
                let program = Arc::clone(shared.lock().entry(key.clone()).or_insert_with(|| {
                    tokio::spawn(stop_when_idle(Arc::downgrade(shared), key.clone(), idle_timeout));
                    Arc::new(Program { server: Server::new(connection, endpoint, pause(&key)) })
                }));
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

/// Stops a program once no run has it and it has not been used for `limit`.
async fn stop_when_idle(programs: Weak<Programs>, key: Key, limit: Duration) {
    let mut due = Instant::now() + limit;
    let idle = loop {
        sleep_until(due).await;
        let Some(programs) = programs.upgrade() else { return };
        let mut programs = programs.lock();
        let Some(program) = programs.get(&key) else { return };
        let is_in_a_run = Arc::strong_count(program) > 1;
        let since = if is_in_a_run { Instant::now() } else { program.server.last_used() };
        due = since + limit;
        if !is_in_a_run && due <= Instant::now() {
            break programs.remove(&key);
        }
    };
    if let Some(program) = idle {
        program.server.disconnect().await;
    }
}
