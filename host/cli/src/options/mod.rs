//! The flags that commands share. A command takes only the groups that it acts on.

mod host;
mod sandbox;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;

pub(crate) use self::{
    host::{ConfigOption, HostOptions, SkillOptions},
    sandbox::SandboxOptions,
};

/// Those of a command that makes calls.
#[derive(Args)]
pub(crate) struct CallOptions {
    #[command(flatten)]
    pub(crate) sandbox: SandboxOptions,
    #[command(flatten)]
    pub(crate) host: HostOptions,
    /// How long a call may run [default: 30; for the shell, 120]
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout, help_heading = "Host")]
    pub(crate) timeout: Option<Duration>,
}

pub(crate) fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("give a name, `=` and its value")
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let time = seconds.or_else(|| humantime::parse_duration(text).ok());
    time.filter(|time| !time.is_zero())
        .ok_or("give a number of seconds above zero, such as 10 or 0.2")
}

/// An MCP client starts its servers without a shell, so nobody else has expanded `~`.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
