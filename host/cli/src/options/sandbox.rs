//! The flags that select a sandbox.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use toolcell::{ErrorKind, Host, MountMode, Sandbox, SandboxBuilder, UnreachablePath};

use super::expand_home;
use crate::{error::usage, hints, terminal};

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
        let mut builder = host.sandbox();
        if let Some((dir, mode)) = &self.mount {
            builder = builder.mount(dir, *mode);
        }
        if let Some(name) = &self.sandbox {
            builder = builder.name(name);
        }
        if let Some(project) = &self.project {
            builder = builder.project(project);
        }
        builder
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

    /// Whether `--mount` is given.
    pub(crate) fn has_mount(&self) -> bool {
        self.mount.is_some()
    }

    /// Finds the sandbox that the flags select, if any flag is given. The sandbox keeps its own mode
    /// unless `--mount` ends in `:rw` or `:ro`.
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

    /// In a cluster, whose workers can't see a directory of this machine, copies the directory of a
    /// plain `--mount` into a new sandbox. Returns `None` in every other case.
    pub(crate) async fn imported(
        &self,
        host: &Host,
        name: &str,
    ) -> toolcell::Result<Option<Sandbox>> {
        let Self { mount: Some((dir, MountMode::Held)), sandbox: None, project } = self else {
            return Ok(None);
        };
        if !host.is_clustered() {
            return Ok(None);
        }
        // The copy gets the project that mounting the directory would have given it.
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

    /// Opens the sandbox that the flags select, if any flag is given.
    pub(crate) async fn named(&self, host: &Host) -> Result<Option<Sandbox>> {
        if !self.is_given() {
            return Ok(None);
        }
        Ok(Some(self.open(host).await?))
    }

    pub(crate) async fn open(&self, host: &Host) -> Result<Sandbox> {
        let sandbox = self.builder(host).open().await.map_err(|error| match error.kind() {
            ErrorKind::Invalid | ErrorKind::Conflict => usage(hints::explain(&error)),
            _ => anyhow::Error::from(error),
        })?;
        let skills = sandbox.skills().await?;
        // The host's own warnings come first, and have been printed already.
        for warning in skills.warnings().iter().skip(host.skills().warnings().len()) {
            terminal::warn(warning);
        }
        for UnreachablePath { plugin, path, .. } in sandbox.unreachable_policy_paths() {
            terminal::warn(format_args!(
                "`{plugin}` does not get permissions.storage.allow `fs://{path}`: it is outside the sandbox. --mount {path} would show it"
            ));
        }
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
