//! What toolcell's other crates need of this one. It is hidden from the docs, and changes freely.

use std::{convert::Infallible, fs::File, path::PathBuf, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep};
use toolcell::{ErrorKind, Host, Result, layers::RuleNames};

use crate::{Attachment, Event, Provider, Session, Sessions, SessionsBuilder, provider::Providers};
pub use crate::{
    config::{DEFAULT_AGENT, check_config},
    driver::Steps,
    machine::{Effect, Point},
    scheduler::{Assignment, Progress, Report, Scheduler, Step, Task},
    session::{Starter, new_id},
    upstream::McpServers,
    wire::assemble,
};

/// What the model is told of a denial that gives no reason.
pub const DEFAULT_DENIAL: &str = "the user has said no";

/// Makes the scheduler of a host that has `[cluster]`.
pub type OpenScheduler = fn(&Host) -> Result<Arc<dyn Scheduler>>;

/// Lets sessions take `[cluster]`.
pub fn with_scheduler(mut builder: SessionsBuilder, open: OpenScheduler) -> SessionsBuilder {
    builder.open_scheduler = Some(open);
    builder
}

/// For a command that runs no session, and so may lack plugins that the agents' rules name.
pub fn without_tool_check(mut builder: SessionsBuilder) -> SessionsBuilder {
    builder.checks_tool_names = false;
    builder
}

/// For a command that only looks at sessions, and must not remove any meanwhile.
pub fn without_background_expiry(mut builder: SessionsBuilder) -> SessionsBuilder {
    builder.expires_in_background = false;
    builder
}

/// The provider of a model that is named `PROVIDER/NAME`, as a session would find it.
pub fn provider_of(host: &Host, model: &str) -> Result<Provider> {
    Providers::default().get(host, model)
}

/// Starts a request for something else than an answer, with the provider's key and headers.
pub async fn post_to(provider: &Provider, path: &[&str]) -> Result<reqwest::RequestBuilder> {
    provider.post(path).await
}

/// Tells of a cluster's session as [`Run::on_event`](crate::Run::on_event) would, whichever machine
/// asks for its runs. It ends only if the session can't be read.
pub async fn watch(
    session: Session,
    listener: impl Fn(Event) + Send + Sync + 'static,
) -> Result<Infallible> {
    crate::driver::watch(session, Arc::new(listener)).await
}

/// A session, as a server sees it that takes up its runs after a restart.
pub trait SessionExt {
    /// Unlike its id, never another session's.
    fn uid(&self) -> &str;
    /// How many entries its thread has.
    fn length(&self) -> impl Future<Output = Result<u64>> + Send;
    /// Whether a process of this machine is running it. In a cluster, whether this process follows it.
    fn is_claimed(&self) -> bool;
    /// Who has started the last run since the thread had `length` entries, if anyone has.
    fn last_starter(&self, length: u64) -> impl Future<Output = Result<Option<Starter>>> + Send;
    /// Says in its events that the run that it calls for does not start.
    fn fail_to_start(&self, error: &toolcell::Error) -> impl Future<Output = ()> + Send;
}

impl SessionExt for Session {
    fn uid(&self) -> &str {
        &self.header.uid
    }

    async fn length(&self) -> Result<u64> {
        self.log.length().await
    }

    fn is_claimed(&self) -> bool {
        self.seat.is_taken()
    }

    async fn last_starter(&self, length: u64) -> Result<Option<Starter>> {
        self.starter_since(length).await
    }

    async fn fail_to_start(&self, error: &toolcell::Error) {
        self.report_start_failure(error).await;
    }
}

/// How long a cancelled run gets to end, wherever it is.
const PATIENCE: Duration = Duration::from_secs(30);

/// A tenant's sessions, as a layer above sees them.
pub trait SessionsExt {
    fn host(&self) -> &Host;
    /// All that a member's or a tenant's rights can name, with the tools that only agents have.
    fn rule_names(&self) -> RuleNames;
    /// A session's thread as it is stored, and where its recording would be.
    fn stored(
        &self,
        id: &str,
    ) -> impl Future<Output = Result<(Vec<String>, Option<PathBuf>)>> + Send;
    /// The ids of the attachments that are remembered.
    fn attachment_ids(&self) -> impl Future<Output = Result<Vec<String>>> + Send;
    /// With its content, if it has that still.
    fn open_attachment(
        &self,
        id: &str,
    ) -> impl Future<Output = Result<(Attachment, Option<File>)>> + Send;
    /// Cancels and removes every session, and removes every attachment.
    fn erase(&self) -> impl Future<Output = Result<()>> + Send;
}

impl SessionsExt for Sessions {
    fn host(&self) -> &Host {
        &self.host
    }

    fn rule_names(&self) -> RuleNames {
        let agents = &self.shared.agents;
        crate::rules::names(&self.host, agents, agents.values().map(|agent| &**agent))
    }

    async fn stored(&self, id: &str) -> Result<(Vec<String>, Option<PathBuf>)> {
        let log = self.log(id)?;
        Ok((log.threads.read(&log.tenant, id, 0..u64::MAX).await?, self.shared.recorder.file(&log)))
    }

    async fn attachment_ids(&self) -> Result<Vec<String>> {
        self.shared.vault.ids(self.tenant_name()).await
    }

    async fn open_attachment(&self, id: &str) -> Result<(Attachment, Option<File>)> {
        self.shared.vault.open_content(self.tenant_name(), id).await
    }

    async fn erase(&self) -> Result<()> {
        while let ids @ [_, ..] = &self.list(None, 256).await?[..] {
            for id in ids {
                self.stop(id).await?;
                let log = self.log(id)?;
                self.shared.recorder.remove(&log)?;
                log.threads.remove(&log.tenant, id).await?;
            }
        }
        self.shared.vault.erase(self.tenant_name()).await
    }
}

impl Sessions {
    /// A thread that is damaged, or gone, has no run to stop.
    async fn stop(&self, id: &str) -> Result<()> {
        let (Ok(session), deadline) = (self.get(id).await, Instant::now() + PATIENCE) else {
            return Ok(());
        };
        while session.is_running().await? {
            if Instant::now() > deadline {
                let why = format!(
                    "the session `{id}` is still running, though it is cancelled; try again"
                );
                return Err(toolcell::Error::new(ErrorKind::Busy, why));
            }
            session.add_cancellation().await?;
            sleep(Duration::from_millis(20)).await;
        }
        Ok(())
    }
}
