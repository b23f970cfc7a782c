//! `plugin inspect`, `add`, `list` and `push`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use serde_json::json;
use toolcell::{Host, Installation, Package};
use toolcell_server::mcp;

use crate::{error::usage, hints, options::ConfigOption, terminal};

#[derive(clap::Args)]
pub(crate) struct Add {
    /// A .wasm file; oci://REGISTRY/REPOSITORY:TAG; or python, which needs python3 and pip
    source: String,
    /// Its name, if not its file's or its repository's
    #[arg(long)]
    name: Option<String>,
    /// Grant it this too, such as files=write or hosts=example.com:443
    #[arg(long, value_name = "KEY=VALUE")]
    grant: Vec<String>,
    /// Grant it what a Wassette policy does
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Approve its grants without being asked
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    config: ConfigOption,
}

async fn open(source: &str, config: &ConfigOption) -> Result<(Host, Package)> {
    let host = config.host().await?;
    let package = host.package(source, terminal::transfer_progress()).await?;
    Ok((host, package))
}

pub(super) async fn inspect(source: &str, as_json: bool, config: &ConfigOption) -> Result<()> {
    let (_, package) = open(source, config).await?;
    if as_json {
        let all = json!({
            "name": package.name(),
            "source": package.source(),
            "digest": package.digest(),
            "backend": package.is_backend(),
            "tools": mcp::tools_json(package.tools())["tools"],
            "skipped": package.skipped(),
            "imports": package.imports(),
            "grants": package.grants(),
            "config": package.config(),
        });
        return Ok(terminal::line(format_args!("{all:#}"))?);
    }
    let indented =
        |text: &str| text.lines().map(|line| format!("    {line}\n")).collect::<String>();
    let mut text = format!("{}  {}\n\n", package.name(), package.digest());
    for tool in package.tools() {
        let kind = if tool.is_read_only() { "reads" } else { "writes" };
        let schema = json!(tool.input_schema());
        text += &format!(
            "Tool {} ({kind})\n{}    {schema}\n\n",
            tool.name(),
            indented(tool.description())
        );
    }
    for why in package.skipped() {
        text += &format!("Skipped: {why}\n\n");
    }
    if package.is_backend() {
        text += &format!("It can keep a store: backend = \"{}\"\n\n", package.name());
    }
    text += &format!("Imports\n{}\n", indented(&package.imports().join("\n")));
    Ok(terminal::data(&format!(
        "{text}This config grants what it requests\n{}",
        indented(&package.config())
    ))?)
}

pub(super) async fn add(Add { source, name, grant, policy, yes, config }: Add) -> Result<()> {
    if source == "python" {
        return add_python(&config).await;
    }
    let (host, mut package) = open(&source, &config).await?;
    if let Some(name) = name {
        package = package.named(name);
    }
    if let Some(file) = &policy {
        package = package.policy(file)?;
    }
    let name = package.name().to_owned();
    for grant in &grant {
        // A grant may start with the plugin's name, as it must in the other commands.
        package = package.grant(grant.strip_prefix(&format!("{name}.")).unwrap_or(grant))?;
    }

    let tools: Vec<_> = package.tools().iter().map(|tool| tool.name().to_owned()).collect();
    terminal::say(format_args!("{name}, from {}\n  tools: {}", package.source(), or_none(&tools)));
    let gets = [package.grants(), &package.allowed_by_policy()].concat();
    for grant in &gets {
        terminal::say(format_args!("  gets: {grant:?}"));
    }
    if !gets.is_empty() {
        approve(yes)?;
    }
    let known: Vec<_> = host.load_errors().iter().map(ToString::to_string).collect();
    package.install().await?;
    let config_lines = package.config();
    // The suggested config has a commented-out line for each key that the user must fill in.
    let ungranted: Vec<_> = config_lines
        .lines()
        .filter_map(|line| line.strip_prefix("# ")?.split(' ').next())
        .collect();
    if !ungranted.is_empty() && policy.is_none() {
        terminal::say(format_args!(
            "It can also use the {} that you grant, with --grant here or in [plugins.{name}].",
            ungranted.join(", ")
        ));
    }
    for error in config.host().await?.load_errors() {
        if !known.contains(&error.to_string()) {
            terminal::warn(hints::explain(&error));
        }
    }
    terminal::say(format_args!("Installed `{name}`."));
    Ok(())
}

fn approve(yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        return Err(usage("nothing is installed until these grants are approved; add --yes"));
    }
    eprint!("Install it with these grants? [y/N] ");
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    ensure!(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()), "nothing is installed");
    Ok(())
}

async fn add_python(config: &ConfigOption) -> Result<()> {
    // One spinner covers the compiling too.
    let host = config.builder().on_compile(|_| {}).build().await?;
    let spinner = terminal::spinner("Building and compiling `python`".into());
    let installed = host.install_python().await;
    spinner.finish_and_clear();
    terminal::say(format_args!(
        "Installed {}. Try: toolcell exec 'python -V'",
        installed?.display()
    ));
    Ok(())
}

pub(super) async fn list(config: &ConfigOption) -> Result<()> {
    let row = |Installation { name, source, tools, mut grants, policy, .. }| {
        grants.extend(policy.map(|_| "a policy".into()));
        [name, or_none(&tools), or_none(&grants), source]
    };
    let installed = config.host().await?.installed().await?;
    Ok(terminal::table(
        ["PLUGIN", "TOOLS", "GRANTS", "FROM"],
        installed.into_iter().map(row).collect(),
    )?)
}

fn or_none(items: &[String]) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

pub(super) async fn push(file: &str, reference: &str, config: &ConfigOption) -> Result<()> {
    let (_, package) = open(file, config).await?;
    Ok(terminal::line(package.push(reference, terminal::transfer_progress()).await?)?)
}
