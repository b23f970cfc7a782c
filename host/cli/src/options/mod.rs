//! The flags that commands share. A command takes only the groups that it acts on.

mod host;
mod sandbox;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use toolcell::config::Time;

pub(crate) use self::{
    host::{ConfigOption, HostOptions, SkillOptions, host_builder},
    sandbox::SandboxOptions,
};

/// The client name under which a sandbox remembers reads from one `call` or `exec` to the next.
pub(crate) const CLIENT: &str = "command line";

/// The flags of a command that makes calls.
#[derive(Args)]
pub(crate) struct CallOptions {
    #[command(flatten)]
    pub(crate) sandbox: SandboxOptions,
    #[command(flatten)]
    pub(crate) host: HostOptions,
    /// How long a call may run [default: 30; for the shell, 120]
    #[arg(long, value_name = "SECONDS", value_parser = Time::seconds_or_text, help_heading = "Host")]
    pub(crate) timeout: Option<Duration>,
}

pub(crate) fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("give a name, `=` and its value")
}

/// Expands a leading `~`. An MCP client starts its servers without a shell, which would do that.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}
