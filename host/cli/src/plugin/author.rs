//! `plugin new`, `build` and `test`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use toolcell::{Case, Host, HostBuilder, Package, Tool};
use toolcell_project::{Project, Template};

use super::{Kind, Language};
use crate::{
    Usage,
    options::{ConfigOption, host_builder},
    store, terminal,
};

#[derive(clap::Args)]
pub(crate) struct Test {
    /// Cases, or directories of them [default: the project's tests]
    #[arg(value_name = "CASES")]
    paths: Vec<PathBuf>,
    /// The plugin [default: the project's, which is built if it has changed]
    #[arg(long, value_name = "FILE.wasm")]
    plugin: Vec<PathBuf>,
    /// Rewrite the cases that differ, to expect what happened
    #[arg(long)]
    update: bool,
    #[command(flatten)]
    config: ConfigOption,
}

pub(super) fn new(dir: &Path, language: Language, kind: Kind) -> Result<()> {
    let template = match (language, kind) {
        (Language::Rust, Kind::Tool) => Template::Rust,
        (Language::Rust, Kind::Store) => Template::RustStore,
        (Language::Python, Kind::Tool) => Template::Python,
        (Language::Js, Kind::Tool) => Template::JavaScript,
        (_, Kind::Store) => bail!(Usage("--kind store needs --lang rust".into())),
    };
    Project::create(dir, template)?;
    terminal::say(format_args!(
        "Made {0}; its README says more. Next:\n  cd {0}\n  toolcell plugin test",
        dir.display()
    ));
    Ok(())
}

pub(super) async fn build(dir: &Path) -> Result<()> {
    let file = Project::find(dir)?.build()?;
    let package = open(host_builder().on_compile(terminal::compile_progress()), &file).await?;
    let tools = package.tools();
    let what = match Vec::from_iter(tools.iter().map(Tool::name)).join(", ") {
        _ if package.is_backend() => "a store's backend".into(),
        none if none.is_empty() => "no tools".into(),
        names => names,
    };
    terminal::say(format_args!("Built {what}."));
    Ok(terminal::line(file.display())?)
}

async fn open(builder: HostBuilder, file: &Path) -> Result<Package> {
    Ok(builder.in_memory().build().await?.package(&file.to_string_lossy(), |_| {}).await?)
}

pub(super) async fn test(Test { mut paths, mut plugin, update, config }: Test) -> Result<()> {
    // A project may be named in place of its cases.
    let named = paths.pop_if(|last| Project::is_at(last));
    let project = Project::find(
        named.as_deref().or(paths.first().map(PathBuf::as_path)).unwrap_or(Path::new(".")),
    );
    if let (Ok(project), []) = (&project, &plugin[..]) {
        plugin.push(if project.is_stale() { project.build()? } else { project.component() });
    }
    if let [file] = &plugin[..]
        && let package = open(config.builder(), file).await?
        && package.is_backend()
    {
        let name = package.name();
        let own = format!("stores.test = {{ backend = '{name}', files = 'write' }}");
        let host = host_builder().in_memory().config(own).plugin(file).build().await?;
        return store::check(&host.sandbox().store("test").await?, "test").await;
    }
    if paths.is_empty() {
        paths.push(project.map_or("tests".into(), |project| project.cases()));
    }

    // Nothing real is reached, and this lists the tool.
    let mut builder = config.builder().in_memory().grant("fetch.hosts=*");
    let mut tested = Vec::new();
    for file in &plugin {
        let package = open(config.builder(), file).await?;
        let tools = Vec::from_iter(package.tools().iter().map(|tool| tool.name().to_owned()));
        builder =
            builder.plugin(file).grant(format!("{}.replaces={}", package.name(), json!(tools)));
        tested.push(package.name().to_owned());
    }
    let host = builder.build().await?;
    host.load_errors().iter().for_each(|error| terminal::say(format_args!("warning: {error}")));
    let mut files = Vec::new();
    paths.iter().try_for_each(|path| find_cases(path, &mut files))?;
    ensure!(
        !files.is_empty(),
        "there is no case (*.toml) in {}; `toolcell call … --record FILE` makes one",
        paths[0].display()
    );
    let mut failed = 0;
    for file in &files {
        let (verdict, details) = run(&host, &tested, file, update)
            .await
            .unwrap_or_else(|error| ("FAILED", format!("{error:#}")));
        failed += u64::from(verdict == "FAILED");
        let shown = std::env::current_dir()
            .ok()
            .and_then(|here| file.strip_prefix(here).ok())
            .unwrap_or(file);
        terminal::line(format_args!("{verdict:7} {}", shown.display()))?;
        details.lines().try_for_each(|line| terminal::line(format_args!("        {line}")))?;
    }
    ensure!(
        failed == 0,
        "{failed} of {} failed",
        terminal::count(files.len() as u64, "case", "cases")
    );
    Ok(())
}

async fn run(
    host: &Host,
    tested: &[String],
    file: &Path,
    update: bool,
) -> Result<(&'static str, String)> {
    let case = Case::load(file)?;
    let toolcell::Replayed { differences, updated, .. } = host.replay(&case).await?;
    let tools = host.tools()?;
    let owner = tools.iter().find(|tool| tool.name() == case.tool()).map_or("", Tool::plugin);
    ensure!(
        tested.is_empty() || tested.iter().any(|name| name == owner),
        "`{}` is a tool of the plugin `{owner}`, and not of {}",
        case.tool(),
        tested.join(" or ")
    );
    let details = Vec::from_iter(differences.iter().map(ToString::to_string)).join("\n");
    // No expectation can make up for a request that the case has no answer to.
    let verdict = match differences.is_empty() {
        true => "ok",
        false if update && host.replay(&updated).await?.differences.is_empty() => {
            fs::write(file, updated.to_string()).map(|()| "updated")?
        }
        false => "FAILED",
    };
    Ok((verdict, details))
}

fn find_cases(path: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    if path.is_file() {
        found.push(path.into());
        return Ok(());
    }
    let entries = fs::read_dir(path)
        .with_context(|| format!("can't read the cases in {}", path.display()))?;
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let is_case = entry
            .path()
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        if is_case || entry.file_type()?.is_dir() {
            find_cases(&entry.path(), found)?;
        }
    }
    Ok(())
}
