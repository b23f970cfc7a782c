//! The flags that describe the host.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use toolcell::{Host, HostBuilder, config::Tables};

use super::{expand_home, parse_pair};
use crate::{cluster::Clustered, error::usage, hints, terminal};

/// The tables of the config that the other crates read. They are all declared, so that every command
/// refuses a misspelt key, and not only the commands that use its table.
const CONFIG_TABLES: [Tables; 3] = [
    toolcell_agent::CONFIG_TABLES,
    toolcell_server::CONFIG_TABLES,
    toolcell_telegram::CONFIG_TABLES,
];

/// Starts every host of this program, with the bundled plugins if the build has them.
pub(crate) fn host_builder() -> HostBuilder {
    let builder = Host::builder().hints(hints::command_for);
    cfg_select! {
        feature = "bundled" => { builder.bundle(toolcell_guests::file) }
        _ => { builder }
    }
}

#[derive(Args)]
pub(crate) struct ConfigOption {
    /// The config file [default: config.toml in TOOLCELL_HOME]
    #[arg(long, value_name = "FILE", help_heading = "Host")]
    config: Option<PathBuf>,
}

impl ConfigOption {
    pub(crate) fn builder(&self) -> HostBuilder {
        let mut builder = host_builder().clustered().on_compile(terminal::compile_progress());
        for tables in CONFIG_TABLES {
            builder = builder.config_tables(tables);
        }
        let builder = builder.deny_unknown_tables();
        match &self.config {
            Some(file) => builder.config_file(expand_home(file)),
            None => builder,
        }
    }

    pub(crate) async fn host(&self) -> Result<Host> {
        Ok(self.builder().build().await?)
    }
}

#[derive(Args)]
pub(crate) struct SkillOptions {
    #[command(flatten)]
    config: ConfigOption,
    /// Add the skills in a directory, or with sandbox:PATH in one inside the sandbox
    #[arg(long = "skills", value_name = "DIR", value_parser = parse_skills, help_heading = "Host")]
    dirs: Vec<PathBuf>,
}

impl SkillOptions {
    fn builder(&self) -> HostBuilder {
        let mut builder = self.config.builder();
        for dir in &self.dirs {
            builder = builder.skills(dir);
        }
        builder
    }

    pub(crate) async fn build(&self) -> Result<Host> {
        build_and_warn(self.builder()).await
    }
}

#[derive(Args)]
pub(crate) struct HostOptions {
    #[command(flatten)]
    skills: SkillOptions,
    /// Add a plugin, named after its file. It may only read files until it is granted more
    #[arg(long, value_name = "FILE.wasm", help_heading = "Host")]
    plugin: Vec<PathBuf>,
    /// Give that plugin a Wassette policy
    #[arg(long, value_name = "FILE", requires = "plugin", help_heading = "Host")]
    policy: Option<PathBuf>,
    /// Add a WASI program as a command of the shell
    #[arg(long, value_name = "NAME=FILE.wasm", value_parser = parse_pair, help_heading = "Host")]
    command: Vec<(String, String)>,
    /// Set a key of [plugins.PLUGIN], such as report.files=write or report.stores=notes
    #[arg(long, value_name = "PLUGIN.KEY=VALUE", help_heading = "Host")]
    grant: Vec<String>,
}

impl HostOptions {
    pub(crate) async fn build(&self) -> Result<Host> {
        let mut builder = self.skills.builder();
        if self.policy.is_some() && self.plugin.iter().any(|file| *file != self.plugin[0]) {
            return Err(usage(
                "--policy goes with exactly one --plugin; for others, use --grant NAME.policy=FILE",
            ));
        }
        for file in &self.plugin {
            builder = match &self.policy {
                Some(policy) => builder.plugin_with_policy(expand_home(file), expand_home(policy)),
                None => builder.plugin(expand_home(file)),
            };
        }
        for (name, file) in &self.command {
            builder = builder.command(name, expand_home(file.as_ref()));
        }
        for grant in &self.grant {
            builder = builder.grant(grant);
        }
        build_and_warn(builder).await
    }

    /// As [`Self::build`], but in a cluster it refuses the flags, which the workers would not get.
    pub(crate) async fn build_for_sessions(&self) -> Result<Host> {
        let host = self.build().await?;
        let given = [
            ("--plugin", self.plugin.len()),
            ("--command", self.command.len()),
            ("--skills", self.skills.dirs.len()),
            ("--grant", self.grant.len()),
        ];
        if host.is_clustered()
            && let Some((flag, _)) = given.into_iter().find(|(_, count)| *count > 0)
        {
            return Err(usage(format!(
                "{flag} would not reach the cluster's workers; put it in the config that they all have"
            )));
        }
        Ok(host)
    }
}

async fn build_and_warn(builder: HostBuilder) -> Result<Host> {
    let host = builder.build().await?;
    for error in host.load_errors() {
        terminal::warn(hints::explain(&error));
    }
    for warning in host.skills().warnings() {
        terminal::warn(warning);
    }
    Ok(host)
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
