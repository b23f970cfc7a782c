//! The channel as a whole: setting it up, and running it.

use std::{
    fmt,
    fs::{self, File, TryLockError},
    pin::pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

use tokio::{
    sync::Semaphore,
    time::{sleep, timeout},
};
use toolcell::{Error, ErrorKind, Host, Result, Sandbox, layers::HostExt};
use toolcell_agent::{Sessions, SessionsBuilder, layers::SessionsExt};

use crate::{
    Team,
    api::{Api, types::User},
    approvals::Approvals,
    config::{self, Settings, unusable},
    conversation::Conversations,
    edits::Versions,
    health::{Health, Phase},
    inbox::Inbox,
    prompt::{self, AGENT, ROUTER},
    receive::Webhook,
    transcribe::Transcriber,
};

/// How long what is under way gets to end. The rest goes on after a restart.
const DRAIN: Duration = Duration::from_secs(5);

/// A bot, as `[telegram]` of a host's config describes it. Cheap to clone.
#[derive(Clone)]
pub struct Channel(pub(crate) Arc<Bot>);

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
    pub(crate) approvals: Approvals,
    /// A file is held in memory while it arrives or leaves.
    pub(crate) transfers: Semaphore,
    pub(crate) transcriptions: Semaphore,
    /// Known before anything is taken from the inbox.
    pub(crate) me: OnceLock<User>,
    pub(crate) health: Health,
    pub(crate) sandbox: OnceLock<Sandbox>,
    pub(crate) timeout: OnceLock<Duration>,
}

impl Channel {
    /// Whether the config has `[telegram]`.
    pub fn is_configured(host: &Host) -> Result<bool> {
        Ok(config::load(host)?.is_some())
    }

    /// Checks the config, and asks Telegram nothing yet. `sessions` gets the channel's agents.
    pub async fn new(host: &Host, sessions: SessionsBuilder) -> Result<Self> {
        let example = r#"it needs a bot's `token`, from @BotFather, and a `model`: token = "${TELEGRAM_TOKEN}", model = "anthropic/NAME""#;
        let settings = config::load(host)?
            .ok_or_else(|| unusable(format_args!("the config has no such table; {example}")))?;
        if host.cluster().is_some() {
            return Err(unusable(
                "its tools run beside the bot, where a cluster's workers can't call them; give it a config without [cluster]",
            ));
        }
        let token = host
            .telegram_secret("token")
            .await
            .map_err(unusable)?
            .ok_or_else(|| unusable(example))?;
        let this = Arc::new(OnceLock::new());
        let agent = prompt::agent_with(&settings, &this);
        let sessions = sessions.agent(agent).agent(prompt::router()).build().await?;
        let team = Team::open(host).await?;
        team.roles.check_names(&sessions.rule_names())?;
        sessions.check(AGENT, None).map_err(|error| match settings.model {
            Some(_) => error,
            None if error.to_string().contains("has no model") => {
                unusable(r#"give it a `model`, as "openai/NAME" or "anthropic/NAME""#)
            }
            None => error,
        })?;
        team.roles.models().try_for_each(|model| sessions.check(AGENT, Some(model)))?;
        settings.router_model.iter().try_for_each(|model| sessions.check(ROUTER, Some(model)))?;
        let bot = Arc::new(Bot {
            api: Api::new(&settings.api_url, token)?,
            webhook: Webhook::of(host, &settings).await?,
            transcriber: Transcriber::of(host, &settings).await?,
            inbox: Inbox::open(host).await?,
            conversations: Conversations::open(host).await?,
            versions: Versions::open(host).await?,
            approvals: Approvals::open(host).await?,
            transfers: Semaphore::new(8),
            transcriptions: Semaphore::new(8),
            me: OnceLock::new(),
            health: Health::default(),
            sandbox: OnceLock::new(),
            timeout: OnceLock::new(),
            host: host.clone(),
            sessions,
            settings,
            team,
        });
        this.get_or_init(|| Arc::downgrade(&bot));
        Ok(Self(bot))
    }

    /// Has all chats work in this one sandbox, in place of one each. Only the first counts.
    #[must_use]
    pub fn sandbox(self, sandbox: Sandbox) -> Self {
        self.0.sandbox.get_or_init(|| sandbox);
        self
    }

    /// How long each call may run, in place of what is configured. Only the first counts.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        self.0.timeout.get_or_init(|| timeout);
        self
    }

    /// Whether its updates come to a webhook, which takes a server.
    pub fn has_webhook(&self) -> bool {
        self.0.webhook.is_some()
    }

    /// Answers messages until `stop` ends, beginning with what an earlier process has left. It
    /// outlasts any failure of the network.
    ///
    /// It is [`Busy`](ErrorKind::Busy) while another process runs the channel of this state. A token
    /// that Telegram refuses is a [`Config`](ErrorKind::Config) error. A channel runs once.
    pub async fn run(&self, stop: impl Future<Output = ()>) -> Result<()> {
        let (bot, _alone) = (&self.0, lock(&self.0.host)?);
        let ended = tokio::select! {
            () = stop => Ok(()),
            failed = bot.receive() => failed,
            () = bot.keep_tidy() => Ok(()),
        };
        bot.health.set(Phase::Off);
        bot.inbox.close(DRAIN).await;
        ended
    }

    /// As [`run`](Self::run), but it waits for another process to end, and then takes over.
    pub async fn run_in_turn(&self, stop: impl Future<Output = ()>) -> Result<()> {
        let (mut stop, mut is_told) = (pin!(stop), false);
        loop {
            match self.run(&mut stop).await {
                Err(error) if error.kind() == ErrorKind::Busy && is_told => {}
                Err(error) if error.kind() == ErrorKind::Busy => tracing::warn!("{error}"),
                ended => return ended,
            }
            is_told = true;
            if timeout(Duration::from_secs(1), &mut stop).await.is_ok() {
                return Ok(());
            }
        }
    }
}

fn lock(host: &Host) -> Result<Option<File>> {
    let Some(dir) = host.state_dir().map(|dir| dir.join("locks")) else { return Ok(None) };
    let failed =
        |error| Error::new(ErrorKind::Storage, format!("can't lock the Telegram channel: {error}"));
    let file = fs::create_dir_all(&dir)
        .and_then(|()| File::create(dir.join(format!("telegram-{}", host.state().1))))
        .map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::Error(error)) => Err(failed(error)),
        Err(TryLockError::WouldBlock) => Err(Error::new(
            ErrorKind::Busy,
            "another `toolcell telegram` or `toolcell serve` is running the channel of this state directory; stop that one first",
        )),
    }
}

impl Bot {
    pub(crate) fn me(&self) -> &User {
        self.me.get().expect("nothing is received before `getMe` has answered")
    }

    async fn keep_tidy(&self) {
        loop {
            let pruned = async {
                self.inbox
                    .prune()
                    .await
                    .and(self.team.prune().await)
                    .and(self.conversations.prune().await)
                    .and(self.versions.prune().await)
            };
            if let Err(error) = pruned.await {
                tracing::warn!("can't prune the channel's state: {error}");
            }
            sleep(Duration::from_hours(1)).await;
        }
    }
}

impl fmt::Debug for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Channel").field("bot", &self.0.api.bot()).finish_non_exhaustive()
    }
}
