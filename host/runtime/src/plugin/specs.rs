//! Works out which plugins a host has, and what each of them is granted.
//!
//! A plugin's grants are its table in the config, then its defaults or what was approved when it was
//! installed, then the builder's grants, and last its Wassette policy. A store's backend starts from
//! the grants of the plugin that it is, so backends are worked out after plugins.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use super::{
    BUNDLED, Entry, Found, InstalledPlugins, check_plugin_name, name_of,
    reload::{ConfiguredPlugin, InstalledSet, Reloadable},
};
use crate::{
    Error, Result,
    config::{
        COMMAND, Config, FILES, PluginConfig, REDIS, SQLITE, apply_policy, parse_plugin_grant,
    },
    names::suggestion,
    policy::Access,
    wasm::PluginKind,
};

/// A plugin that a host will load, with everything that it is granted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PluginSpec {
    /// What it is loaded as.
    pub kind: PluginKind,
    /// The name of the plugin, the skill or the store.
    pub name: String,
    /// Its table of the config, with defaults, the builder's grants and its policy merged in.
    pub config: PluginConfig,
}

/// The plugins and grants that a builder is given on top of the config.
#[derive(Default)]
pub(crate) struct PluginOverrides {
    /// Each component's file, with the file of its Wassette policy.
    pub(crate) files: Vec<(PathBuf, Option<PathBuf>)>,
    /// Components that are given as bytes or pulled from a registry, by the plugin's name.
    pub(crate) components: BTreeMap<String, Result<Vec<u8>>>,
    /// Each as `PLUGIN.KEY=VALUE`.
    pub(crate) grants: Vec<String>,
}

/// The plugins of a host, except commands and native tools.
#[derive(Default)]
pub(crate) struct PluginSpecs {
    /// By qualified name.
    specs: BTreeMap<String, PluginSpec>,
    /// The names of the plugins that the config or the builder adds, which are not bundled.
    added: Vec<String>,
    /// The config's tables for plugins that are installed, or may be installed later.
    other_tables: BTreeMap<String, PluginConfig>,
    /// The builder's grants for installed plugins.
    other_grants: Vec<(String, PluginConfig)>,
}

impl PluginSpecs {
    pub(crate) fn resolve(
        config: &Config,
        overrides: &PluginOverrides,
        skills: &Found,
        installed: Option<&InstalledPlugins>,
    ) -> Result<Self> {
        let mut this = Self { other_tables: config.plugins.clone(), ..Self::default() };
        let given = this.add_given(overrides)?;
        this.add_configured(&given)?;
        for bundled in &BUNDLED {
            let mut table = this.other_tables.remove(bundled.name).unwrap_or_default();
            table.fill_in(bundled.defaults());
            this.insert(PluginKind::Tools, bundled.name, table);
        }
        for skill in skills.with_components() {
            let table = config.skills.get(skill.name()).cloned().unwrap_or_default();
            this.insert(PluginKind::Skill, skill.name(), table);
        }

        let mut entries = BTreeMap::new();
        // The registry reads the index of installed plugins anyway, and reports a damaged one. It is
        // read here only if a table, a grant or a store could name one of them.
        if let Some(installed) = installed
            && !(this.other_tables.is_empty()
                && overrides.grants.is_empty()
                && config.stores.is_empty())
        {
            entries = installed.entries().unwrap_or_default();
            entries.retain(|name, _| !this.specs.contains_key(name));
            this.add_installed_backends(config, installed, &mut entries)?;
        }
        this.warn_of_unused_tables(config, &entries);

        let (to_stores, to_plugins): (Vec<_>, Vec<_>) =
            overrides.grants.iter().partition(|grant| grant.starts_with("stores."));
        this.grant(&to_plugins, &entries)?;
        for spec in this.specs.values_mut() {
            apply_policy(&mut spec.config)?;
            if spec.kind == PluginKind::Tools && given.contains(&spec.name) {
                spec.config.files.get_or_insert(Access::Read);
            }
        }
        this.add_backends(config)?;
        this.grant(&to_stores, &BTreeMap::new())?;
        this.check_connections(config)?;
        Ok(this)
    }

