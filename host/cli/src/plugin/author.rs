//! `plugin new`, `build` and `test`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use toolcell::{Case, Host, HostBuilder, Package, Tool};
use toolcell_project::{Project, Template};

use super::{Kind, Language};
use crate::{
    error::usage,
    hints,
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
        (_, Kind::Store) => return Err(usage("--kind store needs --lang rust")),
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
    let what = if package.is_backend() {
        "a store's backend".into()
    } else if tools.is_empty() {
        "no tools".into()
    } else {
        tools.iter().map(Tool::name).collect::<Vec<_>>().join(", ")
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

    // A replay reaches no real host. The grant only makes `fetch` one of the listed tools.
    let mut builder = config.builder().in_memory().grant("fetch.hosts=*");
    let mut tested = Vec::new();
    for file in &plugin {
        let package = open(config.builder(), file).await?;
        let tools: Vec<_> = package.tools().iter().map(|tool| tool.name().to_owned()).collect();
        builder =
            builder.plugin(file).grant(format!("{}.replaces={}", package.name(), json!(tools)));
        tested.push(package.name().to_owned());
    }
    let host = builder.build().await?;
    for error in host.load_errors() {
        terminal::warn(hints::explain(&error));
    }
    let mut files = Vec::new();
    for path in &paths {
        find_cases(path, &mut files)?;
    }
    ensure!(
        !files.is_empty(),
        "there is no case (*.toml) in {}; `toolcell call … --record FILE` makes one",
        paths[0].display()
    );
    run_cases(&host, &tested, &files, update).await
}

/// Replays each case and prints its verdict. `tested` names the plugins under test.
async fn run_cases(host: &Host, tested: &[String], files: &[PathBuf], update: bool) -> Result<()> {
    let mut failed = 0;
    for file in files {
        let (verdict, details) = run_case(host, tested, file, update)
            .await
            .unwrap_or_else(|error| (Verdict::Failed, hints::explain_chain(&error)));
        let verdict = match verdict {
            Verdict::Passed => "ok",
            Verdict::Updated => "updated",
            Verdict::Failed => {
                failed += 1;
                "FAILED"
            }
        };
        let shown = std::env::current_dir()
            .ok()
            .and_then(|here| file.strip_prefix(here).ok())
            .unwrap_or(file);
        terminal::line(format_args!("{verdict:7} {}", shown.display()))?;
        for line in details.lines() {
            terminal::line(format_args!("        {line}"))?;
        }
    }
    ensure!(
        failed == 0,
        "{failed} of {} failed",
        terminal::count(files.len() as u64, "case", "cases")
    );
    Ok(())
}

enum Verdict {
    Passed,
    Updated,
    Failed,
}

/// Returns the verdict, and the differences as text.
async fn run_case(
    host: &Host,
    tested: &[String],
    file: &Path,
    update: bool,
) -> Result<(Verdict, String)> {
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
    let details = differences.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    // An update can't help if the call makes a request that the case has no answer to, so the
    // updated case is replayed before it is written.
    let verdict = if differences.is_empty() {
        Verdict::Passed
    } else if update && host.replay(&updated).await?.differences.is_empty() {
        fs::write(file, updated.to_string())?;
        Verdict::Updated
    } else {
        Verdict::Failed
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
