//! Which plugins a host has, and what the config, the builder and the shelf grant each of them.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{
    Error, Result,
    config::{Config, PluginConfig},
    names::suggestion,
    plugin::{BUNDLED, Entry, Found, Installed, InstalledPlugins, check_plugin_name, name_of},
    policy::Access,
};

/// What a builder is given beyond the config.
#[derive(Default)]
pub(crate) struct PluginSpecs {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) components: BTreeMap<String, Result<Vec<u8>>>,
    pub(crate) policy: Option<PathBuf>,
    pub(crate) grants: Vec<String>,
}

impl PluginSpecs {
    /// Gives every plugin and backend its table in `config`, with its defaults and grants. Returns
    /// the names of the plugins that the config or the builder adds, and the installed ones.
    pub(crate) fn configure(
        &self,
        config: &mut Config,
        skills: &Found,
        state_dir: Option<&Path>,
    ) -> Result<(Vec<String>, Option<Installed>)> {
        let named = self.name_plugins(config)?;
        let is_added =
            |name: &&String| config.plugins[*name].source.is_some() || named.contains(name);
        let mut added = Vec::from_iter(config.plugins.keys().filter(is_added).cloned());
        added.iter().try_for_each(|name| check_plugin_name(name))?;
        for bundled in &BUNDLED {
            config
                .plugins
                .entry(bundled.name.into())
                .or_default()
                .fill_in(PluginConfig::parse(bundled.defaults)?);
        }
        let mut known =
            Vec::from_iter(BUNDLED.iter().map(|bundled| bundled.name.into()).chain(added.clone()));
        for skill in skills.skills.iter().filter(|skill| !skill.components().is_empty()) {
            config.plugins.entry(skill.plugin_name()).or_default();
            known.push(skill.plugin_name());
        }

        // A start with nothing to say of installed plugins need not read their index twice.
        let shelf = state_dir.map(InstalledPlugins::new);
        let may_name_one = config.plugins.len() > known.len()
            || !self.grants.is_empty()
            || !config.stores.is_empty();
        let mut entries = shelf
            .iter()
            .filter(|_| may_name_one)
            .find_map(|shelf| shelf.entries().ok())
            .unwrap_or_default();
        entries.retain(|name, _| !known.contains(name));
        if let Some(shelf) = &shelf {
            added.extend(adopt_backends(config, shelf, &mut entries)?);
        }
        let tables = BTreeMap::from_iter(
            config.plugins.extract_if(.., |name, _| !known.contains(name) && !added.contains(name)),
        );
        known = Vec::from_iter(config.plugins.keys().chain(entries.keys()).cloned());
        tables
            .keys()
            .filter(|name| !entries.contains_key(*name))
            .for_each(|name| warn_of_table(name, &known));

        // A backend starts from what its plugin is granted.
        let (of_stores, others): (Vec<_>, Vec<_>) =
            self.grants.iter().partition(|grant| grant.starts_with("stores."));
        let mut of_installed = Vec::new();
        for grant in others {
            let (plugin, more) = PluginConfig::for_one_of(grant, &known)?;
            match config.plugins.get_mut(&plugin) {
                Some(own) => own.merge(more),
                None => of_installed.push((plugin, more)),
            }
        }
        config.plugins.values_mut().try_for_each(PluginConfig::adopt_own_policy)?;
        for name in named {
            config.plugins.entry(name).or_default().files.get_or_insert(Access::Read);
        }
        config.configure_stores(&added, state_dir)?;
        let known = Vec::from_iter(config.plugins.keys().cloned());
        for grant in of_stores {
            let (store, more) = PluginConfig::for_one_of(grant, &known)?;
            config.plugins.entry(store).or_default().merge(more);
        }
        config.check_connections(
            tables.iter().chain(of_installed.iter().map(|(name, more)| (name, more))),
        )?;
        let installed =
            shelf.map(|shelf| Installed::new(shelf, tables, of_installed, added.clone()));
        Ok((added, installed))
    }

    /// Those that the builder was given, as files or bytes.
    fn name_plugins(&self, config: &mut Config) -> Result<Vec<String>> {
        let mut named: BTreeMap<_, _> =
            self.components.keys().map(|name| (name.clone(), None)).collect();
        for file in &self.files {
            let name = name_of(file);
            if named.insert(name.clone(), Some(file)).is_some_and(|other| other != Some(file)) {
                return Err(Error::config(format!(
                    "two plugins would be named `{name}`; rename {}",
                    file.display()
                )));
            }
        }
        if self.policy.is_some() && named.len() != 1 {
            return Err(Error::config(
                "--policy goes with exactly one --plugin; for others, use --grant NAME.policy=FILE",
            ));
        }
        for (name, file) in &named {
            let plugin = config.plugins.entry(name.clone()).or_default();
            plugin.source = file.cloned();
            plugin.policy = self.policy.clone().or(plugin.policy.take());
        }
        Ok(named.into_keys().collect())
    }
}

/// Makes the installed plugins that stores name plugins of the config. Returns their names.
fn adopt_backends(
    config: &mut Config,
    shelf: &InstalledPlugins,
    entries: &mut BTreeMap<String, Entry>,
) -> Result<Vec<String>> {
    let mut adopted = Vec::new();
    for (name, entry) in
        config.stores.values().filter_map(|store| entries.remove_entry(store.backend()))
    {
        let mut plugin = shelf.config(&entry, config.plugins.get(&name))?;
        entry.check_digest(&plugin).map_err(|error| error.about(format!("[plugins.{name}]")))?;
        (plugin.source, plugin.digest) = (Some(shelf.file(&entry)), Some(entry.digest));
        config.plugins.insert(name.clone(), plugin);
        adopted.push(name);
    }
    Ok(adopted)
}

fn warn_of_table(name: &str, known: &[String]) {
    let nearest = suggestion(name, known.iter().map(String::as_str));
    match name.starts_with("skills.") {
        true => tracing::warn!(
            "[{name}] has no effect without a skill of that name that has components{nearest}"
        ),
        false => tracing::warn!(
            "[plugins.{name}] has no effect without a `source`, or a plugin of that name{nearest}"
        ),
    }
}
