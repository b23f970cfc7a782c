//! `toolcell plugin`.

use anyhow::Result;

use crate::{options::ConfigOption, terminal};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Build and install CPython for the shell. It needs python3 and pip, and takes a minute
    Add {
        #[arg(value_parser = ["python"])]
        name: String,
        #[command(flatten)]
        config: ConfigOption,
    },
}

pub(crate) async fn run(Command::Add { name, config }: Command) -> Result<()> {
    // One spinner covers the compiling too.
    let host = config.builder().on_compile(|_| {}).build().await?;
    let spinner = terminal::spinner(format!("Building and compiling `{name}`"));
    let installed = host.install_python().await;
    spinner.finish_and_clear();
    terminal::say(format_args!(
        "Installed {}. Try: toolcell exec 'python -V'",
        installed?.display()
    ));
    Ok(())
}
