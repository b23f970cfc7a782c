//! `toolcell run` and `toolcell session`.

mod live;
mod run;
mod show;

use anyhow::Result;
use clap::{Args, Subcommand};
use toolcell::Host;
use toolcell_agent::{DEFAULT_AGENT, DEFAULT_DENIAL, Decision, Session, Sessions, SessionsBuilder};

pub(crate) use self::run::{Arguments, run};
use crate::{cluster::Clustered, options::ConfigOption, terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the sessions, newest first
    List {
        /// With those of subagents
        #[arg(long)]
        all: bool,
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 100)]
        limit: usize,
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Print a session's thread
    Show {
        #[command(flatten)]
        which: Which,
        /// Instead, point out what is amiss in what the provider sent (needs TOOLCELL_PROVIDER_EVENTS)
        #[arg(long)]
        wire: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Copy a session's thread and its sandbox, and print the new id
    Fork {
        #[command(flatten)]
        which: Which,
        /// As they were at the end of this turn [default: as they are]
        #[arg(long, value_name = "TURN")]
        at: Option<u64>,
        /// The id of the new session and the name of its sandbox [default: a random one]
        #[arg(long = "id", value_name = "ID")]
        new_id: Option<String>,
    },
    /// Let a call that waits for approval run
    Approve {
        #[command(flatten)]
        which: Which,
        /// The call's id
        call: String,
    },
    /// Refuse a call that waits for approval
    Deny {
        #[command(flatten)]
        which: Which,
        /// The call's id
        call: String,
        /// What the model is told
        #[arg(default_value = DEFAULT_DENIAL)]
        reason: String,
    },
    /// End a session's run, in whichever process. It can go on afterwards
    Cancel(Which),
    /// Remove a session's thread, attachments and recording. Its sandbox stays
    #[command(alias = "rm")]
    Remove(Which),
    /// Remove the sessions that have been idle for the config's sessions.expire_after, of all tenants
    Expire(ConfigOption),
}

#[derive(Args)]
pub(crate) struct Which {
    /// The session
    id: String,
    #[command(flatten)]
    config: ConfigOption,
}

impl Which {
    async fn find(&self) -> Result<Session> {
        Ok(sessions(&self.config).await?.get(&self.id).await?)
    }

    async fn decide(&self, call: &str, decision: Decision) -> Result<()> {
        Ok(self.find().await?.decide(call, decision.by(run::MEMBER)).await?)
    }
}

/// Starts to set up the sessions of any command.
pub(crate) fn builder(host: &Host) -> SessionsBuilder {
    Sessions::builder(host).clustered().agent(toolcell_telegram::agent())
}

/// Opens the sessions for a command that runs none. Such a command takes no `--plugin`, so tools
/// that the agents name may be missing.
pub(crate) async fn sessions(config: &ConfigOption) -> Result<Sessions> {
    let builder = builder(&config.host().await?);
    Ok(builder.check_tool_names(false).background_expiry(false).build().await?)
}

pub(crate) async fn manage(command: Command) -> Result<()> {
    match command {
        Command::List { all, limit, json, config } => {
            show::list(&sessions(&config).await?, all, limit, json).await?
        }
        Command::Show { which, wire: false, json } => {
            show::show(&which.find().await?, json).await?
        }
        Command::Show { which, wire: true, json } => show::wire(&which.find().await?, json).await?,
        Command::Fork { which, at, new_id } => {
            let fork = which.find().await?.fork(new_id.as_deref(), at).await?;
            terminal::line(fork.id())?;
            terminal::say(format_args!(
                "To go on from there: toolcell run 'PROMPT' --session {}",
                fork.id()
            ));
        }
        Command::Cancel(which) => {
            let was_running = which.find().await?.cancel().await?;
            terminal::say(if was_running {
                "Cancelled."
            } else {
                "It is not running, so there is nothing to cancel."
            });
        }
        Command::Approve { which, call } => which.decide(&call, Decision::approve()).await?,
        Command::Deny { which, call, reason } => {
            which.decide(&call, Decision::deny(reason)).await?
        }
        Command::Remove(which) => which.find().await?.remove().await?,
        Command::Expire(config) => {
            let removed = sessions(&config).await?.expire().await?;
            let removed = terminal::count(removed, "session", "sessions");
            terminal::say(format_args!("Removed {removed}."));
        }
    }
    Ok(())
}
