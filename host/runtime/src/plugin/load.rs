//! Loading what a host keeps for good: its commands, bundled plugins and stores' backends.
//! One that fails is left out, and stops no other.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use crate::{
    Error, ErrorKind, Result,
    config::{Config, PluginConfig},
    net::Network,
    plugin::{
        ATTACHMENTS, BUNDLED, Bundle, FETCH, NOT_BUNDLED, NativeTool, PYTHON, Plugin, SHELL,
        Source, Tools,
    },
    policy::Rights,
    tool::Description,
    wasm::{Engine, PluginKind},
};

pub(crate) type Commands = BTreeMap<String, Arc<Plugin>>;

/// Second names of commands.
const ALIASES: [(&str, &str); 2] = [("sh", SHELL), ("python3", PYTHON)];

const NO_FETCH: &str = "it has nowhere to go. The operator can give it `hosts` or `connections` under \
                        [plugins.fetch] in the config, or --grant fetch.hosts=example.com:443";

pub(crate) struct Loader<'a> {
    pub(crate) config: &'a Config,
    pub(crate) engine: &'a Engine,
    pub(crate) network: &'a Network,
    pub(crate) bundle: Bundle,
    pub(crate) tools: Tools,
    pub(crate) commands: Commands,
}

impl Loader<'_> {
    pub(crate) fn commands(&mut self) {
        let limits = self.engine.limits();
        for (name, command) in &self.config.commands {
            // It is added all the same, since its file may be there by the time that it is run.
            if let Err(error) = Source::read_later(&command.source, limits) {
                self.failed(&format!("the command `{name}`"), Some(&command.source), &error);
            }
            let source = Source::File(command.source.clone());
            let command =
                Plugin::new(name, PluginKind::Command, source, &PluginConfig::default(), limits);
            self.commands.insert(name.clone(), command);
        }
    }

    /// After the commands, which the shell's description names.
    pub(crate) fn bundled(&mut self) -> Result<()> {
        let added = Vec::from_iter(self.commands.keys().map(String::as_str)).join(", ");
        for bundled in &BUNDLED {
            let name = bundled.name;
            let config = &self.config.plugins[name];
            let Some((source, description)) =
                self.bundle.source(name).zip(self.bundle.description(name))
            else {
                // Commands ask for the shell by name, and are told why it is missing.
                self.tools.unlisted.extend([(SHELL.into(), NOT_BUNDLED.into())]);
                continue;
            };
            let plugin = Plugin::new(name, PluginKind::Tools, source, config, self.engine.limits());
            let tools = plugin.tools(Description::parse(description)?);
            let unlisted = match self.network.check(config.connections()) {
                Err(error) => {
                    self.failed(&format!("the plugin `{name}`"), None, &error);
                    Some(error.to_string())
                }
                Ok(()) => (name == FETCH && !plugin.allowed.has_network()).then(|| NO_FETCH.into()),
            };
            if let Some(why) = unlisted {
                self.tools
                    .unlisted
                    .extend(tools.iter().map(|tool| (tool.name().into(), why.clone())));
                continue;
            }
            for tool in tools {
                let tool = match name {
                    SHELL if !added.is_empty() => {
                        tool.also_described(&format!("\n\nAlso installed: {added}."))
                    }
                    _ => tool,
                };
                self.tools.add(tool);
            }
            self.tools.listed.retain(|tool| tool.plugin() != ATTACHMENTS);
            if name == SHELL {
                self.commands.insert(SHELL.into(), plugin);
            }
        }
        for (alias, name) in ALIASES {
            if let Some(command) = self.commands.get(name).cloned() {
                self.commands.entry(alias.into()).or_insert(command);
            }
        }
        Ok(())
    }

    pub(crate) fn native(&mut self, tool: NativeTool) -> Result<()> {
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

    pub(crate) fn failed(&mut self, what: &str, file: Option<&Path>, error: &Error) -> Error {
        let error = not_loaded(what, file, error);
        self.tools.errors.push(error.clone());
        error
    }
}

pub(crate) fn not_loaded(what: &str, file: Option<&Path>, error: &Error) -> Error {
    let file = file.map(|file| format!(" ({})", file.display())).unwrap_or_default();
    Error::new(ErrorKind::Plugin, format!("{what}{file} is not loaded: {error}"))
}
