//! Making a new session.

use std::{fmt, sync::Arc};

use futures_util::future::BoxFuture;
use serde_json::{Map, Value};
use toolcell::{Action, Host, Result, Sandbox};

use super::{Session, access::check_new_id};
use crate::{
    run::Services,
    thread::{FORMAT, Header, SandboxChoice, check_depth},
    util::{now, random_name},
};

/// Describes a new session. It comes from [`Sessions::session`](crate::Sessions::session).
#[must_use]
pub struct SessionBuilder {
    caller: Host,
    services: Arc<Services>,
    id: String,
    sandbox: Option<Sandbox>,
    header: Header,
}

impl SessionBuilder {
    pub(crate) fn new(caller: Host, services: Arc<Services>, agent: String) -> Self {
        let header = Header {
            format: FORMAT,
            time: now(),
            uid: random_name(),
            agent: agent.into(),
            parent: None,
            conversation: String::new(),
            metadata: Map::new().into(),
            state: Map::new().into(),
            sandbox: SandboxChoice::Own { project: None, fork_of: None },
            owner: caller.user().map(String::from),
        };
        Self { caller, services, id: Session::random_id(), sandbox: None, header }
    }

    /// Its id, in place of a random one: up to 128 letters, digits, `.`, `_` and `-`.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: id.into(), ..self }
    }

    /// The sandbox that it works in, and never removes. Without one, a run makes its own when a
    /// call needs it, and removes that on every exit.
    pub fn sandbox(self, sandbox: &Sandbox) -> Self {
        Self { sandbox: Some(sandbox.clone()), ..self }
    }

    /// The [conversation](crate::Upload::conversation) whose attachments it may be sent.
    pub fn conversation(mut self, conversation: impl Into<String>) -> Self {
        self.header.conversation = conversation.into();
        self
    }

    /// Any JSON of yours, which is kept with the session. Hooks can read it.
    pub fn metadata(mut self, metadata: Value) -> Self {
        self.header.metadata = metadata;
        self
    }

    /// What the [state](crate::Context::state) of its hooks starts as. Default: `{}`.
    pub fn state(mut self, state: Value) -> Self {
        self.header.state = state;
        self
    }

    /// Makes the session. It belongs to the [user](toolcell::Host::as_user) of the handle, or without
    /// one to the owner of its sandbox, and otherwise to the tenant.
    ///
    /// # Errors
    ///
    /// [`AlreadyExists`](toolcell::ErrorKind::AlreadyExists) if its id is taken, and
    /// [`Config`](toolcell::ErrorKind::Config) if there is no such agent.
    pub fn create(self) -> BoxFuture<'static, Result<Session>> {
        let Self { caller, services, id, sandbox, mut header } = self;
        Box::pin(async move {
            caller.authorize(Action::ReadFiles).await?;
            check_new_id(&caller, &id)?;
            services.agent(&header.agent)?;
            check_depth(&header.metadata)?;
            check_depth(&header.state)?;
            if let Some(sandbox) = sandbox {
                caller.check_owns(&sandbox)?;
                header.sandbox = SandboxChoice::given(&sandbox).await?;
                if header.owner.is_none() {
                    // The thread will quote the sandbox's files, so it must be no more visible.
                    header.owner = sandbox.ownership().await?.owner;
                }
            }
            let log = services.log(&id)?;
            log.create(&header, &[]).await?;
            let handle = services.handle(log, header);
            Ok(Session::new(caller, services, handle))
        })
    }
}

impl fmt::Debug for SessionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionBuilder")
            .field("id", &self.id)
            .field("agent", &self.header.agent)
            .finish_non_exhaustive()
    }
}