    pub(crate) fn get(&self, kind: PluginKind, name: &str) -> Option<&PluginConfig> {
        self.specs.get(&kind.qualified_name(name)).map(|spec| &spec.config)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &PluginSpec> {
        self.specs.values()
    }

    /// Returns the plugins with tools that are not bundled, which the registry loads and reloads.
    pub(crate) fn into_reloadable(
        self,
        mut components: BTreeMap<String, Result<Vec<u8>>>,
        config: &Config,
        skills: &super::Skills,
        installed: Option<InstalledPlugins>,
    ) -> Reloadable {
        let mut configured = Vec::new();
        for name in &self.added {
            let is_backend = config.stores.values().any(|store| store.backend() == name);
            if let Some(spec) = self.specs.get(name)
                && !is_backend
            {
                configured.push(ConfiguredPlugin::new(spec.clone(), components.remove(name)));
            }
        }
        for skill in skills.iter() {
            let name = PluginKind::Skill.qualified_name(skill.name());
            let Some(spec) = self.specs.get(&name) else { continue };
            for file in skill.components() {
                let mut spec = spec.clone();
                spec.config.source = Some(file.clone());
                configured.push(ConfiguredPlugin::new(spec, None));
            }
        }
        let installed = installed
            .map(|dir| InstalledSet::new(dir, self.other_tables, self.other_grants, self.added));
        Reloadable { configured, installed }
    }

    fn insert(&mut self, kind: PluginKind, name: &str, config: PluginConfig) {
        self.specs
            .insert(kind.qualified_name(name), PluginSpec { kind, name: name.into(), config });
    }

    /// Gives each of the builder's plugins a table. Returns their names.
    fn add_given(&mut self, overrides: &PluginOverrides) -> Result<BTreeSet<String>> {
        let mut given = BTreeSet::new();
        for name in overrides.components.keys() {
            self.other_tables.entry(name.clone()).or_default().source = None;
            given.insert(name.clone());
        }
        for (file, policy) in &overrides.files {
            let name = name_of(file);
            let table = self.other_tables.entry(name.clone()).or_default();
            if given.contains(&name) && table.source.as_ref() != Some(file) {
                return Err(Error::config(format!(
                    "two plugins would be named `{name}`; rename {}",
                    file.display()
                )));
            }
            table.source = Some(file.clone());
            table.policy = policy.clone().or(table.policy.take());
            given.insert(name);
        }
        Ok(given)
    }

    /// Makes a plugin of each table that has a `source`, or whose component the builder was `given`.
    fn add_configured(&mut self, given: &BTreeSet<String>) -> Result<()> {
        for (name, table) in std::mem::take(&mut self.other_tables) {
            if table.source.is_some() || given.contains(&name) {
                check_plugin_name(&name)?;
                self.insert(PluginKind::Tools, &name, table);
                self.added.push(name);
            } else {
                self.other_tables.insert(name, table);
            }
        }
        Ok(())
    }

    /// Treats each installed plugin that is a store's backend as if the config had added it, so that
    /// it is loaded once and never reloaded.
    fn add_installed_backends(
        &mut self,
        config: &Config,
        installed: &InstalledPlugins,
        entries: &mut BTreeMap<String, Entry>,
    ) -> Result<()> {
        for store in config.stores.values() {
            let Some((name, entry)) = entries.remove_entry(store.backend()) else { continue };
            let mut table = entry.config(self.other_tables.remove(&name))?;
            entry.check_digest(&table).map_err(|error| error.about(format!("[plugins.{name}]")))?;
            table.source = Some(installed.file(&entry));
            table.digest = Some(entry.digest);
            self.insert(PluginKind::Tools, &name, table);
            self.added.push(name);
        }
        Ok(())
    }

    fn warn_of_unused_tables(&self, config: &Config, entries: &BTreeMap<String, Entry>) {
        let known = || self.specs.keys().chain(entries.keys()).map(String::as_str);
        for name in self.other_tables.keys().filter(|name| !entries.contains_key(*name)) {
            let nearest = suggestion(name, known());
            tracing::warn!(
                "[plugins.{name}] has no effect without a `source`, or a plugin of that name{nearest}"
            );
        }
        for name in config.skills.keys().filter(|name| self.get(PluginKind::Skill, name).is_none())
        {
            let table = PluginKind::Skill.table(name);
            let nearest = suggestion(&table, known());
            tracing::warn!(
                "[{table}] has no effect without a skill of that name that has components{nearest}"
            );
        }
    }

    /// Merges each of `grants` into its plugin, which may be one of the installed `entries`.
    fn grant(&mut self, grants: &[&String], entries: &BTreeMap<String, Entry>) -> Result<()> {
        for grant in grants {
            let known: Vec<_> =
                self.specs.keys().chain(entries.keys()).map(String::as_str).collect();
            let (plugin, more) = parse_plugin_grant(grant, &known)?;
            let plugin = plugin.to_owned();
            match self.specs.get_mut(&plugin) {
                Some(spec) => spec.config.merge(more),
                None => self.other_grants.push((plugin, more)),
            }
        }
        Ok(())
    }

    fn add_backends(&mut self, config: &Config) -> Result<()> {
        for (name, store) in &config.stores {
            store.check(name, &self.added)?;
            let plugin = match store.backend() {
                SQLITE => continue,
                FILES | REDIS | COMMAND => PluginConfig::default(),
                plugin => self.get(PluginKind::Tools, plugin).cloned().unwrap_or_default(),
            };
            self.insert(PluginKind::Backend, name, store.for_backend(plugin));
        }
        Ok(())
    }

    fn check_connections(&self, config: &Config) -> Result<()> {
        let specs = self.specs.iter().map(|(name, spec)| (name, &spec.config));
        let grants = self.other_grants.iter().map(|(name, more)| (name, more));
        for (name, granted) in specs.chain(&self.other_tables).chain(grants) {
            config.check_connections(name, granted)?;
        }
        Ok(())
    }
}
