//! The `toolcell` command. It parses, wires and prints; the work is the library's.

mod call;
mod cluster;
mod doctor;
mod exec;
mod input;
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

use std::{env, fmt, io, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::Parser;
use toolcell::ErrorKind;
use tracing_subscriber::{filter::Targets, prelude::*};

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

/// The client whose reads are remembered from one `call` or `exec` to the next.
const CLIENT: &str = "command line";

/// An error in how the command was given.
#[derive(Debug)]
struct Usage(String);

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

fn main() -> ExitCode {
    let command = Command::parse();
    let is_service = matches!(&command, Command::Serve(_) | Command::Worker(_))
        || matches!(&command, Command::Telegram(telegram) if telegram.is_service());
    let result = start_log(is_service).and_then(|()| {
        // A service catches both signals itself, and an agent Ctrl-C.
        match command {
            _ if is_service => {}
            Command::Run(_) => signals::end_between_landings(&[signals::SIGTERM])?,
            _ => signals::end_between_landings(&[signals::SIGINT, signals::SIGTERM])?,
        }
        // Only a server and an agent have calls to run side by side.
        let mut runtime = match command {
            Command::Mcp(_) | Command::Serve(_) | Command::Telegram(_) | Command::Run(_) => {
                tokio::runtime::Builder::new_multi_thread()
            }
            _ => tokio::runtime::Builder::new_current_thread(),
        };
        let runtime = runtime.enable_all().build()?;
        let result = runtime.block_on(runtime.spawn(run(command)));
        // A call that was given up may still be committing.
        toolcell::layers::stop_landings();
        result?
    });
    let error = match result {
        Ok(code) => return code,
        Err(error) => error,
    };
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return ExitCode::SUCCESS;
    }
    terminal::say(format_args!("error: {error:#}"));
    let kind = error.downcast_ref().map(toolcell::Error::kind);
    let misused =
        error.is::<Usage>() || matches!(kind, Some(ErrorKind::Config | ErrorKind::UnknownTool));
    ExitCode::from(if misused { 2 } else { 1 })
}

async fn run(command: Command) -> Result<ExitCode> {
    let done = match command {
        Command::Exec(arguments) => return exec::run(arguments).await,
        Command::Run(arguments) => return session::run(arguments).await,
        Command::Serve(arguments) => serve::run(arguments).await,
        Command::Tenant(command) => tenant::run(command).await,
        Command::Telegram(arguments) => telegram::run(arguments).await,
        Command::Worker(config) => cluster::work(&config).await,
        Command::Warm(options) => serve::warm(&options).await,
        Command::Backup { dir, config } => {
            Ok(config.builder().build().await?.backup(expand_home(&dir)).await?)
        }
        Command::Session(command) => session::manage(command).await,
        Command::Call(arguments) => call::run(arguments).await,
        Command::Tools(arguments) => tools::run(arguments).await,
        Command::Mcp(options) => mcp::run(&options).await,
        Command::Sandbox(command) => sandbox::run(command).await,
        Command::Store(command) => store::run(command).await,
        Command::Skill(command) => skill::run(command).await,
        Command::Doctor(config) => doctor::run(&config).await,
        Command::Completions { shell } => manual::completions(shell),
        Command::Man { dir } => manual::pages(&dir),
        Command::Plugin(command) => plugin::run(command).await,
    };
    done.map(|()| ExitCode::SUCCESS)
}

/// A service logs JSON, and each request.
fn start_log(is_service: bool) -> Result<()> {
    let wanted = env::var("TOOLCELL_LOG").ok().filter(|wanted| !wanted.is_empty());
    let usual = format!(
        "warn,rmcp=error,guest=info{}",
        if is_service { ",toolcell_server=info,toolcell_telegram=info,denied=info" } else { "" }
    );
    let filter: Targets = (wanted.as_deref().unwrap_or(&usual).parse())
        .map_err(|error| Usage(format!("TOOLCELL_LOG: {error}")))?;
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(false)
        .with_target(false)
        .log_internal_errors(false);
    let layer = match is_service {
        true => layer.json().flatten_event(true).with_span_list(false).boxed(),
        false => layer.without_time().boxed(),
    };
    Ok(tracing_subscriber::registry().with(layer).with(filter).try_init()?)
}
