//! The public face of the channel: setting it up, and running it.

use std::{
    fmt,
    fs::{self, File, TryLockError},
    pin::pin,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::{sleep, timeout};
use toolcell::{Error, ErrorKind, Host, Result, Sandbox};
use toolcell_agent::{Sessions, SessionsBuilder};
use toolcell_server::Routes;

use crate::{
    agent,
    bot::Bot,
    config::{self, AGENT, ROUTER, Settings, config_error},
    health::Phase,
    receive, routes,
    team::Team,
};

/// How long the items that are under way get to finish. The others go on after a restart.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

const PRUNE_INTERVAL: Duration = Duration::from_hours(1);

/// How often a channel that waits for another process tries to take over.
const TAKEOVER_INTERVAL: Duration = Duration::from_secs(1);

const EXAMPLE: &str = r#"it needs a bot's `token`, from @BotFather, and a `model`: token = "${TELEGRAM_TOKEN}", model = "anthropic/NAME""#;

/// A bot, as `[telegram]` of a host's config describes it. Cheap to clone.
#[derive(Clone)]
pub struct Channel(Arc<Bot>);

impl Channel {
    /// Whether the config has `[telegram]`.
    pub fn is_configured(host: &Host) -> Result<bool> {
        Ok(config::load(host.configuration())?.is_some())
    }

    /// Checks the config, and adds the channel's agents to `sessions`. Telegram is not contacted yet.
    ///
    /// # Errors
    /// [`Config`](ErrorKind::Config) if `[telegram]` is missing or can't work as it is.
    pub async fn new(host: &Host, sessions: SessionsBuilder) -> Result<Self> {
        open_bot(host, sessions).await.map(Self)
    }

    /// Has all chats work in this one sandbox, in place of one each. Only the first call counts.
    #[must_use]
    pub fn sandbox(self, sandbox: Sandbox) -> Self {
        self.0.shared_sandbox.get_or_init(|| sandbox);
        self
    }

    /// Sets how long each tool call may run, in place of what is configured. Only the first call counts.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        self.0.call_timeout.get_or_init(|| timeout);
        self
    }

    /// Whether its updates come to a webhook, which needs a server.
    pub fn has_webhook(&self) -> bool {
        self.0.webhook.is_some()
    }

    /// For [`Server::merge`](toolcell_server::http::Server::merge): `POST /v1/telegram/messages`,
    /// and the webhook at `/telegram/webhook`.
    pub fn routes(&self) -> Routes {
        routes::all(&self.0)
    }

    /// Answers messages until `stop` ends, beginning with what an earlier process has left. It
    /// outlasts any failure of the network. A channel runs once.
    ///
    /// # Errors
    /// [`Busy`](ErrorKind::Busy) while another process runs the channel of this state, and
    /// [`Config`](ErrorKind::Config) if Telegram refuses the token.
    pub async fn run(&self, stop: impl Future<Output = ()>) -> Result<()> {
        let _lock = lock(&self.0.host)?;
        let result = tokio::select! {
            () = stop => Ok(()),
            result = receive_and_prune(&self.0) => result,
        };
        shut_down(&self.0).await;
        result
    }

    /// As [`run`](Self::run), but it waits for another process to end, and then takes over.
    pub async fn run_in_turn(&self, stop: impl Future<Output = ()>) -> Result<()> {
        let mut stop = pin!(stop);
        let mut has_warned = false;
        loop {
            match self.run(&mut stop).await {
                Err(error) if error.kind() == ErrorKind::Busy => {
                    if !has_warned {
                        tracing::warn!("{error}");
                    }
                    has_warned = true;
                }
                result => return result,
            }
            if timeout(TAKEOVER_INTERVAL, &mut stop).await.is_ok() {
                return Ok(());
            }
        }
    }
}

impl fmt::Debug for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Channel").field("bot", &self.0.api.bot_id()).finish_non_exhaustive()
    }
}

#[inline(never)]
fn open_bot(host: &Host, sessions: SessionsBuilder) -> BoxFuture<'_, Result<Arc<Bot>>> {
    Box::pin(async move {
        let Some(settings) = config::load(host.configuration())? else {
            return Err(config_error(format_args!("the config has no such table; {EXAMPLE}")));
        };
        if host.is_clustered() {
            return Err(config_error(
                "its tools run beside the bot, where a cluster's workers can't call them; give it a config without [cluster]",
            ));
        }
        let token = config::read_secret(host, "token", &settings.token).await?;
        let token = token.ok_or_else(|| config_error(EXAMPLE))?;
        // The agent's tools need the bot, and the bot needs sessions that have the agent.
        let slot = Arc::new(OnceLock::new());
        let sessions = sessions.agent(agent::main_agent(&settings, &slot)).agent(agent::router());
        let sessions = sessions.build().await?;
        let team = Team::open(host).await?;
        team.roles.check_names(&sessions.known_names())?;
        check_models(&sessions, &settings, &team)?;
        let bot = Arc::new(Bot::open(host, sessions, settings, team, token).await?);
        slot.get_or_init(|| Arc::downgrade(&bot));
        Ok(bot)
    })
}

fn check_models(sessions: &Sessions, settings: &Settings, team: &Team) -> Result<()> {
    if sessions.model_of(AGENT)?.is_none() {
        return Err(config_error(r#"give it a `model`, as "openai/NAME" or "anthropic/NAME""#));
    }
    sessions.check(AGENT, None)?;
    for model in team.roles.models() {
        sessions.check(AGENT, Some(model))?;
    }
    if let Some(model) = &settings.router_model {
        sessions.check(ROUTER, Some(model))?;
    }
    Ok(())
}

/// Ends only if the config is wrong.
#[inline(never)]
fn receive_and_prune(bot: &Arc<Bot>) -> BoxFuture<'_, Result<()>> {
    let keep_pruning = async move {
        loop {
            if let Err(error) = bot.prune().await {
                tracing::warn!("can't prune the channel's state: {error}");
            }
            sleep(PRUNE_INTERVAL).await;
        }
    };
    Box::pin(async move {
        tokio::select! {
            result = receive::run(bot) => result,
            result = keep_pruning => result,
        }
    })
}

#[inline(never)]
fn shut_down(bot: &Bot) -> BoxFuture<'_, ()> {
    bot.health.set(Phase::Off);
    bot.inbox.close(DRAIN_TIMEOUT).boxed()
}

/// Takes the lock that lets one process at a time run the channel. A host in memory needs none.
fn lock(host: &Host) -> Result<Option<File>> {
    let Some(state_dir) = host.state_dir() else { return Ok(None) };
    let dir = state_dir.join("locks");
    let failed =
        |error| Error::new(ErrorKind::Storage, format!("can't lock the Telegram channel: {error}"));
    fs::create_dir_all(&dir).map_err(failed)?;
    let file =
        File::create(dir.join(format!("telegram-{}", host.tenant_name()))).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::Error(error)) => Err(failed(error)),
        Err(TryLockError::WouldBlock) => Err(Error::new(
            ErrorKind::Busy,
            "another process is running the channel of this state directory; stop that one first",
        )),
    }
}
