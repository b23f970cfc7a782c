//! `toolcell tenant`.

use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::{Map, Value, json};
use toolcell::{Grants, TenantConnection};
use toolcell_server::tenants::Tenant;

use crate::{
    error::usage,
    input,
    options::{ConfigOption, parse_pair},
    output, session, terminal,
};

#[derive(Args)]
pub(crate) struct Which {
    /// The tenant's name
    tenant: String,
    #[command(flatten)]
    config: ConfigOption,
}

#[derive(Args)]
pub(crate) struct Pairs {
    /// Such as files=read or tools=grep,bash. The other keys are stores, hosts and connections.
    /// They only narrow what the config gives; KEY=* stops that, and KEY= allows nothing
    #[arg(value_name = "KEY=VALUE", value_parser = parse_pair, help_heading = None)]
    grants: Vec<(String, String)>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the tenants
    List(ConfigOption),
    /// Add a tenant
    Add {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        pairs: Pairs,
    },
    /// Print a tenant's grants, connections and tokens' ids, as JSON
    Show(Which),
    /// Set some of a tenant's grants
    Grant {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        pairs: Pairs,
    },
    /// Make a token, and print it this once
    Token {
        #[command(flatten)]
        which: Which,
        /// The user who owns what the token makes [default: the member's name; with neither, the
        /// token is the tenant's own, and reaches everything]
        #[arg(long, value_name = "NAME", help_heading = None)]
        user: Option<String>,
        /// One of the config's [members], whose rights narrow the tenant's
        #[arg(long, value_name = "NAME", help_heading = None)]
        member: Option<String>,
        /// Such as 12h or 90d [default: never]
        #[arg(long, value_name = "TIME", value_parser = toolcell::config::Time::text, help_heading = None)]
        expires_in: Option<Duration>,
    },
    /// Revoke a token
    Revoke {
        #[command(flatten)]
        which: Which,
        /// Its id, as `show` prints it
        #[arg(help_heading = None)]
        id: String,
    },
    /// Give a tenant a connection of its own, in place of any of that name
    Connect {
        #[command(flatten)]
        which: Which,
        /// The connection's name
        #[arg(help_heading = None)]
        name: String,
        /// What its requests must start with
        #[arg(help_heading = None)]
        url: String,
        /// A header to add; - reads them from stdin, one a line, which keeps secrets out of `ps`
        #[arg(long, short = 'H', value_name = "NAME: VALUE", help_heading = None)]
        header: Vec<String>,
    },
    /// Remove a tenant's own connection
    Disconnect {
        #[command(flatten)]
        which: Which,
        /// The connection's name
        #[arg(help_heading = None)]
        name: String,
    },
    /// Print a tenant's calls, bytes and model tokens, as JSON
    Usage(Which),
    /// Write all that a tenant has as a tar
    Export {
        #[command(flatten)]
        which: Which,
        /// Default: stdout
        #[arg(help_heading = None)]
        file: Option<String>,
    },
    /// Remove a tenant with all its data, for good
    #[command(alias = "rm")]
    Remove(Which),
}

impl Which {
    async fn open(&self) -> Result<Tenant> {
        Ok(Tenant::new(&session::sessions(&self.config).await?, &self.tenant)?)
    }
}

impl Pairs {
    fn parse(self) -> Result<Grants> {
        let value = |key: &str, text: &str| match (key, text.trim()) {
            ("files", "*") => json!("write"),
            ("files", "") => json!("none"),
            ("files", text) => json!(text),
            (_, text) => {
                Value::from_iter(text.split(',').map(str::trim).filter(|item| !item.is_empty()))
            }
        };
        let table =
            Map::from_iter(self.grants.iter().map(|(key, text)| (key.clone(), value(key, text))));
        serde_json::from_value(table.into()).map_err(|error| usage(format!("the grants: {error}")))
    }
}

fn parse_headers(given: Vec<String>) -> Result<Vec<(String, String)>> {
    let texts =
        given.into_iter().map(|header| if header == "-" { input::text() } else { Ok(header) });
    let all = texts.collect::<Result<Vec<_>>>()?.join("\n");
    let pairs = all.lines().filter(|line| !line.trim().is_empty()).map(|line| {
        let (name, value) =
            line.split_once(':').ok_or_else(|| usage("write a header as NAME: VALUE"))?;
        Ok((name.trim().into(), value.trim().into()))
    });
    pairs.collect()
}

pub(crate) async fn run(command: Command) -> Result<()> {
    match command {
        Command::List(config) => {
            for name in config.host().await?.tenants().list("", u32::MAX).await? {
                terminal::line(name)?;
            }
        }
        Command::Add { which, pairs } => which.open().await?.add(pairs.parse()?).await?,
        Command::Show(which) => {
            let tenant = which.open().await?;
            let mut shown = json!(tenant.describe().await?);
            shown["tokens"] = json!(tenant.tokens("", u32::MAX).await?);
            terminal::line(format_args!("{shown:#}"))?;
        }
        Command::Grant { which, pairs } => {
            ensure!(
                !pairs.grants.is_empty(),
                usage("give a grant, such as files=read; `show` prints those that there are")
            );
            let new = pairs.parse()?;
            which.open().await?.change_grants(|grants| grants.update(new.clone())).await?;
        }
        Command::Token { which, user, member, expires_in } => {
            let made = which
                .open()
                .await?
                .make_token(user.as_deref(), member.as_deref(), expires_in)
                .await?;
            let end =
                |time| humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(time));
            let until = made.expires_at.map(|time| format!(", and it works until {}", end(time)));
            terminal::line(made.token.unwrap_or_default())?;
            terminal::say(format_args!("Its id is {}{}.", made.id, until.unwrap_or_default()));
        }
        Command::Revoke { which, id } => which.open().await?.revoke(&id).await?,
        Command::Connect { which, name, url, header } => {
            let headers = parse_headers(header)?.into_iter().collect();
            which.open().await?.connect(&name, TenantConnection { url, headers }).await?;
        }
        Command::Disconnect { which, name } => which.open().await?.disconnect(&name).await?,
        Command::Usage(which) => {
            terminal::line(format_args!("{:#}", json!(which.open().await?.usage().await?)))?
        }
        Command::Export { which, file } => {
            let tenant = which.open().await?;
            output::tar(file.as_deref(), |file| tenant.export(file)).await?;
        }
        Command::Remove(which) => {
            for left in which.open().await?.remove().await? {
                terminal::warn(left);
            }
        }
    }
    Ok(())
}
