//! `toolcell skill`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;
use toolcell::{Sandbox, Skill};

use crate::{
    options::{SandboxOptions, SkillOptions},
    terminal,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the skills that load, and warn of their flaws
    List {
        /// Print one JSON object a line, with all the front matter
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        sandbox: SandboxOptions,
        #[command(flatten)]
        host: SkillOptions,
    },
    /// Hold skills to the letter of the specification, as its reference validator does
    Check {
        /// A skill's directory, or its SKILL.md
        #[arg(value_name = "DIR", default_value = ".")]
        dirs: Vec<PathBuf>,
    },
}

pub(crate) async fn run(command: Command) -> Result<()> {
    match command {
        Command::List { json, sandbox, host } => {
            list(&sandbox.open(&host.build().await?).await?, json).await
        }
        Command::Check { dirs } => check(&dirs),
    }
}

async fn list(sandbox: &Sandbox, json: bool) -> Result<()> {
    let skills = sandbox.skills().await?;
    if skills.iter().len() == 0 {
        terminal::say(
            "There are no skills. Give a directory of them to --skills, or to `skill_dirs` in the config.",
        );
    }
    if json {
        for skill in skills.iter() {
            let name = skill.name();
            let description = skill.description();
            let source = skill.source().to_string_lossy();
            terminal::line(
                json!({ "name": name, "description": description, "source": source, "front_matter": skill.front_matter() }),
            )?;
        }
        return Ok(());
    }
    let row = |skill: &Skill| [skill.name(), skill.description()].map(Into::into);
    Ok(terminal::table(["SKILL", "DESCRIPTION"], skills.iter().map(row).collect())?)
}

fn check(paths: &[PathBuf]) -> Result<()> {
    let mut invalid = 0;
    for path in paths {
        let is_file = path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"));
        let dir = if is_file { &Path::new(".").join(path).with_file_name("") } else { path };
        let faults = Skill::check(dir);
        if faults.is_empty() {
            terminal::line(format_args!("{}: valid", path.display()))?;
        } else {
            invalid += 1;
        }
        for line in faults {
            terminal::line(format_args!("{}: {line}", path.display()))?;
        }
    }
    if invalid > 0 {
        bail!("{} not valid", terminal::count(invalid, "skill is", "skills are"));
    }
    Ok(())
}
