//! Which sandbox a command is about, and what its other words mean.

use std::{env, ops::RangeInclusive};

use anyhow::{Result, anyhow};
use toolcell::{ErrorKind, Sandbox};

use super::here::{self, Subject};
use crate::{
    CLIENT, Usage,
    options::{ConfigOption, SandboxOptions},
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
    /// The sandbox, and the words after its name: a `count` of them, as `usage` shows.
    ///
    /// The first word is the name if there is such a sandbox, or if it can be nothing else.
    pub(super) async fn find(
        self,
        count: RangeInclusive<usize>,
        usage: &str,
    ) -> Result<(Sandbox, Vec<String>)> {
        self.find_for(Subject::History, count, usage).await
    }

    /// The same, for a command that may be about held changes.
    pub(super) async fn find_for(
        self,
        subject: Subject,
        count: RangeInclusive<usize>,
        usage: &str,
    ) -> Result<(Sandbox, Vec<String>)> {
        let Self { mut words, sandbox: options, config } = self;
        let misused = || Usage(format!("usage: toolcell sandbox {usage}"));
        let host = config.builder().build().await?;
        if words.len() < *count.start() {
            return Err(misused().into());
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
                Usage(format!(
                    "no sandbox has this directory mounted, so name one: toolcell sandbox {usage}"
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
            Err(misused().into())
        }
    }
}

/// A revision's id. With the name left out, a word that is none may have been meant as that.
pub(super) fn revision(word: &str) -> Result<u64> {
    word.trim_end_matches('*').parse().map_err(|_| {
        anyhow!(Usage(format!(
            "`{word}` is neither a revision's number nor a sandbox's name; `toolcell sandbox log` and `list` show them"
        )))
    })
}

/// As in git, a path starts at the working directory if that lies in the mounted one.
pub(super) fn in_workspace(sandbox: &Sandbox, path: String) -> String {
    let cwd = env::current_dir().unwrap_or_default();
    match sandbox.mount().and_then(|(dir, _)| cwd.strip_prefix(dir).ok()) {
        Some(below) if !path.is_empty() => below.join(path).to_string_lossy().into_owned(),
        _ => path,
    }
}
