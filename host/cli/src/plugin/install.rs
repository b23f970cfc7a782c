//! `plugin inspect`, `add`, `list` and `push`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
};

use anyhow::{Result, bail, ensure};
use serde_json::json;
use toolcell::{Host, Installation, Package};
use toolcell_server::mcp;

use crate::{Usage, options::ConfigOption, terminal};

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
    let host = config.builder().build().await?;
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
    let indented = |text: &str| String::from_iter(text.lines().map(|line| format!("    {line}\n")));
    let mut text = format!("{}  {}\n\n", package.name(), package.digest());
    for tool in package.tools() {
        let (kind, schema) =
            (if tool.is_read_only() { "reads" } else { "writes" }, json!(tool.input_schema()));
        text += &format!(
            "Tool {} ({kind})\n{}    {schema}\n\n",
            tool.name(),
            indented(tool.description())
        );
    }
    text.extend(package.skipped().iter().map(|why| format!("Skipped: {why}\n\n")));
    text.extend(
        package
            .is_backend()
            .then(|| format!("It can keep a store: backend = \"{}\"\n\n", package.name())),
    );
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
    let (host, package) = open(&source, &config).await?;
    let package =
        policy.iter().try_fold(name.into_iter().fold(package, Package::named), Package::policy)?;
    let name = package.name().to_owned();
    // As the other commands take it, or without the name.
    let mut grants =
        grant.iter().map(|grant| grant.strip_prefix(&format!("{name}.")).unwrap_or(grant));
    let package = grants.try_fold(package, Package::grant)?;

    let tools = Vec::from_iter(package.tools().iter().map(|tool| tool.name().to_owned()));
    terminal::say(format_args!("{name}, from {}\n  tools: {}", package.source(), or_none(&tools)));
    let gets = [package.grants(), &package.allowed_by_policy()].concat();
    gets.iter().for_each(|grant| terminal::say(format_args!("  gets: {grant:?}")));
    if !gets.is_empty() {
        approve(yes)?;
    }
    let known = Vec::from_iter(host.load_errors().iter().map(ToString::to_string));
    package.install().await?;
    let config_lines = package.config();
    let open = Vec::from_iter(
        config_lines.lines().filter_map(|line| line.strip_prefix("# ")?.split(' ').next()),
    );
    if !open.is_empty() && policy.is_none() {
        terminal::say(format_args!(
            "It can also use the {} that you grant, with --grant here or in [plugins.{name}].",
            open.join(", ")
        ));
    }
    let errors = config.builder().build().await?.load_errors();
    let news = errors.iter().filter(|error| !known.contains(&error.to_string()));
    news.for_each(|error| terminal::say(format_args!("warning: {error}")));
    terminal::say(format_args!("Installed `{name}`."));
    Ok(())
}

fn approve(yes: bool) -> Result<()> {
    if yes {
        return Ok(());
    }
    if !io::stdin().is_terminal() {
        bail!(Usage("nothing is installed until these grants are approved; add --yes".into()));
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
    let installed = config.builder().build().await?.installed().await?;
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
