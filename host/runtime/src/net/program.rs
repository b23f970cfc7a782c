//! A connection that is a program of the operator's: an MCP server on stdin and stdout.

use std::{
    collections::BTreeMap,
    env,
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{self, Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::process::Command;
use toolcell_sandbox::Tenant;

use super::{Network, connection::is_credential};
use crate::{
    Error, Result,
    config::ConnectionConfig,
    policy::{Secret, Time},
};

/// The host's variables that every program gets. MCP's own SDKs pass on the same ones.
const INHERITED: [&str; 6] = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"];

/// The variable that counts a process's toolcell ancestors. Without it, a toolcell that has itself as
/// an MCP server would start processes without end.
const DEPTH: &str = "TOOLCELL_MCP_DEPTH";
const MAX_DEPTH: u8 = 2;

const IDLE_TIMEOUT: Time = Time(Duration::from_mins(30));
const MAX_PROCESSES: usize = 32;

/// `[connections.NAME]` with a `command`.
pub(crate) struct Program {
    name: String,
    command: PathBuf,
    args: Vec<Secret>,
    env: BTreeMap<String, Secret>,
    cwd: Option<PathBuf>,
    idle_timeout: Duration,
    max_processes: usize,
}

impl Program {
    pub(super) fn new(name: &str, command: &Path, config: &ConnectionConfig) -> Result<Self> {
        let invalid = |why: &str| Error::config(format!("[connections.{name}]: {why}"));
        config.check(name).map_err(|why| invalid(&why))?;
        if command.as_os_str().is_empty() {
            return Err(invalid("`command` is empty"));
        }
        if let Some(bad) = config.env.keys().find(|key| key.is_empty() || key.contains(['=', '\0']))
        {
            return Err(invalid(&format!("`{bad:.100}` can't name a variable")));
        }
        // The program starts in another directory than this process's.
        let command = if config.command_is_path() {
            path::absolute(command).map_err(|error| invalid(&error.to_string()))?
        } else {
            command.into()
        };
        Ok(Self {
            name: name.into(),
            command,
            args: config.args.clone(),
            env: config.env.clone(),
            cwd: config.cwd.clone(),
            idle_timeout: config.idle_timeout.as_ref().unwrap_or(&IDLE_TIMEOUT).0,
            max_processes: config.max_processes.map_or(MAX_PROCESSES, usize::from),
        })
    }

    pub(super) fn known_secrets(&self) -> impl Iterator<Item = String> {
        let secrets = self.args.iter().chain(self.env.values());
        secrets.flat_map(Secret::known_secrets).filter(|value| is_secret(value))
    }
}

/// Prepares the program of a connection that has a `command`, for one member or for none.
pub struct Launcher {
    pub(crate) network: Arc<Network>,
    pub(crate) program: Arc<Program>,
    pub(crate) tenant: Tenant,
    pub(crate) member: Option<String>,
    pub(crate) state_dir: Option<PathBuf>,
    pub(crate) max_message: usize,
}

impl Launcher {
    /// Returns the command, with its arguments, directory and whole environment, and the secrets in
    /// it, for a [`Mask`](super::Mask) over the program's output.
    ///
    /// # Errors
    /// [`Config`](crate::ErrorKind::Config) if a secret or the working directory is missing.
    pub async fn command(&self) -> Result<(Command, Vec<String>)> {
        let Self { network, program, tenant, member, .. } = self;
        let depth: u8 = env::var(DEPTH).ok().and_then(|text| text.parse().ok()).unwrap_or(0);
        if depth >= MAX_DEPTH {
            return Err(Error::config(format!(
                "toolcell is a server of a toolcell that is a server too; if `{}` runs toolcell with this same config, remove it",
                program.name
            )));
        }
        let mut command = Command::new(&program.command);
        let inherited = INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?)));
        command.env_clear().envs(inherited).env(DEPTH, (depth + 1).to_string());
        command.current_dir(self.working_dir()?);

        let secret_context = network.secret_context(tenant.as_str(), member.as_deref());
        let lacks = |error: Error| error.about("it lacks a secret");
        let mut secrets = Vec::new();
        for argument in &program.args {
            let filled = argument.fill(secret_context).await.map_err(lacks)?;
            command.arg(filled.text);
            secrets.extend(filled.secrets);
        }
        for (name, value) in &program.env {
            let filled = value.fill(secret_context).await.map_err(lacks)?;
            command.env(name, &filled.text);
            // A credential may have been written into the config as plain text. It is masked too.
            if filled.secrets.is_empty() && name.rsplit('_').next().is_some_and(is_credential) {
                secrets.push(filled.text);
            }
            secrets.extend(filled.secrets);
        }
        secrets.retain(|value| is_secret(value));
        Ok((command, secrets))
    }

    /// How long sessions keep it running unused.
    pub fn idle_timeout(&self) -> Duration {
        self.program.idle_timeout
    }

    /// For how many members at once sessions run it.
    pub fn max_processes(&self) -> usize {
        self.program.max_processes
    }

    /// The largest message to accept from the program, in bytes.
    pub fn max_message(&self) -> usize {
        self.max_message
    }

    /// By default the program gets a directory of its own. `npx` and `python -m` run code from the
    /// directory that they start in, so it must not be one that an agent works in.
    fn working_dir(&self) -> Result<PathBuf> {
        match (&self.program.cwd, &self.state_dir) {
            (Some(dir), _) if !dir.is_dir() => {
                Err(Error::config(format!("its `cwd`, {}, is not a directory", dir.display())))
            }
            (Some(dir), _) => Ok(dir.clone()),
            (None, Some(state_dir)) => {
                let dir = state_dir.join("connections").join(&self.program.name);
                let made = DirBuilder::new().recursive(true).mode(0o700).create(&dir);
                made.map_err(|error| {
                    Error::io(format_args!("can't make {}", dir.display()), error)
                })?;
                Ok(dir)
            }
            (None, None) => Ok("/".into()),
        }
    }
}

/// Whether a value should be masked. A variable may also hold a path or the user's name, and masking
/// those would make the program's answers useless.
fn is_secret(value: &str) -> bool {
    let is_path = value.starts_with('/') && Path::new(value).exists();
    !is_path && !INHERITED.iter().any(|name| env::var(name).is_ok_and(|own| own == value))
}
