//! The flags that commands share, and the host and sandbox that they describe.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::Result;
use clap::Args;
use toolcell::{
    ErrorKind, Host, HostBuilder, MountMode, Sandbox, SandboxBuilder,
    layers::{self, HostExt},
};

use crate::{Usage, cluster::Clustered, terminal};

#[derive(Args)]
pub(crate) struct ConfigOption {
    /// The config file [default: config.toml in TOOLCELL_HOME]
    #[arg(long, value_name = "FILE", help_heading = "Host")]
    config: Option<PathBuf>,
}

impl ConfigOption {
    pub(crate) fn builder(&self) -> HostBuilder {
        let builder = Host::builder().clustered().on_compile(terminal::compile_progress());
        self.config.iter().fold(builder, |builder, file| builder.config_file(expand_home(file)))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Sandbox")]
pub(crate) struct SandboxOptions {
    /// Show a directory at /workspace. Writes are held for review; with :rw they go to the
    /// directory as each call commits, and with :ro they are refused
    #[arg(long, value_name = "DIR[:rw|:ro]", value_parser = parse_mount)]
    mount: Option<(PathBuf, MountMode)>,
    /// The sandbox, which remembers its mount [default: one for each mounted directory]
    #[arg(long, value_name = "NAME")]
    sandbox: Option<String>,
    /// Whose stores to share [default: the mounted directory, else "default"]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
}

impl SandboxOptions {
    pub(crate) fn builder(&self, host: &Host) -> SandboxBuilder {
        let builder = self
            .mount
            .iter()
            .fold(host.sandbox(), |builder, (dir, mode)| builder.mount(dir, *mode));
        let builder = self.sandbox.iter().fold(builder, SandboxBuilder::name);
        self.project.iter().fold(builder, SandboxBuilder::project)
    }

    fn is_given(&self) -> bool {
        self.mount.is_some() || self.sandbox.is_some() || self.project.is_some()
    }

    /// The sandbox that the flags name, if any is given. Its mode changes only if one is spelled.
    pub(crate) async fn existing(&self, host: &Host) -> Result<Option<Sandbox>> {
        if !self.is_given() {
            return Ok(None);
        }
        let found = self.builder(host).get().await?;
        Ok(Some(match self.mount {
            Some((_, MountMode::Held)) | None => found,
            Some(_) => self.builder(host).open().await?,
        }))
    }
}

#[derive(Args)]
pub(crate) struct Options {
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    config: ConfigOption,
    /// Add a plugin, named after its file. It may only read files until it is granted more
    #[arg(long, value_name = "FILE.wasm", help_heading = "Host")]
    plugin: Vec<PathBuf>,
    /// Give that plugin a Wassette policy
    #[arg(long, value_name = "FILE", requires = "plugin", help_heading = "Host")]
    policy: Option<PathBuf>,
    /// Add a WASI program as a command of the shell
    #[arg(long, value_name = "NAME=FILE.wasm", value_parser = parse_pair, help_heading = "Host")]
    command: Vec<(String, String)>,
    /// Add the skills in a directory, or with sandbox:PATH in one inside the sandbox
    #[arg(long, value_name = "DIR", value_parser = parse_skills, help_heading = "Host")]
    skills: Vec<PathBuf>,
    /// Set a key of [plugins.PLUGIN], such as report.files=write or report.stores=notes
    #[arg(long, value_name = "PLUGIN.KEY=VALUE", help_heading = "Host")]
    grant: Vec<String>,
    /// How long a call may run [default: 30; for the shell, 120]
    #[arg(long, value_name = "SECONDS", value_parser = parse_timeout, help_heading = "Host")]
    pub(crate) timeout: Option<Duration>,
}

impl Options {
    /// A host for sessions. A cluster's workers would know nothing of these flags.
    pub(crate) async fn host_of_sessions(&self) -> Result<Host> {
        let host = self.host().await?;
        let given = [
            ("--plugin", self.plugin.len()),
            ("--command", self.command.len()),
            ("--skills", self.skills.len()),
            ("--grant", self.grant.len()),
        ];
        match given.into_iter().find(|(_, count)| *count > 0 && host.cluster().is_some()) {
            Some((flag, _)) => Err(Usage(format!("{flag} would not reach the cluster's workers; put it in the config that they all have")).into()),
            None => Ok(host),
        }
    }

    pub(crate) async fn host(&self) -> Result<Host> {
        let builder = self
            .plugin
            .iter()
            .fold(self.config.builder(), |builder, file| builder.plugin(expand_home(file)));
        let builder = self.command.iter().fold(builder, |builder, (name, file)| {
            builder.command(name, expand_home(file.as_ref()))
        });
        let builder = self
            .policy
            .iter()
            .fold(builder, |builder, file| layers::with_policy(builder, expand_home(file)));
        let builder = self.skills.iter().fold(builder, HostBuilder::skills);
        let host = self.grant.iter().fold(builder, HostBuilder::grant).build().await?;
        host.load_errors().iter().for_each(|error| terminal::say(format_args!("warning: {error}")));
        host.skills()
            .warnings()
            .iter()
            .for_each(|warning| terminal::say(format_args!("warning: {warning}")));
        Ok(host)
    }

    /// A new sandbox with a copy of the directory, if that would be mounted and held in a cluster.
    pub(crate) async fn imported(
        &self,
        host: &Host,
        name: &str,
    ) -> toolcell::Result<Option<Sandbox>> {
        let SandboxOptions { mount: Some((dir, MountMode::Held)), sandbox: None, project } =
            &self.sandbox
        else {
            return Ok(None);
        };
        if host.cluster().is_none() {
            return Ok(None);
        }
        // The project that a mount would give it.
        let of_dir =
            || dir.canonicalize().unwrap_or_else(|_| dir.clone()).to_string_lossy().into_owned();
        let sandbox = host
            .sandbox()
            .name(name)
            .project(project.clone().unwrap_or_else(of_dir))
            .import_dir(dir)
            .await?;
        terminal::say(format_args!(
            "note: the cluster works on a copy of {}; `toolcell sandbox diff {name} 0 | git apply` brings the changes back",
            dir.display()
        ));
        Ok(Some(sandbox))
    }

    /// The sandbox, if the flags say which.
    pub(crate) async fn named_sandbox(&self, host: &Host) -> Result<Option<Sandbox>> {
        match self.sandbox.is_given() {
            true => self.sandbox(host).await.map(Some),
            false => Ok(None),
        }
    }

    pub(crate) async fn sandbox(&self, host: &Host) -> Result<Sandbox> {
        let sandbox =
            self.sandbox.builder(host).open().await.map_err(|error| match error.kind() {
                ErrorKind::Invalid | ErrorKind::Conflict => Usage(error.to_string()).into(),
                _ => anyhow::Error::from(error),
            })?;
        let skills = sandbox.skills().await?;
        let own = skills.warnings().iter().skip(host.skills().warnings().len());
        own.chain(&layers::idle_rules(&sandbox))
            .for_each(|warning| terminal::say(format_args!("warning: {warning}")));
        Ok(sandbox)
    }
}

fn parse_mount(text: &str) -> Result<(PathBuf, MountMode), String> {
    let modes = [MountMode::Held, MountMode::ReadWrite, MountMode::ReadOnly];
    let suffixed = text.rsplit_once(':').and_then(|(dir, suffix)| {
        Some((dir, modes.into_iter().find(|mode| suffix.eq_ignore_ascii_case(&mode.to_string()))?))
    });
    let (dir, mode) = suffixed.unwrap_or((text, MountMode::Held));
    match expand_home(dir.as_ref()) {
        dir if dir.is_dir() => Ok((dir, mode)),
        dir => Err(format!("{} is not a directory; give DIR, DIR:rw or DIR:ro", dir.display())),
    }
}

pub(crate) fn parse_pair(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("give a name, `=` and its value")
}

fn parse_skills(text: &str) -> Result<PathBuf, String> {
    match expand_home(text.as_ref()) {
        dir if dir.is_dir() || text.starts_with("sandbox:") => Ok(dir),
        dir => Err(format!(
            "{} is not a directory; give one with skills in it, or sandbox:PATH",
            dir.display()
        )),
    }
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
