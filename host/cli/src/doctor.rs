//! `toolcell doctor`.

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use toolcell::Diagnosis;

use crate::{hints, options::ConfigOption, terminal};

pub(crate) async fn run(config: &ConfigOption) -> Result<()> {
    let say =
        |what: &str, text: &dyn std::fmt::Display| terminal::line(format_args!("{what:<12}{text}"));
    let built = if cfg!(feature = "cluster") { "with clusters" } else { "without clusters" };
    say("toolcell", &format_args!("{}, {built}", env!("CARGO_PKG_VERSION")))?;

    let host = config.host().await?;
    let Diagnosis { config, cache, on_demand, has_python } = host.diagnose()?;
    let dir = host.state_dir().map(|dir| dir.display().to_string()).unwrap_or_default();
    let storage = host.storage();
    storage.check().await.map_err(toolcell::Error::from)?;
    if storage.is_shared() {
        say("state", &format_args!("the cluster's bucket, with copies in {dir}"))?;
    } else {
        say("state", &dir)?;
    }
    say("config", &config.unwrap_or_else(|| "none".into()))?;
    match &cache {
        Ok((dir, bytes)) => {
            say("cache", &format_args!("{} ({})", dir.display(), ByteSize(*bytes)))?
        }
        Err(why) => say("cache", &format_args!("not in use, so every start compiles: {why}"))?,
    }
    match on_demand {
        None => say("allocator", &"pooling")?,
        Some(why) => {
            say("allocator", &format_args!("on demand, so calls start more slowly: {why}"))?
        }
    }
    let errors = host.load_errors();
    say("tools", &host.tools()?.len())?;
    for error in &errors {
        say("", &hints::explain(error))?;
    }
    say(
        "python",
        &if has_python {
            "installed"
        } else {
            "not in the shell; `toolcell plugin add python` adds it"
        },
    )?;

    terminal::line("\nTo build plugins in")?;
    for (language, toolchain) in toolcell_project::toolchains() {
        say(language, &toolchain.unwrap_or_else(|error| hints::explain_chain(&error.into())))?;
    }
    ensure!(errors.is_empty() && cache.is_ok(), "not all is well; see above");
    Ok(())
}
