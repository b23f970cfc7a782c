//! The flags that say which sandbox.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use toolcell::{
    ErrorKind, Host, MountMode, Sandbox, SandboxBuilder,
    layers::{self, HostExt},
};

use super::expand_home;
use crate::{Usage, terminal};

#[derive(Args)]
#[command(next_help_heading = "Sandbox")]
pub(crate) struct SandboxOptions {
    /// Show a directory at /workspace. Writes are held for review; with :rw they go to the
    /// directory as each call commits, and with :ro they are refused
    #[arg(long, value_name = "DIR[:rw|:ro]", value_parser = parse_mount)]
    mount: Option<(PathBuf, MountMode)>,
    /// The sandbox, which remembers its mount [default: one for each mounted directory and mode]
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

    /// The directory, if the flags give one with neither a mode nor a sandbox's name.
    pub(crate) fn bare_mount(&self) -> Option<&Path> {
        match self {
            Self { mount: Some((dir, MountMode::Held)), sandbox: None, .. } => Some(dir),
            _ => None,
        }
    }

    /// Whether the flags ask for a mode.
    pub(crate) fn has_mount(&self) -> bool {
        self.mount.is_some()
    }

    /// The sandbox that the flags name, if any is given: in its own mode, unless one is spelled.
    pub(crate) async fn existing(&self, host: &Host) -> Result<Option<Sandbox>> {
        if !self.is_given() {
            return Ok(None);
        }
        let found = self.builder(host).get().await?;
        Ok(Some(match self.mount {
            Some((_, MountMode::Held)) | None => host.sandbox().name(found.name()).get().await?,
            Some(_) => self.builder(host).open().await?,
        }))
    }

    /// A new sandbox with a copy of the directory, if that would be mounted and held in a cluster.
    pub(crate) async fn imported(
        &self,
        host: &Host,
        name: &str,
    ) -> toolcell::Result<Option<Sandbox>> {
        let Self { mount: Some((dir, MountMode::Held)), sandbox: None, project } = self else {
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
    pub(crate) async fn named(&self, host: &Host) -> Result<Option<Sandbox>> {
        match self.is_given() {
            true => self.open(host).await.map(Some),
            false => Ok(None),
        }
    }

    pub(crate) async fn open(&self, host: &Host) -> Result<Sandbox> {
        let sandbox = self.builder(host).open().await.map_err(|error| match error.kind() {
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
