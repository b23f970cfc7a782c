//! `toolcell telegram`.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use toolcell::{Error, ErrorKind, Host};
use toolcell_telegram::{Channel, Team};

use crate::{
    error::usage,
    options::{CallOptions, ConfigOption},
    session,
    signals::until_signal,
    terminal,
};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: CallOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Print a link that pairs a member, once, and its code for /start CODE
    Pair {
        /// Their name
        member: String,
        /// member, admin, or one of the config's [telegram.roles] [default: member]
        #[arg(long, value_name = "NAME")]
        role: Vec<String>,
        /// How long the code lasts [default: 1h]
        #[arg(long, value_name = "TIME", value_parser = toolcell::config::Time::text)]
        expires_in: Option<Duration>,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Take a member's account and codes away
    Unpair {
        /// Their name
        member: String,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// List who is paired
    Members(ConfigOption),
}

impl Arguments {
    pub(crate) fn is_service(&self) -> bool {
        self.command.is_none()
    }
}

pub(crate) async fn channel(host: &Host, options: &CallOptions) -> Result<Channel> {
    let mut channel = Channel::new(host, session::builder(host)).await?;
    if let Some(sandbox) = options.sandbox.named(host).await? {
        channel = channel.sandbox(sandbox);
    }
    if let Some(timeout) = options.timeout {
        channel = channel.timeout(timeout);
    }
    Ok(channel)
}

async fn team(config: ConfigOption) -> Result<Team> {
    Ok(Team::open(&config.host().await?).await?)
}

pub(crate) async fn run(Arguments { command, options }: Arguments) -> Result<()> {
    match command {
        None => {
            let host = options.host.build().await?;
            let channel = channel(&host, &options).await?;
            ensure!(
                !channel.has_webhook(),
                usage("[telegram] has a `webhook_url`, which `toolcell serve` answers; run that")
            );
            host.prepare();
            channel.run(until_signal()?).await?;
        }
        Some(Command::Pair { member, role, expires_in, config }) => {
            let team = team(config).await?;
            let code = team.pair(&member, &role, expires_in).await?;
            terminal::line(&code)?;
            let by_hand = "sends the bot `/start` and this code, in a private chat";
            terminal::say(match team.link(&code).await {
                Ok(link) => format!("`{member}` opens this link, or {by_hand}:\n{link}"),
                Err(error) => format!(
                    "`{member}` {by_hand}.\nnote: there is no link, since the bot's name is not known: {error}"
                ),
            });
        }
        Some(Command::Unpair { member, config }) => match team(config).await?.unpair(&member).await
        {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let message = format!("{error}; `toolcell telegram members` shows who is");
                return Err(Error::new(error.kind(), message).into());
            }
            result => result?,
        },
        Some(Command::Members(config)) => {
            let members = team(config).await?.members().await?.into_iter();
            let rows = members
                .map(|paired| [paired.member, paired.user_id.to_string(), paired.roles.join(",")]);
            terminal::table(["MEMBER", "ACCOUNT", "ROLES"], rows.collect())?;
        }
    }
    Ok(())
}
