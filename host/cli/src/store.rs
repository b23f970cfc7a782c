//! `toolcell store`.

use anyhow::{Result, anyhow, ensure};
use clap::{ArgGroup, Args};
use serde_json::json;
use toolcell::{Check, CheckResult, Condition, Store, StoreEntry};

use crate::{
    input,
    options::{ConfigOption, SandboxOptions},
    terminal,
};

/// Larger than any sensible `limits.store_value`, so that an error can name that limit.
const MAX_STDIN: u64 = 128 << 20;

#[derive(Args)]
pub(crate) struct Which {
    /// The store's name, such as memory
    store: String,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    config: ConfigOption,
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print the JSON value under a key. Fails if there is none
    Get {
        #[command(flatten)]
        which: Which,
        /// Any text up to 1 KiB
        #[arg(help_heading = None)]
        key: String,
        /// Print the whole entry, with its version, task and time
        #[arg(long, help_heading = None)]
        json: bool,
    },
    /// Store a JSON value under a key
    Put {
        #[command(flatten)]
        which: Which,
        /// Any text up to 1 KiB
        #[arg(help_heading = None)]
        key: String,
        /// The value, or - to read it from stdin
        #[arg(value_name = "JSON", default_value = "-", allow_negative_numbers = true, help_heading = None)]
        value: String,
        /// Only if the key has this version
        #[arg(long, value_name = "VERSION", help_heading = None)]
        if_version: Option<String>,
        /// Only if the key is not there
        #[arg(long, conflicts_with = "if_version", help_heading = None)]
        if_absent: bool,
    },
    /// Delete a key, if it is there
    Delete {
        #[command(flatten)]
        which: Which,
        /// Any text up to 1 KiB
        #[arg(help_heading = None)]
        key: String,
    },
    /// Print the entries in key order, one JSON object a line
    List {
        /// Only keys that start with this
        #[arg(long, default_value = "", hide_default_value = true)]
        prefix: String,
        /// At most this many
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        #[command(flatten)]
        which: Which,
    },
    /// Delete old entries, and print how many went
    #[command(group = ArgGroup::new("rule").args(["max_entries", "days"]).required(true).multiple(true))]
    Prune {
        /// Keep only this many of the newest
        #[arg(long, value_name = "N")]
        max_entries: Option<u64>,
        /// Keep only those written in the last N days
        #[arg(long, value_name = "N")]
        days: Option<u32>,
        #[command(flatten)]
        which: Which,
    },
    /// Test a store's backend against the contract, in scratch projects
    Check {
        /// The store's name, such as memory
        store: String,
        #[command(flatten)]
        config: ConfigOption,
    },
}

impl Which {
    async fn open(&self) -> Result<Store> {
        let host = self.config.host().await?;
        Ok(self.sandbox.builder(&host).store(&self.store).await?)
    }
}

pub(crate) async fn run(command: Command) -> Result<()> {
    match command {
        Command::Get { which, key, json } => {
            let store = which.open().await?;
            let absent = || {
                anyhow!(
                    "there is no `{key}` in the store `{}` of the project `{}`",
                    which.store,
                    store.project()
                )
            };
            let entry = store.get(&key).await?.ok_or_else(absent)?;
            terminal::line(if json { entry_json(&entry) } else { entry.value })?;
        }
        Command::Put { which, key, value, if_version, if_absent } => {
            let condition = match if_version {
                Some(version) => Condition::Version(version),
                None if if_absent => Condition::Absent,
                None => Condition::Always,
            };
            let value = input::json(value, MAX_STDIN)?;
            which.open().await?.put(&key, value, condition).await?;
        }
        Command::Delete { which, key } => {
            which.open().await?.delete(&key).await?;
        }
        Command::List { which, prefix, limit } => {
            let store = which.open().await?;
            let mut left = limit.unwrap_or(usize::MAX);
            let mut cursor = None;
            while left > 0 {
                let page = store.list(&prefix, cursor.as_deref(), left).await?;
                terminal::data(
                    &page.entries.iter().map(|entry| entry_json(entry) + "\n").collect::<String>(),
                )?;
                left = if page.cursor.is_some() { left - page.entries.len() } else { 0 };
                cursor = page.cursor;
            }
        }
        Command::Prune { which, max_entries, days } => {
            terminal::line(which.open().await?.prune(max_entries, days).await?)?
        }
        Command::Check { store, config } => {
            let host = config.host().await?;
            check(&host.sandbox().store(&store).await?, &store).await?;
        }
    }
    Ok(())
}

pub(crate) async fn check(store: &Store, name: &str) -> Result<()> {
    terminal::say(format_args!(
        "Checking the store `{name}`, whose backend is {}.",
        store.backend()
    ));
    let mut failed = 0;
    for Check { rule, result, .. } in store.check().await {
        failed += usize::from(matches!(result, CheckResult::Failed(_)));
        terminal::line(match result {
            CheckResult::NotSupported(why) => format!("n/a     {rule}: {why}"),
            CheckResult::Failed(why) => format!("FAILED  {rule}: {why}"),
            _ => format!("ok      {rule}"),
        })?;
    }
    ensure!(failed == 0, "the store `{name}` breaks {failed} rule(s)");
    Ok(())
}

/// Returns the entry as one line of JSON. The value is copied as it was stored, so that long numbers
/// survive. Replacing its line breaks is safe, since JSON has them only between tokens.
fn entry_json(entry: &StoreEntry) -> String {
    let time = json!((entry.updated_at > 0).then_some(entry.updated_at));
    let key = json!(entry.key);
    let value = entry.value.replace(['\n', '\r'], " ");
    let version = json!(entry.version);
    let task = json!(entry.task_id);
    format!(
        r#"{{"key":{key},"value":{value},"version":{version},"task_id":{task},"updated_at":{time}}}"#
    )
}
