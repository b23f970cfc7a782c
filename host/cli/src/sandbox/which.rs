//! Finds the sandbox that a `toolcell sandbox` command is about, and parses its other words.

use std::{env, ops::RangeInclusive};

use anyhow::Result;
use toolcell::{ErrorKind, Sandbox};

use super::here::{self, Subject};
use crate::{
    error::usage,
    options::{CLIENT, ConfigOption, SandboxOptions},
};

#[derive(clap::Args)]
pub(crate) struct Which {
    /// As the usage shows. NAME may be left out inside a mounted directory
    #[arg(value_name = "WORD")]
    pub(super) words: Vec<String>,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    config: ConfigOption,
}

impl Which {
    /// Returns the sandbox and the words after its name. The number of those words must be within
    /// `count`, and `synopsis` is shown if it is not.
    ///
    /// The first word is the name if there is such a sandbox, or if it can be nothing else.
    pub(super) async fn find(
        self,
        count: RangeInclusive<usize>,
        synopsis: &str,
    ) -> Result<(Sandbox, Vec<String>)> {
        self.find_for(Subject::History, count, synopsis).await
    }

    /// As [`Self::find`], for a command that may be about held changes.
    pub(super) async fn find_for(
        self,
        subject: Subject,
        count: RangeInclusive<usize>,
        synopsis: &str,
    ) -> Result<(Sandbox, Vec<String>)> {
        let Self { mut words, sandbox: options, config } = self;
        let misused = || usage(format!("usage: toolcell sandbox {synopsis}"));
        let host = config.host().await?;
        if words.len() < *count.start() {
            return Err(misused());
        }
        let cwd = env::current_dir();
        let here = async || here::nearest(&host, &cwd?, subject).await;
        let sandbox = if let Some(dir) = options.bare_mount()
            && let Some(sandbox) =
                here::unnamed(&host, dir, || options.builder(&host), subject).await?
        {
            sandbox
        } else if let Some(sandbox) = options.existing(&host).await? {
            sandbox
        } else if words.len() == *count.start() {
            here().await?.ok_or_else(|| {
                usage(format!(
                    "no sandbox has this directory mounted, so name one: toolcell sandbox {synopsis}"
                ))
            })?
        } else {
            match host.sandbox().name(&words[0]).get().await {
                Ok(named) => {
                    words.remove(0);
                    named
                }
                Err(error)
                    if error.kind() == ErrorKind::NotFound && count.contains(&words.len()) =>
                {
                    here().await?.ok_or(error)?
                }
                Err(error) => return Err(error.into()),
            }
        };
        if count.contains(&words.len()) {
            Ok((sandbox.for_client(CLIENT), words))
        } else {
            Err(misused())
        }
    }
}

/// Parses a revision's id. A word that is not a number may have been meant as a sandbox's name.
pub(super) fn revision(word: &str) -> Result<u64> {
    word.trim_end_matches('*').parse().map_err(|_| {
        usage(format!(
            "`{word}` is neither a revision's number nor a sandbox's name; `toolcell sandbox log` and `list` show them"
        ))
    })
}

/// As in git, a path is relative to the working directory if that is inside the mounted directory.
pub(super) fn in_workspace(sandbox: &Sandbox, path: String) -> String {
    let cwd = env::current_dir().unwrap_or_default();
    match sandbox.mount().and_then(|(dir, _)| cwd.strip_prefix(dir).ok()) {
        Some(below) if !path.is_empty() => below.join(path).to_string_lossy().into_owned(),
        _ => path,
    }
}
