//! `toolcell sandbox`.

mod archive;
mod here;
mod history;
mod review;
mod which;

use std::path::PathBuf;

use anyhow::Result;
use bytesize::ByteSize;
use toolcell::{Apply, ErrorKind};

pub(crate) use self::review::print_diff;
use self::which::Which;
use crate::{hints, options::ConfigOption, terminal};

#[derive(clap::Subcommand)]
#[command(after_help = "NAME may be left out inside a mounted directory.")]
pub(crate) enum Command {
    /// List the sandboxes, with their mounts and how many changes they hold
    List(ConfigOption),
    /// Show held changes, or those between two revisions, as a patch that git apply takes
    #[command(override_usage = "toolcell sandbox diff [OPTIONS] [NAME] [FROM [TO]]")]
    Diff {
        /// List the paths and how much each changes, in place of the patch
        #[arg(long)]
        stat: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Write held changes to the mounted directory, merging them with yours
    #[command(override_usage = "toolcell sandbox apply [OPTIONS] [NAME] [PATH]...")]
    Apply {
        /// Say what would be written, and write nothing
        #[arg(long)]
        dry_run: bool,
        /// Where changes overlap, take the sandbox's version. Yours stays in the history
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Drop the changes held at or beneath some paths
    #[command(override_usage = "toolcell sandbox discard [OPTIONS] [NAME] <PATH>...")]
    Discard(Which),
    /// List the revisions, newest first. Snapshots are marked with *
    #[command(override_usage = "toolcell sandbox log [OPTIONS] [NAME]")]
    Log {
        /// At most this many
        #[arg(long, short = 'n', value_name = "N")]
        limit: Option<usize>,
        /// Print one JSON object a line, with every path that changed
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Keep the current revision for good, and print its id
    #[command(override_usage = "toolcell sandbox snapshot [OPTIONS] [NAME]")]
    Snapshot {
        /// Instead, let this snapshot expire as other revisions do
        #[arg(long, value_name = "ID")]
        unpin: Option<u64>,
        #[command(flatten)]
        which: Which,
    },
    /// Bring back the files of any revision. Stores are not rewound
    #[command(override_usage = "toolcell sandbox rewind [OPTIONS] [NAME] <ID>")]
    Rewind {
        /// Go on where your edits overlap what is taken back, or the history has not kept a file
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        which: Which,
    },
    /// Make an independent sandbox with the same files
    #[command(override_usage = "toolcell sandbox fork [OPTIONS] [NAME] <NEW>")]
    Fork {
        /// The revision to start from [default: the newest]
        #[arg(long, value_name = "ID")]
        at: Option<u64>,
        #[command(flatten)]
        which: Which,
    },
    /// Write all its files, the mounted directory's too, as one tar to FILE or stdout
    #[command(override_usage = "toolcell sandbox export [OPTIONS] [NAME] [FILE]")]
    Export(Which),
    /// Make a sandbox from an export, another tar or a directory
    Import {
        /// The new sandbox's name
        name: String,
        /// A tar (gzipped or not), a directory, or - for stdin
        #[arg(default_value = "-")]
        source: PathBuf,
        /// Whose stores to share [default: "default"]
        #[arg(long, value_name = "NAME")]
        project: Option<String>,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Remove sandboxes with all that they hold. Mounted directories and stores stay
    #[command(visible_alias = "rm")]
    Remove {
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
        #[command(flatten)]
        config: ConfigOption,
    },
    /// Free the space of expired revisions and sandboxes now, as happens from time to time anyway
    Tidy(ConfigOption),
}

pub(crate) async fn run(command: Command) -> Result<()> {
    match command {
        Command::List(config) => list(&config).await,
        Command::Diff { stat, which } => review::diff(which, stat).await,
        Command::Apply { dry_run, force, which } => {
            review::apply(which, Apply::new().force(force), dry_run).await
        }
        Command::Discard(which) => review::discard(which).await,
        Command::Log { limit, json, which } => history::log(which, limit, json).await,
        Command::Snapshot { unpin, which } => history::snapshot(which, unpin).await,
        Command::Rewind { force, which } => history::rewind(which, force).await,
        Command::Fork { at, which } => history::fork(which, at).await,
        Command::Export(which) => archive::export(which).await,
        Command::Import { name, source, project, config } => {
            let mut builder = config.host().await?.sandbox().name(name);
            if let Some(project) = project {
                builder = builder.project(project);
            }
            archive::import(builder, &source).await
        }
        Command::Remove { names, config } => remove(names, &config).await,
        Command::Tidy(config) => {
            let tidied = config.host().await?.tidy().await?;
            Ok(terminal::line(format_args!(
                "Removed {} and {}, and freed {}.",
                terminal::count(tidied.sandboxes, "idle sandbox", "idle sandboxes"),
                terminal::count(tidied.revisions, "revision", "revisions"),
                ByteSize(tidied.bytes)
            ))?)
        }
    }
}

async fn list(config: &ConfigOption) -> Result<()> {
    let mut rows = Vec::new();
    for sandbox in config.host().await?.sandboxes().await? {
        let held = match sandbox.held().await {
            Err(removed) if removed.kind() == ErrorKind::NotFound => continue,
            Ok(held) => held.to_string(),
            // A damaged sandbox is still listed, so that the user can find its name and remove it.
            Err(error) => {
                terminal::warn(format_args!("in `{}`, {}", sandbox.name(), hints::explain(&error)));
                "?".into()
            }
        };
        let (dir, mode) = sandbox.mount().map_or(("-".into(), "-".into()), |(dir, mode)| {
            (dir.display().to_string(), mode.to_string())
        });
        rows.push([sandbox.name().into(), mode, held, dir]);
    }
    Ok(terminal::table(["NAME", "MODE", "HELD", "MOUNT"], rows)?)
}

async fn remove(names: Vec<String>, config: &ConfigOption) -> Result<()> {
    let host = config.host().await?;
    for name in names {
        host.sandbox().name(name).get().await?.remove().await?;
    }
    Ok(())
}
