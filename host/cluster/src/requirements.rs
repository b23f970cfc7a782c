//! Refuses a config whose stores or plugins would not be the same on every machine.

use toolcell::{Access, Config, Error, ErrorKind, PluginKind, PluginSpec, Remedy, Result};

/// The table of `[stores]` that stands for every store without one of its own.
const OTHER_STORES: &str = "*";

pub(crate) fn check(config: &Config, plugins: &[&PluginSpec]) -> Result<()> {
    if !config.stores.contains_key(OTHER_STORES) {
        return Err(Error::new(
            ErrorKind::Config,
            r#"a cluster's machines can't share a store in SQLite; add [stores."*"] with backend = "redis" and its `url`"#,
        ));
    }
    if let Some((name, _)) = config.stores.iter().find(|(_, store)| store.is_local()) {
        return Err(local_store(name));
    }
    plugins.iter().try_for_each(|plugin| check_plugin(plugin))
}

/// Refuses a backend that uses files, and a plugin from a file that is not pinned to a digest.
fn check_plugin(PluginSpec { kind, name, config, .. }: &PluginSpec) -> Result<()> {
    if *kind == PluginKind::Backend {
        let uses_files = config.files.is_some_and(|files| files > Access::None);
        return if uses_files { Err(local_store(name)) } else { Ok(()) };
    }
    let is_from_file = *kind == PluginKind::Skill || config.file().is_some();
    if is_from_file && config.digest.is_none() {
        let why = format!(
            r#"every machine of a cluster must run the same `{}`; pin it with digest = "sha256:…" under [{}]"#,
            kind.qualified_name(name),
            kind.table(name)
        );
        let remedy = Remedy::InspectPlugin { source: None };
        return Err(Error::new(ErrorKind::Config, why).with_remedy(remedy));
    }
    Ok(())
}

fn local_store(name: &str) -> Error {
    let why = format!(
        r#"[stores.{name}] would be on one machine of the cluster only; give it backend = "redis", or a plugin that needs no files"#
    );
    Error::new(ErrorKind::Config, why)
}
