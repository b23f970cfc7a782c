//! What all parts of a running channel share.

use std::{sync::OnceLock, time::Duration};

use tokio::sync::Semaphore;
use toolcell::{Host, Result, Sandbox};
use toolcell_agent::Sessions;

use crate::{
    api::{Api, types::User},
    config::Settings,
    health::Health,
    state::{conversation::Conversations, inbox::Inbox, questions::Questions, versions::Versions},
    team::Team,
    transcribe::Transcriber,
    webhook::Webhook,
};

/// How many files are transferred at once, and how many are transcribed. Each is held in memory.
const CONCURRENT_FILES: usize = 8;

pub(crate) struct Bot {
    pub(crate) host: Host,
    pub(crate) sessions: Sessions,
    pub(crate) settings: Settings,
    pub(crate) api: Api,
    pub(crate) webhook: Option<Webhook>,
    pub(crate) transcriber: Option<Transcriber>,
    pub(crate) team: Team,
    pub(crate) inbox: Inbox,
    pub(crate) conversations: Conversations,
    pub(crate) versions: Versions,
    pub(crate) questions: Questions,
    pub(crate) transfers: Semaphore,
    pub(crate) transcriptions: Semaphore,
    pub(crate) health: Health,
    /// The bot's own account. It is set before any item is taken from the inbox.
    pub(crate) account: OnceLock<User>,
    /// The sandbox that all chats share, if the embedder has given one.
    pub(crate) shared_sandbox: OnceLock<Sandbox>,
    pub(crate) call_timeout: OnceLock<Duration>,
}

impl Bot {
    pub(crate) async fn open(
        host: &Host,
        sessions: Sessions,
        settings: Settings,
        team: Team,
        token: String,
    ) -> Result<Self> {
        Ok(Self {
            api: Api::new(&settings.api_url, token)?,
            webhook: Webhook::from_config(host, &settings).await?,
            transcriber: Transcriber::from_config(host, &settings).await?,
            inbox: Inbox::open(host).await?,
            conversations: Conversations::open(host).await?,
            versions: Versions::open(host).await?,
            questions: Questions::open(host).await?,
            transfers: Semaphore::new(CONCURRENT_FILES),
            transcriptions: Semaphore::new(CONCURRENT_FILES),
            health: Health::default(),
            account: OnceLock::new(),
            shared_sandbox: OnceLock::new(),
            call_timeout: OnceLock::new(),
            host: host.clone(),
            sessions,
            settings,
            team,
        })
    }

    pub(crate) fn me(&self) -> &User {
        self.account.get().expect("nothing is received before `getMe` has answered")
    }

    /// Deletes the records that are too old to be needed. A failure does not stop the other kinds.
    pub(crate) async fn prune(&self) -> Result<()> {
        let inbox = self.inbox.prune().await;
        let team = self.team.prune().await;
        let conversations = self.conversations.prune().await;
        let versions = self.versions.prune().await;
        inbox.and(team).and(conversations).and(versions)
    }
}
