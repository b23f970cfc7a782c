//! The entry point of the crate: one tenant's sessions and attachments.

mod builder;
mod expiry;

use std::{fmt, fs::File, path::PathBuf, sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, try_join_all};
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    time::{Instant, sleep},
};
use toolcell::{Action, Error, ErrorKind, Host, KnownNames, Ownership, Result, Usage};

pub use self::builder::SessionsBuilder;
use crate::{
    attachment::{Attachment, Upload},
    event::Listener,
    rules,
    run::{Assignment, RunCursor, Services, SessionHandle},
    session::{Session, SessionBuilder, is_person, open_visible},
    thread::{Entry, nothing_to_list_from},
    util::{if_found, invalid},
};

/// How long [`Sessions::remove_all`] waits for a cancelled run to end.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(30);

/// The sessions and attachments of one tenant. It is cheap to clone.
#[derive(Clone)]
pub struct Sessions {
    /// The handle whose rights apply to each method.
    caller: Host,
    services: Arc<Services>,
}

/// All that is stored of a session, from [`Sessions::export_session`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionExport {
    /// The entries of its thread as they are stored, each one line of JSON.
    pub entries: Vec<String>,
    /// The file that the [wire recorder](Sessions::record_wire) has written, if there is one.
    pub recording: Option<PathBuf>,
}

impl Sessions {
    /// Starts to set up sessions on a host, for its tenant.
    pub fn builder(host: &Host) -> SessionsBuilder {
        SessionsBuilder::new(host)
    }

    /// The handle that these sessions are used through.
    pub fn host(&self) -> &Host {
        &self.caller
    }

    /// Returns the sessions of another tenant, with the same agents and models.
    pub fn tenant(&self, name: &str) -> Result<Self> {
        let services = self.services.for_tenant(name)?;
        Ok(Self { caller: services.host.clone(), services })
    }

    /// Returns the sessions as `host` reaches them: those of its tenant, with the rights of its
    /// [user](Host::as_user) and [member](Host::as_member). `host` must be a handle to the same host
    /// that these sessions were built on.
    pub fn on(&self, host: &Host) -> Result<Self> {
        Ok(Self { caller: host.clone(), services: self.services.for_tenant(host.tenant_name())? })
    }

    /// Refuses a user or a member something that concerns the whole tenant.
    fn require_tenant(&self, what: &str) -> Result<()> {
        if is_person(&self.caller) {
            return Err(Error::new(
                ErrorKind::Denied,
                format!("only the tenant itself may {what}"),
            ));
        }
        Ok(())
    }

    /// Starts to describe a new session of an agent.
    pub fn session(&self, agent: impl Into<String>) -> SessionBuilder {
        SessionBuilder::new(self.caller.clone(), Arc::clone(&self.services), agent.into())
    }

    /// Finds a session.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if there is none, or it is another user's and is not shared
    /// with this handle's.
    pub fn get<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Session>> {
        Box::pin(async move {
            self.caller.authorize(Action::ReadFiles).await?;
            let handle = open_visible(&self.caller, &self.services, id).await?;
            Ok(Session::new(self.caller.clone(), Arc::clone(&self.services), handle))
        })
    }

