//! `toolcell sandbox`.

use anyhow::Result;

use crate::{options::ConfigOption, terminal};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the sandboxes, with their mounts and how many changes they hold
    List {
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Remove sandboxes with all that they hold. Mounted directories and stores stay
    Rm {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        #[command(flatten)]
        config: ConfigOption,
    },
}

pub(crate) async fn run(command: Command) -> Result<()> {
    match command {
        Command::List { config } => {
            let mut rows = Vec::new();
            for sandbox in config.builder().build().await?.sandboxes().await? {
                let (dir, mode) =
                    sandbox.mount().map_or(("-".into(), "-".into()), |(dir, mode)| {
                        (dir.display().to_string(), mode.to_string())
                    });
                rows.push([sandbox.name().into(), mode, sandbox.held().await?.to_string(), dir]);
            }
            terminal::table(["NAME", "MODE", "HELD", "MOUNT"], rows)?;
        }
        Command::Rm { names, config } => {
            let host = config.builder().build().await?;
            for name in names {
                host.sandbox().name(name).get().await?.destroy().await?;
            }
        }
    }
    Ok(())
}
