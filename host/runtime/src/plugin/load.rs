//! Loads what a host never reloads: its commands, bundled plugins and native tools.
//!
//! A plugin or a command that fails is left out with an error, and stops no other.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use super::{
    ATTACHMENTS, BUNDLED, Bundle, FETCH, NOT_BUNDLED, NativeTool, PYTHON, Plugin, PluginSpecs,
    SHELL, Source, Tools,
};
use crate::{
    Error, ErrorKind, Remedy, Result,
    config::{Config, PluginConfig},
    error::Hints,
    net::Network,
    policy::Rights,
    tool::Description,
    wasm::{Engine, PluginKind},
};

pub(crate) type Commands = BTreeMap<String, Arc<Plugin>>;

pub(crate) struct Loader<'a> {
    pub(crate) config: &'a Config,
    pub(crate) specs: &'a PluginSpecs,
    pub(crate) engine: &'a Engine,
    pub(crate) network: &'a Network,
    pub(crate) bundle: Bundle,
    pub(crate) hints: Hints,
    pub(crate) tools: Tools,
    pub(crate) commands: Commands,
}

impl Loader<'_> {
    pub(crate) fn load(&mut self, native_tools: Vec<NativeTool>) -> Result<()> {
        // The commands come first, because the shell's description lists them.
        self.load_commands();
        for bundled in &BUNDLED {
            self.load_bundled(bundled.name)?;
        }
        if let Some(python) = self.commands.get(PYTHON).cloned() {
            self.commands.entry("python3".into()).or_insert(python);
        }
        native_tools.into_iter().try_for_each(|tool| self.add_native(tool))
    }

    fn load_commands(&mut self) {
        let limits = self.engine.limits();
        for (name, command) in &self.config.commands {
            // The command is added despite an error, since its file may be there when it first runs.
            if let Err(error) = Source::check_file(&command.source, limits) {
                self.failed(&format!("the command `{name}`"), Some(&command.source), &error);
            }
            let source = Source::File(command.source.clone());
            let command =
                Plugin::new(name, PluginKind::Command, source, &PluginConfig::default(), limits);
            self.commands.insert(name.clone(), command);
        }
    }

    fn load_bundled(&mut self, name: &str) -> Result<()> {
        let (Some(config), Some(source), Some(description)) = (
            self.specs.get(PluginKind::Tools, name),
            self.bundle.source(name),
            self.bundle.description(name),
        ) else {
            // Running a command asks for the shell by name, so that error must say why it is missing.
            self.tools.unlisted.insert(SHELL.into(), NOT_BUNDLED.into());
            return Ok(());
        };
        let plugin = Plugin::new(name, PluginKind::Tools, source, config, self.engine.limits());
        let mut tools = plugin.tools(Description::parse(description)?);
        if let Some(why) = self.why_unusable(&plugin) {
            for tool in tools {
                self.tools.unlisted.insert(tool.name().into(), why.clone());
            }
            return Ok(());
        }
        if name == SHELL {
            if !self.commands.is_empty() {
                let names: Vec<_> = self.commands.keys().map(String::as_str).collect();
                let more = format!("\n\nAlso installed: {}.", names.join(", "));
                tools = tools.iter().map(|tool| tool.also_described(&more)).collect();
            }
            self.load_bundled_commands();
        }
        for tool in tools {
            self.tools.add(tool);
        }
        self.tools.listed.retain(|tool| tool.plugin() != ATTACHMENTS);
        Ok(())
    }

    /// The operator's commands take the place of bundled ones of the same name.
    fn load_bundled_commands(&mut self) {
        let config = PluginConfig::default();
        for (group, source, names) in self.bundle.commands() {
            let plugin =
                Plugin::new(group, PluginKind::Command, source, &config, self.engine.limits());
            for name in names {
                self.commands.entry(name.into()).or_insert_with(|| Arc::clone(&plugin));
            }
        }
    }

    /// Returns why the tools of a bundled plugin could not work with its grants.
    fn why_unusable(&mut self, plugin: &Plugin) -> Option<String> {
        if let Err(error) = self.network.check(&plugin.allowed.connections) {
            self.failed(&plugin.to_string(), None, &error);
            return Some(error.to_string());
        }
        if plugin.name != FETCH || plugin.allowed.has_network() {
            return None;
        }
        let mut why = format!(
            "it has nowhere to go. The operator can give it `hosts` or `connections` under [{}] in the config",
            plugin.table
        );
        let grant = Remedy::Grant {
            plugin: FETCH.into(),
            key: "hosts".into(),
            value: "example.com:443".into(),
        };
        if let Some(flag) = self.hints.command_for(&grant) {
            why += &format!(", or {flag}");
        }
        Some(why)
    }

    fn add_native(&mut self, tool: NativeTool) -> Result<()> {
        tool.check()?;
        let rights = Rights { tools: vec!["*".into()], ..Rights::default() };
        let tool = tool.into_tool(rights, self.engine.limits());
        if self.tools.by_name.contains_key(tool.name()) {
            return Err(Error::config(format!(
                "there is a tool named `{}` already; give the native one another name",
                tool.name()
            )));
        }
        self.tools.add(tool);
        Ok(())
    }

    /// Records that `what` is not loaded, and returns that error.
    pub(crate) fn failed(&mut self, what: &str, file: Option<&Path>, error: &Error) -> Error {
        let error = not_loaded(what, file, error);
        self.tools.errors.push(error.clone());
        error
    }
}

pub(crate) fn not_loaded(what: &str, file: Option<&Path>, error: &Error) -> Error {
    let file = file.map(|file| format!(" ({})", file.display())).unwrap_or_default();
    error.clone().with_kind(ErrorKind::Plugin).about(format_args!("{what}{file} is not loaded"))
}