    /// Lists the ids of up to `limit` sessions, including subagents', newest first: the newest of
    /// all, or those made `before` one. A user gets only those that they may see.
    pub fn list<'a>(
        &'a self,
        before: Option<&'a str>,
        limit: u64,
    ) -> BoxFuture<'a, Result<Vec<String>>> {
        Box::pin(async move {
            self.caller.authorize(Action::ReadFiles).await?;
            if self.caller.user().is_none() {
                return self.services.threads.list(self.services.tenant(), before, limit).await;
            }
            self.list_visible(before, limit).await
        })
    }

    /// Reads on through the tenant's sessions until it has found `limit` that the user may see.
    async fn list_visible(&self, before: Option<&str>, limit: u64) -> Result<Vec<String>> {
        const PAGE: u64 = 32;
        let Services { threads, host, .. } = &*self.services;
        let mut visible = Vec::new();
        if let Some(before) = before
            && !self.is_visible(before).await?
        {
            // The error is the same for another user's session as for one that does not exist.
            return Err(nothing_to_list_from(before));
        }
        let mut cursor = before.map(String::from);
        while (visible.len() as u64) < limit {
            let ids = match threads.list(host.tenant_name(), cursor.as_deref(), PAGE).await {
                // The session that this page starts from has just been removed, so start again.
                Err(error) if error.kind() == ErrorKind::Invalid && cursor.as_deref() != before => {
                    cursor = before.map(String::from);
                    visible.clear();
                    continue;
                }
                ids => ids?,
            };
            let checks = try_join_all(ids.iter().map(|id| self.is_visible(id))).await?;
            let found = ids.iter().zip(checks).filter(|(_, is_visible)| *is_visible);
            visible.extend(found.map(|(id, _)| id.clone()));
            if (ids.len() as u64) < PAGE {
                break;
            }
            cursor = ids.last().cloned();
            // SQLite answers without ever waiting, so no other task would get to run.
            tokio::task::yield_now().await;
        }
        visible.truncate(limit.try_into().unwrap_or(usize::MAX));
        Ok(visible)
    }

    async fn is_visible(&self, id: &str) -> Result<bool> {
        Ok(if_found(open_visible(&self.caller, &self.services, id).await)?.is_some())
    }

    /// Stores a file, for [`Input::attach`](crate::Input::attach). It belongs to the handle's user,
    /// and is sent by the handle's member if it has one.
    ///
    /// # Errors
    ///
    /// [`Limit`](ErrorKind::Limit) if it is larger than `attachment_size` under `[sessions]`. No
    /// more of `content` is read then.
    pub async fn attach(
        &self,
        mut upload: Upload,
        content: impl AsyncRead + Unpin,
    ) -> Result<Attachment> {
        upload.user = self.caller.user().map(String::from);
        if let Some(member) = self.caller.member() {
            upload = upload.member(member.name());
        }
        if let Some(earlier) = self.find_upload(&upload).await? {
            return Ok(earlier);
        }
        let limit = self.services.settings.attachment_size.0;
        let mut bytes = Vec::new();
        let read = content.take(limit.saturating_add(1)).read_to_end(&mut bytes).await;
        read.map_err(|error| invalid(format!("can't read {:?}: {error}", upload.file_name)))?;
        self.store_upload(upload, bytes).await
    }

    fn find_upload<'a>(&'a self, upload: &'a Upload) -> BoxFuture<'a, Result<Option<Attachment>>> {
        Box::pin(async move {
            self.caller.authorize(Action::ReadFiles).await?;
            self.services.attachments.find_upload(self.services.tenant(), upload).await
        })
    }

    fn store_upload(&self, upload: Upload, content: Vec<u8>) -> BoxFuture<'_, Result<Attachment>> {
        Box::pin(async move {
            let Services { host, settings, attachments, .. } = &*self.services;
            let limit = settings.attachment_size.0;
            if content.len() as u64 > limit {
                let why = format!(
                    "{:?} is larger than the {limit} bytes that an attachment may have (`attachment_size` under [sessions])",
                    upload.file_name
                );
                return Err(Error::new(ErrorKind::Limit, why));
            }
            let attachment = attachments.add(self.services.tenant(), upload, content).await?;
            host.add_usage(Usage { bytes_in: attachment.size, ..Usage::default() });
            Ok(attachment)
        })
    }

    /// Describes an attachment as it is now. It is remembered for a week after it has expired.
    pub fn attachment<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Attachment>> {
        Box::pin(async move {
            self.caller.authorize(Action::ReadFiles).await?;
            Ok(self.services.attachments.get(&self.caller, id).await?.0)
        })
    }

    /// Reads who owns an attachment, and whom it is shared with.
    pub fn attachment_ownership<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<Ownership>> {
        Box::pin(async move {
            self.caller.authorize(Action::ReadFiles).await?;
            Ok(self.services.attachments.get(&self.caller, id).await?.1)
        })
    }

    /// Shares or assigns an attachment, as [`Session::change_ownership`] does a session.
    pub async fn change_attachment_ownership(
        &self,
        id: &str,
        change: impl Fn(&mut Ownership) + Send + Sync,
    ) -> Result<Ownership> {
        self.change_attachment_ownership_by(id, &change).await
    }

    fn change_attachment_ownership_by<'a>(
        &'a self,
        id: &'a str,
        change: &'a (dyn Fn(&mut Ownership) + Sync),
    ) -> BoxFuture<'a, Result<Ownership>> {
        Box::pin(async move {
            let attachments = &self.services.attachments;
            loop {
                let old = self.attachment_ownership(id).await?;
                let mut new = old.clone();
                change(&mut new);
                self.caller.check_change(&old, &new).await?;
                if attachments.swap_ownership(self.services.tenant(), id, old, new.clone()).await? {
                    return Ok(new);
                }
            }
        })
    }

    /// As [`attachment`](Self::attachment), for the member who asks, or for no member.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if anyone else has uploaded it.
    pub fn attachment_of<'a>(
        &'a self,
        member: Option<&'a str>,
        id: &'a str,
    ) -> BoxFuture<'a, Result<Attachment>> {
        Box::pin(async move {
            self.require_tenant("ask for another member")?;
            self.services.attachments.get_own(self.services.tenant(), member, id).await
        })
    }

    /// Lists the ids of all attachments that are remembered.
    pub fn attachment_ids(&self) -> BoxFuture<'_, Result<Vec<String>>> {
        Box::pin(async move {
            self.require_tenant("list attachments")?;
            self.services.attachments.ids(self.services.tenant()).await
        })
    }

    /// Describes an attachment, and opens its content unless that has expired or been discarded.
    pub fn open_attachment<'a>(
        &'a self,
        id: &'a str,
    ) -> BoxFuture<'a, Result<(Attachment, Option<File>)>> {
        Box::pin(async move {
            self.require_tenant("export attachments")?;
            self.services.attachments.open_content(self.services.tenant(), id).await
        })
    }

    /// Reads all that is stored of a session, even if its thread is damaged or of a newer format.
    pub fn export_session<'a>(&'a self, id: &'a str) -> BoxFuture<'a, Result<SessionExport>> {
        Box::pin(async move {
            self.require_tenant("export sessions")?;
            let log = self.services.log(id)?;
            let entries = log.threads.read(&log.tenant, id, 0..u64::MAX).await?;
            let recording = self.services.recorder.file(&log.tenant, id);
            Ok(SessionExport { entries, recording: recording.filter(|file| file.exists()) })
        })
    }

    /// Cancels and removes all of the tenant's sessions, and removes all its attachments. No
    /// sandbox is removed.
    ///
    /// # Errors
    ///
    /// [`Busy`](ErrorKind::Busy) if a run has not ended 30 seconds after it was cancelled.
    pub fn remove_all(&self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async move {
            self.require_tenant("remove all sessions")?;
            let services = &self.services;
            loop {
                let ids = services.threads.list(services.tenant(), None, 256).await?;
                if ids.is_empty() {
                    return services.attachments.remove_all(services.tenant()).await;
                }
                for id in &ids {
                    // A thread that is damaged or gone has no run to stop.
                    if let Ok(session) = services.open(id).await {
                        stop(&session).await?;
                    }
                    services.recorder.remove(services.tenant(), id)?;
                    services.log(id)?.remove().await?;
                }
            }
        })
    }

    /// How long an idle session is kept, if `expire_after` is set under `[sessions]`.
    pub fn expire_after(&self) -> Option<Duration> {
        self.services.settings.expire_after.map(|limit| limit.0)
    }

    /// Removes the sessions of all tenants that have been idle for `expire_after` under
    /// `[sessions]`, and returns how many. This also happens in the background.
    ///
    /// A session stays if its run has not ended or it has an unread message. No sandbox is removed.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) if `expire_after` is not set.
    pub fn expire(&self) -> BoxFuture<'_, Result<u64>> {
        Box::pin(async {
            self.require_tenant("remove the sessions that have expired")?;
            let why =
                r#"sessions don't expire; set `expire_after` under [sessions], such as "30 days""#;
            let limit = self.expire_after().ok_or_else(|| Error::new(ErrorKind::Config, why))?;
            expiry::expire_all(&self.services, limit).await
        })
    }

    /// Switches the wire recorder on or off, for all tenants and in the middle of runs too. It
    /// starts on if `TOOLCELL_PROVIDER_EVENTS` is set. A host that lives in memory, or in a
    /// cluster, records nothing.
    pub fn record_wire(&self, on: bool) {
        self.services.recorder.switch(on);
    }

    /// Checks that an agent could run with this model, or with its own, without asking the model.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) if there is no such agent or model, or a key is missing.
    pub fn check(&self, agent: &str, model: Option<&str>) -> Result<()> {
        self.services.check_model(agent, model)
    }

    /// Returns the model that an agent is set up with, if it has one.
    ///
    /// # Errors
    ///
    /// [`Config`](ErrorKind::Config) if there is no such agent.
    pub fn model_of(&self, agent: &str) -> Result<Option<String>> {
        Ok(self.services.agent(agent)?.model.clone())
    }

    /// Collects all the names that a member's or a tenant's rights can refer to, including the
    /// tools that only agents have.
    pub fn known_names(&self) -> KnownNames {
        let Services { host, agents, .. } = &*self.services;
        rules::names(host, agents, agents.values().map(|agent| &**agent))
    }

    /// Whether runs are made in this process. If not, they use the agents, models, hooks and native
    /// tools of another.
    pub fn runs_in_process(&self) -> bool {
        self.services.executor.runs_in_process()
    }

    /// Opens a run that an [executor](crate::backend) has assigned to this process, at the position
    /// where its thread had `length` entries. The run may be of any tenant.
    ///
    /// # Errors
    ///
    /// [`NotFound`](ErrorKind::NotFound) if the session has been removed, and
    /// [`Config`](ErrorKind::Config) if this process lacks its agent.
    pub fn open_run<'a>(
        &'a self,
        run: &'a Assignment,
        length: u64,
        listener: Listener,
    ) -> BoxFuture<'a, Result<RunCursor>> {
        Box::pin(async move {
            let (services, session) = self.open_assigned(run).await?;
            RunCursor::load(services, session, run.options(listener), Some(length)).await
        })
    }

    /// Ends an assigned run as failed, because a step of it has failed for good. For a subagent, it
    /// ends the outermost caller's run. The work is left for the next run.
    ///
    /// Nothing happens if a run has started or ended since the thread had `length` entries.
    pub fn abort_run<'a>(
        &'a self,
        run: &'a Assignment,
        length: u64,
        error: &'a Error,
    ) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let (services, mut session) = self.open_assigned(run).await?;
            let is_outdated = session.log.read_from(length).await?.iter().any(|timed| {
                matches!(
                    timed.entry,
                    Entry::Started { .. } | Entry::Ended { .. } | Entry::Aborted { .. }
                )
            });
            if is_outdated {
                return Ok(());
            }
            if run.caller.is_some() {
                session = services.root_of(&session).await?;
            }
            session.abort(error).await;
            Ok(())
        })
    }

    async fn open_assigned(&self, run: &Assignment) -> Result<(Arc<Services>, SessionHandle)> {
        self.require_tenant("make an executor's steps")?;
        let services = self.services.for_tenant(&run.tenant)?;
        let session = services.open(&run.session).await?;
        session.check_uid(&run.uid)?;
        Ok((services, session))
    }
}

/// Cancels a session until it is no longer running.
async fn stop(session: &SessionHandle) -> Result<()> {
    let deadline = Instant::now() + CANCEL_TIMEOUT;
    while session.is_running().await? {
        if Instant::now() > deadline {
            let id = session.id();
            let why =
                format!("the session `{id}` is still running, though it is cancelled; try again");
            return Err(Error::new(ErrorKind::Busy, why));
        }
        session.request_cancel().await?;
        sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}

impl fmt::Debug for Sessions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sessions").field("host", self.host()).finish_non_exhaustive()
    }
}
