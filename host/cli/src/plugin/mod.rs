//! `toolcell plugin`.

mod author;
mod install;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use crate::options::ConfigOption;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Start a plugin in a new directory, with one tool and one test
    New {
        /// The directory, whose last name is the plugin's
        name: PathBuf,
        #[arg(long, value_enum, default_value = "rust")]
        lang: Language,
        #[arg(long, value_enum, default_value = "tool")]
        kind: Kind,
    },
    /// Build a plugin's project into NAME.wasm, with cargo, componentize-py or jco
    Build {
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Replay test cases offline, and show how they differ
    Test(author::Test),
    /// Show a component's tools, imports, and the config that grants what it requests
    Inspect {
        /// A .wasm file, or oci://REGISTRY/REPOSITORY:TAG
        source: String,
        /// Print it all as JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Install a component, or CPython for the shell
    Add(install::Add),
    /// List the installed plugins
    List(ConfigOption),
    /// Remove an installed plugin. What it has stored stays
    #[command(alias = "rm")]
    Remove {
        name: String,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Publish a component, and print its reference by digest
    Push {
        #[arg(value_name = "FILE.wasm")]
        file: String,
        #[arg(value_name = "oci://REGISTRY/REPOSITORY:TAG")]
        reference: String,
        #[command(flatten)]
        config: ConfigOption,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Language {
    Rust,
    Python,
    #[value(alias = "javascript")]
    Js,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Kind {
    /// Tools for an agent
    Tool,
    /// A store's backend, in Rust
    Store,
}

pub(crate) async fn run(command: Command) -> Result<()> {
    match command {
        Command::New { name, lang, kind } => author::new(&name, lang, kind),
        Command::Build { dir } => author::build(&dir).await,
        Command::Test(test) => author::test(test).await,
        Command::Inspect { source, json, config } => install::inspect(&source, json, &config).await,
        Command::Add(add) => install::add(add).await,
        Command::List(config) => install::list(&config).await,
        Command::Remove { name, config } => Ok(config.host().await?.uninstall(&name).await?),
        Command::Push { file, reference, config } => {
            install::push(&file, &reference, &config).await
        }
    }
}
