//! The `toolcell` command. It parses arguments, calls the libraries and prints their results.

mod call;
mod cluster;
mod doctor;
mod error;
mod exec;
mod hints;
mod input;
mod logging;
mod manual;
mod mcp;
mod options;
mod output;
mod plugin;
mod sandbox;
mod serve;
mod session;
mod signals;
mod skill;
mod store;
mod telegram;
mod tenant;
mod terminal;
mod tools;
mod warm;
mod worker;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::options::{CallOptions, ConfigOption, HostOptions, expand_home};

/// Run an agent's tools as WebAssembly components, each call a transaction in a fresh instance.
#[derive(Parser)]
#[command(name = "toolcell", version, after_help = ENVIRONMENT)]
enum Command {
    /// Call one tool, and print its result
    Call(call::Arguments),
    /// Run a command line in the sandboxed shell, passing on its output and exit code
    Exec(exec::Arguments),
    /// List the tools
    Tools(tools::Arguments),
    /// Serve the tools to an MCP client, on stdin and stdout
    Mcp(CallOptions),
    /// Serve MCP and a REST API over HTTP, to those who have a token
    Serve(serve::Arguments),
    /// Manage the tenants of `serve`, also while it runs
    #[command(subcommand)]
    Tenant(tenant::Command),
    /// Run a Telegram bot that a team shares, or pair its members
    Telegram(telegram::Arguments),
    /// Run the sessions of the config's [cluster], beside its other workers
    Worker(ConfigOption),
    /// Compile all plugins now, so that no later call has to: for building an image
    Warm(HostOptions),
    /// Copy the state to a new directory, which TOOLCELL_HOME can then name. Servers may go on
    Backup {
        /// The directory to make
        dir: PathBuf,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Have an agent do a task in a sandbox, and print the diff to review
    Run(session::Arguments),
    /// List, show, fork and cancel agents' sessions
    #[command(subcommand)]
    Session(session::Command),
    /// Work with sandboxes
    #[command(subcommand)]
    Sandbox(sandbox::Command),
    /// Read and write stored values
    #[command(subcommand)]
    Store(store::Command),
    /// List and check skills
    #[command(subcommand)]
    Skill(skill::Command),
    /// Write, test, install and publish plugins
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Show where the state and the cache are, how instances start, and which toolchains there are
    Doctor(ConfigOption),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Write the manual's pages to a directory
    #[command(hide = true)]
    Man { dir: PathBuf },
}

const ENVIRONMENT: &str = "\
Environment:
  TOOLCELL_HOME   The state directory, and where config.toml is looked for
  TOOLCELL_CACHE  Where compiled code is kept, if not there
  TOOLCELL_LOG    What to log to stderr: error, warn, info or debug [default: warn, and what plugins print]
  OPENAI_API_KEY, OPENAI_BASE_URL, ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL
                  As in those vendors' SDKs, for `run`
  TOOLCELL_TOKEN  The token that `serve` takes
  TOOLCELL_ADMIN_TOKEN
                  The one that it takes for managing tenants
  TOOLCELL_PROVIDER_EVENTS
                  If set, `run` records what the model's provider sends

Exit codes: 0 success, 1 the tool or operation failed, 2 usage or configuration";

impl Command {
    /// Whether the command runs until it is told to stop.
    fn is_service(&self) -> bool {
        match self {
            Self::Serve(_) | Self::Worker(_) => true,
            Self::Telegram(telegram) => telegram.is_service(),
            _ => false,
        }
    }

    /// Whether the command runs calls side by side, and so needs more than one thread.
    fn is_concurrent(&self) -> bool {
        matches!(self, Self::Mcp(_) | Self::Serve(_) | Self::Telegram(_) | Self::Run(_))
    }
}

fn main() -> ExitCode {
    start(Command::parse()).unwrap_or_else(|error| error::report(&error))
}

fn start(command: Command) -> Result<ExitCode> {
    logging::start(command.is_service())?;
    // A service handles both signals itself, and `run` handles Ctrl-C.
    if matches!(command, Command::Run(_)) {
        signals::exit_between_writes(&[signals::SIGTERM])?;
    } else if !command.is_service() {
        signals::exit_between_writes(&[signals::SIGINT, signals::SIGTERM])?;
    }
    let mut runtime = if command.is_concurrent() {
        tokio::runtime::Builder::new_multi_thread()
    } else {
        tokio::runtime::Builder::new_current_thread()
    };
    let runtime = runtime.enable_all().build()?;
    let result = runtime.block_on(runtime.spawn(run(command)));
    // A cancelled call may still be writing to a mounted directory.
    toolcell::stop_landings();
    result?
}

async fn run(command: Command) -> Result<ExitCode> {
    let done = match command {
        Command::Exec(arguments) => return exec::run(arguments).await,
        Command::Run(arguments) => return session::run(arguments).await,
        Command::Serve(arguments) => serve::run(arguments).await,
        Command::Tenant(command) => tenant::run(command).await,
        Command::Telegram(arguments) => telegram::run(arguments).await,
        Command::Worker(config) => worker::run(&config).await,
        Command::Warm(options) => warm::run(&options).await,
        Command::Backup { dir, config } => {
            Ok(config.host().await?.backup(expand_home(&dir)).await?)
        }
        Command::Session(command) => session::manage(command).await,
        Command::Call(arguments) => call::run(arguments).await,
        Command::Tools(arguments) => tools::run(arguments).await,
        Command::Mcp(options) => mcp::run(&options).await,
        Command::Sandbox(command) => sandbox::run(command).await,
        Command::Store(command) => store::run(command).await,
        Command::Skill(command) => skill::run(command).await,
        Command::Doctor(config) => doctor::run(&config).await,
        Command::Completions { shell } => manual::completions(Command::command(), shell),
        Command::Man { dir } => manual::pages(Command::command(), &dir),
        Command::Plugin(command) => plugin::run(command).await,
    };
    done.map(|()| ExitCode::SUCCESS)
}
