//! The flags that describe the host.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use toolcell::{
    Host, HostBuilder,
    layers::{self, HostExt},
};

use super::{expand_home, parse_pair};
use crate::{Usage, cluster::Clustered, terminal};

/// Every command refuses a misspelt key, and not only the commands that read its table.
const CONFIG_CHECKS: [layers::ConfigCheck; 3] =
    [toolcell_agent::layers::check_config, toolcell_server::extension::check_config, |host| {
        toolcell_telegram::Channel::is_configured(host).map(drop)
    }];

/// Starts every host of this program, with the bundled plugins if the build has them.
pub(crate) fn host_builder() -> HostBuilder {
    cfg_select! {
        feature = "bundled" => { Host::builder().bundle(toolcell_guests::file) }
        _ => { Host::builder() }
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
        let builder = host_builder().clustered().on_compile(terminal::compile_progress());
        let builder = layers::with_config_checks(builder, &CONFIG_CHECKS);
        self.config.iter().fold(builder, |builder, file| builder.config_file(expand_home(file)))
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
        self.dirs.iter().fold(self.config.builder(), HostBuilder::skills)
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
        let builder = self
            .plugin
            .iter()
            .fold(self.skills.builder(), |builder, file| builder.plugin(expand_home(file)));
        let builder = self.command.iter().fold(builder, |builder, (name, file)| {
            builder.command(name, expand_home(file.as_ref()))
        });
        let builder = self
            .policy
            .iter()
            .fold(builder, |builder, file| layers::with_policy(builder, expand_home(file)));
        build_and_warn(self.grant.iter().fold(builder, HostBuilder::grant)).await
    }

    /// A cluster's workers would know nothing of these flags.
    pub(crate) async fn build_for_sessions(&self) -> Result<Host> {
        let host = self.build().await?;
        let given = [
            ("--plugin", self.plugin.len()),
            ("--command", self.command.len()),
            ("--skills", self.skills.dirs.len()),
            ("--grant", self.grant.len()),
        ];
        match given.into_iter().find(|(_, count)| *count > 0 && host.cluster().is_some()) {
            Some((flag, _)) => Err(Usage(format!("{flag} would not reach the cluster's workers; put it in the config that they all have")).into()),
            None => Ok(host),
        }
    }
}

async fn build_and_warn(builder: HostBuilder) -> Result<Host> {
    let host = builder.build().await?;
    host.load_errors().iter().for_each(|error| terminal::say(format_args!("warning: {error}")));
    host.skills()
        .warnings()
        .iter()
        .for_each(|warning| terminal::say(format_args!("warning: {warning}")));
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
